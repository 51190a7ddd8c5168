"""Does it matter how neighbours are combined?

Four ways to weight a neighbour, at two depths; GIN (Xu et al., 2019) against the GCN; and a
recurrent network, which is message passing on a path. Run `python -m companions.aggregation`.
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
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

import cora_demo_stepwise as demo
from companions.common import Array, Matrix, datasets
from companions.common.claims import cited, verdict
from companions.common.gin import GINLayer
from companions.common.learning import descend, with_loops
from companions.common.study import Study, options, run
from cora_demo_stepwise import PALETTE, Graph, Lab, Settings, Sketch

PAPER = "Xu et al. (2019): a sum tells apart neighbourhoods that a mean cannot."
READING = [
    "Xu, Hu, Leskovec and Jegelka, How powerful are graph neural networks? (2019)",
    "Kipf and Welling, Semi-supervised classification with graph convolutional networks (2017)",
]

# ==== Ways to combine neighbours ==================================================================

# With d = degree + 1, node u gives v (a neighbour, or itself) the weight 1 / (d_u^p d_v^q).
POWERS = {"symmetric": (0.5, 0.5), "row": (1, 0), "column": (0, 1), "none": (0, 0)}
FORMULAS = {"symmetric": "{1}/{√{d_u d_v}}", "row": "{1}/{d_u}", "column": "{1}/{d_v}", "none": "1"}
NAMES = {"none": "plain sum", "rescaled": "rescaled sum", "gin": "GIN", "mlp": "MLP (no edges)"}
NAMES |= {"none_tanh": "plain sum, tanh", "symmetric_tanh": "symmetric weights, tanh"}
DECAYS = (0.0005, 0.002, 0.01, 0.05, 0.2, 1.0)  # the weight decays that every model tries
SPELT = {3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine"}
RED = 4  # the counting task asks whether a neighbourhood holds at least so many red nodes


def weighted(a: Matrix, normalization: str) -> Matrix:
    """D^-p (A + I) D^-q."""
    d = a.sum(axis=1) + 1
    left, right = (sp.diags_array(d**-power) for power in POWERS[normalization])
    return (left @ with_loops(a) @ right).tocsr()


def summed(a: Matrix, layers: int) -> Array:
    """Each node's value after so many plain sums, if every node starts at 1."""
    values = np.ones(a.shape[0])
    for _ in range(layers):
        values = with_loops(a) @ values
    return values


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


class TanhGCN(demo.GCN):
    """tanh keeps every activation between -1 and 1, however large a sum is."""

    def __init__(self, features: int, classes: int, settings: Settings):
        super().__init__(features, classes, settings)
        self.activation: Any = nn.Tanh()


