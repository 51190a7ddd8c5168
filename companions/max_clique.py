"""Can a GNN help with an NP-hard problem?

Maximum clique four ways: brute force, the Motzkin-Straus programme (1965), replicator dynamics
(Pelillo, 1999), and a GNN that learns where those start. Run `python -m companions.max_clique`.
"""

import sys
import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import combinations
from typing import TypeVar

import matplotlib
import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import global_add_pool
from torch_geometric.utils import softmax

import cora_demo_stepwise as demo
from companions.common import datasets
from companions.common.learning import batch_of, descend
from companions.common.study import Study, grouped, listed, options, run
from cora_demo_stepwise import PALETTE, Array, Matrix

T = TypeVar("T")
FIGURES = ["replicator.png", "max_clique.png"]
PAPER = (
    "Motzkin and Straus (1965) and Pelillo (1999): the largest clique, a set of nodes that are all "
    "linked, can be sought by climbing a smooth function. Then a graph neural network (GNN) helps."
)
CAP = 22  # brute force keeps a flag for each of the 2^n subsets
PLANTED = 12  # nodes in the clique that is hidden in each generated graph
TRAINING_STEPS = (0, 1, 3, 5)
TEST_STEPS = (0, 1, 3, 10, 50, 100)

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


def climb(a: Array, start: Array, seed: int) -> list[list[int]]:
    """The clique that is found after each number of TEST_STEPS."""
    x = nudged(start, seed)
    cliques = []
    for more in np.diff(TEST_STEPS, prepend=0):
        x = replicator(a, x, int(more))
        cliques.append(decode(a.__getitem__, x))
    return cliques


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


def clique_batch(graphs: Sequence[Array]) -> Batch:
    """`batch.mix` is the GCN's Â, and `batch.m` is M = A + I/2."""
    examples = [datasets.Example(sp.csr_array(a), node_features(a), 0) for a in graphs]
    batch = batch_of(examples, demo.a_hat)
    batch.m = batch_of(examples, lambda a: a + demo.identity(a.shape[0]) / 2).mix
    return batch


class Starter(nn.Module):
    """Two GCN layers of width 32 score the nodes; a softmax over each graph makes a start."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3, 32)
        self.second = nn.Linear(32, 32)
        self.score = nn.Linear(32, 1)

    def forward(self, batch: Batch) -> Tensor:
        h = self.first(batch.mix @ batch.x).relu()
        h = self.second(batch.mix @ h).relu()
        return softmax(self.score(h), batch.batch)  # [nodes, 1]


def objective_after(model: Starter, steps: int, batch: Batch) -> Tensor:
    """Each graph's x'Mx after some replicator steps from the model's start; autograd follows."""
    x = model(batch)
    for _ in range(steps):
        x = x * (batch.m @ x)
        x = x / global_add_pool(x, batch.batch).index_select(0, batch.batch)
    return global_add_pool(x * (batch.m @ x), batch.batch)


def train_starter(batch: Batch, steps: int, epochs: int, seed: int, tick: demo.Progress) -> Starter:
    """Maximize x'Mx after `steps` replicator steps. No clique is ever shown to the network."""
    settings = demo.Settings(epochs=epochs, weight_decay=0)
    with demo.seeded(seed):
        model = Starter()
        descend(model, lambda b: -objective_after(model, steps, b).mean(), [batch], settings, tick)
    return model


def learned_starts(model: Starter, batch: Batch) -> list[Array]:
    """One start for each graph."""
    return np.split(model(batch).detach().double().numpy().ravel(), batch.ptr[1:-1])


# ==== Graphs ======================================================================================


def planted(nodes: int, size: int, seed: int) -> tuple[Array, Array]:
    """G(n, 1/2) with a clique planted on random nodes, and those nodes."""
    rng = np.random.default_rng([nodes, size, seed])
    a = rng.random((nodes, nodes)) < 0.5
    clique = rng.choice(nodes, size, replace=False)
    a[np.ix_(clique, clique)] = True
    return 1.0 * (np.triu(a, 1) + np.triu(a, 1).T), clique


def ego_network(seed: int) -> Array:
    """A stand-in for the real sets: node 0 and a few overlapping teams, each a clique."""
    rng = np.random.default_rng(seed)
    teams = [[0, *rng.choice(range(1, 30), rng.integers(3, 10), False)] for _ in range(4)]
    return nx.to_numpy_array(nx.Graph(pair for team in teams for pair in combinations(team, 2)))


