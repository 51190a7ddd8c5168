"""Does it matter how neighbours are combined?

Four ways to weigh a neighbour, at several depths; GIN (Xu et al., 2019) against GCN; and a
recurrent network, which is message passing on a path. Run `python -m companions.aggregation`.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import matplotlib
import networkx as nx
import numpy as np
import scipy.sparse as sp
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch_geometric.nn import GINConv, MessagePassing

import cora_demo_stepwise as demo
from companions import datasets
from companions.networks import DeepGCN, Linear, Operand, train_deep, widths
from companions.study import Study, grouped, options, run
from cora_demo_stepwise import Array, Graph, Matrix, Settings

FIGURE = "aggregation.png"

# ==== Ways to combine neighbours ==================================================================

# With d = degree + 1, node u weighs v (a neighbour, or itself) by 1 / (d_u^p d_v^q).
POWERS = {"symmetric": (0.5, 0.5), "row": (1, 0), "column": (0, 1), "none": (0, 0)}


def weighted(a: Matrix, normalization: str) -> Matrix:
    """D^-p (A + I) D^-q."""
    d = a.sum(axis=1) + 1
    left, right = (sp.diags_array(d**-power) for power in POWERS[normalization])
    return (left @ (a + demo.identity(len(d))) @ right).tocsr()


class RestOfMLP(nn.Module):
    """A two-layer MLP, from just after its first matrix product."""

    def __init__(self, bias: Tensor, second: nn.Module):
        super().__init__()
        self.bias, self.second = bias, second

    def forward(self, h: Tensor) -> Tensor:
        return self.second((h + self.bias).relu())


class GIN(DeepGCN):
    """h_u <- MLP((1 + eps) h_u + sum of the neighbours' h), with eps learned.

    The MLP's first product commutes with the sum. Doing it first gives the same answer, and
    sends a few numbers along each edge in place of thousands of words.
    """

    def __init__(self, sizes: Sequence[int], dropout: float, a: Matrix, seeds: Sequence[int]):
        super().__init__(sizes, dropout, seeds)
        rngs, inner = [np.random.default_rng([seed, 1]) for seed in seeds], sizes[1]
        self.edge_index = torch.tensor(np.array(a.nonzero())).long()
        self.layers = nn.ModuleList(Linear(m, inner, rngs) for m in sizes[:-1])
        self.convs = nn.ModuleList()
        for first, (_, n) in zip(self.layers, pairwise(sizes)):
            conv = GINConv(RestOfMLP(first.bias, Linear(inner, n, rngs)), train_eps=True)
            conv.eps = nn.Parameter(torch.zeros(len(seeds), 1, 1))  # one for each seed
            self.convs.append(conv)

    def convolve(self, depth: int, h: Operand, a: Operand) -> Tensor:
        return self.convs[depth](h @ self.layers[depth].weight, self.edge_index)


def star_centres() -> dict[str, list[float]]:
    """What the centre of a star with 2 leaves, and of one with 4, hears when every node says 1."""
    stars = [demo.adjacency(np.array(nx.star_graph(k).edges).T, k + 1) for k in (2, 4)]
    ways = {"mean": "row", "sum": "none"}
    return {
        way: [float(weighted(a, how).sum(axis=1)[0]) for a in stars] for way, how in ways.items()
    }


# ==== A recurrent network is message passing ======================================================

SYMBOLS, LENGTH, STATE = 6, 8, 16


class PathRNN(MessagePassing):
    """master <- token 1 <- ... <- token T.

    In each round, a token node copies its successor's state, and the master applies one shared
    cell to its own state and the message from token 1. After T rounds it has heard them all.
    """

    def __init__(self, symbols: int, state: int):
        super().__init__(aggr="add", node_dim=0)
        self.cell, self.head = nn.RNNCell(symbols, state), nn.Linear(state, 2)

    def master(self, tokens: Tensor) -> Tensor:
        """The master's last state [sequences, state], from tokens [T, sequences, symbols]."""
        steps = torch.arange(len(tokens))
        path = torch.stack([steps + 1, steps])  # node 0 is the master
        nodes = torch.cat([torch.zeros_like(tokens[:1]), tokens])
        master = tokens.new_zeros(tokens.shape[1], self.cell.hidden_size)
        for _ in steps:
            nodes = self.propagate(path, x=nodes)
            master = self.cell(nodes[0], master)
        return master

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.master(tokens))[None]  # [1 seed, sequences, classes]


