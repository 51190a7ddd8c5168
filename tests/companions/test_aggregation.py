"""Normalizations, GIN and the path RNN, against PyG and torch.nn."""

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import checked, matrix, toy
from torch import nn
from torch_geometric.nn import GCNConv, GINConv

import cora_demo_stepwise as demo
from companions import aggregation
from companions.networks import DeepGCN

GRAPH = checked(toy())
X, EDGES = torch.tensor(GRAPH.x.toarray()), torch.tensor(np.array(GRAPH.a.nonzero())).long()


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("symmetric", [1 / 2, 1 / 6**0.5, 0]),
        ("row", [1 / 2, 1 / 2, 0]),
        ("column", [1 / 2, 1 / 3, 0]),
        ("none", [1, 1, 0]),
    ],
)
def test_weights_at_the_end_of_a_path(name, row):
    assert aggregation.weighted(matrix(nx.path_graph(3)), name).toarray()[0] == pytest.approx(row)


def test_a_sum_tells_the_stars_apart_and_a_mean_does_not():
    assert aggregation.star_centres() == {"mean": pytest.approx([1, 1]), "sum": [3, 5]}


def copy(layer, seed, weight, bias):
    weight.data, bias.data = layer.weight.data[seed].T, layer.bias.data[seed, 0]


def shaken(model):
    for weights in model.parameters():
        weights.data += 0.1 * torch.randn(weights.shape, generator=torch.Generator().manual_seed(0))
    return model.eval()


def test_the_deep_gcn_equals_stacked_gcnconvs():
    ours, h = shaken(DeepGCN([6, 5, 5, 3], 0.5, [0, 1])), X
    for depth, layer in enumerate(ours.layers):
        conv = GCNConv(*layer.weight.shape[1:])
        copy(layer, 1, conv.lin.weight, conv.bias)
        h = conv(h.relu() if depth else h, EDGES)
    torch.testing.assert_close(ours(X, demo.Sparse(demo.a_hat(GRAPH.a), 2))[1], h)


def test_gin_equals_ginconvs_that_sum_first():
    ours, h = shaken(aggregation.GIN([6, 5, 3], 0.5, GRAPH.a, [0, 1])), X
    for depth, (first, conv) in enumerate(zip(ours.layers, ours.convs)):
        mlp = nn.Sequential(nn.Linear(1, 1), nn.ReLU(), nn.Linear(1, 1))
        theirs = GINConv(mlp, eps=conv.eps[1].item())
        copy(first, 1, mlp[0].weight, mlp[0].bias)
        copy(conv.nn.second, 1, mlp[2].weight, mlp[2].bias)
        h = theirs(h.relu() if depth else h, EDGES)
    torch.testing.assert_close(ours(X, None)[1], h, atol=1e-4, rtol=1e-4)


def test_the_path_equals_torch_rnn():
    tokens, _ = aggregation.sequences(50)
    ours, rnn = aggregation.seeded(aggregation.PathRNN, 0), nn.RNN(6, 16)
    for mine, theirs in zip(ours.cell.parameters(), rnn.parameters()):
        theirs.data = mine.data
    torch.testing.assert_close(ours.master(tokens), rnn(tokens)[0][-1])
    assert aggregation.gap_to_torch_rnn(ours, tokens) < 1e-5


def test_the_path_learns_an_order_that_a_sum_cannot_see():
    tokens, y = aggregation.sequences(1000)
    assert tokens.argmax(dim=2).unique(dim=1).shape == (8, 1000)
    for network, (low, high) in {
        aggregation.PathRNN: (0.95, 1),
        aggregation.Bag: (0.4, 0.6),
    }.items():
        model = aggregation.seeded(network, 0)
        list(demo.fit(model, [tokens[:, :500]], y[:500], demo.Settings(weight_decay=0.0)))
        assert low <= np.mean(model(tokens[:, 500:])[0].argmax(dim=1).numpy() == y[500:]) <= high
