"""Normalizations, GIN and the path RNN, against PyG and torch.nn, and the causes it names."""

from dataclasses import replace
from functools import partial

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import checked, matrix, toy
from torch import nn
from torch_geometric.nn import GINConv

import cora_demo_stepwise as demo
from companions import aggregation
from companions.common.learning import with_loops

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


def test_a_sum_grows_as_the_number_of_walks():
    walks = np.linalg.matrix_power(GRAPH.a.toarray() + np.eye(120), 3).sum(axis=1)
    np.testing.assert_allclose(aggregation.summed(GRAPH.a, 3), walks)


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


def test_validation_nodes_choose_the_decay_over_all_seeds(study, monkeypatch):
    def train(lab, key, name, *_, **how):
        """A decay of 0.2 validates best on average, and 0.01 on the first seed and on the test."""
        val, test = (np.isin(np.arange(120), nodes) for nodes in lab.split[1:])
        none = np.zeros(120, bool)
        right = {0.2: [none, val, val], 0.01: [val | test, test, test]}
        right = right.get(lab.settings.weight_decay, [none] * 3)
        return lab.record(key, name, np.where(right, GRAPH.y, (GRAPH.y + 1) % 3))

    monkeypatch.setattr(demo.Lab, "train", train)
    result = study.results[aggregation.tune(study, GRAPH, "mlp", None, demo.Settings(3))]
    assert result["weight_decay"] == 0.2 and result["test"] == [0] * 3
    assert np.shape(result["search"]) == (len(aggregation.DECAYS), 3)


@pytest.fixture
def citeseer(real_data, mirror, study):
    return demo.load("citeseer", real_data("CiteSeer"), mirror.url, study.say)[1]


def validated(graph, a, network=demo.GCN, **changes):
    settings = demo.Settings(2, width=15, dropout=0.5, **changes)
    build = partial(network, settings=settings)
    return demo.Lab(graph, settings).train("", "", graph.x, a, build=build).score("val")


def test_one_constant_removes_some_of_a_deep_sums_loss(citeseer):
    loops = with_loops(citeseer.a)
    assert aggregation.summed(citeseer.a, 4).argmax() == loops.sum(axis=1).argmax()
    weights = [loops, loops / loops.sum(axis=1).mean(), demo.a_hat(citeseer.a)]
    scores = [validated(citeseer, a, layers=4, weight_decay=0.002) for a in weights]
    assert np.diff(scores).min() > 0.05


def test_smaller_starting_weights_recover_most_of_a_deep_sums_loss(citeseer):
    def small(features, classes, settings):
        network = demo.GCN(features, classes, settings)
        for w in network.parameters():
            w.data /= 30
        return network

    score = partial(validated, citeseer, layers=4, weight_decay=0.01)
    usual, smaller = (score(with_loops(citeseer.a), network) for network in (demo.GCN, small))
    symmetric = score(demo.a_hat(citeseer.a))
    assert smaller - usual > (symmetric - usual) / 2 > 0.1


def test_with_tanh_a_deep_sum_trains(citeseer):
    score = partial(validated, citeseer, with_loops(citeseer.a), layers=4, weight_decay=0.05)
    assert score(aggregation.TanhGCN) > score(demo.GCN) + 0.1


def test_gin_still_trails_the_gcn_without_its_sum(citeseer):
    score = partial(validated, citeseer, demo.a_hat(citeseer.a), weight_decay=0.05)
    assert score(aggregation.GIN) < score(demo.GCN) - 0.03


def test_a_sum_learns_to_count_with_or_without_an_mlp_and_a_mean_does_not(study):
    graph = aggregation.counting_graph(900)
    g = nx.from_scipy_sparse_array(graph.a)
    red = graph.x.toarray()[:, 1]
    assert graph.y.tolist() == [red[[v, *g[v]]].sum() >= 4 for v in g]
    aggregation.counting(study, graph, demo.Settings(1, width=15))
    assert min(study.mean("count_none"), study.mean("count_linear")) > 0.97
    assert study.mean("count_row") < 0.85


def test_a_mean_counts_too_where_all_degrees_are_equal(study):
    graph = aggregation.counting_graph(300)
    a = matrix(nx.random_regular_graph(6, 300, seed=0))
    y = (with_loops(a) @ graph.x.toarray()[:, 1] >= 4).astype(np.int64)
    aggregation.counting(study, replace(graph, a=a, y=y), demo.Settings(1, width=15))
    assert study.mean("count_row") > 0.97


def test_the_path_equals_torch_rnn():
    tokens, _ = aggregation.sequences(50)
    ours = aggregation.PathRNN()
    rnn = nn.RNN(6, 16)
    for mine, theirs in zip(ours.cell.parameters(), rnn.parameters()):
        theirs.data = mine.data
    torch.testing.assert_close(ours(tokens), ours.head(rnn(tokens)[0][-1]))


def test_the_path_and_the_positions_learn_an_order_that_a_sum_cannot_see(study):
    assert aggregation.sequences(1000)[0].argmax(dim=2).unique(dim=1).shape == (8, 1000)
    aggregation.recurrence(study, demo.Settings(1, weight_decay=0))
    assert min(study.mean("path"), study.mean("positions")) > 0.95
    assert 0.4 < study.mean("bag") < 0.6


def test_without_the_order_no_model_beats_chance(study, monkeypatch):
    tokens, y = aggregation.sequences(1000)
    symbols = np.random.default_rng(0).permuted(tokens.argmax(dim=2).numpy(), axis=0)
    shuffled = torch.eye(6)[torch.tensor(symbols)]
    monkeypatch.setattr(aggregation, "sequences", lambda n: (shuffled, y))
    aggregation.recurrence(study, demo.Settings(1, weight_decay=0))
    assert all(0.4 < study.mean(key) < 0.6 for key in ("bag", "path", "positions"))
