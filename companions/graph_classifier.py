"""A GIN that gives one label to a whole graph, and its training loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import cora_demo_stepwise as demo
from companions.datasets import Example, side_by_side
from companions.networks import Linear, seed_groups
from cora_demo_stepwise import Array, Sparse


class Plan(NamedTuple):
    """The defaults are those of Maskey et al. (2026)."""

    layers: int = 3
    width: int = 64
    batch: int = 128
    epochs: int = 100
    learning_rate: float = 0.001


class Batch(NamedTuple):
    x: Tensor  # [seeds, nodes, features]
    a: Sparse  # A + I: a product with it sums a node and its neighbours
    members: Sparse  # [graphs, nodes]: a product with it sums each graph
    y: Tensor


def batches(graphs: Sequence[Example], size: int, seeds: int) -> list[Batch]:
    """Batches of nearly equal size, in order."""
    made = []
    for numbers in np.array_split(range(len(graphs)), -(-len(graphs) // size)):
        some = [graphs[i] for i in numbers]
        a, members = side_by_side([g.a for g in some])
        x = torch.tensor(np.concatenate([g.x for g in some])).float().expand(seeds, -1, -1)
        sums = Sparse(a + demo.identity(a.shape[0]), seeds), Sparse(members, seeds)
        made.append(Batch(x, *sums, torch.tensor([g.label for g in some])))
    return made


class GraphGIN(nn.Module):
    """h <- MLP((A + I) h) in each layer. As in Xu et al. (2019), every layer is summed over the
    graph, the input included, and a linear map reads the class from those sums.
    """

    def __init__(self, features: int, plan: Plan, seeds: Sequence[int]):
        super().__init__()
        rngs, w = [np.random.default_rng(seed) for seed in seeds], plan.width
        self.mlps = nn.ModuleList(
            nn.Sequential(Linear(n, w, rngs), nn.ReLU(), Linear(w, w, rngs), nn.ReLU())
            for n in [features, *[w] * (plan.layers - 1)]
        )
        self.head = Linear(features + plan.layers * w, 2, rngs)

    def sums(self, batch: Batch) -> Tensor:
        layers = [batch.x]
        for mlp in self.mlps:
            layers.append(mlp(batch.a @ layers[-1]))
        return torch.cat([batch.members @ h for h in layers], dim=2)  # [seeds, graphs, sums]

    def forward(self, sums: Tensor, reference: Tensor) -> Tensor:
        """Sums come in all sizes, so they are z-scored first, by those of training graphs."""
        variance, mean = torch.var_mean(reference, dim=1, keepdim=True)
        return self.head((sums - mean) / (variance + 1e-3).sqrt())


class Outcome(NamedTuple):
    train: Array  # [seeds]: accuracy
    correct: Array  # [seeds, test graphs]
    squared_weights: float  # their sum, as a mean over the seeds


def classify(
    train: Sequence[Example], test: Sequence[Example], plan: Plan, seeds: int, tick: demo.Progress
) -> Outcome:
    """Train one GIN a seed on graphs of two classes, and read it at the last epoch."""
    fits, tests, squares = [], [], 0.0
    for group in seed_groups(seeds):
        model, rng = GraphGIN(train[0].x.shape[1], plan, group), np.random.default_rng(0)
        optimizer = torch.optim.Adam(model.parameters(), plan.learning_rate, fused=True)
        known, unseen = (batches(graphs, plan.batch, len(group)) for graphs in (train, test))
        for epoch in range(plan.epochs):
            for i in rng.permutation(len(known)):
                optimizer.zero_grad()
                sums = model.sums(known[i])
                logits, labels = model(sums, sums).flatten(0, 1), known[i].y.repeat(len(group))
                (F.cross_entropy(logits, labels) * len(group)).backward()
                optimizer.step()
            tick((group[0] + len(group) * (epoch + 1) / plan.epochs) / seeds)
        with torch.no_grad():
            sums = torch.cat([model.sums(batch) for batch in known + unseen], dim=1)
            guesses = model(sums, sums[:, : len(train)]).argmax(dim=2).numpy()
            squares += sum(weights.square().sum().item() for weights in model.parameters())
        right = 1.0 * (guesses == [g.label for g in (*train, *test)])
        fits.append(right[:, : len(train)].mean(axis=1))
        tests.append(right[:, len(train) :])
    return Outcome(np.concatenate(fits), np.concatenate(tests), squares / seeds)
