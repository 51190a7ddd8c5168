"""When do edges help?

The same features on graphs of every homophily, and what happens when a model averages for too
long (over-smoothing). Run `python -m companions.homophily`.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from torch import nn
from torch_geometric.nn import PairNorm

import cora_demo_stepwise as demo
from companions.common import Array, Matrix, datasets
from companions.common.claims import WORTH_CLAIMING, cited, grouped, verdict
from companions.common.study import Study, options, run
from cora_demo_stepwise import PALETTE, Comparison, Graph, Lab, Result, Settings, Sketch

PAPER = (
    "Zhao and Akoglu (2020): a deep graph convolutional network (GCN) makes all nodes alike, and "
    "their PairNorm prevents it. But first: when does a GCN beat a multi-layer perceptron (MLP)?"
)
READING = [
    "Zhao and Akoglu, PairNorm: tackling oversmoothing in GNNs (2020)",
    "He, Zhang, Ren and Sun, Delving deep into rectifiers (2015)",
]
NODES = 2000
CLASSES = 5
FEATURES = 32
DEGREE = 20
CHANCE = 1 / CLASSES  # the homophily of edges that ignore the classes
HIGH = 0.8
TOY = nx.barbell_graph(3, 0)  # two triangles, joined by one edge
PLACES = [(-2, 0.65), (-2, -0.65), (-0.7, 0), (0.7, 0), (2, 0.65), (2, -0.65)]
START = (1, 0.8, 0.6, 0.4, 0, 0.2)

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
    nodes = np.random.default_rng(1).permutation(NODES)
    split = demo.Split(*np.split(nodes, [NODES * 3 // 5, NODES * 4 // 5]))
    names = [f"class {c}" for c in range(CLASSES)]
    return Graph("generated", sp.csr_array(x.astype(np.float32)), a, y, split, names)


def break_even(homophilies: Sequence[float], gains: Sequence[float]) -> float | None:
    """Where the gain last rises through zero, by linear interpolation; None if it never does."""
    for i in reversed(range(1, len(gains))):
        if gains[i - 1] <= 0 < gains[i]:
            return float(np.interp(0, gains[i - 1 : i + 1], homophilies[i - 1 : i + 1]))
    return None


def toy_rows(rounds: int, start: Sequence[float] = START, pair_norm: bool = False) -> Array:
    """H <- P H on two linked triangles, with P the mean over a node and its neighbours."""
    a = nx.to_numpy_array(TOY) + np.eye(6)
    rows = [np.array(start, float)]
    for _ in range(rounds):
        h = a @ rows[-1] / a.sum(axis=1)
        rows.append((h - h.mean()) / h.std() if pair_norm else h)
    return np.array(rows)  # [rounds + 1, nodes]


def triangles(title: str, values: Array) -> Sketch:
    return Sketch(title, TOY.edges, PLACES, values, scale=1)


def smoothings(graph: Graph, hops: Sequence[int]) -> Iterator[Array]:
    """Â^K X for each K, each built on the one before."""
    x, mix = graph.x.toarray(), demo.a_hat(graph.a)
    for k in demo.progress("smoothing", range(1, max(hops) + 1)):
        x = mix @ x
        if k in hops:
            yield x


def restored(smoothed: Array, x: Matrix) -> Array:
    """Rows at one length, centred, then scaled to X's size. No label is used, and nothing added."""
    rows = smoothed / np.maximum(np.linalg.norm(smoothed, axis=1, keepdims=True), 1e-30)
    rows -= rows.mean(axis=0)
    return rows * (np.linalg.norm(x.data) / np.linalg.norm(rows))


class HeGCN(demo.GCN):
    """The simplest cure: He et al.'s starting weights, which keep a signal's size through ReLUs."""

    def __init__(self, features: int, classes: int, settings: Settings):
        super().__init__(features, classes, settings)
        for layer in self.hidden_layers:
            nn.init.kaiming_normal_(layer.w.T)  # torch expects [outputs, inputs]
        nn.init.kaiming_normal_(self.last_layer.weight)


