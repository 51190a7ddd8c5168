"""When does a more expressive model generalize worse?

After Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026): cycle counts make a GIN more
expressive, and the Tree Mover's Distance (TMD) shows what they do to the space of graphs.
Run `python -m companions.expressivity`.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

import cora_demo_stepwise as demo
from companions.common import Array, datasets
from companions.common.claims import WORTH_CLAIMING, cited, verdict
from companions.common.datasets import Example
from companions.common.graph_classifier import Plan, classify
from companions.common.study import Study, options, run
from companions.common.tree_distance import distances, nearest_distances, tree_movers_distance
from cora_demo_stepwise import PALETTE, Comparison, Sketch

TITLE = "Graph Representational Learning: When Does More Expressivity Hurt Generalization?"
PAPER = f"Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026), “{TITLE}”"
READING = [
    PAPER,
    "Chuang and Jegelka, Tree Mover's Distance: bridging graph metrics and stability of graph "
    "neural networks (2022)",
]
NEAREST = 0.15  # the share of the test graphs that the paper compares with all of them
QUANTILES = (NEAREST, 0.3, 0.5, 0.75, 1.0)
# The effects that the paper reports: counts to 4 over counts to 7; the nearest graphs over all.
CLAIMED = {"cycles": 0.013, "Mutagenicity": 0.05, "PROTEINS": 0.015}
Parts = tuple[list[Example], list[Example]]  # to train on, and to test on
Encoded = dict[str, list[Example]]  # the same graphs, with each choice of counts


class Size(NamedTuple):
    """How large a study to run. The defaults are the published size."""

    plan: Plan = Plan()
    counted: int = 3000  # graphs that are labelled by their cycles
    plotted: int = 100  # of those, in each MDS plot
    clustered: int = 500  # graphs that are labelled by clustering
    held_out: float = 0.1
    counted_held_out: float = 0.1  # the effect of longer counts is small, and needs a large test
    real: tuple[int, int] | None = None  # training and test graphs of a real set; None is all

    @property
    def depth(self) -> int:
        return self.plan.layers + 1  # T layers see trees of depth T + 1


DEFAULT = Size(Plan(2, 16, 64, 30, 0.01), 3500, 50, 500, 1 / 2, 6 / 7, (533, 1200))
QUICK = Size(Plan(2, 8, 64, 2, 0.01), 60, 10, 30, 1 / 2, 1 / 2, (40, 40))

# ==== Graphs, cycles and labels ===================================================================


def random_graphs(n: int, smallest: int, largest: int) -> list[nx.Graph]:
    """Erdős-Rényi graphs with p = 0.1."""
    sizes = np.random.default_rng(n).integers(smallest, largest + 1, n)
    return [nx.gnp_random_graph(size, 0.1, seed) for seed, size in enumerate(sizes)]


def basis_counts(g: nx.Graph) -> Array:
    """[nodes, 5]: how many cycles of NetworkX's basis, of lengths 3 to 7, pass through a node."""
    counts = np.zeros((len(g), 5))
    for cycle in nx.cycle_basis(g):
        if len(cycle) <= 7:
            counts[cycle, len(cycle) - 3] += 1
    return counts


def true_counts(g: nx.Graph) -> Array:
    """[nodes, 2]: all 3- and 4-cycles through a node, as closed walks that never turn back."""
    a = nx.to_numpy_array(g)
    two = a @ a
    d = a.sum(axis=1)
    return np.c_[(two * a).sum(axis=1), (two * two).sum(axis=1) - d * d - a @ (d - 1)] / 2


def many_cycles(graphs: Sequence[nx.Graph], length: int) -> Array:
    """[graphs]: whether a basis has at least the median number of cycles up to this length."""
    totals = [sum(len(cycle) <= length for cycle in nx.cycle_basis(g)) for g in graphs]
    return np.array(totals) >= np.median(totals)


