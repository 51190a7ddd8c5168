"""What if the edges are wrong?

The Bayesian GCN of Zhang, Pal, Coates and Üstebay (2019) takes the observed graph for one draw
from a block model. It fits that model, draws graphs from it, draws weights by dropout, and
averages the predictions. Run `python -m companions.bayesian_gcn`.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import scipy.sparse as sp
import torch
from matplotlib.figure import Figure

import cora_demo_stepwise as demo
from companions.common import datasets
from companions.common.study import Study, grouped, listed, options, run
from cora_demo_stepwise import PALETTE, Array, Comparison, Graph, Matrix

FIGURES = ["drawn_graph.png", "bayesian_gcn.png"]
PAPER = (
    "Zhang, Pal, Coates and Üstebay (2019): a graph convolutional network (GCN) that doubts its "
    "edges needs fewer labels, bears wrong edges better, and knows when it is unsure."
)
MODELS = {"gcn": "GCN", "dropout": "GCN, dropout averaged", "bayesian": "Bayesian GCN"}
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
        community, k = memberships.argmax(axis=1), memberships.shape[1]
        sizes, (u, v) = np.bincount(community, minlength=k), community[self.edges]
        links = np.bincount(u[u == v], minlength=k) / 2
        # As counts of pairs, theta has the scale of its gradient, and the steps are stable.
        self.theta = np.c_[sizes * (sizes - 1) / 2 - links, links] + [1, DELTA]

    @property
    def pi(self) -> Array:
        return self.phi / np.einsum("nk->n", self.phi)[:, None]  # quicker than sum() on short rows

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
        return q * (collect @ own) + (p - q) * (collect @ both) - self.pi * collect.sum(1)[:, None]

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
            theirs = np.isin(u, nodes)
            climb = self.phi_gradient(u[theirs], v[theirs], 1, np.ones(theirs.sum()))
            a, b = self.non_edges(nodes.repeat(10), rng)  # a try stands for n / 10 partners
            climb += self.phi_gradient(a, b, 0, np.full(len(a), n / 10))
            self.phi[nodes] = abs(self.phi + half_step * (climb - RHO * self.phi))[nodes]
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


# ==== The three models ============================================================================


class RedrawnGCN(demo.GCN):
    """The lecture's model. As a class of its own, it sees the whole graph, which may change."""


class Prediction(NamedTuple):
    last: Array  # class probabilities [nodes, classes] at the last epoch
    averaged: Array  # the same, averaged over dropout masks
    a: Matrix  # the last graph that it learned from


def predict(
    graph: Graph, plan: Schedule, seed: int, bayesian: bool, tick: demo.Progress = lambda done: None
) -> Prediction:
    """With `bayesian`, the later epochs see graphs drawn from the block model. Without it they
    see the observed graph, and everything else is the same.
    """
    rng = np.random.default_rng([seed, 1])
    epochs = plan.observed + plan.drawn
    settings = demo.Settings(epochs=epochs, width=16, dropout=0.5, weight_decay=0)
    x = datasets.row_normalized(graph.x)
    with demo.seeded(seed):
        model = RedrawnGCN(x.shape[1], len(graph.classes), settings)
    first = next(model.parameters())
    first.register_hook(lambda gradient: gradient + 5e-4 * first.detach())  # decay, here only

    def softmax(inputs: Sequence[Any], dropout: bool) -> Array:
        with torch.no_grad():
            logits = model.train(dropout)(*inputs)
        model.train()
        return logits.softmax(dim=1).numpy()

    a = graph.a
    observed = demo.operands(x, demo.a_hat(a))
    inputs = list(observed)
    samples = []
    for epoch in demo.fit(model, inputs, graph.split.train, graph.y[graph.split.train], settings):
        tick(epoch / epochs)
        if epoch > epochs - plan.averaged:
            samples.append(softmax(inputs, dropout=True))
        if bayesian and plan.observed <= epoch < epochs:
            if (epoch - plan.observed) % plan.refit == 0:
                blocks = BlockModel(graph.a, softmax(observed, dropout=False))
                blocks.fit(plan.steps, plan.non_edges, rng)
            a = blocks.draw(rng)
            inputs[:] = demo.operands(x, demo.a_hat(a))  # for the next epoch
    return Prediction(softmax(observed, dropout=False), np.mean(samples, axis=0), a)


