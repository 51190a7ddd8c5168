"""What if the edges are wrong?

The Bayesian GCN of Zhang, Pal, Coates and Üstebay (2019) takes the observed graph for one draw
from a block model. It fits that model, draws graphs from it, draws weights by dropout, and
averages the predictions. Run `python -m companions.bayesian_gcn`.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from matplotlib.figure import Figure
from torch import Tensor

import cora_demo_stepwise as demo
from companions.common import Array, Matrix, datasets
from companions.common.claims import WORTH_CLAIMING, cited, grouped, verdict
from companions.common.learning import fit
from companions.common.study import Study, options, run
from cora_demo_stepwise import PALETTE, Comparison, Graph, Grid, Sketch

PAPER = (
    "Zhang, Pal, Coates and Üstebay (2019): a graph convolutional network (GCN) that doubts its "
    "edges needs fewer labels, bears wrong edges and attacks better, and knows when it is unsure."
)
READING = [
    "Zhang, Pal, Coates and Üstebay, Bayesian graph convolutional neural networks for "
    "semi-supervised classification (2019)",
    "Airoldi, Blei, Fienberg and Xing, Mixed membership stochastic blockmodels (2008)",
]
TARGETS = 300  # test nodes that an attack aims at
MODELS = {"none": "no edges", "gcn": "GCN", "dropout": "dropout only", "bayesian": "Bayesian GCN"}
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
        self.linked, self.edges = a.toarray() > 0, np.array(a.nonzero())  # both directions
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


class Prediction(NamedTuple):
    last: Array  # class probabilities [nodes, classes] at the last epoch
    averaged: Array  # the same, averaged over dropout masks
    a: Matrix  # the last graph that it learned from


def predict(graph: Graph, plan: Schedule, seed: int, bayesian: bool) -> Prediction:
    """With `bayesian`, the later epochs see graphs drawn from the block model. Without it they
    see the observed graph, and everything else is the same.
    """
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
    def softmax(mix: Tensor, dropout: bool) -> Array:
        logits = model.train(dropout)(x, mix)
        model.train()
        return logits.softmax(dim=1).numpy()

    def loss() -> Tensor:
        return F.cross_entropy(model(x, mix)[rows], labels)

    a = graph.a
    mix = observed = demo.tensor(demo.a_hat(a), dense_up_to=0)
    samples = []
    for epoch in fit(model, loss, settings):
        if epoch > epochs - plan.averaged:
            samples.append(softmax(mix, dropout=True))
        if bayesian and plan.observed <= epoch < epochs:
            if (epoch - plan.observed) % plan.refit == 0:
                blocks = BlockModel(graph.a, softmax(observed, dropout=False))
                blocks.fit(plan.steps, plan.non_edges, rng)
            a = blocks.draw(rng)
            mix = demo.tensor(demo.a_hat(a), dense_up_to=0)  # for the next epoch
    return Prediction(softmax(observed, dropout=False), np.mean(samples, axis=0), a)


def with_labels(graph: Graph, per_class: int, seed: int) -> Graph:
    """Keep this many of each class's training labels. The test nodes stay the same."""
    nodes = np.random.default_rng([seed, 2]).permutation(graph.split.train)
    kept = [nodes[graph.y[nodes] == c][:per_class] for c in range(len(graph.classes))]
    return replace(graph, split=graph.split._replace(train=np.sort(np.concatenate(kept))))


def attacked(graph: Graph, targets: Array, seed: int) -> Matrix:
    """Half of each target's edges, rounded up, move to random nodes of other classes."""
    rng = np.random.default_rng([seed, 3])
    a = graph.a.tolil()
    for v in targets:
        neighbours = graph.a[[v]].indices
        half = (len(neighbours) + 1) // 2
        for u in rng.permutation(neighbours)[:half]:
            stranger = rng.choice(np.flatnonzero((graph.y != graph.y[v]) & (graph.y >= 0)))
            a[u, v] = a[v, u] = 0
            a[stranger, v] = a[v, stranger] = 1
    return sp.csr_array(a)


