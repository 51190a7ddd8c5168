"""Cycle counts, the graph classifier and the statistics, against NetworkX, PyG and hand sums."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.nn import GINConv

from companions import expressivity as ex
from companions.common.datasets import Example
from companions.common.graph_classifier import GraphGIN, Plan, batches, classify


@pytest.mark.parametrize("seed", range(4))
def test_cycle_counts_equal_networkx(seed):
    g, expected = nx.gnp_random_graph(20, 0.25, seed), np.zeros((20, 2))
    for cycle in nx.simple_cycles(g, length_bound=4):
        expected[cycle, len(cycle) - 3] += 1
    np.testing.assert_array_equal(ex.true_counts(g), expected)
    assert ex.short_cycles(ex.basis_counts(g)) == sum(len(c) <= 4 for c in nx.cycle_basis(g))
    assert nx.is_isomorphic(g, ex.renumbered(g, np.random.default_rng(seed)))


def test_the_gin_equals_ginconv_with_sum_pooling():
    graphs, model = ex.molecules(3), GraphGIN(4, Plan(2, 5))
    ours = model.sums(batches(graphs, 8)[0])
    for graph, sums in zip(graphs, ours):
        layers = [torch.tensor(graph.x).float()]
        for layer in model.layers:
            summed = GINConv(torch.nn.Identity())(
                layers[-1], torch.tensor(np.array(graph.a.nonzero())).long()
            )
            layers.append(layer.second((summed @ layer.w + layer.b).relu()).relu())
        torch.testing.assert_close(sums, torch.cat(layers, dim=1).sum(dim=0), atol=1e-4, rtol=1e-4)


def test_the_classifier_learns_and_never_reads_a_test_label():
    graphs = [g._replace(label=int(len(g.x) > 24)) for g in ex.molecules(150)]
    flipped = [g._replace(label=1 - g.label) for g in graphs[100:]]
    honest, spoiled = (
        classify(graphs[:100], test, Plan(2, 8, 50, 30, 0.01), [0, 1]).correct
        for test in (graphs[100:], flipped)
    )
    assert honest.mean() > 0.85
    np.testing.assert_array_equal(honest, 1 - spoiled)


def test_the_hold_out_is_stratified():
    labels = np.repeat([0, 1], [30, 70])
    train, test = ex.hold_out(labels, 0.1)
    assert np.bincount(labels[test]).tolist() == [3, 7] and sorted([*train, *test]) == [*range(100)]


def test_near_against_far_has_the_two_sample_interval():
    near = np.arange(1000) < 400
    correct = 1.0 * (np.random.default_rng(0).random((1, 1000)) < np.where(near, 0.8, 0.7))
    p, q = correct[0, near].mean(), correct[0, ~near].mean()
    found = ex.near_against_far(correct, near)
    assert found.delta == pytest.approx(p - q)
    margin = 1.96 * np.sqrt(p * (1 - p) / 400 + q * (1 - q) / 600)
    assert found.high - found.delta == pytest.approx(margin, rel=0.03)


def test_the_error_bound_by_hand():
    train = [Example(nx.to_scipy_sparse_array(nx.star_graph(8)), np.ones((9, 1)), 0)] * 4
    # b = 2, D = 4, sqrt(N) = 2, d = 8, B = 1, S = 3, xi = 5
    expected = 2 * 3 * 20 / 2 + 4 * np.log(16 * 2) / (2 * 0.1**0.25 * 0.1) + 1 / 2 + 5
    assert ex.error_bound(5, train, Plan(layers=1, width=2), 3) == pytest.approx(expected)


def test_at_matched_size_the_nearer_half_is_no_smaller():
    rng = np.random.default_rng(0)
    sizes = rng.integers(10, 60, 1000)
    distance = sizes + 5 * rng.random(1000)
    near = ex.lower_half(distance, ex.of_like_size(sizes))
    assert near.sum() == 500 and abs(sizes[near].mean() - sizes[~near].mean()) < 0.3
    assert distance[near].mean() < distance[~near].mean() - 2