def with_labels(graph: Graph, per_class: int, seed: int) -> Graph:
    """Keep this many of each class's training labels. The test nodes stay the same."""
    nodes = np.random.default_rng([seed, 2]).permutation(graph.split.train)
    kept = demo.first_per_class(nodes, graph.y, [per_class] * len(graph.classes))
    return graph._replace(split=graph.split._replace(train=np.sort(kept)))


def log_loss(probabilities: Array, y: Array) -> Array:
    """-log of the probability given to the right class: [seeds, nodes]."""
    return -np.log(np.maximum(probabilities[:, np.arange(len(y)), y].astype(float), 1e-12))


def reliability(probabilities: Array, y: Array) -> tuple[Array, Array]:
    """Mean confidence and accuracy in ten equal groups, from least to most confident."""
    confidence = probabilities.max(axis=-1)
    right = probabilities.argmax(axis=-1) == y
    groups = np.array_split(confidence.argsort(kind="stable"), 10)
    sure, accurate = np.transpose([(confidence[g].mean(), right[g].mean()) for g in groups])
    return sure, accurate


# ==== The lecture =================================================================================


def contest(
    study: Study, graph: Graph, plan: Schedule, per_class: int, rewired: int
) -> tuple[dict[str, Array], Comparison, Comparison]:
    """The three models' test probabilities; the Bayesian GCN against the GCN and the control."""
    runs: dict[str, list[Array]] = {model: [] for model in MODELS}
    test = graph.split.test
    for seed in range(study.seeds):
        noisy = graph._replace(a=demo.rewired(graph.a, rewired / 100, seed))
        task = with_labels(noisy, per_class, seed)
        tick = study.say.progress(f"seed {seed + 1} of {study.seeds}")
        last, averaged, _ = predict(task, plan, seed, bayesian=False, tick=tick)
        _, drawn, _ = predict(task, plan, seed, bayesian=True, tick=tick)
        for model, p in zip(MODELS, (last, averaged, drawn)):
            runs[model].append(p[test])
    probabilities = {model: np.array(p) for model, p in runs.items()}
    gcn, control, bayesian = keys = [f"{model}_{per_class}_{rewired}" for model in MODELS]
    for key, label, p in zip(keys, MODELS.values(), probabilities.values()):
        losses = log_loss(p, graph.y[test]).mean(axis=1).tolist()
        study.record(key, label, 1.0 * (p.argmax(axis=2) == graph.y[test]), log_loss=losses)
        study.show(key)
    return probabilities, study.versus(bayesian, gcn), study.versus(bayesian, control)


def claim(outcomes: dict[str, tuple[Comparison, Comparison]], gain: str, no_gain: str) -> str:
    """Does 'better than a GCN' hold in these conditions, and do the drawn graphs get the credit?"""
    wins = [name for name, (gcn, _) in outcomes.items() if gcn.verdict == "better"]
    earned = [name for name, (_, control) in outcomes.items() if control.verdict == "better"]
    holds = "holds in part" if wins else "is not borne out"
    if len(wins) == len(outcomes):
        holds = "holds"
    details = grouped({name: gcn for name, (gcn, _) in outcomes.items()})
    credit = f"add nothing clear to dropout: likely {no_gain}"
    if earned:
        credit = f"add to dropout alone {listed(earned)}: likely {gain}"
    return f"The claim {holds} here. Against the GCN: {details}. The drawn graphs {credit}."