def encodings(graphs: Sequence[nx.Graph], lengths: Sequence[int]) -> Encoded:
    """Unlabelled examples with no counts, with basis counts up to each length, and true counts."""
    made: Encoded = {}
    for g in graphs:
        a = nx.to_scipy_sparse_array(g, dtype=np.float32)
        counts = basis_counts(g)
        columns = {f"counts to {n}": counts[:, : n - 2] for n in lengths}
        columns = {"no counts": counts[:, :0], **columns, "true counts": true_counts(g)}
        for name, x in columns.items():
            made.setdefault(name, []).append(Example(a, np.c_[np.ones(len(g)), x], 0))
    return made


def hold_out(graphs: Sequence[Example], labels: Array, share: float) -> Parts:
    """Label and shuffle the graphs, and hold out this share of each class."""
    labelled = [g._replace(label=int(label)) for g, label in zip(graphs, labels)]
    order = np.random.default_rng(0).permutation(len(labels))
    quotas = np.round(share * np.bincount(labels)).astype(int)
    held = np.isin(order, demo.first_per_class(order, labels, quotas))
    return [labelled[i] for i in order[~held]], [labelled[i] for i in order[held]]


def molecules(n: int) -> list[Example]:
    """A stand-in for real data: trees of three kinds of node, labelled by how often 0 meets 1."""
    rng = np.random.default_rng(0)
    graphs = []
    for size in rng.integers(10, 40, n):
        parents = rng.integers(np.arange(1, size))
        kinds = rng.integers(3, size=size)
        a = demo.adjacency(np.array([np.arange(1, size), parents]), size)
        label = int(np.mean(kinds[1:] + kinds[parents] == 1) > 2 / 9)
        graphs.append(Example(a, np.c_[np.ones(size), np.eye(3)[kinds]], label))
    return graphs


# ==== Distances ===================================================================================


def all_distances(graphs: Sequence[Example], depth: int) -> Array:
    """[graphs, graphs]: the TMD of each pair."""
    d = np.zeros((len(graphs), len(graphs)))
    for i in range(0, len(graphs), 100):  # the upper half is enough
        d[i : i + 100, i:] = distances(graphs[i : i + 100], graphs[i:], depth)
    return np.maximum(d, d.T)


def mds(d: Array) -> Array:
    """[graphs, 2]: points whose distances come close to d (multidimensional scaling)."""
    from sklearn.manifold import smacof

    return smacof(d, n_init=2, random_state=0, normalized_stress=False, eps=1e-6)[0]


def some_minus_all(correct: Array, some: Array) -> Comparison:
    """Accuracy on some test graphs minus that on all, which include them.

    They are weighted up to stand for all, so that the lecture's paired interval applies.
    """
    weights = np.bincount(some, minlength=correct.shape[1]) * correct.shape[1] / len(some)
    return demo.compare(correct.mean() + weights * (correct - correct.mean()), correct)


# ==== The lecture =================================================================================


def gin(study: Study, size: Size, key: str, name: str, parts: Parts, times: int = 1) -> None:
    """Train a GIN with `times` the seeds, and record how it does on the held-out graphs."""
    outcome = classify(*parts, size.plan, demo.progress(name, study.each_seed(times)))
    study.record(key, name, outcome.correct, train=outcome.train.tolist())


