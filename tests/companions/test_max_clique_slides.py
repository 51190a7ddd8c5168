"""What `max_clique` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import check

from companions import max_clique

pytestmark = pytest.mark.usefixtures("figures")


def test_the_simplex_has_a_ridge_under_a_and_two_peaks_under_m(drawn):
    *_, under_a, under_m = drawn(max_clique.motzkin_straus)
    for sketch, half, peaks in [(under_a, 0, [-1, 0, 1]), (under_m, 0.5, [-1, 1])]:
        across, top = (sketch.xy / [4, 4 * 0.82]).T
        x = np.c_[(1 - top) / 2 - across, top, (1 - top) / 2 + across]
        scores = 2 * top * (1 - top) + half * (x**2).sum(axis=1)
        assert [float(label) for label in sketch.labels] == pytest.approx(scores, abs=0.0051)
        assert sorted(sketch.xy[sketch.values > 0, 0]) == peaks


def test_one_replicator_step_and_the_climb(drawn, capsys):
    steps = drawn(max_clique.climb_by_hand)
    assert steps[1].values == pytest.approx(np.array([0.275, 0.255, 0.08]) / 0.61)
    scores = [float(step.title.split()[-1]) for step in steps]
    assert scores == sorted(set(scores)) and scores[-1] == 0.75
    assert "0.3 * 0.85 / 0.61 = 0.42" in capsys.readouterr().out


def test_the_toy_graph_bears_out_its_ideas(drawn):
    degree, multiplied = (np.round(s.values, 2) for s in drawn(max_clique.starts_by_hand))
    assert degree[4] == 0.5 and np.count_nonzero(degree) == 2
    assert multiplied.tolist() == [0.25] * 4 + [0] * 8
    *_, before, after = (sketch.values for sketch in drawn(max_clique.networks_by_hand, [], "A"))
    assert after[0] == pytest.approx(3 / 4 + 0.5 / np.sqrt(20))
    assert np.ptp(after[:4]) < np.ptp(before[:4])


@pytest.fixture
def finding(study, concluded):
    """The Insights of a part, with made-up results on the sets A and B."""

    def give(part, accuracies, scores=(0.9, 0.9)):
        def section():
            for name, start, steps in product("AB", max_clique.LABELS, max_clique.TEST_STEPS):
                study.record(f"{name}/{start}/{steps}", start, None)
                study.record(f"{name}/greedy", start, None)
            study.facts |= {"score_gcn": scores, "score_mlp": (0.9, 0.9)}
            part()

        return concluded(section, accuracies)

    return give


@pytest.mark.parametrize(
    ("accuracies", "scores", "present", "absent"),
    [
        ({"A/greedy": 1}, (1, 1), ["at every node, greedy search matches or beats", "100% of A and 60% of B"], ["stand-in"]),
        ({"B/gcn/5": 0.9}, (1, 1), ["beats greedy search from every node on B", "beats the MLP on B"], ["stand-in", "matches"]),
        ({"A/mlp/5": 0.9}, (1, 1), ["beats a tuned product of its inputs on A", "stand-in"], []),
        ({"A/mlp/5": 0.9}, (1, 0.89), ["trails the MLP on A"], ["stand-in"]),
        ({"A/mlp/5": 0.9, "A/tuned/5": 0.9}, (0.9, 0.9), ["not clearly differ from a tuned"], ["stand-in"]),
        ({"A/mlp/100": 1, "A/gcn/0": 1, "B/tuned/1": 1}, (1, 1), [], ["trails", "beats the", "beats a", "beats greedy"]),
    ],
)  # fmt: skip
def test_the_answer_follows_the_trained_steps(accuracies, scores, present, absent, finding, study):
    found = finding(lambda: max_clique.answer(study, ["A", "B"]), accuracies, scores)
    check(found[-1], present, absent)


def test_starts_meet_only_on_one_set_at_one_number_of_steps(finding, study):
    contest = SimpleNamespace(sets=dict.fromkeys("AB"), enter_network=lambda *_, **how: None)
    (insight,) = finding(lambda: max_clique.averaging(study, contest), {"A/mlp/5": 1, "B/gcn/5": 1})
    check(insight, ["GCN beats the MLP on B", "trails the MLP on A"], [])
    assert all(ours.split("/")[::2] == theirs.split("/")[::2] for ours, theirs in study.leads)
