"""Each companion's conclusions, against results that are made up to force them."""

# ruff: noqa: E501  (a case is a row)

import numpy as np
import pytest
from helpers import checked, insights, prose, toy

import cora_demo_stepwise as demo
from companions import aggregation, bayesian_gcn, expressivity, homophily, max_clique
from companions.common.claims import verdict
from companions.common.graph_classifier import Outcome

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy())
BRIEF = demo.Settings(1, epochs=1)


@pytest.fixture
def concluded(study, capsys):
    """The Insights of `section()`, where each recorded result is swapped for a made-up one."""
    real = study.record

    def give(section, accuracies):
        def record(key, label, correct, **more):
            right = 1.0 * (np.arange(1000) < 1000 * accuracies.get(key, 0.6))
            more["train"] = [accuracies.get(f"{key}/train", 1)]
            real(key, label, np.tile(right, (2, 1)), **more)

        study.record = record
        study.say.section("", "")
        study.say.slide("")
        section()
        return insights(capsys.readouterr().out)

    return give


def check(insight, present, absent):
    assert [words for words in present if words not in insight] == []
    assert [words for words in absent if words in insight] == []


@pytest.mark.parametrize(
    ("delta", "margin", "words"),
    [(0.1, 0.05, "holds"), (-0.1, 0.05, "fails"), (0, 0.01, "not borne out"), (0.015, 0.04, "too few"), (-0.07, 0.1, "too few")],
)  # fmt: skip
def test_not_borne_out_needs_an_interval_that_excludes_the_claim(delta, margin, words):
    assert words in verdict(demo.judge(delta, margin))


FAILED_FIT = {"layers_4": 0.2, "layers_4/train": 0.3}


@pytest.mark.parametrize(
    ("accuracies", "insight", "present", "absent"),
    [
        ({}, 0, ["no clear difference"], ["fails to fit"]),
        (FAILED_FIT, 0, ["fails to fit", "gains 40.0", "30%"], []),
        ({"layers_4": 0.2}, 0, ["gains 40.0"], ["fails to fit"]),
        (FAILED_FIT | {"layers_2_control": 0.5}, 1, ["had without it", "At 2 layers it costs 10.0"], []),
        (FAILED_FIT | {"layers_4_he": 0.3}, 1, ["PairNorm gains 30.0"], ["had without it"]),
    ],
)  # fmt: skip
def test_pairnorm_meets_a_better_start(accuracies, insight, present, absent, study, concluded):
    found = concluded(lambda: homophily.many_layers(study, GRAPH, BRIEF, [2, 4]), accuracies)
    check(found[insight], present, absent)


def test_the_claim_that_depth_makes_nodes_alike_is_measured(study, concluded):
    rises = {"": 0.9, "_he": 0.1, "_control": 0.5}
    alike = {f"layers_2{arm}": np.full((2, 1000), 0.5) for arm in rises}
    alike |= {f"layers_4{arm}": np.full((2, 1000), value) for arm, value in rises.items()}

    def section():
        for key, values in alike.items():
            study.record(key, key, None, likeness=values.mean(axis=1))
        homophily.alike_slide(study, alike, [2, 4])

    (insight,) = concluded(section, FAILED_FIT)
    check(insight, ["where the fit fails", "holds for the plain", "fails from He", "not borne out with PairNorm"], [])  # fmt: skip


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"sgc_4": 0.2}, ["failed fit", "costs 40.0"], []),
        ({"sgc_4": 0.2, "sgc_4_control": 0.25}, ["costs 40.0", "depth costs 35.0"], ["failed fit"]),
    ],
)  # fmt: skip
def test_the_diagnosis_of_many_hops(accuracies, present, absent, study, concluded):
    (insight,) = concluded(lambda: homophily.many_hops(study, GRAPH, BRIEF, [1, 4]), accuracies)
    check(insight, present, absent)


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"gcn_0.8": 0.9, "gcn_0.2": 0.3, "gcn_0.4": 0.9}, ["noise cancels", "about 0.30", "inform again"], ["never rises"]),
        ({}, ["never rises"], ["noise cancels", "inform again"]),
    ],
)  # fmt: skip
def test_when_edges_help(accuracies, present, absent, study, concluded):
    def both():
        homophily.two_graphs(study, BRIEF)
        homophily.sweep(study, BRIEF, [])

    check(" ".join(concluded(both, accuracies)), present, absent)


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"none_2": 0.3, "gin_2": 0.3, "gin_2/train": 0.5}, ["most at hubs", "pays the price", "fails", "50%"], []),
        ({"gin_2": 0.9}, ["holds"], ["most at hubs", "pays the price"]),
        ({"none_2": 0.3, "gin_2": 0.5}, ["fails"], ["pays the price"]),
    ],
)  # fmt: skip
def test_how_to_combine_neighbours(accuracies, present, absent, study, concluded):
    def both():
        aggregation.normalizations(study, GRAPH, BRIEF, [2])
        aggregation.gin(study, GRAPH, BRIEF, [2])

    check(" ".join(concluded(both, accuracies)), present, absent)