def linear(study: Study, key: str, name: str, parts: Parts, times: int = 1) -> None:
    """The simplest rival: logistic regression on the number of edges and the sums of features."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    known, unknown = ([[g.a.nnz, *g.x.sum(axis=0)] for g in part] for part in parts)
    scaled = StandardScaler().fit(known).transform
    model = LogisticRegression(max_iter=5000)
    # Weighting the data weakens the penalty, whose own argument differs between versions.
    model.fit(scaled(known), [g.label for g in parts[0]], sample_weight=np.full(len(known), 100))
    correct = model.predict(scaled(unknown)) == [g.label for g in parts[1]]
    study.record(key, name, np.tile(1.0 * correct, (times * study.seeds, 1)))


def tree(title: str, value: int) -> Sketch:
    """The walks of two steps, in a graph where every node has two neighbours and this value."""
    edges = [((child - 1) // 2, child) for child in range(1, 7)]
    places = [(0, 2), (-0.9, 1), (0.9, 1), (-1.35, 0), (-0.45, 0), (0.45, 0), (1.35, 0)]
    return Sketch(title, edges, places, [value] * 7, scale=1)


def trees(study: Study) -> None:
    say = study.say
    ring = nx.cycle_graph(6)
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    around = [(1.15 * np.cos(t), 1.15 * np.sin(t)) for t in np.pi / 3 * np.arange(-1, 5)]
    apart = [(1.15, -1), (1.15, 1), (0.5, 0), (-0.5, 0), (-1.15, 1), (-1.15, -1)]
    say.section("trees", "Which graphs can a GNN tell apart?")
    say.slide("A GNN sees the tree of walks from each node")
    say.narration("""A graph neural network (GNN) is more expressive if it can tell more graphs
        apart. A node's tree lists its neighbours, and then theirs, itself included.""")
    say.draw(
        Sketch("A ring of six", ring.edges, around, [1] * 6),
        Sketch("Two triangles", triangles.edges, apart, [1] * 6),
        tree("Any node's tree", 1),
    )
    say.idea("The trees are the same, so a GNN cannot tell these graphs apart")
    say.reason("Comparing such trees is called the Weisfeiler-Leman test.")

    for g in (ring, triangles):
        nx.set_node_attributes(g, {v: [1, n] for v, n in nx.triangles(g).items()}, "x")
    moved = tree_movers_distance(ring, triangles, depth=3)
    say.slide("Counting cycles makes a GNN more expressive")
    say.narration("""Give each node the number of triangles that it is in. The Tree Mover's
        Distance (TMD) is the least cost of turning one graph's trees into another's.""")
    say.draw(tree("In the ring", 0), tree("In the triangles", 1))
    say.ask("How far apart are the two graphs now?")
    say.formula(f"6 trees × 7 nodes × a difference of 1 = {moved:.0f}")
    say.idea(f"The counts move the two graphs from distance 0 to {moved:.0f}")


def cycle_basis(study: Study) -> None:
    say = study.say
    house = nx.house_graph()
    places = [(0, 0), (1.6, 0), (0, 1.1), (1.6, 1.1), (0.8, 2)]
    drawings = []
    for cycle in sorted(nx.simple_cycles(house), key=len):
        thick = list(nx.utils.pairwise(cycle, cyclic=True))
        on_it = [int(v in cycle) for v in house]
        drawings.append(Sketch(f"Length {len(cycle)}", house.edges, places, on_it, thick=thick))
    say.section("cycles", "Counting cycles of several lengths")
    say.slide("The paper counts the cycles of a cycle basis")
    say.narration("""This graph has three cycles. Join any two and drop the edges that they share,
        and you get the third. So any two of them are a cycle basis.""")
    say.draw(*drawings)
    say.idea("Which cycle basis we get depends on the order of the nodes")


def graphs_as_points(study: Study, size: Size, encoded: Encoded, labels: Array) -> None:
    names = ("no counts", "counts to 4", "counts to 7")
    tables = {name: all_distances(encoded[name][: size.plotted], size.depth) for name in names}
    study.say.figure("expressivity_cycles.png", cycles_figure(tables, labels[: size.plotted]))
    nearest = {name: np.sort(d)[:, 1] for name, d in tables.items()}
    ratios = nearest["counts to 7"] / nearest["counts to 4"]
    study.say.insight("Counts of longer cycles move the graphs further apart")
    study.say.reason(f"""With counts to 7, a graph's nearest other graph is {ratios.mean():.1f} ±
        {demo.spread(ratios):.1f} times as far as with counts to 4.""")


