"""The data in each figure, against results that are made up."""

import re
from pathlib import Path

import matplotlib.image
import matplotlib.style
import networkx as nx
import numpy as np
import pytest
import torch
from helpers import checked, matrix, prose, scores, toy
from scipy import stats
from scipy.spatial.distance import pdist

import cora_demo_stepwise as demo

DATA = toy(0.03, 0.006, 200)
GRAPH = checked(DATA)
NODES = demo.map_of(GRAPH).nodes
CLIMB = {"mlp": 0.5, "degree": 0.45, "pagerank": 0.5, "lpe32": 0.8, "sgc": 0.9, "gcn": 0.9}


def painted(figure):
    """Where each panel has dots."""
    dots = {ax.get_title(): [line.get_xydata() for line in ax.lines[1:]] for ax in figure.axes}
    return {title: sorted(np.vstack(xy).tolist()) for title, xy in dots.items()}


def curves(figure):
    return {line.get_label(): line.get_xydata() for line in figure.axes[0].lines}


KEYS = ["degree", "clustering", "kcore", "pagerank", "lpe8", "lpe32", "sgc", "x_sgc", "gcn"]


def test_the_chart_has_each_score_and_its_interval(made_up, figures):
    said, report = made_up("summary", CLIMB, DATA)
    (ax,) = figures["accuracy_summary.png"].axes
    mlp, *wanted = [100 * np.mean(scores(report)[key, "standard"]) for key in ["mlp", *KEYS]]
    assert [bar.get_x() for bar in ax.patches] == pytest.approx([mlp] * 9)
    assert [bar.get_x() + bar.get_width() for bar in ax.patches] == pytest.approx(wanted)
    assert wanted == pytest.approx([100 * CLIMB.get(key, 0.6) for key in KEYS], abs=6)
    assert [line.get_xdata()[0] for line in ax.lines] == pytest.approx([mlp, wanted[-1]])
    gains = {c["key"]: c for c in report["comparisons"] if c["against"] == "mlp"}
    ends = np.array([[100 * gains[key][end] for end in ("low", "high")] for key in KEYS])
    assert np.array(ax.collections[0].get_segments())[..., 0] == pytest.approx(mlp + ends)
    assert ax.figure.get_suptitle() in prose(said)

    rows = re.findall(r"^  .{16}([ #|]{33}) *(\S+) \S+ \[(\S+), (\S+)\]$", said, re.MULTILINE)
    tracks, *columns = zip(*rows)
    assert pytest.approx(np.c_[wanted, ends], abs=0.051) == np.array(columns, float).T
    per_point = (tracks[0].rindex("|") - tracks[0].index("|")) / (wanted[-1] - mlp)
    for track, score in zip(tracks[:6], wanted):
        before, between, _ = track.split("|")
        length = between.count("#") - before.count("#")
        assert length == pytest.approx((score - mlp) * per_point, abs=1.2)


def test_the_chart_grows_by_one_bar_at_each_try(made_up):
    _, report = made_up(None, CLIMB, DATA)
    charts = re.findall(r'<div class="race">.*?</small>', Path(report["slides"]).read_text("utf-8"))
    bars = [re.findall("<p>(.*?)</p><b>(.*?)</b>", chart) for chart in charts]
    assert bars == [bars[-1][:n] for n in (1, 2, 3, 4, 4, 5, 6, 6, 7, 9)]  # twice at a question


def test_the_training_curves(made_up, figures):
    accuracies = {"lpe8@2": 0, "lpe8@2/train": 0, "lpe8@50": 0, "lpe8": 1, "gcn": 1}
    made_up("epochs", accuracies | {"lpe8@2/val": 1, "lpe8/val": 0}, DATA)
    found = {name: xy.tolist() for name, xy in curves(figures["training_curves.png"]).items()}
    assert found["GCN's final test score"][0][1] == 100
    assert found["Train"] == [[2, 0], [50, 100], [200, 100]]
    assert found["Validation"] == [[2, 100], [50, 0], [200, 0]]
    assert found["Test"] == [[2, 0], [50, 0], [200, 100]]


def test_chance_is_blamed_only_where_validation_and_test_are_drawn_alike(tmp_path, figures):
    for data, alike in [("synthetic", True), (DATA, False)]:
        demo.run_lecture(data, "epochs", 1, tmp_path, epochs=2)
        assert any("by chance" in name for name in curves(figures["training_curves.png"])) == alike


