"""Does it matter how neighbours are combined?

Four ways to weigh a neighbour, at several depths; GIN (Xu et al., 2019) against GCN; and a
recurrent network, which is message passing on a path. Run `python -m companions.aggregation`.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

import cora_demo_stepwise as demo
from companions.common import Array, Matrix, datasets
from companions.common.claims import WORTH_CLAIMING, cited, verdict
from companions.common.gin import GINLayer
from companions.common.learning import descend, with_loops
from companions.common.study import Study, options, run
from cora_demo_stepwise import PALETTE, Graph, Lab, Result, Settings, Sketch

PAPER = (
    "Xu et al. (2019): a sum tells apart neighbourhoods that a mean cannot. Their graph "
    "isomorphism network (GIN) meets the graph convolutional network (GCN)."
)

READING = [
    "Xu, Hu, Leskovec and Jegelka, How powerful are graph neural networks? (2019)",
    "Kipf and Welling, Semi-supervised classification with graph convolutional networks (2017)",
]

# ==== Ways to combine neighbours ==================================================================

# With d = degree + 1, node u weighs v (a neighbour, or itself) by 1 / (d_u^p d_v^q).
POWERS = {"symmetric": (0.5, 0.5), "row": (1, 0), "column": (0, 1), "none": (0, 0)}
NAMES = {"none": "plain sum", "gin": "GIN", "mlp": "no edges"}
CHOICES = [("raw", 5e-4), ("raw", 5e-2), ("scaled", 5e-4)]  # the words, and the weight decay
CLOSE = 0.03  # a choice further behind than this after one seed gets no second


def weighted(a: Matrix, normalization: str) -> Matrix:
    """D^-p (A + I) D^-q."""
    d = a.sum(axis=1) + 1
    left, right = (sp.diags_array(d**-power) for power in POWERS[normalization])
    return (left @ with_loops(a) @ right).tocsr()


def loudness(a: Matrix, normalization: str, layers: int) -> Array:
    """What each node hears after so many layers, if every node starts by saying 1."""
    mix = weighted(a, normalization)
    heard = np.ones(a.shape[0])
    for _ in range(layers):
        heard = mix @ heard
    return heard


class GIN(nn.Module):
    """GIN layers, with the GCN's ReLU and dropout between them."""

    def __init__(self, features: int, classes: int, settings: Settings):
        super().__init__()
        hidden = [settings.width] * (settings.layers - 1)
        shapes = zip([features, *hidden], [*hidden, classes])
        self.layers = nn.ModuleList(GINLayer(i, settings.width, o) for i, o in shapes)
        self.dropout = demo.Dropout(settings.dropout)

    def forward(self, h: Tensor, a_plus_i: Tensor) -> Tensor:
        *hidden_layers, last_layer = self.layers
        for layer in hidden_layers:
            h = self.dropout(layer(h, a_plus_i).relu())
        return last_layer(h, a_plus_i)


def fair_trial(study: Study, graph: Graph, method: str, settings: Settings) -> str:
    """Validation picks a choice. All get one seed, close rivals two, and the winner the rest."""
    key = f"{method}_{settings.layers}"
    name = NAMES.get(method, method)
    build = partial(GIN if method == "gin" else demo.GCN, settings=settings)
    a = None if method == "mlp" else weighted(graph.a, "none" if method == "gin" else method)
    words = {"raw": graph.x, "scaled": datasets.row_normalized(graph.x)}

    @cache
    def attempt(choice: tuple[str, float], seed: int) -> Result:
        lab = Lab(graph, replace(settings, seed=seed, seeds=1, weight_decay=choice[1]))
        return lab.train(key, name, words[choice[0]], a, build=build)

    first = {choice: attempt(choice, settings.seed).score("val") for choice in CHOICES}
    close = [choice for choice in CHOICES if first[choice] >= max(first.values()) - CLOSE]
    best = max(close, key=lambda one: first[one] + attempt(one, settings.seed + 1).score("val"))
    runs = [attempt(best, settings.seed + n).runs[0] for n in range(settings.seeds)]
    study.keep_trained(replace(attempt(best, settings.seed), runs=runs))
    study.results[key]["choice"] = best
    return key


