"""Intervals and verdicts against hand calculations and simulation."""

from dataclasses import astuple, replace

import networkx as nx
import numpy as np
import pytest
from helpers import checked, matrix, toy
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import cora_demo_stepwise as demo


def result(predictions, y, **fields):
    nodes = np.arange(len(y))
    split = demo.Split(nodes, nodes[:0], nodes)
    fields = {"a": matrix(nx.empty_graph(len(y)))} | fields
    graph = replace(checked(toy()), y=y, split=split, **fields)
    runs = [demo.Run(row, split) for row in predictions]
    return demo.Result("", "", demo.Lab(graph, demo.Settings()), runs)


def test_the_interval_by_hand():
    ours = np.tile([[1.0, 1, 1, 0], [1, 0, 1, 0]], 10)
    # Forty node means and the made-up +1 and -1 sum to 25, and their squares to 24.5.
    of_nodes = (24.5 - 25**2 / 42) / 41 / 40
    of_seeds = 1 / 32 / 2  # the seed means are 3/4 and 1/2
    freedom = (of_nodes + of_seeds) ** 2 / (of_nodes**2 / 39 + of_seeds**2 / 1)
    margin = stats.t.ppf(0.975, freedom) * np.sqrt(of_nodes + of_seeds)
    assert astuple(demo.compare(ours, 0 * ours)) == pytest.approx((5 / 8, 5 / 8 - margin, 1))


def test_one_seed_gives_the_paired_t_interval():
    ours, theirs = 1.0 * (np.random.default_rng(0).random((2, 1, 2000)) < 0.6)
    expected = stats.ttest_rel(ours[0], theirs[0]).confidence_interval()
    assert astuple(demo.compare(ours, theirs))[1:] == pytest.approx(tuple(expected), abs=1e-4)


def test_verdicts_follow_the_numbers():
    low, near, high = (np.tile(np.arange(100) < n, (3, 1)).astype(float) for n in (50, 51, 80))
    assert demo.compare(high, low).better
    assert demo.compare(low, high).worse
    assert not demo.compare(near, low).clear and not demo.compare(low, low).clear


@pytest.mark.parametrize("nodes", range(10))
def test_a_handful_of_nodes_is_never_clear(nodes):
    assert not demo.compare(np.ones((5, nodes)), np.zeros((5, nodes))).clear


def test_a_handful_in_the_rare_class_is_never_clear():
    rare = np.arange(500) < 3
    assert not demo.compare(1.0 * rare[None], np.zeros((1, 500)), rare).clear


@pytest.mark.parametrize(("seeds", "most"), [(5, 0.06), (2, 0.12)])
def test_equal_models_are_seldom_told_apart(seeds, most):
    rng = np.random.default_rng(0)
    alarms = 0
    for _ in range(500):
        skill = rng.beta(1, 1, 300) + rng.normal(scale=0.02, size=(2, seeds, 1))
        ours, theirs = 1.0 * (rng.random((2, seeds, 300)) < skill)
        alarms += demo.compare(ours, theirs).clear
    assert 0 < alarms < 500 * most


def test_balanced_accuracy_equals_scikit_learns_with_the_margin_that_resampling_gives():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 3000, p=[0.8, 0.15, 0.05])
    guesses = np.where(rng.random(3000) < 0.6, y, 0)
    ours, floor = (result([row], y, balanced=True) for row in (guesses, 0 * y))
    assert ours.accuracy() == pytest.approx([balanced_accuracy_score(y, guesses)])
    draws = [
        balanced_accuracy_score(y[i], guesses[i]) for i in rng.integers(3000, size=(400, 3000))
    ]
    assert ours.against(floor).delta == pytest.approx(ours.accuracy()[0] - 1 / 3)
    assert ours.against(floor).margin == pytest.approx(1.96 * np.std(draws), rel=0.12)


def test_two_leads_are_told_apart_by_both_margins():
    second = demo.judge(0.1, 0.04)  # with a margin of 0.03 beside it, the two must be 0.05 apart
    found = [demo.exceeds(demo.judge(lead, 0.03), second) for lead in (0, 0.149, 0.151)]
    assert found == [False, False, True]


def test_agreement_by_hand():
    found = result(
        np.array([[0, 0, 1, 1], [0, 1, 0, 1]]), np.zeros(4, int), a=matrix(nx.path_graph(4))
    )
    assert found.agreement().tolist() == pytest.approx([2 / 3, 0])


def test_a_bound_never_prints_as_zero_beside_a_clear_verdict():
    assert demo.interval(demo.judge(0.012, 0.01196)) == "+1.200 [+0.004, +2.396]"
    assert demo.interval(demo.judge(-0.012, 0.0117)) == "-1.20 [-2.37, -0.03]"
    assert demo.interval(demo.judge(0.012, 0.005)) == "+1.2 [+0.7, +1.7]"


def test_a_lead_is_shown_as_the_difference_of_the_scores_that_are_shown():
    place = np.arange(10_000)[None]
    ours, theirs = (1.0 * (place < n) for n in (8094, 5866))  # 80.9 and 58.7, and 22.28 apart
    lead = demo.compare(ours, theirs)
    assert lead.points == "22.2 points" and str(lead).startswith("+22.2 ")
    assert lead.delta == pytest.approx(0.2228)
    assert "-0.0" not in str(demo.judge(-0.0001, 0.02))


@pytest.mark.parametrize("balanced", [False, True])
def test_chance_is_the_score_of_the_same_answers_shuffled(balanced):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 400, p=[0.7, 0.2, 0.1])
    answers = np.where(rng.random(400) < 0.5, y, 1)
    shuffled = result([rng.permutation(answers) for _ in range(2000)], y, balanced=balanced)
    chance = result([answers], y, balanced=balanced).chance
    assert chance.score() == pytest.approx(shuffled.score(), abs=0.003)


def test_naming_the_commonest_class_is_not_learning_and_trailing_it_may_be():
    y = np.repeat([0, 1, 2], [650, 200, 150])
    half_right = np.where(np.arange(1000) % 2, y, (y + 1) % 3)
    assert not result([0 * y], y).learned and result([half_right], y).learned


def test_a_clear_lead_over_chance_of_under_5_points_is_not_learning():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=20_000)
    faint = result([np.where(rng.random(20_000) < 0.04, y, rng.permutation(y))], y)
    assert faint.against(faint.chance).better and not faint.learned


@pytest.mark.parametrize("sign", [1, -1])
def test_an_interval_that_reaches_far_to_either_side_is_too_noisy(sign):
    assert demo.judge(sign * 0.045, 0.075).verdict == "too noisy to tell"
    assert demo.judge(sign * 0.01, 0.02).verdict == "no clear difference"
