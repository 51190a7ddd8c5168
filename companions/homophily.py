"""When do edges help?

The same features on graphs of every homophily, and what happens when a model averages for too
long (over-smoothing). Run `python -m companions.homophily`.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.figure import Figure
from torch import nn
from torch_geometric.nn import PairNorm

import cora_demo_stepwise as demo
from companions.common import datasets
from companions.common.drawing import draw
from companions.common.study import Study, listed, options, run
from cora_demo_stepwise import PALETTE, Array, Comparison, Graph, Matrix, Result, Settings

FIGURES = ["homophily_graphs.png", "homophily_sweep.png", "averaging.png", "over_smoothing.png"]
PAPER = (
    "Zhao and Akoglu (2020): a deep graph convolutional network (GCN) makes all nodes alike, and "
    "their PairNorm prevents it. But first: when does a GCN beat a multi-layer perceptron (MLP)?"
)
NODES = 2000
CLASSES = 5
FEATURES = 32
DEGREE = 20
CHANCE = 1 / CLASSES  # the homophily of edges that ignore the classes
HIGH = 0.8
TOY = nx.barbell_graph(3, 0)  # two triangles, joined by one edge

# ==== Graphs, and averaging over them =============================================================


def block_model(homophily: float) -> Graph:
    """The same nodes, features and split every time; this share of the edges stays in a class."""
    rng = np.random.default_rng(0)
    y = np.arange(NODES) % CLASSES
    x = 1.1 * np.eye(CLASSES, FEATURES)[y] + rng.normal(size=(NODES, FEATURES))
    inside = DEGREE * homophily / (NODES / CLASSES - 1)
    across = DEGREE * (1 - homophily) / (NODES - NODES / CLASSES)
    linked = rng.random((NODES, NODES)) < np.where(y[:, None] == y, inside, across)
    a = demo.adjacency(np.array(np.triu(linked).nonzero()), NODES)
    names, split = [f"class {c}" for c in range(CLASSES)], demo.random_split(y, 0)
    return Graph("generated", sp.csr_array(x.astype(np.float32)), a, y, split, names, demo.Terms())


def break_even(homophilies: Sequence[float], gains: Sequence[float]) -> float | None:
    """Where the gain last rises through zero, by linear interpolation; None if it never does."""
    for i in reversed(range(1, len(gains))):
        if gains[i - 1] <= 0 < gains[i]:
            return float(np.interp(0, gains[i - 1 : i + 1], homophilies[i - 1 : i + 1]))
    return None


def toy_rows(rounds: int) -> Array:
    """H <- P H on two linked triangles, with P the mean over a node and its neighbours."""
    a = nx.to_numpy_array(TOY) + np.eye(6)
    rows = [np.array([1, 0.8, 0.6, 0.4, 0, 0.2])]
    for _ in range(rounds):
        rows.append(a @ rows[-1] / a.sum(axis=1))
    return np.array(rows)  # [rounds + 1, nodes]


def smoothings(graph: Graph, hops: Sequence[int], tick: demo.Progress) -> Iterator[Array]:
    """Â^K X for each K, each built on the one before."""
    x, mix = graph.x.toarray(), demo.a_hat(graph.a)
    for k in range(1, max(hops) + 1):
        x = mix @ x
        tick(k / max(hops))
        if k in hops:
            yield x


def restored(smoothed: Array, x: Matrix) -> Array:
    """Rows at one length, centred, then scaled to X's size. No label is used, and nothing added."""
    rows = smoothed / np.maximum(np.linalg.norm(smoothed, axis=1, keepdims=True), 1e-30)
    rows -= rows.mean(axis=0)
    return rows * (np.linalg.norm(x.data) / np.linalg.norm(rows))


class PairNormGCN(demo.GCN):
    """The same cure between layers: PairNorm centres the rows, and keeps them spread out."""

    def __init__(self, features: int, classes: int, settings: Settings):
        super().__init__(features, classes, settings)
        norm = PairNorm(scale=settings.width**0.5)  # entries of size 1, as the layers expect
        self.activation: Any = nn.Sequential(norm, self.activation)


def inputs(graph: Graph, name: str) -> Sequence[Any]:
    a = demo.identity(len(graph.y)) if name == "MLP" else demo.a_hat(graph.a)
    return demo.operands(graph.x, a)


def share_of(graph: Graph) -> float:
    found = demo.homophily(graph.a, graph.y)
    return found.share if found else np.nan


# ==== The lecture =================================================================================


