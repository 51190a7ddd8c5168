"""Can a GNN help with an NP-hard problem?

Maximum clique four ways: brute force, the Motzkin-Straus programme (1965), replicator dynamics
(Pelillo, 1999), and a GNN that learns where those start. Run `python -m companions.max_clique`.
"""

import sys
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from itertools import combinations, product
from typing import Any, TypeVar

import networkx as nx
import numpy as np
import scipy.sparse as sp
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.stats import rankdata
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import global_add_pool
from torch_geometric.utils import softmax

import cora_demo_stepwise as demo
from companions.common import Array, datasets
from companions.common.claims import cited, listed
from companions.common.learning import batch_of, descend, with_loops
from companions.common.study import Study, options, run
from cora_demo_stepwise import GREY, PALETTE, Sketch

T = TypeVar("T")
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


def climb(a: Array, start: Array, seed: int) -> list[list[int]]:
    """The clique that is found after each number of TEST_STEPS."""
    x = nudged(start, seed)
    m = regularized(a)
    cliques = []
    for more in np.diff(TEST_STEPS, prepend=0):
        x = replicator(m, x, int(more))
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


def untrained_starts(a: Array) -> dict[str, Array]:
    """The GNN's rivals. The last multiplies two of the GNN's own inputs."""
    degree, clustering, _ = node_features(a).T
    return {"even": np.ones(len(a)), "degree": degree, "product": degree * clustering}


def clique_batch(graphs: Sequence[Array]) -> Batch:
    """`batch.mix` is the GCN's Â, and `batch.m` is M = A + I/2."""
    examples = [datasets.Example(sp.csr_array(a), node_features(a), 0) for a in graphs]
    batch = batch_of(examples, demo.a_hat)
    batch.m = batch_of(examples, partial(with_loops, weight=0.5)).mix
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

    def total(x: Tensor) -> Tensor:
        return global_add_pool(x, batch.batch).index_select(0, batch.batch)

    x = replicator(batch.m, model(batch), steps, total)
    return global_add_pool(x * (batch.m @ x), batch.batch)


def train_starter(batch: Batch, steps: int, epochs: int, seed: int) -> Starter:
    """Maximize x'Mx after `steps` replicator steps. No clique is ever shown to the network."""
    settings = demo.Settings(epochs=epochs, weight_decay=0)
    with demo.seeded(seed):
        model = Starter()
        descend(model, lambda b: -objective_after(model, steps, b).mean(), [batch], settings)
    return model


def learned_starts(model: Starter, batch: Batch) -> list[Array]:
    """One start for each graph."""
    ends = batch.batch.bincount().cumsum(0)
    return np.split(model(batch).detach().double().numpy().ravel(), ends[:-1])


def rank_correlation(ours: Sequence[Array], theirs: Sequence[Array]) -> float:
    """Spearman's, as a mean over the graphs in which neither start is even."""
    pairs = [(rankdata(u.round(9)), rankdata(v.round(9))) for u, v in zip(ours, theirs)]
    found = [np.corrcoef(u, v)[0, 1] for u, v in pairs if u.std() and v.std()]
    return float(np.mean(found or [0]))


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
    study.say.note(
        f"Held out: {listed([f'{len(held)} graphs of {key}' for key, held in sets.items()])}. "
        f"In the last, a coin toss links each pair, and we plant a clique of {PLANTED}."
    )
    return training, sets


# ==== The lecture =================================================================================


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def wall(study: Study, sets: dict[str, list[Array]]) -> None:
    say = study.say
    g = nx.Graph([(0, 1), (1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4), (3, 5), (4, 5), (5, 6)])
    places = [(-1.3, 0.6), (0, 0.6), (0, -0.6), (1.3, 0.6), (1.3, -0.6), (2.5, 0), (3.7, 0)]
    largest = brute_force(nx.to_numpy_array(g))
    inside = dict.fromkeys(combinations(largest, 2), "")
    title = f"The largest, among {2 ** len(g)} subsets"
    say.section("wall", "Brute force, and its wall")
    say.slide("A clique is a set of nodes that are all linked")
    say.narration("Brute force tests every subset. No known method is always quick: it is NP-hard.")
    say.draw(Sketch(title, g.edges, places, np.isin(g, largest), [""] * len(g), inside))
    say.ask("At a billion subsets a second, how long would 60 nodes take?")
    small = [a for graphs in sets.values() for a in graphs if len(a) <= CAP]
    agree = sum(checked_size(a, brute_force(a)) == len(exact(a)) for a in small)
    years = 2**60 / 1e9 / (365.25 * 24 * 3600)
    say.insight(f"Each node doubles the subsets: 60 nodes take {years:.0f} years")
    say.reason("NetworkX's exact solver skips most subsets, so it is our referee.")
    say.reason(f"It agrees with brute force on {agree} of our {len(small)} small graphs.")


