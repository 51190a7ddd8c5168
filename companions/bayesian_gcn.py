"""What if the edges are wrong?

The Bayesian GCN of Zhang, Pal, Coates and Üstebay (2019) takes the observed graph for one draw
from a block model. It fits that model, starting from a GCN's predictions, and averages its own
predictions over graphs drawn from it. Run `python -m companions.bayesian_gcn`.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.special import softmax
from torch import Tensor

import cora_demo_stepwise as demo
from companions.common import Array, Matrix, datasets
from companions.common.claims import WORTH_CLAIMING, cited, verdict
from companions.common.learning import fit
from companions.common.study import Study, options, run
from cora_demo_stepwise import Graph, Grid, Sketch, listed

PAPER = (
    "Zhang, Pal, Coates and Üstebay (2019): a Bayesian graph convolutional network (GCN) needs "
    "fewer labels, is more robust to wrong edges, and knows when it is unsure."
)
READING = [
    "Zhang et al., Bayesian graph convolutional neural networks for semi-supervised classification",
    "Airoldi, Blei, Fienberg and Xing, Mixed membership stochastic blockmodels",
]
TARGETS = 300  # test nodes that an attack aims at
NAMES = {
    "none": "MLP",  # the same network with no edges
    "gcn": "GCN",
    "dropout": "GCN, dropout averaged",
    "smoothed": "smoothed GCN",
    "rescaled": "rescaled GCN",
    "unfitted": "Bayesian GCN, no fit",
    "bayesian": "Bayesian GCN",
}
DELTA = 1e-4  # the chance of a link between different communities
RHO = 1e-3  # the rate of the Gamma prior on phi and theta


class Schedule(NamedTuple):
    """The authors' schedule, except for the share of non-edges: theirs is 1%."""

    observed: int = 200  # epochs on the observed graph
    drawn: int = 100  # further epochs, each on a fresh graph
    averaged: int = 60  # the last epochs, whose predictions are averaged
    refit: int = 20  # epochs between fits of the block model
    steps: int = 200  # steps in each fit
    non_edges: float = 0.001  # the share that a step samples to update the strengths


# ==== The block model =============================================================================


