"""Can a GNN help with an NP-hard problem?

Maximum clique four ways: brute force, the Motzkin-Straus programme (1965), replicator dynamics
(Pelillo, 1999), and a GNN that learns where those start. Run `python -m companions.max_clique`.
"""

import sys
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import combinations

import matplotlib
import networkx as nx
import numpy as np
import scipy.sparse as sp
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import cora_demo_stepwise as demo
from companions import datasets
from companions.networks import Linear, seed_groups
from companions.study import Study, grouped, listed, options, run
from cora_demo_stepwise import PALETTE, Array, Matrix, Sparse

FIGURES = ["replicator.png", "max_clique.png"]
CAP = 22  # brute force keeps a flag for each of the 2^n subsets
TRAINING_STEPS, TEST_STEPS = (0, 1, 3, 5), (1, 3, 10, 50, 100)

# ==== Search ======================================================================================
# A graph here is its dense 0/1 adjacency matrix `a`, and a clique is a list of node numbers.


def brute_force(a: Array) -> list[int]:
    """Test every subset, as a bit mask: S + v is a clique if S is one and v neighbours all of S."""
    demo.require(len(a) <= CAP, f"brute force stops at {CAP} nodes; this graph has {len(a)}")
    size = np.zeros(1, np.int8)  # of each subset so far; negative if it is no clique
    for v in range(len(a)):
        strangers = sum(1 << u for u in range(v) if not a[v, u])
        joins = np.arange(len(size), dtype=np.int32) & strangers == 0
        size = np.r_[size, np.where(joins, size + 1, np.int8(-100))]
    best = int(size.argmax())
    return [v for v in range(len(a)) if best >> v & 1]


def objective(a: Array, x: Array, regularized: bool = True) -> float:
    """x'Ax, or x'Mx with M = A + I/2."""
    return float(x @ a @ x + regularized * (x @ x) / 2)


def replicator(a: Array | Matrix, x: Array, steps: int) -> Array:
    """x <- x * Mx / (x'Mx): nodes that are well linked to the present mass gain more of it."""
    for _ in range(steps):
        x = x * (a @ x + x / 2)
        x /= x.sum()
    return x


def nudged(x: Array, seed: int) -> Array:
    """A start on the simplex, disturbed by 1%: an exact tie can end on a saddle."""
    x = (x + 1e-30) * np.random.default_rng(seed).uniform(0.99, 1.01, len(x))
    return x / x.sum()


def decode(neighbours: Callable[[int], Array], x: Array) -> list[int]:
    """Visit the nodes by falling x, keeping each that neighbours all kept: a maximal clique."""
    clique, candidates = [], np.argsort(-x, kind="stable")
    while len(candidates):
        clique.append(int(candidates[0]))
        candidates = candidates[neighbours(clique[-1])[candidates] > 0]
    return clique


def find_clique(graph: nx.Graph) -> set[Hashable]:
    """Replicator dynamics' answer: always a maximal clique, and often a maximum one.

    Directions, weights, repeated edges and self-loops are ignored. The answer repeats.
    """
    nodes = list(graph)
    if not nodes:
        return set()
    edges = np.array(nx.to_scipy_sparse_array(graph, weight=None).nonzero())
    a = demo.adjacency(edges, len(nodes))
    x = replicator(a, nudged(np.ones(len(nodes)), seed=0), steps=1000)
    return {nodes[v] for v in decode(lambda v: a[[v]].toarray()[0], x)}


def climb(a: Array, start: Array, seed: int, steps: int) -> list[int]:
    return decode(a.__getitem__, replicator(a, nudged(start, seed), steps))


def exact(a: Array) -> list[int]:
    """NetworkX's branch and bound."""
    return nx.max_weight_clique(nx.from_numpy_array(a), weight=None)[0]


def checked_size(a: Array, clique: Sequence[int]) -> int:
    """The size of an answer, once it is seen to be a clique."""
    if a[np.ix_(clique, clique)].sum() != len(clique) * (len(clique) - 1):
        raise RuntimeError(f"{clique} is not a clique")
    return len(clique)


# ==== A learned start =============================================================================


def node_features(a: Array) -> Array:
    """Degree over the largest degree, clustering, and log(1 + degree)."""
    d, links = a.sum(axis=1), sp.csr_array(a)
    clustering = ((links @ a) * a).sum(axis=1) / np.maximum(d * (d - 1), 1)
    return np.c_[d / max(d.max(), 1), clustering, np.log1p(d)]


