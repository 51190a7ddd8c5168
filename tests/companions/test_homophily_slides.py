"""What `homophily` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

import networkx as nx
import numpy as np
import pytest
from helpers import check, checked, toy

import cora_demo_stepwise as demo
from companions import homophily

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy())
BRIEF = demo.Settings(1, epochs=1)
FAILED_FIT = {"layers_4": 0.2, "layers_4/train": 0.3}


def test_pairnorm_keeps_the_triangles_apart_where_the_mean_fades(drawn):
    *_, faded, kept = drawn(homophily.toy)
    assert np.ptp(faded.values) < 0.005
    a = nx.to_numpy_array(homophily.TOY) + np.eye(6)
    values, vectors = np.linalg.eig(a / a.sum(axis=1)[:, None])
    second = vectors[:, np.argsort(values)[-2]]
    assert abs(
        np.corrcoef(kept.values, second)[0, 1]
    ) > 0.999 and kept.values.std() == pytest.approx(1)
    assert np.sign(kept.values).tolist() == [1, 1, 1, -1, -1, -1]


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


@pytest.mark.parametrize("change", [{"gcn_0.8": 0.6}, {"gcn_0.2": 0.9}])
def test_the_answer_follows_the_results(change, answered):
    def answer(accuracies):
        return answered(lambda s: homophily.answer(s, [16]), accuracies)

    as_measured = {"gcn_0.8": 0.9}
    assert answer(as_measured) != answer(as_measured | change)