class BlockModel:
    """Node a acts in community k with chance pi_ak. Two nodes acting in the same k link with
    chance beta_k, and in different ones with chance DELTA. phi and theta are pi and
    (1 - beta, beta) before they are scaled to sum to 1.
    """

    def __init__(self, a: Matrix, memberships: Array):
        """Start from these memberships, and from the edge density inside each community."""
        self.linked = a.astype(bool).toarray()
        self.edges = np.array(a.nonzero())  # both directions
        self.phi = memberships.astype(np.float32) + 1e-6
        self.pi = self.phi / self.phi.sum(axis=1, keepdims=True)
        community, k = memberships.argmax(axis=1), memberships.shape[1]
        sizes, (u, v) = np.bincount(community, minlength=k), community[self.edges]
        links = np.bincount(u[u == v], minlength=k) / 2
        # As counts of pairs, theta has the scale of its gradient, and the steps are stable.
        self.theta = np.c_[sizes * (sizes - 1) / 2 - links, links] + [1, DELTA]

    @property
    def beta(self) -> Array:
        return self.theta[:, 1] / self.theta.sum(axis=1)

    def pair_terms(self, a: Array, b: Array, y: int) -> tuple[Array, Array, Array, float]:
        """For pairs that are linked (y = 1) or not: pi_a / Z, pi_a pi_b / Z, p and q.

        p_k and q are the chances of y within community k and across communities, and the
        pair's likelihood is Z = q + sum_k (p_k - q) pi_ak pi_bk.
        """
        p, q = (self.beta, DELTA) if y else (1 - self.beta, 1 - DELTA)
        pi, gap = self.pi, (p - q).astype(np.float32)
        own = pi.take(a, axis=0)
        both = own * pi.take(b, axis=0)
        z = (q + both @ gap)[:, None]
        return own / z, both / z, p, q

    def phi_gradient(self, a: Array, b: Array, y: int, weight: Array) -> Array:
        """phi times the gradient of sum(weight log Z_ab), at the first node of each pair."""
        own, both, p, q = self.pair_terms(a, b, y)
        collect = sp.csc_array((weight, a, np.arange(len(a) + 1)), shape=(len(self.phi), len(a)))
        return collect @ (q * own + (p - q).astype(np.float32) * both - self.pi.take(a, axis=0))

    def theta_gradient(self, a: Array, b: Array, y: int) -> Array:
        """theta times the gradient of sum(log Z_ab)."""
        _, both, p, _ = self.pair_terms(a, b, y)
        inside = p * (np.ones(len(a), np.float32) @ both)  # pairs that community k accounts for
        return inside[:, None] * (np.eye(2)[y] - np.c_[1 - self.beta, self.beta])

    def non_edges(self, a: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Give each of these nodes a random partner, and keep the pairs that are not linked."""
        b = rng.integers(len(self.phi), size=len(a))
        keep = ~self.linked[a, b] & (a != b)
        return a[keep], b[keep]

    def fit(self, steps: int, share: float, rng: np.random.Generator) -> None:
        """Climb the log posterior over all edges and a reweighted sample of the non-edges."""
        n, (u, v) = len(self.phi), self.edges
        once, tries = self.edges[:, u < v], max(1000, round(share * n * n / 2))
        for t in range(10_000, 10_000 + steps):
            half_step = 0.5 / np.sqrt(1024 + t)
            nodes = rng.choice(n, min(500, n), replace=False)
            is_chosen = np.bincount(nodes, minlength=n) > 0
            theirs = np.flatnonzero(is_chosen[u])  # the edges that leave those nodes
            climb = self.phi_gradient(u[theirs], v[theirs], 1, np.ones(len(theirs)))
            a, b = self.non_edges(nodes.repeat(10), rng)  # a try stands for n / 10 partners
            climb += self.phi_gradient(a, b, 0, np.full(len(a), n / 10))
            phi = self.phi[nodes]
            phi = abs(phi + half_step * (climb[nodes] - RHO * phi))
            self.phi[nodes] = phi
            self.pi[nodes] = phi / phi.sum(axis=1, keepdims=True)
            a, b = self.non_edges(rng.integers(n, size=tries), rng)
            climb = self.theta_gradient(once[0], once[1], 1)
            climb += n * n / 2 / tries * self.theta_gradient(a, b, 0)
            self.theta = abs(self.theta + half_step * (climb - RHO * self.theta))

    def draw(self, rng: np.random.Generator) -> Matrix:
        """A graph: each pair links with chance beta_k inside a community, else with DELTA."""
        community = self.phi.argmax(axis=1)
        anywhere = random_pairs(np.arange(len(community)), DELTA, rng)
        edges = [anywhere[:, community[anywhere[0]] != community[anywhere[1]]]]
        for k, strength in enumerate(self.beta):
            edges.append(random_pairs(np.flatnonzero(community == k), strength, rng))
        return demo.adjacency(np.concatenate(edges, axis=1), len(community))


def random_pairs(nodes: Array, chance: float, rng: np.random.Generator) -> Array:
    """Each pair of these nodes with this chance, without visiting every pair: [2, pairs]."""
    cells = len(nodes) ** 2
    chosen = rng.choice(cells, rng.binomial(cells, chance), replace=False, shuffle=False)
    i, j = np.divmod(chosen, max(1, len(nodes)))
    return nodes[np.array([i[i < j], j[i < j]])]


# ==== The models ==================================================================================


def predict(graph: Graph, plan: Schedule, seed: int, kind: str) -> tuple[Array, Matrix]:
    """One kind of model's class probabilities, and the last graph that it learned from."""
    rng = np.random.default_rng([seed, 1])
    epochs = plan.observed + plan.drawn
    settings = demo.Settings(epochs=epochs, width=16, dropout=0.5, weight_decay=0)
    x = demo.tensor(datasets.row_normalized(graph.x), dense_up_to=0)
    rows = torch.tensor(graph.split.train)
    labels = torch.tensor(graph.y[graph.split.train])
    with demo.seeded(seed):
        model = demo.GCN(x.shape[1], len(graph.classes), settings)
    first = next(model.parameters())
    first.register_hook(lambda gradient: gradient + 5e-4 * first.detach())  # decay, here only

    @torch.no_grad()
    def probabilities(mix: Tensor, dropout: bool) -> Array:
        logits = model.train(dropout)(x, mix)
        model.train()
        return logits.softmax(dim=1).numpy()

    def loss() -> Tensor:
        return F.cross_entropy(model(x, mix)[rows], labels)

    a = Matrix(graph.a.shape) if kind == "none" else graph.a
    mix = observed = demo.tensor(demo.a_hat(a), dense_up_to=0)
    samples = []
    for epoch in fit(model, loss, settings):
        if epoch > epochs - plan.averaged:
            samples.append(probabilities(mix, dropout=True))
        if kind in ("unfitted", "bayesian") and plan.observed <= epoch < epochs:
            if (epoch - plan.observed) % plan.refit == 0:
                blocks = BlockModel(graph.a, probabilities(observed, dropout=False))
                blocks.fit(plan.steps if kind == "bayesian" else 0, plan.non_edges, rng)
            a = blocks.draw(rng)
            mix = demo.tensor(demo.a_hat(a), dense_up_to=0)  # for the next epoch
    own = probabilities(observed, dropout=False)
    if kind == "smoothed":
        return np.sum([0.9**k * demo.smooth(own, a, k) for k in range(11)], axis=0), a
    return (own if kind in ("none", "gcn") else np.mean(samples, axis=0)), a


def with_labels(graph: Graph, per_class: int, seed: int) -> Graph:
    """Keep this many of each class's training labels. The test nodes stay the same."""
    nodes = np.random.default_rng([seed, 2]).permutation(graph.split.train)
    kept = demo.first_per_class(nodes, graph.y, [per_class] * len(graph.classes))
    return replace(graph, split=graph.split._replace(train=np.sort(kept)))


def attacked(a: Matrix, y: Array, targets: Array, seed: int) -> Matrix:
    """Half of each target's edges, rounded up, move to random nodes of other classes."""
    rng = np.random.default_rng([seed, 3])
    changed = a.tolil()
    for v in targets:
        neighbours = a[[v]].indices
        half = (len(neighbours) + 1) // 2
        for u in rng.permutation(neighbours)[:half]:
            other = rng.choice(np.flatnonzero((y != y[v]) & (y >= 0)))
            changed[u, v] = changed[v, u] = 0
            changed[other, v] = changed[v, other] = 1
    return sp.csr_array(changed)


def rescaled(probabilities: Array, confidence: float) -> Array:
    """Temperature scaling: multiply the logits by the factor that gives this mean confidence."""
    logits = np.log(np.maximum(probabilities.astype(float), 1e-12))
    factor = brentq(lambda f: softmax(f * logits, axis=1).max(axis=1).mean() - confidence, 0, 1e6)
    return softmax(factor * logits, axis=1)


def log_loss(probabilities: Array, y: Array) -> Array:
    """For each node, -log of the probability given to the right class."""
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y].astype(float), 1e-12))


