"""One run of a companion: its options, the results that it shows, and its JSON."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
from torch import nn

import cora_demo_stepwise as demo
from cora_demo_stepwise import Array, Comparison

T = TypeVar("T")


class Study:
    """Shows results and comparisons through the lecture's narrator, and remembers them."""

    def __init__(self, args: argparse.Namespace, seeds: int):
        self.args = args
        self.say = demo.Narrator(args.out_dir, args.pause)
        typed = args.seeds if args.seeds is not None else self.size(2, seeds, seeds)
        self.seeds = demo.Settings(seeds=typed).seeds
        self.datasets: list[str] = []
        self.online = True  # until a download fails; then no other is waited for
        self.scores: dict[str, Array] = {}
        self.results: dict[str, dict[str, Any]] = {}
        self.comparisons: list[dict[str, Any]] = []
        self.facts: dict[str, Any] = {}

    def size(self, quick: T, default: T, full: T) -> T:
        """Whichever of three sizes the command line asks for."""
        return quick if self.args.quick else full if getattr(self.args, "full", False) else default

    def caption(self, data: str, seeds: int | None = None) -> str:
        smoke = " (quick smoke run)" if self.args.quick else ""
        return f"{data}, {demo.count(seeds or self.seeds, 'seed')}{smoke}"

    def record(self, key: str, label: str, correct: Array, **more: Any) -> None:
        """Keep a result: `correct` is [seeds, test cases]."""
        self.scores[key] = correct
        self.results[key] = {"key": key, "label": label, "test": correct.mean(1).tolist(), **more}

    def show(self, key: str, note: str = "") -> None:
        self.say.bar(self.results[key]["label"], self.scores[key].mean(axis=1), note)

    def train(
        self,
        label: str,
        graph: demo.Graph,
        inputs: Sequence[Any],
        settings: demo.Settings,
        network: Callable[..., nn.Module] = demo.GCN,
    ) -> demo.Result:
        """Train `network(features, classes, settings)` with each seed, by the lecture's loop."""
        build = partial(network, settings=settings)
        seeds = self.say.each(settings.each_seed, label)
        return demo.Result([demo.train(build, inputs, graph, settings, *s) for s in seeds], graph)

    def show_trained(self, key: str, label: str, result: demo.Result) -> None:
        """Record and show a node classifier, with its training accuracy beside it."""
        parts = {part: result.accuracy(part).tolist() for part in ("train", "val")}
        self.record(key, label, result.correct(), **parts)
        self.show(key, f"train {100 * result.accuracy('train').mean():.1f}")

    def keep(self, key: str, against: str, comparison: Comparison) -> Comparison:
        self.comparisons.append({"key": key, "against": against} | comparison._asdict())
        return comparison

    def versus(self, key: str, against: str) -> Comparison:
        """Compare two results on the same test cases, and show the comparison."""
        comparison = self.keep(key, against, demo.compare(self.scores[key], self.scores[against]))
        self.say.comparison(self.results[against]["label"], comparison)
        return comparison

    def mean(self, key: str, part: str = "test") -> float:
        return float(np.mean(self.results[key][part]))

    def curve(self, keys: Sequence[str], part: str = "test") -> tuple[list[float], list[float]]:
        """The means and spreads of some results, in percent, for error bars."""
        scores = [100 * np.array(self.results[key][part]) for key in keys]
        return [score.mean() for score in scores], [demo.spread(score) for score in scores]

    def report(self) -> dict[str, Any]:
        options = {k: v for k, v in vars(self.args).items() if isinstance(v, int)}
        return {
            "datasets": self.datasets,
            "settings": options | {"seeds": self.seeds},
            "versions": demo.versions(),
            "results": list(self.results.values()),
            "comparisons": self.comparisons,
            "facts": self.facts,
        }


def options(question: str, datasets: Sequence[str], full: bool) -> argparse.ArgumentParser:
    """The lecture's options, a choice of data and, where the default is cut down, --full."""
    parser = demo.run_options(question)
    about = f"default: {datasets[0]}, or else synthetic"
    parser.add_argument("--dataset", type=str.lower, choices=[*datasets, "synthetic"], help=about)
    if full:
        parser.add_argument("--full", action="store_true", help="the full-size study; it is slow")
    return parser


def run(
    parser: argparse.ArgumentParser,
    argv: Sequence[str] | None,
    script: Callable[[Study], None],
    figures: Sequence[str],
    paper: str,
    seeds: int = 5,
    needs_sklearn: bool = False,
) -> int:
    """Check what can go wrong, give the companion, save its JSON and return the exit code."""

    def command() -> None:
        args = parser.parse_args(argv)
        study = Study(args, seeds)
        both = args.quick and getattr(args, "full", False)
        demo.require(not both, "choose --quick or --full, not both")
        install = f'{sys.executable} -m pip install ".[companions]"'
        demo.require(not needs_sklearn or find_spec("sklearn"), f"no scikit-learn; run {install}")
        demo.require(args.mirror.startswith(("http://", "https://")), "--mirror needs http(s)://")
        demo.check_outputs(args, figures)
        study.say.text(str(parser.description).upper())
        study.say.write(study.caption("A companion lecture"))
        study.say.text(f"It tests the claims of {paper}")
        study.say.how_to_read(study.seeds)
        with demo.reporting(args.json, study.report):
            script(study)
        demo.check_saved(study.say)

    return demo.exit_code(command)


def grouped(verdicts: dict[str, Comparison]) -> str:
    """'better on A, and within noise on B and on C', from comparisons by condition."""
    groups: dict[str, list[str]] = {}
    for condition, comparison in verdicts.items():
        groups.setdefault(comparison.verdict, []).append(condition)
    if len(groups) == 1 and len(verdicts) > 2:
        return f"{next(iter(groups))} throughout"
    return ", and ".join(f"{verdict} {listed(names)}" for verdict, names in groups.items())


def listed(items: Sequence[object]) -> str:
    """a, b and c."""
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last
