"""The Tree Mover's Distance against the naive recursion. tests/benchmark.py runs it last."""

import sys
import timeit
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np

sys.path += [str(Path(__file__).parent), str(Path(__file__).parents[2])]
from naive_tmd import naive_tmd  # noqa: E402

from companions.expressivity import basis_counts, random_graphs, tree_movers_distance  # noqa: E402

if __name__ == "__main__":
    graphs = random_graphs(6, 35, 55)
    for g in graphs:  # the richest encoding, where hardly any two trees are equal
        nx.set_node_attributes(g, dict(enumerate(np.c_[np.ones(len(g)), basis_counts(g)])), "x")
    for depth in (2, 3):
        ways, pairs = (naive_tmd, tree_movers_distance), zip(graphs[::2], graphs[1::2])
        times = [[timeit.timeit(partial(f, *p, depth), number=1) for f in ways] for p in pairs]
        naive, ours = np.median(times, axis=0)
        print(f"TMD, depth {depth}: naive {naive:.2f} s, ours {ours:.3f} s: {naive / ours:.0f}x")