def miscalibration(probabilities: Array, y: Array) -> Array:
    """Each node's part in the calibration error, over ten equal groups by confidence."""
    confidence = probabilities.max(axis=1).astype(float)
    gaps = (probabilities.argmax(axis=1) == y) - confidence
    for group in np.array_split(confidence.argsort(kind="stable"), 10):
        gaps[group] *= np.sign(gaps[group].mean())
    return gaps


# ==== The lecture =================================================================================


def train(study: Study, kind: str, condition: str, tasks: list[Graph], plan: Schedule) -> Array:
    """Show a model that gets one task for each seed. Returns [seeds, test nodes, classes]."""
    test = tasks[0].split.test
    seeds = demo.progress("training", study.each_seed())
    runs = np.array([predict(task, plan, seed, kind)[0][test] for seed, task in zip(seeds, tasks)])
    correct = runs.argmax(axis=2) == tasks[0].y[test]
    study.record(f"{kind}_{condition}", NAMES[kind], 1.0 * correct)
    study.show(f"{kind}_{condition}")
    return runs


def contest(study: Study, condition: str, tasks: list[Graph], plan: Schedule) -> dict[str, Array]:
    """Show the Bayesian GCN against the MLP and the GCN. Returns their probabilities."""
    runs = {
        kind: train(study, kind, condition, tasks, plan) for kind in ("none", "gcn", "bayesian")
    }
    gains = {k: study.claim(f"bayesian_{condition}", f"{k}_{condition}") for k in ("none", "gcn")}
    for kind, gain in gains.items():
        study.say.lead(f"Bayesian GCN minus {NAMES[kind]}", gain)
    rival = max("gcn", "none", key=lambda kind: study.mean(f"{kind}_{condition}"))  # the stronger
    study.say.insight(f"The Bayesian GCN {gains[rival].versus(f'the {NAMES[rival]}')}")
    return runs


