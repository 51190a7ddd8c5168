"""Small graphs, and ways to read what a lecture or a manual says."""

import re
import textwrap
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
    return text.isascii() and max(map(len, text.splitlines())) <= 80


def python_examples(markdown):
    return [textwrap.dedent(code) for code in re.findall(r"```python\n(.*?)```", markdown, re.S)]
