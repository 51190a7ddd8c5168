"""Small graphs, and ways to read what a lecture or a manual says."""

import re
import textwrap
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

import cora_demo_stepwise as demo

ROOT = Path(__file__).parent.parent


def toy(inside=0.15, across=0.01, size=40, seed=0):
    """Three blocks with dense, signed, weakly telling features. Each edge is listed one way."""
    p = np.full((3, 3), across) + np.eye(3) * (inside - across)
    g = nx.stochastic_block_model([size] * 3, p.tolist(), seed=seed)
    y = np.repeat(np.arange(3), size)
    x = np.eye(3, 6)[y] * 1.3 + np.random.default_rng(seed).normal(size=(len(y), 6))
    edges = torch.tensor(list(g.edges), dtype=torch.long).reshape(-1, 2).T
    return Data(torch.tensor(x, dtype=torch.float32), edges, y=torch.tensor(y))


def checked(data):
    return demo.from_pyg(data, "Toy", None, demo.Terms())


def made_up(folder, accuracies, graph=None, **settings):
    """A lecture whose models get these accuracies, and 60% by default. Nothing is trained.

    A key is `model`, `model/split` or `model/train`; `model@epoch` is an earlier reading. A value
    is a share, or one for each node. All models get the same nodes right, as far as they can.
    """
    graph = graph or checked(toy(0.03, 0.006, 200))
    lecture = demo.Lecture(graph, demo.Settings(seeds=2, **settings), demo.Narrator(folder))
    difficulty = np.random.default_rng(0).random(len(graph.y))
    lecture.hidden = lambda key: graph.x.toarray()

    def guesses(key, split_name, split):
        share = accuracies.get(f"{key}/{split_name}", accuracies.get(key, 0.6))
        right = difficulty < share
        right[split.train] = difficulty[split.train] < accuracies.get(f"{key}/train", 1)
        return np.where(right, graph.y, (graph.y + 1) % len(graph.classes))

    def run(key, trial):
        split = lecture.splits.get(trial.split, graph.split)
        history = {n: guesses(f"{key}@{n}", trial.split, split) for n in lecture.readings.values()}
        history[lecture.settings.epochs] = guesses(key, trial.split, split)
        return demo.Run(history[lecture.settings.epochs], split, history)

    for key, model in lecture.models.items():
        if key not in ("guess", "lpe8_early", "lpe8_short"):
            lecture.models[key] = model._replace(run=partial(run, key))
    return lecture


def insights(text):
    found = re.findall(r"^Insight:(.*?)(?=^\S|\n\n|\Z)", text, re.S | re.M)
    return [prose(insight) for insight in found]


def matrix(g):
    return demo.adjacency(np.array(g.edges, int).reshape(-1, 2).T, len(g))


def prose(text):
    """Wrapped output as one line."""
    return " ".join(text.split())


def scores(report):
    return {(r["key"], r["split"]): r["test"] for r in report["results"]}


def verdicts(report):
    return {(c["key"], c["against"], c["split"]): c["verdict"] for c in report["comparisons"]}


def fits_a_projector(text):
    return max(map(len, text.splitlines())) <= 80


def python_examples(markdown):
    return [textwrap.dedent(code) for code in re.findall(r"```python\n(.*?)```", markdown, re.S)]
