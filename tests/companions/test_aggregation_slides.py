"""What `aggregation` works by hand, and its conclusions from results that are made up."""

# ruff: noqa: E501  (a case is a row)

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


def test_the_master_hears_the_tokens_in_order(drawn):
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


@pytest.mark.parametrize("change", [{"none_2": 0.6}, {"row_2": 0.45}])
def test_the_answer_follows_the_results(change, answered):
    def answer(accuracies):
        return answered(lambda s: aggregation.answer(s, 2), accuracies)

    as_measured = {"none_2": 0.5}
    assert answer(as_measured) != answer(as_measured | change)