def cycle_labels(study: Study, size: Size) -> None:
    say = study.say
    graphs = random_graphs(size.counted, 35, 55)
    labels = many_cycles(graphs, 4)
    encoded = encodings(graphs, (4, 7))
    parts = {name: hold_out(some, labels, size.counted_held_out) for name, some in encoded.items()}
    train, test = parts["no counts"]
    times = study.size(2, 2, 1)  # the effect is small; --full keeps to the published study
    say.seeds = times * study.seeds
    say.caption += f" ({say.seeds} for cycle counts)" if times > 1 else ""
    say.slide("The task is to find the graphs with many short cycles")
    say.narration(f"""We label random graphs by whether their basis has many cycles of length 3 or
        4. We train on {len(train):,} graphs, and test on {len(test):,}.""")
    say.text("""The model is a graph isomorphism network (GIN), a GNN that sums over neighbours.
        Each node gets the numbers of basis cycles through it, up to some length.""")
    for name in parts:
        gin(study, size, f"cycles/{name}", name, parts[name], times)
    short, long = "cycles/counts to 4", "cycles/counts to 7"
    claim = study.claim(short, long, CLAIMED["cycles"])
    say.slide("How long should the counted cycles be?")
    study.show("cycles/no counts")
    study.show(short, "cycles/no counts")
    say.ask("Can more information hurt?")
    study.show(long, short)
    say.text(f"In the paper, counting to 7 and not 4 costs {100 * CLAIMED['cycles']:g} points.")
    say.insight(f"The claim that counting longer cycles hurts {verdict(claim)}")
    if claim.better and study.mean(long, "train") > study.mean(short, "train"):
        say.reason(f"""The GIN overfits: its training accuracy rises from
            {study.cell(short, "train")} to {study.cell(long, "train")}.""")

    graphs_as_points(study, size, encoded, labels)

    say.slide("What if the label depends on the longer cycles?")
    say.narration("Keep the graphs and the features, but label by the cycles up to length 7.")
    say.ask("Do the longer counts still hurt?")
    long_labels = many_cycles(graphs, 7)
    for name in ("counts to 4", "counts to 7"):
        relabelled = hold_out(encoded[name], long_labels, size.counted_held_out)
        gin(study, size, f"cycles/long labels/{name}", name, relabelled, times)
    study.show("cycles/long labels/counts to 4")
    study.show("cycles/long labels/counts to 7", "cycles/long labels/counts to 4")
    gain = study.lead("cycles/long labels/counts to 7", "cycles/long labels/counts to 4")
    say.insight(f"With these labels, counting up to 7 {gain.effect}")

    say.slide("Does the first task need a GNN?")
    say.narration("The GIN got counts to 4. A linear model gets their sums over the graph.")
    linear(study, "cycles/linear", "linear model", parts["counts to 4"], times)
    study.show(short)
    say.ask("Will the linear model keep up?")
    study.show("cycles/linear", short)
    summed = study.lead("cycles/linear", short)
    say.insight(f"The linear model {summed.versus('the GIN')}")
    if summed.better:
        say.reason("The label is a threshold on a weighted sum of these counts.")

    say.slide("Does the first task need the basis?")
    say.narration("The true counts take in every cycle of length 3 or 4, in the basis or not.")
    study.show(short)
    say.ask("Will they do as well?")
    study.show("cycles/true counts", short)
    true = study.lead("cycles/true counts", short)
    say.insight(f"Counting every cycle {true.versus('counting those of the basis')}")
    if true.worse:
        say.reason("The label depends on the order of the nodes, which only the basis reflects.")
    say.seeds = study.seeds


