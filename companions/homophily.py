"""When do edges help?

The same features on two opposite graphs, a sweep between them, and what happens when a model
averages for too long (over-smoothing). Run `python -m companions.homophily`.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import matplotlib
import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.figure import Figure
from torch import Tensor

import cora_demo_stepwise as demo
from companions import datasets
from companions.networks import DeepGCN, train_deep, widths
from companions.study import Study, listed, options, run
from cora_demo_stepwise import PALETTE, Array, Graph, Matrix, Result, Settings

FIGURES = ["homophily_graphs.png", "homophily_sweep.png", "over_smoothing.png"]
NODES, CLASSES, FEATURES, DEGREE = 2000, 5, 32, 20
LOW, HIGH = 1 / CLASSES, 0.8  # the first is chance: such edges ignore the classes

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
    a = nx.to_numpy_array(nx.barbell_graph(3, 0)) + np.eye(6)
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


def recentred(h: Tensor) -> Tensor:
    """The same cure between layers: centre over the nodes, and scale to a mean square of 1."""
    h = h - h.mean(dim=1, keepdim=True)
    return h * (h.square().mean(dim=(1, 2), keepdim=True) + 1e-12).rsqrt()


def trained(study: Study, graph: Graph, settings: Settings, edges: bool) -> Result:
    a = demo.a_hat(graph.a) if edges else demo.identity(len(graph.y))
    tick = study.say.progress("GCN" if edges else "MLP")
    return demo.train(graph.x, a, graph.y, graph.split, settings, tick)


# ==== The lecture =================================================================================


def two_graphs(study: Study, settings: Settings) -> None:
    say, graphs = study.say, {level: block_model(level) for level in (HIGH, LOW)}
    say.header("Same features, opposite structure")
    say.narration(
        f"Two generated graphs share {NODES:,} nodes in {CLASSES} classes, {FEATURES} noisy "
        f"features, one 60/20/20 split and an average degree of about {DEGREE}. In one, most edges "
        "stay within a class. In the other, they ignore the classes. The MLP can't tell them apart."
    )
    say.ask("Useless edges: harmless, or harmful?")
    watched = replace(settings, read_at=tuple(range(1, settings.epochs, 4)))
    results = {"MLP": trained(study, graphs[HIGH], watched, edges=False)}
    study.show_trained("mlp", "MLP", results["MLP"])
    verdicts = []
    for level, graph in graphs.items():
        label = f"GCN, homophily {demo.homophily(graph.a, graph.y)[0]:.2f}"
        results[label] = trained(study, graph, watched, edges=True)
        study.show_trained(f"gcn_{level}", label, results[label])
        verdicts.append(study.versus(f"gcn_{level}", "mlp"))
    moral = verdicts[1].choose("still help", "do harm", "do no clear harm")
    say.insight(
        f"Where edges follow the classes, the GCN {verdicts[0]} the MLP. Where they don't, it "
        f"{verdicts[1]} the MLP: edges that say nothing about the class {moral}."
    )
    say.figure(FIGURES[0], graphs_figure(study, results))


def sweep(study: Study, settings: Settings, real: Sequence[Graph]) -> None:
    say, points = study.say, {}
    say.header("Where edges start to pay")
    say.narration("Only the share of edges within a class changes; the average degree stays.")
    say.ask(f"Chance is {LOW:.2f}. At what homophily does the GCN catch the MLP?")
    study.show("mlp")
    for level in study.size([LOW, 0.4, HIGH], *[[LOW, 0.25, 0.3, 0.35, 0.4, 0.5, HIGH]] * 2):
        graph, key = block_model(level), f"gcn_{level}"
        share = demo.homophily(graph.a, graph.y)[0] or 0.0
        if key in study.results:
            study.show(key)
        else:
            result = trained(study, graph, settings, edges=True)
            study.show_trained(key, f"GCN, homophily {share:.2f}", result)
        points[share] = study.versus(key, "mlp")
    crossing = break_even(list(points), [gain.delta for gain in points.values()])
    worse = [share for share, gain in points.items() if gain.verdict == "worse"]
    better = [share for share, gain in points.items() if gain.verdict == "better"]
    found = "The GCN never crosses the MLP in this range."
    if crossing is not None:
        found = f"The GCN breaks even at a homophily of about {crossing:.2f}."
    if worse and better:
        found += (
            f" It is clearly behind at {max(worse):.2f} and clearly ahead at {min(better):.2f}."
        )
    study.facts["break_even"] = crossing
    beside = {}
    for graph in real:
        share = demo.homophily(graph.a, graph.y)[0] or 0.0
        say.text(f"{graph.name}, homophily {share:.2f}, also on a 60/20/20 split:")
        graph = graph._replace(split=demo.random_split(graph.y, 0))
        for name in ("MLP", "GCN"):
            result = trained(study, graph, settings, edges=name == "GCN")
            study.show_trained(f"{name}_{graph.name}".lower(), name, result)
        gain = study.versus(f"gcn_{graph.name}".lower(), f"mlp_{graph.name}".lower())
        beside[graph.name] = share, gain
        found += f" On {graph.name} it {gain} the MLP."
    say.insight(f"{found} The break-even point is that of these generated features and degrees.")
    say.figure(FIGURES[1], sweep_figure(study, points, beside, crossing))


def toy(study: Study) -> None:
    say, rows = study.say, toy_rows(64)
    say.header("Averaging for too long")
    say.narration("Two triangles, joined by one edge. Each round, a node takes the local mean.")
    say.ask("Where do the six numbers end up?")
    for k in (0, 1, 2, 4, 8, 16, 32, 64):
        say.fact(f"round {k}", "  ".join(f"{value:.3f}" for value in rows[k]))
    say.insight(
        f"The range of the values goes from {np.ptp(rows[0]):.3f} to {np.ptp(rows[-1]):.5f}. "
        "Symmetric weights do the same, up to a factor of sqrt(degree + 1) at each node."
    )


def diagnosis(study: Study, deep: str, shallow: str) -> str:
    """Is a deep model's loss a failed fit, lost information, or both? Its control tells."""
    study.say.text("The deepest model, and its control:")
    study.show(deep)
    loss = study.versus(deep, shallow)
    study.show(f"{deep}_control")
    cure = study.versus(f"{deep}_control", deep)
    rest = study.versus(f"{deep}_control", f"{shallow}_control")
    if loss.verdict != "worse":
        return f"The deepest model {loss} the shallowest, so there is no collapse to explain."
    fit, control_fit = (np.mean(study.results[k]["train"]) for k in (deep, f"{deep}_control"))
    failed = cure.choose(
        f"The control adds no information, yet wins back {100 * cure.delta:.0f} points: that much "
        "was a failed fit.",
        "The control does worse still, so it shows no failed fit.",
        "The control wins nothing back clearly, so it shows no failed fit.",
    )
    lost = "With the control, depth costs nothing that we can measure."
    if rest.verdict == "worse":
        cause = "lost information" if control_fit > 0.95 else "lost information or a poor fit"
        lost = (
            f"Even the control, at {control_fit:.0%} on its training nodes, loses "
            f"{-100 * rest.delta:.0f} points to depth, which points to {cause}."
        )
    return (
        f"Depth costs {-100 * loss.delta:.0f} points, and training accuracy ends at {fit:.0%}. "
        f"{failed} {lost}"
    )