def two_graphs(study: Study, settings: Settings) -> None:
    say = study.say
    say.header("Same features, other edges")
    say.narration(
        "Homophily is the share of edges within a class. A block model lets us choose it: each "
        "pair of nodes links with one chance within a class, and with another across classes. Two "
        f"such graphs share {NODES:,} nodes in {CLASSES} classes, {FEATURES} noisy features, one "
        f"60/20/20 split and an average degree of {DEGREE}. In one, most edges stay within a "
        "class. In the other, they are random."
    )
    say.ask("Random edges: harmless, or harmful?")
    watched = replace(settings, read_at=tuple(range(1, settings.epochs, 8)))
    results = {}
    gains = []
    for key, level in (("mlp", HIGH), (f"gcn_{HIGH}", HIGH), (f"gcn_{CHANCE}", CHANCE)):
        graph = block_model(level)
        label = "MLP" if key == "mlp" else f"GCN, homophily {share_of(graph):.2f}"
        results[label] = study.train(label, graph, inputs(graph, label), watched)
        study.show_trained(key, label, results[label])
        if key != "mlp":
            gains.append(study.versus(key, "mlp"))
    alike, random = gains
    agreed = alike.choose("their noise cancels", "it still loses", "it gains nothing clear")
    drowned = random.choose("yet it gains", "which drowns its own features", "at no clear cost")
    say.insight(
        f"The GCN averages a node with about {DEGREE} others. Where most are of its class, "
        f"{agreed}: the GCN {alike} the MLP. With random edges it averages with strangers, "
        f"{drowned}: it {random} the MLP."
    )
    say.figure(FIGURES[0], graphs_figure(study, results))


def sweep(study: Study, settings: Settings, real: Sequence[Graph]) -> None:
    say = study.say
    say.header("Where edges start to pay")
    say.narration("Only the homophily changes. At 0, no edge at all stays within a class.")
    say.ask(f"Random edges have {CHANCE:.2f}. Where does the GCN beat the MLP?")
    study.show("mlp")
    points = {}
    levels = [0, 0.1, CHANCE, 0.25, 0.3, 0.35, 0.4, 0.5, HIGH]
    for level in study.size([0, CHANCE, 0.4, HIGH], levels, levels):
        graph = block_model(level)
        key = f"gcn_{level}"
        label = f"GCN, homophily {share_of(graph):.2f}"
        if key in study.results:
            study.show(key)
        else:
            study.show_trained(
                key, label, study.train(label, graph, inputs(graph, "GCN"), settings)
            )
        points[share_of(graph)] = study.versus(key, "mlp")
    crossing = break_even(list(points), [gain.delta for gain in points.values()])
    study.facts["break_even"] = crossing
    say.text("Homophily 0 against random edges:")
    opposite = study.versus("gcn_0", f"gcn_{CHANCE}")
    beside = {}
    few = replace(settings, seeds=min(settings.seeds, study.size(2, 5, settings.seeds)))
    for graph in real:
        say.text(f"{graph.name}, homophily {share_of(graph):.2f}, 60/20/20, {few.seeds} seeds:")
        graph = graph._replace(split=demo.random_split(graph.y, 0))
        mlp, gcn = (f"{name}_{graph.name.lower()}" for name in ("mlp", "gcn"))
        for key, name in ((mlp, "MLP"), (gcn, "GCN")):
            study.show_trained(key, name, study.train(name, graph, inputs(graph, name), few))
        beside[graph.name] = share_of(graph), study.versus(gcn, mlp)
    found = "The GCN never rises through the MLP's score in this range."
    if crossing is not None:
        found = (
            f"With these features and degrees, the GCN breaks even at about {crossing:.2f}: from "
            "there on, like neighbours add more than the others blur."
        )
    again = "the one class that is missing among a node's neighbours gives its own away"
    again = opposite.choose(
        f"edges inform again. Likely, {again}", "nothing is won", "nothing is won"
    )
    say.insight(f"{found} At homophily 0 it {opposite} a GCN on random edges, so {again}.")
    say.figure(FIGURES[1], sweep_figure(study, points, beside, crossing))


def toy(study: Study) -> None:
    say = study.say
    rows = toy_rows(64)
    say.header("Averaging for too long")
    say.narration("Two triangles, joined by one edge. Each round, a node takes the local mean.")
    say.ask("Where do the six numbers end up?")
    for k in (0, 1, 2, 4, 8, 16, 32, 64):
        say.fact(f"round {k}", "  ".join(f"{value:.3f}" for value in rows[k]))
    say.insight(
        f"A mean never leaves the range of its values, so the range shrinks, from "
        f"{np.ptp(rows[0]):.3f} to {np.ptp(rows[-1]):.5f}. That is over-smoothing. A GCN's weights "
        "do the same, up to a factor of sqrt(degree + 1) at each node."
    )
    say.figure(FIGURES[2], toy_figure(rows))


