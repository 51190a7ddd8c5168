"""The data in each figure, against results that are made up."""

import re
from pathlib import Path

import matplotlib.image
import matplotlib.style
import networkx as nx
import numpy as np
import pytest
import torch
from helpers import checked, matrix, scores, toy
from matplotlib.container import BarContainer, ErrorbarContainer
from scipy import stats
from scipy.spatial.distance import pdist

import cora_demo_stepwise as demo

DATA = toy(0.03, 0.006, 200)
GRAPH = checked(DATA)
NODES = demo.map_of(GRAPH).nodes
CLIMB = {"mlp": 0.5, "degree": 0.45, "pagerank": 0.5, "lpe32": 0.8, "sgc": 0.9, "gcn": 0.9}


def painted(figure):
    return {ax.get_title(): ax.collections[0] for ax in figure.axes if ax.collections}


def curves(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


def test_the_chart_has_each_score_and_its_interval(made_up, figures):
    _, report = made_up("summary", CLIMB, DATA)
    (ax,) = figures["accuracy_summary.png"].axes
    keys = ["mlp", "degree", "clustering", "kcore", "pagerank", "lpe8", "lpe32", "sgc", "gcn"]
    wanted = [100 * np.mean(scores(report)[key, "standard"]) for key in keys]
    (bars,) = (found for found in ax.containers if isinstance(found, BarContainer))
    assert [bar.get_height() for bar in bars] == pytest.approx(wanted)
    assert wanted == pytest.approx([100 * CLIMB.get(key, 0.6) for key in keys], abs=6)
    assert [text.get_text() for text in ax.texts] == [f"{score:.1f}" for score in wanted]
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert [name.startswith("+") for name in names] == [False] + [True] * 6 + [False] * 2
    leads = {
        c["key"]: c
        for c in report["comparisons"]
        if c["against"] == "mlp" and c["split"] == "standard"
    }
    whiskers = [found for found in ax.containers if isinstance(found, ErrorbarContainer)]
    for key, whisker in zip(keys[1:], whiskers, strict=True):
        ends = whisker.lines[2][0].get_segments()[0][:, 1]
        assert (ends - wanted[0]) / 100 == pytest.approx([leads[key]["low"], leads[key]["high"]])
    assert ax.lines[-1].get_ydata()[0] == pytest.approx(wanted[0])


@pytest.mark.parametrize(
    ("changes", "start", "credits_position"),
    [
        ({}, "Edges help", True),
        ({"pagerank": 0.8}, "Edges help", False),
        ({"lpe32": 0.55}, "Edges help", False),
        ({"sgc": 0.7}, "Edges help", False),
        ({"gcn": 0.3}, "Edges hurt", False),
        ({"gcn": 0.5}, "Using the edges", False),
        ({"gcn": 0.3, "mlp": 0.1}, "With 60 labels", False),
    ],
)
def test_the_charts_title_is_the_finding(changes, start, credits_position, made_up, figures):
    made_up("summary", CLIMB | changes, DATA)
    title = figures["accuracy_summary.png"].get_suptitle()
    assert title.startswith(start) and ("Position" in title) == credits_position


def test_the_training_curves(made_up, figures):
    made_up("epochs", {"lpe8@2": 0, "lpe8@2/train": 0, "lpe8@50": 0, "lpe8": 1}, DATA)
    found = {name: xy[1:].tolist() for name, xy in curves(figures["training_curves.png"]).items()}
    assert found["Train"] == [[2, 0], [50, 100], [200, 100]]
    assert found["Test"] == found["Validation"] == [[2, 0], [50, 0], [200, 100]]


def test_the_curves_of_few_labels_and_of_rewiring(made_up, figures):
    accuracies = {"gcn_2": 1, "mlp_5": 0, "gcn": 0.9, "rewire50": 0.4, "mlp": 0.5}
    found = scores(made_up("few_labels,rewire", accuracies, DATA)[1])
    for name, xy in curves(figures["few_labels.png"]).items():
        assert xy[:, 0].tolist() == [1, 2, 5, 10, 20, 50]
        wanted = [100 * found[f"{name.lower()}_{n:.0f}", "few"][0] for n in xy[:, 0]]
        assert xy[:, 1] == pytest.approx(wanted)
    gcn, mlp = curves(figures["rewire.png"]).values()
    keys = ["gcn", "rewire25", "rewire50", "rewire75", "rewire100"]
    assert gcn[:, 0].tolist() == [0, 25, 50, 75, 100]
    assert gcn[:, 1] == pytest.approx([100 * found[key, "standard"][0] for key in keys])
    assert mlp[:, 1] == pytest.approx([100 * found["mlp", "standard"][0]] * 5)


def test_the_graph_is_drawn_with_its_edges_and_named_classes(made_up, figures):
    made_up("overview", {}, DATA, class_names=["ant", "bee", "cat"])
    figure = figures["graph.png"]
    truth, labelled = map(dots_by_colour, figure.axes)
    for c, colour in enumerate(demo.CLASS_COLOURS[:3]):
        assert truth[colour] == np.flatnonzero(GRAPH.y == c).tolist()
        assert labelled[colour] == np.intersect1d(truth[colour], GRAPH.split.train).tolist()
    node_at = {tuple(xy): node for xy, node in zip(demo.map_of(GRAPH).xy.tolist(), NODES)}
    ends = figure.axes[0].lines[0].get_xydata().reshape(-1, 3, 2)[:, :2].tolist()
    drawn = nx.Graph([node_at[tuple(end)] for end in pair] for pair in ends)
    assert nx.utils.edges_equal(drawn.edges, nx.Graph(DATA.edge_index.T.tolist()).edges)
    (legend,) = figure.legends
    assert [text.get_text().strip() for text in legend.texts] == ["ant", "bee", "cat"]
    assert [dot.get_color().upper() for dot in legend.get_lines()] == demo.CLASS_COLOURS[:3]


def dots_by_colour(ax):
    node_at = {tuple(xy): node for xy, node in zip(demo.map_of(GRAPH).xy.tolist(), NODES)}
    lines = ax.lines[1:]  # the first is the edges
    return {
        line.get_color().upper(): [node_at[tuple(xy)] for xy in line.get_xydata().tolist()]
        for line in lines
    }


def test_each_models_panel_has_its_mistakes_on_top(made_up, figures):
    made_up("baselines", {"mlp": np.where(GRAPH.y == 0, 0, 1), "mlp/train": 1, "gcn": 1}, DATA)
    panels = {ax.get_title(): dots_by_colour(ax) for ax in figures["predictions.png"].axes}
    wrong = GRAPH.split.test[GRAPH.y[GRAPH.split.test] == 0]
    faint, marked = panels[f"MLP's mistakes\n{len(wrong)}"].items()
    assert marked == (demo.CLASS_COLOURS[1], wrong.tolist()) and faint[0] == demo.FAINT
    assert list(panels["GCN's mistakes\n0"]) == [demo.FAINT]
    assert panels["GCN"][demo.CLASS_COLOURS[2]] == np.flatnonzero(GRAPH.y == 2).tolist()


def test_agreement_is_each_models_own_and_only_said_of_models_that_learned(made_up):
    def said(accuracy):
        _, report = made_up("baselines", {"mlp": accuracy, "gcn": 1}, DATA)
        deck = Path(report["slides"]).read_text(encoding="utf-8")
        true = {r["key"].upper(): f"{r['agreement'][0]:.0%}" for r in report["results"]}
        return dict(re.findall(r'What the (\w+) says[^<"]* (\d+%)', deck)), true

    found, true = said(0.6)
    assert found == {"MLP": true["MLP"], "GCN": true["GCN"]}
    assert list(said(0.33)[0]) == ["GCN"]


def test_no_class_of_seven_looks_grey_or_like_another_with_deuteranopia():
    machado = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]  # (2009)
    linear = matplotlib.colors.to_rgba_array(demo.CLASS_COLOURS[:7])[:, :3] ** 2.2
    seen = (linear @ np.transpose(machado)).clip(0, 1) ** (1 / 2.2)
    assert np.ptp(seen[:6], axis=1).min() > 0.25 and pdist(seen).min() > 0.18  # the 7th is black