def log_loss(probabilities: Array, y: Array) -> Array:
    """-log of the probability given to the right class: [seeds, nodes]."""
    return -np.log(np.maximum(probabilities[:, np.arange(len(y)), y].astype(float), 1e-12))


def by_confidence(probabilities: Array, y: Array) -> tuple[Array, Array, list[Array]]:
    """Each node's confidence, whether it is right, and ten equal groups from least to most sure."""
    confidence = probabilities.max(axis=-1)
    right = probabilities.argmax(axis=-1) == y
    return confidence, right, np.array_split(confidence.argsort(kind="stable"), 10)


def reliability(probabilities: Array, y: Array) -> tuple[Array, Array]:
    """The mean confidence and the accuracy of each of those groups."""
    confidence, right, groups = by_confidence(probabilities, y)
    sure, accurate = np.transpose([(confidence[g].mean(), right[g].mean()) for g in groups])
    return sure, accurate


def miscalibration(probabilities: Array, y: Array) -> Array:
    """Each node's part in the calibration error, which is their mean: so it has an interval."""
    confidence, right, groups = by_confidence(probabilities, y)
    gaps = right - confidence.astype(float)
    for group in groups:
        gaps[group] *= np.sign(gaps[group].mean())
    return gaps


# ==== The lecture =================================================================================


def keys_of(per_class: int, damage: int | str) -> dict[str, str]:
    """Each model's key in the report. `damage` is the percent rewired, or an attack's name."""
    keys = {model: f"{model}_{per_class}_{damage}" for model in MODELS}
    if isinstance(damage, int):
        keys["none"] = f"none_{per_class}_0"  # rewiring is nothing to it
    return keys


def contest(
    study: Study,
    graph: Graph,
    plan: Schedule,
    per_class: int,
    damage: int | str = 0,
    damaged: Callable[[int], Matrix] | None = None,
) -> dict[str, Array]:
    """Show the four models on the graph that `damaged(seed)` gives. Returns their probabilities."""
    keys = keys_of(per_class, damage)
    runs: dict[str, list[Array]] = {m: [] for m in MODELS if keys[m] not in study.results}
    test = graph.split.test
    for seed in demo.progress("training", study.each_seed()):
        task = with_labels(graph, per_class, seed)
        if "none" in runs:
            alone = predict(replace(task, a=Matrix(graph.a.shape)), plan, seed, bayesian=False)
            runs["none"].append(alone.last[test])
        task = replace(task, a=damaged(seed)) if damaged else task
        plain = predict(task, plan, seed, bayesian=False)
        runs["gcn"].append(plain.last[test])
        runs["dropout"].append(plain.averaged[test])
        runs["bayesian"].append(predict(task, plan, seed, bayesian=True).averaged[test])
    probabilities = {model: np.array(p) for model, p in runs.items()}
    for model, p in probabilities.items():
        losses = log_loss(p, graph.y[test]).mean(axis=1).tolist()
        correct = 1.0 * (p.argmax(axis=2) == graph.y[test])
        study.record(keys[model], MODELS[model], correct, log_loss=losses)
    conclude(study, keys)
    return probabilities


def conclude(study: Study, keys: dict[str, str]) -> None:
    """Doubt pays only if it beats both trusting the edges and throwing them away."""
    *rivals, bayesian = keys.values()
    none, gcn, dropout = (study.claim(bayesian, rival) for rival in rivals)
    for rival in rivals:
        study.show(rival)
    study.show(bayesian, *rivals)
    if study.lead(keys["none"], keys["gcn"]).better:
        study.say.insight(f"Doubting the edges {none.versus('dropping them')}")
        study.say.reason("These edges do harm, and the communities start from them.")
    else:
        study.say.insight(f"Doubting the edges {gcn.effect}")
        if gcn.better and none.better and dropout.better:
            study.say.reason("The drawn graphs add something that averaging over dropout does not.")
    if gcn.better and not none.better:
        study.say.reason("It beats the GCN, but not the same network with no edges at all.")


def over_the_stronger(study: Study, per_class: int, damage: int | str) -> Comparison:
    """The Bayesian GCN's lead over the stronger of its two simple rivals."""
    keys = keys_of(per_class, damage)
    rival = max(keys["gcn"], keys["none"], key=study.mean)
    return study.claim(keys["bayesian"], rival)


