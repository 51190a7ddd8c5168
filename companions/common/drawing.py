"""The small graphs that the companions' ideas rest on, for the back row."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
from matplotlib.axes import Axes


def draw(
    ax: Axes,
    g: nx.Graph,
    places: Mapping[int, Any],
    labels: Sequence[str],
    colours: Any,
    title: str,
) -> None:
    """A graph of a few numbered nodes, each with a label inside it."""
    for u, v in g.edges:
        ax.plot(*zip(places[u], places[v]), color="#555555", linewidth=3, zorder=0)
    x, y = zip(*(places[v] for v in range(len(g))))
    ax.scatter(x, y, s=3200, c=colours, edgecolors="black", linewidths=2, clip_on=False)
    for v, label in enumerate(labels):
        ax.text(x[v], y[v], label, ha="center", va="center_baseline", weight="bold")
    ax.set(title=title, xticks=[], yticks=[], frame_on=False)
    ax.margins(0.25)
