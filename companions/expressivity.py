"""When does a more expressive model generalize worse?

After Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026): cycle counts make a GIN more
expressive, and the Tree Mover's Distance (TMD) shows what they do to the space of graphs.
Run `python -m companions.expressivity`.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
import networkx as nx
import numpy as np
from matplotlib.figure import Figure

import cora_demo_stepwise as demo
from companions.common import datasets
from companions.common.datasets import Example
from companions.common.drawing import draw
from companions.common.graph_classifier import Outcome, Plan, classify
from companions.common.study import Study, grouped, options, run
from companions.common.tree_distance import distances, tree_movers_distance
from cora_demo_stepwise import PALETTE, Array, Comparison

FIGURES = ["expressivity_cycles.png", "expressivity_distance.png", "ring_and_triangles.png"]
PAPER = (
    "Maskey, Paolino, Jogl, Kutyniok and Lutzeyer (2026): a graph neural network (GNN) that can "
    "tell more graphs apart may generalize worse. Ours is a graph isomorphism network (GIN)."
)
QUANTILES = (0.15, 0.3, 0.5, 0.75, 1.0)


class Size(NamedTuple):
    """How large a study to run. The defaults are the published size."""

    plan: Plan = Plan()
    counted: int = 3000  # graphs that are labelled by their cycles
    plotted: int = 100  # of those, in each MDS plot
    clustered: int = 500  # graphs that are labelled by clustering
    real: int | None = None  # graphs of each real set; None is all
    held_out: float = 0.1

    @property
    def depth(self) -> int:
        return self.plan.layers + 1  # T layers see trees of depth T + 1


DEFAULT = Size(Plan(2, 16, 64, 30, 0.01), 900, 50, 300, 800, 1 / 3)
QUICK = Size(Plan(2, 8, 64, 2, 0.01), 60, 10, 30, 60, 1 / 3)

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


def flat_map(study: Study, graphs: Sequence[Example], depth: int) -> Array:
    """[graphs, 2]: points whose distances come close to the TMDs (metric MDS)."""
    from sklearn.manifold import smacof

    d = distances(graphs, graphs, depth, study.say.progress("measuring distances"))
    return smacof((d + d.T) / 2, n_init=2, random_state=0, normalized_stress=False, eps=1e-6)[0]


def near_against_far(correct: Array, near: Array) -> Comparison:
    """Accuracy on the near graphs less that on the rest, with the lecture's interval.

    The weights make the plain mean of each row equal to that difference.
    """
    weights = np.where(near, 1 / near.mean(), -1 / (1 - near.mean()))
    return demo.compare(weights * (correct - correct.mean()), np.zeros_like(correct))


def error_bound(xi: float, train: Sequence[Example], plan: Plan, squared_weights: float) -> float:
    """Maskey et al.'s bound for test graphs within distance xi of the training set."""
    b, depth, root_n, gamma, delta = plan.width, 2 * (plan.layers + 1), len(train) ** 0.5, 0.1, 0.1
    degree = max(g.a.sum(axis=1).max() for g in train)
    norm = max(np.linalg.norm(g.x, axis=1).max() for g in train)
    weights = b * squared_weights * (8 * xi / gamma) ** (2 / depth)
    size = b**2 * np.log(2 * b * depth * (2 * degree * norm) ** (1 / depth)) / gamma ** (1 / depth)
    return float((weights + size / delta + 1) / root_n + xi)


# ==== The lecture =================================================================================


def compete(
    study: Study, size: Size, key: str, name: str, graphs: Sequence[Example], labels: Array
) -> Outcome:
    """Train a GIN on these graphs and labels, and show how it does on those held out."""
    train, test = (
        [graphs[i]._replace(label=int(labels[i])) for i in part]
        for part in hold_out(labels, size.held_out)
    )
    outcome = classify(train, test, size.plan, study.say.each(range(study.seeds), name))
    study.record(key, name, outcome.correct, train=outcome.train.tolist())
    study.show(key, f"train {100 * outcome.train.mean():.1f}")
    return outcome


