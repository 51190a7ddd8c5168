"""The claims that the lecture can make, and a few words by which to know each.

Tests name claims, so that rewording a sentence means an edit here at most.
"""

import re

from helpers import insights

VERDICTS = {
    "up": "gains|lifts|does better|Edges help|MLP needs",
    "down": "costs|does worse|Edges hurt",
    "level": "no clear difference|is level with|matches the GCN|act like random",
    "open": "too noisy to tell",
    "undecided": "Too noisy for a verdict",
    "nothing": "No lesson from",
}
REASONS = {
    "a neighbour is evidence": "are evidence of",
    "guess is as good": "neither clearly beats always",
    "drowned out": "drowns out",
    "corrected": "s correct that",
    "misled": "neighbours mislead",
    "constant": "has the same value",
    "repeats degree": "nearly the degree again",
    "classes alike": "says little about",
    "classes differ": "differ in",
    "like coordinates": "similar coordinates",
    "share of the gap": "% of the gap",
    "chance patterns": "chance patterns",
    "half the mistakes": "half as many mistakes",
    "enough": "before training matches",
    "averaging alone": "gain comes from averaging",
    "coordinates may move": "if the graph changes",
    "homophily": "gains most where",
    "better weights": "help to learn the weights",
    "beats both": "clearly beats both",
    "flat curves": "levelled off",
    "own row": "GraphSAGE",
    "more evidence": "are more evidence",
    "did not fit": "did not fit its training labels",
    "raw features": "Keeping the raw",
}


def reasons(insight):
    return {name for name, words in REASONS.items() if re.search(words, insight)}


def claims(text):
    """For each Insight: the verdict of its first sentence, and its reasons, as one set."""
    found = []
    for insight in insights(text):
        finding = insight.split(". ")[0].rstrip(".")
        verdict = {name for name, words in VERDICTS.items() if re.search(words, finding)}
        found.append(verdict | reasons(insight))
    return found


def summed_up(text):
    """What the summary's finding says of the statistics, of position and of SGC."""
    finding = insights(text)[-1].split(". ")[0].lower()
    verbs = "may help or hurt|not help|help|hurt|match|no clear|mixed|near chance"
    found = {}
    for subjects, verdict in re.findall(f"(.*?)({verbs})", finding):
        for subject in re.findall("(?<!top of the )statistics|position|sgc", subjects):
            found[subject] = verdict
    return [found.get(subject) for subject in ("statistics", "position", "sgc")]