class Batch:
    """Graphs side by side, with the constant matrices that the network multiplies by."""

    def __init__(self, graphs: Sequence[Array], seeds: int):
        a, members = datasets.side_by_side([sp.csr_array(a.astype(np.float32)) for a in graphs])
        mix, features = demo.a_hat(a), np.concatenate([node_features(a) for a in graphs])
        self.ax, self.a_hat = demo.operand(mix @ features, seeds), Sparse(mix, seeds)
        self.m, self.members = (
            Sparse(a + demo.identity(a.shape[0]) / 2, seeds),
            Sparse(members, seeds),
        )
        self.owner = torch.tensor(members.nonzero()[0]).long()

    def on_simplex(self, x: Tensor) -> Tensor:
        """Scale each graph's entries of x [seeds, nodes, 1] to sum to 1."""
        return x / (self.members.transposed @ (self.members @ x))

    def softmax(self, scores: Tensor) -> Tensor:
        owner = self.owner[:, None].expand_as(scores)
        top = scores.detach().scatter_reduce(1, owner, scores.detach(), "amax", include_self=False)
        return self.on_simplex((scores - top.gather(1, owner)).exp())

    def objective_after(self, x: Tensor, steps: int) -> Tensor:
        """x'Mx [seeds, graphs, 1] after some replicator steps, which autograd can follow."""
        for _ in range(steps):
            x = self.on_simplex(x * (self.m @ x))
        return self.members @ (x * (self.m @ x))


class Starter(nn.Module):
    """Two GCN layers of width 32 score the nodes; a softmax over each graph makes a start."""

    def __init__(self, seeds: Sequence[int]):
        super().__init__()
        rngs = [np.random.default_rng(seed) for seed in seeds]
        self.first, self.second, self.score = (
            Linear(*s, rngs) for s in ((3, 32), (32, 32), (32, 1))
        )

    def forward(self, batch: Batch) -> Tensor:
        h = self.second(batch.a_hat @ self.first(batch.ax).relu()).relu()
        return batch.softmax(self.score(h))


def train_starters(study: Study, graphs: Sequence[Array], steps: int) -> list[Starter]:
    """Maximize x'Mx after `steps` replicator steps. No clique is ever shown to the network."""
    models, epochs = [], study.size(5, 100, 100)
    for seeds in seed_groups(study.seeds):
        tick = study.say.progress(f"training through {demo.count(steps, 'step')}")
        model, batch = Starter(seeds), Batch(graphs, len(seeds))
        optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)
        for epoch in range(epochs):
            optimizer.zero_grad()
            (-batch.objective_after(model(batch), steps).mean(dim=1).sum()).backward()
            optimizer.step()
            tick(epoch / epochs)
        models.append(model)
    return models


def learned_starts(models: Sequence[Starter], a: Array) -> Array:
    """[seeds, nodes]."""
    starts = [model(Batch([a], len(model.score.weight))).detach()[..., 0] for model in models]
    return torch.cat(starts).double().numpy()


# ==== Graphs ======================================================================================


def planted(nodes: int, size: int, seed: int) -> Array:
    """G(n, 1/2), with a clique planted on random nodes."""
    rng = np.random.default_rng([nodes, size, seed])
    a, clique = rng.random((nodes, nodes)) < 0.5, rng.choice(nodes, size, replace=False)
    a[np.ix_(clique, clique)] = True
    return 1.0 * (np.triu(a, 1) + np.triu(a, 1).T)


def ego_network(seed: int) -> Array:
    """A stand-in for the real sets: node 0 and a few overlapping teams, each a clique."""
    rng = np.random.default_rng(seed)
    teams = [[0, *rng.choice(range(1, 30), rng.integers(3, 10), False)] for _ in range(4)]
    return nx.to_numpy_array(nx.Graph(pair for team in teams for pair in combinations(team, 2)))


def distinct(graphs: Sequence[Array]) -> list[Array]:
    """One graph for each degree sequence, shuffled: then no held-out graph was trained on."""
    kept = list({np.sort(a.sum(axis=1)).tobytes(): a for a in graphs}.values())
    return [kept[i] for i in np.random.default_rng(0).permutation(len(kept))]


