"""Can a GNN help with an NP-hard problem?

Maximum clique four ways: brute force, the Motzkin-Straus programme (1965), replicator dynamics
(Pelillo, 1999), and networks that learn where to start. Run `python -m companions.max_clique`.
"""

import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.figure import Figure
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import global_add_pool
from torch_geometric.utils import softmax

import cora_demo_stepwise as demo
from companions.common import Array, datasets
from companions.common.learning import batch_of, descend, with_loops
from companions.common.study import Study, options, run
from cora_demo_stepwise import PALETTE, Comparison, Sketch, listed

PAPER = (
    "Motzkin and Straus (1965) and Pelillo (1999): the largest clique, a set of nodes that are all "
    "linked, can be sought by climbing a smooth function. We ask whether a graph neural "
    "network (GNN) can find a better place to start."
)
READING = [
    "Motzkin and Straus, Maxima for graphs and a new proof of a theorem of Turán (1965)",
    "Pelillo, Replicator equations, maximal cliques, and graph isomorphism (1999)",
]
PATH = nx.path_graph(3)
TOY = nx.Graph([*combinations(range(4), 2), (3, 4), *((4, leaf) for leaf in range(5, 12))])
TOY_PLACES = [(0, 0), (1, 1.1), (1, -1.1), (2, 0), (3.7, 0), (5.2, 0)]
TOY_PLACES += [(x, y) for x in (2.7, 3.7, 4.7) for y in (1.1, -1.1)]
RANDOM = "generated G(100, 1/2)"  # the planted cliques' name in the report
CAP = 22  # brute force keeps a flag for each of the 2^n subsets
PLANTED = 12  # nodes in the clique that is hidden in each generated graph
STEPS = 5  # the networks are trained for this many replicator steps, so verdicts are taken there
TEST_STEPS = (0, 1, STEPS, 100)
POWERS = (1, 2, 4, 8, 16)  # of degree and of clustering, to sharpen their product
LABELS = {"even": "even", "degree": "degree", "product": "product", "tuned": "tuned product"}
LABELS |= {"mlp": "MLP", "gcn": "GCN"}

# ==== Search ======================================================================================
# A graph here is its dense 0/1 adjacency matrix `a`, and a clique is a list of node numbers.


def brute_force(a: Array) -> list[int]:
    """Test every subset, as a bit mask: S + v is a clique if S is one and v neighbours all of S."""
    demo.require(len(a) <= CAP, f"brute force stops at {CAP} nodes; this graph has {len(a)}")
    size = np.zeros(1, np.int8)  # of each subset so far; negative if it is no clique
    for v in range(len(a)):
        unlinked = sum(1 << u for u in range(v) if not a[v, u])
        joins = np.arange(len(size), dtype=np.int32) & unlinked == 0
        size = np.r_[size, np.where(joins, size + 1, np.int8(-100))]
    best = int(size.argmax())
    return [v for v in range(len(a)) if best >> v & 1]


def regularized(a: Array) -> Array:
    """M = A + I/2."""
    return a + np.eye(len(a)) / 2


def replicator(m: Any, x: Any, steps: int, total: Callable[[Any], Any] = np.sum) -> Any:
    """x <- x * Mx / (x'Mx): nodes that are well linked to the present mass gain more of it.

    It takes arrays or tensors. For a batch, `total` gives each node the sum over its own graph.
    """
    for _ in range(steps):
        x = x * (m @ x)
        x = x / total(x)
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
    x = replicator(with_loops(a, 0.5), nudged(np.ones(len(nodes)), seed=0), steps=1000)
    return {nodes[v] for v in decode(lambda v: a[[v]].toarray()[0], x)}


def climb(a: Array, x: Array) -> list[int]:
    """The size of the clique that is read off after each number of TEST_STEPS."""
    m = regularized(a)
    ends = [replicator(m, x, steps) for steps in TEST_STEPS]
    return [checked_size(a, decode(a.__getitem__, end)) for end in ends]