def distinct(graphs: Sequence[Array]) -> list[Array]:
    """One graph for each degree sequence, shuffled: then no held-out graph was trained on."""
    kept = list({np.sort(a.sum(axis=1)).tobytes(): a for a in graphs}.values())
    return [kept[i] for i in np.random.default_rng(0).permutation(len(kept))]


def gather(study: Study) -> tuple[list[Array], dict[str, list[Array]]]:
    """The training graphs, and the held-out graphs of each set, the training set's first."""
    imdb = datasets.collection(study, "IMDB-BINARY")
    collab = datasets.collection(study, "COLLAB", 100)
    name = "IMDB-BINARY" if imdb else datasets.stand_in(study, "generated teams")
    pool = [e.a.toarray().astype(float) for e in imdb] if imdb else map(ego_network, range(500))
    graphs = distinct(list(pool))
    limit = study.size(12, None, None)
    training = graphs[: len(graphs) // 2][:limit]
    sets = {name: graphs[len(graphs) // 2 :][:limit]}
    if collab:
        sets["COLLAB"] = [example.a.toarray().astype(float) for example in collab[:limit]]
    study.datasets.append("generated G(100, 1/2)")
    sets[study.datasets[-1]] = [planted(100, PLANTED, seed)[0] for seed in range(100)[:limit]]
    study.say.text(
        f"The GNN trains on {len(training)} graphs of {name}. Graphs that repeat a degree sequence "
        "are dropped first, so that none held out is a copy. Held out: "
        f"{listed([f'{len(held)} of {key}' for key, held in sets.items()])}. G(100, 1/2) links "
        f"each pair of 100 nodes by a coin toss, and we plant a clique of {PLANTED} in it."
    )
    return training, sets


# ==== The lecture =================================================================================


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def wall(study: Study, sets: dict[str, list[Array]]) -> None:
    say = study.say
    say.header("Brute force, and its wall")
    say.narration(f"Test every subset of the nodes. We stop at {CAP} nodes.")
    say.ask("How long would 60 nodes take?")
    for n in range(CAP - 8, CAP + 1, 2):
        a = planted(n, 0, seed=0)[0]
        seconds = np.median([timed(partial(brute_force, a))[1] for _ in range(5)])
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
    say = study.say
    a = nx.to_numpy_array(nx.Graph([(0, 2), (2, 1)]), nodelist=range(3))
    say.header("Motzkin and Straus: from subsets to a smooth problem")
    say.narration(
        "Spread one unit of mass x over the nodes. x'Ax is the chance that two nodes, drawn by "
        "their mass, are linked. Its maximum is 1-1/k, where k is the "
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


def dynamics(study: Study, graphs: Sequence[Array]) -> None:
    say = study.say
    say.header("Replicator dynamics")
    say.narration(
        "Repeat x <- x * Mx / (x'Mx), so that well-linked nodes gain mass. Then visit the nodes by "
        "falling x, and keep each that neighbours all those kept. First, the path."
    )
    say.ask("Where does an even start end?")
    starts = {"even start": np.ones(3) / 3, "nudged by 1%": nudged(np.ones(3), 0)}
    for label, start in starts.items():
        end, middle, other = replicator(nx.to_numpy_array(nx.path_graph(3)), start, 1000)
        say.fact(label, f"ends {end:.2f} and {other:.2f}, middle {middle:.2f}")
    solved = []
    for i, a in enumerate(graphs):
        end = replicator(a, nudged(np.ones(len(a)), 0), 300)
        if len(decode(a.__getitem__, end)) == len(exact(a)):
            solved.append(i)
    a, hidden = planted(100, PLANTED, solved[0] if solved else 0)
    trace = [nudged(np.ones(len(a)), 0)]
    for _ in range(300):
        trace.append(replicator(a, trace[-1], 1))
    scores = [objective(a, x) for x in trace]
    clique = decode(a.__getitem__, trace[-1])
    say.text(
        f"In 300 steps, the dynamics find a largest clique in {len(solved)} of the {len(graphs)} "
        f"generated graphs. The showcase is {'one of those solved' if solved else 'the first'}."
    )
    say.fact("x'Mx", f"from {scores[0]:.3f} to {scores[-1]:.3f}")
    say.fact("clique", f"{checked_size(a, clique)} nodes; the largest has {len(exact(a))}")
    luck = ""
    if len(clique) > PLANTED:
        luck = (
            f" It is larger than the planted one: {len(np.intersect1d(clique, hidden))} of its "
            "nodes were planted, and the coin tosses happened to link the rest to all of those."
        )
    say.insight(
        "An exact tie is never broken, so we nudge every start. Nodes of one clique feed each "
        f"other, so {trace[-1][clique].sum():.0%} of the mass ends on one.{luck}"
    )
    say.figure(FIGURES[0], dynamics_figure(a, np.array(trace), clique, bool(solved)))


STARTS = {"even": "even start", "degree": "start by degree", "gnn": "start by GNN"}


def race(study: Study, name: str, graphs: list[Array], models: dict[int, list[Starter]]) -> None:
    """Record every start on one set, after each number of steps, as NAME/START/STEPS."""
    optima, seconds = timed(lambda: [len(exact(a)) for a in graphs])
    more = {"size": [np.mean(optima)] * study.seeds, "seconds": seconds / len(graphs)}
    study.record(f"{name}/exact", "exact (NetworkX)", np.ones((study.seeds, len(graphs))), **more)
    batch = clique_batch(graphs)

    def solve(start: str, seed: int) -> Array:
        if start in STARTS:
            xs = [a.sum(axis=1) if start == "degree" else np.ones(len(a)) for a in graphs]
        else:
            xs = learned_starts(models[int(start)][seed], batch)
        found = [[checked_size(a, c) for c in climb(a, x, seed)] for a, x in zip(graphs, xs)]
        return np.transpose(found)

    for start in ["even", "degree", *map(str, models)]:
        label = STARTS.get(start, f"GNN, trained through {start}")
        study.say.progress(label)
        runs = [timed(partial(solve, start, seed)) for seed in range(study.seeds)]
        seconds = float(np.mean([seconds for _, seconds in runs])) / len(graphs)
        for steps, sizes in zip(TEST_STEPS, np.stack([sizes for sizes, _ in runs], axis=1)):
            more = {"size": sizes.mean(axis=1).tolist(), "seconds": seconds}
            study.record(f"{name}/{start}/{steps}", label, 1.0 * (sizes == optima), **more)
    short_names = {"greedy": "degree/0", "gnn": f"{max(models)}/{TEST_STEPS[-1]}"}
    short_names |= {start: f"{start}/{TEST_STEPS[-1]}" for start in ("even", "degree")}
    for short, key in short_names.items():
        study.results[f"{name}/{short}"] = study.results[f"{name}/{key}"] | {
            "key": f"{name}/{short}"
        }


def table(study: Study, name: str, rows: dict[str, str]) -> None:
    study.say.text(f"{name}: % solved optimally, after so many steps")
    study.say.write(" " * 8 + "".join(f"{steps:>14}" for steps in TEST_STEPS[1:]))
    for start, label in rows.items():
        scores = [study.scores[f"{name}/{start}/{steps}"].mean(axis=1) for steps in TEST_STEPS[1:]]
        study.say.write(f"{label:<8}" + "".join(f"{demo.percent(s):>14}" for s in scores))


def contest(study: Study, training: list[Array], sets: dict[str, list[Array]]) -> None:
    say = study.say
    gnn = TRAINING_STEPS[-1]
    say.header("A GNN that learns where to start")
    say.narration(
        f"A GNN proposes the start. It learns to raise x'Mx after {gnn} replicator steps, and is "
        "never shown a clique. Its rivals start evenly, or in proportion to degree. Seeds change "
        "the weights and the nudge. Every answer is checked to be a clique."
    )
    say.ask("When will the GNN lead: after one step, or after a hundred?")
    train = partial(train_starter, clique_batch(training))
    models = {}
    for steps in TRAINING_STEPS:
        seeds = say.each(range(study.seeds), f"training through {demo.count(steps, 'step')}")
        models[steps] = [train(steps, study.size(5, 100, 100), *seed) for seed in seeds]
    early = {}
    late = {}
    for name, graphs in sets.items():
        race(study, name, graphs, models)
        table(study, name, {"even": "even", "degree": "degree", str(gnn): "GNN"})
        say.write(f"The GNN after 1 step, and then after {TEST_STEPS[-1]}:")
        early[f"on {name}"] = study.versus(f"{name}/{gnn}/1", f"{name}/degree/1")
        late[f"on {name}"] = study.versus(f"{name}/{gnn}/100", f"{name}/degree/100")
        took = 1000 * study.results[f"{name}/exact"]["seconds"]
        say.detail(f"NetworkX's exact solver takes {took:.1f} ms per graph")
    say.insight(verdict_on_starts(early, late))
    say.figure(FIGURES[1], contest_figure(study, list(sets)))


def verdict_on_starts(early: dict[str, demo.Comparison], late: dict[str, demo.Comparison]) -> str:
    ahead = [name for name in early if early[name].verdict == "better"]
    reason = "So the GNN has learned nothing clear that degree does not say."
    if ahead and any(late[name].verdict == "better" for name in ahead):
        reason = "So the GNN finds starts from which the dynamics reach a higher peak."
    elif ahead:
        reason = "So the GNN does the dynamics' work up front: it saves steps, and finds no more."
    return (
        f"Against a start by degree, after one step the GNN is {grouped(early)}. After "
        f"{TEST_STEPS[-1]} it is {grouped(late)}. {reason}"
    )


def ablation(study: Study, names: Sequence[str]) -> None:
    say = study.say
    most = TRAINING_STEPS[-1]
    say.header("Training steps against test steps")
    say.narration("The same GNN, trained through more or fewer steps: one row for each number.")
    say.ask("Does it pay to train through the dynamics?")
    found = {}
    for name in names:
        table(study, name, {str(steps): str(steps) for steps in TRAINING_STEPS})
        say.write(f"Trained through {most}, after 1 step:")
        found[f"on {name}"] = study.versus(f"{name}/{most}/1", f"{name}/0/1")
    reason = "Likely, a start that scores well by itself is already a good place to climb from."
    if any(comparison.verdict == "better" for comparison in found.values()):
        reason = "Likely, the steps let it keep several cliques in play, and not bet on one."
    say.insight(f"Training through {most} steps, against none, is {grouped(found)}. {reason}")


@matplotlib.rc_context(demo.STYLE)
def dynamics_figure(a: Array, trace: Array, clique: list[int], solved: bool) -> Figure:
    which = "one of those that they solve" if solved else "which they do not solve"
    caption = f"A generated G(100, 1/2) with a planted clique of {PLANTED}, {which}."
    slide = demo.slide("Replicator dynamics gather the mass on a clique", caption)
    left, right = slide.subplots(1, 2)
    others = np.delete(np.arange(len(a)), clique)
    places = nx.shell_layout(nx.empty_graph(len(a)), [clique, others.tolist()])
    xy = np.array([places[v] for v in range(len(a))])
    colours = np.where(np.isin(np.arange(len(a)), clique), PALETTE[5], demo.GREY)
    whole = demo.Map(np.arange(len(a)), xy, sp.csr_array(a))
    demo.paint(left, whole, colours, f"The clique of {len(clique)}, in its graph", size=0.45)
    for pair in combinations(clique, 2):
        left.plot(*xy[list(pair)].T, color=PALETTE[5], linewidth=2)
    right.plot(trace[:, others], color=demo.GREY)
    right.plot(trace[:, clique], color=PALETTE[5], linewidth=3)
    right.set(title="Mass on each node", xlabel="Step")
    return slide


@matplotlib.rc_context(demo.STYLE)
def contest_figure(study: Study, names: Sequence[str]) -> Figure:
    slide = demo.slide("Where to start, and for how many steps?", study.caption("Held-out graphs"))
    for ax, name in zip(slide.subplots(1, len(names), sharey=True), names):
        starts = ["even", "degree", TRAINING_STEPS[-1]]
        for start, label, colour, style in zip(
            starts, STARTS.values(), PALETTE, ["o:", "s--", "D-"]
        ):
            scores = study.curve([f"{name}/{start}/{steps}" for steps in TEST_STEPS[1:]])
            ax.errorbar(TEST_STEPS[1:], *scores, fmt=style, color=colour, lw=4, ms=11, label=label)
        ax.set(title=name, xscale="log", xlabel="Replicator steps", ylim=(0, 102))
        ax.set_xticks([1, 3, 10, 100], ["1", "3", "10", "100"])
    slide.axes[0].set_ylabel("Solved optimally (%), ± 1 SD")
    slide.axes[0].legend(loc="lower right")
    return slide


def script(study: Study) -> None:
    training, sets = gather(study)
    wall(study, sets)
    motzkin_straus(study)
    dynamics(study, list(sets.values())[-1])
    contest(study, training, sets)
    ablation(study, list(sets))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("Can a GNN help with an NP-hard problem?", ["real"], full=False)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run(parser, argv, script, FIGURES, PAPER)


if __name__ == "__main__":
    sys.exit(main())
