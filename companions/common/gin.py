"""The layer of the graph isomorphism network (Xu et al., 2019)."""

import torch
from torch import Tensor, nn


class GINLayer(nn.Module):
    """h <- MLP((A + I) h + eps h), with eps learned. The MLP's first product commutes with the
    sum, and doing it first sends a few numbers along each edge in place of thousands of words.
    """

    def __init__(self, inputs: int, width: int, outputs: int):
        super().__init__()
        self.w = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, width)))
        self.b = nn.Parameter(torch.zeros(width))
        self.eps = nn.Parameter(torch.zeros(()))
        self.second = nn.Linear(width, outputs)
        nn.init.xavier_uniform_(self.second.weight)  # the same start as the GCN's
        nn.init.zeros_(self.second.bias)

    def forward(self, h: Tensor, a_plus_i: Tensor) -> Tensor:
        h = h @ self.w
        h = a_plus_i @ h + self.eps * h + self.b
        return self.second(h.relu())
