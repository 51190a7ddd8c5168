"""The claims that the lecture can make, and a few words by which to know each.

Tests name claims, so that rewording a sentence means an edit here at most.
"""

import re

from helpers import insights

VERDICTS = {
    "up": "gains|gain more$|does better|Edges help|MLP needs",
    "down": "costs|gain less|does worse|Edges hurt",
    "level": "no clear difference|within noise|about as much",
    "open": "too few to tell",
    "nothing": "No lesson from",
}
REASONS = {
    "a neighbour is evidence": "is evidence about",
    "homophily": "wins by listening|help because neighbours|more to go on",
    "second opinion": "second opinion",
    "drowned out": "drown out",
    "repeats degree": "degree all over again",
    "like coordinates": "like coordinates",
    "informative": "does say something",
    "constant": "is the same for",
    "in every class": r"Every \w+ has",
    "accident": "by accident",
    "more than noise": "lead is in what they say",
    "volume": "is its volume",
    "loud and useless": "loud useless column",
    "quiet and unheard": "goes unheard",
    "loud ones muted": "loud ones were useful",
    "common words": "are the common",
    "guess is as good": "neither clearly beats always",
    "errors removed": "of its errors",
    "fewer errors left": "fewer errors are left",
    "still learning": "carries over",
    "overfitting": "overfitting",
    "fitted": "little is left",
    "finer borders": "draws borders",
    "hears more": "it hears",
    "more loud columns": "more loud columns",
    "own features": "what smoothing loses",
    "mixing alone": "mixing alone",
    "better weights": "teach better weights",
    "labels spread": "Through the edges",
    "whom it hears": "comes from whom",
    "the MLP too": "So does the MLP",
    "harmed among others": "of the harmed",
    "statistics win": "statistics beat the GCN",
    "share of the gap": "of the gap",
    "caught up": "catches up",
    "splits differ": "another verdict",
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