def path(title: str, x: Array) -> Sketch:
    return Sketch(title, PATH.edges, [(-0.9, 0), (0, 1.1), (0.9, 0)], x, scale=0.5)


def simplex(title: str, m: Array) -> Sketch:
    """x'Mx for each way to deal four quarters to the path. A corner has all on the nearest node."""
    deals = np.array([(left, top, 4 - left - top) for top in range(5) for left in range(5 - top)])
    scores = np.array([x @ m @ x for x in deals / 4])
    steps = [(u, v) for u, v in combinations(range(15), 2) if abs(deals[u] - deals[v]).sum() == 2]
    places = np.c_[(deals[:, 2] - deals[:, 0]) / 2, 0.82 * deals[:, 1]]
    return Sketch(title, steps, places, scores == scores.max(), [f"{s:.2f}" for s in scores])


def motzkin_straus(study: Study) -> None:
    say = study.say
    a = nx.to_numpy_array(PATH)
    say.section("smooth", "From subsets to a smooth problem")
    say.slide("Motzkin and Straus")
    say.narration("Spread one unit of mass x over the nodes. Draw two nodes by their mass.")
    points = {"A clique": np.array([2, 2, 0]) / 4, "No clique": np.array([1, 2, 1]) / 4}
    say.draw(*(path(f"{name}: {x @ a @ x:.2f}", x) for name, x in points.items()))
    say.formula("the chance that they are linked = x^T A x", "its maximum = 1 - {1}/{k}")
    say.idea("The maximum tells the size k of the largest clique")
    say.reason("But an x that is no clique can reach it too.")

    say.slide("Every x is a point of a triangle, the simplex")
    say.narration("A corner has all the mass on one node. Each point shows its score.")
    say.draw(
        path("The left peak", points["A clique"]),
        simplex("Under A: a ridge", a),
        simplex("Under M = A + I/2: two peaks", regularized(a)),
    )
    say.idea("With I/2 added, only cliques are peaks")
    say.reason("I/2 rewards mass that is gathered on few nodes.")


def climb_by_hand(study: Study) -> None:
    say = study.say
    m = regularized(nx.to_numpy_array(PATH))
    start = np.array([0.5, 0.3, 0.2])
    xs = {steps: replicator(m, start, steps) for steps in (0, 1, 3, 100)}
    linked = m @ start
    say.slide("Replicator dynamics")
    say.narration("In each step, a node's mass grows with the mass that it is linked to.")
    say.formula(
        "x_v ← {x_v (M x)_v}/{x^T M x}",
        f"top node: {{{start[1]:g} × {linked[1]:g}}}/{{{start @ linked:.3g}}} = {xs[1][1]:.2f}",
    )
    say.draw(*(path(f"Step {steps}: {x @ m @ x:.2f}", x) for steps, x in xs.items()))
    say.idea("Each step climbs, and the mass ends on a clique")
    tied = ", ".join(f"{mass:.1f}" for mass in replicator(m, np.ones(3) / 3, 1000))
    say.reason(f"An even start would stay tied, at {tied}, so we nudge every start.")
    say.reason("To read off a clique, visit the nodes by falling x, and keep each that fits.")


