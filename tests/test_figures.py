"""The data in each figure, against results that are made up."""

import networkx as nx
import numpy as np
import pytest
from helpers import checked, made_up, matrix, toy
from matplotlib.container import BarContainer, ErrorbarContainer
from scipy.spatial.distance import pdist

import cora_demo_stepwise as demo

COLOURS = demo.class_colours(3)
CLIMB = {"mlp": 0.5, "degree": 0.45, "lpe8": 0.7, "lpe32": 0.8, "sgc": 0.9, "gcn": 0.9}


def painted(figure):
    return {ax.get_title(): ax.collections[0] for ax in figure.axes if ax.collections}


def test_the_chart_has_each_score_its_interval_and_the_three_lines(tmp_path):
    lecture = made_up(tmp_path, CLIMB)
    (ax,) = demo.summary_figure(lecture).axes
    keys = ["mlp", "degree", "clustering", "kcore", "pagerank", "lpe8", "lpe32", "sgc", "gcn"]
    scores = [100 * lecture.result(key).correct().mean() for key in keys]
    heights = [bars[0].get_height() for bars in ax.containers if isinstance(bars, BarContainer)]
    assert heights == pytest.approx(scores)
    assert heights == pytest.approx([100 * CLIMB.get(key, 0.6) for key in keys], abs=6)
    names = [" ".join(label.get_text().split()) for label in ax.get_xticklabels()]
    assert names == [lecture.models[key].name for key in keys]
    assert [text.get_text() for text in ax.texts[:9]] == [f"{score:.1f}" for score in scores]
    whiskers = [w for w in ax.containers if isinstance(w, ErrorbarContainer)]
    for key, whisker in zip(keys[1:], whiskers, strict=True):
        ends = whisker.lines[2][0].get_segments()[0][:, 1]
        assert (ends - scores[0]) / 100 == pytest.approx(lecture.versus(key, "mlp")[1:3])
    levels = [100 * lecture.score("guess"), scores[0], scores[-1]]
    assert [line.get_ydata()[0] for line in ax.lines[-3:]] == pytest.approx(levels)
    assert [text.get_text() for text in ax.texts[9:]] == ["guess", "MLP", "GCN"]


@pytest.mark.parametrize(
    ("changes", "start", "end"),
    [
        ({}, "Edges help", "Hints close most of the gap, and smoothing the rest"),
        ({"lpe32": 0.55}, "Edges help", "Smoothing alone closes the gap"),
        ({"sgc": 0.7}, "Edges help: the GCN leads", "points"),
        ({"gcn": 0.3}, "Edges hurt: the GCN trails", "points"),
        ({"gcn": 0.5}, "Edges make no clear difference", "MLP"),
        ({"gcn": 0.3, "mlp": 0.1}, "Nothing was learned", "guess"),
    ],
)
def test_the_charts_title_is_the_finding(changes, start, end, tmp_path):
    title = demo.summary_figure(made_up(tmp_path, CLIMB | changes)).get_suptitle()
    assert title.startswith(start) and title.endswith(end)


def test_the_curves_go_through_the_three_readings(tmp_path):
    lecture = made_up(tmp_path, {"lpe8@2": 0, "lpe8@2/train": 0, "lpe8@50": 0, "lpe8": 1})
    figure = demo.curves_figure(lecture)
    (ax,) = figure.axes
    curves = {line.get_label(): line.get_xydata().tolist() for line in ax.lines[:3]}
    assert curves["Train"] == [[2, 0], [50, 100], [200, 100]]
    assert curves["Test"] == curves["Validation"] == [[2, 0], [50, 0], [200, 100]]
    assert "epoch 50\ntrain 100, test 0" in [text.get_text() for text in ax.texts]
    assert len(ax.texts) == 3 and "luck of the draw" in figure.get_supxlabel()


