"""Each hint against a dense calculation or a hand count."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import checked, matrix, toy
from torch_geometric.nn import LabelPropagation
from torch_geometric.utils import to_undirected

import cora_demo_stepwise as demo


def test_hints_by_hand():
    g = nx.empty_graph(6)  # a triangle with a tail, and an isolated node
    g.add_edges_from([(3, 4), (2, 3), (0, 1), (1, 2), (0, 2)])
    assert demo.degree(g).tolist() == [2, 2, 3, 2, 1, 0]
    assert demo.clustering(g).tolist() == pytest.approx([1, 1, 1 / 3, 0, 0, 0])
    assert demo.core_number(g).tolist() == [2, 2, 2, 1, 1, 0]
    assert demo.two_hop_count(g).tolist() == [1, 1, 1, 2, 1, 0]


@pytest.mark.parametrize("seed", range(4))
def test_hints_equal_their_matrix_formulas(seed):
    g = nx.gnp_random_graph(60, 0.05, seed)
    a = nx.to_numpy_array(g)
    d = a.sum(axis=1)
    np.testing.assert_allclose(demo.clustering(g) * d * (d - 1), np.diag(a @ a @ a))
    assert demo.two_hop_count(g).tolist() == (sp.csgraph.shortest_path(a) == 2).sum(1).tolist()
    walk = np.where(d > 0, a / np.maximum(d, 1), 1 / 60)
    exact = np.linalg.solve(np.eye(60) - 0.85 * walk, np.full(60, 0.15 / 60))
    np.testing.assert_allclose(demo.pagerank(g), exact, atol=1e-9)
    mix = (a + np.eye(60)) / np.sqrt(np.outer(d + 1, d + 1))
    x = np.random.default_rng(seed).normal(size=(60, 4))
    smoothed = demo.smooth(sp.csr_array(x), matrix(g), 3).toarray()
    np.testing.assert_allclose(smoothed, mix @ mix @ mix @ x, atol=1e-6)


GRAPHS = {
    "many components": nx.gnp_random_graph(1200, 0.0015, 0),
    "equal components": nx.disjoint_union_all([nx.path_graph(7)] * 40),
    "two large components": nx.disjoint_union(nx.path_graph(600), nx.cycle_graph(700)),
    "repeated eigenvalues": nx.balanced_tree(3, 6),
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(35, 35)),
    "star": nx.star_graph(1200),
    "ties that ARPACK misses": nx.balanced_tree(2, 9),
    "ties past the block": nx.windmill_graph(150, 10),
    "barbell": nx.barbell_graph(300, 10),
    "long and thin": nx.lollipop_graph(30, 1500),
    "crowded far from zero": nx.wheel_graph(1500),
    "scale-free": nx.barabasi_albert_graph(1500, 2, 0),
    "too small": nx.path_graph(5),
    "no edges": nx.empty_graph(9),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_lpe_has_the_smallest_non_zero_eigenvalues_and_repeats(name):
    g = GRAPHS[name]
    laplacian = sp.csgraph.laplacian(nx.to_numpy_array(g), normed=True)
    values = np.linalg.eigvalsh(laplacian)
    values, vectors = values[values > 1e-9][:32], demo.lpe(g)
    np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-8)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-8)
    np.testing.assert_array_equal(vectors, demo.lpe(g))
    assert all(column[np.abs(column).argmax()] > 0 for column in vectors.T)


@pytest.mark.parametrize("name", ["star", "ties past the block", "long and thin", "scale-free"])
def test_the_solver_takes_a_laplacian_that_is_not_normalized(name):
    laplacian = nx.laplacian_matrix(GRAPHS[name])
    values, vectors = demo.lowest_eigenpairs(laplacian, 9)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(laplacian.toarray())[:9], atol=1e-8)
    np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-5)


@pytest.mark.parametrize("nodes", [5, 1200])
def test_the_solver_refuses_a_matrix_that_is_not_symmetric(nodes):
    a = nx.to_numpy_array(nx.path_graph(nodes))
    with pytest.raises(ValueError, match="symmetric"):
        demo.lowest_eigenpairs(np.eye(nodes) - a / a.sum(axis=1, keepdims=True), 2)


def test_row_v_of_lpe_is_node_v_whatever_order_the_nodes_were_added_in():
    g = nx.disjoint_union(nx.gnp_random_graph(40, 0.2, 0), nx.gnp_random_graph(20, 0.3, 1))
    shuffled = nx.Graph(np.random.default_rng(0).permutation(list(g.edges)).tolist())
    assert list(shuffled) != list(g)
    np.testing.assert_allclose(demo.lpe(shuffled, 8), demo.lpe(g, 8), atol=1e-10)


@pytest.mark.parametrize("names", ["dcbae", [5, 1, 2, 3, 4]])
def test_lpe_refuses_other_names_for_nodes_and_the_cure_works(names):
    g = nx.path_graph(names)
    with pytest.raises(ValueError, match="must be called 0 to 4") as error:
        demo.lpe(g, 1)
    cured = eval(str(error.value).split("pass ")[1].split(",")[0], {"networkx": nx, "g": g})
    np.testing.assert_allclose(demo.lpe(cured, 1), demo.lpe(nx.path_graph(5), 1))


def with_many_ties(seed):
    """Thousands of nodes on a few hubs, and the graph's eigenvalues, from a far smaller matrix.

    Nodes with the same neighbours have one row of the quotient between them. Their other
    eigenvalues are all 1.
    """
    rng = np.random.default_rng(seed)
    hubs = int(rng.integers(1, 7))
    groups = hubs + int(rng.integers(1, 5))
    sizes = np.r_[np.ones(hubs, int), rng.integers(4500, 15_000, groups - hubs) // (groups - hubs)]
    linked = np.triu(rng.random((groups, groups)) < 0.4, 1)
    linked[hubs:] = False
    linked[0, hubs:] = True
    linked[1:hubs, -1] = True
    linked = linked | linked.T
    members = sp.csr_array(np.eye(groups)[np.arange(groups).repeat(sizes)])
    g = nx.from_scipy_sparse_array(members @ sp.csr_array(1.0 * linked) @ members.T)
    factor = np.sqrt(sizes / (linked @ sizes))
    values = np.linalg.eigvalsh(np.eye(groups) - factor[:, None] * linked * factor)
    return g, np.sort(np.r_[values, np.ones(40)])


@pytest.mark.parametrize("seed", range(16))
def test_lpe_on_hubs_with_thousands_of_repeated_eigenvalues(seed):
    g, values = with_many_ties(seed)
    k = 8 if seed % 2 else 32
    vectors = demo.lpe(g, k)
    moved = nx.normalized_laplacian_matrix(g) @ vectors
    np.testing.assert_allclose(moved, vectors * values[1 : k + 1], atol=1e-8)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-8)


def test_the_ladder_on_a_large_star(tmp_path, figures):
    nodes = np.arange(4500)
    star = demo.Data(np.ones((4500, 1)), np.array([0 * nodes, nodes]), y=nodes % 2)
    assert demo.run_lecture(star, "ladder", 1, tmp_path, epochs=1, weight_decay=0)["complete"]


@pytest.mark.parametrize("zscore", [demo.zscore, demo.standardized])
def test_zscore_scales_columns_and_zeroes_constant_ones(zscore):
    x = np.array([[1, 7, 0.1 + 0.2, 0], [3, 7, 0.3, 0]])
    assert zscore(x).tolist() == [[-1, 0, 0, 0], [1, 0, 0, 0]]
    assert not zscore(demo.pagerank(nx.cycle_graph(30))).any()


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_rewiring_moves_its_share_and_keeps_degrees(share):
    a = matrix(nx.barabasi_albert_graph(1000, 2, 0))
    b = demo.rewired(a, share, seed=0)
    np.testing.assert_array_equal(a.sum(axis=1), b.sum(axis=1))
    assert 1 - (a * b).sum() / a.nnz == pytest.approx(share, abs=0.04)


def test_homophily_leaves_out_unlabelled_nodes():
    share, chance, *_ = demo.homophily(matrix(nx.path_graph(5)), np.array([0, 0, 0, 1, -1]))
    assert (share, chance) == pytest.approx((2 / 3, (5 / 6) ** 2 + (1 / 6) ** 2))


def test_homophily_counts_each_edge_by_its_weight():
    a = demo.adjacency(np.array([[0, 1, 2], [1, 2, 3]]), 4, np.array([6, 1, 3]))
    share, chance, *_ = demo.homophily(a, np.array([0, 0, 1, 1]))
    assert (share, chance) == pytest.approx((0.9, 0.65**2 + 0.35**2))


def test_homophily_is_seldom_off_chance_on_random_graphs_with_few_labels():
    rng = np.random.default_rng(0)
    levels = []
    for _ in range(200):
        y = np.where(rng.random(1000) < 0.1, rng.integers(3, size=1000), -1)
        levels.append(demo.homophily(demo.adjacency(rng.integers(1000, size=(2, 5000)), 1000), y))
    assert 0 < np.mean([found.level.startswith("well") for found in levels]) < 0.1


def test_who_is_among_their_own():
    g = nx.path_graph(6)
    g.add_node(6)
    nodes = np.array([0, 1, 2, 3, 5, 6])
    y = np.array([0, 0, 1, 1, -1, 1, 0])
    graph = demo.Graph("", None, matrix(g), y, demo.Split(nodes, nodes, nodes), ["a", "b"])
    company = demo.Lab(graph, demo.Settings()).company
    assert [nodes[group].tolist() for group in company] == [[0, 3], [1, 2], []]


def test_label_propagation_equals_pygs():
    data = toy(0.05, 0.02)
    graph = checked(data)
    known = torch.tensor(np.isin(np.arange(120), graph.split.train))
    theirs = LabelPropagation(50, 0.9)(data.y, to_undirected(data.edge_index), known)
    np.testing.assert_array_equal(demo.propagate_labels(graph), theirs.argmax(dim=1))


def test_scaling_by_column_by_hand():
    x = np.array([[0, 1, 5, 7, 0], [0, 2, 5, 7, 0], [3, 3, 9, 7, 0], [3, 99, 9, 7, 0]])
    ranks = [-3, -1, 1, 3] / np.sqrt(5)
    expected = np.transpose([[0, 0, 1, 1], ranks, [0, 0, 1, 1], [1] * 4, [0] * 4])
    for units in (1, [1e-200, 1e200, 0.01, 3, 2]):
        scaled = demo.scalings(sp.csr_array(x * units), rescale=True)["scaled by column"]
        np.testing.assert_allclose(scaled.toarray(), expected, atol=1e-6)


def test_the_synthetic_graph_looks_like_a_citation_graph():
    graph = demo.synthetic()
    g = nx.from_scipy_sparse_array(graph.a)
    assert graph.x.shape == (2708, 1433) and 3 < demo.degree(g).mean() < 5
    assert demo.degree(g).max() > 30 and nx.average_clustering(g) > 0.1
    assert nx.number_connected_components(g) > 10
    assert (graph.a != demo.synthetic().a).nnz == 0
