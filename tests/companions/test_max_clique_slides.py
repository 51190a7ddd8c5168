"""What `max_clique` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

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


@pytest.mark.parametrize(
    ("accuracies", "learned_the_product"),
    [({"A/5/1": 0.9, "A/product/1": 0.9}, True), ({"A/5/1": 0.9, "A/product/1": 0.7}, False), ({}, False)],
)  # fmt: skip
def test_the_gnn_meets_the_product_of_its_inputs(accuracies, learned_the_product, study, concluded):
    graphs = [max_clique.ego_network(0)]
    found = concluded(lambda: max_clique.contest(study, graphs, {"A": graphs, "B": graphs}), accuracies)  # fmt: skip
    assert ("a plain product does untrained" in found[-1]) == learned_the_product
    assert {"A/product/0", "A/5/0"} <= set(study.results)


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"A/product/0": 0.9}, ["product start with no step wins"], ["trails"]),
        ({"A/5/10": 0.9, "A/5/100": 0.5}, ["GNN start after 10 steps wins", "trails the even start."], []),
        ({"A/even/100": 0.601}, ["even start after 100 steps is highest, but not", "if not clearly"], ["wins"]),
    ],
)  # fmt: skip
def test_each_set_names_its_winner(accuracies, present, absent, study, concluded):
    graphs = [max_clique.ego_network(0)]
    found = concluded(lambda: max_clique.contest(study, graphs, {"A": graphs, "B": graphs}), accuracies)  # fmt: skip
    check(found[0], present, absent)


@pytest.mark.parametrize(("after_a_step", "like_degree", "said"), [(0.7, 0.9, True), (0.9, 0.9, False), (0.7, 0.1, False)])  # fmt: skip
def test_why_one_step_lowers_the_product(after_a_step, like_degree, said, study, concluded):
    def section():
        for key in ("5/1", "degree/0", "degree/1", "product/0", "product/1"):
            study.record(f"A/{key}", key, None)
        study.facts["A"] = {"5": 0, "like degree": [0.5, like_degree]}
        max_clique.what_it_learned(study, "A")

    (insight,) = concluded(section, {"A/product/0": 0.9, "A/product/1": after_a_step})
    assert ("favours hubs" in insight) == said


@pytest.mark.parametrize("change", [{"A/5/10": 0.9}, {"A/5/10": 1}])
def test_the_answer_follows_the_results(change, answered):
    def answer(accuracies):
        return answered(lambda s: max_clique.answer(s, ["A"]), accuracies)

    as_measured = {"A/product/0": 0.9}
    assert answer(as_measured) != answer(as_measured | change)