def test_each_model_has_its_colour_wherever_it_is_drawn(made_up, figures):
    mlp, gcn, sgc = "#707070", "#0072B2", "#56B4E9"
    _, report = made_up("labels,rewire,summary", CLIMB, DATA)
    deck = Path(report["slides"]).read_text("utf-8")
    bars = dict(re.findall(r'"score"><p>(\w+) <.*?background: (#\w+)', deck))
    lines = {name: colour for colour, name in re.findall(r"color: (#\w+);[^>]*>(\w+) ", deck)}
    drawn = {line.get_label(): line.get_color() for line in figures["rewire.png"].axes[0].lines}
    assert bars == lines == drawn == {"MLP": mlp, "GCN": gcn}
    wanted = ["#E69F00"] * 4 + ["#009E73"] * 2 + [sgc, sgc, gcn]
    assert re.findall(r'<i style="background: (#\w+)', deck) == wanted
    (ax,) = figures["accuracy_summary.png"].axes
    assert [matplotlib.colors.to_hex(bar.get_facecolor()).upper() for bar in ax.patches] == wanted
    assert [line.get_color() for line in ax.lines] == [mlp, gcn]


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


def test_painting_by_label_leaves_the_unlabelled_faint():
    y = np.where(np.arange(600) % 4, GRAPH.y, -1)
    ax = demo.canvas("").subplots()
    demo.map_of(GRAPH).paint(ax, demo.class_key(GRAPH), y)
    colours = [demo.FAINT, *demo.CLASS_COLOURS[:3]]
    wanted = {colour: np.flatnonzero(y == c).tolist() for c, colour in enumerate(colours, -1)}
    assert dots_by_colour(ax) == wanted


def test_each_models_panel_has_its_predictions(made_up, figures):
    made_up("baselines", {"mlp": np.where(GRAPH.y == 0, 0, 1), "mlp/train": 0, "gcn": 1}, DATA)
    mlp, gcn, change = map(dots_by_colour, figures["predictions.png"].axes)
    rescued = GRAPH.split.test[GRAPH.y[GRAPH.split.test] == 0].tolist()
    assert set(rescued) <= set(mlp[demo.CLASS_COLOURS[1]])
    assert gcn[demo.CLASS_COLOURS[2]] == np.flatnonzero(GRAPH.y == 2).tolist()
    assert list(change.values())[2:] == [rescued]  # on top of the rest


def test_agreement_is_each_models_own_and_only_said_of_models_that_learned(made_up):
    def said(accuracy):
        text, report = made_up("baselines", {"mlp": accuracy, "gcn": 1}, DATA)
        true = {r["key"].upper(): f"{100 * r['agreement'][0]:.1f}" for r in report["results"]}
        return dict(re.findall(r"(\w+)'s prediction[^:]*agree along (\S+)", prose(text))), true

    found, true = said(0.6)
    assert found == {"MLP": true["MLP"], "GCN": true["GCN"]}
    assert list(said(0.33)[0]) == ["GCN"]


@pytest.mark.parametrize(("mlp", "gcn", "said"), [(0.6, 1, True), (1, 1, False), (0.6, 0.6, False)])
def test_only_the_gcns_predictions_form_regions_if_so(mlp, gcn, said, made_up, figures):
    made_up("baselines", {"mlp": mlp, "gcn": gcn}, toy(0.04, 0.001, 200))
    assert ("speckled" in figures["predictions.png"].get_suptitle()) == said


@pytest.mark.parametrize(("across", "said"), [(0.001, True), (0.02, False)])
def test_nodes_are_said_to_group_by_class_only_if_they_do(across, said, made_up, figures):
    made_up("overview", {}, toy(0.04, across, 200))
    assert ("group by" in figures["graph.png"].get_suptitle()) == said


def test_no_class_of_seven_looks_grey_or_like_another_with_deuteranopia():
    machado = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]  # (2009)
    linear = matplotlib.colors.to_rgba_array(demo.CLASS_COLOURS[:7])[:, :3] ** 2.2
    seen = (linear @ np.transpose(machado)).clip(0, 1) ** (1 / 2.2)
    assert np.ptp(seen[:6], axis=1).min() > 0.25 and pdist(seen).min() > 0.18  # the 7th is black