def tune(study: Study, graph: Graph, method: str, a: Matrix | None, settings: Settings) -> str:
    """Train with every weight decay and every seed, and keep the decay that validates best."""
    key = f"{method}_{settings.layers}"
    networks: dict[str, Any] = {"gin": GIN, "none_tanh": TanhGCN, "symmetric_tanh": TanhGCN}
    build = partial(networks.get(method, demo.GCN), settings=settings)
    name = NAMES.get(method, f"{method} weights")
    tried = {}
    for decay in DECAYS:
        lab = Lab(graph, replace(settings, weight_decay=decay))
        tried[decay] = lab.train(key, name, graph.x, a, build=build)
    best = max(tried, key=lambda decay: tried[decay].score("val"))
    study.keep_trained(tried[best])
    study.results[key]["weight_decay"] = best
    study.results[key]["search"] = [model.accuracy("val").tolist() for model in tried.values()]
    return key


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
    """readout <- token 1 <- ... <- token T.

    In each round, a token node copies its successor, and the readout node applies one shared
    cell to its own state and the message from token 1. After T rounds it has read every token.
    """

    def __init__(self) -> None:
        super().__init__(aggr="add", node_dim=0)
        self.cell = nn.RNNCell(SYMBOLS, STATE)
        self.head = nn.Linear(STATE, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        steps = torch.arange(len(tokens))
        path = torch.stack([steps + 1, steps])  # node 0 is the readout node
        nodes = torch.cat([torch.zeros_like(tokens[:1]), tokens])  # [T + 1, sequences, symbols]
        state = tokens.new_zeros(tokens.shape[1], STATE)
        for _ in steps:
            nodes = self.propagate(path, x=nodes)
            state = self.cell(nodes[0], state)
        return self.head(state)


class Bag(nn.Sequential):
    """The control: all tokens send to the readout node at once, and the messages are summed."""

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


# ==== The lecture =================================================================================


def star(title: str, values: Sequence[float] | Array, weight: str = "") -> Sketch:
    """A hub, which holds the first value, and its leaves."""
    leaves = len(values) - 1
    angles = np.pi / 2 + 2 * np.pi * (np.arange(leaves) + 0.5) / leaves
    places = [(0, 0), *(1.5 * np.c_[np.cos(angles), np.sin(angles)])]
    edges = nx.star_graph(leaves).edges
    notes = dict.fromkeys(edges, weight) if weight else {}
    return Sketch(title, edges, places, values, notes=notes, scale=max(4, *values))


def star_matrix(leaves: int) -> Matrix:
    return nx.to_scipy_sparse_array(nx.star_graph(leaves), dtype=float)


def hub_by_hand(study: Study) -> None:
    say = study.say
    sketches = []
    for name in POWERS:
        weights = weighted(star_matrix(3), name).toarray()[0]
        title = f"{weights[0]:.3g} + 3 × {weights[1]:.3g}"
        sketches.append(star(title, [weights.sum(), 1, 1, 1], f"{weights[1]:.2g}"))
    say.slide("There are four common ways to weight a neighbour")
    say.narration("Every node starts at 1. The hub takes a weighted sum of itself and its leaves.")
    say.draw(*sketches)
    say.formula(*(f"{NAMES.get(name, name)}: {formula}" for name, formula in FORMULAS.items()))
    say.text("Node u weights v's value by this, with d = degree + 1. Row weights give the mean.")
    say.idea("Three weightings normalize by degree, and the plain sum does not")


def normalizations(study: Study, graph: Graph, settings: Settings) -> None:
    say = study.say
    say.section("weights", "How should a node weight its neighbours?")
    hub_by_hand(study)
    say.slide(f"Does it matter which normalization we use on {graph.name}?")
    say.narration("""On this citation graph, we train a two-layer graph convolutional network (GCN)
        with each. The validation labels choose each model's weight decay.""")
    study.show(tune(study, graph, "mlp", None, settings))
    say.ask("Will one of the three stand out?")
    keys = [tune(study, graph, method, weighted(graph.a, method), settings) for method in POWERS]
    study.show("symmetric_2")
    study.show("row_2", "symmetric_2")
    study.show("column_2", "symmetric_2")
    span = np.ptp([round(100 * study.mean(key), 1) for key in keys[:3]])
    say.insight(f"The three normalizations score within {span:.1f} points of each other")

    say.slide("What if we do not normalize at all?")
    say.narration("The network is the same, but now every neighbour has the weight 1.")
    study.show("symmetric_2")
    say.ask("Will the plain sum do better or worse?")
    study.show("none_2", "symmetric_2")
    say.insight(f"Leaving out the normalization {study.lead('none_2', 'symmetric_2').effect}")
    say.figure("aggregation.png", search_figure(study, graph, [*keys, "mlp_2"]))


def growth_by_hand(study: Study, graph: Graph, layers: int) -> None:
    say = study.say
    sums = summed(graph.a, layers)
    averages = demo.smooth(np.ones(len(sums)), graph.a, layers)
    say.slide("A plain sum in a deeper network")
    say.narration("Every node starts at 1 again, and each layer sums the values of the one before.")
    say.draw(*(star(f"After layer {n}", summed(star_matrix(3), n)) for n in (1, 2, 3)))
    say.text(f"""After {layers} layers on {graph.name}, the median value is {np.median(sums):,.0f}
        and the largest is {sums.max():,.0f}. With symmetric weights, the largest is
        {averages.max():.1f}.""")
    say.idea("A plain sum grows with every layer, and it is largest at the hubs")


def depth(study: Study, graph: Graph, settings: Settings) -> None:
    say = study.say
    layers = settings.layers
    say.section("depth", "What changes with more layers?")
    growth_by_hand(study, graph, layers)
    say.slide(f"Does that growth hurt a network with {layers} layers?")
    symmetric = tune(study, graph, "symmetric", demo.a_hat(graph.a), settings)
    study.show(symmetric)
    say.ask("Will row weights, column weights and the plain sum keep up?")
    for method in ("row", "column", "none"):
        plain = tune(study, graph, method, weighted(graph.a, method), settings)
        study.show(plain, symmetric)
    loss = study.lead(plain, symmetric)
    say.insight(f"With {layers} ReLU layers, leaving out the normalization {loss.effect}")
    if failed_to_train(study, layers):
        say.reason("The network with the plain sum did not even fit its training labels.")

    loops = with_loops(graph.a)
    typical = loops.sum(axis=1).mean()
    say.slide("Can the plain sum be made to train?")
    say.narration(f"""We divide every sum by one constant, {typical:.1f}, the average of degree + 1.
        Or we replace ReLU by tanh, which keeps each activation between -1 and 1.""")
    study.show(symmetric)
    say.ask("How much of the gap is left?")
    study.show(tune(study, graph, "rescaled", loops / typical, settings), symmetric)
    bounded = tune(study, graph, "symmetric_tanh", demo.a_hat(graph.a), settings)
    study.show(bounded)
    plain = tune(study, graph, "none_tanh", loops, settings)
    study.show(plain, bounded)
    rest = study.lead(plain, bounded)
    say.insight(f"With tanh in both networks, leaving out the normalization {rest.effect}")
    if failed_to_train(study, layers) and rest.low > loss.delta / 2:
        say.reason(f"So most of the {loss.points} came from a failure to train.")


def failed_to_train(study: Study, layers: int) -> bool:
    """Does the deep plain sum lose, and get under three quarters as many training labels right?"""
    plain, symmetric = f"none_{layers}", f"symmetric_{layers}"
    misfits = study.mean(plain, "train") < 0.75 * study.mean(symmetric, "train")
    return study.lead(plain, symmetric).worse and misfits


def stars_by_hand(study: Study) -> None:
    say = study.say
    sketches = []
    for name, method in {"mean": "row", "sum": "none"}.items():
        for leaves in (2, 4):
            hub = weighted(star_matrix(leaves), method).sum(axis=1)[0]
            sketches.append(star(f"The {name} of {leaves + 1} ones", [hub] + [1] * leaves))
    say.slide("What a sum can do")
    say.narration("Every node starts at 1. One hub has two neighbours, and the other has four.")
    say.draw(*sketches)
    say.text("The graph isomorphism network (GIN) of Xu et al. sums, and then applies an MLP:")
    say.formula("h_u ← MLP((1 + ε) h_u + Σ_v h_v)")
    say.text("The sum runs over the neighbours v of node u, and ε is a learned number.")
    say.idea("A sum tells two neighbours from four, and a mean does not")


def counting(study: Study, graph: Graph, settings: Settings) -> None:
    say = study.say
    say.section("counting", "Can a sum do what a mean cannot?")
    stars_by_hand(study)
    lab = Lab(graph, replace(settings, layers=1, dropout=0, weight_decay=0, learning_rate=0.05))
    say.slide("Can one layer learn to count?")
    say.narration(f"""We generate a graph in which half of the nodes are red. The task is to say
        whether {RED} or more are red, among a node and its neighbours.""")
    build = partial(GIN, settings=lab.settings)
    for method, name in {"row": "GIN with a mean", "none": "GIN with a sum"}.items():
        a = weighted(graph.a, method)
        study.keep_trained(lab.train(f"count_{method}", name, graph.x, a, build=build))
    linear = lab.train("count_linear", "linear layer on a sum", graph.x, with_loops(graph.a))
    study.keep_trained(linear)
    gain = study.claim("count_none", "count_row")
    study.show("count_row")
    say.ask("By how much will a sum do better or worse?")
    study.show("count_none", "count_row")
    study.show("count_linear", "count_row")
    say.insight(f"The claim that a sum counts better than a mean {verdict(gain)}")
    if gain.better and study.lead("count_linear", "count_row").better:
        say.reason("The gain comes from the sum, since it remains without GIN's MLP.")


def gin(study: Study, graph: Graph, settings: Settings) -> None:
    say = study.say
    say.slide(f"Does GIN predict topics better on {graph.name}?")
    say.narration("""We compare GIN with our two-layer GCNs, and tune it in the same way.
        Unlike the GIN of Xu et al., ours has no batch normalization.""")
    study.show("symmetric_2")
    study.show("none_2")
    say.ask("Does the more expressive model win?")
    study.show(tune(study, graph, "gin", with_loops(graph.a), settings), "symmetric_2", "none_2")
    difference = study.lead("gin_2", "symmetric_2")
    say.insight(f"Our GIN {difference.versus('the GCN with symmetric weights')}")
    if difference.worse and study.lead("gin_2", "none_2").worse:
        say.reason("GIN also trails the GCN with a plain sum, so summing is not the whole cause.")


def path_by_hand(study: Study) -> None:
    say = study.say
    tokens = "BcA"
    arrows = {(n + 1, n): "◄" for n in range(len(tokens))}
    places = [(1.4 * n, 0) for n in range(len(tokens) + 1)]
    sketches = []
    for done in range(len(tokens) + 1):
        labels = [tokens[:done], *tokens[done:], *[""] * done]
        values = [-1, *(bool(label) for label in labels[1:])]
        sketch = Sketch(f"Round {done}", list(arrows), places, values, labels, notes=arrows)
        sketches.append(replace(sketch, marked="" if done else "a token"))
    say.slide("A recurrent neural network (RNN) can be drawn as a graph")
    say.narration("""In each round, every letter (token) x moves one edge left, to the orange
        readout node.""")
    say.draw(*sketches[:2])
    say.draw(*sketches[2:])
    say.formula("The readout node updates its state: s ← tanh(W x + U s + b)")
    say.idea("An RNN is message passing on a path")


def recurrence(study: Study, settings: Settings) -> None:
    say = study.say
    tokens, y = sequences(1000)
    say.section("rnn", "Can message passing learn an order?")
    path_by_hand(study)
    say.slide("Which comes first, A or B?")
    say.narration(f"""We generate sequences of {LENGTH} tokens, each with one A and one B. We train
        on 500 of them, and test on 500 others.""")
    say.ask("What will a network score if it sums all the tokens?")
    networks: dict[str, Any] = {"bag": Bag, "path": PathRNN, "positions": Positions}
    labels = {
        "bag": "sum of tokens",
        "path": "RNN on a path",
        "positions": "linear, with positions",
    }

    def loss(model: nn.Module, batch: Tensor) -> Tensor:
        return F.cross_entropy(model(batch), torch.tensor(y[:500]))

    for key, network in networks.items():
        correct = []
        for seed in demo.progress(labels[key], study.each_seed()):
            with demo.seeded(seed):
                model = network()
                descend(model, partial(loss, model), [tokens[:, :500]], settings)
            correct.append(model(tokens[:, 500:]).argmax(dim=1).numpy() == y[500:])
        study.record(key, labels[key], np.array(correct, float))
    study.show("bag")
    study.show("path", "bag")
    study.show("positions", "bag")
    order = study.lead("path", "bag")
    say.insight(f"The RNN {order.versus('the sum of the tokens')}")
    if order.better and study.lead("positions", "bag").better:
        say.reason("A sum loses the order. Told each token's place, a linear model beats it.")


def answer(study: Study, name: str, layers: int, width: int) -> None:
    shallow = study.lead("none_2", "symmetric_2")
    deep = study.lead(f"none_{layers}", f"symmetric_{layers}")
    bounded = study.lead(f"none_tanh_{layers}", f"symmetric_tanh_{layers}")
    finding = f"On {name}, a plain sum in a {layers}-layer GCN {deep.effect}"
    if failed_to_train(study, layers):
        narrow = "narrow " if width < Settings.width else ""
        network = f"{SPELT.get(layers, layers)} {narrow}ReLU layers of plain sums"
        finding = f"On {name}, {network} train badly from the usual starting weights"
    reasons = [
        f"A plain sum minus symmetric weights, with 2 ReLU layers: {cited(shallow)}.",
        f"The same, with {layers} ReLU layers: {cited(deep)}.",
        f"The same, with {layers} tanh layers: {cited(bounded)}.",
        f"To count, we compared a sum with a mean: {cited(study.lead('count_none', 'count_row'))}.",
        f"To learn an order, we compared an RNN with a sum: {cited(study.lead('path', 'bag'))}.",
    ]
    study.answer(finding, reasons, READING)


def search_figure(study: Study, graph: Graph, keys: Sequence[str]) -> Figure:
    caption = f"Two layers on {graph.name}. Each model is tested at the peak of its own curve."
    slide = demo.canvas("Every model gets the same search for its weight decay", caption)
    ax = slide.subplots()
    for i, (key, marker) in enumerate(zip(keys, "os^Dv")):
        scores = 100 * np.array(study.results[key]["search"])  # [decays, seeds]
        spreads = [demo.spread(row) for row in scores]
        places = np.arange(len(DECAYS)) + 0.04 * (i - 2)
        style: Any = {"color": PALETTE[i], "marker": marker, "markersize": 14, "capsize": 6}
        ax.errorbar(places, scores.mean(1), spreads, label=study.results[key]["label"], **style)
    ax.set_xticks(range(len(DECAYS)), [f"{decay:g}" for decay in DECAYS])
    ax.set(xlabel="Weight decay", ylabel="Validation accuracy (%), ± 1 SD", ylim=(0, None))
    ax.legend(loc="lower left")
    return slide


def script(study: Study) -> None:
    layers = study.args.layers
    width = study.args.width
    demo.require(3 <= layers <= 16, "--layers must be from 3 to 16")
    demo.require(1 <= width <= 1024, "--width must be from 1 to 1024")
    settings = Settings(study.seeds, study.seed, study.size(10, 200, 200), width=width, dropout=0.5)
    graph = datasets.citations(study, "CiteSeer")
    normalizations(study, graph, settings)
    depth(study, graph, replace(settings, layers=layers))
    counting(study, counting_graph(), settings)
    gin(study, graph, settings)
    recurrence(study, replace(settings, weight_decay=0.0))
    answer(study, graph.name, layers, width)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options(
        "Does it matter how neighbours are combined?", ["citeseer", "cora"], full=False
    )
    about = "the depth of the deeper networks (default: 4)"
    parser.add_argument("--layers", type=int, default=4, metavar="N", help=about)
    parser.add_argument("--width", type=int, default=15, metavar="N", help="default: 15")
    return run("aggregation", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
