"""How a companion words its verdict on a claim."""

from cora_demo_stepwise import Comparison

WORTH_CLAIMING = 0.02  # stands in for the size of an effect where we have no published one


def verdict(lead: Comparison) -> str:
    """On a claim that this lead is above zero. The lead comes from `Study.claim`."""
    if lead.clear:
        return "holds" if lead.better else "fails"
    return "is open: too noisy to tell" if lead.wide else "is not borne out"


def cited(lead: Comparison) -> str:
    """A lead that an answer rests on. It says so if other seeds could well tip it."""
    near_zero = min(abs(lead.low), abs(lead.high)) < lead.margin / 4
    return f"{lead}{' (borderline)' if near_zero else ''}"
