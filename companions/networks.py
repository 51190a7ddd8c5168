"""A GCN of any depth, trained by the lecture's loop, one network a seed side by side."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import cora_demo_stepwise as demo
from cora_demo_stepwise import Matrix, Settings, Sparse

Operand = Sparse | Tensor


class Linear(nn.Module):
    """Weights and biases with a leading [seeds] axis."""

    def __init__(self, inputs: int, outputs: int, rngs: Sequence[np.random.Generator]):
        super().__init__()
        self.weight, self.bias = demo.linear(inputs, outputs, rngs)

    def forward(self, h: Operand) -> Tensor:
        return h @ self.weight + self.bias


class DeepGCN(nn.Module):
    """H <- Â H W + b in every layer, with `between`, ReLU and dropout from one to the next."""

    def __init__(
        self,
        widths: Sequence[int],
        dropout: float,
        seeds: Sequence[int],
        between: Callable[[Tensor], Tensor] = lambda h: h,
    ):
        super().__init__()
        rngs = [np.random.default_rng(seed) for seed in seeds]
        self.layers: Any = nn.ModuleList(Linear(m, n, rngs) for m, n in pairwise(widths))
        self.dropout, self.between = demo.Dropout(dropout, rngs), between

    def convolve(self, depth: int, h: Operand, a: Operand) -> Tensor:
        return a @ (h @ self.layers[depth].weight) + self.layers[depth].bias

    def forward(self, x: Operand, a: Operand, nodes: Tensor | slice = slice(None)) -> Tensor:
        h = self.convolve(0, x, a)
        for depth in range(1, len(self.layers)):
            h = self.convolve(depth, self.dropout(self.between(h).relu()), a)
        return h[:, nodes]  # [seeds, nodes, classes]


def widths(graph: demo.Graph, layers: int, width: int) -> list[int]:
    return [graph.x.shape[1], *[width] * (layers - 1), len(graph.classes)]


def seed_groups(seeds: int) -> list[range]:
    """As many seeds at a time as the lecture trains, so that memory stays level."""
    return [range(seeds)[i : i + demo.SEEDS_AT_ONCE] for i in range(0, seeds, demo.SEEDS_AT_ONCE)]


def train_deep(
    build: Callable[[Sequence[int]], nn.Module],
    graph: demo.Graph,
    a: Matrix,
    settings: Settings,
    tick: demo.Progress,
) -> demo.Result:
    """Train `build(seeds)` on the whole graph: a deep network can see all of it."""
    predictions: list[np.ndarray] = []
    for seeds in seed_groups(settings.seeds):
        model, inputs = build(seeds), (demo.operand(graph.x, len(seeds)), Sparse(a, len(seeds)))
        train = graph.split.train
        for epoch in demo.fit(model, (*inputs, torch.tensor(train)), graph.y[train], settings):
            tick((seeds[0] + len(seeds) * epoch / settings.epochs) / settings.seeds)
        predictions.extend(model.eval()(*inputs).argmax(dim=2).numpy())
    return demo.Result(np.array(predictions), graph.y, graph.split)
