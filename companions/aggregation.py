"""Does it matter how neighbours are combined?

Four ways to weigh a neighbour, at several depths; GIN (Xu et al., 2019) against GCN; and a
recurrent network, which is message passing on a path. Run `python -m companions.aggregation`.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import matplotlib
import networkx as nx
import numpy as np
import scipy.sparse as sp
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

import cora_demo_stepwise as demo
from companions.common import datasets
from companions.common.drawing import draw
from companions.common.study import Study, grouped, options, run
from cora_demo_stepwise import PALETTE, Array, Graph, Matrix, Settings

FIGURES = ["aggregation_stars.png", "aggregation.png"]
PAPER = (
    "Xu et al. (2019): a sum tells apart neighbourhoods that a mean cannot. Their graph "
    "isomorphism network (GIN) meets the graph convolutional network (GCN)."
)

# ==== Ways to combine neighbours ==================================================================

# With d = degree + 1, node u weighs v (a neighbour, or itself) by 1 / (d_u^p d_v^q).
POWERS = {"symmetric": (0.5, 0.5), "row": (1, 0), "column": (0, 1), "none": (0, 0)}
NAMES = {"none": "plain sum", "gin": "GIN"}
CHOICES = [("raw", 5e-4), ("raw", 5e-2), ("scaled", 5e-4)]  # the words, and the weight decay


def weighted(a: Matrix, normalization: str) -> Matrix:
    """D^-p (A + I) D^-q."""
    d = a.sum(axis=1) + 1
    left, right = (sp.diags_array(d**-power) for power in POWERS[normalization])
    return (left @ (a + demo.identity(len(d))) @ right).tocsr()


def loudness(a: Matrix, normalization: str, layers: int) -> Array:
    """What each node hears after so many layers, if every node starts by saying 1."""
    mix = weighted(a, normalization)
    heard = np.ones(a.shape[0])
    for _ in range(layers):
        heard = mix @ heard
    return heard


class GIN(nn.Module):
    """h <- MLP((A + I) h + eps h), with eps learned. The MLP's first product commutes with the
    sum, and doing it first sends a few numbers along each edge in place of thousands of words.
    """

    def __init__(self, features: int, classes: int, settings: Settings):
        super().__init__()
        w = settings.width
        hidden = [w] * (settings.layers - 1)
        self.firsts = nn.ModuleList(nn.Linear(n, w, bias=False) for n in [features, *hidden])
        self.seconds = nn.ModuleList(nn.Linear(w, n) for n in [*hidden, classes])
        self.bias = nn.Parameter(torch.zeros(settings.layers, w))
        self.eps = nn.Parameter(torch.zeros(settings.layers))
        self.dropout = demo.Dropout(settings.dropout)
        for name, weights in self.named_parameters():  # the same start as the GCN's
            (nn.init.xavier_uniform_ if name.endswith("weight") else nn.init.zeros_)(weights)

    def forward(self, h: Tensor, a_plus_i: Tensor) -> Tensor:
        for n, (first, second) in enumerate(zip(self.firsts, self.seconds)):
            if n:
                h = self.dropout(h.relu())
            h = first(h)
            h = a_plus_i @ h + self.eps[n] * h + self.bias[n]
            h = second(h.relu())
        return h


def fair_trial(study: Study, graph: Graph, method: str, settings: Settings) -> None:
    """Try every choice with two seeds; the best on the validation nodes gets the other seeds."""
    name = NAMES.get(method, method)
    network = GIN if method == "gin" else demo.GCN
    a = weighted(graph.a, "none" if method == "gin" else method)
    words = {"raw": graph.x, "scaled": datasets.row_normalized(graph.x)}

    def attempt(choice: tuple[str, float], seeds: range) -> demo.Result:
        chosen = replace(settings, seed=seeds[0], seeds=len(seeds), weight_decay=choice[1])
        return study.train(name, graph, demo.operands(words[choice[0]], a), chosen, network)

    tried = {choice: attempt(choice, settings.each_seed[:2]) for choice in CHOICES}
    best = max(CHOICES, key=lambda choice: tried[choice].accuracy("val").mean())
    runs = list(tried[best].runs)
    if settings.seeds > 2:
        runs += attempt(best, settings.each_seed[2:]).runs
    key = f"{method}_{settings.layers}"
    study.show_trained(key, name, demo.Result(runs, graph))
    study.results[key]["choice"] = best
    study.say.detail("chosen: {} words, weight decay {}".format(*best))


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


def normalizations(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    say.header("Four ways to weigh a neighbour")
    say.narration(
        "With d = degree + 1, node u weighs v by 1/sqrt(d_u d_v) (symmetric), 1/d_u (row: a mean), "
        f"1/d_v (column) or 1 (a plain sum). On {graph.name}, each gets width {settings.width} and "
        f"the same {len(CHOICES)} choices: raw words with a weak or a strong weight decay, or each "
        "paper's words scaled to sum to 1. Validation accuracy, over two seeds, decides."
    )
    found: dict[str, dict[str, demo.Comparison]] = {name: {} for name in POWERS}
    for depth in depths:
        say.text(f"With {depth} layers:")
        say.ask("Will any of the four stand out?")
        for name in POWERS:
            fair_trial(study, graph, name, replace(settings, layers=depth))
            if name != "symmetric":
                comparison = study.versus(f"{name}_{depth}", f"symmetric_{depth}")
                found[name][f"at {depth} layers"] = comparison
    summed, calm = (loudness(graph.a, name, depths[-1]) for name in ("none", "symmetric"))
    reason = "The network copes with that here."
    if found["none"][f"at {depths[-1]} layers"].verdict == "worse":
        reason = "Likely no one set of weights suits both, and that is why the sum fails."
    say.insight(
        f"Against symmetric weights, row is {grouped(found['row'])}. Column is "
        f"{grouped(found['column'])}. The plain sum is {grouped(found['none'])}. If every node "
        f"says 1, then after {depths[-1]} layers none hears more than {calm.max():.1f} under "
        f"symmetric weights. A sum grows with every layer: a typical node hears "
        f"{np.median(summed):,.0f}, and a hub {summed.max():,.0f}. {reason}"
    )


def gin(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    say.header("A sum can count, and a mean cannot")
    say.narration(
        "Two stars, with 2 leaves and with 4. Every node says 1. What does the centre hear, "
        "itself included?"
    )
    study.facts["star_centres"] = heard = star_centres()
    for way, (small, large) in heard.items():
        say.fact(way, f"{small:.0f} and {large:.0f}")
    say.figure(FIGURES[0], stars_figure(heard))
    say.text(
        "GIN is built on that sum, with a small network in each layer. It gets the same choices."
    )
    say.ask("Does the more expressive model win?")
    gcn = {}
    for depth in depths:
        say.text(f"With {depth} layers:")
        fair_trial(study, graph, "gin", replace(settings, layers=depth))
        gcn[f"at {depth} layers"] = study.versus(f"gin_{depth}", f"symmetric_{depth}")
        study.versus(f"gin_{depth}", f"none_{depth}")
    moral = "Counting brings no gain here, likely because a topic does not hang on a count."
    if any(comparison.verdict == "better" for comparison in gcn.values()):
        moral = "Counting pays off here, likely because the size of a neighbourhood is telling."
    deepest = study.mean(f"gin_{depths[-1]}", "train")
    if deepest < demo.FITTED:
        moral += (
            f" At {depths[-1]} layers it fits only {deepest:.0%} of its labels: its sums grow too."
        )
    say.insight(f"Against the GCN's symmetric weights, GIN is {grouped(gcn)}. {moral}")


def star_centres() -> dict[str, list[float]]:
    stars = [nx.to_scipy_sparse_array(nx.star_graph(leaves), dtype=float) for leaves in (2, 4)]
    ways = {"mean": "row", "sum": "none"}
    return {way: [float(loudness(a, how, 1)[0]) for a in stars] for way, how in ways.items()}


def recurrence(study: Study, settings: Settings) -> None:
    say = study.say
    tokens, y = sequences(1000)
    say.header("A recurrent network is message passing on a path")
    say.narration(
        f"Generated sequences of {LENGTH} symbols hold one A and one B. Which comes first? On a "
        "path, tokens pass their state one step a round towards a master node, which applies one "
        "shared cell. The control sums all tokens at once. 500 sequences train; 500 others test."
    )
    say.ask("What will the sum score?")
    gaps = []
    for key, label, network in (("bag", "sum of tokens", Bag), ("path", "path to master", PathRNN)):
        correct = []
        for seed, tick in say.each(settings.each_seed, label):
            with demo.seeded(seed):
                model = network()
            for epoch in demo.fit(model, [tokens[:, :500]], np.arange(500), y[:500], settings):
                tick(epoch / settings.epochs)
            correct.append(demo.predict(model, [tokens[:, 500:]]) == y[500:])
            if isinstance(model, PathRNN):
                gaps.append(gap_to_torch_rnn(model, tokens))
        study.record(key, label, np.array(correct, float))
        study.show(key)
    order = study.versus("path", "bag")
    study.facts["gap_to_torch_rnn"] = max(gaps)
    same = "the same network" if max(gaps) < 1e-4 else "not the same network"
    say.insight(
        f"The path {order} the sum. A sum is the same in any order, while the path delivers one "
        f"token at a time. Given its weights, torch.nn.RNN's last state differs by at most "
        f"{max(gaps):.1e}: it is {same}."
    )


@matplotlib.rc_context(demo.STYLE)
def stars_figure(heard: dict[str, list[float]]) -> Figure:
    slide = demo.slide("A sum can count, and a mean cannot", "Every node says 1.")
    for ax, leaves, mean, total in zip(slide.subplots(1, 2), (2, 4), heard["mean"], heard["sum"]):
        places = nx.circular_layout(range(1, leaves + 1)) | {0: (0, 0)}
        colours = [PALETTE[1]] + [PALETTE[4]] * leaves
        title = f"The centre hears: mean {mean:.0f}, sum {total:.0f}"
        draw(ax, nx.star_graph(leaves), places, ["1"] * (leaves + 1), colours, title)
        ax.set_ylim(-1.5, 1.5)
    return slide


@matplotlib.rc_context(demo.STYLE)
def figure(study: Study, graph: Graph, depths: Sequence[int]) -> Figure:
    slide = demo.slide("Does it matter how neighbours are combined?", study.caption(graph.name))
    left, right = slide.subplots(1, 2, width_ratios=[2.6, 1])
    for i, (name, marker) in enumerate(zip([*POWERS, "gin"], "os^D*")):
        means, spreads = study.curve([f"{name}_{depth}" for depth in depths])
        places = np.arange(len(depths)) + 0.12 * (i - 2)
        style = {"color": PALETTE[i if name in POWERS else 6], "markersize": 15, "capsize": 6}
        left.errorbar(places, means, spreads, fmt=marker, label=NAMES.get(name, name), **style)
    left.set_xticks(range(len(depths)), [f"{depth} layers" for depth in depths])
    left.set(title="Naming topics", ylabel="Test accuracy (%), ± 1 SD")
    left.legend(loc="lower left")
    means, spreads = study.curve(["bag", "path"])
    bars = right.bar(["Sum", "Path"], means, yerr=spreads, color=[demo.GREY, PALETTE[4]])
    right.bar_label(bars, fmt="%.1f", label_type="center", weight="bold")
    right.set(title="Is A before B?\n(generated data)", ylim=(0, 105))
    return slide


def script(study: Study) -> None:
    layers = study.args.layers
    width = study.args.width
    demo.require(2 <= layers <= 32, "--layers must be from 2 to 32")
    demo.require(1 <= width <= 1024, "--width must be from 1 to 1024")
    settings = Settings(study.seeds, epochs=study.size(10, 200, 200), width=width, dropout=0.5)
    graph = datasets.citations(study, "CiteSeer")
    depths = sorted({2, layers, 2 * layers})
    normalizations(study, graph, settings, depths)
    gin(study, graph, settings, depths)
    recurrence(study, replace(settings, weight_decay=0.0))
    study.say.figure(FIGURES[1], figure(study, graph, depths))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("How should neighbours be combined?", ["citeseer", "cora"], full=False)
    about = "try 2, N and 2N layers (default: 3)"
    parser.add_argument("--layers", type=int, default=3, metavar="N", help=about)
    parser.add_argument("--width", type=int, default=15, metavar="N", help="default: 15")
    return run(parser, argv, script, FIGURES, PAPER)


if __name__ == "__main__":
    sys.exit(main())
