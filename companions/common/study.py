"""One run of a companion: its options, the results that it shows, and its JSON."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

import cora_demo_stepwise as demo
from companions.common import Array
from companions.common.claims import WORTH_CLAIMING
from cora_demo_stepwise import Comparison, Result

T = TypeVar("T")


class Study:
    """Shows results and comparisons through the lecture's narrator, and remembers them."""

    def __init__(self, args: argparse.Namespace, say: demo.Narrator):
        self.args = args
        self.say = say
        self.seeds = args.seeds if args.seeds is not None else self.size(2, 5, args.full_seeds)
        self.seed = args.seed  # the first of them
        self.datasets: list[str] = []
        self.online = True  # until a download fails; then no other is waited for
        self.scores: dict[str, Array] = {}
        self.results: dict[str, dict[str, Any]] = {}
        self.leads: dict[tuple[str, str], Comparison] = {}
        self.facts: dict[str, Any] = {}

    def size(self, quick: T, default: T, full: T) -> T:
        """Whichever of three sizes the command line asks for."""
        if self.args.quick:
            return quick
        return full if self.args.full else default

    def each_seed(self, times: int = 1) -> range:
        """The seeds, or so many times more where an effect is small."""
        return range(times * self.seed, times * (self.seed + self.seeds))

    def record(self, key: str, label: str, correct: Array, **more: Any) -> None:
        """Keep a result: `correct` is [seeds, test cases]."""
        self.scores[key] = correct
        self.results[key] = {"key": key, "label": label, "test": correct.mean(1).tolist(), **more}

    def keep_trained(self, model: Result) -> Result:
        """Keep the result of a node classifier that one of the lecture's labs has trained."""
        parts = {part: model.accuracy(part).tolist() for part in ("train", "val")}
        self.record(model.key, model.name, model.correct(), **parts)
        return model

    def show(self, key: str, *against: str) -> None:
        """A bar, with its difference from each of the others."""
        result = self.results[key]
        fitted = float(np.mean(result.get("train", 1)))
        self.say.head()
        self.say.bar(result["label"], self.scores[key].mean(axis=1), fitted)
        for other in against:
            self.say.lead(f"Difference from {self.results[other]['label']}", self.lead(key, other))

    def keep(self, key: str, against: str, lead: Comparison, claimed: float = np.inf) -> Comparison:
        """A pair is judged once, both ways round, so that it has one verdict throughout.

        To reject a claim, the interval must exclude the lead that is claimed.
        """
        lead.wide = lead.wide or (not lead.clear and lead.high >= claimed)
        if (key, against) not in self.leads:
            self.leads[key, against] = lead
            self.leads[against, key] = lead.mirrored()
        assert self.leads[key, against].wide >= lead.wide, "a claim comes before its lead is shown"
        return self.leads[key, against]

    def lead(self, key: str, against: str, claimed: float = np.inf) -> Comparison:
        """Compare two results on the same test cases."""
        lead = demo.compare(self.scores[key], self.scores[against])
        return self.keep(key, against, lead, claimed)

    def claim(self, key: str, against: str, size: float = WORTH_CLAIMING) -> Comparison:
        """The same, where it is claimed that the first leads by this much."""
        return self.lead(key, against, size)

    def answer(self, finding: str, reasons: Sequence[str], reading: Sequence[str]) -> None:
        """The closing slide."""
        self.say.section("answer", "The answer")
        self.say.closing(self.say.slides[0].title, reading)
        self.say.ask("What would you answer now?")
        self.say.insight(finding)
        for reason in reasons:
            self.say.reason(reason)
        if any("borderline" in reason for reason in reasons):
            self.say.slides[-1].notes.insert(0, "Borderline: other seeds may tip that verdict.")
        self.facts["answer"] = finding

    def cell(self, key: str, part: str = "test") -> str:
        return demo.percent(np.array(self.results[key][part]))

    def mean(self, key: str, part: str = "test") -> float:
        return float(np.mean(self.results[key][part]))

    def curve(self, keys: Sequence[str], part: str = "test") -> tuple[list[float], list[float]]:
        """The means and spreads of some results, in percent, for error bars."""
        scores = [100 * np.array(self.results[key][part]) for key in keys]
        spreads = [demo.spread(score) for score in scores]
        return [score.mean() for score in scores], spreads

    def report(self) -> dict[str, Any]:
        options = {k: v for k, v in vars(self.args).items() if isinstance(v, int)}
        return {
            "datasets": self.datasets,
            "settings": options | {"seeds": self.seeds},
            "results": list(self.results.values()),
            "comparisons": [
                {"key": key, "against": against} | lead.for_the_report()
                for (key, against), lead in self.leads.items()
            ],
            "facts": self.facts,
        }


def options(question: str, datasets: Sequence[str], full: bool) -> argparse.ArgumentParser:
    """The lecture's options, a choice of data and, where the default is cut down, --full."""
    parser = demo.run_options(question)
    about = f"default: {datasets[0]}, or else synthetic"
    parser.add_argument("--dataset", type=str.lower, choices=[*datasets, "synthetic"], help=about)
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="the first (default: 0)")
    if full:
        parser.add_argument("--full", action="store_true", help="the full-size study; it is slow")
    parser.set_defaults(full=False, full_seeds=5)
    return parser


def deck_name(name: str, parser: argparse.ArgumentParser, args: argparse.Namespace) -> str:
    """Each option that changes the results is in the name, so that no run replaces another's."""
    parts = ["companion", name]
    for option in ("dataset", "seeds", "seed", "layers", "width", "full", "quick"):
        value = getattr(args, option, None)
        if value != parser.get_default(option):
            parts.append(option if value is True else f"{option}-{value}")
    return "-".join(parts)


def run(
    name: str,
    parser: argparse.ArgumentParser,
    argv: Sequence[str] | None,
    script: Callable[[Study], None],
    paper: str,
    needs_sklearn: bool = False,
) -> int:
    """Check what can go wrong, give the companion, save what it made, and return the exit code."""

    def command(args: argparse.Namespace, say: demo.Narrator) -> dict[str, Any]:
        study = Study(args, say)
        demo.require(study.seeds >= 1, "seeds must be 1 or more")
        demo.require(0 <= study.seed < 2**31, "seed must be from 0 to 2,147,483,647")
        demo.require(not (args.quick and args.full), "choose --quick or --full, not both")
        install = f'{sys.executable} -m pip install ".[companions]"'
        demo.require(not needs_sklearn or find_spec("sklearn"), f"no scikit-learn; run {install}")
        say.deck = deck_name(name, parser, args)
        with demo.saving(say, study.report) as found, demo.one_thread(not args.full):
            say.open(str(parser.description), study.seeds, args.quick)
            say.note(f"This lecture tests the claims of {paper}")
            script(study)
        return found

    return demo.run_command(command, parser.parse_args(argv))
