"""Each reason that the lecture gives on Cora, against an experiment built to refute it."""

import re

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
import torch

import cora_demo_stepwise as demo

STATISTICS = [hint for hint in demo.LADDER if hint.kind == "statistic"][:4]
SHUFFLED = np.random.default_rng(0).permutation(2708)


@pytest.fixture(scope="module")
def lab(real_data):
    return demo.open_lab("cora", data_dir=real_data("Cora"), seeds=3, epochs=100)


def train(lab, *blocks, a=None):
    return lab.train("trial", "", demo.beside(*blocks), a, keep=True)


def strangers(lab):
    """Degrees stay, and homophily goes."""
    return demo.rewired(lab.a, 1, 0)


def colleagues(lab):
    """Every neighbour changes, but homophily stays: papers trade places within their topic."""
    order = np.empty(2708, int)
    order[np.argsort(lab.graph.y, kind="stable")] = np.lexsort((SHUFFLED, lab.graph.y))
    return lab.a[order][:, order]


def position(a, k=8):
    return demo.zscore(demo.lpe(nx.from_scipy_sparse_array(a), k))


def by_degree(lab):
    d = lab.a.sum(axis=1)[lab.split.test]
    return [d <= 2, (d > 2) & (d <= 4), d > 4]


def test_a_true_average_does_what_a_hat_does(lab):
    with_loops = lab.a + sp.eye_array(2708)
    average = sp.csr_array(with_loops / with_loops.sum(axis=1)[:, None])
    assert train(lab, lab.x, a=average).against(demo.train_baselines(lab)[1]).level


def test_random_neighbours_hurt_by_saying_nothing_and_not_by_being_new_or_unlike(lab):
    mlp, gcn = demo.train_baselines(lab)
    shuffled = train(lab, lab.x, a=demo.a_hat(strangers(lab)))
    assert all(shuffled.against(mlp, among=group).worse for group in by_degree(lab))
    assert not train(lab, lab.x, a=demo.a_hat(colleagues(lab))).against(gcn).worse
    y = lab.graph.y
    senders = np.arange(2708).repeat(2)
    rng = np.random.default_rng(0)
    of_the_next_topic = [rng.choice(np.flatnonzero(y == (y[v] + 1) % 7)) for v in senders]
    unlike = demo.adjacency(np.array([senders, of_the_next_topic]), 2708)
    assert train(lab, lab.x, a=demo.a_hat(unlike)).against(shuffled).delta > 0.2


def test_they_hurt_by_their_noise_so_an_average_paper_in_their_place_does_not(lab):
    mix = demo.a_hat(strangers(lab))
    mix = mix @ mix
    own = sp.diags_array(mix.diagonal())
    calm = own @ lab.x + np.outer(mix.sum(axis=1) - mix.diagonal(), lab.x.mean(axis=0))
    assert train(lab, calm).against(train(lab, mix @ lab.x)).delta > 0.15


def test_the_example_paper_is_corrected_by_these_very_neighbours(
    lab, real_data, tmp_path, capsys, figures
):
    demo.run_lecture("cora", "baselines", 1, tmp_path, data_dir=real_data("Cora"), epochs=100)
    node = int(re.search(r"One example: paper (\d+)", capsys.readouterr().out)[1])
    mlp, gcn = demo.train_baselines(lab)
    others = sp.diags_array(1.0 * (np.arange(2708) != node))
    (cut_off, *_) = gcn.given(demo.a_hat(others @ lab.a @ others))
    assert gcn.predictions[0, node] == lab.graph.y[node] != cut_off[node]
    assert mlp.predictions[0, node] != lab.graph.y[node]


@pytest.mark.parametrize("hint", STATISTICS[:3], ids=lambda hint: hint.key)
def test_not_even_a_table_made_from_every_label_reads_the_topic_off_a_statistic(hint, lab):
    y = lab.graph.y
    values = lab.graph.columns(hint).ravel()
    bands = np.digitize(values, np.quantile(values, np.linspace(0, 1, 11)))
    right = sum(np.bincount(y[bands == band]).max() for band in np.unique(bands))
    assert right / 2708 < np.bincount(y).max() / 2708 + 0.03


