"""The Tree Mover's Distance of Chuang and Jegelka (2022), with weight w = 1.

Let 0 be a childless node with zero features, and OT the least cost of a one-to-one assignment
after padding the smaller side with 0. Then

    D_1(u, v) = |x_u - x_v|,   D_l(u, v) = |x_u - x_v| + OT_{D_(l-1)}(N(u), N(v)),
    TMD_L(G, H) = OT_{D_L}(V_G, V_H).

Two things make it quick. Nodes with equal Weisfeiler-Leman colours have equal trees, so a table
holds each pair of colours once. And the table holds savings, S(u, v) = D(u, 0) + D(v, 0) - D(u, v):
OT is everything sent to 0, less the best matching of savings, which needs no padding.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import cora_demo_stepwise as demo
from companions.common import Array, Matrix
from companions.common.datasets import Example


class Level(NamedTuple):
    """The distinct trees of one depth."""

    roots: Array  # [trees]: the row of the root's features
    groups: list[tuple[Array, Array]]  # by degree: which trees, and their subtrees [degree, trees]


class Forest:
    """The trees of some graphs' nodes, at every depth up to `depth`."""

    def __init__(self, graphs: Sequence[Example], depth: int):
        self.x, kinds = np.unique(
            np.concatenate([g.x for g in graphs]), axis=0, return_inverse=True
        )
        colours = kinds = kinds.ravel()
        starts = np.cumsum([0, *(len(g.x) for g in graphs)])
        neighbours = [
            (start + g.a.indices[i:j]).tolist()
            for g, start in zip(graphs, starts)
            for i, j in zip(g.a.indptr, g.a.indptr[1:])
        ]
        sizes = self.norms = np.linalg.norm(self.x, axis=1)  # D(u, 0)
        self.levels: list[Level] = []
        for _ in range(depth - 1):
            below, trees = colours.tolist(), dict[tuple[int, ...], int]()
            keys = ((k, *sorted(below[v] for v in vs)) for k, vs in zip(kinds.tolist(), neighbours))
            colours = np.array([trees.setdefault(key, len(trees)) for key in keys])
            rows, groups = list(trees), []
            roots, lengths = np.array([row[0] for row in rows]), np.array([*map(len, rows)])
            grown = self.norms[roots]
            for length in np.unique(lengths[lengths > 1]):
                which = np.flatnonzero(lengths == length)
                groups.append((which, np.array([rows[i][1:] for i in which]).T))
                grown[which] += sizes[groups[-1][1]].sum(axis=0)
            self.levels.append(Level(roots, groups))
            sizes = grown
        self.graphs = np.split(colours, starts[1:-1])  # each graph's trees
        self.sizes = np.array([sizes[trees].sum() for trees in self.graphs])  # TMD to no graph


def best_matching(savings: Array) -> float:
    return savings[linear_sum_assignment(savings, maximize=True)].sum()


def best_matchings(savings: Array) -> Array:
    """The best matching's worth in many small tables: [rows, columns, tables] -> [tables]."""
    savings = savings if len(savings) <= savings.shape[1] else savings.swapaxes(0, 1)
    rows, columns, tables = savings.shape
    if rows > 6 or tables < 2**rows * columns:  # too large to enumerate, or too few to pay for it
        stack = np.ascontiguousarray(savings.transpose(2, 0, 1))
        chosen = np.array([linear_sum_assignment(table, True)[1] for table in stack])
        return np.take_along_axis(stack, chosen[:, :, None], axis=2).sum(axis=(1, 2))
    best = {0: np.zeros(tables)}  # by the set of rows that are taken, in all tables at once
    for column in range(columns):
        spare = columns - column - 1
        after = {taken: total for taken, total in best.items() if taken.bit_count() + spare >= rows}
        for (taken, total), row in product(best.items(), range(rows)):
            if (more := taken | 1 << row) != taken:
                worth = total + savings[row, column]
                after[more] = np.maximum(worth, after[more], out=worth) if more in after else worth
        best = after
    return best[2**rows - 1]


