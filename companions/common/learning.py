"""Learning under any loss, from one graph or from PyG's batches of many."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch

import cora_demo_stepwise as demo
from companions.common import Matrix
from companions.common.datasets import Example


def batch_of(graphs: Sequence[Example], mix: Callable[[Matrix], Matrix]) -> Batch:
    """The graphs side by side, with `batch.mix @ h` as a quick product by mix(A)."""
    sizes = torch.tensor([len(g.x) for g in graphs])
    a = sp.csr_array(sp.block_diag([g.a for g in graphs], "csr"))
    return Batch(
        x=torch.tensor(np.concatenate([g.x for g in graphs])).float(),
        y=torch.tensor([g.label for g in graphs]),
        batch=torch.repeat_interleave(sizes),
        mix=demo.tensor(mix(a), dense_up_to=0),
    )


def with_loops(a: Matrix, weight: float = 1) -> Matrix:
    """A + weight I."""
    return (a + weight * sp.eye_array(a.shape[0], dtype=np.float32)).tocsr()


def fit(model: nn.Module, loss: Callable[[], Tensor], settings: demo.Settings) -> Iterator[int]:
    """Lower a loss with the lecture's optimizer. It yields after each epoch."""
    optimizer = demo.make_optimizer(model.parameters(), settings)
    for epoch in range(1, settings.epochs + 1):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        yield epoch


def descend(
    model: nn.Module,
    loss: Callable[[Batch], Tensor],
    batches: Sequence[Batch],
    settings: demo.Settings,
) -> None:
    """Lower a loss, visiting the batches in a new order in each epoch."""
    order = (i for _ in range(settings.epochs) for i in np.random.permutation(len(batches)))
    steps = replace(settings, epochs=settings.epochs * len(batches))
    for _ in fit(model, lambda: loss(batches[next(order)]), steps):
        pass