def test_pagerank_does_what_a_copy_of_degree_does(lab):
    columns = [lab.graph.columns(hint) for hint in STATISTICS]
    copy = train(lab, lab.x, *columns[:3], columns[0])
    assert train(lab, lab.x, *columns).against(copy).level


def test_eigenvalue_zero_shows_the_component_and_the_degree_and_nothing_else(lab):
    pieces, piece = sp.csgraph.connected_components(lab.a)
    laplacian = nx.normalized_laplacian_matrix(lab.graph.network)
    vectors = (piece[:, None] == np.arange(pieces)) * np.sqrt(lab.a.sum(axis=1))[:, None]
    assert abs(laplacian @ vectors).max() < 1e-5
    assert np.sum(np.linalg.eigvalsh(laplacian.toarray()) < 1e-9) == pieces


def test_position_helps_only_where_neighbours_share_a_topic(lab):
    mlp, _ = demo.train_baselines(lab)
    assert train(lab, position(colleagues(lab))).score() > 0.55
    assert not train(lab, lab.x, position(strangers(lab))).beats(mlp)
    real = train(lab, lab.x, position(lab.a))
    assert real.against(mlp, among=lab.company[0]).better
    assert not real.against(mlp, among=lab.company[2]).better


def test_random_columns_cost_less_without_chance_patterns_or_few_labels_or_their_scale(lab):
    def cost(on, columns):
        return -train(on, on.x, columns).against(train(on, on.x)).delta

    noise = np.random.default_rng(0).normal(size=(2708, 8))
    even = noise.copy()
    for topic in range(7):
        known = lab.split.train[lab.graph.y[lab.split.train] == topic]
        even[known] -= even[known].mean(axis=0)
    spared = [cost(lab, even), cost(lab.random, noise), cost(lab, 0.1 * noise)]
    assert cost(lab, noise) > max(0.02, 1.5 * max(spared))


def test_the_gcn_makes_about_half_as_many_mistakes_however_many_labels(lab):
    middling = lab.on("few", demo.few_split(lab.graph, 60, 0))
    for on in (lab, middling, lab.random):
        mlp, gcn = demo.train_baselines(on)
        assert 0.4 < (1 - gcn.score()) / (1 - mlp.score()) < 0.6


def test_even_600_epochs_add_nothing(lab):
    longer = demo.Lab(lab.graph, demo.Settings(1, epochs=600)).random
    model = demo.train_hinted(longer, demo.LADDER)
    assert not model.against(model.at(model.reading(1 / 4))).better


def test_32_eigenvectors_win_by_their_detail_and_not_by_their_number(lab):
    fine = lab.graph.columns(demo.LPE32)
    for padding in (np.tile(fine[:, :8], 3), fine[SHUFFLED, 8:]):
        assert train(lab, fine).against(train(lab, fine[:, :8], padding)).better


def test_recomputed_coordinates_may_not_match_the_old(lab):
    kept = sp.diags_array(1.0 * ~np.isin(np.arange(2708), lab.split.val[:100]))
    changed = sp.csr_array(kept @ lab.a @ kept)
    changed.eliminate_zeros()
    before, after = (demo.beside(lab.x, position(a, 32)) for a in (changed, lab.a))
    stale = [
        run.network(torch.tensor(after.toarray()), torch.eye(2708)).argmax(dim=1).numpy()
        for run in train(lab, before).runs
    ]
    assert train(lab, after).beats(lab.record("stale", "", stale))