class PairNormGCN(demo.GCN):
    """Between layers, PairNorm centres the rows, and keeps them spread out."""

    def __init__(self, features: int, classes: int, settings: Settings):
        super().__init__(features, classes, settings)
        norm = PairNorm(scale=settings.width**0.5)  # entries of size 1, as the layers expect
        self.activation: Any = nn.Sequential(norm, self.activation)


ARMS = {"": ("plain", demo.GCN), "_he": ("He start", HeGCN), "_control": ("PairNorm", PairNormGCN)}


@torch.no_grad()
def likeness(networks: Iterable[Any], graph: Graph) -> Array:
    """[networks, nodes]: each node's mean cosine with all, in the last layer's input."""
    inputs = demo.tensor(graph.x), demo.tensor(demo.a_hat(graph.a))
    seen = []
    for network in networks:
        with network.last_layer.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
            network.eval()(*inputs)
    rows = F.normalize(torch.stack(seen).double(), dim=2, eps=1e-300)
    cosines = (rows * rows.mean(dim=1, keepdim=True)).sum(dim=2)
    return torch.where(rows.any(dim=(1, 2))[:, None], cosines, 1).numpy()  # all zero is all alike


def untrained(study: Study, build: Any, graph: Graph) -> Iterator[nn.Module]:
    """Networks as they start. They cost no training, so there can be more of them."""
    for seed in study.each_seed(times=4):
        with demo.seeded(seed):
            network = build(graph.x.shape[1], len(graph.classes))
        yield network


def share_of(graph: Graph) -> float:
    return graph.homophily.share if graph.homophily else np.nan


def on_blocks(study: Study, settings: Settings, level: float, **how: Any) -> Result:
    """The GCN, on the generated graph of this homophily."""
    graph = block_model(level)
    name = f"homophily {share_of(graph):.2f}"
    model = Lab(graph, settings).train(f"gcn_{level}", name, graph.x, demo.a_hat(graph.a), **how)
    return study.keep_trained(model)


# ==== The lecture =================================================================================


def two_graphs(study: Study, settings: Settings) -> None:
    say = study.say
    say.section("edges", "Same features, other edges")
    say.slide("One round of averaging, by hand")
    say.narration("A feature is 1 in one class, and -1 in the other.")
    companies = {"Among their own": (1, 1, 1, -1, -1, -1), "Among strangers": (1, -1, 1, -1, 1, -1)}
    rounds = {name: toy_rows(1, start) for name, start in companies.items()}
    say.draw(*(triangles(name, before) for name, (before, _) in rounds.items()))
    say.ask("Whose sign survives the mean of itself and its neighbours?")
    kept = {name: np.sum(before * after > 0) for name, (before, after) in rounds.items()}
    say.draw(*(triangles(f"{kept[name]} of 6", after) for name, (_, after) in rounds.items()))
    say.idea("A mean keeps the signal among a node's own class, and not among strangers")

    say.slide("Same features, other edges")
    say.narration(
        f"Two generated graphs share {NODES:,} nodes in {CLASSES} classes, their noisy features "
        f"and an average degree of {DEGREE}. Homophily is the share of edges within a class. A GCN "
        f"gets one graph where it is {HIGH}, and one with random edges."
    )
    graph = block_model(HIGH)
    mlp = Lab(graph, settings).train("mlp", "MLP", graph.x, keep=True)
    study.show(study.keep_trained(mlp).key)
    say.ask("Random edges: harmless, or harmful?")
    models = [on_blocks(study, settings, level, keep=True) for level in (HIGH, CHANCE)]
    for model in models:
        study.show(model.key, "mlp")
    alike, random = (study.lead(model.key, "mlp") for model in models)
    study.conclude(
        f"Averaging with strangers {random.effect}",
        "Among its own class a node's noise cancels; among strangers, its signal drowns",
        alike.better and random.worse,
    )
    say.figure("homophily_graphs.png", graphs_figure([mlp, *models]))