def dynamics(study: Study, graphs: Sequence[Array]) -> None:
    say = study.say
    say.section("dynamics", "Replicator dynamics")
    climb_by_hand(study)
    solved = []
    for i, a in enumerate(graphs):
        end = replicator(regularized(a), nudged(np.ones(len(a)), 0), 300)
        if len(decode(a.__getitem__, end)) == len(exact(a)):
            solved.append(i)
    a, hidden = planted(100, PLANTED, solved[0] if solved else 0)
    trace = [nudged(np.ones(len(a)), 0)]
    for _ in range(300):
        trace.append(replicator(regularized(a), trace[-1], 1))
    clique = decode(a.__getitem__, trace[-1])
    say.slide("On a graph with a planted clique")
    say.text(
        f"In 300 steps, the dynamics find a largest clique in {len(solved)} of the {len(graphs)} "
        f"generated graphs. The showcase is {'one of those solved' if solved else 'the first'}."
    )
    say.fact("found", f"{checked_size(a, clique)} nodes; the largest clique has {len(exact(a))}")
    say.insight(
        f"A clique's nodes feed each other: {trace[-1][clique].sum():.0%} of the mass ends there"
    )
    if len(clique) > PLANTED:
        say.reason(
            f"It is larger than the planted one: {len(np.intersect1d(clique, hidden))} of its "
            "nodes were planted, and the coin tosses happened to link the rest to all of those."
        )
    say.figure("replicator.png", dynamics_figure(a, np.array(trace), clique, bool(solved)))


GNN = str(TRAINING_STEPS[-1])
UNTRAINED = ("even", "degree", "product")
SHOWN_STEPS = (0, 1, 10, 100)
STARTS = {"even": "even", "degree": "degree", "product": "product", GNN: "GNN"}


def race(study: Study, name: str, graphs: list[Array], models: dict[int, list[Starter]]) -> None:
    """Record every start on one set, after each number of steps, as NAME/START/STEPS."""
    optima, seconds = timed(lambda: [len(exact(a)) for a in graphs])
    more = {"size": [np.mean(optima)] * study.seeds, "seconds": seconds / len(graphs)}
    study.record(f"{name}/exact", "exact (NetworkX)", np.ones((study.seeds, len(graphs))), **more)
    batch = clique_batch(graphs)
    untrained = [untrained_starts(a) for a in graphs]
    starts = {key: [[one[key] for one in untrained]] * study.seeds for key in untrained[0]}
    for steps, trained in models.items():
        starts[str(steps)] = [learned_starts(model, batch) for model in trained]
    study.facts[name] = {  # how much each GNN's starts are like the product
        steps: np.mean([rank_correlation(xs, starts["product"][0]) for xs in starts[steps]])
        for steps in map(str, models)
    }
    stepped = [replicator(regularized(a), x, 1) for a, x in zip(graphs, starts["product"][0])]
    study.facts[name]["like degree"] = [  # the product is, before a step and after it
        rank_correlation(xs, starts["degree"][0]) for xs in (starts["product"][0], stepped)
    ]

    def solve(xs: Sequence[Array], seed: int) -> Array:
        found = [[checked_size(a, c) for c in climb(a, x, seed)] for a, x in zip(graphs, xs)]
        return np.transpose(found)

    for start, by_seed in demo.progress(name, starts.items()):
        label = STARTS.get(start, f"GNN, trained through {start}")
        runs = [timed(partial(solve, xs, seed)) for seed, xs in zip(study.each_seed(), by_seed)]
        seconds = float(np.mean([seconds for _, seconds in runs])) / len(graphs)
        for steps, sizes in zip(TEST_STEPS, np.stack([sizes for sizes, _ in runs], axis=1)):
            more = {"size": sizes.mean(axis=1).tolist(), "seconds": seconds}
            study.record(f"{name}/{start}/{steps}", label, 1.0 * (sizes == optima), **more)


def table(study: Study, name: str, starts: dict[str, str]) -> None:
    """The percent solved optimally."""
    rows = [["steps", *map(str, SHOWN_STEPS)]]
    for start, label in starts.items():
        rows.append([label, *(study.cell(f"{name}/{start}/{steps}") for steps in SHOWN_STEPS)])
    study.say.table(rows)