def cluster_labels(study: Study, size: Size) -> None:
    from sklearn.cluster import KMeans

    say = study.say
    encoded = encodings(random_graphs(size.clustered, 15, 35), (3, 4, 5, 7))
    del encoded["true counts"]
    say.section("clusters", "Do the counts that made the labels win?")
    say.slide("Do the counts that made the labels win?")
    say.narration(f"""We cluster {size.clustered} graphs into two classes by their TMD, with counts
        to 5. The paper claims that those counts then do best.""")
    say.ask("Which counts win?")
    points = mds(all_distances(encoded["counts to 5"], size.depth))
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(points)
    parts = {name: hold_out(some, labels, size.held_out) for name, some in encoded.items()}
    for name in parts:
        gin(study, size, f"clusters/{name}", name, parts[name])
    linear(study, "clusters/edges", "graph size alone", parts["no counts"])
    rivals = [f"clusters/{name}" for name in parts if name != "counts to 5"]
    best = max(rivals, key=study.mean)
    claim = study.claim("clusters/counts to 5", best)
    for rival in ["clusters/edges", *rivals]:
        study.show(rival)
    study.show("clusters/counts to 5")
    say.lead(f"Counts to 5 minus {study.results[best]['label']}", claim)
    say.insight(f"The claim that counts to 5 do best {verdict(claim)}")
    commonest = np.bincount(labels).max() / len(labels)
    if not claim.better and study.mean("clusters/edges") > max(0.9, commonest):
        say.reason("One class has the larger graphs, which a GIN sees without counts.")


def the_bound(study: Study) -> None:
    say = study.say
    known = nx.path_graph(4)
    places = [(0, 0), (0, 1.3), (1.3, 1.3), (1.3, 0)]
    drawings = [Sketch("A training graph", known.edges, places, [1] * 4)]
    for g in (nx.cycle_graph(4), nx.complete_graph(4)):
        title = f"A test graph, at TMD {tree_movers_distance(known, g, depth=3):.0f}"
        drawings.append(Sketch(title, g.edges, places, [1] * 4))
    say.section("distance", "Are graphs near the training set easier?")
    say.slide("The paper bounds the test error by a distance")
    say.narration("""Suppose that every test graph is within a TMD of t of some training graph.
        The paper proves a bound on how far the test error can exceed the training error.""")
    say.draw(*drawings)
    say.idea("The bound grows with t, so the paper expects nearer graphs to be easier")


def real_graphs(study: Study, size: Size, name: str, pool: Sequence[Example]) -> None:
    say = study.say
    held_out = 1 - size.real[0] / len(pool) if size.real else size.held_out
    train, rest = hold_out(pool, np.array([g.label for g in pool]), held_out)
    test = rest[: size.real[1]] if size.real else rest
    spare = rest[len(test) :][: len(train)]
    say.slide(f"Are the nearest graphs of {name} easier?")
    say.narration(f"""We train a GIN on {len(train):,} graphs, and sort {len(test):,} test graphs by
        their TMD to the nearest training graph.""")
    say.ask(f"Are the nearest {NEAREST:.0%} easier than the whole test set?")
    gin(study, size, f"{name}/gin", "GIN", (train, test))
    nearest = nearest_distances(test, train, size.depth)
    order = nearest.argsort(kind="stable")
    subsets = {share: order[: round(share * len(test))] for share in QUANTILES}
    claimed = CLAIMED.get(name, WORTH_CLAIMING)
    claim = near_and_all(study, f"{name}/gin", subsets, claimed)
    say.insight(f"On {name}, the claim that nearer is easier {verdict(claim)}")

    if claim.better and len(spare) == len(train):
        say.slide("Is that because the GIN was trained on graphs near them?")
        say.narration(f"We train on {len(spare):,} other graphs, and keep the same nearest ones.")
        say.ask("Are they still easier?")
        gin(study, size, f"{name}/other", "GIN, other training set", (spare, test))
        other = near_and_all(study, f"{name}/other", subsets, claimed)
        found = other.choose("easier too", "harder", "not clearly easier")
        say.insight(f"For a GIN with another training set, these graphs are {found}")
        if other.better:
            say.reason("So the first result does not show that distance causes the errors.")


