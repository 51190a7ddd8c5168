"""What `aggregation` works by hand, and its conclusions from results that are made up."""

from dataclasses import replace

import pytest
from helpers import check, checked, toy

import cora_demo_stepwise as demo
from companions import aggregation

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy())
BRIEF = demo.Settings(1, epochs=1)


def test_the_hub_under_each_scheme(drawn):
    hubs = drawn(aggregation.hub_by_hand)
    assert [hub.values[0] for hub in hubs] == pytest.approx([1 / 4 + 3 / 8**0.5, 1, 1.75, 4])
    for hub in hubs:
        assert eval(hub.title.replace("×", "*")) == pytest.approx(hub.values[0], abs=0.005)
    assert [hub.notes[0, 1] for hub in hubs] == ["0.35", "0.25", "0.5", "1"]


def test_a_sum_grows_on_a_star(drawn):
    stars = drawn(aggregation.growth_by_hand, GRAPH, 4)
    assert [list(star.values[:2]) for star in stars] == [[4, 2], [10, 6], [28, 16]]


def test_a_sum_tells_the_stars_apart_and_a_mean_does_not(drawn):
    hubs = [star.values[0] for star in drawn(aggregation.stars_by_hand)]
    assert hubs == pytest.approx([1, 1, 3, 5])


def test_the_readout_node_gets_the_tokens_in_order(drawn):
    rounds = drawn(aggregation.path_by_hand)
    assert [sketch.labels[:2] for sketch in rounds] == [
        ["", "B"],
        ["B", "c"],
        ["Bc", "A"],
        ["BcA", ""],
    ]


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"none_4": 0.3, "none_4/train": 0.4}, ["did not even fit", "failure to train"], []),
        ({"none_4": 0.3, "none_4/train": 0.4, "none_tanh_4": 0.35}, ["even fit"], ["failure"]),
        ({"none_4": 0.3}, ["costs 30"], ["even fit", "failure"]),
        ({"none_4/train": 0.4}, [], ["costs", "even fit", "failure"]),
    ],
)
def test_training_is_blamed_only_if_it_failed(accuracies, present, absent, study, concluded):
    deep = replace(BRIEF, layers=4)
    found = concluded(lambda: aggregation.depth(study, GRAPH, deep), accuracies)
    check(" ".join(found), present, absent)
    assert {"row_4", "column_4"} <= set(study.results)


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"none_2": 0.5, "gin_2": 0.3}, ["does worse", "cause"], []),
        ({"none_2": 0.3, "gin_2": 0.3}, ["does worse"], ["cause"]),
        ({"gin_2": 0.9}, ["does better"], ["cause"]),
    ],
)
def test_what_is_said_of_gin(accuracies, present, absent, study, concluded):
    def both():
        aggregation.normalizations(study, GRAPH, BRIEF)
        aggregation.gin(study, GRAPH, BRIEF)

    check(concluded(both, accuracies)[-1], present, absent)


@pytest.mark.parametrize(
    ("accuracies", "present", "absent"),
    [
        ({"count_none": 0.9, "count_linear": 0.9}, ["holds", "MLP"], []),
        ({"count_none": 0.9}, ["holds"], ["MLP"]),
        ({"count_linear": 0.9}, [], ["holds", "MLP"]),
    ],
)
def test_what_is_said_of_counting(accuracies, present, absent, study, concluded):
    (insight,) = concluded(lambda: aggregation.counting(study, GRAPH, BRIEF), accuracies)
    check(insight, present, absent)


@pytest.mark.parametrize(("positions", "explained"), [(0.9, True), (0.6, False)])
def test_order_is_the_reason_only_if_positions_help(positions, explained, study, concluded):
    accuracies = {"path": 0.9, "positions": positions}
    (insight,) = concluded(lambda: aggregation.recurrence(study, BRIEF), accuracies)
    assert ("order" in insight) == explained


@pytest.mark.parametrize(("test", "train"), [(0.3, 0.4), (0.3, 1), (0.6, 0.4)])
def test_the_answer_says_trains_badly_only_if_the_fit_failed(test, train, answered):
    accuracies = {"none_4": test, "none_4/train": train}
    finding = answered(lambda study: aggregation.answer(study, "Toy", 4, 15), accuracies)
    claimed = "four narrow ReLU layers of plain sums train badly" in finding
    assert claimed == ((test, train) == (0.3, 0.4)) and "On Toy" in finding
    assert "narrow" not in answered(
        lambda study: aggregation.answer(study, "Toy", 4, 64), accuracies
    )