def greedy(a: Array, first: int) -> list[int]:
    """From one node, keep adding the candidate that has most neighbours among the candidates."""
    clique = [first]
    candidates = np.flatnonzero(a[first])
    while len(candidates):
        clique.append(int(candidates[a[np.ix_(candidates, candidates)].sum(axis=1).argmax()]))
        candidates = candidates[a[clique[-1], candidates] > 0]
    return clique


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


def product(a: Array, powers: Sequence[int] = (1, 1)) -> Array:
    """The networks' rival multiplies two of their inputs. Higher powers make it sharper."""
    x = np.prod(node_features(a)[:, :2] ** powers, axis=1) + 1e-30
    return x / x.sum()


def best_powers(training: Sequence[Array]) -> tuple[int, int]:
    """Chosen as the contest is judged: by the cliques that are read off, on the training graphs."""

    def size(a: Array, powers: tuple[int, int]) -> int:
        x = replicator(regularized(a), nudged(product(a, powers), 0), STEPS)
        return len(decode(a.__getitem__, x))

    pairs = [(p, q) for p in POWERS for q in POWERS]
    return max(pairs, key=lambda powers: sum(size(a, powers) for a in training))


def clique_batch(graphs: Sequence[Array]) -> Batch:
    """`batch.mix` is the GCN's Â, and `batch.m` is M = A + I/2."""
    examples = [datasets.Example(sp.csr_array(a), node_features(a), 0) for a in graphs]
    batch = batch_of(examples, demo.a_hat)
    batch.m = batch_of(examples, partial(with_loops, weight=0.5)).mix
    return batch


class Starter(nn.Module):
    """Two layers of width 32 score the nodes; a softmax over each graph makes a start."""

    def __init__(self, averages: bool) -> None:
        super().__init__()
        self.averages = averages  # a GCN does, and an MLP does not
        self.layers = nn.ModuleList([nn.Linear(3, 32), nn.Linear(32, 32)])
        self.score = nn.Linear(32, 1)

    def forward(self, batch: Batch) -> Tensor:
        h = batch.x
        for layer in self.layers:
            h = layer(batch.mix @ h if self.averages else h).relu()
        return softmax(self.score(h), batch.batch)  # [nodes, 1]


def objective_after(model: Starter, steps: int, batch: Batch) -> Tensor:
    """Each graph's x'Mx after some replicator steps from the model's start; autograd follows."""

    def total(x: Tensor) -> Tensor:
        return global_add_pool(x, batch.batch).index_select(0, batch.batch)

    x = replicator(batch.m, model(batch), steps, total)
    return global_add_pool(x * (batch.m @ x), batch.batch)


def train_starter(batch: Batch, averages: bool, epochs: int, seed: int) -> Starter:
    """Maximize x'Mx after STEPS replicator steps. No clique is ever shown to the network."""
    settings = demo.Settings(epochs=epochs, weight_decay=0)
    with demo.seeded(seed):
        model = Starter(averages)
        descend(model, lambda b: -objective_after(model, STEPS, b).mean(), [batch], settings)
    return model


def learned_starts(model: Starter, batch: Batch) -> list[Array]:
    """One start for each graph."""
    ends = batch.batch.bincount().cumsum(0)
    return np.split(model(batch).detach().double().numpy().ravel(), ends[:-1])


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
    study.datasets.append(RANDOM)
    sets[RANDOM] = [planted(100, PLANTED, seed)[0] for seed in range(100)[:limit]]
    study.say.note(f"In planted cliques, 100 nodes link at random, and {PLANTED} form a clique.")
    return training, sets


# ==== Measuring ===================================================================================


