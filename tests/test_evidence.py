"""Intervals and verdicts against hand calculations and simulation."""

import networkx as nx
import numpy as np
import pytest
from helpers import matrix

import cora_demo_stepwise as demo


def test_the_interval_by_hand():
    ours = np.array([[1.0, 1, 1, 0], [1, 0, 1, 0]])
    # Node means 1, 1/2, 1, 0 have variance 11/48; seed means 3/4, 1/2 have variance 1/32.
    margin = 1.96 * np.sqrt(11 / 48 / 4 + 1 / 32 / 2)
    assert demo.compare(ours, 0 * ours)[:3] == pytest.approx(
        (5 / 8, 5 / 8 - margin, 5 / 8 + margin)
    )


def test_one_seed_counts_only_the_test_set():
    ours = np.array([[1.0, 1, 1, 0]])
    assert demo.compare(ours, 0 * ours).high == pytest.approx(0.75 + 1.96 * 0.25)


def test_verdicts_follow_the_numbers():
    low, near, high = (np.tile(np.arange(100) < n, (3, 1)).astype(float) for n in (50, 51, 80))
    assert demo.compare(high, low).verdict == "better"
    assert demo.compare(low, high).verdict == "worse"
    assert demo.compare(near, low).verdict == demo.compare(low, low).verdict == "within noise"


def test_equal_models_are_seldom_told_apart():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(400):
        ours, theirs = (rng.random((5, 300)) < rng.beta(1, 1, 300) for _ in range(2))
        alarms += demo.compare(ours * 1.0, theirs * 1.0).verdict != "within noise"
    assert 0 < alarms < 400 * 0.07


def test_the_share_of_the_gap_has_the_margin_that_resampling_gives():
    rng = np.random.default_rng(0)
    low, ours, high = (1.0 * (rng.random((1, 3000)) < p) for p in (0.5, 0.6, 0.8))
    draws = rng.integers(3000, size=(1000, 3000))
    shares = (ours - low)[0, draws].mean(axis=1) / (high - low)[0, draws].mean(axis=1)
    assert demo.gap_closed(ours, low, high) == pytest.approx(
        (shares.mean(), 1.96 * shares.std()), rel=0.1
    )


def test_agreement_and_explained_variance_by_hand():
    y = np.array([0, 0, 1, 1])
    result = demo.Result(np.array([[0, 0, 1, 1], [0, 1, 0, 1]]), y, None)
    assert result.agreement(matrix(nx.path_graph(4))).tolist() == pytest.approx([2 / 3, 0])
    assert demo.explained_by_class(np.array([[0.0], [2], [2], [4]]), y) == pytest.approx(0.5)