def sketch(title: str, a: Matrix, values: Array, around: int = -1, circle: bool = False) -> Sketch:
    """A graph on the toy's nodes, with the edges around one of them drawn thick."""
    angles = np.pi / 3 * np.array([0, 2, 4, 1, 3, 5])
    right = 1.15 * np.c_[1.6 - np.cos(angles), np.sin(angles)]
    if circle:  # edges between the two rings would pass behind nodes
        angles = np.pi / 6 * (np.array([0, 2, 3, 1, 4, 5]) - 2.5)
        right = 2.2 * np.c_[np.cos(angles), np.sin(angles)]
    places = np.r_[right * [-1, 1], right]
    edges = np.transpose(sp.triu(a).nonzero()).tolist()
    thick = [edge for edge in edges if around in edge]
    return Sketch(title, edges, places, values, range(12), thick, marked="the blue nodes")


def by_hand(study: Study) -> None:
    say = study.say
    rng = np.random.default_rng(0)
    belief = demo.smooth(demo.WORD, demo.TOY_A, 1)  # a GCN with one layer, and a weight of 1
    blocks = BlockModel(demo.TOY_A, np.c_[belief, 1 - belief].clip(min=0.01))
    blocks.fit(200, 1, rng)
    sides = np.where(blocks.phi.argmax(axis=1) == 0, 1, -1)
    say.section("hand", "The block model, on a toy graph")
    say.slide("A block model describes how a graph came about")
    say.narration(f"""A GCN trusts every edge. To allow for wrong ones, suppose that the nodes form
        communities, or blocks, and that each pair was linked at random: between communities,
        with a probability of only {DELTA}.""")
    chances = Grid("Rounded probabilities", np.where(np.eye(2), blocks.beta, DELTA))
    say.draw(sketch("Two communities", demo.TOY_A, sides), chances)
    say.idea("The probability of an edge depends only on its ends' communities")

    say.slide("The communities come from a GCN")
    say.narration("""We train a GCN, and take each predicted class as a community. Then we fit the
        model: we adjust the communities to raise their posterior probability, given A.""")
    start = sketch("The start: a GCN's probability of the left topic", demo.TOY_A, belief - 0.5)
    say.draw(replace(start, labels=[f"{p:.2f}" for p in belief]))
    say.formula("p(communities | A) ∝ p(A | communities) × p(communities)")
    say.idea("The communities start as the GCN's own predictions")

    say.slide("Draw new graphs from the fitted model")
    say.narration("""Blue nodes have a word that marks the left topic, and node 1 lacks it. In each
        drawn graph, node 1 has new neighbours, and averages the word with the weights of Â.""")
    draws = [blocks.draw(rng) for _ in range(3)]
    values = [round(float(demo.smooth(demo.WORD, a, 1)[1]), 2) for a in draws]
    say.draw(*(sketch(f"Node 1 gets {v:.2f}", a, demo.WORD, 1) for a, v in zip(draws, values)))
    terms = " + ".join(f"{value:.2f}" for value in values)
    say.formula(f"({terms}) / 3 = {np.mean(values):.2f}")
    say.idea("The Bayesian GCN averages its predictions over drawn graphs")