class Contest:
    """Tries starts on every set of held-out graphs, and records them as SET/START/STEPS."""

    def __init__(self, study: Study, training: list[Array], sets: dict[str, list[Array]]):
        self.study = study
        self.sets = sets
        self.training = clique_batch(training)
        self.batches = {name: clique_batch(graphs) for name, graphs in sets.items()}
        self.optima = {name: [len(exact(a)) for a in graphs] for name, graphs in sets.items()}

    def enter(self, name: str, key: str, by_seed: Sequence[Sequence[Array]]) -> None:
        """`by_seed` has a start for each seed and each graph of the set."""
        sizes = np.zeros((len(TEST_STEPS), self.study.seeds, len(self.sets[name])))
        for row, seed in enumerate(self.study.each_seed()):
            for column, a in enumerate(self.sets[name]):
                sizes[:, row, column] = climb(a, nudged(by_seed[row][column], seed))
        for steps, solved in zip(TEST_STEPS, sizes == self.optima[name]):
            self.study.record(f"{name}/{key}/{steps}", LABELS.get(key, key), 1.0 * solved)

    def enter_formula(self, key: str, start: Callable[[Array], Array]) -> None:
        for name, graphs in demo.progress(key, self.sets.items()):
            self.enter(name, key, [[start(a) for a in graphs]] * self.study.seeds)

    def enter_network(self, key: str, averages: bool) -> None:
        epochs = self.study.size(5, 100, 100)
        seeds = demo.progress(key, self.study.each_seed())
        models = [train_starter(self.training, averages, epochs, seed) for seed in seeds]
        for name, batch in self.batches.items():
            self.enter(name, key, [learned_starts(model, batch) for model in models])
        first = next(iter(self.batches.values()))
        scores = [objective_after(model, STEPS, first).mean().item() for model in models]
        self.study.facts[f"score_{key}"] = scores

    def enter_greedy(self) -> None:
        """It takes no steps, so it is recorded as SET/greedy."""
        for name, graphs in demo.progress("greedy", self.sets.items()):
            sizes = [max(checked_size(a, greedy(a, v)) for v in range(len(a))) for a in graphs]
            solved = np.tile(1.0 * np.equal(sizes, self.optima[name]), (self.study.seeds, 1))
            self.study.record(f"{name}/greedy", "greedy search", solved)


def called(name: str) -> str:
    return "planted cliques" if name == RANDOM else name


def gain(study: Study, name: str, ours: str, theirs: str, steps: int = STEPS) -> Comparison:
    """One start minus another, on the same graphs and after the same number of steps."""
    rival = f"{name}/greedy" if theirs == "greedy" else f"{name}/{theirs}/{steps}"
    return study.lead(f"{name}/{ours}/{steps}", rival)


def interval(difference: Comparison) -> str:
    return str(difference).removesuffix(f", {difference.verdict}")


def gain_table(study: Study, names: Sequence[str], ours: str, theirs: str, head: str) -> None:
    study.say.above_bars(f"{head}, in points of graphs solved")
    rows = [["steps", *map(called, names)]]
    for steps in TEST_STEPS:
        gains = [gain(study, name, ours, theirs, steps) for name in names]
        rows.append([str(steps), *(interval(g) + g.choose("*", "*", "") for g in gains)])
    study.say.table(rows)
    study.say.explain("Brackets hold 95% confidence intervals. A star marks one that excludes 0.")


def outcome(study: Study, names: Sequence[str], ours: str, theirs: str, rival: str) -> str:
    """'beats the rival on A and B', after STEPS steps."""
    better = [called(name) for name in names if gain(study, name, ours, theirs).better]
    worse = [called(name) for name in names if gain(study, name, ours, theirs).worse]
    parts = [f"beats {rival} on {listed(better)}"] if better else []
    if worse:
        parts.append(f"trails {rival} on {listed(worse)}")
    return ", but ".join(parts) or f"does not clearly differ from {rival}"


# ==== The lecture =================================================================================


def toy(title: str, values: Array, scale: float | None = None) -> Sketch:
    return Sketch(title, TOY.edges, TOY_PLACES, values, scale=scale)


