"""Each reason that the lecture gives on Cora, against an experiment built to refute it."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

import cora_demo_stepwise as demo

STATISTICS = [hint for hint in demo.LADDER if hint.kind == "statistic"][:4]
SHUFFLED = np.random.default_rng(0).permutation(2708)


@pytest.fixture(scope="module")
def lab(real_data):
    _, cora = demo.load("cora", real_data("Cora"), "", demo.Narrator("."))
    return demo.Lab(cora, demo.Settings(3, epochs=100))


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


def position(a):
    return demo.zscore(demo.lpe(nx.from_scipy_sparse_array(a), 8))


def test_the_gcn_wins_by_homophily_and_not_by_degrees_or_by_these_very_neighbours(lab):
    mlp, gcn = demo.train_baselines(lab)
    assert train(lab, lab.x, a=demo.a_hat(strangers(lab))).against(mlp).worse
    assert not train(lab, lab.x, a=demo.a_hat(colleagues(lab))).against(gcn).worse


def test_the_second_opinion_is_in_the_neighbours_words(lab):
    mlp, _ = demo.train_baselines(lab)
    assert train(lab, lab.x[SHUFFLED], a=demo.a_hat(lab.a)).against(mlp).worse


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
    lead = demo.train_hinted(lab, STATISTICS).against(copy)
    assert not lead.clear and not lead.wide


def test_position_tells_the_topic_only_under_homophily(lab):
    assert train(lab, position(colleagues(lab))).score() > 0.55
    assert not train(lab, position(strangers(lab))).learned


def test_a_useless_column_costs_only_with_few_labels(lab):
    noise = np.random.default_rng(0).normal(size=(2708, 8))
    few, many = (train(on, on.x, noise).against(train(on, on.x)) for on in (lab, lab.random))
    assert few.worse and not many.worse and many.delta > few.delta


def test_volume_is_relative_so_turning_the_words_up_spares_them_too(lab):
    hints = [lab.graph.columns(hint) for hint in STATISTICS]
    assert train(lab, lab.x, *hints).against(train(lab, lab.x)).worse
    assert not train(lab, 10 * lab.x, *hints).against(train(lab, 10 * lab.x)).worse


def test_z_scoring_hurts_by_muting_common_words_and_not_by_boosting_rare_ones(lab):
    mlp, _ = demo.train_baselines(lab)
    sd = lab.x.toarray().std(axis=0).clip(min=1e-9)
    factor = np.median(sd) / sd
    assert not train(lab, lab.x @ sp.diags_array(factor.clip(min=1))).against(mlp).worse
    muted = lab.x @ sp.diags_array(factor.clip(max=1))
    assert abs(muted - demo.mute_the_loud(lab.x)).max() < 1e-3
    as_loud_in_all = muted * (sp.linalg.norm(lab.x) / sp.linalg.norm(muted))
    assert train(lab, as_loud_in_all).against(mlp).worse


def test_with_many_labels_the_gcn_still_removes_about_half_of_the_errors(lab):
    for on in (lab, lab.random):
        mlp, gcn = demo.train_baselines(on)
        assert 0.4 < 1 - (1 - gcn.score()) / (1 - mlp.score()) < 0.6


def test_once_the_labels_are_fitted_even_600_epochs_add_nothing(lab):
    longer = demo.Lab(lab.graph, demo.Settings(1, epochs=600)).random
    model = demo.train_hinted(longer, demo.LADDER)
    assert not model.against(model.at(longer.readings[1])).better


def test_32_eigenvectors_win_by_their_borders_and_not_by_their_number(lab):
    fine = lab.graph.columns(demo.LPE32)
    for padding in (np.tile(fine[:, :8], 3), fine[SHUFFLED, 8:]):
        assert train(lab, fine).against(train(lab, fine[:, :8], padding)).better


def test_hearing_more_words_is_no_use_if_they_are_strangers(lab):
    mlp, _ = demo.train_baselines(lab)
    heard = demo.smooth(lab.x, strangers(lab), 2)
    assert heard.nnz > lab.graph.smoothed(2).nnz and train(lab, heard).against(mlp).worse


def test_raw_words_beside_smoothed_ones_do_no_harm_when_quiet(lab):
    raw, smoothed = np.hsplit(demo.at_equal_norms(lab.x, lab.graph.smoothed(2)).toarray(), 2)
    quiet = train(lab, 0.1 * raw, smoothed)
    assert quiet.against(train(lab, raw, smoothed)).better
    assert not quiet.against(train(lab, smoothed)).worse


def test_late_edges_and_label_propagation_need_the_real_neighbours(lab):
    mlp, _ = demo.train_baselines(lab)
    assert lab.record("late", "", mlp.given(demo.a_hat(strangers(lab)))).against(mlp).worse
    spread = demo.propagate_labels(demo.replace(lab.graph, a=strangers(lab)))
    assert not lab.record("spread", "", spread).learned


def test_a_few_labels_teach_the_gcn_better_weights_through_the_edges(lab):
    few = lab.on("few", demo.few_split(lab.graph, 5, 0))
    mlp, gcn = demo.train_baselines(few)
    assert few.record("bare", "", gcn.given(None)).against(mlp).better


def test_only_real_edges_teach_better_weights(lab):
    mlp, _ = demo.train_baselines(lab)
    misled = train(lab, lab.x, a=demo.a_hat(strangers(lab)))
    assert not lab.record("bare", "", misled.given(None)).against(mlp).better
