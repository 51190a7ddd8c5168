"""Each companion's conclusions, against results that are made up to force them."""

# ruff: noqa: E501  (a case is a row)

from collections import defaultdict

import numpy as np
import pytest
from helpers import ROOT, checked, insights, prose, toy

import cora_demo_stepwise as demo
from companions import aggregation, bayesian_gcn, expressivity, homophily, max_clique
from companions.common.claims import cited, verdict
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
    ("delta", "margin", "words", "beside_the_bar"),
    [(0.1, 0.05, "holds", "worse"), (-0.1, 0.05, "fails", "better"), (0, 0.01, "not borne out", "no clear difference"), (0.01, 0.02, "too noisy", "too noisy to tell"), (-0.07, 0.08, "too noisy", "too noisy to tell")],
)  # fmt: skip
def test_a_claims_verdict_is_the_bars_both_ways_round(delta, margin, words, beside_the_bar, study):
    assert words in verdict(study.keep("a", "b", demo.judge(delta, margin), claimed=0.02))
    assert study.keep("b", "a", demo.judge(-delta, margin)).verdict == beside_the_bar


def test_a_verdict_near_zero_is_said_to_be_at_the_edge():
    found = ["edge" in cited(demo.judge(delta, 0.02)) for delta in (0.021, -0.019, 0.04, 0)]
    assert found == [True, True, False, False]


MANUAL = (ROOT / "companions/README.md").read_text(encoding="utf-8")


def expressivity_answer(study):
    study.leads["A/gin/near", "far"] = demo.judge(0, 0.1)
    expressivity.answer(study, ["A"])


@pytest.mark.parametrize(
    ("answer", "as_measured", "otherwise"),
    [
        (lambda s: aggregation.answer(s, 2), {"none_2": 0.5}, [{"none_2": 0.6}, {"row_2": 0.45}]),
        (lambda s: homophily.answer(s, [16]), {"gcn_0.8": 0.9}, [{"gcn_0.8": 0.6}, {"gcn_0.2": 0.9}]),
        (lambda s: bayesian_gcn.answer(s, [5], [75], ""), {"bayesian_5_0": 0.7, "bayesian_20_75": 0.4}, [{"none_5_0": 0.8}, {"bayesian_20_75": 0.6}]),
        (lambda s: max_clique.answer(s, ["A"]), {"A/product/0": 0.9}, [{"A/5/10": 0.9}, {"A/5/10": 1}]),
        (expressivity_answer, {"cycles/basis to 7": 0.5}, [{"cycles/basis to 7": 0.6}]),
    ],
    ids=["aggregation", "homophily", "bayesian_gcn", "max_clique", "expressivity"],
)  # fmt: skip
def test_a_deck_ends_on_the_manuals_answer_only_if_its_results_do(
    answer, as_measured, otherwise, study
):
    class Scores(dict):
        def __missing__(self, key):
            return np.tile(1.0 * (np.arange(1000) < 1000 * self.get((key,), 0.6)), (2, 1))

    def given(accuracies):
        study.scores = Scores({(key,): share for key, share in accuracies.items()})
        study.mean = lambda key: study.scores[key].mean()
        study.results = defaultdict(lambda: {"label": "some"})
        study.leads = {}
        answer(study)
        assert study.say.slides[-1].finding == study.facts["answer"]
        return f"**{study.facts['answer']}.**"

    assert given(as_measured) in MANUAL
    assert not any(given(as_measured | change) in MANUAL for change in otherwise)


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


@pytest.mark.parametrize("after_training", [0.1, 0.9])
def test_that_depth_makes_nodes_alike_is_judged_before_training(after_training, study, concluded):
    deep = {"_untrained": 0.9, "_he_untrained": 0.1, "_control_untrained": 0.5}
    deep |= dict.fromkeys(homophily.ARMS, after_training)
    alike = {f"layers_2{arm}": np.full((2, 1000), 0.5) for arm in deep}
    alike |= {f"layers_4{arm}": np.full((2, 1000), value) for arm, value in deep.items()}

    def section():
        for key in alike:
            study.record(key, key, None, likeness=[0], likeness_untrained=[0])
        homophily.alike_slide(study, alike, [2, 4])

    (insight,) = concluded(section, {})
    check(insight, ["depth makes nodes alike.", "holds for the plain", "fails from He", "not borne out with PairNorm", "slows"], ["pulls them apart"])  # fmt: skip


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
        ({"none_2": 0.3, "gin_2": 0.3, "gin_2/train": 0.5}, ["most at hubs", "pays the price", "does worse", "50%"], []),
        ({"gin_2": 0.9}, ["does better"], ["most at hubs", "pays the price"]),
        ({"none_2": 0.3, "gin_2": 0.5}, ["does worse"], ["pays the price"]),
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