def sweep(study: Study, settings: Settings, real: Sequence[Graph]) -> None:
    say = study.say
    say.section("sweep", "Where edges start to pay")
    say.slide("Only the homophily changes")
    say.narration(f"Random edges have {CHANCE:.2f}. At 0, no edge at all stays within a class.")
    say.ask("Where does the GCN begin to beat the MLP?")
    levels = [0, 0.1, CHANCE, 0.25, 0.3, 0.35, 0.5, HIGH]
    levels = study.size([0, CHANCE, 0.4, HIGH], levels, sorted([*levels, 0.4]))
    for level in levels:
        if f"gcn_{level}" not in study.results:
            on_blocks(study, settings, level)
    points = {share_of(block_model(level)): study.lead(f"gcn_{level}", "mlp") for level in levels}
    for level in levels[:-1]:
        say.lead(
            f"{study.results[f'gcn_{level}']['label']}, vs MLP", study.lead(f"gcn_{level}", "mlp")
        )
    crossing = break_even(list(points), [gain.delta for gain in points.values()])
    study.facts["break_even"] = crossing
    if crossing is None:
        say.insight("The GCN never rises through the MLP's score in this range")
    else:
        say.insight("Edges pay once like neighbours add more than the others blur")
        say.reason(f"With these features and degrees, that is from about {crossing:.2f} on.")
    if study.lead("gcn_0", f"gcn_{CHANCE}").better:
        say.reason(
            "At 0 they inform again: the class missing among its neighbours is a node's own."
        )
    beside = {graph.name: (share_of(graph), on_real(study, settings, graph)) for graph in real}
    say.figure("homophily_sweep.png", sweep_figure(points, beside, crossing))


def on_real(study: Study, settings: Settings, graph: Graph) -> Comparison:
    """The GCN's lead on a real graph with as many labels, and where that lead comes from."""
    say = study.say
    lab = Lab(graph, replace(settings, seeds=min(settings.seeds, 5))).random
    say.slide(f"{graph.name}, with homophily {share_of(graph):.2f}")
    say.narration("A real graph, with a 60/20/20 split too.")
    say.ask("Does it gain as the generated graphs do?")
    mlp = study.keep_trained(lab.train(f"mlp_{graph.name.lower()}", "MLP", graph.x))
    gcn = lab.train(f"gcn_{graph.name.lower()}", "GCN", graph.x, demo.a_hat(graph.a))
    study.keep_trained(gcn)
    study.show(mlp.key)
    study.show(gcn.key, mlp.key)
    like, _, unlike = lab.company
    on_like = study.keep(f"{gcn.key}_like", mlp.key, gcn.against(mlp, among=like))
    on_unlike = study.keep(f"{gcn.key}_unlike", mlp.key, gcn.against(mlp, among=unlike))
    say.lead(f"among their own topic ({like.sum():,} papers)", on_like)
    say.lead(f"among other topics ({unlike.sum():,})", on_unlike)
    lead = study.lead(gcn.key, mlp.key)
    say.insight(f"In all, using the edges {lead.effect}")
    if on_like.better and on_unlike.worse:
        won = on_like.delta * like.sum()
        lost = -on_unlike.delta * unlike.sum()
        say.reason(
            f"It wins {won:.0f} papers among like neighbours, and loses {lost:.0f} among others."
        )
    say.reason(
        f"A paper has {graph.a.nnz / len(graph.y):.1f} neighbours to average, and not {DEGREE}; "
        f"the MLP starts from {mlp.score():.0%}, and not {study.mean('mlp'):.0%}."
    )
    return lead


