"""When does a more expressive model generalize worse?

After Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026): cycle counts make a GIN more
expressive, and the Tree Mover's Distance (TMD) shows what they do to the space of graphs.
Run `python -m companions.expressivity`.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

import cora_demo_stepwise as demo
from companions.common import Array, datasets
from companions.common.claims import WORTH_CLAIMING, cited, grouped, verdict
from companions.common.datasets import Example
from companions.common.graph_classifier import Outcome, Plan, classify
from companions.common.study import Study, options, run
from companions.common.tree_distance import distances, nearest_distances, tree_movers_distance
from cora_demo_stepwise import PALETTE, Comparison, Sketch

PAPER = (
    "Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026): a graph neural network (GNN) that can "
    "tell more graphs apart may generalize worse. Ours is a graph isomorphism network (GIN)."
)
READING = [
    "Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026), on expressivity and generalization",
    "Chuang and Jegelka, Tree Mover's Distance: bridging graph metrics and stability of graph "
    "neural networks (2022)",
]
QUANTILES = (0.15, 0.3, 0.5, 0.75, 1.0)
# The effects that the paper reports: counts to 4 over counts to 7; the nearest graphs over all.
CLAIMED = {"cycles": 0.013, "Mutagenicity": 0.05, "PROTEINS": 0.015}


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
    two, d = a @ a, a.sum(axis=1)
    return np.c_[(two * a).sum(axis=1), (two * two).sum(axis=1) - d * d - a @ (d - 1)] / 2


def short_cycles(counts: Array) -> int:
    """The number of 3- and 4-cycles: each is counted once at each of its nodes."""
    return round(counts[:, 0].sum() / 3 + counts[:, 1].sum() / 4)


def renumbered(g: nx.Graph, rng: np.random.Generator) -> nx.Graph:
    """The same graph, with its nodes in another order."""
    order = rng.permutation(len(g))
    return nx.from_numpy_array(nx.to_numpy_array(g)[np.ix_(order, order)])


def encodings(graphs: Sequence[nx.Graph], lengths: Sequence[int]) -> dict[str, list[Example]]:
    """Unlabelled examples with no counts, with basis counts up to each length, and true counts."""
    made: dict[str, list[Example]] = {}
    for g in graphs:
        a, counts = nx.to_scipy_sparse_array(g, dtype=np.float32), basis_counts(g)
        columns = {"no counts": counts[:, :0]} | {
            f"basis to {n}": counts[:, : n - 2] for n in lengths
        }
        for name, x in (columns | {"true to 4": true_counts(g)}).items():
            made.setdefault(name, []).append(Example(a, np.c_[np.ones(len(g)), x], 0))
    return made


def hold_out(labels: Array, share: float) -> tuple[Array, Array]:
    """Shuffled training and test numbers, with this share of each class held out."""
    order = np.random.default_rng(0).permutation(len(labels))
    classes = [order[labels[order] == c] for c in np.unique(labels)]
    held = np.isin(order, np.concatenate([some[: round(share * len(some))] for some in classes]))
    return order[~held], order[held]


def molecules(n: int) -> list[Example]:
    """A stand-in for real data: trees of three kinds of node, labelled by how often 0 meets 1."""
    rng, graphs = np.random.default_rng(0), []
    for size in rng.integers(10, 40, n):
        parents, kinds = rng.integers(np.arange(1, size)), rng.integers(3, size=size)
        a = demo.adjacency(np.array([np.arange(1, size), parents]), size)
        label = int(np.mean(kinds[1:] + kinds[parents] == 1) > 2 / 9)
        graphs.append(Example(a, np.c_[np.ones(size), np.eye(3)[kinds]], label))
    return graphs


# ==== Distances and errors ========================================================================


def flat_map(graphs: Sequence[Example], depth: int) -> Array:
    """[graphs, 2]: points whose distances come close to the TMDs (metric MDS)."""
    from sklearn.manifold import smacof

    d = np.zeros((len(graphs), len(graphs)))
    for i in range(0, len(graphs), 100):  # the upper half is enough
        d[i : i + 100, i:] = distances(graphs[i : i + 100], graphs[i:], depth)
    d = np.maximum(d, d.T)
    points, _ = smacof(d, n_init=2, random_state=0, normalized_stress=False, eps=1e-6)
    return points


def near_against_far(correct: Array, near: Array) -> Comparison:
    """Accuracy on the near graphs less that on the rest, with the lecture's interval.

    The weights make the plain mean of each row equal to that difference.
    """
    weights = np.where(near, 1 / near.mean(), -1 / (1 - near.mean()))
    return demo.compare(weights * (correct - correct.mean()), np.zeros_like(correct))


def lower_half(values: Array, groups: Sequence[Array]) -> Array:
    """A mask of the graphs with the lower values in their group."""
    chosen = [some[values[some].argsort(kind="stable")[: len(some) // 2]] for some in groups]
    return np.isin(np.arange(len(values)), np.concatenate(chosen))


def of_like_size(sizes: Array) -> list[Array]:
    """Groups of about ten graphs, whose numbers of nodes are nearly the same."""
    return np.array_split(sizes.argsort(kind="stable"), max(1, len(sizes) // 10))


def error_bound(xi: float, train: Sequence[Example], plan: Plan, squared_weights: float) -> float:
    """Maskey et al.'s bound for test graphs within distance xi of the training set."""
    b, depth, root_n, gamma, delta = plan.width, 2 * (plan.layers + 1), len(train) ** 0.5, 0.1, 0.1
    degree = max(g.a.sum(axis=1).max() for g in train)
    norm = max(np.linalg.norm(g.x, axis=1).max() for g in train)
    weights = b * squared_weights * (8 * xi / gamma) ** (2 / depth)
    size = b**2 * np.log(2 * b * depth * (2 * degree * norm) ** (1 / depth)) / gamma ** (1 / depth)
    return float((weights + size / delta + 1) / root_n + xi)