def test_a_hat_is_enough_and_it_is_not_the_hidden_layer_or_the_fuller_rows(lab):
    mlp, gcn = demo.train_baselines(lab)
    linear = demo.Lab(lab.graph, demo.Settings(3, epochs=100, layers=1))
    assert train(linear, lab.graph.smoothed(2)).against(gcn).level
    fuller = demo.smooth(lab.x, strangers(lab), 2)
    assert fuller.nnz > lab.graph.smoothed(2).nnz and mlp.beats(train(lab, fuller))
    simple = train(lab, lab.graph.smoothed(2))
    assert not any(simple.against(gcn, among=group).worse for group in by_degree(lab))


def test_on_random_edges_x_helps_by_what_it_holds_and_not_by_its_columns(lab):
    averaged = demo.smooth(lab.x, strangers(lab), 2)
    alone = train(lab, averaged)
    assert train(lab, demo.at_equal_norms(lab.x, averaged)).beats(alone)
    assert not train(lab, demo.at_equal_norms(lab.x[SHUFFLED], averaged)).beats(alone)


def test_on_real_edges_x_costs_by_its_noise_and_not_by_its_columns(lab):
    lab = demo.Lab(lab.graph, demo.Settings())  # the cost is small, so use the manual's settings
    averaged = lab.graph.smoothed(2)
    simple = train(lab, averaged)
    x = demo.at_equal_norms(lab.x, averaged)
    both = train(lab, x)
    twice = train(lab, x[:, 1433:], x[:, 1433:])
    assert simple.beats(both) and twice.against(simple).level
    calm = torch.tensor(x.toarray())
    calm[:, :1433] = calm[:, :1433].mean(dim=0)
    answers = [run.network(calm, torch.eye(2708)).argmax(dim=1).numpy() for run in both.runs]
    assert lab.record("calm", "", answers).beats(both)


def test_raw_eigenvectors_go_unused_for_their_scale_alone(lab):
    mlp, _ = demo.train_baselines(lab)
    raw = lab.graph.measured(demo.LPE8)
    assert train(lab, lab.x, raw * 2708**0.5).beats(mlp)
    assert not train(lab, lab.x, demo.zscore(raw) / 2708**0.5).beats(mlp)
    free = demo.Lab(lab.graph, demo.Settings(3, epochs=100, weight_decay=0))
    assert not train(free, lab.x, raw).beats(train(free, lab.x))


def test_the_end_of_averaging_depends_on_the_component_and_the_degree_alone():
    a = nx.to_scipy_sparse_array(nx.disjoint_union(demo.TOY, nx.path_graph(4)), dtype=float)
    end = demo.smooth(np.arange(16.0), a, 1000) / np.sqrt(a.sum(axis=1) + 1)
    assert np.ptp(end[:12]) < 1e-3 and np.ptp(end[12:]) < 1e-3 and end[12] > 2 * end[0]


def test_a_gcn_and_sgc_classify_papers_that_they_never_saw(lab):
    kept = sp.diags_array(1.0 * ~np.isin(np.arange(2708), lab.split.test))
    without = sp.csr_array(kept @ lab.a @ kept)
    unseen = train(lab, lab.x, a=demo.a_hat(without)).given(demo.a_hat(lab.a))
    assert lab.record("unseen", "", unseen).score() > 0.78
    x = torch.tensor(lab.graph.smoothed(2).toarray())
    runs = train(lab, demo.smooth(lab.x, without, 2)).runs
    unseen = [run.network(x, torch.eye(2708)).argmax(dim=1).numpy() for run in runs]
    assert lab.record("unseen", "", unseen).score() > 0.78


def test_label_propagation_is_a_score_to_beat(real_graph):
    lastfm = demo.open_lab(real_graph("lastfm"), seeds=2, epochs=100, weight_decay=5e-5)
    spread = lastfm.record("labels", "", demo.propagate_labels(lastfm.graph))
    assert not demo.train_baselines(lastfm)[1].beats(spread)


def test_only_real_edges_help_to_learn_the_weights(lab):
    mlp, _ = demo.train_baselines(lab)
    misled = train(lab, lab.x, a=demo.a_hat(strangers(lab)))
    assert not lab.record("bare", "", misled.given(None)).against(mlp).better