def the_distance(study: Study) -> None:
    say = study.say
    ring = nx.cycle_graph(6)
    triangles = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    say.header("What a GNN can tell apart")
    say.narration(
        "A GNN sees the tree of walks that starts at each node. The Tree Mover's Distance (TMD) "
        "is the least cost of turning one graph's trees into another's. Take a ring of six nodes, "
        "and two triangles; then tell each node how many triangles it is in."
    )
    say.ask("How far apart are they?")
    plain = tree_movers_distance(ring, triangles, depth=3)
    for g in (ring, triangles):
        nx.set_node_attributes(g, {v: [1, n] for v, n in nx.triangles(g).items()}, "x")
    counted = tree_movers_distance(ring, triangles, depth=3)
    say.insight(
        f"Their TMD is {plain:.0f} with no counts, because every node has two neighbours, and so "
        f"the same tree. With counts it is {counted:.0f}. The model can now express more, but a "
        "test graph may end up further from everything that it was trained on."
    )
    say.figure(FIGURES[2], rings_figure(ring, triangles, plain, counted))


def cycle_labels(study: Study, size: Size) -> None:
    say = study.say
    graphs = random_graphs(size.counted, 35, 55)
    rng = np.random.default_rng(0)
    say.header("Labels from cycle counts")
    say.narration(
        f"{len(graphs):,} random graphs. A cycle basis is a smallest set of cycles from which all "
        "others can be put together. The label says whether NetworkX's cycle basis "
        "has at least the median number of 3- and 4-cycles. A GIN gets, for each node, the basis "
        "cycles through it up to some length. The control counts all true 3- and 4-cycles. "
        "The claim: counts up to 4 do best, and longer ones generalize worse."
    )
    say.ask("Can more information hurt?")
    totals = np.array([short_cycles(basis_counts(g)) for g in graphs])
    labels = totals >= np.median(totals)
    encoded = encodings(graphs, (3, 4, 7))
    gains = {}
    for name, examples in encoded.items():
        compete(study, size, f"cycles/{name}", name, examples, labels)
        if name != "no counts":
            gains[name] = study.versus(f"cycles/{name}", "cycles/no counts")
        if name in ("basis to 7", "true to 4"):
            gains[name] = study.versus(f"cycles/{name}", "cycles/basis to 4")
    again = np.array([short_cycles(basis_counts(renumbered(g, rng))) for g in graphs])
    study.facts["labels_flipped"] = flipped = np.mean((again >= np.median(totals)) != labels)
    holds = gains["basis to 7"].choose("fails", "holds", "is not borne out")
    longer = gains["basis to 7"].choose(
        "likely they help to count the short ones",
        "likely they only give it accidents to learn",
        "likely the network learns to ignore them",
    )
    say.insight(
        f"The basis counts to 4 add up to the label, and counting them {gains['basis to 4']} no "
        f"counts. The claim that longer ones hurt {holds} here: {longer}. The control "
        f"{gains['true to 4']} the basis counts, which know something that true cycles cannot: "
        f"the node order. Renumbering the nodes flips {flipped:.0%} of the labels."
    )
    maps = {
        name: flat_map(study, some[: size.plotted], size.depth) for name, some in encoded.items()
    }
    say.figure(FIGURES[0], cycles_figure(study, maps, labels[: size.plotted]))