def many_hops(study: Study, graph: Graph, settings: Settings, hops: Sequence[int]) -> None:
    say, no_edges = study.say, demo.identity(len(graph.y))
    say.header("SGC with more and more hops")
    say.narration(
        f"On {graph.name}, an MLP learns from A-hat^K X; {demo.count(settings.seeds, 'seed')}. "
        "The control gets the same rows at one length, centred and rescaled. What it wins back was "
        "still there, and the plain model only failed to fit it."
    )
    say.ask(f"What is left at K = {max(hops)}?")
    for k, x in zip(hops, smoothings(graph, hops, say.progress("smoothing"))):
        for suffix, version in (("", x), ("control", restored(x, graph.x))):
            label = f"K = {k} {suffix}".strip()
            result = demo.train(
                version, no_edges, graph.y, graph.split, settings, say.progress(label)
            )
            study.show_trained(f"sgc_{k}_{suffix}".strip("_"), label, result)
    say.insight(diagnosis(study, f"sgc_{hops[-1]}", f"sgc_{hops[0]}"))


def many_layers(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say, a = study.say, demo.a_hat(graph.a)
    say.header("GCNs with more and more layers")
    say.narration(
        f"On {graph.name}, GCNs of {listed(depths)} layers and width {settings.width}, with "
        f"{demo.count(settings.seeds, 'seed')}. The control centres and rescales between layers."
    )
    say.ask("Does a deep GCN fail on its training nodes too?")
    for depth in depths:
        plain = partial(DeepGCN, widths(graph, depth, settings.width), settings.dropout)
        for suffix, build in (("", plain), ("control", partial(plain, between=recentred))):
            label = f"{depth} layers {suffix}".strip()
            result = train_deep(build, graph, a, settings, say.progress(label))
            study.show_trained(f"layers_{depth}_{suffix}".strip("_"), label, result)
    say.insight(diagnosis(study, f"layers_{depths[-1]}", f"layers_{depths[0]}"))


# ==== Figures =====================================================================================


@matplotlib.rc_context(demo.STYLE)
def graphs_figure(study: Study, results: dict[str, Result]) -> Figure:
    from sklearn.manifold import TSNE

    slide = demo.slide(study.caption("Same features, opposite structure: generated graphs"))
    for (top, bottom), (name, result) in zip(slide.subplots(2, 3).T, results.items()):
        nodes = result.split.test[:: study.size(4, 1, 1)]
        study.say.progress(f"t-SNE of {name}")
        points = TSNE(perplexity=20, random_state=0).fit_transform(result.hidden[nodes])
        for c in range(CLASSES):
            top.plot(*points[result.y[nodes] == c].T, "os^Dv"[c], color=PALETTE[c])
        top.set(title=name, xticks=[], yticks=[], xlabel="Hidden layer (t-SNE)")
        steps = sorted(result.history)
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
    points: dict[float, demo.Comparison],
    beside: dict[str, tuple[float, demo.Comparison]],
    crossing: float | None,
) -> Figure:
    slide = demo.slide(study.caption("When do edges help? 60/20/20 splits"))
    ax = slide.subplots()
    series = {"Generated graphs": list(points.items())} | {k: [v] for k, v in beside.items()}
    for (name, pairs), colour, marker in zip(series.items(), PALETTE, ("o-", "s", "D")):
        shares, gains, margins = zip(
            *((h, 100 * c.delta, 100 * (c.high - c.delta)) for h, c in pairs)
        )
        ax.errorbar(shares, gains, margins, fmt=marker, color=colour, ms=14, lw=3, label=name)
    ax.axhline(0, color="black")
    if crossing is not None:
        ax.axvline(crossing, color="black", linestyle="--", label=f"Break-even: {crossing:.2f}")
    ax.set(xlabel="Homophily: share of edges within a class")
    ax.set(ylabel="GCN minus MLP (points), 95% interval")
    ax.legend(loc="lower right", ncols=2)
    return slide