class Bag(nn.Module):
    """The control: every token sends to the master at once, and the messages are summed."""

    def __init__(self, symbols: int, state: int):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(symbols, state), nn.Tanh(), nn.Linear(state, 2))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.mlp(tokens.sum(dim=0))[None]


def sequences(n: int) -> tuple[Tensor, Array]:
    """Distinct sequences, each with one A and one B among fillers; the label is 'A comes first'."""
    rng = np.random.default_rng(0)
    symbols = np.c_[np.tile([0, 1], (2 * n, 1)), rng.integers(2, SYMBOLS, size=(2 * n, LENGTH - 2))]
    symbols = rng.permutation(np.unique(rng.permuted(symbols, axis=1), axis=0))[:n]
    a_first = (symbols == 0).argmax(axis=1) < (symbols == 1).argmax(axis=1)
    return torch.eye(SYMBOLS)[torch.tensor(symbols.T)], a_first.astype(np.int64)


def seeded(network: type[nn.Module], seed: int) -> nn.Module:
    """A fresh network, drawn without touching the caller's random state."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return network(SYMBOLS, STATE)


def gap_to_torch_rnn(model: PathRNN, tokens: Tensor) -> float:
    """The largest difference between the master's state and torch.nn.RNN's, at equal weights."""
    rnn = nn.RNN(model.cell.input_size, model.cell.hidden_size, device="meta")
    weights = {f"{name}_l0": weight for name, weight in model.cell.state_dict().items()}
    rnn.load_state_dict(weights, assign=True)
    return (model.master(tokens) - rnn(tokens)[1][0]).abs().max().item()


# ==== The lecture =================================================================================


def normalizations(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say = study.say
    found: dict[str, dict[str, demo.Comparison]] = {}
    say.header("Four ways to weigh a neighbour")
    say.narration(
        "With d = degree + 1, node u weighs v by 1/sqrt(d_u d_v) (symmetric), 1/d_u (row: a mean), "
        f"1/d_v (column) or 1 (none: a sum). On {graph.name}, all else stays the same: width "
        f"{settings.width}, dropout {settings.dropout}, weight decay {settings.weight_decay}, "
        f"{settings.epochs} epochs. The claim to test: the first three do not differ."
    )
    for depth in depths:
        say.text(f"With {depth} layers:")
        say.ask("Will any of the four stand out?")
        build = partial(DeepGCN, widths(graph, depth, settings.width), settings.dropout)
        for name in POWERS:
            result = train_deep(build, graph, weighted(graph.a, name), settings, say.progress(name))
            study.show_trained(f"{name}_{depth}", name, result)
            if name != "symmetric":
                comparison = study.versus(f"{name}_{depth}", f"symmetric_{depth}")
                found.setdefault(name, {})[f"at {depth} layers"] = comparison
    alike = all(c.verdict == "within noise" for n in ("row", "column") for c in found[n].values())
    say.insight(
        f"The claim {'holds' if alike else 'does not hold throughout'} here. Against symmetric "
        f"weights, row is {grouped(found['row'])}. Column is {grouped(found['column'])}. "
        f"The plain sum is {grouped(found['none'])}."
    )


def gin(study: Study, graph: Graph, settings: Settings, depths: Sequence[int]) -> None:
    say, heard = study.say, star_centres()
    say.header("A sum can count, and a mean cannot")
    say.narration(
        "Two stars, with 2 leaves and with 4. Every node says 1. What does the centre hear, "
        "itself included?"
    )
    for way, (small, large) in heard.items():
        apart = "the same" if np.isclose(small, large) else "told apart"
        say.fact(way, f"{small:.0f} and {large:.0f}: {apart}")
    study.facts["star_centres"] = heard
    say.text(
        "GIN is built on that sum, with an MLP in each layer and no batch normalization. It gets "
        "the GCN's width and settings. The plain sum, 'none', is the control between the two."
    )
    say.ask("Does the more expressive model win?")
    gcn, plain_sum, fits = {}, {}, []
    for depth in depths:
        build = partial(GIN, widths(graph, depth, settings.width), settings.dropout, graph.a)
        result = train_deep(build, graph, graph.a, settings, say.progress("GIN"))
        study.show_trained(f"gin_{depth}", f"GIN, {depth} layers", result)
        gcn[f"at {depth} layers"] = study.versus(f"gin_{depth}", f"symmetric_{depth}")
        plain_sum[f"at {depth} layers"] = study.versus(f"gin_{depth}", f"none_{depth}")
        fits.append(result.accuracy("train").mean())
    moral = "pays off" if any(c.verdict == "better" for c in gcn.values()) else "brings no gain"
    unfit = f" It fits as few as {min(fits):.0%} of its training nodes: it is hard to train."
    say.insight(
        f"Against the GCN, GIN is {grouped(gcn)}. Against the plain sum, it is "
        f"{grouped(plain_sum)}. Telling more neighbourhoods apart {moral} at these settings."
        + (unfit if min(fits) < 0.95 else "")
    )


def recurrence(study: Study, settings: Settings) -> None:
    say, (tokens, y) = study.say, sequences(1000)
    say.header("A recurrent network is message passing on a path")
    say.narration(
        f"Generated sequences of {LENGTH} symbols hold one A and one B. Which comes first? On a "
        "path, tokens pass their state one step a round towards a master node, which applies one "
        "shared cell. The control sums all tokens at once. 500 sequences train; 500 others test."
    )
    say.ask("What will the sum score?")
    gaps = []
    for key, label, network in (("bag", "sum of tokens", Bag), ("path", "path to master", PathRNN)):
        tick, correct = say.progress(label), []
        for seed in range(study.seeds):
            model = seeded(network, seed)
            for epoch in demo.fit(model, [tokens[:, :500]], y[:500], settings):
                tick((seed + epoch / settings.epochs) / study.seeds)
            correct.append(model(tokens[:, 500:])[0].argmax(dim=1).numpy() == y[500:])
            if isinstance(model, PathRNN):
                gaps.append(gap_to_torch_rnn(model, tokens))
        study.record(key, label, np.array(correct, float))
        study.show(key)
    order = study.versus("path", "bag")
    study.facts["gap_to_torch_rnn"] = max(gaps)
    same = "the same network" if max(gaps) < 1e-4 else "not the same network"
    say.insight(
        f"The path {order} the sum, which cannot see order. Given the same weights, "
        f"torch.nn.RNN's last state differs by at most {max(gaps):.1e}: it is {same}."
    )


@matplotlib.rc_context(demo.STYLE)
def figure(study: Study, graph: Graph, depths: Sequence[int]) -> Figure:
    slide = demo.slide("Does it matter how neighbours are combined?", study.caption(graph.name))
    left, right = slide.subplots(1, 2, width_ratios=[2.6, 1])
    for i, (name, marker) in enumerate(zip([*POWERS, "gin"], "os^D*")):
        means, spreads = study.curve([f"{name}_{depth}" for depth in depths])
        places = np.arange(len(depths)) + 0.12 * (i - 2)
        style = {"color": demo.PALETTE[i if name in POWERS else 6], "markersize": 15, "capsize": 6}
        left.errorbar(places, means, spreads, fmt=marker, label=name.replace("gin", "GIN"), **style)
    left.set_xticks(range(len(depths)), [f"{depth} layers" for depth in depths])
    left.set(title="Naming topics, by normalization", ylabel="Test accuracy (%), ± 1 SD")
    slide.legend(loc="outside lower center", ncols=5)
    means, spreads = study.curve(["bag", "path"])
    bars = right.bar(["Sum", "Path"], means, yerr=spreads, color=["#999999", demo.PALETTE[4]])
    right.bar_label(bars, fmt="%.1f", label_type="center", weight="bold")
    right.set(title="Is A before B?\n(generated data)", ylim=(0, 105))
    return slide


def script(study: Study) -> None:
    layers, width = study.args.layers, study.args.width
    demo.require(2 <= layers <= 32, "--layers must be from 2 to 32")
    demo.require(1 <= width <= 1024, "--width must be from 1 to 1024")
    epochs = study.size(15, 200, 200)
    settings = Settings(study.seeds, epochs=epochs, width=width, dropout=0.5, weight_decay=5e-4)
    graph, depths = datasets.citations(study, "CiteSeer"), sorted({2, layers, 2 * layers})
    normalizations(study, graph, settings, depths)
    gin(study, graph, settings, depths)
    recurrence(study, replace(settings, weight_decay=0.0))
    study.say.figure(FIGURE, figure(study, graph, depths))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("How should neighbours be combined?", ["citeseer", "cora"], full=False)
    about = "try 2, N and 2N layers (default: 3)"
    parser.add_argument("--layers", type=int, default=3, metavar="N", help=about)
    parser.add_argument("--width", type=int, default=15, metavar="N", help="default: 15")
    return run(parser, argv, script, [FIGURE])


if __name__ == "__main__":
    sys.exit(main())