def test_a_hints_panel_has_the_z_scores_that_the_model_gets(made_up, figures):
    made_up("ladder", {}, DATA)
    panels = {ax.get_title(): dots_by_colour(ax) for ax in figures["hints.png"].axes}
    g = GRAPH.network
    hints = {"degree": [d for _, d in g.degree], "coordinate 2": demo.lpe(g, 8)[:, 1]}
    legend = figures["hints.png"].legends[0]
    key = {
        t.get_text().strip(): dot.get_color() for t, dot in zip(legend.texts, legend.get_lines())
    }
    for title, values in hints.items():
        z = stats.zscore(values)
        assert panels[title][key["far above"]] == np.flatnonzero(z > 1).tolist()
        assert panels[title][key["far below the mean"]] == np.flatnonzero(z < -1).tolist()


def test_a_columns_caption_names_the_highest_and_the_lowest_class(made_up):
    demo.LADDER[:] = [demo.Hint("low", "low", lambda g: np.array([0, -1, 1])[GRAPH.y], "it")]
    said, _ = made_up("ladder", {}, DATA)
    assert "low is highest in class 2, and lowest in class 1" in prose(said)


def test_a_column_is_called_the_same_in_every_class_only_if_even_a_small_one_agrees(made_up):
    demo.LADDER[:] = [demo.Hint("odd", "odd", lambda g: np.arange(600) % 2, "it")]
    assert "odd is about the same in every class" in prose(made_up("ladder", {}, DATA)[0])
    y = torch.where(torch.arange(600) % 50 == 1, 3, DATA.y)  # twelve nodes, all of them odd
    said, _ = made_up("ladder", {}, DATA.clone().update({"y": y}))
    assert "odd is highest in class 3" in prose(said)


def test_the_truth_comes_before_the_coordinates_that_are_named(made_up, figures):
    said, _ = made_up("ladder", {}, DATA)
    titles = [ax.get_title() for ax in figures["hints.png"].axes]
    assert titles == ["Truth", "coordinate 1", "coordinate 2", "degree"]
    assert "Of 8, coordinates 1 and 2 follow" in prose(said)
    assert "Of 8" not in prose(made_up("ladder", {}, toy(0.03, 0.03, 200))[0])


@pytest.mark.parametrize(("across", "said"), [(0.006, True), (0.03, False)])
def test_the_map_credits_eigenvectors_only_if_they_follow_the_classes(
    across, said, made_up, figures
):
    made_up("ladder", {}, toy(0.03, across, 200))
    assert ("follow the" in figures["hints.png"].get_suptitle()) == said


@pytest.mark.parametrize(
    ("some", "many", "said"), [(0.9, 0.5, True), (0.9, 0.9, False), (0.6, 0.4, False)]
)
def test_the_smoothing_map_says_that_rounds_help_and_hurt_only_if_so(
    some, many, said, made_up, figures
):
    made_up("late_edges", {"mlp_mixed_16": some, "mlp_mixed_256": many}, DATA)
    assert ("too many" in figures["smoothing.png"].get_suptitle()) == said


def test_the_hidden_space_shows_each_model_and_no_label_places_a_point(tmp_path, figures):
    def panels(data):
        demo.run_lecture(
            data, "hidden_space", 1, tmp_path, epochs=30, rescale=False, weight_decay=0
        )
        return painted(figures["hidden_space.png"])

    nodes = torch.arange(300)
    data = toy(0.2, 0.002, 100).update({"train_mask": nodes % 5 == 0, "test_mask": nodes % 5 > 0})
    before = panels(data)
    mlp, gcn = (int(title.split("\n")[1].split("%")[0]) for title in before)
    assert mlp < 75 and gcn > 95
    after = panels(data.update({"y": torch.where(data.train_mask, data.y, nodes % 3)}))
    assert list(before.values()) == list(after.values())
    assert [len(dots) for dots in before.values()] == [240, 240]


def test_figures_ignore_the_callers_style_and_leave_it_alone(tmp_path):
    demo.run_lecture(toy(), "overview", 1, tmp_path / "plain", epochs=1)
    with matplotlib.style.context("dark_background"):
        demo.run_lecture(toy(), "overview", 1, tmp_path / "dark", epochs=1)
        assert matplotlib.rcParams["text.color"] == "white"
    plain, dark = (
        matplotlib.image.imread(*tmp_path.glob(f"{f}/*/graph.png")) for f in ("plain", "dark")
    )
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
    made_up("overview", {}, DATA.clone())
    assert figures["graph.png"].texts[-1].get_text().startswith("100 of 600 nodes")
    assert nx.is_connected(GRAPH.network.subgraph(demo.drawn_part(GRAPH.a)))
    monkeypatch.setattr(demo, "MAP_EDGES", 45)
    assert len(demo.drawn_part(matrix(nx.complete_graph(50)))) == 10