def toy(study: Study) -> None:
    say = study.say
    rows = toy_rows(64)
    faded = [triangles(f"Round {k}", rows[k]) for k in (0, 2, 8, 64)]
    say.section("averaging", "Averaging for too long")
    say.slide("Two triangles, joined by one edge")
    say.narration("In each round, every node takes the mean of itself and its neighbours.")
    say.draw(*faded[:2])
    say.ask("Where do the six numbers end up?")
    say.draw(*faded[2:])
    say.idea("A mean never leaves the range of its values, so the range shrinks")
    say.reason("That is over-smoothing. A GCN's weights do the same, but leave the degree.")

    kept = toy_rows(64, pair_norm=True)
    say.slide("PairNorm")
    say.narration("After each round, centre the values and scale them back up.")
    say.formula("h_v ← {h_v - mean}/{standard deviation}")
    for k in (2, 64):
        say.draw(triangles(f"Round {k}, plain", rows[k]), triangles("With PairNorm", kept[k]))
    say.idea("PairNorm keeps the two triangles apart, where the plain mean fades")


def many_hops(study: Study, graph: Graph, settings: Settings, hops: Sequence[int]) -> None:
    say = study.say
    say.section("hops", "More and more hops")
    say.slide("More and more hops")
    say.narration(
        f"Simple graph convolution (SGC) averages the words of {graph.name} K times, for an MLP. "
        "The control gets the same rows, centred and rescaled, which adds no information."
    )
    say.ask(f"Does it fail on its training nodes too, at K = {max(hops)}?")
    lab = Lab(graph, settings)
    rows = [["K", "SGC, train", "SGC, test", "control, test"]]
    for k, x in zip(hops, list(smoothings(graph, hops))):
        study.keep_trained(lab.train(f"sgc_{k}", f"K = {k}", x))
        study.keep_trained(lab.train(f"sgc_{k}_control", f"K = {k} control", restored(x, graph.x)))
        cells = [study.cell(f"sgc_{k}", "train"), study.cell(f"sgc_{k}")]
        rows.append([f"{k}", *cells, study.cell(f"sgc_{k}_control")])
    say.table(rows)
    deep, shallow = f"sgc_{hops[-1]}", f"sgc_{hops[0]}"
    loss = study.lead(deep, shallow)
    cure = study.lead(f"{deep}_control", deep)
    rest = study.lead(f"{deep}_control", f"{shallow}_control")
    failed_fit = loss.worse and cure.better and cure.delta > -loss.delta / 2
    finding = f"Going from {hops[0]} to {hops[-1]} hops {loss.effect}"
    study.conclude(finding, "Most of what many hops cost is a failed fit", failed_fit)
    say.reason(f"The control {cure.effect} there. With it, depth {rest.effect}.")