def drawn_graphs(study: Study, graph: Graph, plan: Schedule) -> None:
    say = study.say
    say.header("The observed graph is one draw")
    say.narration(
        "A block model puts nodes in communities, and links each pair at random: with one chance "
        "inside a community, and a tiny one across. The Bayesian GCN starts the communities from a "
        f"GCN's predictions, fits them to {graph.name}'s edges, and draws new graphs from that."
    )
    say.ask("How many of a drawn graph's edges will be real ones?")
    drawn = predict(graph, plan, 0, bayesian=True, tick=say.progress("fitting")).a
    study.facts["real_share"] = real = (drawn * graph.a).nnz / max(drawn.nnz, 1)
    say.fact("observed", f"{graph.a.nnz // 2:,} edges")
    say.fact("drawn", f"{drawn.nnz // 2:,} edges, of which {real:.1%} are real")
    say.insight(
        f"{real:.1%} of the drawn edges are real, because the block model remembers who belongs "
        "together, and not who cites whom. In a drawn graph, a paper hears random members of its "
        "community."
    )
    say.figure(FIGURES[0], drawn_figure(graph, drawn, real))


def few_labels(study: Study, graph: Graph, plan: Schedule, counts: list[int]) -> dict[str, Array]:
    say = study.say
    outcomes = {}
    say.header("Few labels")
    say.narration(
        f"All models get {plan.observed + plan.drawn} epochs. The Bayesian GCN spends the last "
        f"{plan.drawn} on drawn graphs, and averages its last {plan.averaged} predictions with "
        "dropout on. The control averages in the same way, but keeps the observed graph. Each seed "
        "draws its own training labels. The first claim: better than a GCN when labels are few."
    )
    for n in counts:
        say.text(f"With {n} labels per class:")
        say.ask("Can made-up graphs beat the real one?")
        probabilities, gcn, control = contest(study, graph, plan, n, 0)
        outcomes[f"with {n} labels"] = gcn, control
    gain = "a drawn graph carries each label to far-off members of its community"
    say.insight(claim(outcomes, gain, "the real edges carry the labels far enough"))
    return probabilities


def noisy_edges(study: Study, graph: Graph, plan: Schedule, shares: list[int]) -> None:
    say = study.say
    outcomes = {}
    say.header("Wrong edges")
    say.narration(
        "Back to 20 labels per class, but each seed rewires some edges at random, keeping degrees. "
        "The second claim: better than a GCN when edges are noisy."
    )
    for share in shares:
        say.text(f"With {share}% of the edges rewired:")
        say.ask("Does doubting the edges pay now?")
        outcomes[f"at {share}% rewired"] = contest(study, graph, plan, 20, share)[1:]
    gain = "communities survive errors that single edges don't"
    say.insight(claim(outcomes, gain, "communities that start from a misled GCN are misled too"))


def calibration(study: Study, probabilities: dict[str, Array], y: Array) -> None:
    say, losses = study.say, {model: log_loss(p, y) for model, p in probabilities.items()}
    say.header("Does it know when it is unsure?")
    say.narration(
        "The models with 20 labels per class and real edges, judged on their probabilities. Log "
        "loss is -log of the probability of the right class; lower is better. Calibration error is "
        "the mean gap between confidence and accuracy. The third claim: better uncertainty."
    )
    say.ask("Which model's probabilities would you bet on?")
    say.text(f"{'model':<24}{'log loss':>18}{'confidence':>16}{'calibration error':>20}")
    for model, p in probabilities.items():
        loss, sure = losses[model].mean(axis=1), demo.percent(p.max(axis=2).mean(axis=1))
        errors = np.array([np.abs(np.subtract(*reliability(one, y))).mean() for one in p])
        study.results[f"{model}_20_0"]["calibration_error"] = errors.tolist()
        shown = f"{loss.mean():.3f}" + (f" +/- {demo.spread(loss):.3f}" if len(p) > 1 else "")
        say.write(f"{MODELS[model]:<24}{shown:>18}{sure:>16}{demo.percent(errors):>20}")
    saved = {}
    for other in ("gcn", "dropout"):
        c = demo.compare(-losses["bayesian"], -losses[other])
        saved[other] = study.keep("bayesian_log_loss", f"{other}_log_loss", c)
        gain = demo.interval(c, scale=1, digits=3)
        say.detail(f"log loss saved against {MODELS[other]}: {gain}, {c.verdict}")
    miss = {m: 100 * np.mean(study.results[f"{m}_20_0"]["calibration_error"]) for m in MODELS}
    bold = {model: np.sum(losses[model] > -np.log(0.05), axis=1).mean() for model in MODELS}
    holds = saved["gcn"].choose("holds", "fails", "is not borne out")
    say.insight(
        f"On log loss the Bayesian GCN {saved['gcn']} the GCN, so by that measure the claim "
        f"{holds} here. It {saved['dropout']} dropout alone. Calibration error is another "
        f"measure: {miss['bayesian']:.1f} points, against the GCN's {miss['gcn']:.1f}. They need "
        "not agree, because log loss punishes each confident mistake, and the Bayesian GCN makes "
        f"{bold['bayesian']:.0f} where the GCN makes {bold['gcn']:.0f} (under 5% on the truth)."
    )