def gather(study: Study) -> tuple[str, list[Array], dict[str, list[Array]]]:
    """The name of the training set, its graphs, and the held-out graphs of each set."""
    imdb, collab = (datasets.collection(study, *s) for s in (("IMDB-BINARY",), ("COLLAB", 100)))
    name = "IMDB-BINARY" if imdb else datasets.generated(study, "generated teams")
    pool = [e.a.toarray().astype(float) for e in imdb] if imdb else map(ego_network, range(500))
    graphs = distinct(list(pool))
    cut, limit = len(graphs) // 2, study.size(12, None, None)
    sets = {name: graphs[cut:][:limit]}
    if collab:
        sets["COLLAB"] = [example.a.toarray().astype(float) for example in collab[:limit]]
    planted_graphs = [planted(100, 12, seed) for seed in range(study.size(6, 100, 100))]
    sets[datasets.generated(study, "generated G(100, 1/2)")] = planted_graphs
    study.say.text(
        f"The GNN trains on {len(graphs[:cut][:limit])} graphs of {name}. Graphs that repeat a "
        "degree sequence are dropped first, so that none held out is a copy. Held out: "
        f"{listed([f'{len(held)} of {key}' for key, held in sets.items()])}, the last "
        "with a planted clique of 12." + (" From COLLAB we take the first graphs." * bool(collab))
    )
    return name, graphs[:cut][:limit], sets


# ==== The lecture =================================================================================


def timed(solve: Callable[[], list[int]], a: Array) -> tuple[int, float]:
    """The checked size of an answer, and the seconds that it took."""
    start = time.perf_counter()
    clique = solve()
    seconds = time.perf_counter() - start
    return checked_size(a, clique), seconds


def wall(study: Study, sets: dict[str, list[Array]]) -> None:
    say = study.say
    say.header("Brute force, and its wall")
    say.narration(f"Test every subset of the nodes. We stop at {CAP} nodes.")
    say.ask("How long would 60 nodes take?")
    for n in range(CAP - 8, CAP + 1, 2):
        a = planted(n, 0, seed=0)
        seconds = np.median([timed(partial(brute_force, a), a)[1] for _ in range(5)])
        say.fact(f"{n} nodes", f"{2**n:>9,} subsets {1000 * seconds:8.2f} ms")
    for name, graphs in sets.items():
        small = [a for a in graphs if len(a) <= CAP]
        agree = sum(checked_size(a, brute_force(a)) == len(exact(a)) for a in small)
        check = f"; NetworkX's exact solver agrees on {agree}" if small else ""
        say.write(
            f"{name}: {len(small)} of {len(graphs)} graphs are within the cap{check}", "  ", 4
        )
    years = seconds * 2.0 ** (60 - CAP) / (365 * 24 * 3600)
    say.insight(f"Each node doubles the subsets. At this rate, 60 nodes take {years:,.0f} years.")


def motzkin_straus(study: Study) -> None:
    say, a = study.say, nx.to_numpy_array(nx.Graph([(0, 2), (2, 1)]), nodelist=range(3))
    say.header("Motzkin and Straus: from subsets to a smooth problem")
    say.narration(
        "Spread one unit of mass x over the nodes. The largest x'Ax is 1-1/k, where k is the "
        "size of the largest clique. Try the path 0-2-1, with A and with M = A + I/2."
    )
    say.ask("Must the best x sit on a clique?")
    points = {"a clique": np.array([2, 0, 2]) / 4, "no clique": np.array([1, 1, 2]) / 4}
    for name, x in points.items():
        scores = f"x'Ax = {objective(a, x, False):.4f}   x'Mx = {objective(a, x):.4f}"
        say.fact(name, f"x = ({x[0]:.2f}, {x[1]:.2f}, {x[2]:.2f})   {scores}")
    plain, cured = (
        objective(a, points["a clique"], m) - objective(a, points["no clique"], m)
        for m in (False, True)
    )
    say.insight(
        f"Under A the clique leads by {plain:.4f}: the optimum is shared with a spurious point. "
        f"Under M it leads by {cured:.4f}, since I/2 rewards mass that is gathered on few nodes."
    )