def cluster_labels(study: Study, size: Size) -> None:
    from sklearn.cluster import KMeans

    say = study.say
    encoded = encodings(random_graphs(size.clustered, 15, 35), (3, 4, 5, 7))
    say.header("Labels from the distance itself")
    say.narration(
        f"{size.clustered} smaller generated graphs. Their TMDs, with counts up to length 5, are "
        "laid out in 2-D and split into two clusters: those are the labels. The claim: the "
        "encoding that made the labels wins."
    )
    say.ask("Which encoding wins?")
    matching = "basis to 5"
    points = flat_map(study, encoded[matching], size.depth)
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(points)
    compete(study, size, f"clusters/{matching}", matching, encoded[matching], labels)
    rivals = {}
    for name in (name for name in encoded if name not in (matching, "true to 4")):
        compete(study, size, f"clusters/{name}", name, encoded[name], labels)
        rivals[f"with '{name}'"] = study.versus(f"clusters/{name}", f"clusters/{matching}")
    edges = np.array([g.a.nnz for g in encoded[matching]])
    train, test = hold_out(labels, size.held_out)
    rules = np.array([(edges > cut) == side for cut in np.unique(edges) for side in (True, False)])
    rule = rules[(rules == labels)[:, train].mean(axis=1).argmax()]
    correct = np.tile(1.0 * (rule == labels)[test], (study.seeds, 1))
    study.record("clusters/edges", "edge count alone", correct)
    study.show("clusters/edges")
    simple = study.versus("clusters/edges", f"clusters/{matching}")
    found = {comparison.verdict for comparison in rivals.values()}
    holds = "fails" if "better" in found else "holds" if found == {"worse"} else "is not borne out"
    reason = "the clusters are mostly about size, which every encoding sees"
    if simple.verdict == "worse":
        reason = "the clusters are about more than size"
    say.insight(
        f"The claim {holds} here. Against the matching encoding, the GIN is {grouped(rivals)}. "
        f"One threshold on the number of edges {simple} that encoding, so likely {reason}."
    )