@pytest.mark.parametrize(
    ("accuracies", "learned_the_product"),
    [({"A/5/1": 0.9, "A/product/1": 0.9}, True), ({"A/5/1": 0.9, "A/product/1": 0.7}, False), ({}, False)],
)  # fmt: skip
def test_the_gnn_meets_the_product_of_its_inputs(accuracies, learned_the_product, study, concluded):
    graphs = [max_clique.ego_network(0)]
    found = concluded(lambda: max_clique.contest(study, graphs, {"A": graphs, "B": graphs}), accuracies)  # fmt: skip
    assert ("a plain product does untrained" in found[0]) == learned_the_product
    assert {"A/product/0", "A/5/0"} <= set(study.results)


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
    assert claim in bayesian_gcn.claim(study, {"at 75%": (20, 75)})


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


@pytest.mark.parametrize(
    ("section", "accuracies", "present", "absent"),
    [
        ("cycle_labels", {"cycles/basis to 7": 0.3}, ["hurt holds"], []),
        ("cycle_labels", {"cycles/basis to 7": 0.9}, ["hurt fails"], ["nothing to add"]),
        ("cycle_labels", {"cycles/true to 4": 0.3}, ["order of the nodes"], []),
        ("cycle_labels", {}, ["not borne out"], ["order of the nodes"]),
        ("cluster_labels", {"clusters/basis to 5": 0.9}, ["claim holds"], ["about size"]),
        ("cluster_labels", {"clusters/no counts": 0.9}, ["claim fails"], []),
        ("cluster_labels", {"clusters/edges": 0.99}, ["about size"], []),
    ],
)  # fmt: skip
def test_the_claims_on_expressivity(section, accuracies, present, absent, study, concluded):
    give = getattr(expressivity, section)
    check(" ".join(concluded(lambda: give(study, expressivity.QUICK), accuracies)), present, absent)


@pytest.mark.parametrize(
    ("easy", "present", "absent"),
    [
        ("near", ["holds overall and at matched size", "not size"], []),
        ("far", ["fails overall"], ["not size"]),
        ("small", ["holds overall;"], ["not size"]),
    ],
)
def test_the_claim_on_distance(easy, present, absent, study, monkeypatch, capsys):
    def distance(test, *_):
        noise = np.random.default_rng(0).random(len(test))
        return noise + [len(g.x) * (easy == "small") for g in test]

    def classify(train, test, *rest):
        order = np.array([len(g.x) for g in test]) if easy == "small" else distance(test)
        right = (order < np.median(order)) != (easy == "far")
        return Outcome(np.ones(2), np.tile(1.0 * right, (2, 1)), 1)

    monkeypatch.setattr(expressivity, "classify", classify)
    monkeypatch.setattr(expressivity, "nearest_distances", distance)
    size = expressivity.QUICK._replace(real=(40, 400))
    expressivity.by_distance(study, size, "A", expressivity.molecules(440))
    check(insights(capsys.readouterr().out)[1], present, absent)
