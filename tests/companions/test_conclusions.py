"""Each companion's conclusions, against results that are made up to force them."""

# ruff: noqa: E501  (a case is a row)

import numpy as np
import pytest
from helpers import checked, insights, toy

import cora_demo_stepwise as demo
from companions import aggregation, bayesian_gcn, expressivity, homophily, max_clique
from companions.common.graph_classifier import Outcome

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy())
WON, TIED, LOST = (demo.judge(delta, 0.05) for delta in (0.2, 0, -0.2))


@pytest.fixture
def concluded(study, capsys):
    """The Insight of `section()`, where every recorded result is swapped for one that is made up."""

    def give(section, accuracies):
        def record(key, label, correct, real=study.record, **more):
            right = 1.0 * (np.arange(1000) < 1000 * accuracies.get(key, 0.6))
            more["train"] = [accuracies.get(f"{key}/train", 1)]
            real(key, label, np.tile(right, (2, 1)), **more)

        study.record = record
        section()
        return insights(capsys.readouterr().out)[-1]

    return give


@pytest.mark.parametrize(
    ("accuracies", "words"),
    [
        ({}, ["fits its training nodes", "no collapse"]),
        ({"layers_4": 0.2, "layers_4/train": 0.3}, ["fails on its training nodes too, with 30%", "costs 40.0", "wins back 40.0 points: that much was a failed fit", "costs nothing"]),
        ({"layers_4": 0.2, "layers_4_control": 0.2}, ["wins nothing back", "likely lost information."]),
        ({"layers_4": 0.3, "layers_4_control": 0.1, "layers_4_control/train": 0.2}, ["worse still", "costs 50.0 points: likely lost information or a poor fit"]),
    ],
)  # fmt: skip
def test_the_diagnosis_of_over_smoothing(accuracies, words, study, concluded):
    settings = demo.Settings(1, epochs=1)
    insight = concluded(lambda: homophily.many_layers(study, GRAPH, settings, [2, 4]), accuracies)
    assert [phrase for phrase in words if phrase not in insight] == []


@pytest.mark.parametrize(
    ("accuracies", "first", "second"),
    [
        ({"gcn_0.8": 0.9, "gcn_0.2": 0.3, "gcn_0.4": 0.9}, ["noise cancels", "drowns"], ["at about 0.30", "inform again"]),
        ({"gcn_0.8": 0.3, "gcn_0.2": 0.9}, ["still loses", "yet it gains"], ["breaks even", "nothing is won"]),
        ({}, ["nothing clear", "no clear cost"], ["never rises", "nothing is won"]),
    ],
)  # fmt: skip
def test_when_edges_help(accuracies, first, second, study, concluded):
    settings = demo.Settings(1, epochs=1)
    insight = concluded(lambda: homophily.two_graphs(study, settings), accuracies)
    assert all(phrase in insight for phrase in first)
    insight = concluded(lambda: homophily.sweep(study, settings, []), accuracies)
    assert all(phrase in insight for phrase in second)


@pytest.mark.parametrize(
    ("accuracies", "first", "second"),
    [
        ({"none_2": 0.3, "gin_2": 0.3, "gin_2/train": 0.5}, "why the sum fails", ["GIN is worse", "no gain", "only 50%"]),
        ({"row_2": 0.9, "gin_2": 0.9}, "row is better at 2 layers. Column is within", ["GIN is better", "pays off"]),
        ({}, "copes", ["GIN is within noise", "no gain"]),
    ],
)  # fmt: skip
def test_how_to_combine_neighbours(accuracies, first, second, study, concluded):
    given = study, GRAPH, demo.Settings(1, epochs=1), [2]
    assert first in concluded(lambda: aggregation.normalizations(*given), accuracies)
    insight = concluded(lambda: aggregation.gin(*given), accuracies)
    assert all(phrase in insight for phrase in second)


@pytest.mark.parametrize(
    ("early", "late", "words"),
    [(WON, TIED, "up front"), (WON, WON, "higher peak"), (TIED, TIED, "nothing clear")],
)
def test_what_the_learned_start_is_good_for(early, late, words):
    insight = max_clique.verdict_on_starts({"on A": early}, {"on A": late})
    assert words in insight and f"one step the GNN is {early.verdict} on A" in insight


@pytest.mark.parametrize(("gnn", "first", "second"), [(0.9, "up front", "keep several"), (0.3, "is worse on A", "by itself")])  # fmt: skip
def test_the_gnn_is_compared_after_one_step(gnn, first, second, study, concluded):
    graphs = [max_clique.ego_network(0)]
    sets = {"A": graphs, "B": graphs}
    assert first in concluded(lambda: max_clique.contest(study, graphs, sets), {"A/5/1": gnn})
    assert second in concluded(lambda: max_clique.ablation(study, ["A"]), {})


def test_the_bayesian_claims():
    def claim(*outcomes):
        return bayesian_gcn.claim(dict(zip("ab", outcomes)), "GAIN", "NONE")

    assert "holds here" in claim((WON, WON)) and "GAIN" in claim((WON, WON))
    assert "holds in part" in claim((WON, TIED), (TIED, TIED)) and "NONE" in claim((WON, TIED))
    assert "not borne out" in claim((LOST, TIED))


@pytest.mark.parametrize(
    ("p", "sign", "words"), [(0.9, "+0.405", "holds"), (0.4, "-0.405", "fails")]
)
def test_log_loss_saved_is_positive_when_better(p, sign, words, study, capsys):
    given = {"gcn": 0.6, "dropout": 0.6, "bayesian": p}
    study.results = {f"{model}_20_0": {} for model in given}
    probabilities = {model: np.tile([q, 1 - q], (2, 100, 1)) for model, q in given.items()}
    bayesian_gcn.calibration(study, probabilities, np.zeros(100, int))
    said = capsys.readouterr().out
    assert f"log loss saved against GCN: {sign}" in said and f"claim {words}" in insights(said)[0]


@pytest.mark.parametrize(
    ("section", "accuracies", "words"),
    [
        ("cycle_labels", {"cycles/basis to 7": 0.3}, "hurt holds here: likely they only give it accidents"),
        ("cycle_labels", {"cycles/basis to 7": 0.9}, "hurt fails here: likely they help"),
        ("cycle_labels", {"cycles/basis to 4": 0.9}, "them does better than no counts"),
        ("cluster_labels", {"clusters/basis to 5": 0.9}, "claim holds here"),
        ("cluster_labels", {"clusters/no counts": 0.9}, "claim fails here"),
        ("cluster_labels", {"clusters/edges": 0.3}, "more than size"),
        ("cluster_labels", {}, "mostly about size"),
    ],
)  # fmt: skip
def test_the_claims_on_expressivity(section, accuracies, words, study, concluded):
    give = getattr(expressivity, section)
    assert words in concluded(lambda: give(study, expressivity.QUICK), accuracies)


@pytest.mark.parametrize(("nearest", "words"), [(1, "claim holds"), (-1, "claim fails")])
def test_the_claim_on_distance(nearest, words, study, monkeypatch, capsys):
    def classify(train, test, *rest):
        return Outcome(np.ones(2), np.tile(1.0 * (np.arange(len(test)) < 20), (2, 1)), 1)

    monkeypatch.setattr(expressivity, "classify", classify)
    monkeypatch.setattr(
        expressivity, "distances", lambda test, *_: np.c_[range(len(test))][::nearest]
    )
    expressivity.by_distance(
        study, expressivity.QUICK._replace(real=120), "A", expressivity.molecules(120)
    )
    assert words in insights(capsys.readouterr().out)[0]