def test_a_hints_panel_has_the_z_scores_that_the_model_gets(made_up, figures):
    made_up("ladder", {}, DATA)
    panels = {ax.get_title(): dots_by_colour(ax) for ax in figures["hints.png"].axes}
    g = GRAPH.network
    hints = {"degree": [d for _, d in g.degree], "eigenvector 2": demo.lpe(g)[:, 1]}
    legend = figures["hints.png"].legends[0]
    key = {
        t.get_text().strip(): dot.get_color() for t, dot in zip(legend.texts, legend.get_lines())
    }
    for title, values in hints.items():
        z = stats.zscore(values)
        assert panels[title][key["above 1"]] == np.flatnonzero(z > 1).tolist()
        assert panels[title][key["z below −1"]] == np.flatnonzero(z < -1).tolist()


def test_a_hints_caption_has_the_variance_that_classes_explain_and_says_if_few_hold_it():
    values = np.c_[GRAPH.y + np.random.default_rng(0).normal(size=600), np.arange(600) < 5]
    spread, few = demo.hint_views(GRAPH, demo.Hint("h", "h", lambda g: values, ""))
    f = stats.f_oneway(*(values[GRAPH.y == c, 0] for c in range(3))).statistic
    assert f"explains {2 * f / (2 * f + 597):.0%}" in spread.caption and "few" not in spread.caption
    assert "in 5 nodes" in few.caption