def contest(study: Study, training: list[Array], sets: dict[str, list[Array]]) -> None:
    say = study.say
    say.section("gnn", "A GNN that learns where to start")
    say.slide("A GNN proposes the start")
    say.narration(
        f"It is given each node's degree and clustering. On {len(training)} graphs of "
        f"{next(iter(sets))} it learns to raise the score after {GNN} steps, and never sees a "
        "clique. Its rivals need no training:"
    )
    say.fact("even", "the same mass on every node")
    say.fact("degree", "in proportion to degree")
    say.fact("product", "in proportion to degree times clustering")
    say.text("A result is the percent of held-out graphs in which a largest clique is found.")
    train = partial(train_starter, clique_batch(training))
    models = {}
    for steps in demo.progress("training", TRAINING_STEPS):
        models[steps] = [train(steps, study.size(5, 100, 100), s) for s in study.each_seed()]
    for name, graphs in sets.items():
        say.slide(f"On {name}")
        say.text(f"Percent of {len(graphs)} held-out graphs that are solved.")
        say.ask("Which start wins, and after how many steps?")
        race(study, name, graphs, models)
        table(study, name, STARTS)
        conclude(study, name)
    say.figure("max_clique.png", contest_figure(study, list(sets)))
    what_it_learned(study, next(iter(sets)))


def best(study: Study, name: str, starts: Iterable[str]) -> str:
    """The key of these starts' highest cell in the table; of equals, the one with fewest steps."""
    return max((f"{name}/{start}/{n}" for n in SHOWN_STEPS for start in starts), key=study.mean)


def in_words(study: Study, key: str) -> str:
    steps = key.split("/")[-1]
    when = {"0": "with no step", "1": "after 1 step"}.get(steps, f"after {steps} steps")
    return f"the {study.results[key]['label']} start {when}"


def conclude(study: Study, name: str) -> None:
    """Name the winner: the GNN at its best meets the untrained starts at theirs."""
    say = study.say
    ours = best(study, name, [GNN])
    theirs = best(study, name, UNTRAINED)
    winner = max(theirs, ours, key=study.mean)
    lead = study.lead(ours, theirs)
    from_even = study.lead(f"{name}/{GNN}/100", f"{name}/even/100")
    for rival, steps in product(("degree", "product"), (1, 100)):
        study.lead(f"{name}/{GNN}/{steps}", f"{name}/{rival}/{steps}")
    study.lead(f"{name}/product/0", f"{name}/{GNN}/100")
    study.lead(f"{name}/product/1", f"{name}/degree/1")
    say.lead("the GNN's best, vs the others' best", lead)
    say.lead("the GNN vs even, after 100 steps", from_even)
    wins = "wins" if lead.clear else "is highest, but not clearly"
    say.insight(f"{in_words(study, winner).replace('the', 'The', 1)} {wins}")
    if from_even.delta < 0:
        say.reason(f"The GNN trails the even start{'' if from_even.worse else ', if not clearly'}.")
    say.reason(
        f"An exact solver takes {1000 * study.results[f'{name}/exact']['seconds']:.0f} ms a graph."
    )


def what_it_learned(study: Study, name: str) -> None:
    """Judged against the rival that has the same inputs."""
    say = study.say
    over_degree = study.lead(f"{name}/{GNN}/1", f"{name}/degree/1")
    over_product = study.lead(f"{name}/{GNN}/1", f"{name}/product/1")
    product_over_degree = study.lead(f"{name}/product/1", f"{name}/degree/1")
    step = study.lead(f"{name}/product/1", f"{name}/product/0")
    say.slide(f"What has the GNN learned? On {name}")
    say.lead("GNN vs degree, after 1 step", over_degree)
    say.lead("GNN vs product, after 1 step", over_product)
    say.lead("the product after 1 step, vs none", step)
    study.conclude(
        f"After one step the GNN {over_degree.versus('degree')}",
        "It uses clustering, which a plain product does untrained",
        over_degree.better and product_over_degree.better and not over_product.better,
    )
    say.reason(f"Its rank correlation with the product is {study.facts[name][GNN]:.2f}.")
    before, after = study.facts[name]["like degree"]
    if step.worse and after > before and study.lead(f"{name}/product/0", f"{name}/degree/0").better:
        say.reason(
            "One step lowers the product because M x favours hubs, and degree is the worse guide: "
            f"their rank correlation goes from {before:.2f} to {after:.2f}."
        )