# ==== The lecture =================================================================================


Parts = tuple[list[Example], list[Example]]  # to train on, and to test on


def labelled(graphs: Sequence[Example], labels: Array, share: float) -> Parts:
    train, test = (
        [graphs[i]._replace(label=int(labels[i])) for i in part] for part in hold_out(labels, share)
    )
    return train, test


def compete(study: Study, size: Size, key: str, name: str, parts: Parts, times: int = 1) -> Outcome:
    """Train a GIN with `times` the seeds, and record how it does on the held-out graphs."""
    outcome = classify(*parts, size.plan, demo.progress(name, study.each_seed(times)))
    study.record(key, name, outcome.correct, train=outcome.train.tolist())
    return outcome


def linear(study: Study, key: str, name: str, parts: Parts, times: int = 1) -> None:
    """The simplest rival: logistic regression on the number of edges and the sums of features."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    known, unknown = ([[g.a.nnz, *g.x.sum(axis=0)] for g in part] for part in parts)
    model = make_pipeline(StandardScaler(), LogisticRegression(C=100, max_iter=5000))
    model.fit(known, [g.label for g in parts[0]])
    correct = model.predict(unknown) == [g.label for g in parts[1]]
    study.record(key, name, np.tile(1.0 * correct, (times * study.seeds, 1)))


def tree(title: str, g: nx.Graph, values: Mapping[int, int]) -> Sketch:
    """The walks of two steps from node 0, in a graph where every node has two neighbours."""
    nodes = [0]
    for parent in range(3):
        nodes += sorted(g[nodes[parent]])
    edges = [((child - 1) // 2, child) for child in range(1, 7)]
    places = [(0, 2), (-0.9, 1), (0.9, 1), (-1.35, 0), (-0.45, 0), (0.45, 0), (1.35, 0)]
    return Sketch(title, edges, places, [values[v] for v in nodes], scale=1)


def the_distance(study: Study) -> None:
    say = study.say
    ring = nx.cycle_graph(6)
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    graphs = {"A ring of six": ring, "Two triangles": triangles}
    places = [(1.15 * np.cos(t), 1.15 * np.sin(t)) for t in np.pi / 3 * np.arange(-1, 5)]
    ones = dict.fromkeys(ring, 1)
    apart = [(1.15, -1), (1.15, 1), (0.5, 0), (-0.5, 0), (-1.15, 1), (-1.15, -1)]
    layouts = dict(zip(graphs, [places, apart]))
    say.section("trees", "What a GNN can tell apart")
    say.slide("A GNN sees the tree of walks from each node")
    say.narration("After two layers, a node knows its neighbours, and theirs. Every node says 1.")
    drawings = []
    for name, g in graphs.items():
        drawings += [
            Sketch(name, g.edges, layouts[name], [1] * 6),
            tree("Each node's tree", g, ones),
        ]
    say.draw(*drawings)
    say.idea("The trees are the same, so a GNN cannot tell these graphs apart")
    say.reason("Comparing such trees is the Weisfeiler-Leman test. Message passing sees no more.")

    plain = tree_movers_distance(ring, triangles, depth=3)
    for g in graphs.values():
        nx.set_node_attributes(g, {v: [1, n] for v, n in nx.triangles(g).items()}, "x")
    counted = tree_movers_distance(ring, triangles, depth=3)
    first, second = (tree(name, g, nx.triangles(g)) for name, g in graphs.items())
    say.slide("Now tell each node how many triangles it is in")
    say.narration(
        "The Tree Mover's Distance (TMD) is the least cost of turning one graph's trees into "
        f"another's. With no counts, it is {plain:.0f}."
    )
    say.draw(first, second)
    say.ask("How far apart are they now?")
    say.formula(
        f"{len(ring)} trees × {len(first.values)} nodes × a difference of 1 = {counted:.0f}"
    )
    say.idea(f"Counts move the two graphs {counted:.0f} apart")
    say.reason("Now a model can express more, but a test graph may be further from all it knows.")


def cycle_labels(study: Study, size: Size) -> None:
    say = study.say
    graphs = random_graphs(size.counted, 35, 55)
    rng = np.random.default_rng(0)
    say.section("cycles", "Labels from cycle counts")
    say.slide("Labels from cycle counts")
    say.narration(
        "A cycle basis is a smallest set of cycles from which all others can be put together. Each "
        f"of {len(graphs):,} random graphs is labelled by whether NetworkX's basis has many 3- and "
        "4-cycles. A GIN gets, for each node, the basis cycles through it, up to some length."
    )
    say.text("The claim: counts up to 4 do best, and longer ones generalize worse.")
    totals = np.array([short_cycles(basis_counts(g)) for g in graphs])
    labels = totals >= np.median(totals)
    encoded = encodings(graphs, (3, 4, 7))
    parts = {name: labelled(some, labels, size.counted_held_out) for name, some in encoded.items()}
    known, unknown = map(len, parts["no counts"])
    times = study.size(2, 2, 1)  # --full keeps to the published study
    say.text(
        f"The effect is small. Here {known:,} graphs train, {unknown:,} test, and we use "
        f"{times * study.seeds} seeds."
    )
    for name in parts:
        compete(study, size, f"cycles/{name}", name, parts[name], times)
    linear(study, "cycles/linear", "linear, to 4", parts["basis to 4"], times)
    best = "cycles/basis to 4"
    longer = verdict(study.claim(best, "cycles/basis to 7", CLAIMED["cycles"]))
    say.slide("Counts of longer and longer cycles")
    study.show("cycles/no counts")
    study.show("cycles/basis to 3", "cycles/no counts")
    study.show(best, "cycles/no counts")
    say.ask("Can more information hurt?")
    study.show("cycles/basis to 7", best)
    say.insight(f"The claim that longer counts hurt {longer}")
    if longer != "fails":
        say.reason("The counts to 4 add up to the label, so longer ones have nothing to add.")
    say.reason(f"The paper reports a loss of {100 * CLAIMED['cycles']:g} points.")

    say.slide("Two controls")
    say.narration("One counts all true cycles. The other is a linear model on the summed counts.")
    study.show(best)
    say.ask("Does the GIN need the basis? Does the basis need a GIN?")
    study.show("cycles/true to 4", best)
    study.show("cycles/linear", best)
    study.lead("cycles/true to 4", "cycles/no counts")
    again = np.array([short_cycles(basis_counts(renumbered(g, rng))) for g in graphs[:1000]])
    study.facts["labels_flipped"] = flipped = np.mean((again >= np.median(totals)) != labels[:1000])
    study.conclude(
        f"Just adding up the counts {study.lead('cycles/linear', best).versus('the GIN')}",
        "The basis knows something that true cycles cannot: the order of the nodes",
        study.lead("cycles/true to 4", best).worse and flipped > 0,
    )
    say.reason(f"Renumbering the nodes flips {flipped:.0%} of the labels.")
    maps = {name: flat_map(some[: size.plotted], size.depth) for name, some in encoded.items()}
    say.figure("expressivity_cycles.png", cycles_figure(maps, labels[: size.plotted]))


def cluster_labels(study: Study, size: Size) -> None:
    from sklearn.cluster import KMeans

    say = study.say
    encoded = encodings(random_graphs(size.clustered, 15, 35), (3, 4, 5, 7))
    del encoded["true to 4"]
    say.section("clusters", "Labels from the distance itself")
    say.slide("Labels from the distance itself")
    say.narration(
        f"The TMDs of {size.clustered} graphs, with counts to 5, are laid out in 2-D and split "
        "into two clusters. The claim: that encoding wins."
    )
    say.ask("Which encoding wins?")
    points = flat_map(encoded["basis to 5"], size.depth)
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(points)
    parts = {name: labelled(some, labels, size.held_out) for name, some in encoded.items()}
    for name in parts:
        compete(study, size, f"clusters/{name}", name, parts[name])
    linear(study, "clusters/edges", "size alone", parts["no counts"])
    matching = "clusters/basis to 5"
    rivals = [f"clusters/{name}" for name in parts if name != "basis to 5"]
    lead = study.claim(matching, max(rivals, key=study.mean))
    study.show(matching)
    for rival in [*rivals, "clusters/edges"]:
        study.show(rival, matching)
    say.insight(f"Does the labels' own encoding win? That claim {verdict(lead)}")
    if study.mean("clusters/edges") > max(0.9, 1 - labels.mean(), labels.mean()):
        say.reason("The clusters are mostly about size, which every encoding sees.")


def real_parts(size: Size, pool: Sequence[Example]) -> Parts:
    labels = np.array([g.label for g in pool])
    if size.real is None:
        return labelled(pool, labels, size.held_out)
    train, test = labelled(pool, labels, 1 - size.real[0] / len(pool))
    return train, test[: size.real[1]]


def by_distance(study: Study, size: Size, name: str, pool: Sequence[Example]) -> None:
    say = study.say
    train, test = real_parts(size, pool)
    say.section(name.split()[-1].lower(), f"Far from the training set: {name}")
    say.slide(f"{name}: does a GIN earn its keep?")
    say.narration(
        f"{len(train):,} graphs train it, and {len(test):,} test it. Its rivals are the same "
        "network with no edges, and a linear model that counts edges and kinds of node."
    )
    say.ask("Which wins?")
    bare_train, bare_test = ([g._replace(a=0 * g.a) for g in part] for part in (train, test))
    compete(study, size, f"{name}/no edges", "no edges", (bare_train, bare_test))
    linear(study, f"{name}/linear", "linear", (train, test))
    gin = compete(study, size, f"{name}/gin", "GIN", (train, test))
    study.show(f"{name}/no edges")
    study.show(f"{name}/linear")
    study.show(f"{name}/gin", f"{name}/no edges", f"{name}/linear")
    counting = study.lead(f"{name}/gin", f"{name}/linear")
    wiring = counting.better and study.lead(f"{name}/gin", f"{name}/no edges").better
    reason = "What is linked to what says more than a count of the parts"
    study.conclude(f"The GIN {counting.versus('the linear model')}", reason, wiring)

    say.slide(f"{name}: near and far")
    say.narration("Sort the test graphs by TMD to the nearest training graph, and halve them.")
    say.ask("The claim: the nearer half is easier. Is it?")
    nearest = nearest_distances(test, train, size.depth)
    study.facts[name] = []
    for share in QUANTILES:
        some = nearest.argsort(kind="stable")[: round(share * len(test))]
        for model in ("gin", "no edges"):
            study.record(f"{name}/{model}/{share}", model, study.scores[f"{name}/{model}"][:, some])
        xi = nearest[some].max()
        bound = error_bound(xi, train, size.plan, gin.squared_weights)
        study.facts[name].append({"share": share, "distance": xi, "bound": bound})
    sizes = np.array([len(g.x) for g in test])
    everything = [np.arange(len(test))]

    def halves(model: str, half: str, rest: str, mask: Array) -> Comparison:
        lead = near_against_far(study.scores[f"{name}/{model}"], mask)
        return study.keep(f"{name}/{model}/{half}", rest, lead, CLAIMED.get(name, WORTH_CLAIMING))

    near = halves("gin", "near", "far", lower_half(nearest, everything))
    small = halves("gin", "small", "large", lower_half(sizes, everything))
    matched = halves("gin", "near at its size", "far", lower_half(nearest, of_like_size(sizes)))
    say.lead("near vs far", near)
    say.lead("small vs large", small)
    say.lead("near vs far, at matched size", matched)
    say.lead(
        "near vs far, with no edges",
        halves("no edges", "near", "far", lower_half(nearest, everything)),
    )
    verdicts = {"overall": verdict(near), "at matched size": verdict(matched)}
    reason = "It is nearness, and not size, that makes a graph easier"
    study.conclude(f"The claim {grouped(verdicts)}", reason, matched.better and not small.better)
    if study.facts[name][0]["bound"] > 1:
        bound = study.facts[name][0]["bound"]
        say.reason(f"The paper's bound on the error rate is {bound:,.0f} or more: no promise.")


def answer(study: Study, names: Sequence[str]) -> None:
    longer = study.lead("cycles/basis to 7", "cycles/basis to 4")
    finding = f"Counting longer cycles {longer.effect}"
    if longer.worse:
        finding = "When the extra detail says nothing more about the label"
    useful = study.lead("cycles/basis to 4", "cycles/no counts")
    reasons = [
        f"Counts that make the label, against none: {cited(useful)}.",
        f"Longer counts on top of those: {cited(longer)}.",
        "Test graphs near the training set, against far ones:",
    ]
    reasons += [f"{name}: {cited(study.leads[f'{name}/gin/near', 'far'])}." for name in names]
    study.answer(finding, reasons, READING)


def cycles_figure(maps: dict[str, Array], labels: Array) -> Figure:
    slide = demo.canvas("Graphs placed by their distances, for each encoding", "Generated graphs.")
    *axes, key = slide.subplots(2, 3).flat
    for ax, (name, points) in zip(axes, maps.items()):
        for label, marker, meaning in ((0, "o", "Few short cycles"), (1, "^", "Many short cycles")):
            ax.plot(*points[labels == label].T, marker, color=PALETTE[label], ms=10, label=meaning)
        ax.set(title=name.capitalize(), xticks=[], yticks=[], aspect=1, adjustable="datalim")
    key.legend(*ax.get_legend_handles_labels(), loc="center")
    key.set_axis_off()
    return slide


def distance_figure(study: Study, names: Sequence[str]) -> Figure:
    slide = demo.canvas("Accuracy by distance to the training set")
    shares = [100 * share for share in QUANTILES]
    for ax, name in zip(slide.subplots(1, len(names), squeeze=False).flat, names):
        for model, label, style in (("gin", "GIN", "o-"), ("no edges", "No edges", "s--")):
            scores = study.curve([f"{name}/{model}/{share}" for share in QUANTILES])
            colour = PALETTE[model != "gin"]
            ax.errorbar(shares, *scores, fmt=style, color=colour, lw=4, ms=12, label=label)
        ax.set(title=name, xlabel="Nearest test graphs (%)", xticks=shares)
    slide.axes[0].set_ylabel("Accuracy (%), ± 1 SD")
    slide.legend(*ax.get_legend_handles_labels(), loc="outside right center")
    return slide


def script(study: Study) -> None:
    size = study.size(QUICK, DEFAULT, Size())
    pools = {name: datasets.collection(study, name) for name in ("Mutagenicity", "PROTEINS")}
    real = {name: pool for name, pool in pools.items() if pool}
    if not real:
        real = {
            datasets.stand_in(study, "generated molecules"): molecules(sum(size.real or [1000]))
        }
    study.datasets.append("generated random graphs")
    if not study.args.full:
        study.say.note(
            f"This is smaller than the published study, which --full runs: fewer graphs, and a GIN "
            f"of {size.plan.layers} layers and width {size.plan.width}."
        )
    the_distance(study)
    cycle_labels(study, size)
    cluster_labels(study, size)
    for name, pool in real.items():
        by_distance(study, size, name, pool)
    study.say.figure("expressivity_distance.png", distance_figure(study, list(real)))
    answer(study, list(real))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When does a more expressive model generalize worse?", ["real"], full=True)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run("expressivity", parser, argv, script, PAPER, needs_sklearn=True)


if __name__ == "__main__":
    sys.exit(main())