def dynamics(study: Study, name: str, a: Array) -> None:
    say, path = study.say, nx.to_numpy_array(nx.path_graph(3))
    say.header("Replicator dynamics")
    say.narration(
        "Repeat x <- x * Mx / (x'Mx). Then visit the nodes by falling x, and keep each that "
        f"neighbours all those kept. First the path, then the first {name}."
    )
    say.ask("Where does an even start end?")
    for label, start in {
        "even start": np.ones(3) / 3,
        "nudged by 1%": nudged(np.ones(3), 0),
    }.items():
        end, middle, other = replicator(path, start, 1000)
        say.fact(label, f"ends {end:.2f} and {other:.2f}, middle {middle:.2f}")
    trace = [nudged(np.ones(len(a)), 0)]
    for _ in range(300):
        trace.append(replicator(a, trace[-1], 1))
    scores, clique = [objective(a, x) for x in trace], decode(a.__getitem__, trace[-1])
    falls = np.sum(np.diff(scores) < -1e-12)
    say.insight(
        f"An exact tie is never broken, so we nudge every start. On the larger graph, x'Mx goes "
        f"from {scores[0]:.3f} to {scores[-1]:.3f} and falls in {falls} of 300 steps. "
        f"{trace[-1][clique].sum():.0%} of the mass ends on a clique of {checked_size(a, clique)}; "
        f"the largest has {len(exact(a))}."
    )
    say.figure(FIGURES[0], dynamics_figure(name, np.array(trace), scores, clique))


def attempts(study: Study, a: Array, models: Sequence[Starter]) -> Iterator[tuple[str, int, float]]:
    """(method, size, seconds) for every method and seed on one graph."""
    steps, degrees, starts = TEST_STEPS[-1], a.sum(axis=1), learned_starts(models, a)
    single, begin = Starter([0]), time.perf_counter()
    learned_starts([single], a)  # the time of one network: the trained ones run side by side
    network = time.perf_counter() - begin
    for seed in range(study.seeds):
        yield "greedy", *timed(partial(climb, a, degrees, seed, 0), a)
        yield "even", *timed(partial(climb, a, np.ones(len(a)), seed, steps), a)
        yield "degree", *timed(partial(climb, a, degrees, seed, steps), a)
        size, seconds = timed(partial(climb, a, starts[seed], seed, steps), a)
        yield "gnn", size, seconds + network


METHODS = {
    "exact": "exact (NetworkX)",
    "greedy": "by degree, no dynamics",
    "even": "even start",
    "degree": "start by degree",
    "gnn": "start by GNN",
}


def contest(study: Study, sets: dict[str, list[Array]], models: list[Starter]) -> dict[str, Array]:
    """Every method on every set. Returns the sizes of the largest cliques."""
    say, optima, findings = study.say, {}, {}
    for name, graphs in sets.items():
        say.text(f"{name}: % solved optimally, then mean size and ms a graph")
        say.ask("Will the GNN beat a plain start by degree?")
        tick = say.progress("solving")
        rows: dict[str, list[tuple[int, float]]] = {method: [] for method in METHODS}
        for i, a in enumerate(graphs):
            rows["exact"] += [timed(partial(exact, a), a)] * study.seeds
            for method, size, seconds in attempts(study, a, models):
                rows[method].append((size, seconds))
            tick(i / len(graphs))
        optima[name] = np.array(rows["exact"])[:: study.seeds, 0]
        for method, label in METHODS.items():
            sizes, times = np.reshape(rows[method], (len(graphs), study.seeds, 2)).T
            more = {"size": sizes.mean(axis=1).tolist(), "seconds": times.mean()}
            study.record(f"{name}/{method}", label, 1.0 * (sizes == optima[name]), **more)
            study.show(f"{name}/{method}", f"{sizes.mean():5.2f} {1000 * times.mean():6.1f}")
        study.versus(f"{name}/gnn", f"{name}/even")
        findings[f"on {name}"] = study.versus(f"{name}/gnn", f"{name}/degree")
    say.insight(
        f"The GNN gets credit only for what it adds to a start by degree: it is "
        f"{grouped(findings)}. Every answer was checked to be a clique, but only the exact solver "
        "knows that it has the largest."
    )
    return optima


