"""Normalizations, GIN and the path RNN, against PyG and torch.nn."""

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import checked, matrix, toy
from torch import nn
from torch_geometric.nn import GINConv

import cora_demo_stepwise as demo
from companions import aggregation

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


def test_a_sum_grows_as_the_number_of_walks():
    walks = np.linalg.matrix_power(GRAPH.a.toarray() + np.eye(120), 3).sum(axis=1)
    np.testing.assert_allclose(aggregation.loudness(GRAPH.a, "none", 3), walks)


def test_gin_equals_ginconvs_that_sum_first():
    ours = aggregation.GIN(6, 3, demo.Settings(width=5)).eval()
    for weights in ours.parameters():
        nn.init.uniform_(weights, -0.5, 0.5)
    h = X
    for n, layer in enumerate(ours.layers):
        theirs = GINConv(nn.Identity(), eps=layer.eps.item())
        h = layer.second((theirs(h.relu() if n else h, EDGES) @ layer.w + layer.b).relu())
    inputs = X, demo.tensor(aggregation.weighted(GRAPH.a, "none"))
    torch.testing.assert_close(ours(*inputs), h, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", [*aggregation.POWERS, "gin"])
def test_each_method_learns(method, study):
    aggregation.fair_trial(study, GRAPH, method, demo.Settings(2, epochs=40, dropout=0.1))
    assert study.mean(f"{method}_2") > 0.85


def test_a_sum_learns_to_count_and_a_mean_does_not(study, capsys):
    graph = aggregation.counting_graph(200)
    g = nx.from_scipy_sparse_array(graph.a)
    red = graph.x.toarray()[:, 1]
    assert graph.y.tolist() == [red[[v, *g[v]]].sum() >= 4 for v in g]
    aggregation.counting(study, demo.Settings(1, width=15))
    assert study.mean("count_none") > 0.97 and study.mean("count_row") < 0.85
    assert "counts better holds" in capsys.readouterr().out


def test_validation_nodes_choose_the_settings_and_test_nodes_do_not(study, monkeypatch):
    def train(lab, key, name, *_, **how):
        decay = lab.settings.weight_decay
        right = lab.split.val if decay > 0.01 else lab.split.test
        guesses = np.where(np.isin(np.arange(120), right), GRAPH.y, (GRAPH.y + 1) % 3)
        seeds.extend([decay, seed] for seed in lab.seeds)
        return lab.record(key, name, guesses)

    seeds = []
    monkeypatch.setattr(demo.Lab, "train", train)
    aggregation.fair_trial(study, GRAPH, "gin", demo.Settings(4))
    assert study.results["gin_2"]["test"] == [0] * 4
    assert [seed for decay, seed in seeds if decay > 0.01] == [0, 1, 2, 3]


def test_the_path_equals_torch_rnn():
    tokens, _ = aggregation.sequences(50)
    ours = aggregation.PathRNN()
    rnn = nn.RNN(6, 16)
    for mine, theirs in zip(ours.cell.parameters(), rnn.parameters()):
        theirs.data = mine.data
    torch.testing.assert_close(ours.master(tokens), rnn(tokens)[0][-1])
    assert aggregation.gap_to_torch_rnn(ours, tokens) < 1e-5


def test_the_path_learns_an_order_that_a_sum_cannot_see(study, capsys):
    assert aggregation.sequences(1000)[0].argmax(dim=2).unique(dim=1).shape == (8, 1000)
    aggregation.recurrence(study, demo.Settings(1, weight_decay=0))
    assert study.mean("path") > 0.95 and 0.4 < study.mean("bag") < 0.6
    assert "The path does better than the sum" in capsys.readouterr().out