def by_distance(study: Study, size: Size, name: str, pool: Sequence[Example]) -> None:
    say = study.say
    graphs = [pool[i] for i in np.random.default_rng(0).permutation(len(pool))[: size.real]]
    labels = np.array([g.label for g in graphs])
    train, test = ([graphs[i] for i in part] for part in hold_out(labels, size.held_out))
    say.header(f"Far from the training set: {name}")
    say.narration(
        f"{len(train):,} graphs train a GIN, and {len(test):,} test it, sorted by TMD to the "
        "nearest training graph. The baseline is the same network with every edge removed. "
        "The claim: accuracy falls with distance. The paper's error bound is a ceiling on how far "
        "the error rate can rise, from training graphs to test graphs within some distance."
    )
    say.ask("Are nearer graphs easier?")
    bare = [g._replace(a=0 * g.a) for g in graphs]
    baseline = compete(study, size, f"{name}/no edges", "no edges", bare, labels)
    gin = compete(study, size, f"{name}/gin", "GIN", graphs, labels)
    edges = study.versus(f"{name}/gin", f"{name}/no edges")
    nearest = distances(test, train, size.depth, say.progress("measuring distances")).min(axis=1)
    order, rows = nearest.argsort(kind="stable"), []
    say.text(f"{'nearest':<8}{'TMD up to':>12}{'GIN':>18}{'no edges':>18}{'error bound':>16}")
    for share in QUANTILES:
        some = order[: round(share * len(test))]
        xi = nearest[some].max()
        bound = error_bound(xi, train, size.plan, gin.squared_weights)
        cells = ""
        for model, outcome in (("gin", gin), ("no edges", baseline)):
            study.record(f"{name}/{model}/{share}", model, outcome.correct[:, some])
            cells += f"{demo.percent(outcome.correct[:, some].mean(axis=1)):>18}"
        say.write(f"{share:<8.0%}{xi:>12.1f}{cells}{bound:>16,.0f}")
        rows.append({"share": share, "distance": xi, "bound": bound})
    near = np.isin(np.arange(len(test)), order[: len(test) // 2])
    trends = {}
    for model, outcome in (("GIN", gin), ("no edges", baseline)):
        trend = near_against_far(outcome.correct, near)
        trends[model] = study.keep(f"{name}/{model}/near".replace("GIN", "gin"), "far", trend)
        say.lead(f"{model}, nearer half against the rest", trend)
    study.facts[name] = rows
    holds = trends["GIN"].choose("holds", "fails", "is not borne out")
    sizes = np.corrcoef(nearest, [len(g.x) for g in test])[0, 1]
    empty = ", but a ceiling above 1 promises nothing" if rows[0]["bound"] > 1 else ""
    reason = "Near may just mean small" if sizes > 0.5 else "Distance is not just size"
    say.insight(
        f"The GIN {edges} the baseline. For the GIN, the nearer half {trends['GIN']} the "
        f"rest, so the claim {holds} here. {reason}: the correlation of distance with the "
        f"number of nodes is {sizes:.2f}. The bound grows with distance by its formula{empty}."
    )


@matplotlib.rc_context(demo.STYLE)
def rings_figure(ring: nx.Graph, triangles: nx.Graph, plain: float, counted: float) -> Figure:
    heading = (
        f"Their distance is {plain:.0f} to a plain GNN, and {counted:.0f} with triangle counts"
    )
    slide = demo.slide(heading, "Each node shows how many triangles it is in.")
    graphs = {"A ring of six": ring, "Two triangles": triangles}
    for ax, (name, g), colour in zip(slide.subplots(1, 2), graphs.items(), PALETTE[1::3]):
        draw(ax, g, nx.circular_layout(g), [str(nx.triangles(g, v)) for v in g], colour, name)
    return slide


@matplotlib.rc_context(demo.STYLE)
def cycles_figure(study: Study, maps: dict[str, Array], labels: Array) -> Figure:
    slide = demo.slide("Graphs placed by their Tree Mover's Distances, for each encoding")
    *axes, bars = slide.subplots(2, 3).flat
    for ax, (name, points) in zip(axes, maps.items()):
        for label, marker, meaning in ((0, "o", "Few short cycles"), (1, "^", "Many short cycles")):
            ax.plot(*points[labels == label].T, marker, color=PALETTE[label], ms=10, label=meaning)
        ax.set(title=name.capitalize(), xticks=[], yticks=[], aspect=1, adjustable="datalim")
    slide.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    means, spreads = study.curve([f"cycles/{name}" for name in maps])
    drawn = bars.barh(list(maps), means, xerr=spreads, color=PALETTE[4], capsize=5)
    bars.bar_label(drawn, fmt="%.1f", label_type="center", weight="bold")
    bars.set_xlabel(study.caption("Generated"), size=15)
    bars.set(title="Test accuracy (%)", xlim=(0, 100), ylim=(len(maps) - 0.4, -0.6))
    return slide


@matplotlib.rc_context(demo.STYLE)
def distance_figure(study: Study, names: Sequence[str]) -> Figure:
    slide = demo.slide(study.caption("Accuracy by distance to the training set"))
    grid = slide.subplots(2, len(names), sharex=True, squeeze=False, height_ratios=[2, 1])
    shares = [100 * share for share in QUANTILES]
    for (top, bottom), name in zip(grid.T, names):
        for model, label, style in (("gin", "GIN", "o-"), ("no edges", "No edges", "s--")):
            scores = study.curve([f"{name}/{model}/{share}" for share in QUANTILES])
            colour = PALETTE[model != "gin"]
            top.errorbar(shares, *scores, fmt=style, color=colour, lw=3, ms=10, label=label)
        top.set(title=name, ylabel="Accuracy (%), ± 1 SD")
        bottom.plot(shares, [row["bound"] for row in study.facts[name]], "ko-", linewidth=3)
        bottom.set(xlabel="Nearest test graphs (%)", ylabel="Error bound", xticks=shares)
    slide.legend(*top.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return slide


def script(study: Study) -> None:
    size, full = study.size(QUICK, DEFAULT, Size()), Size()
    pools = {name: datasets.collection(study, name) for name in ("Mutagenicity", "PROTEINS")}
    real = {name: pool for name, pool in pools.items() if pool}
    real = real or {datasets.stand_in(study, "generated molecules"): molecules(size.real or 1000)}
    study.datasets.append("generated random graphs")
    if size != full:
        study.say.text(
            f"This is smaller than the published study: fewer graphs, {size.held_out:.0%} of them "
            f"held out, and a GIN of {size.plan.layers} layers and width {size.plan.width}, for "
            f"{size.plan.epochs} epochs. --full runs the published size."
        )
    the_distance(study)
    cycle_labels(study, size)
    cluster_labels(study, size)
    for name, pool in real.items():
        by_distance(study, size, name, pool)
    study.say.figure(FIGURES[1], distance_figure(study, list(real)))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When does expressivity hurt?", ["real"], full=True)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run(parser, argv, script, FIGURES, PAPER, needs_sklearn=True)


if __name__ == "__main__":
    sys.exit(main())