def by_hand(study: Study) -> None:
    say = study.say
    rng = np.random.default_rng(0)
    a = demo.TOY_A
    word = demo.WORD
    belief = demo.a_hat(a) @ word  # a GCN with one layer, and a weight of 1
    blocks = BlockModel(a, np.c_[belief, 1 - belief].clip(min=0.01))
    blocks.fit(200, 1, rng)
    ring = np.array([(np.cos(t), np.sin(t)) for t in np.pi / 3 * np.array([0, 2, 4, 1, 3, 5])])
    places = 1.15 * np.r_[ring - [1.6, 0], ring * [-1, 1] + [1.6, 0]]
    sides = np.where(blocks.phi.argmax(axis=1) == 0, 1, -1)
    say.section("hand", "A dozen nodes, by hand")
    say.slide("From the observed graph to its blocks")
    say.narration(
        "A block model puts nodes in communities, and links each pair at random: with one chance "
        "inside a community, and a tiny one across."
    )
    say.draw(
        Sketch("The fitted communities", demo.TOY.edges, places, sides, range(12)),
        Grid("The observed A", a.toarray()),
        Grid("Fitted chances", np.where(np.eye(2), blocks.beta, DELTA), scale=1),
    )
    say.formula("posterior p(blocks | A) ∝ likelihood p(A | blocks) × prior p(blocks)")
    say.idea("The prior is what we believe before we see A, and the posterior after")
    say.reason("Our prior is nearly flat. The fit climbs the posterior of the blocks.")

    draws = [blocks.draw(rng) for _ in range(3)]
    heard = [float((demo.a_hat(drawn) @ word)[1]) for drawn in draws]
    sketches = []
    for drawn, value in zip(draws, heard):
        edges = np.transpose(sp.triu(drawn).nonzero()).tolist()
        own = {(u, v): "" for u, v in edges if 1 in (u, v)}
        sketches.append(Sketch(f"Node 1 hears {value:.2f}", edges, places, word, range(12), own))
    say.slide("Three draws from that model")
    say.narration(
        "Blue nodes have a word that marks the left side. Node 1 lacks it, and hears "
        f"{belief[1]:.2f} of it in the observed graph. Now draw new graphs."
    )
    say.draw(*sketches)
    terms = " + ".join(f"{value:.2f}" for value in heard)
    say.formula(f"({terms}) / 3 = {np.mean(np.round(heard, 2)):.2f}")
    say.idea("The Bayesian GCN predicts with the mean over its draws")
    say.reason("So no single observed edge decides.")


def edges_and_homophily(graph: Graph) -> str:
    within = (
        f"; {graph.homophily.share:.0%} stay within a topic (homophily)" if graph.homophily else ""
    )
    return f"{graph.a.nnz // 2:,} edges{within}"


def drawn_graphs(study: Study, graph: Graph, plan: Schedule) -> None:
    say = study.say
    say.section("draws", "The observed graph is one draw")
    say.slide("The observed graph is one draw")
    say.narration(f"Fit the blocks to the edges of {graph.name}, and draw a new graph.")
    say.fact("observed", edges_and_homophily(graph))
    say.ask("How many of its edges will be real ones?")
    drawn = predict(graph, plan, study.seed, bayesian=True).a
    study.facts["real_share"] = real = (drawn * graph.a).nnz / max(drawn.nnz, 1)
    say.fact("drawn", edges_and_homophily(replace(graph, a=drawn)))
    say.insight(f"{real:.1%} of the drawn edges are real")
    say.reason("A block model remembers who belongs together, and not who cites whom.")
    say.reason("In a drawn graph, a paper hears random members of its predicted community.")
    say.figure("drawn_graph.png", drawn_figure(graph, drawn))