def wall(study: Study, sets: dict[str, list[Array]]) -> None:
    say = study.say
    largest = brute_force(nx.to_numpy_array(TOY))
    sketch = toy(f"The largest clique, among {2 ** len(TOY):,} subsets", np.isin(TOY, largest))
    inside = list(combinations(largest, 2))
    say.section("wall", "Cliques and brute force")
    say.slide("A clique is a set of nodes that are all linked")
    say.narration("""Finding the largest clique is NP-hard: no known method is quick on every graph.
        Brute force tests every subset of the nodes.""")
    say.draw(replace(sketch, labels=[""] * len(TOY), thick=inside, marked="its nodes"))
    say.ask("At a billion subsets a second, how long would 60 nodes take?")
    small = [a for graphs in sets.values() for a in graphs if len(a) <= CAP]
    agree = sum(checked_size(a, brute_force(a)) == len(exact(a)) for a in small)
    years = 2**60 / 1e9 / (365.25 * 24 * 3600)
    say.insight(f"Each node doubles the subsets, so 60 nodes take {years:.0f} years")
    say.reason(f"""We check answers with NetworkX's exact solver, which agrees with brute force on
        {agree} of our {len(small)} small graphs.""")


def path(title: str, x: Array) -> Sketch:
    return Sketch(title, PATH.edges, [(-0.9, 0), (0, 1.1), (0.9, 0)], x, scale=0.5)


def simplex(title: str, m: Array) -> Sketch:
    """x'Mx for each way to deal four quarters to the path. A corner has all on the nearest node."""
    deals = np.array([(left, top, 4 - left - top) for top in range(5) for left in range(5 - top)])
    scores = np.array([x @ m @ x for x in deals / 4])
    places = np.c_[(deals[:, 2] - deals[:, 0]) / 2, 0.82 * deals[:, 1]]
    labels = [f"{score:.2f}" for score in scores]
    return Sketch(title, [], places, scores == scores.max(), labels, marked="the best")


def motzkin_straus(study: Study) -> None:
    say = study.say
    a = nx.to_numpy_array(PATH)
    say.section("smooth", "From subsets to a smooth problem")
    say.slide("Motzkin and Straus replace the subsets by a score")
    say.narration("""Spread one unit of mass x over the nodes, and pick a node by its mass, twice.
        The score is the chance that those two are linked.""")
    points = {"A clique": np.array([2, 2, 0]) / 4, "Not a clique": np.array([1, 2, 1]) / 4}
    say.draw(*(path(f"{name}: {x @ a @ x:.2f}", x) for name, x in points.items()))
    say.formula("score = x^T A x", "its maximum = 1 - {1}/{k}")
    say.idea("The maximum score gives the size k of the largest clique")
    say.reason("But an x that is not a clique can reach that score too.")

    say.slide("Every x is a point of a triangle, the simplex")
    say.narration("In a triangle, each circle is the score of one x. A corner has all on one node.")
    say.draw(
        path("The left peak", points["A clique"]),
        simplex("Under A: a ridge", a),
        simplex("Under M = A + I/2: two peaks", regularized(a)),
    )
    say.idea("With half the identity I added, only cliques are peaks")
    say.reason("The added term is largest when the mass is on few nodes.")


def climb_by_hand(study: Study) -> None:
    say = study.say
    m = regularized(nx.to_numpy_array(PATH))
    start = np.array([0.5, 0.3, 0.2])
    xs = {steps: replicator(m, start, steps) for steps in (0, 1, 3, 100)}
    linked = m @ start
    say.section("dynamics", "Replicator dynamics, and where to start them")
    say.slide("Replicator dynamics climb to a peak")
    say.narration("In each step, a node's mass grows with the mass that it is linked to.")
    say.formula(
        "x_v ← {x_v (M x)_v}/{x^T M x}",
        f"top node: {{{start[1]:g} × {linked[1]:g}}}/{{{start @ linked:.3g}}} = {xs[1][1]:.2f}",
    )
    say.draw(*(path(f"Step {steps}: {x @ m @ x:.2f}", x) for steps, x in xs.items()))
    say.idea("Each step raises the score, and the mass ends on a clique")
    say.reason("An exact tie can stop the climb, so we disturb every start by up to 1%.")