def drawn_graphs(study: Study, graph: Graph, plan: Schedule) -> None:
    say = study.say
    say.section("draws", "What does a drawn graph look like?")
    say.slide("How much of the observed graph does a draw keep?")
    say.narration(f"We fit the block model to {graph.name}, and draw one new graph from it.")
    say.ask("What share of the drawn edges will be real citations?")
    _, drawn = predict(graph, plan, study.seed, "bayesian")
    for name, g in {"observed": graph, "drawn": replace(graph, a=drawn)}.items():
        within = f", and {g.homophily.share:.0%} of them stay within a topic" if g.homophily else ""
        say.fact(name, f"It has {g.a.nnz // 2:,} edges{within}.")
    study.facts["real_share"] = real = (drawn * graph.a).nnz / max(drawn.nnz, 1)
    say.insight(f"In this draw, {real:.1%} of the edges are real citations")
    say.reason("A block model records each paper's community, and not which papers it cites.")
    say.figure("drawn_graph.png", drawn_figure(graph, drawn))


def few_labels(study: Study, graph: Graph, plan: Schedule, counts: list[int]) -> dict[str, Array]:
    """Returns the probabilities with the first of these counts."""
    say = study.say
    say.section("labels", "Does a Bayesian GCN need fewer labels?")
    say.slide("We train one network in three ways")
    say.narration(f"All three have the same size, and get {plan.observed + plan.drawn} epochs.")
    say.fact("MLP", "It uses each paper's words, and no edges.")
    say.fact("GCN", "It also uses the observed graph.")
    say.fact("Bayesian GCN", f"It is the GCN, with drawn graphs in its last {plan.drawn} epochs.")
    say.text(f"""The Bayesian GCN restarts its communities every {plan.refit} epochs, from its
        latest predictions. It averages its last {plan.averaged} predictions, with dropout on.""")
    runs = []
    for n in counts:
        tasks = [with_labels(graph, n, seed) for seed in study.each_seed()]
        say.slide(f"With {n} labels per class")
        if len(tasks[0].split.train) < len(graph.split.train):
            say.text(f"Each seed keeps a random {n} of each class's training labels.")
        else:
            say.text("These are all of the training labels, so every seed uses the same ones.")
        say.ask("Can drawn graphs beat the real one?")
        runs.append(contest(study, f"{n}_0", tasks, plan))
    return runs[0]


def controls(study: Study, graph: Graph, plan: Schedule, per_class: int) -> None:
    say = study.say
    condition = f"{per_class}_0"
    tasks = [with_labels(graph, per_class, seed) for seed in study.each_seed()]
    gcn = f"gcn_{condition}"
    bayesian = f"bayesian_{condition}"
    say.slide(f"With {per_class} labels per class, is averaging over dropout enough?")
    say.text("We average the GCN's last predictions in the same way, but we draw no graphs.")
    study.show(gcn)
    say.ask("Will that gain as much as the Bayesian GCN did?")
    train(study, "dropout", condition, tasks, plan)
    averaging = study.claim(f"dropout_{condition}", gcn)
    say.lead("Dropout averaged minus GCN", averaging)
    say.insight(f"Averaging over dropout {averaging.effect}")

    say.slide(f"With {per_class} labels per class, is more averaging on the real graph enough?")
    say.text("We add up the GCN's probabilities after k = 0 to 10 rounds of Â, with weights 0.9^k.")
    study.show(gcn)
    say.ask("Will that reach the Bayesian GCN?")
    train(study, "smoothed", condition, tasks, plan)
    beyond = study.claim(bayesian, f"smoothed_{condition}")
    study.show(bayesian, f"smoothed_{condition}")
    say.insight(f"The Bayesian GCN {beyond.versus('a smoothed GCN')}")

    say.slide(f"With {per_class} labels per class, does the fit matter?")
    say.text("We skip the fit, so the communities are just the GCN's own predictions.")
    study.show(gcn)
    say.ask("How much of the gain is left?")
    train(study, "unfitted", condition, tasks, plan)
    study.show(bayesian)
    start = study.claim(f"unfitted_{condition}", gcn)
    fitting = study.claim(bayesian, f"unfitted_{condition}")
    say.lead("No fit minus GCN", start)
    say.lead("Fit minus no fit", fitting)
    gain = study.claim(bayesian, gcn)
    if gain.better and not fitting.clear and start.delta > fitting.delta:
        say.insight(f"On average, most of the {gain.points} remain without the fit")
        say.reason("These runs do not show that the fit adds anything.")
    else:
        say.insight(f"Fitting the block model {fitting.effect}")


