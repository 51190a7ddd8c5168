"""The Tree Mover's Distance against its definition, and as a metric."""

import networkx as nx
import numpy as np
import pytest
from naive_tmd import naive_tmd
from scipy.optimize import linear_sum_assignment

from companions.common.datasets import Example
from companions.common.tree_distance import best_matchings, distances, nearest_distances
from companions.expressivity import molecules
from companions.expressivity import tree_movers_distance as tmd


def random_graph(seed):
    rng = np.random.default_rng(seed)
    g = nx.gnp_random_graph(rng.integers(1, 10), 0.35, seed)
    nx.set_node_attributes(g, {v: rng.integers(-1, 2, 2) for v in g}, "x")  # some are all zeros
    return g


def test_by_hand():
    edge, node = nx.path_graph(2), nx.empty_graph(1)
    assert tmd(edge, node, 2) == 3
    assert tmd(edge, nx.Graph(), 2) == 4 and tmd(nx.Graph(), nx.Graph(), 2) == 0
    node.nodes[0]["x"] = 5
    assert tmd(edge, node, 1) == 5


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(6))
def test_it_equals_the_naive_recursion_and_is_a_metric(seed, depth):
    f, g, h = (random_graph(3 * seed + i) for i in range(3))
    assert tmd(g, h, depth) == pytest.approx(naive_tmd(g, h, depth))
    assert tmd(g, h, depth) == pytest.approx(tmd(h, g, depth))
    assert tmd(f, h, depth) <= tmd(f, g, depth) + tmd(g, h, depth) + 1e-9
    renamed = nx.Graph()
    renamed.add_nodes_from((f"n{v}", g.nodes[v]) for v in reversed(list(g)))
    renamed.add_edges_from((f"n{u}", f"n{v}", {"weight": 0}) for u, v in g.edges)
    assert tmd(g, renamed, depth) == 0
    assert tmd(renamed, h, depth) == pytest.approx(tmd(g, h, depth))


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 4), (6, 3), (5, 7), (8, 8)])
def test_matching_many_tables_at_once_equals_scipy(shape):
    savings = np.random.default_rng(0).random((*shape, 300))
    expected = [t[linear_sum_assignment(t, True)].sum() for t in savings.transpose(2, 0, 1)]
    np.testing.assert_allclose(best_matchings(savings), expected)


def test_all_pairs_at_once_equal_one_pair_at_a_time():
    graphs = [random_graph(seed) for seed in range(60)]
    examples = [
        Example(nx.to_scipy_sparse_array(g), np.array([x for _, x in g.nodes("x")], float), 0)
        for g in graphs
    ]
    table = distances(examples[:20], examples, 3)
    for i, j in np.random.default_rng(0).integers((20, 60), size=(40, 2)):
        assert table[i, j] == pytest.approx(naive_tmd(graphs[i], graphs[j], 3))


def test_the_pruned_search_finds_the_nearest():
    graphs = molecules(200)
    everything = distances(graphs[:50], graphs[45:], 3)
    np.testing.assert_allclose(
        nearest_distances(graphs[:50], graphs[45:], 3), everything.min(axis=1)
    )


def test_a_deep_distance_is_right_or_refused():
    clique = nx.complete_graph(10)
    more = nx.disjoint_union(clique, nx.empty_graph(1))
    assert [tmd(clique, more, depth) for depth in (2, 6, 10)] == [1, 1, 1]
    for depth in (14, 30, 400):
        with pytest.raises(ValueError, match=f"at depth {depth}"):
            tmd(clique, more, depth)
    assert tmd(clique, nx.Graph(), 30) == pytest.approx(10 * (9**30 - 1) / 8)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="depth"):
        tmd(nx.path_graph(2), nx.path_graph(2), 0)
    with pytest.raises(ValueError, match="same length"):
        tmd(random_graph(0), nx.path_graph(2), 2)