def savings_table(ours: Forest, theirs: Forest) -> Array:
    """S between each of our deepest trees and each of theirs."""
    table = at_roots = ours.norms[:, None] + theirs.norms - cdist(ours.x, theirs.x)
    for left, right in zip(ours.levels, theirs.levels):
        below, table = table, at_roots[np.ix_(left.roots, right.roots)]
        for (us, u_children), (vs, v_children) in product(left.groups, right.groups):
            step = max(1, min(8192, 2**22 // len(u_children) // len(v_children)) // len(vs))
            for i in range(0, len(us), step):  # in blocks that fit the cache
                block = np.array(
                    [below[children].T[v_children] for children in u_children[:, i : i + step]]
                )
                matched = best_matchings(block.reshape(*block.shape[:2], -1))
                table[np.ix_(us[i : i + step], vs)] += matched.reshape(len(vs), -1).T
    return table


def distances(
    ours: Sequence[Example],
    theirs: Sequence[Example],
    depth: int,
) -> Array:
    """TMD between each of our graphs and each of theirs, a few of ours at a time."""
    right = Forest(theirs, depth)
    found = np.empty((len(ours), len(theirs)))
    few = max(8, 500 // len(theirs))  # more at once would take more memory
    for first in demo.progress("measuring distances", range(0, len(ours), few)):
        left = Forest(ours[first : first + few], depth)
        table = savings_table(left, right)
        for i, (us, size) in enumerate(zip(left.graphs, left.sizes), first):
            rows, total = table[us], size + right.sizes
            rest = total - [best_matching(rows[:, vs]) for vs in right.graphs]
            found[i] = np.where(rest > 1e-13 * total, rest, 0)  # equal graphs get exactly 0
    return found


def nearest_distances(ours: Sequence[Example], theirs: Sequence[Example], depth: int) -> Array:
    """The TMD from each of our graphs to the nearest of theirs.

    Two graphs are at least as far apart as their sizes are, by the triangle inequality. So look
    among graphs of like size first, and then only where a nearer one could be.
    """
    our_sizes = Forest(ours, depth).sizes
    their_sizes = Forest(theirs, depth).sizes
    blocks = np.array_split(their_sizes.argsort(), np.ceil(len(theirs) / 40))
    at_least = np.array([np.abs(our_sizes - their_sizes[b, None]).min(axis=0) for b in blocks])
    likeliest = at_least.argmin(axis=0) == np.arange(len(blocks))[:, None]  # [blocks, ours]
    nearest = np.full(len(ours), np.inf)
    rounds = [*zip(blocks, at_least, likeliest), *zip(blocks, at_least, ~likeliest)]
    for block, bound, wanted in demo.progress("finding the nearest", rounds):
        some = np.flatnonzero(wanted & (bound < nearest)).tolist()
        found = distances([ours[i] for i in some], [theirs[j] for j in block], depth)
        nearest[some] = np.minimum(nearest[some], found.min(axis=1))
    return nearest.round(9)  # or rounding errors would decide between equals


def tree_movers_distance(g: nx.Graph, h: nx.Graph, depth: int) -> float:
    """TMD_L with L = depth. A node's attribute `x`, a number or a vector, defaults to 1."""
    demo.require(isinstance(depth, int | np.integer) and depth >= 1, "depth must be 1 or more")
    features = [np.array(x, float).ravel() for graph in (g, h) for _, x in graph.nodes("x", 1)]
    demo.require(len({len(x) for x in features}) <= 1, "every node's x must have the same length")
    demo.require(np.isfinite(features).all(), "x holds NaN or infinite values")
    if not features:
        return 0.0
    pair = []
    for graph, x in ((g, features[: len(g)]), (h, features[len(g) :])):
        if len(graph):
            pair.append([Example(nx.to_scipy_sparse_array(graph, weight=None), np.array(x), 0)])
        else:  # no graph at all is one padding node
            pair.append([Example(Matrix((1, 1)), np.zeros((1, len(features[0]))), 0)])
    # The distance is a difference of the trees' sizes, which grow exponentially with depth.
    with np.errstate(over="ignore"):
        both = Forest(pair[0] + pair[1], depth)
    too_deep = f"at depth {depth} these trees are so large that rounding would hide their distance"
    demo.require(both.sizes.sum() < 1e300, too_deep)
    found = float(distances(pair[0], pair[1], depth)[0, 0])
    steps = np.diff(np.sort(np.r_[both.x, 0 * both.x[:1]], axis=0), axis=0)
    least = steps[steps > 0].min(initial=np.inf)  # no distance but zero is smaller than this
    demo.require(max(found, least) > 1e-11 * both.sizes.sum(), too_deep)
    return found