def answer(study: Study, names: Sequence[str]) -> None:
    rivals = {name: best(study, name, UNTRAINED) for name in names}
    leads = {name: study.lead(best(study, name, [GNN]), rivals[name]) for name in names}
    helped = [name for name, lead in leads.items() if lead.better]
    if helped:
        finding = f"Yes, on {listed(helped)}"
    elif any(lead.worse for lead in leads.values()):
        finding = "Not here: a start that needs no training does better"
    else:
        finding = "Not clearly, on these graphs"
    reasons = ["The GNN at its best, against the best start that needs no training:"]
    reasons += [f"{name}, {in_words(study, rivals[name])}: {cited(leads[name])}." for name in names]
    study.answer(finding, reasons, READING)


def ablation(study: Study, names: Sequence[str]) -> None:
    say = study.say
    say.section("ablation", "Training steps against test steps")
    for name in names:
        say.slide(f"Training through the dynamics, on {name}")
        say.narration("The same GNN, trained through more or fewer steps: a row for each number.")
        say.ask("Does it pay?")
        table(study, name, {str(steps): f"through {steps}" for steps in TRAINING_STEPS})
        lead = study.lead(f"{name}/{GNN}/1", f"{name}/0/1")
        like = study.facts[name]
        study.conclude(
            f"After one step, training through {GNN} {lead.effect}",
            "More steps in training bring the start nearer to the product",
            lead.better and like[GNN] > like["0"] + 0.1,
        )
        say.reason(
            f"The rank correlation with the product goes from {like['0']:.2f} to {like[GNN]:.2f}."
        )


def dynamics_figure(a: Array, trace: Array, clique: list[int], solved: bool) -> Figure:
    which = "one of those that they solve" if solved else "which they do not solve"
    caption = f"A generated G(100, 1/2) with a planted clique of {PLANTED}, {which}."
    slide = demo.canvas("Replicator dynamics gather the mass on a clique", caption)
    left, right = slide.subplots(1, 2)
    others = np.delete(np.arange(len(a)), clique)
    places = nx.shell_layout(nx.empty_graph(len(a)), [clique, others.tolist()])
    g = nx.from_numpy_array(a)
    for edges, width, colour in ((g.edges, 0.2, GREY), (g.subgraph(clique).edges, 2, PALETTE[5])):
        lines = [(places[u], places[v]) for u, v in edges]
        left.add_collection(LineCollection(lines, linewidths=width, colors=colour))
    colours = [PALETTE[5] if v in clique else GREY for v in g]
    left.scatter(*np.transpose([places[v] for v in g]), s=110, c=colours, zorder=3)
    left.set(
        title=f"The clique of {len(clique)}, in its graph", xticks=[], yticks=[], frame_on=False
    )
    right.plot(trace[:, others], color=GREY)
    right.plot(trace[:, clique], color=PALETTE[5], linewidth=3)
    right.set(title="Mass on each node", xlabel="Step")
    return slide


def contest_figure(study: Study, names: Sequence[str]) -> Figure:
    caption = "Held-out graphs. The product is degree times clustering, untrained."
    slide = demo.canvas("Where to start, and for how many steps?", caption)
    places = range(len(TEST_STEPS))
    for ax, name in zip(slide.subplots(1, len(names), sharey=True), names):
        for (start, label), colour, style in zip(
            STARTS.items(), PALETTE, ["o:", "s--", "^-", "D-"]
        ):
            scores = study.curve([f"{name}/{start}/{steps}" for steps in TEST_STEPS])
            ax.errorbar(places, *scores, fmt=style, color=colour, lw=4, ms=11, label=label)
        ax.set(title=name, xlabel="Replicator steps", ylim=(0, 102))
        ax.set_xticks(places, map(str, TEST_STEPS))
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
    answer(study, list(sets))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("Can a GNN help with an NP-hard problem?", ["real"], full=False)
    parser.set_defaults(mirror=datasets.TU_ADDRESS)
    return run("max-clique", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
