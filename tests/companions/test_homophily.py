"""Generated graphs and over-smoothing, against NetworkX and closed forms."""

from functools import partial

import networkx as nx
import numpy as np
import pytest
from helpers import checked, toy
from scipy.spatial.distance import cdist

import cora_demo_stepwise as demo
from companions import homophily


def test_block_models_differ_in_homophily_alone():
    graphs = {level: homophily.block_model(level) for level in (0, 0.2, 0.8)}
    assert (graphs[0.2].x != graphs[0.8].x).nnz == 0
    for level, graph in graphs.items():
        g = nx.from_scipy_sparse_array(graph.a)
        assert np.mean([graph.y[u] == graph.y[v] for u, v in g.edges]) == pytest.approx(
            level, abs=0.01
        )
        assert 2 * g.number_of_edges() / len(g) == pytest.approx(20, abs=0.4)


def test_break_even_by_hand():
    assert homophily.break_even([0.2, 0.3, 0.5], [-5, -1, 3]) == pytest.approx(0.35)
    assert homophily.break_even([0.2, 0.3], [1, 2]) is None


def test_toy_rows_converge_to_the_degree_weighted_mean():
    rows = homophily.toy_rows(300)
    np.testing.assert_allclose(rows[-1], np.average(rows[0], weights=[3, 3, 4, 4, 3, 3]))


def test_symmetric_smoothing_converges_to_the_root_of_the_degree():
    graph = checked(toy(0.2, 0.1))
    root = np.sqrt(graph.a.sum(axis=1) + 1)
    (x,) = homophily.smoothings(graph, [100])
    np.testing.assert_allclose(x, np.outer(root, root @ graph.x) / (root @ root), atol=1e-4)


def test_the_control_centres_and_rescales():
    x = checked(toy()).x
    restored = homophily.restored(1e-4 * x.toarray() + 1e-3, x)
    np.testing.assert_allclose(restored.mean(axis=0), 0, atol=1e-4)
    assert np.linalg.norm(restored) == pytest.approx(np.linalg.norm(x.toarray()), rel=1e-4)


def test_pairnorm_lets_a_deep_gcn_learn():
    graph = checked(toy(0.15, 0.03))
    lab = demo.Lab(graph, demo.Settings(2, epochs=60, layers=16, width=16, dropout=0.1))
    fits = {}
    for name, network in {"plain": demo.GCN, "cured": homophily.PairNormGCN}.items():
        build = partial(network, settings=lab.settings)
        fits[name] = lab.train(name, name, graph.x, demo.a_hat(graph.a), build=build).score("train")
    assert fits["plain"] < 0.7 and fits["cured"] > 0.85


def test_hes_weights_have_variance_two_over_the_inputs():
    first, second = homophily.HeGCN(800, 3, demo.Settings(layers=3, width=200)).hidden_layers
    assert [first.w.var().item(), second.w.var().item()] == pytest.approx(
        [2 / 800, 2 / 200], rel=0.05
    )


def test_likeness_is_the_mean_cosine_of_what_the_last_layer_gets():
    graph = checked(toy())
    network = demo.GCN(6, 3, demo.Settings())
    a = demo.a_hat(graph.a).toarray()
    rows = a @ np.maximum(a @ graph.x.toarray() @ network.hidden_layers[0].w.detach().numpy(), 0)
    wanted = 1 - cdist(rows, rows, "cosine").mean(axis=1)
    np.testing.assert_allclose(homophily.likeness([network], graph)[0], wanted, atol=1e-5)