def diagnosis(study: Study, deep: str, shallow: str, control: str) -> str:
    """Is a deep model's loss a failed fit, lost information, or both? Its control tells."""
    study.say.text("The deepest model, and its control:")
    study.show(deep)
    loss = study.versus(deep, shallow)
    study.show(f"{deep}_control")
    cure = study.versus(f"{deep}_control", deep)
    rest = study.versus(f"{deep}_control", f"{shallow}_control")
    fit = study.mean(deep, "train")
    answer = "fits its training nodes" if fit >= demo.FITTED else "fails on its training nodes too"
    answer = f"The deepest model {answer}, with {fit:.0%}."
    if loss.verdict != "worse":
        return f"{answer} It {loss} the shallowest, so there is no collapse to explain."
    failed = cure.choose(
        f"adds no information, yet wins back {demo.points(cure)}: that much was a failed fit.",
        "does worse still, so it shows no failed fit.",
        "wins nothing back clearly, so it shows no failed fit.",
    )
    lost = "With it, depth costs nothing that we can measure."
    if rest.verdict == "worse":
        control_fit = study.mean(f"{deep}_control", "train")
        cause = "lost information" if control_fit > 0.9 else "lost information or a poor fit"
        lost = (
            f"With it, {control_fit:.0%} of the training nodes are right and depth still costs "
            f"{demo.points(rest)}: likely {cause}."
        )
    return f"{answer} Depth costs {demo.points(loss)}. {control} {failed} {lost}"


def many_hops(study: Study, graph: Graph, settings: Settings, hops: Sequence[int]) -> None:
    say = study.say
    say.header("More and more hops")
    say.narration(
        f"Simple graph convolution (SGC) on {graph.name}: the words are averaged over neighbours K "
        "times, and an MLP learns from that. The control gets the same rows at one length, centred "
        "and rescaled. What it wins back was still there, and the plain model only failed to fit."
    )
    say.ask(f"Does it fail on its training nodes too, at K = {max(hops)}?")
    for k, x in zip(hops, smoothings(graph, hops, say.progress("smoothing"))):
        for suffix, version in (("", x), ("control", restored(x, graph.x))):
            label = f"K = {k} {suffix}".strip()
            smoothed = demo.operands(version, demo.identity(len(graph.y)))
            result = study.train(label, graph, smoothed, settings)
            study.show_trained(f"sgc_{k}_{suffix}".strip("_"), label, result)
    say.insight(diagnosis(study, f"sgc_{hops[-1]}", f"sgc_{hops[0]}", "The control"))


