"""The Tree Mover's Distance exactly as it is defined: the oracle, and the benchmark's baseline."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def naive_tmd(g, h, depth):
    def x(graph, node):
        return 0 if node is None else np.atleast_1d(graph.nodes[node].get("x", 1))

    def tree(u, v, level):
        cost = np.linalg.norm(x(g, u) - x(h, v))
        if level == 1:
            return cost
        return cost + transport([] if u is None else g[u], [] if v is None else h[v], level - 1)

    def transport(us, vs, level):
        n = max(len(us), len(vs))
        us, vs = [*us, *[None] * (n - len(us))], [*vs, *[None] * (n - len(vs))]
        costs = np.array([tree(u, v, level) for u in us for v in vs]).reshape(n, n)
        return costs[linear_sum_assignment(costs)].sum()

    return transport(g, h, depth)
