"""What `expressivity` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

import networkx as nx
import numpy as np
import pytest
from helpers import check, insights

import cora_demo_stepwise as demo
from companions import expressivity
from companions.common.graph_classifier import Outcome

pytestmark = pytest.mark.usefixtures("figures")


def expressivity_answer(study):
    study.leads["A/gin/near", "far"] = demo.judge(0, 0.1)
    expressivity.answer(study, ["A"])


def test_the_trees_are_alike_until_we_count_and_then_42_apart(drawn, capsys):
    ring, first, triangles, second, *counted = drawn(expressivity.the_distance)
    hashes = {nx.weisfeiler_lehman_graph_hash(nx.Graph(list(s.edges))) for s in (ring, triangles)}
    assert first.values == second.values and len(hashes) == 1
    assert [tree.values for tree in counted] == [[0] * 7, [1] * 7]
    assert "6 trees * 7 nodes * a difference of 1 = 42" in capsys.readouterr().out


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


@pytest.mark.parametrize("change", [{"cycles/basis to 7": 0.6}])
def test_the_answer_follows_the_results(change, answered):
    def answer(accuracies):
        return answered(expressivity_answer, accuracies)

    as_measured = {"cycles/basis to 7": 0.5}
    assert answer(as_measured) != answer(as_measured | change)