def many_layers(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    say.header("More and more layers")
    say.narration(
        f"On {graph.name}, GCNs of {listed(depths)} layers and width {settings.width}. The control "
        "is Zhao and Akoglu's PairNorm, which centres and rescales between layers. Both get "
        f"dropout {settings.dropout} and weight decay {settings.weight_decay}: the lecture's "
        "stronger ones, in every layer, would be a handicap of their own."
    )
    say.ask("Does a deep GCN fail on its training nodes too?")
    for depth in depths:
        deep = replace(settings, layers=depth)
        for suffix, name, network in (("", "", demo.GCN), ("_control", ", PairNorm", PairNormGCN)):
            label = f"{depth} layers{name}"
            result = study.train(label, graph, inputs(graph, "GCN"), deep, network)
            study.show_trained(f"layers_{depth}{suffix}", label, result)
    say.insight(diagnosis(study, f"layers_{depths[-1]}", f"layers_{depths[0]}", "PairNorm"))


# ==== Figures =====================================================================================


@matplotlib.rc_context(demo.STYLE)
def graphs_figure(study: Study, results: dict[str, Result]) -> Figure:
    slide = demo.slide("Same features, other edges", study.caption("Generated graphs"))
    for (top, bottom), (name, result) in zip(slide.subplots(2, 3).T, results.items()):
        first = result.runs[0]
        hidden = demo.last_hidden(first.network, inputs(result.graph, name))
        demo.paint_hidden(top, result.graph, hidden, name)
        top.title.set_size(19)
        steps = sorted(first.history)
        for part, style in (("train", "--"), ("test", "-")):
            scores = 100 * np.array([result.at(epoch).accuracy(part) for epoch in steps])
            bottom.plot(steps, scores.mean(axis=1), style, color="black", linewidth=3, label=part)
            bottom.fill_between(steps, scores.min(axis=1), scores.max(axis=1), color="#CCCCCC")
        bottom.set(xlabel="Epoch", ylabel="Accuracy (%)", ylim=(0, 104))
        bottom.locator_params(nbins=5)
        bottom.legend(loc="lower right", ncols=2, handlelength=1.4, columnspacing=1)
    return slide


@matplotlib.rc_context(demo.STYLE)
def sweep_figure(
    study: Study,
    points: dict[float, Comparison],
    beside: dict[str, tuple[float, Comparison]],
    crossing: float | None,
) -> Figure:
    slide = demo.slide("When do edges help?", study.caption("60/20/20 splits; generated graphs"))
    ax = slide.subplots()
    series = {"Generated graphs": list(points.items())} | {k: [v] for k, v in beside.items()}
    for (name, pairs), colour, marker in zip(series.items(), PALETTE, ("o-", "s", "D")):
        shares, gains, margins = np.transpose(
            [(h, 100 * c.delta, 100 * c.margin) for h, c in pairs]
        )
        ax.errorbar(shares, gains, margins, fmt=marker, color=colour, ms=14, lw=3, label=name)
    ax.axhline(0, color="black")
    ax.axvline(CHANCE, color="black", linestyle=":", label="Random edges")
    if crossing is not None:
        ax.axvline(crossing, color="black", linestyle="--", label=f"Break-even: {crossing:.2f}")
    ax.set(xlabel="Homophily: share of edges within a class")
    ax.set(ylabel="GCN minus MLP (points), 95% interval")
    ax.legend(loc="lower right", ncols=2)
    return slide


@matplotlib.rc_context(demo.STYLE)
def toy_figure(rows: Array) -> Figure:
    slide = demo.slide("Averaging for too long makes all nodes alike")
    places = dict(enumerate([(-2, 1), (-2, -1), (-0.7, 0), (0.7, 0), (2, 1), (2, -1)]))
    for ax, k in zip(slide.subplots(2, 2).flat, (0, 2, 8, 64)):
        colours = matplotlib.colormaps["RdYlBu_r"](0.15 + 0.7 * rows[k])
        draw(ax, TOY, places, [f"{value:.2f}" for value in rows[k]], colours, f"Round {k}")
    return slide


@matplotlib.rc_context(demo.STYLE)
def smoothing_figure(study: Study, name: str, steps: dict[str, Sequence[int]]) -> Figure:
    slide = demo.slide("Over-smoothing: lost information, or a failed fit?", name)
    titles = ["SGC: hops", "GCN: layers (the control is PairNorm)"]
    for ax, (family, xs), title in zip(slide.subplots(1, 2), steps.items(), titles):
        for suffix, model, colour in (
            ("", "Plain", PALETTE[5]),
            ("_control", "Control", PALETTE[0]),
        ):
            for part, style in (("test", "o-"), ("train", "--")):
                scores = study.curve([f"{family}_{x}{suffix}" for x in xs], part)
                ax.errorbar(xs, *scores, fmt=style, color=colour, lw=3, label=f"{model}, {part}")
        ax.set_xscale("log", base=2)
        ax.set_xticks(xs, map(str, xs))
        ax.set(title=title, ylim=(0, 104), ylabel="Accuracy (%), ± 1 SD")
    slide.axes[0].legend(loc="lower left")
    return slide


def script(study: Study) -> None:
    study.datasets.append("generated block models")
    graph = datasets.citations(study, "Cora")
    real = [graph] if graph.name == "Cora" else []
    if citeseer := datasets.real_citations(study, "CiteSeer"):
        real.append(citeseer)
    settings = Settings(study.seeds, epochs=study.size(10, 200, 200))
    few = replace(settings, seeds=min(study.seeds, study.size(2, 3, study.seeds)))
    deep = replace(few, width=study.size(16, 32, 64), dropout=0.1, weight_decay=5e-4)
    doublings = [2**power for power in range(9)]
    hops = study.size([1, 4, 16], doublings, doublings)
    depths = study.size([2, 8], doublings[1:5], doublings[1:5])
    if not study.args.full:
        study.say.text(
            f"To be quick, the over-smoothing sections use {demo.count(few.seeds, 'seed')} and "
            f"GCNs of width {deep.width}. --full uses every seed and width 64."
        )
    two_graphs(study, settings)
    sweep(study, settings, real)
    toy(study)
    many_hops(study, graph, few, hops)
    many_layers(study, graph, deep, depths)
    name = study.caption(graph.name, few.seeds)
    study.say.figure(FIGURES[3], smoothing_figure(study, name, {"sgc": hops, "layers": depths}))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When do edges help?", ["real"], full=True)
    return run(parser, argv, script, FIGURES, PAPER, seeds=10)


if __name__ == "__main__":
    sys.exit(main())