def starts_by_hand(study: Study) -> None:
    say = study.say
    a = nx.to_numpy_array(TOY)
    starts = {"By degree": a.sum(axis=1), "By the product": product(a)}
    say.slide("Which peak we reach depends on the start")
    say.narration("""We can share the mass evenly, by degree, or by the product of degree and
        clustering, which is the share of linked pairs among a node's neighbours.""")
    ends = []
    for name, x in starts.items():
        end = replicator(regularized(a), nudged(x, 0), 10_000)
        size = len(decode(a.__getitem__, end))
        ends.append(toy(f"{name}, it ends on a clique of {size}", end, 0.5))
    say.draw(*ends)
    say.idea("A degree start ends at the hub, and a product start at the largest clique")
    say.reason("To read off a clique, go from most mass to least, and keep each node that fits.")


def networks_by_hand(study: Study, training: Sequence[Array], name: str) -> None:
    say = study.say
    a = nx.to_numpy_array(TOY)
    clustering = node_features(a)[:, 1]
    averaged = demo.a_hat(sp.csr_array(a)) @ clustering
    say.section("networks", "Can a network learn a better start?")
    say.slide("A network proposes the start, and the score trains it")
    say.narration(f"""A network turns each node's degree and clustering into its mass. We train it
        on {len(training)} other graphs of {name}, and never show it a clique.""")
    say.code(f"""x = softmax(network(features))
for step in range({STEPS}):
    x = x * (M @ x) / (x @ M @ x)
loss = -(x @ M @ x)""")
    say.idea("The gradient passes back through the replicator steps")
    say.reason(f"The loss comes after {STEPS} replicator steps, so we judge every start there too.")

    say.slide("Two networks differ only in whether they average")
    say.narration("""A multi-layer perceptron (MLP) sees each node's own features. A graph
        convolutional network (GCN) averages them with its neighbours' in each layer.""")
    say.draw(toy("Clustering", clustering, 1), toy("Clustering, averaged once", averaged, 1))
    say.idea("Averaging could help: it makes the four nodes of the clique more alike")


def learning(study: Study, contest: Contest, training: Sequence[Array]) -> None:
    say = study.say
    names = list(contest.sets)
    a = nx.to_numpy_array(TOY)
    study.facts["powers"] = powers = best_powers(training)
    say.slide("The product can be tuned too")
    say.narration(f"""We raise degree and clustering to powers. Among {listed(POWERS)}, the powers
        {listed(powers)} find the largest cliques in the training graphs.""")
    plain = toy("The product, as masses", product(a), 0.4)
    say.draw(plain, toy(f"With the powers {listed(powers)}", product(a, powers), 0.4))
    say.idea("Powers move the mass to a few nodes, and reweight the two factors")

    say.slide("Does the MLP beat the tuned product?")
    tested = listed([f"{len(held)} of {called(name)}" for name, held in contest.sets.items()])
    say.narration(f"A graph is solved if we read off a largest clique. We test on {tested}.")
    say.ask("Which start solves more graphs?")
    contest.enter_formula("tuned", partial(product, powers=powers))
    contest.enter_network("mlp", averages=False)
    gain_table(study, names, "mlp", "tuned", "MLP minus tuned product")
    found = outcome(study, names, "mlp", "tuned", "the tuned product")
    say.insight(f"After {STEPS} steps, the MLP {found}")


def averaging(study: Study, contest: Contest) -> None:
    say = study.say
    names = list(contest.sets)
    say.slide("Does averaging help?")
    say.narration("The GCN and the MLP have the same features, size, loss and seeds.")
    say.ask("Which of them solves more graphs?")
    contest.enter_network("gcn", averages=True)
    gain_table(study, names, "gcn", "mlp", "GCN minus MLP")
    say.insight(f"After {STEPS} steps, the GCN {outcome(study, names, 'gcn', 'mlp', 'the MLP')}")
    for reason in stand_in(study, names[0]):
        say.reason(reason)