def wrong_edges(study: Study, graph: Graph, plan: Schedule, shares: list[int]) -> None:
    say = study.say
    tasks = {seed: with_labels(graph, 20, seed) for seed in study.each_seed()}
    topics = np.repeat([1, 0], 6)
    sides = 2 * topics - 1
    rewired = demo.rewired(demo.TOY_A, 0.5, 0)
    say.section("noise", "Is it more robust to wrong edges?")
    say.slide("Rewiring makes some of the edges random")
    say.narration("We pick pairs of edges and swap their ends. We use 20 labels per class.")
    ring = partial(sketch, values=sides, circle=True)
    say.draw(ring("Observed", demo.TOY_A), ring("Half rewired", rewired))
    say.idea("Every node keeps its degree, but more edges join different topics")
    for share in shares:
        say.slide(f"With {share}% of the edges rewired")
        say.ask("Which of the three models will do best?")
        noisy = [replace(t, a=demo.rewired(t.a, share / 100, seed)) for seed, t in tasks.items()]
        contest(study, f"20_{share}", noisy, plan)

    say.slide("An attack aims at chosen nodes")
    say.narration("The attacker moves half of a target's edges, rounded up, to other topics.")
    after = attacked(demo.TOY_A, topics, np.array([1]), 0)
    say.draw(ring("Observed", demo.TOY_A, around=1), ring("Attacked", after, around=1))
    say.idea("Node 1 now averages with the wrong topic too")
    targets = np.sort(np.random.default_rng(0).permutation(graph.split.test)[:TARGETS])
    say.slide(f"With {len(targets)} test papers attacked")
    say.ask("We score only the attacked papers. Will drawn graphs protect them?")
    aimed = []
    for seed, task in tasks.items():
        a = attacked(graph.a, graph.y, targets, seed)
        aimed.append(replace(task, a=a, split=task.split._replace(test=targets)))
    contest(study, "20_attack", aimed, plan)


def calibration(study: Study, runs: dict[str, Array], y: Array) -> str:
    """Returns the verdict on the claim."""
    say = study.say
    say.section("doubt", "Does it know when it is unsure?")
    say.slide("Two ways to judge a model's probabilities")
    say.narration("""A model is 60% confident of five yes-or-no predictions, and four are right.
        On real data, we group the test papers by confidence, and judge each group like this.""")
    row = np.c_[1.2 * np.arange(5), np.zeros(5)]
    truth = np.array([0.6, 0.6, 0.6, 0.6, 0.4])
    title = "The probability given to the true class"
    say.draw(Sketch(title, [], row, truth - 0.5, truth, marked="a right answer"))
    say.formula("calibration error = |accuracy - confidence| = |0.8 - 0.6| = 0.2")
    say.formula(f"log loss = -(4 log 0.6 + log 0.4) / 5 = {-np.log(truth).mean():.2f}")
    say.idea("Better probabilities have a lower calibration error and a lower log loss")

    confidences = runs["bayesian"].max(axis=2).mean(axis=1)
    sharpened = np.array([rescaled(p, c) for p, c in zip(runs["gcn"], confidences)])
    models = {"gcn": runs["gcn"], "rescaled": sharpened, "bayesian": runs["bayesian"]}
    sureness = [demo.percent(ps.max(axis=2).mean(axis=1)) for ps in models.values()]
    header = [["", *(NAMES[kind] for kind in models)], ["mean confidence (%)", *sureness]]
    verdicts = []
    for key, cost in {"calibration_error": miscalibration, "log_loss": log_loss}.items():
        measure = key.replace("_", " ")
        say.slide(f"Is its {measure} lower than the GCN's?")
        say.text("""We use the real edges and 20 labels per class. As a control, we rescale the
            GCN's logits until it is as confident as the Bayesian GCN.""")
        say.ask("Which of the three will be lowest?")
        costs = {kind: np.array([cost(p, y) for p in ps]) for kind, ps in models.items()}
        study.facts[key] = {kind: c.mean(axis=1).tolist() for kind, c in costs.items()}
        cells = [demo.percent(c.mean(axis=1)) for c in costs.values()]
        say.table([*header, [f"{measure} x 100", *cells]])
        saved = {}
        for rival in ("gcn", "rescaled"):
            saving = demo.compare(-costs["bayesian"], -costs[rival])
            saved[rival] = study.keep(f"bayesian_{key}", f"{rival}_{key}", saving, WORTH_CLAIMING)
            say.lead(f"{NAMES[rival]} minus Bayesian GCN", saved[rival])
        say.insight(f"On {measure}, the Bayesian GCN {saved['gcn'].versus('the GCN')}")
        if saved["gcn"].better and not saved["rescaled"].better:
            say.reason("No clear gain remains once the GCN is rescaled to the same confidence.")
        unclear = "too noisy to judge" if saved["rescaled"].wide else "level"
        verdicts.append(f"{saved['rescaled'].choose('better', 'worse', unclear)} on {measure}")
    return f"Against a rescaled GCN, it is {' and '.join(verdicts)}."


