"""How a verdict on a claim is worded."""

# ruff: noqa: E501  (a case is a row)

import pytest

import cora_demo_stepwise as demo
from companions.common.claims import cited, verdict

pytestmark = pytest.mark.usefixtures("figures")


@pytest.mark.parametrize(
    ("delta", "margin", "words", "beside_the_bar"),
    [(0.1, 0.05, "holds", "worse"), (-0.1, 0.05, "fails", "better"), (0, 0.01, "not borne out", "no clear difference"), (0.01, 0.02, "too noisy", "too noisy to tell"), (-0.07, 0.08, "too noisy", "too noisy to tell")],
)  # fmt: skip
def test_a_claims_verdict_is_the_bars_both_ways_round(delta, margin, words, beside_the_bar, study):
    assert words in verdict(study.keep("a", "b", demo.judge(delta, margin), claimed=0.02))
    assert study.keep("b", "a", demo.judge(-delta, margin)).verdict == beside_the_bar


def test_a_verdict_near_zero_is_said_to_be_borderline():
    found = ["borderline" in cited(demo.judge(delta, 0.02)) for delta in (0.021, -0.019, 0.04, 0)]
    assert found == [True, True, False, False]