def many_layers(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    say.section("layers", "More and more layers")
    say.slide("More and more layers")
    say.narration(
        f"GCNs on {graph.name}, with dropout {settings.dropout} and weight decay "
        f"{settings.weight_decay}. PairNorm centres and rescales between layers. Its simplest "
        "rival only starts from larger weights: He initialization."
    )
    say.ask("Which of them rescues a deep GCN?")
    rows = [["layers", *(name for name, _ in ARMS.values())]]
    alike = {}
    for depth in depths:
        lab = Lab(graph, replace(settings, layers=depth))
        for arm, (name, network) in ARMS.items():
            build = partial(network, settings=lab.settings)
            key = f"layers_{depth}{arm}"
            model = lab.train(key, name, graph.x, demo.a_hat(graph.a), build=build, keep=True)
            study.keep_trained(model)
            alike[key] = likeness([run.network for run in model.runs], graph)
            study.results[key]["likeness"] = alike[key].mean(axis=1).tolist()
            alike[f"{key}_untrained"] = likeness(untrained(study, build, graph), graph)
            study.results[key]["likeness_untrained"] = (
                alike[f"{key}_untrained"].mean(axis=1).tolist()
            )
        rows.append([f"{depth}", *(study.cell(f"layers_{depth}{arm}") for arm in ARMS)])
    say.table(rows)
    deep, shallow = f"layers_{depths[-1]}", f"layers_{depths[0]}"
    he = study.lead(f"{deep}_he", deep)
    fits = [study.mean(key, "train") for key in (deep, f"{deep}_he")]
    study.conclude(
        f"At {depths[-1]} layers, He's start alone {he.effect}",
        "A deep GCN fails to fit its labels, unless it starts well",
        he.better and fits[0] < 0.95 and fits[1] > fits[0] + 0.2,
    )
    say.reason("The plain one fits {:.0%} of its training labels, and He's {:.0%}.".format(*fits))

    say.slide("What does PairNorm add?")
    say.narration("Here is its lead over the other two.")
    whole = study.lead(f"{deep}_control", deep)
    beyond = study.lead(f"{deep}_control", f"{deep}_he")
    say.lead(f"{depths[-1]} layers, vs plain", whole)
    say.lead(f"{depths[-1]} layers, vs He start", beyond)
    for depth in depths[:-1]:
        key = f"layers_{depth}"
        say.lead(f"{depth} layers, vs plain", study.lead(f"{key}_control", key))
    study.conclude(
        f"Beyond a better start, PairNorm {beyond.effect}",
        "Most of PairNorm's gain can be had without it",
        whole.better and he.better and he.delta > whole.delta / 2,
    )
    say.reason(f"At {depths[0]} layers it {study.lead(f'{shallow}_control', shallow).effect}.")
    say.reason(
        f"With PairNorm, depth {study.lead(f'{deep}_control', f'{shallow}_control').effect}."
    )
    alike_slide(study, alike, depths)


def alike_slide(study: Study, alike: dict[str, Array], depths: Sequence[int]) -> None:
    """The claim is judged before training: a failed fit ends anywhere, even by rounding."""
    say = study.say
    say.slide("Does a deep GCN make nodes alike?")
    say.narration(
        "Take the rows that the last layer gets, and the mean cosine between two of them. At 100, "
        "all nodes point the same way."
    )
    say.ask("How alike are they, before training and after it?")
    deep, shallow = f"layers_{depths[-1]}", f"layers_{depths[0]}"
    rows = [["", *(name for name, _ in ARMS.values())]]
    for stage, part in {"before": "likeness_untrained", "after": "likeness"}.items():
        for depth in (depths[0], depths[-1]):
            cells = [study.cell(f"layers_{depth}{arm}", part) for arm in ARMS]
            rows.append([f"{stage}, {depth} layers", *cells])
    say.table(rows)

    def rise(arm: str) -> Comparison:
        lead = demo.compare(alike[deep + arm], alike[shallow + arm])
        return study.keep(f"{deep}{arm}_likeness", f"{shallow}{arm}_likeness", lead, WORTH_CLAIMING)

    arms = {"for the plain GCN": "", "from He's start": "_he", "with PairNorm": "_control"}
    claim = grouped({where: verdict(rise(f"{arm}_untrained")) for where, arm in arms.items()})
    trained = {arm: rise(arm) for arm in arms.values()}
    study.conclude(
        f"The claim, on untrained networks, {claim}",
        "Before training, depth makes nodes alike",
        rise("_untrained").better,
    )
    slowed = demo.compare(alike[f"{deep}_untrained"], alike[f"{deep}_control_untrained"])
    if rise("_untrained").better and slowed.better:
        say.reason("PairNorm slows that down.")
    if rise("_he_untrained").better and trained["_he"].worse:
        say.reason("From He's start, training pulls them apart again.")


def answer(study: Study, depths: Sequence[int]) -> None:
    high, chance, none = (study.lead(f"gcn_{level}", "mlp") for level in (HIGH, CHANCE, 0))
    finding = f"At high homophily, using the edges {high.effect}"
    if high.better and not chance.better:
        finding = "Edges help when they say something about the class"
    deep = f"layers_{depths[-1]}"
    reasons = [
        f"The GCN against the MLP, at homophily {HIGH}: {cited(high)}.",
        f"On random edges: {cited(chance)}.",
        f"With no edge inside a class: {cited(none)}.",
        f"At {depths[-1]} layers, a better start: {cited(study.lead(f'{deep}_he', deep))}.",
        f"PairNorm, beyond that start: {cited(study.lead(f'{deep}_control', f'{deep}_he'))}.",
    ]
    study.answer(finding, reasons, READING)


# ==== Figures =====================================================================================


def graphs_figure(models: Sequence[Result]) -> Figure:
    caption = "Test nodes that look alike to the last layer are drawn together. First seed."
    slide = demo.canvas("What the MLP sees, and what the GCN sees on each graph", caption)
    for ax, model in zip(slide.subplots(1, 3), models):
        demo.paint_hidden(ax, model)
        ax.title.set_fontsize(19)
    return slide


def sweep_figure(
    points: dict[float, Comparison],
    beside: dict[str, tuple[float, Comparison]],
    crossing: float | None,
) -> Figure:
    slide = demo.canvas("What edges are worth, by homophily", "60/20/20 splits; 95% intervals.")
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
    ax.set(xlabel="Homophily: share of edges within a class", ylabel="GCN minus MLP (points)")
    slide.legend(loc="outside right center")
    return slide


def smoothing_figure(study: Study, name: str, hops: list[int], depths: list[int]) -> Figure:
    caption = f"On {name}. Solid lines are the test, and dashed ones the training labels."
    slide = demo.canvas("Over-smoothing: lost information, or a failed fit?", caption)
    sgc = {"": "plain", "_control": "control"}
    gcn = {arm: label for arm, (label, _) in ARMS.items()}
    panels = [("sgc", "SGC: hops", hops, sgc), ("layers", "GCN: layers", depths, gcn)]
    colours = {"": PALETTE[5], "_he": PALETTE[2], "_control": PALETTE[0]}
    for ax, (family, title, xs, arms) in zip(slide.subplots(1, 2), panels):
        for arm, label in arms.items():
            keys = [f"{family}_{x}{arm}" for x in xs]
            ax.errorbar(xs, *study.curve(keys), fmt="o-", color=colours[arm], lw=4, label=label)
            ax.plot(xs, study.curve(keys, "train")[0], "--", color=colours[arm], lw=2)
        ax.set_xscale("log", base=2)
        ax.set_xticks(xs, map(str, xs))
        ax.set(title=title, ylim=(0, 104), ylabel="Accuracy (%), ± 1 SD")
        ax.legend(loc="lower left")
    return slide


def script(study: Study) -> None:
    study.datasets.append("generated block models")
    graph = datasets.citations(study, "Cora")
    real = [graph] if graph.name == "Cora" else []
    if citeseer := datasets.real_citations(study, "CiteSeer"):
        real.append(citeseer)
    settings = Settings(
        study.seeds, study.seed, study.size(10, 200, 200), width=study.size(16, 32, 64)
    )
    few = replace(settings, seeds=min(study.seeds, study.size(2, 3, study.seeds)))
    hops = study.size([1, 4, 16], [1, 4, 16, 64, 256], [2**power for power in range(9)])
    depths = study.size([2, 8], [2, 4, 16], [2, 4, 8, 16])
    if not study.args.full:
        study.say.note(
            f"To be quick, networks have width {settings.width}, and the last two sections use up "
            f"to {few.seeds} seeds. --full uses width 64 and 10 seeds."
        )
    two_graphs(study, settings)
    sweep(study, settings, real)
    toy(study)
    many_hops(study, graph, few, hops)
    many_layers(study, graph, replace(few, dropout=0.1, weight_decay=5e-4), depths)
    study.say.figure("over_smoothing.png", smoothing_figure(study, graph.name, hops, depths))
    answer(study, depths)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When do edges help?", ["real"], full=True)
    parser.set_defaults(full_seeds=10)
    return run("homophily", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