def answer(study: Study, per_class: int, shares: Sequence[int], doubt: str) -> None:
    def gain(condition: str, rival: str) -> demo.Comparison:
        return study.claim(f"bayesian_{condition}", f"{rival}_{condition}")

    damage = {f"20_{n}": f"with {n}% rewired" for n in shares} | {"20_attack": "under our attack"}
    verdicts: dict[str, list[str]] = {}
    for condition, name in damage.items():
        verdicts.setdefault(verdict(gain(condition, "gcn")).split(":")[0], []).append(name)
    robustness = ", and ".join(f"{word} {listed(names)}" for word, names in verdicts.items())
    gcn, mlp = (gain(f"20_{shares[-1]}", rival) for rival in ("gcn", "none"))
    few, smoothed = (gain(f"{per_class}_0", rival) for rival in ("gcn", "smoothed"))
    lines = [
        f"The paper's claim, that it is more robust than a GCN, {robustness}.",
        f"With {shares[-1]}% rewired, against a GCN: {cited(gcn)}.",
        f"The same, against an MLP: {cited(mlp)}.",
        f"With {per_class} labels per class, against a GCN: {cited(few)}.",
        f"The same, against a smoothed GCN: {cited(smoothed)}.",
    ]
    results = f"{gcn.versus('a GCN')}, and {mlp.versus('an MLP')}"
    finding = f"With {shares[-1]}% of the edges rewired, the Bayesian GCN {results}"
    study.answer(finding, [*lines, doubt], READING)


def drawn_figure(graph: Graph, drawn: Matrix) -> Figure:
    where = demo.map_of(graph)
    caption = f"The same {len(where.nodes):,} papers, by topic. The drawn edges are longer."
    slide = demo.canvas("The same communities, with other edges", caption)
    graphs = {"Observed": where.a, "Drawn from the block model": drawn[where.nodes][:, where.nodes]}
    for ax, (name, a) in zip(slide.subplots(1, 2), graphs.items()):
        where._replace(a=a).paint(ax, demo.class_key(graph), graph.y, size=0.77)
        ax.set_title(name)
    return slide


def script(study: Study) -> None:
    say = study.say
    graph = datasets.citations(study, "Cora")
    plan = study.size(Schedule(40, 10, 6, 5, 10), Schedule(), Schedule(non_edges=0.01))
    counts = study.size([20, 5], [20, 10, 5], [20, 10, 5])
    shares = study.size([75], [50, 75], [25, 50, 75])
    if not study.args.full:
        say.note(f"Our fit samples {plan.non_edges:.1%} of the non-edges. With --full it takes 1%.")
    by_hand(study)
    drawn_graphs(study, graph, plan)
    runs = few_labels(study, graph, plan, counts)
    controls(study, graph, plan, counts[-1])
    wrong_edges(study, graph, plan, shares)
    doubt = calibration(study, runs, graph.y[graph.split.test])
    answer(study, counts[-1], shares, doubt)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("What if the edges are wrong?", ["cora", "citeseer"], full=True)
    return run("bayesian-gcn", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