@pytest.mark.parametrize(
    ("accuracies", "answered"),
    [({}, True), ({"degree_alone": 0.6}, False), ({"lpe8_alone": 0.33}, False)],
)
def test_the_hints_map_credits_position_only_if_it_alone_tells(
    accuracies, answered, made_up, figures
):
    at_luck = {f"{hint.key}_alone": 0.33 for hint in demo.LADDER[:4]}
    made_up("ladder", at_luck | accuracies, DATA)
    assert figures["hints.png"].get_suptitle().startswith("Position follows") == answered


@pytest.mark.parametrize(
    ("two", "many", "said"), [(0.9, 0.5, True), (0.9, 0.9, False), (0.6, 0.4, False)]
)
def test_the_smoothing_map_says_that_hops_help_and_hurt_only_if_so(
    two, many, said, made_up, figures
):
    made_up("sgc", {"mlp_mixed_2": two, "mlp_mixed_256": many}, DATA)
    assert ("many hurt" in figures["smoothing.png"].get_suptitle()) == said


def test_the_hidden_space_shows_each_model_and_no_label_places_a_point(tmp_path, figures):
    def panels(data):
        demo.run_lecture(data, "baselines", 1, tmp_path, epochs=30, rescale=False, weight_decay=0)
        return painted(figures["hidden_space.png"])

    nodes = torch.arange(300)
    data = toy(0.2, 0.002, 100).update({"train_mask": nodes % 5 == 0, "test_mask": nodes % 5 > 0})
    before = panels(data)
    mlp, gcn = (int(title.split("\n")[1].split("%")[0]) for title in before)
    assert mlp < 75 and gcn > 95
    after = panels(data.update({"y": torch.where(data.train_mask, data.y, nodes % 3)}))
    for first, second in zip(before.values(), after.values(), strict=True):
        np.testing.assert_array_equal(first.get_offsets(), second.get_offsets())


def test_figures_ignore_the_callers_style_and_leave_it_alone(tmp_path):
    demo.run_lecture(toy(), "overview", 1, tmp_path / "plain", epochs=1)
    with matplotlib.style.context("dark_background"):
        demo.run_lecture(toy(), "overview", 1, tmp_path / "dark", epochs=1)
        assert matplotlib.rcParams["text.color"] == "white"
    plain, dark = (matplotlib.image.imread(tmp_path / f / "graph.png") for f in ("plain", "dark"))
    np.testing.assert_array_equal(plain, dark)


@pytest.mark.parametrize(
    ("classes", "title"), [(7, ""), (40, "14 of 40"), (41, "14 of 41; colours repeat")]
)
def test_a_legend_says_what_it_leaves_out_and_keeps_long_names_apart(classes, title):
    names = [f"Department of Subject Number {c}" for c in range(classes)]
    figure = demo.canvas("")
    demo.legend(figure, demo.class_key(demo.replace(GRAPH, classes=names)))
    (legend,) = figure.legends
    shown = [text.get_text() for text in legend.texts]
    assert (
        legend.get_title().get_text() == title and len(set(shown)) == len(shown) and "…" in shown[0]
    )


def test_the_layout_keeps_neighbours_close():
    a = checked(toy(0.1, 0.002)).a
    xy = demo.layout(a)
    u, v = a.nonzero()
    assert np.linalg.norm(xy[u] - xy[v], axis=1).mean() < pdist(xy).mean() / 3


def test_a_large_graph_shows_a_connected_part_and_says_so(made_up, figures, monkeypatch):
    monkeypatch.setattr(demo, "MAP_NODES", 100)
    made_up("overview", {}, DATA)
    assert figures["graph.png"].texts[-1].get_text().startswith("100 of 600 nodes")
    assert nx.is_connected(GRAPH.network.subgraph(demo.drawn_part(GRAPH.a)))
    monkeypatch.setattr(demo, "MAP_EDGES", 45)
    assert len(demo.drawn_part(matrix(nx.complete_graph(50)))) == 10
