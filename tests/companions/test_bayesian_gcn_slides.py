"""What `bayesian_gcn` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

import networkx as nx
import numpy as np
import pytest
from helpers import check, checked, prose, toy

from companions import bayesian_gcn
from companions.common.claims import verdict

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy())


def test_the_blocks_three_draws_and_their_mean(drawn, capsys):
    communities, observed, chances, *draws = drawn(bayesian_gcn.by_hand)
    assert communities.values.tolist() == [1] * 6 + [-1] * 6 and observed.values.sum() == 38
    assert chances.values == pytest.approx(np.eye(2) * 9 / 15, abs=0.03)
    heard = []
    for draw in draws:
        g = nx.empty_graph(12)
        g.add_edges_from(draw.edges)
        weights = {v: ((g.degree[v] + 1) * (g.degree[1] + 1)) ** -0.5 for v in g[1]}
        heard.append(round(sum(w * draw.values[v] for v, w in weights.items()), 2))
        assert draw.title.endswith(f"{heard[-1]:.2f}")
    assert len(heard) == 3 and f"= {np.mean(heard):.2f}" in prose(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("bayesian", "none", "present", "absent", "claim"),
    [
        (0.8, 0.4, ["drawn graphs add", "gains 20.0"], ["no edges at all"], "holds"),
        (0.7, 0.9, ["do harm", "no edges at all"], ["drawn graphs add"], "fails"),
        (0.6, 0.4, ["no clear difference"], ["drawn graphs add"], "not borne out"),
    ],
)
def test_doubt_must_beat_no_edges_too(bayesian, none, present, absent, claim, study, concluded):
    plan = bayesian_gcn.Schedule(2, 2, 1, 1, 1)
    accuracies = {"bayesian_20_75": bayesian, "none_20_0": none}
    (insight,) = concluded(lambda: bayesian_gcn.contest(study, GRAPH, plan, 20, 75), accuracies)
    check(insight, present, absent)
    assert claim in verdict(bayesian_gcn.over_the_stronger(study, 20, 75))


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [(0.8, 0.8, "holds on log loss and on calibration"), (0.8, 1e-6, "fails on log loss")],
)
def test_log_loss_and_calibration_are_judged_apart(right, wrong, words, study, capsys):
    def beliefs(p_of_truth):
        return np.tile(np.c_[p_of_truth, 1 - p_of_truth], (2, 1, 1))

    timid = beliefs(np.full(1000, 0.55))
    bold = beliefs(np.where(np.arange(1000) % 10, right + 0.19, wrong))
    study.results = {f"{model}_20_0": {} for model in ("gcn", "dropout", "bayesian")}
    probabilities = {"gcn": timid, "dropout": timid, "bayesian": bold}
    assert words in bayesian_gcn.calibration(study, probabilities, np.zeros(1000, int))
    assert ("mixed" in prose(capsys.readouterr().out)) == (wrong < 0.5)


@pytest.mark.parametrize("change", [{"none_5_0": 0.8}, {"bayesian_20_75": 0.6}])
def test_the_answer_follows_the_results(change, answered):
    def answer(accuracies):
        return answered(lambda s: bayesian_gcn.answer(s, [5], [75], ""), accuracies)

    as_measured = {"bayesian_5_0": 0.7, "bayesian_20_75": 0.4}
    assert answer(as_measured) != answer(as_measured | change)