def ablation(
    study: Study, name: str, graphs: list[Array], optimum: Array, models: dict[int, list[Starter]]
) -> str:
    """Show training steps against test steps on one set, and say whether the former matter."""
    say = study.say
    say.text(f"{name}: % solved optimally. Rows: training steps. Columns: test steps.")
    say.write("steps " + "".join(f"{steps:>14}" for steps in TEST_STEPS))
    for trained, starters in models.items():
        tick, sizes = say.progress("solving"), np.zeros((len(TEST_STEPS), study.seeds, len(graphs)))
        for i, a in enumerate(graphs):
            for seed, start in enumerate(learned_starts(starters, a)):
                x = nudged(start, seed)
                for column, more in enumerate(np.diff(TEST_STEPS, prepend=0)):
                    x = replicator(a, x, int(more))
                    sizes[column, seed, i] = checked_size(a, decode(a.__getitem__, x))
            tick(i / len(graphs))
        for steps, solved in zip(TEST_STEPS, 1.0 * (sizes == optimum)):
            study.record(f"{name}/{trained}/{steps}", f"{trained} training steps", solved)
        cells = (demo.percent((size == optimum).mean(axis=1)) for size in sizes)
        say.write(f"{trained:<6}" + "".join(f"{cell:>14}" for cell in cells))
    most, (few, *_, many) = TRAINING_STEPS[-1], TEST_STEPS
    say.write(f"{most} training steps, at {few} and then at {many} test steps:")
    short, long = (study.versus(f"{name}/{most}/{n}", f"{name}/0/{n}").verdict for n in (few, many))
    return f"On {name}: {short} at {few} test step, {long} at {many}."


@matplotlib.rc_context(demo.STYLE)
def dynamics_figure(name: str, trace: Array, scores: list[float], clique: list[int]) -> Figure:
    slide = demo.slide(f"Replicator dynamics on a {name}")
    left, right = slide.subplots(1, 2)
    left.plot(scores, color=PALETTE[0], linewidth=4)
    level = 1 - 1 / (2 * len(clique))
    left.axhline(level, color="black", linestyle="--", label=f"A clique of {len(clique)}")
    left.set(xlabel="Step", ylabel="Objective x'Mx")
    left.legend(loc="lower right")
    others = right.plot(np.delete(trace, clique, axis=1), color="#999999")
    members = right.plot(trace[:, clique], color=PALETTE[5], linewidth=3)
    right.legend(
        [members[0], *others[:1]], ["In the clique found", "Other nodes"][: 1 + bool(others)]
    )
    right.set(xlabel="Step", ylabel="Mass on each node")
    return slide


@matplotlib.rc_context(demo.STYLE)
def contest_figure(study: Study, names: Sequence[str]) -> Figure:
    slide = demo.slide(study.caption("Can a GNN help to find a maximum clique? Held-out graphs"))
    for ax, name in zip(slide.subplots(1, len(names), sharey=True), names):
        means, spreads = study.curve([f"{name}/{method}" for method in METHODS])
        colours = ["#999999", PALETTE[3], PALETTE[4], PALETTE[1], PALETTE[2]]
        ax.barh(list(METHODS.values()), means, xerr=spreads, color=colours, capsize=6)
        for row, mean in enumerate(means):
            ax.text(
                3 if mean > 40 else mean + spreads[row] + 4,
                row,
                f"{mean:.1f}",
                va="center",
                weight="bold",
            )
        ax.set(title=name, xlim=(0, 102), ylim=(len(METHODS) - 0.4, -0.6))
    slide.supxlabel("Solved optimally (%), ± 1 SD")
    return slide


def script(study: Study) -> None:
    say, (source, training, sets) = study.say, gather(study)
    hard = list(sets)[-1]
    wall(study, sets)
    motzkin_straus(study)
    dynamics(study, hard, sets[hard][0])
    say.header("A GNN that learns where to start")
    say.narration(
        f"A GNN proposes the start. It is trained on {source} alone, to raise x'Mx after "
        f"{TRAINING_STEPS[-1]} replicator steps. On held-out graphs, each start gets "
        f"{TEST_STEPS[-1]} steps. Seeds change the weights and the nudge. An even start is close "
        "to a start by degree after one step, since Mx is then the degrees plus 1/2."
    )
    models = {steps: train_starters(study, training, steps) for steps in TRAINING_STEPS}
    optima = contest(study, sets, models[TRAINING_STEPS[-1]])
    say.figure(FIGURES[1], contest_figure(study, list(sets)))
    say.header("Training steps against test steps")
    say.narration("The same GNN, trained through more or fewer steps, then given more or fewer.")
    say.ask("Does it pay to train through the dynamics?")
    found = [ablation(study, name, sets[name], optima[name], models) for name in (source, hard)]
    say.insight(f"Training through {TRAINING_STEPS[-1]} steps, against none. {' '.join(found)}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("Can a GNN help with an NP-hard problem?", ["real"], full=False)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run(parser, argv, script, FIGURES)


if __name__ == "__main__":
    sys.exit(main())