def stand_in(study: Study, name: str) -> list[str]:
    """What is said if the GCN scores higher with every seed, and yet solves fewer graphs."""
    gcn, mlp = (np.array(study.facts[f"score_{key}"]) for key in ("gcn", "mlp"))
    if not (np.all(gcn > mlp) and gain(study, name, "gcn", "mlp").worse):
        return []
    return [
        f"""Yet on {name}, the GCN's score is higher with every seed: {gcn.mean():.3f} against
        {mlp.mean():.3f}. The score is only a stand-in for the clique's size."""
    ]


def searching(study: Study, contest: Contest) -> None:
    say = study.say
    names = list(contest.sets)
    say.section("greedy", "The simplest rival")
    say.slide("Do we need a start at all?")
    say.narration("""Greedy search begins with one node. Of the nodes that fit, it keeps adding the
        one with the most links to the rest. We try it from every node.""")
    say.ask("How many graphs does that solve?")
    contest.enter_greedy()
    say.above_bars(f"Graphs solved (%), with {STEPS} steps for each start")
    keys = {LABELS[key]: f"{key}/{STEPS}" for key in ("tuned", "mlp", "gcn")}
    rows = [["", *map(called, names)]]
    for label, key in (keys | {"greedy search": "greedy"}).items():
        rows.append([label, *(study.cell(f"{name}/{key}") for name in names)])
    say.table(rows)
    say.insight(f"The MLP {outcome(study, names, 'mlp', 'greedy', 'that search')}")
    say.figure("max_clique.png", contest_figure(study, names))


def answer(study: Study, names: Sequence[str]) -> None:
    solved = [f"{study.mean(f'{name}/greedy'):.0%} of {called(name)}" for name in names]
    reasons = [
        f"That search solves {listed(solved)}. Each network gets only one start.",
        f"""After {STEPS} steps, the MLP
            {outcome(study, names, "mlp", "tuned", "a tuned product of its inputs")}.""",
        f"The GCN {outcome(study, names, 'gcn', 'mlp', 'the MLP')}.",
        *stand_in(study, names[0]),
    ]
    finding = f"Our GCN {outcome(study, names, 'gcn', 'greedy', 'greedy search from every node')}"
    leads = [gain(study, name, "gcn", "greedy") for name in names]
    if all(lead.level or lead.delta <= 0 for lead in leads):
        finding = "Given a start at every node, greedy search matches or beats our GCN"
    study.answer(finding, reasons, READING)


def contest_figure(study: Study, names: Sequence[str]) -> Figure:
    caption = "A held-out graph is solved if the clique that we read off is a largest one."
    slide = demo.canvas("Graphs solved, by start and number of steps", caption)
    places = range(len(TEST_STEPS))
    styles = ["o:", "s:", "^:", "^--", "D-", "v-"]
    for ax, name in zip(slide.subplots(1, len(names), sharey=True), names):
        for (start, label), colour, style in zip(LABELS.items(), PALETTE, styles):
            scores = study.curve([f"{name}/{start}/{steps}" for steps in TEST_STEPS])
            ax.errorbar(places, *scores, fmt=style, color=colour, lw=4, ms=11, label=label)
        ax.axhline(100 * study.mean(f"{name}/greedy"), color="black", lw=3, label="greedy search")
        ax.set(title=called(name), xlabel="Replicator steps", ylim=(0, 102))
        ax.set_xticks(places, map(str, TEST_STEPS))
    slide.axes[0].set_ylabel("Graphs solved (%), ± 1 SD")
    slide.axes[0].legend(loc="lower right")
    return slide


def script(study: Study) -> None:
    training, sets = gather(study)
    names = list(sets)
    wall(study, sets)
    motzkin_straus(study)
    climb_by_hand(study)
    starts_by_hand(study)
    networks_by_hand(study, training, names[0])
    contest = Contest(study, training, sets)
    contest.enter_formula("even", lambda a: np.ones(len(a)))
    contest.enter_formula("degree", lambda a: a.sum(axis=1))
    contest.enter_formula("product", product)
    learning(study, contest, training)
    averaging(study, contest)
    searching(study, contest)
    answer(study, names)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("Can a GNN help with an NP-hard problem?", ["real"], full=False)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run("max-clique", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
