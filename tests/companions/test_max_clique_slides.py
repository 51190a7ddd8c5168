"""What `max_clique` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

from itertools import product

import numpy as np
import pytest
from helpers import check

from companions import max_clique

pytestmark = pytest.mark.usefixtures("figures")


def test_the_simplex_has_a_ridge_under_a_and_two_peaks_under_m(drawn):
    *_, under_a, under_m = drawn(max_clique.motzkin_straus)
    for sketch, half, peaks in [(under_a, 0, [-1, 0, 1]), (under_m, 0.5, [-1, 1])]:
        across, top = (sketch.places / [4, 4 * 0.82]).T
        x = np.c_[(1 - top) / 2 - across, top, (1 - top) / 2 + across]
        scores = 2 * top * (1 - top) + half * (x**2).sum(axis=1)
        assert [float(label) for label in sketch.labels] == pytest.approx(scores, abs=0.0051)
        assert sorted(sketch.places[sketch.values, 0]) == peaks


def test_one_replicator_step_and_the_climb(drawn, capsys):
    steps = drawn(max_clique.climb_by_hand)
    assert steps[1].values == pytest.approx(np.array([0.275, 0.255, 0.08]) / 0.61)
    scores = [float(step.title.split()[-1]) for step in steps]
    assert scores == sorted(set(scores)) and scores[-1] == 0.75
    assert "0.3 * 0.85 / 0.61 = 0.42" in capsys.readouterr().out


def test_the_toy_graph_bears_out_its_ideas(drawn):
    degree, multiplied = (sketch.values for sketch in drawn(max_clique.starts_by_hand))
    assert degree.tolist() == [3, 3, 3, 4, 5, 1, 1, 1, 1]
    assert multiplied == pytest.approx([3, 3, 3, 2, 0, 0, 0, 0, 0])
    *_, before, after = (sketch.values for sketch in drawn(max_clique.networks_by_hand, [], "A"))
    assert after[0] == pytest.approx(3 / 4 + 0.5 / np.sqrt(20))
    assert np.ptp(after[:4]) < np.ptp(before[:4])


@pytest.fixture
def finding(study, concluded):
    """The Insights of a part, with made-up results on the sets A and B."""
    starts = [*max_clique.LABELS, "sharpened", "mlp-degree", "gcn-degree", "gcn-0", "gcn-1", "gcn-3"]  # fmt: skip

    def give(part, accuracies):
        def section():
            for name, start, steps in product("AB", starts, max_clique.TEST_STEPS):
                study.record(f"{name}/{start}/{steps}", start, None)
            part(study, ["A", "B"])

        return concluded(section, accuracies)

    return give


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"A/mlp/5": 0.9}, ["learning helps,", "averaging hurts", "beats the product on A."], []),
        ({"A/gcn/5": 0.9}, ["learning makes no clear", "and averaging helps"], ["hurts"]),
        ({"B/product/5": 0.9}, ["learning hurts", "trails the product on B"], ["helps"]),
        ({"A/mlp/5": 0.9, "B/product/5": 0.9}, ["learning helps on some sets and hurts"], []),
        ({"A/mlp/5": 0.9, "A/sharpened/5": 0.9}, ["not clearly differ from a sharpened"], []),
        ({"A/gcn-degree/5": 0.9}, ["Without clustering, averaging helps"], []),
        ({"A/mlp/100": 1, "A/gcn/0": 1, "B/product/1": 1}, ["no clear"], ["helps", "hurts", "beats"]),
    ],
)  # fmt: skip
def test_the_answer_follows_the_results_at_the_trained_steps(accuracies, present, absent, finding):
    check(finding(max_clique.answer, accuracies)[-1], present, absent)


@pytest.mark.parametrize("part", ["networks", "without_clustering", "training_steps", "answer"])
def test_starts_meet_only_on_one_set_at_one_number_of_steps(part, finding, study):
    finding(getattr(max_clique, part), {})
    assert study.leads
    for ours, theirs in study.leads:
        assert ours.split("/")[::2] == theirs.split("/")[::2]


def test_learning_and_averaging_each_name_their_sets(finding):
    learning, averaging = finding(max_clique.networks, {"A/mlp/5": 0.9, "B/gcn/5": 0.9})
    check(learning, ["MLP beats the product on A."], ["trails"])
    check(averaging, ["GCN beats the MLP on B", "trails the MLP on A"], [])


@pytest.mark.parametrize(
    ("accuracies", "said"),
    [
        ({"A/gcn/0": 0.9}, True),
        ({"A/gcn/0": 0.601}, False),
        ({"A/gcn/0": 0.9, "A/gcn-1/0": 0.95}, False),
        ({"A/gcn/0": 0.9, "A/gcn-0/5": 0.95}, False),
    ],
)
def test_training_steps_save_test_steps_only_if_the_table_shows_it(accuracies, said, finding):
    (insight,) = finding(max_clique.training_steps, accuracies)
    assert ("the fewer it needs" in insight) == said