def test_the_graph_is_drawn_with_its_edges_and_named_classes(tmp_path):
    lecture = made_up(tmp_path, {})
    figure = demo.graph_figure(lecture)
    (dots,) = painted(figure).values()
    nodes = lecture.map.nodes
    np.testing.assert_array_equal(dots.get_facecolors(), COLOURS[lecture.graph.y[nodes]])
    node_at = {tuple(xy): node for xy, node in zip(dots.get_offsets().tolist(), nodes)}
    ends = figure.axes[0].lines[0].get_xydata().reshape(-1, 3, 2)[:, :2].tolist()
    drawn = nx.Graph([node_at[tuple(end)] for end in pair] for pair in ends)
    assert nx.utils.edges_equal(drawn.edges, lecture.network.subgraph(nodes).edges)
    (legend,) = figure.legends
    assert [text.get_text().strip() for text in legend.texts] == lecture.graph.classes
    np.testing.assert_array_equal([p.get_facecolor() for p in legend.get_patches()], COLOURS[:3])


def test_each_models_map_has_its_own_predictions(tmp_path):
    lecture = made_up(tmp_path, {"mlp": 0, "mlp/train": 0, "gcn": 1})
    figure = demo.predictions_figure(lecture, 0)
    panels = painted(figure)
    y = lecture.graph.y[lecture.map.nodes]
    for title, labels in {"The truth": y, "MLP: 0.0%": (y + 1) % 3, "GCN: 100.0%": y}.items():
        np.testing.assert_array_equal(panels[title].get_facecolors(), COLOURS[labels])
    d = dict(lecture.network.degree)
    weights = [((d[0] + 1) * (d[v] + 1)) ** -0.5 for v in [0, *lecture.network[0]]]
    assert [text.get_text() for text in figure.axes[1].texts] == [f"{w:.2f}" for w in weights[:11]]


def test_a_hints_map_is_red_where_it_is_high(tmp_path):
    lecture = made_up(tmp_path, {})
    panels = painted(demo.hints_figure(lecture))
    hints = {hint.label: hint.compute(lecture.network) for hint in lecture.statistics}
    hints["eigenvector 2"] = demo.lpe(lecture.network)[:, 1]
    for title, values in hints.items():
        red, _, blue, _ = panels[title].get_facecolors().T
        shown = values[lecture.map.nodes]
        assert (red - blue)[shown.argmax()] > (red - blue)[shown.argmin()]
        assert len(set((red - blue)[shown == shown.max()])) == 1


def test_the_hidden_space_shows_each_model_and_no_label_places_a_point(tmp_path):
    lecture = made_up(tmp_path, {})
    y = lecture.graph.y
    noise = np.random.default_rng(0).normal(size=(len(y), 3))
    lecture.hidden = {"mlp": noise, "gcn": noise + 20 * np.eye(3)[y]}.get
    panels = painted(demo.hidden_figure(lecture))
    mlp, gcn = panels
    assert mlp.startswith("MLP\n3") and gcn.startswith("GCN\n100%")
    lecture.graph = lecture.graph._replace(y=np.random.default_rng(0).permutation(y))
    for before, after in zip(panels.values(), painted(demo.hidden_figure(lecture)).values()):
        np.testing.assert_array_equal(before.get_offsets(), after.get_offsets())


def test_the_layout_keeps_neighbours_close():
    a = checked(toy(0.1, 0.002)).a
    xy = demo.layout(a)
    u, v = a.nonzero()
    assert np.linalg.norm(xy[u] - xy[v], axis=1).mean() < pdist(xy).mean() / 3


def test_a_large_graph_shows_a_connected_part_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "MAP_NODES", 100)
    lecture = made_up(tmp_path, {})
    assert "a part, 100 of 600 nodes" in demo.graph_figure(lecture).get_supxlabel()
    assert nx.is_connected(lecture.network.subgraph(lecture.map.nodes))
    monkeypatch.setattr(demo, "MAP_EDGES", 45)
    assert len(demo.drawn_part(matrix(nx.complete_graph(50)))) == 10