def few_labels(study: Study, graph: Graph, plan: Schedule, counts: list[int]) -> dict[str, Array]:
    say = study.say
    say.section("labels", "The first claim: it needs fewer labels")
    say.slide("One network, four ways")
    say.narration(f"All get {plan.observed + plan.drawn} epochs. Each seed draws its own labels.")
    say.fact("no edges", "never sees the graph")
    say.fact("GCN", "trusts the observed graph")
    say.fact("dropout only", f"also averages its last {plan.averaged} answers, with dropout on")
    say.fact("Bayesian GCN", f"also spends its last {plan.drawn} epochs on drawn graphs")
    for n in counts:
        say.slide(f"With {n} labels per class")
        say.text(f"Each seed draws {n} training labels from each class.")
        say.ask("Can made-up graphs beat the real one?")
        probabilities = contest(study, graph, plan, n)
    return probabilities


def noisy_edges(study: Study, graph: Graph, plan: Schedule, shares: list[int]) -> None:
    say = study.say
    say.section("noise", "The second claim: it bears wrong edges better")
    for share in shares:
        say.slide(f"With {share}% of the edges rewired")
        say.narration("Back to 20 labels per class. Rewiring keeps every degree.")
        say.ask("Does doubting the edges pay now?")
        contest(study, graph, plan, 20, share, partial(demo.rewired, graph.a, share / 100))


def attack(study: Study, graph: Graph, plan: Schedule) -> None:
    say = study.say
    targets = np.sort(np.random.default_rng(0).permutation(graph.split.test)[:TARGETS])
    aimed = replace(graph, split=graph.split._replace(test=targets))
    say.section("attack", "The third claim: it bears an attack better")
    say.slide(f"An attack on {len(targets)} test papers")
    say.narration("Half of each one's edges move to papers of other topics. Only they are scored.")
    say.ask("Does doubting the edges protect them?")
    contest(study, aimed, plan, 20, "attack", partial(attacked, graph, targets))


def calibration(study: Study, probabilities: dict[str, Array], y: Array) -> str:
    """Returns the verdict on the claim."""
    say = study.say
    say.section("doubt", "The fourth claim: it knows when it is unsure")
    say.slide("Judged on their probabilities, with the real edges")
    say.narration(
        "Log loss is -log of the probability of the truth. Calibration error is the mean gap "
        "between confidence and accuracy. Lower is better."
    )
    say.ask("Which model's probabilities would you bet on?")
    losses = {model: log_loss(p, y) for model, p in probabilities.items()}
    errors = {m: np.array([miscalibration(p, y) for p in ps]) for m, ps in probabilities.items()}
    rows = [["", "log loss x 100", "calibration error"]]
    for model in ("gcn", "dropout", "bayesian"):
        study.results[f"{model}_20_0"]["calibration_error"] = errors[model].mean(axis=1).tolist()
        cells = [demo.percent(costs[model].mean(axis=1)) for costs in (losses, errors)]
        rows.append([MODELS[model], *cells])
    say.table(rows)
    saved = {}
    for measure, costs in {"log_loss": losses, "calibration_error": errors}.items():
        for other in ("dropout", "gcn"):
            lead = demo.compare(-costs["bayesian"], -costs[other])
            pair = f"bayesian_{measure}", f"{other}_{measure}"
            saved[measure] = study.keep(*pair, lead, WORTH_CLAIMING)
        say.lead(f"{measure.replace('_', ' ')} saved against the GCN", saved[measure])
    verdicts = {f"on {measure.replace('_', ' ')}": verdict(lead) for measure, lead in saved.items()}
    bold = {model: np.sum(losses[model] > -np.log(0.05), axis=1).mean() for model in losses}
    finding = f"The claim {grouped(verdicts)}"
    if {"holds", "fails"} == set(verdicts.values()):
        finding = f"So its uncertainty is mixed. {finding}"
    bolder = probabilities["bayesian"].max(axis=2).mean() > probabilities["gcn"].max(axis=2).mean()
    study.conclude(
        finding,
        "It is bolder: nearer to its accuracy on average, and more often badly wrong",
        bolder and saved["calibration_error"].better and bold["bayesian"] > bold["gcn"],
    )
    ours, theirs = bold["bayesian"], bold["gcn"]
    say.reason(f"It gives the truth under 5% on {ours:.0f} papers; the GCN, on {theirs:.0f}.")
    return grouped(verdicts)