@matplotlib.rc_context(demo.STYLE)
def drawn_figure(graph: Graph, drawn: Matrix, real: float) -> Figure:
    where = demo.map_of(graph.a)
    caption = f"{graph.name}: the same {len(where.nodes):,} papers in the same places, by topic."
    slide = demo.slide(f"{real:.1%} of the drawn edges are real ones", caption)
    graphs = {"Observed": where.a, "Drawn from the block model": drawn[where.nodes][:, where.nodes]}
    colours = demo.class_colours(len(graph.classes))[graph.y]
    for ax, (name, a) in zip(slide.subplots(1, 2), graphs.items()):
        demo.paint(ax, where._replace(a=a), colours, name, size=0.6)
    return slide


@matplotlib.rc_context(demo.STYLE)
def figure(
    study: Study, graph: Graph, counts: list[int], shares: list[int], final: dict[str, Array]
) -> Figure:
    slide = demo.slide(f"What if the edges are wrong? {study.caption(graph.name)}")
    labels, noise, diagram = slide.subplots(1, 3)
    diagram.plot([0, 100], [0, 100], "k:", label="Perfect calibration")
    for (model, name), colour, marker in zip(MODELS.items(), PALETTE, ("o-", "s--", "D-")):
        style = {"fmt": marker, "color": colour, "linewidth": 3, "markersize": 10, "capsize": 5}
        labels.errorbar(counts, *study.curve([f"{model}_{n}_0" for n in counts]), **style)
        noise.errorbar(
            [0, *shares], *study.curve([f"{model}_20_{s}" for s in (0, *shares)]), **style
        )
        curves = 100 * np.array([reliability(p, graph.y[graph.split.test]) for p in final[model]])
        spreads = [demo.spread(group) for group in curves[:, 1].T]
        diagram.errorbar(*curves.mean(axis=0), spreads, label=name, **style)
    accuracy = "Test accuracy (%), ± 1 SD"
    labels.set(title="Few labels", xlabel="Labels per class", xticks=counts, ylabel=accuracy)
    noise.set(title="Wrong edges", xlabel="Edges rewired (%)", xticks=[0, *shares])
    diagram.set(title="Reliability", xlabel="Confidence (%)")
    slide.legend(loc="outside lower center", ncols=4, columnspacing=1)
    return slide


def script(study: Study) -> None:
    graph = datasets.citations(study, "Cora")
    plan = study.size(Schedule(40, 10, 6, 5, 10), Schedule(), Schedule(non_edges=0.01))
    counts = study.size([5, 20], [5, 10, 20], [5, 10, 20])
    shares = study.size([50], [50], [25, 50, 75])
    if not study.args.full:
        study.say.text(
            f"This is smaller than the published study: a step of the fit samples "
            f"{plan.non_edges:.1%} of the non-edges. --full samples the published 1%, and "
            "tries more levels of noise."
        )
    drawn_graphs(study, graph, plan)
    final = few_labels(study, graph, plan, counts)
    noisy_edges(study, graph, plan, shares)
    calibration(study, final, graph.y[graph.split.test])
    study.say.figure(FIGURES[1], figure(study, graph, counts, shares, final))


def main(argv: Sequence[str] | None = None) -> int:
    parser = options("What if the edges are wrong?", ["cora", "citeseer"], full=True)
    return run(parser, argv, script, FIGURES, PAPER)


if __name__ == "__main__":
    sys.exit(main())
