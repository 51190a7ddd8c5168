"""Learning from collections of graphs: PyG's batches, and one loop for any loss."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data

import cora_demo_stepwise as demo
from companions.common.datasets import Example


def batch_of(graphs: Sequence[Example], mix: Callable[[demo.Matrix], demo.Matrix]) -> Batch:
    """The graphs side by side, with `batch.mix @ h` as a quick product by mix(A)."""
    batch = Batch.from_data_list(
        [Data(torch.tensor(g.x).float(), demo.edge_index(g.a), y=g.label) for g in graphs]
    )
    batch.mix = demo.Sparse(mix(demo.adjacency(batch.edge_index.numpy(), batch.num_nodes)))
    return batch


def descend(
    model: nn.Module,
    loss: Callable[[Batch], Tensor],
    batches: Sequence[Batch],
    settings: demo.Settings,
    tick: demo.Progress,
) -> None:
    """Lower a loss, visiting the batches in a new order in each epoch."""
    optimizer = demo.quickened(demo.make_optimizer(model.parameters(), settings))
    for epoch in range(settings.epochs):
        for i in np.random.permutation(len(batches)):
            optimizer.zero_grad()
            loss(batches[i]).backward()
            optimizer.step()
        tick(epoch / settings.epochs)