def near_and_all(study: Study, key: str, subsets: dict[float, Array], claimed: float) -> Comparison:
    """Record a model's accuracy on each share of the test graphs, and show the first and last."""
    for share, some in subsets.items():
        label = f"nearest {share:.0%}" if share < 1 else "all test graphs"
        study.record(f"{key}/{share}", label, study.scores[key][:, some])
    near, everything = f"{key}/{NEAREST}", f"{key}/1.0"
    gain = some_minus_all(study.scores[key], subsets[NEAREST])
    study.keep(near, everything, gain, claimed)
    study.show(everything)
    study.show(near)
    study.say.lead("Difference from all test graphs", gain)
    return gain


def answer(study: Study) -> None:
    useless = study.lead("cycles/counts to 7", "cycles/counts to 4")
    useful = study.lead("cycles/long labels/counts to 7", "cycles/long labels/counts to 4")
    finding = f"In this run, counting longer cycles {useless.effect}"
    if useless.worse and useful.better:
        finding = "It can, when its extra features are irrelevant to the label"
    reasons = [
        f"Counts to 7 minus counts to 4, if the label ignores long cycles: {cited(useless)}.",
        f"The same difference, if the label depends on them: {cited(useful)}.",
    ]
    study.answer(finding, reasons, READING)


def cycles_figure(tables: dict[str, Array], labels: Array) -> Figure:
    caption = f"Generated graphs, on one scale. ± is the spread over these {len(labels)} graphs."
    slide = demo.canvas("Each point is a graph, placed by its TMD to the others", caption)
    for ax, (name, d) in zip(slide.subplots(1, 3, sharex=True, sharey=True), tables.items()):
        points = mds(d)
        for label, marker, meaning in ((0, "o", "Few short cycles"), (1, "^", "Many short cycles")):
            ax.plot(*points[labels == label].T, marker, color=PALETTE[label], ms=10, label=meaning)
        ax.set(title=name.capitalize(), xticks=[], yticks=[], aspect=1)
    ax.legend(loc="upper right", bbox_to_anchor=(1, 0))
    return slide


def distance_figure(study: Study, names: Sequence[str]) -> Figure:
    slide = demo.canvas("Accuracy by distance to the training set")
    shares = [100 * share for share in QUANTILES]
    for ax, name in zip(slide.subplots(1, len(names), squeeze=False).flat, names):
        for key, style, colour in zip((f"{name}/gin", f"{name}/other"), ("o-", "s--"), PALETTE):
            if key in study.results:
                scores = study.curve([f"{key}/{share}" for share in QUANTILES])
                label = study.results[key]["label"]
                ax.errorbar(shares, *scores, fmt=style, color=colour, lw=4, ms=12, label=label)
        ax.set(title=name, xlabel="Nearest test graphs (%)", xticks=shares)
        ax.legend()
    slide.axes[0].set_ylabel("Accuracy (%), ± 1 SD")
    return slide


def script(study: Study) -> None:
    size = study.size(QUICK, DEFAULT, Size())
    pools = {name: datasets.collection(study, name) for name in ("Mutagenicity", "PROTEINS")}
    real = {name: pool for name, pool in pools.items() if pool}
    if not real:
        train, test = size.real or (500, 0)
        real = {datasets.stand_in(study, "generated molecules"): molecules(2 * train + test)}
    study.datasets.append("generated random graphs")
    if not study.args.full:
        study.say.note("Our study is smaller than the published one, which --full runs.")
    trees(study)
    cycle_basis(study)
    cycle_labels(study, size)
    cluster_labels(study, size)
    the_bound(study)
    for name, pool in real.items():
        real_graphs(study, size, name, pool)
    study.say.figure("expressivity_distance.png", distance_figure(study, list(real)))
    answer(study)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When does a more expressive model generalize worse?", ["real"], full=True)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run("expressivity", parser, argv, script, PAPER, needs_sklearn=True)


if __name__ == "__main__":
    sys.exit(main())
