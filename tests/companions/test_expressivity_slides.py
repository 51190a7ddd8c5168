"""What `expressivity` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

import networkx as nx
import numpy as np
import pytest
from helpers import check, insights

from companions import expressivity
from companions.common.graph_classifier import Outcome

pytestmark = pytest.mark.usefixtures("figures")


def test_the_trees_are_alike_until_we_count_and_then_42_apart(drawn, capsys):
    ring, triangles, _, *counted = drawn(expressivity.trees)
    graphs = [nx.Graph(list(sketch.edges)) for sketch in (ring, triangles)]
    assert len({nx.weisfeiler_lehman_graph_hash(g) for g in graphs}) == 1
    assert [set(tree.values) for tree in counted] == [{*nx.triangles(g).values()} for g in graphs]
    assert "= 42" in capsys.readouterr().out


def test_any_two_of_the_drawn_cycles_make_the_third(drawn):
    a, b, c = ({*map(frozenset, sketch.thick)} for sketch in drawn(expressivity.cycle_basis))
    assert a ^ b == c


@pytest.mark.parametrize(
    ("section", "accuracies", "present", "absent"),
    [
        ("cycle_labels", {"cycles/counts to 7": 0.3}, ["hurts holds"], ["overfits"]),
        ("cycle_labels", {"cycles/counts to 7": 0.3, "cycles/counts to 4/train": 0.9}, ["overfits"], []),
        ("cycle_labels", {"cycles/counts to 7": 0.9, "cycles/counts to 4/train": 0.9}, ["hurts fails"], ["overfits"]),
        ("cycle_labels", {"cycles/true counts": 0.3, "cycles/linear": 1}, ["order of the nodes", "weighted sum"], []),
        ("cycle_labels", {}, ["not borne out"], ["order of the nodes", "weighted sum"]),
        ("cluster_labels", {"clusters/counts to 5": 0.9, "clusters/edges": 0.99}, ["holds"], ["larger graphs"]),
        ("cluster_labels", {"clusters/no counts": 0.9}, ["fails"], ["larger graphs"]),
        ("cluster_labels", {"clusters/edges": 0.99}, ["larger graphs"], []),
    ],
)  # fmt: skip
def test_the_claims_on_expressivity(section, accuracies, present, absent, study, concluded):
    give = getattr(expressivity, section)
    check(" ".join(concluded(lambda: give(study, expressivity.QUICK), accuracies)), present, absent)


@pytest.mark.parametrize(
    ("easy", "present", "absent"),
    [
        (["near", "near"], ["holds", "does not show"], []),
        (["near", "far"], ["holds", "harder"], ["does not show"]),
        (["far"], ["fails"], ["another training set"]),
    ],
)
def test_the_claim_on_distance(easy, present, absent, study, monkeypatch, capsys):
    distances = np.random.default_rng(0).random(400)
    seen = []

    def classify(train, test, *rest):
        right = (distances < 0.5) == (easy[len(seen)] == "near")
        seen.append({id(g.x) for g in train})
        assert seen[-1].isdisjoint(id(g.x) for g in test)
        return Outcome(np.ones(2), np.tile(1.0 * right, (2, 1)))

    monkeypatch.setattr(expressivity, "classify", classify)
    monkeypatch.setattr(expressivity, "nearest_distances", lambda *_: distances)
    size = expressivity.QUICK._replace(real=(40, 400))
    expressivity.real_graphs(study, size, "A", expressivity.molecules(500))
    check(" ".join(insights(capsys.readouterr().out)), present, absent)
    assert len(set.union(*seen)) == sum(map(len, seen))  # the training sets share no graph


@pytest.mark.parametrize(
    ("useless", "useful", "blamed"), [(0.5, 0.7, True), (0.6, 0.7, False), (0.5, 0.5, False)]
)
def test_the_answer_names_a_cause_only_if_removing_it_helps(useless, useful, blamed, answered):
    accuracies = {"cycles/counts to 7": useless, "cycles/long labels/counts to 7": useful}
    assert ("label" in answered(expressivity.answer, accuracies)) == blamed


def test_the_papers_figure_follows_the_question_and_the_footer_has_both_seeds(study):
    study.say.open("", 2, True)
    expressivity.cycle_labels(study, expressivity.QUICK)
    deck = study.say.page()
    assert deck.index("Can more information hurt?") < deck.index("In the paper, counting")
    assert "over 4 runs" in deck and "(4 for cycle counts)" in study.say.caption