@matplotlib.rc_context(demo.STYLE)
def smoothing_figure(study: Study, name: str, steps: dict[str, Sequence[int]]) -> Figure:
    slide = demo.slide("Over-smoothing: lost information, or a failed fit?", name)
    toy_ax, *axes = slide.subplots(1, 3, width_ratios=[2, 3, 3])
    toy_ax.set_prop_cycle(color=PALETTE)
    toy_ax.plot(toy_rows(24), linewidth=3)
    toy_ax.set(title="Six toy nodes", xlabel="Round", ylabel="Value")
    for ax, (family, xs), title in zip(axes, steps.items(), ("SGC: hops", "GCN: layers")):
        for suffix, model, colour in (
            ("", "Plain", PALETTE[5]),
            ("_control", "Control", PALETTE[0]),
        ):
            for part, style in (("test", "o-"), ("train", "--")):
                scores = study.curve([f"{family}_{x}{suffix}" for x in xs], part)
                ax.errorbar(xs, *scores, fmt=style, color=colour, lw=3, label=f"{model}, {part}")
        ax.set_xscale("log", base=2)
        ticks = xs[:: 1 + len(xs) // 6]
        ax.set_xticks(ticks, map(str, ticks))
        ax.set(title=title, ylim=(0, 104), ylabel="Accuracy (%), ± 1 SD")
    slide.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return slide


def script(study: Study) -> None:
    datasets.generated(study, "generated block models")
    real = [g for name in ("Cora", "CiteSeer") if (g := datasets.real_citations(study, name))]
    graph = real[0] if real and real[0].name == "Cora" else None
    graph = graph or demo.synthetic()._replace(
        name=datasets.generated(study, "a generated citation graph")
    )
    settings = Settings(study.seeds, epochs=study.size(10, 200, 200))
    few = replace(settings, seeds=min(study.seeds, study.size(2, 3, study.seeds)))
    deep = replace(few, width=study.size(16, 32, 64))
    hops = study.size([1, 4, 16], *[[2**power for power in range(9)]] * 2)
    depths = study.size([2, 8], *[[2, 4, 8, 16]] * 2)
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
    study.say.figure(FIGURES[2], smoothing_figure(study, name, {"sgc": hops, "layers": depths}))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When do edges help?", ["real"], full=True)
    return run(parser, argv, script, FIGURES, seeds=10, needs_sklearn=True)


if __name__ == "__main__":
    sys.exit(main())
