"""When do edges help?

The same features on graphs of every homophily, and what happens when a model averages too often
(over-smoothing). Run `python -m companions.homophily`.
"""

import sys
from collections.abc import Sequence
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
from companions.common.claims import cited
from companions.common.study import Study, options, run
from cora_demo_stepwise import PALETTE, Comparison, Graph, Lab, Result, Settings, Sketch

PAPER = (
    "Zhao and Akoglu (2020): a deep graph convolutional network (GCN) makes all nodes alike, and "
    "their PairNorm prevents it. First we ask when a GCN beats a multi-layer perceptron (MLP)."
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
LOW = 0.1
HIGH = 0.8
DEPTH = 12  # at 16 layers, seeds differ too widely for a short run to compare the remedies
DEEP = f"layers_{DEPTH}"  # the key of the plain deep GCN
TOY = nx.barbell_graph(3, 0)  # two triangles, joined by one edge
PLACES = [(-2, 0.65), (-2, -0.65), (-0.7, 0), (0.7, 0), (2, 0.65), (2, -0.65)]
START = (1, 0.8, 0.6, 0.4, 0, 0.2)
STAR = [(0, 0), (-1.2, 0.8), (-1.2, -0.8), (1.2, 0.8), (1.2, -0.8)]
Point = tuple[float, Comparison]  # a homophily, and the GCN's gain over the MLP there

# ==== Graphs, and averaging over them =============================================================


def block_model(homophily: float, signal: float = 1) -> Graph:
    """The same nodes, features and split every time; this share of the edges stays in a class."""
    rng = np.random.default_rng(0)
    y = np.arange(NODES) % CLASSES
    x = 1.1 * signal * np.eye(CLASSES, FEATURES)[y] + rng.normal(size=(NODES, FEATURES))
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


def restored(smoothed: Array, x: Matrix) -> Array:
    """Rows at one length, centred, then scaled to X's size. No label is used, and nothing added."""
    rows = smoothed / np.maximum(np.linalg.norm(smoothed, axis=1, keepdims=True), 1e-30)
    rows -= rows.mean(axis=0)
    return rows * (np.linalg.norm(x.data) / np.linalg.norm(rows))


class HeGCN(demo.GCN):
    """He et al.'s initial weights, which keep the scale of the activations through ReLUs."""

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


@torch.no_grad()
def likeness(network: demo.GCN, x: Matrix, a: Matrix) -> Array:
    """Each node's mean cosine similarity with all nodes, in the input of the last layer."""
    seen = []
    with network.last_layer.register_forward_pre_hook(lambda _, given: seen.append(given[0])):
        network.eval()(demo.tensor(x), demo.tensor(a))
    rows = F.normalize(seen[0].double(), eps=1e-300)
    return (rows @ rows.mean(dim=0)).numpy()


def train_gcn(study: Study, lab: Lab, key: str, name: str, **how: Any) -> Result:
    return study.keep_trained(lab.train(key, name, lab.x, demo.a_hat(lab.a), **how))


def on_blocks(study: Study, settings: Settings, level: float, keep: bool = False) -> Result:
    """The GCN, on the generated graph of this homophily."""
    lab = Lab(block_model(level), settings)
    return train_gcn(study, lab, f"gcn_{level}", f"GCN, homophily {level:.2f}", keep=keep)


# ==== Homophily ===================================================================================


def two_graphs(study: Study, settings: Settings) -> None:
    say = study.say
    say.section("edges", "The same features, with other edges")
    say.slide("One round of averaging, by hand")
    say.narration("""A feature is 1 in one class, and -1 in the other. Each node takes the mean
        of itself and its neighbours.""")
    apart = toy_rows(1, (1, 1, 1, -1, -1, -1))
    mixed = toy_rows(1, (1, -1, 1, -1, 1, -1))
    say.draw(triangles("The classes are apart.", apart[0]), triangles("They are mixed.", mixed[0]))
    say.ask("Which nodes keep their sign?")
    say.draw(triangles("After averaging", apart[1]), triangles("After averaging", mixed[1]))
    say.idea("Averaging preserves a node's class when its neighbours share that class")

    say.slide("Homophily")
    say.narration(f"""We will generate graphs of {NODES:,} nodes in {CLASSES} classes, with noisy
        features and about {DEGREE} neighbours each. Only their edges will differ.""")
    within = [sum(y[u] == y[v] for u, v in TOY.edges) for y in (apart[0], mixed[0])]
    titles = [f"{count} of {len(TOY.edges)} edges stay within a class." for count in within]
    say.draw(triangles(titles[0], apart[0]), triangles(titles[1], mixed[0]))
    say.idea("Homophily is the share of edges that stay within a class")

    say.slide("Would random edges do any harm?")
    say.narration(f"With {CLASSES} classes, random edges give a homophily of {CHANCE:.2f}.")
    graph = block_model(HIGH)
    mlp = study.keep_trained(Lab(graph, settings).train("mlp", "MLP", graph.x, keep=True))
    study.show(mlp.key)
    say.ask(f"How does a GCN do at homophily {HIGH:.2f}, and with random edges?")
    models = [on_blocks(study, settings, level, keep=True) for level in (HIGH, CHANCE)]
    for model in models:
        study.show(model.key, mlp.key)
    random = study.lead(f"gcn_{CHANCE}", mlp.key)
    say.insight(f"With random edges, the GCN {random.versus('the MLP')}")
    if random.worse:
        say.reason(f"In a node's average, its own features get a weight of about 1/{DEGREE + 1}.")
    say.figure("homophily_graphs.png", graphs_figure([mlp, *models]))


def sweep(study: Study, settings: Settings, levels: Sequence[float]) -> None:
    say = study.say
    say.section("sweep", "How much homophily does a GCN need?")
    say.slide("Where does the GCN overtake the MLP?")
    say.narration("We keep the features and the average degree, and change only the homophily.")
    say.ask(f"Is it enough to be just above the {CHANCE:.2f} of random edges?")
    for level in levels:
        if f"gcn_{level}" not in study.results:
            on_blocks(study, settings, level)
    crossing = show_sweep(study, "", levels)
    if crossing is None:
        say.insight("The GCN does not overtake the MLP anywhere in this range")
    else:
        say.insight(f"With these features, this GCN breaks even at about {crossing:.2f}")

    say.slide("Does the break-even depend on the features?")
    say.narration("We move the classes' mean features twice as far apart, and keep the noise.")
    graph = block_model(HIGH, signal=2)
    study.show(study.keep_trained(Lab(graph, settings).train("mlp_strong", "MLP", graph.x)).key)
    say.ask("Will the GCN need more homophily now, or less?")
    for level in levels:
        lab = Lab(block_model(level, signal=2), settings)
        train_gcn(study, lab, f"gcn_strong_{level}", "GCN")
    later = show_sweep(study, "_strong", levels)
    if later is None:
        say.insight("With better features, the GCN does not overtake the MLP in this range")
    else:
        say.insight(f"With better features, the GCN breaks even at about {later:.2f}")


def show_sweep(study: Study, features: str, levels: Sequence[float]) -> float | None:
    """The GCN's gains at and above chance. Returns the break-even, which is kept as a fact."""
    gains = [study.lead(f"gcn{features}_{level}", f"mlp{features}") for level in levels]
    for level, gain in zip(levels, gains):
        if CHANCE <= level < HIGH:
            study.say.lead(f"GCN minus MLP, at homophily {level:.2f}", gain)
    earliest = break_even(levels, [gain.high for gain in gains])
    latest = break_even(levels, [gain.low for gain in gains])
    study.facts[f"break_even{features}"] = break_even(levels, [gain.delta for gain in gains])
    study.facts[f"break_even{features}_interval"] = [earliest, latest]
    if earliest is not None and latest is not None:
        study.say.text(f"For this one draw, the break-even is {earliest:.2f} to {latest:.2f}.")
    return study.facts[f"break_even{features}"]


def own_features(study: Study, settings: Settings, levels: Sequence[float]) -> None:
    say = study.say
    say.slide("What if each node keeps its own features?")
    say.narration("""“Own and mean” is an MLP that gets a node's own features beside the mean of its
        neighbours'. The GCN has only their mixture.""")
    say.ask("Do random edges still hurt?")
    for level in levels:
        graph = block_model(level)
        mean = sp.diags_array(1 / graph.a.sum(axis=1).clip(min=1)) @ graph.a @ graph.x
        x = demo.beside(graph.x, mean)
        study.keep_trained(Lab(graph, settings).train(f"own_{level}", "own + mean", x))
    for level in (CHANCE, LOW):
        say.lead(f"GCN minus MLP, at homophily {level:.2f}", study.lead(f"gcn_{level}", "mlp"))
        say.lead("Own and mean minus MLP, there", study.lead(f"own_{level}", "mlp"))
    harm = study.lead(f"gcn_{CHANCE}", "mlp")
    cure = study.lead(f"own_{CHANCE}", f"gcn_{CHANCE}")
    if harm.worse and cure.better and cure.delta > -harm.delta / 2:
        say.insight("Keeping a node's own features removes most of the harm")
    else:
        say.insight(f"With random edges, that MLP {cure.versus('the GCN')}")


def below_chance(study: Study) -> None:
    say = study.say
    say.slide("Neighbours that avoid a node's class")
    say.narration("The middle node has the value 1, and so do the neighbours of its own class.")
    stars = []
    for alike in (4, 2, 0):
        values = np.r_[1, np.where(np.arange(4) < alike, 1, -1)]
        title = f"With {alike} of its class, the mean is {values.mean():g}."
        stars.append(Sketch(title, nx.star_graph(4).edges, STAR, values))
    say.draw(*stars)
    say.idea("With no neighbour of its own class, a node's mean has the opposite sign")

    say.slide("Homophily below chance")
    say.narration(f"Back to the first features. Below {CHANCE:.2f}, edges depend on classes again.")
    study.show("mlp")
    say.ask("Is that enough for the GCN to beat the MLP?")
    study.show(f"gcn_{LOW}", "mlp")
    study.show("gcn_0", "mlp")
    low = study.lead(f"gcn_{LOW}", "mlp")
    if low.worse:
        say.insight("Edges can carry information about the class, and still hurt a GCN")
    else:
        say.insight(f"At homophily {LOW:.2f}, the GCN {low.versus('the MLP')}")
    if study.lead("gcn_0", f"gcn_{LOW}").better and not study.lead("gcn_0", "mlp").worse:
        say.reason("The GCN recovers at 0, where the neighbours have every class but the node's.")


def on_real(study: Study, settings: Settings, graphs: Sequence[Graph]) -> dict[str, Point]:
    """The GCN's gain on real graphs, with the same share of labels as on the generated ones."""
    say = study.say
    say.slide("What are the edges of real graphs worth?")
    say.narration("We train on 60% of the nodes, and report test accuracy (%).")
    say.ask("Does the GCN beat the MLP on citation graphs too?")
    rows = [["", "homophily", "average degree", "MLP", "GCN"]]
    points = {}
    for graph in graphs:
        lab = Lab(graph, settings).random
        mlp = study.keep_trained(lab.train(f"mlp_{graph.name.lower()}", "MLP", graph.x))
        gcn = train_gcn(study, lab, f"gcn_{graph.name.lower()}", "GCN")
        share = graph.homophily.share if graph.homophily else np.nan
        degree = graph.a.nnz / len(graph.y)
        scores = [study.cell(mlp.key), study.cell(gcn.key)]
        rows.append([graph.name, f"{share:.2f}", f"{degree:.1f}", *scores])
        points[graph.name] = (share, study.lead(gcn.key, mlp.key))
    say.table(rows)
    for name, (_, gain) in points.items():
        say.lead(f"GCN minus MLP, on {name}", gain)
    effects = [f"{gain.effect} on {name}" for name, (_, gain) in points.items()]
    say.insight(f"Using the edges {', and '.join(effects)}")
    generated = study.lead(f"gcn_{HIGH}", "mlp")
    if any(share >= HIGH and gain.high < generated.low for share, gain in points.values()):
        say.reason(f"""Our generated graph at {HIGH:.2f} gains {generated.points}, so homophily
            alone does not decide the gain.""")
    return points


# ==== Depth =======================================================================================


def toy(study: Study) -> None:
    say = study.say
    rows = toy_rows(64)
    faded = [triangles(f"After {k} rounds", rows[k]) for k in (0, 2, 8, 64)]
    say.section("averaging", "What if we average many times?")
    say.slide("Two triangles, joined by one edge")
    say.narration("In each round, every node takes the mean of itself and its neighbours.")
    say.draw(*faded[:2])
    say.ask("Where do the six numbers end up?")
    say.draw(*faded[2:])
    say.idea("Repeated averaging makes all nodes alike: this is over-smoothing")

    say.slide("PairNorm")
    say.narration("After each round, PairNorm standardizes the values h over all six nodes.")
    say.formula("h_v ← {h_v - mean}/{standard deviation}")
    kept = toy_rows(64, pair_norm=True)
    say.draw(faded[-1], triangles("After 64 rounds with PairNorm", kept[-1]))
    say.idea("Centring and rescaling keep the two triangles apart")


def many_hops(study: Study, lab: Lab, hops: int) -> None:
    say = study.say
    say.slide(f"Do {hops} rounds of averaging erase the topics?")
    say.narration(f"""With {lab.labels}, simple graph convolution (SGC) averages the words of
        {lab.graph.name}, and then trains an MLP. We also try giving the averaged rows one length,
        then centring and rescaling them, which adds no information.""")
    words = lab.x.toarray()
    few = study.keep_trained(lab.train("sgc_2", "2 rounds", demo.smooth(words, lab.a, 2)))
    smoothed = demo.smooth(words, lab.a, hops)
    many = study.keep_trained(lab.train(f"sgc_{hops}", f"{hops} rounds", smoothed))
    study.show(few.key)
    study.show(many.key, few.key)
    say.ask("Can rescaling bring the accuracy back?")
    x = restored(smoothed, lab.x)
    control = study.keep_trained(lab.train(f"{many.key}_control", f"{hops} rounds, rescaled", x))
    study.show(control.key, many.key)
    cure = study.lead(control.key, many.key)
    say.insight(f"After {hops} rounds, rescaling the rows {cure.effect}")
    if cure.better and study.lead(many.key, few.key).worse:
        say.reason("So the rows still differed by topic, but too little for the MLP to learn from.")


def alike(study: Study, lab: Lab) -> None:
    """The claim is judged before training, so that a failed fit cannot be the cause."""
    say = study.say
    say.section("layers", "What does depth do to a GCN?")
    say.slide("Does a deep GCN make its nodes alike?")
    say.narration("""Zhao and Akoglu claim that it does, and that PairNorm prevents it. We measure
        the mean cosine similarity (%) of the last hidden rows, before training. At 100, all nodes
        point the same way.""")
    say.ask(f"How similar are the nodes after {DEPTH} layers?")
    mix = demo.a_hat(lab.a)
    identity = sp.eye_array(len(lab.graph.y), dtype=np.float32, format="csr")
    arms = {"GCN": (demo.GCN, mix), "PairNorm": (PairNormGCN, mix), "MLP": (demo.GCN, identity)}
    rows = [["", *arms]]
    for depth in (2, DEPTH):
        settings = replace(lab.settings, layers=depth)
        for name, (build, a) in arms.items():
            cosines = []
            for seed in lab.seeds:
                with demo.seeded(seed):
                    network = build(lab.x.shape[1], len(lab.graph.classes), settings)
                cosines.append(likeness(network, lab.x, a))
            study.record(f"cosine_{name}_{depth}", name, np.array(cosines))
        rows.append([f"{depth} layers", *(study.cell(f"cosine_{name}_{depth}") for name in arms)])
    say.table(rows)
    rise = study.lead(f"cosine_GCN_{DEPTH}", "cosine_GCN_2")
    kept_apart = study.lead(f"cosine_PairNorm_{DEPTH}", f"cosine_GCN_{DEPTH}").worse
    if not rise.better:
        say.insight("This run does not establish that depth makes the nodes more alike")
    elif kept_apart:
        say.insight("As claimed, depth makes the nodes alike, and PairNorm keeps them apart")
    else:
        say.insight("Depth makes the nodes alike, and we do not find that PairNorm prevents it")
    if rise.better and study.lead(f"cosine_MLP_{DEPTH}", "cosine_MLP_2").better:
        say.reason("Averaging is not the only cause: an MLP's nodes grow alike with depth too.")


def with_pair_norm(study: Study, lab: Lab) -> None:
    say = study.say
    say.slide("Does PairNorm make a deep GCN more accurate?")
    say.narration(f"""Now we train these networks on {lab.graph.name}, for
        {lab.settings.epochs} epochs and with weight decay {lab.settings.weight_decay}.""")
    shallow = train_gcn(study, lab, "layers_2", "2 layers", layers=2)
    deep = train_gcn(study, lab, DEEP, f"{DEPTH} plain layers")
    study.show(shallow.key)
    study.show(deep.key, shallow.key)
    say.ask("How much of that does PairNorm win back?")
    build = partial(PairNormGCN, settings=lab.settings)
    normed = train_gcn(study, lab, f"{DEEP}_control", "PairNorm", build=build)
    study.show(normed.key, deep.key)
    say.insight(f"At {DEPTH} layers, PairNorm {study.lead(normed.key, deep.key).effect}")


def better_training(study: Study, lab: Lab) -> None:
    say = study.say
    say.slide("A deep network has a second problem")
    say.narration("""Each ReLU zeroes about half of its inputs. With our usual (Glorot) initial
        weights, that halves the mean square of the activations in each layer. He initialization
        doubles the variance of the weights.""")
    layers = np.arange(6)
    places = np.c_[1.6 * layers, 0 * layers]
    arrows = dict.fromkeys(nx.path_graph(6).edges, "►")
    for name, factor in {"Glorot": 0.5, "He": 1.0}.items():
        title = f"The mean square in each layer, with {name} initialization"
        say.draw(Sketch(title, list(arrows), places, factor**layers, notes=arrows))
    say.idea("Small weights shrink the activations, even with no averaging")

    say.slide("Can the deep GCN do better without PairNorm?")
    say.narration("""We try two ways to keep the weights larger: He initialization, and no weight
        decay. Neither changes the averaging.""")
    study.show(DEEP)
    say.ask("Does either of them help?")
    build = partial(HeGCN, settings=lab.settings)
    he = train_gcn(study, lab, f"{DEEP}_he", "He initialization", build=build)
    free = train_gcn(study, lab, f"{DEEP}_no_decay", "No weight decay", weight_decay=0.0)
    study.show(he.key, DEEP)
    study.show(free.key, DEEP)
    if study.lead(he.key, DEEP).better or study.lead(free.key, DEEP).better:
        say.insight("Part of what depth costs can be won back by changing only the training")
    else:
        say.insight("Neither change to the training clearly helps")
    gains = [study.lead(key, "layers_2") for key in (f"{DEEP}_control", he.key, free.key)]
    if all(gain.worse for gain in gains):
        say.reason(f"Yet with each remedy, PairNorm too, {DEPTH} layers do worse than 2.")


def answer(study: Study, real: dict[str, Point]) -> None:
    high = study.lead(f"gcn_{HIGH}", "mlp")
    crossing = study.facts["break_even"]
    finding = f"At homophily {HIGH:.2f}, using the edges {high.effect}"
    if high.better and crossing is not None:
        finding = f"On our graphs, this GCN overtakes an MLP near homophily {crossing:.2f}"
    later = study.facts["break_even_strong"]
    reasons = [f"On these graphs, twice the signal moves that to {later:.2f}."] if later else []
    mixed, apart = (cited(study.lead(f"{key}_{CHANCE}", "mlp")) for key in ("gcn", "own"))
    reasons.append(f"With random edges, GCN minus MLP is {mixed}.")
    reasons.append(f"There, “own and mean” minus MLP is {apart}.")
    reasons += [f"On {name}, GCN minus MLP is {cited(gain)}." for name, (_, gain) in real.items()]
    depth = study.lead(f"{DEEP}_he", "layers_2")
    reasons.append(f"{DEPTH} layers (He initialization) minus 2 layers is {cited(depth)}.")
    study.answer(finding, reasons, READING)


# ==== Figures =====================================================================================


def graphs_figure(models: Sequence[Result]) -> Figure:
    caption = "Test nodes with similar hidden rows are drawn close together, for the first seed."
    slide = demo.canvas("The hidden rows of the MLP, and of the GCN on each graph", caption)
    for ax, model in zip(slide.subplots(1, 3), models):
        demo.paint_hidden(ax, model)
        ax.title.set_fontsize(19)
    return slide


def sweep_figure(study: Study, levels: Sequence[float], real: dict[str, Point]) -> Figure:
    caption = "The models train on 60% of the nodes. The bars are 95% intervals."
    slide = demo.canvas("What edges are worth, by homophily", caption)
    ax = slide.subplots()
    curves = {"GCN": "gcn", "Own and mean": "own", "GCN, better features": "gcn_strong"}
    series = {}
    for name, key in curves.items():
        rival = "mlp_strong" if key == "gcn_strong" else "mlp"
        series[name] = [(h, study.lead(f"{key}_{h}", rival)) for h in levels]
    series |= {f"GCN, {name}": [point] for name, point in real.items()}
    for (name, points), colour, marker in zip(
        series.items(), PALETTE, ("o-", "^-", "v-", "s", "D")
    ):
        shares = [share for share, _ in points]
        gains = [100 * gain.delta for _, gain in points]
        margins = [100 * gain.margin for _, gain in points]
        ax.errorbar(shares, gains, margins, fmt=marker, color=colour, ms=14, lw=3, label=name)
    ax.axhline(0, color="black")
    ax.axvline(CHANCE, color="black", linestyle=":", label="Random edges")
    ax.set(xlabel="Homophily: share of edges within a class", ylabel="Gain over the MLP (points)")
    slide.legend(loc="outside right center")
    return slide


def script(study: Study) -> None:
    shallow = Settings(study.seeds, study.seed, study.size(10, 100, 200))
    shallow = replace(shallow, width=study.size(16, 32, 64))
    deep = replace(shallow, layers=DEPTH, dropout=0.1, weight_decay=5e-4)
    deep = replace(deep, epochs=study.size(10, 200, 200))
    if study.args.seeds is None:
        deep = replace(deep, seeds=study.size(study.seeds, 12, 20))
    if deep.seeds != study.seeds:
        study.say.caption += f" ({deep.seeds} for depth)"
        study.say.note(f"Deep networks vary widely, so their section uses {deep.seeds} seeds.")
    study.datasets.append("generated block models")
    graph = datasets.citations(study, "Cora")
    real = [graph] if graph.name == "Cora" else []
    if citeseer := datasets.real_citations(study, "CiteSeer"):
        real.append(citeseer)
    levels = [0, LOW, CHANCE, 0.25, 0.3, 0.35, 0.5, HIGH]

    two_graphs(study, shallow)
    sweep(study, shallow, levels)
    below_chance(study)
    own_features(study, shallow, levels)
    points = on_real(study, shallow, real) if real else {}
    study.say.figure("homophily_sweep.png", sweep_figure(study, levels, points))
    toy(study)
    many_hops(study, Lab(graph, shallow), study.size(16, 256, 256))
    lab = Lab(graph, deep)
    alike(study, lab)
    with_pair_norm(study, lab)
    better_training(study, lab)
    answer(study, points)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("When do edges help?", ["real"], full=True)
    parser.set_defaults(full_seeds=10)
    return run("homophily", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