RED = 4  # the label is whether a node hears at least so many red nodes


def counting_graph(nodes: int = 1500) -> Graph:
    """Random edges, six a node, and half of the nodes red. A node counts itself too."""
    rng = np.random.default_rng(0)
    a = demo.adjacency(rng.integers(nodes, size=(2, 3 * nodes)), nodes)
    red = rng.integers(2, size=nodes)
    y = (with_loops(a) @ red >= RED).astype(np.int64)
    split = demo.Split(*np.split(np.arange(nodes), [nodes // 3, nodes // 3]))
    return Graph(
        "counting", sp.csr_array(np.eye(2, dtype=np.float32)[red]), a, y, split, ["no", "yes"]
    )


# ==== A recurrent network is message passing ======================================================

SYMBOLS = 6
LENGTH = 8
STATE = 16


class PathRNN(MessagePassing):
    """master <- token 1 <- ... <- token T.

    In each round, a token node copies its successor's state, and the master applies one shared
    cell to its own state and the message from token 1. After T rounds it has heard them all.
    """

    def __init__(self) -> None:
        super().__init__(aggr="add", node_dim=0)
        self.cell = nn.RNNCell(SYMBOLS, STATE)
        self.head = nn.Linear(STATE, 2)

    def master(self, tokens: Tensor) -> Tensor:
        """The master's last state [sequences, state], from tokens [T, sequences, symbols]."""
        steps = torch.arange(len(tokens))
        path = torch.stack([steps + 1, steps])  # node 0 is the master
        nodes = torch.cat([torch.zeros_like(tokens[:1]), tokens])
        master = tokens.new_zeros(tokens.shape[1], STATE)
        for _ in steps:
            nodes = self.propagate(path, x=nodes)
            master = self.cell(nodes[0], master)
        return master

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.master(tokens))


class Bag(nn.Sequential):
    """The control: every token sends to the master at once, and the messages are summed."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(SYMBOLS, STATE), nn.Tanh(), nn.Linear(STATE, 2))

    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(tokens.sum(dim=0))


class Positions(nn.Linear):
    """The simplest model that sees the order: one weight for each symbol in each place."""

    def __init__(self) -> None:
        super().__init__(LENGTH * SYMBOLS, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        return super().forward(tokens.transpose(0, 1).flatten(1))


def sequences(n: int) -> tuple[Tensor, Array]:
    """Distinct sequences, each with one A and one B among fillers; the label is 'A comes first'."""
    rng = np.random.default_rng(0)
    symbols = np.c_[np.tile([0, 1], (2 * n, 1)), rng.integers(2, SYMBOLS, size=(2 * n, LENGTH - 2))]
    symbols = rng.permutation(np.unique(rng.permuted(symbols, axis=1), axis=0))[:n]
    a_first = (symbols == 0).argmax(axis=1) < (symbols == 1).argmax(axis=1)
    return torch.eye(SYMBOLS)[torch.tensor(symbols.T)], a_first.astype(np.int64)


def gap_to_torch_rnn(model: PathRNN, tokens: Tensor) -> float:
    """The largest difference between the master's state and torch.nn.RNN's, at equal weights."""
    rnn = nn.RNN(SYMBOLS, STATE, device="meta")
    weights = {f"{name}_l0": weight for name, weight in model.cell.state_dict().items()}
    rnn.load_state_dict(weights, assign=True)
    return (model.master(tokens) - rnn(tokens)[1][0]).abs().max().item()


# ==== The lecture =================================================================================


FORMULAS = {
    "symmetric": "{1}/{√{d_u d_v}}",
    "row": "{1}/{d_u}",
    "column": "{1}/{d_v}",
    "none": "1",
}


def star(leaves: int, title: str, centre: float, weight: str = "") -> Sketch:
    """A hub that shows what it hears, among leaves that say 1."""
    angles = np.pi / 2 + 2 * np.pi * (np.arange(leaves) + 0.5) / leaves
    places = [(0, 0), *(1.6 * np.c_[np.cos(angles), np.sin(angles)])]
    edges = nx.star_graph(leaves).edges
    notes = dict.fromkeys(edges, weight) if weight else {}
    return Sketch(title, edges, places, [centre] + [1] * leaves, notes=notes, scale=4)


def hub_by_hand(study: Study) -> None:
    say = study.say
    a = nx.to_scipy_sparse_array(nx.star_graph(3), dtype=float)
    sketches = []
    for name in POWERS:
        own, leaf, *_ = weights = weighted(a, name).toarray()[0]
        title = f"{own:.3g} + 3 × {leaf:.3g}"
        sketches.append(star(3, title, weights.sum(), f"{leaf:.2g}"))
    say.slide("Four ways to weigh a neighbour")
    say.narration("A hub and its three leaves all say 1. The hub sums itself and them, by weight.")
    say.draw(*sketches)
    say.formula(*(f"{NAMES.get(name, name)}: {formula}" for name, formula in FORMULAS.items()))
    say.text("That is how node u weighs node v, with d = degree + 1. Row weights give a mean.")
    *normalized, plain = (sketch.values[0] for sketch in sketches)
    say.idea(f"Normalized, the hub hears {max(normalized):g} at most; by a plain sum, {plain:g}")


def normalizations(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    say.section("weights", "Four ways to weigh a neighbour")
    hub_by_hand(study)
    say.slide(f"On {graph.name}, with {depths[0]} layers of width {settings.width}")
    say.narration("Validation picks each one's weight decay, and whether words are scaled.")
    shallow = replace(settings, layers=depths[0])
    study.show(fair_trial(study, graph, "mlp", shallow))
    say.ask("Will any of the four stand out?")
    symmetric, *others = [fair_trial(study, graph, method, shallow) for method in POWERS]
    study.show(symmetric, f"mlp_{depths[0]}")
    for key in others:
        study.show(key, symmetric)
    summed = study.lead(f"none_{depths[0]}", symmetric)
    say.insight(f"Leaving the weights out {summed.effect}")

    say.slide("With more layers")
    loud = loudness(graph.a, "none", depths[-1])
    calm = loudness(graph.a, "symmetric", depths[-1])
    say.narration(
        f"If all nodes say 1, then after {depths[-1]} plain sums a typical one hears "
        f"{np.median(loud):,.0f}, and a hub {loud.max():,.0f}. With symmetric weights, none hears "
        f"over {calm.max():.1f}."
    )
    say.ask("What does that do to the test accuracy?")
    rows = [["layers", *(NAMES.get(method, method) for method in POWERS)]]
    for depth in depths:
        for method in POWERS:
            if f"{method}_{depth}" not in study.results:
                fair_trial(study, graph, method, replace(settings, layers=depth))
            if method != "symmetric":
                study.lead(f"{method}_{depth}", f"symmetric_{depth}")
        rows.append([f"{depth}", *(study.cell(f"{method}_{depth}") for method in POWERS)])
    say.table(rows)
    summed = study.lead(f"none_{depths[-1]}", f"symmetric_{depths[-1]}")
    finding = f"At {depths[-1]} layers, leaving the weights out {summed.effect}"
    study.conclude(finding, "A plain sum grows with every layer, and most at hubs", summed.worse)


def counting(study: Study, settings: Settings) -> None:
    say = study.say
    say.section("counting", "Can a sum do what a mean cannot?")
    study.facts["star_centres"] = heard = star_centres()
    say.slide("Every node says 1. What does the centre hear?")
    say.draw(*(star(n, f"by {way}", c) for way in heard for n, c in zip((2, 4), heard[way])))
    say.narration("So GIN sums over a node's neighbours u, and gives that to a small MLP:")
    say.formula("h_v ← MLP((1 + ε) h_v + Σ_u h_u)")
    say.idea("A sum tells two neighbours from four, and a mean does not")
    say.reason("One learned number lets a node tell its own voice from the others.")

    graph = counting_graph()
    lab = Lab(graph, replace(settings, layers=1, dropout=0, weight_decay=0, learning_rate=0.05))
    say.slide("A task that needs counting")
    say.narration(
        f"On a generated graph, half of the nodes are red. Are {RED} or more red, among a node and "
        "its neighbours? One GIN layer gets each kind of weights."
    )
    names = {"row": "GIN, by mean", "symmetric": "GIN, symmetric", "none": "GIN, by sum"}
    for way, name in names.items():
        build = partial(GIN, settings=lab.settings)
        study.keep_trained(
            lab.train(f"count_{way}", name, graph.x, weighted(graph.a, way), build=build)
        )
    study.keep_trained(lab.train("count_linear", "linear, by sum", graph.x, with_loops(graph.a)))
    lead = study.claim("count_none", "count_row")
    study.show("count_row")
    say.ask("Does the sum do better, as Xu et al. claim?")
    study.show("count_symmetric", "count_row")
    study.show("count_none", "count_row")
    study.show("count_linear", "count_none")
    say.insight(f"The claim that a sum counts better {verdict(lead)}")
    if lead.better and study.lead("count_linear", "count_row").better:
        say.reason(
            "It is the sum that counts, and not GIN's MLP: a linear layer beats the mean too."
        )


def gin(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    say.section("gin", "GIN on a citation graph")
    say.slide(f"Does counting help on {graph.name}?")
    say.narration("GIN gets the same choices as the GCN, which has symmetric weights.")
    study.show(f"symmetric_{depths[0]}")
    say.ask("Does the more expressive model win?")
    rows = [["layers", "GCN", "GIN", "GIN's lead"]]
    for depth in depths:
        key = fair_trial(study, graph, "gin", replace(settings, layers=depth))
        lead = study.lead(key, f"symmetric_{depth}")
        study.lead(key, f"none_{depth}")
        rows.append([f"{depth}", study.cell(f"symmetric_{depth}"), study.cell(key), f"{lead}"])
    say.table(rows)
    shallow = study.lead(f"gin_{depths[0]}", f"symmetric_{depths[0]}")
    beyond_sum = study.lead(f"gin_{depths[0]}", f"none_{depths[0]}")
    study.conclude(
        f"With {depths[0]} layers, GIN {shallow.versus('the GCN')}",
        "Here GIN pays the price of a plain sum, and wins none of it back",
        shallow.worse and beyond_sum.high < WORTH_CLAIMING,
    )
    deepest = study.mean(f"gin_{depths[-1]}", "train")
    say.reason(f"At {depths[-1]} layers it fits {deepest:.0%} of its training labels.")
    say.figure("aggregation.png", figure(study, graph, depths))


def star_centres() -> dict[str, list[float]]:
    stars = [nx.to_scipy_sparse_array(nx.star_graph(leaves), dtype=float) for leaves in (2, 4)]
    ways = {"mean": "row", "sum": "none"}
    return {way: [float(loudness(a, how, 1)[0]) for a in stars] for way, how in ways.items()}


def path_by_hand(study: Study) -> None:
    say = study.say
    tokens = "BcA"
    edges = [(n + 1, n) for n in range(len(tokens))]
    places = [(1.4 * n, 0) for n in range(len(tokens) + 1)]
    sketches = []
    for done in range(len(tokens) + 1):
        labels = [tokens[:done], *tokens[done:], *[""] * done]
        values = [-1, *(bool(label) for label in labels[1:])]
        sketches.append(Sketch(f"Round {done}", edges, places, values, labels, arrows=True))
    say.slide("A recurrent network (RNN) as a graph")
    say.narration("In each round, every token x moves one hop towards the master, on the left.")
    say.draw(*sketches[:2])
    say.draw(*sketches[2:])
    say.formula("the master's state: s ← tanh(W x + U s + b)")
    say.idea("An RNN is message passing on a path")
    say.reason("The master hears one token a round, so it hears their order.")


def answer(study: Study, depth: int) -> None:
    """Normalizations hardly differ if each interval lies within the plain sum's loss."""
    summed = study.lead(f"none_{depth}", f"symmetric_{depth}")
    others = {way: study.lead(f"{way}_{depth}", f"symmetric_{depth}") for way in ("row", "column")}
    alike = all(max(-lead.low, lead.high) < -summed.delta for lead in others.values())
    finding = f"Leaving the weights out {summed.effect}"
    if summed.worse and alike:
        finding = "Normalizing matters, and which normalization hardly does"
    leads = {
        "A plain sum": summed,
        "Row weights": others["row"],
        "Column weights": others["column"],
    }
    reasons = [f"{name} against symmetric: {cited(lead)}." for name, lead in leads.items()]
    counted = study.lead("count_none", "count_row")
    reasons += [
        f"Where the task is to count, a sum against a mean: {cited(counted)}.",
        f"Where it is to tell an order, a path against a sum: {cited(study.lead('path', 'bag'))}.",
    ]
    study.answer(finding, reasons, READING)


def recurrence(study: Study, settings: Settings) -> None:
    say = study.say
    tokens, y = sequences(1000)
    say.section("rnn", "A recurrent network is message passing on a path")
    path_by_hand(study)
    say.slide("A task that needs the order")
    say.narration(
        f"Generated sequences of {LENGTH} symbols hold one A and one B. Which comes first? "
        "500 sequences train, and 500 others test."
    )
    say.ask("What will a sum of all the tokens score?")
    gaps = []
    networks: dict[str, Any] = {"bag": Bag, "path": PathRNN, "positions": Positions}
    labels = {"bag": "sum of tokens", "path": "path", "positions": "linear, by place"}

    def loss(model: nn.Module, batch: Tensor) -> Tensor:
        return F.cross_entropy(model(batch), torch.tensor(y[:500]))

    for key, network in networks.items():
        correct = []
        for seed in demo.progress(labels[key], study.each_seed()):
            with demo.seeded(seed):
                model = network()
                descend(model, partial(loss, model), [tokens[:, :500]], settings)
            correct.append(model(tokens[:, 500:]).argmax(dim=1).numpy() == y[500:])
            if isinstance(model, PathRNN):
                gaps.append(gap_to_torch_rnn(model, tokens))
        study.record(key, labels[key], np.array(correct, float))
    study.show("bag")
    study.show("path", "bag")
    study.show("positions", "path")
    study.facts["gap_to_torch_rnn"] = max(gaps)
    order = study.lead("path", "bag")
    reason = "A sum is the same in any order, while a path delivers one token at a time"
    study.conclude(f"The path {order.versus('the sum')}", reason, order.better)
    if max(gaps) < 1e-4:
        say.reason("Given the same weights, torch.nn.RNN ends in the same state as the master.")


def figure(study: Study, graph: Graph, depths: Sequence[int]) -> Figure:
    slide = demo.canvas("Five ways to combine neighbours, by depth", f"On {graph.name}.")
    ax = slide.subplots()
    for i, (name, marker) in enumerate(zip([*POWERS, "gin"], "os^D*")):
        means, spreads = study.curve([f"{name}_{depth}" for depth in depths])
        places = np.arange(len(depths)) + 0.12 * (i - 2)
        style: Any = {"color": PALETTE[i if name in POWERS else 6], "markersize": 18, "capsize": 6}
        ax.errorbar(places, means, spreads, fmt=marker, label=NAMES.get(name, name), **style)
    ax.axhline(100 * study.mean(f"mlp_{depths[0]}"), color="black", ls="--", label="no edges")
    ax.set_xticks(range(len(depths)), [f"{depth} layers" for depth in depths])
    ax.set_ylabel("Test accuracy (%), ± 1 SD")
    ax.legend(loc="lower left", ncols=2)
    return slide


def script(study: Study) -> None:
    layers = study.args.layers
    width = study.args.width
    demo.require(2 <= layers <= 32, "--layers must be from 2 to 32")
    demo.require(1 <= width <= 1024, "--width must be from 1 to 1024")
    settings = Settings(study.seeds, study.seed, study.size(10, 200, 200), width=width, dropout=0.5)
    graph = datasets.citations(study, "CiteSeer")
    depths = sorted({2, layers, 2 * layers})
    normalizations(study, graph, settings, depths)
    counting(study, settings)
    gin(study, graph, settings, depths)
    recurrence(study, replace(settings, weight_decay=0.0))
    answer(study, depths[0])


def main(argv: Sequence[str] | None = None) -> int:
    parser = options(
        "Does it matter how neighbours are combined?", ["citeseer", "cora"], full=False
    )
    about = "try 2, N and 2N layers (default: 3)"
    parser.add_argument("--layers", type=int, default=3, metavar="N", help=about)
    parser.add_argument("--width", type=int, default=15, metavar="N", help="default: 15")
    return run("aggregation", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