def answer(study: Study, counts: list[int], shares: list[int], doubt: str) -> None:
    conditions: dict[str, tuple[int, int | str]] = {f"{n} labels per class": (n, 0) for n in counts}
    conditions |= {f"{share}% rewired": (20, share) for share in shares}
    conditions["Under attack"] = (20, "attack")
    leads = {name: over_the_stronger(study, *condition) for name, condition in conditions.items()}
    few = over_the_stronger(study, counts[0], 0)
    wrong = study.lead(f"bayesian_20_{shares[-1]}", "none_20_0")
    finding = f"With few labels, doubting the edges {few.effect}"
    if few.better and wrong.worse:
        finding = "Doubt them if labels are few, and drop them if most are wrong"
    reasons = ["The Bayesian GCN's lead over the better of a GCN and no edges:"]
    reasons += [f"{name}: {cited(lead)}." for name, lead in leads.items()]
    study.answer(finding, [*reasons, f"The claim of better uncertainty {doubt}."], READING)


def drawn_figure(graph: Graph, drawn: Matrix) -> Figure:
    where = demo.map_of(graph)
    caption = f"{graph.name}: the same {len(where.nodes):,} papers in the same places, by topic."
    slide = demo.canvas("The same communities, with other edges", caption)
    graphs = {"Observed": where.a, "Drawn from the block model": drawn[where.nodes][:, where.nodes]}
    for ax, (name, a) in zip(slide.subplots(1, 2), graphs.items()):
        where._replace(a=a).paint(ax, demo.class_colours(graph)[graph.y], name, size=0.6)
    return slide


def figure(
    study: Study, graph: Graph, counts: list[int], shares: list[int], final: dict[str, Array]
) -> Figure:
    slide = demo.canvas("Three of the claims, against their simple rivals", f"On {graph.name}.")
    labels, noise, diagram = slide.subplots(1, 3)
    diagram.plot([0, 100], [0, 100], "k:")
    for (model, name), colour, marker in zip(MODELS.items(), PALETTE, ("^:", "o-", "s--", "D-")):
        style = {"fmt": marker, "color": colour, "linewidth": 3, "markersize": 10, "capsize": 5}
        labels.errorbar(counts, *study.curve([f"{model}_{n}_0" for n in counts]), **style)
        keys = [f"{model}_20_{0 if model == 'none' else share}" for share in (0, *shares)]
        noise.errorbar([0, *shares], *study.curve(keys), **style)
        curves = 100 * np.array([reliability(p, graph.y[graph.split.test]) for p in final[model]])
        diagram.errorbar(*curves.mean(axis=0), label=name, **style)
    accuracy = "Test accuracy (%), ± 1 SD"
    labels.set(title="Few labels", xlabel="Labels per class", xticks=counts, ylabel=accuracy)
    noise.set(title="Wrong edges", xlabel="Edges rewired (%)", xticks=[0, *shares])
    diagram.set(title="Reliability", xlabel="Confidence (%)")
    slide.legend(loc="outside right center")
    return slide


def script(study: Study) -> None:
    say = study.say
    graph = datasets.citations(study, "Cora")
    plan = study.size(Schedule(40, 10, 6, 5, 10), Schedule(), Schedule(non_edges=0.01))
    counts = study.size([5, 20], [5, 10, 20], [5, 10, 20])
    shares = study.size([75], [50, 75], [25, 50, 75])
    if not study.args.full:
        say.note(f"A step of the fit samples {plan.non_edges:.1%} of the non-edges; --full, 1%.")
    by_hand(study)
    drawn_graphs(study, graph, plan)
    final = few_labels(study, graph, plan, counts)
    noisy_edges(study, graph, plan, shares)
    attack(study, graph, plan)
    doubt = calibration(study, final, graph.y[graph.split.test])
    say.figure("bayesian_gcn.png", figure(study, graph, counts, shares, final))
    answer(study, counts, shares, doubt)


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("What if the edges are wrong?", ["cora", "citeseer"], full=True)
    return run("bayesian-gcn", parser, argv, script, PAPER)


if __name__ == "__main__":
    sys.exit(main())
