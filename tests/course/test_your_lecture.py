"""A course's title, order and sections, and any ladder."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import EVERYTHING, NO_PILOT, insights, scores, toy
from scipy.spatial.distance import pdist

import cora_demo_stepwise as demo

DATA = toy(0.03, 0.006, 200)
DEGREE, CLUSTERING, _, _, LPE8 = (
    h for h in demo.LADDER if h.key in "degree clustering kcore pagerank lpe8"
)
GROUPS = demo.Hint("groups", "groups", lambda g: np.eye(9)[np.arange(len(g)) % 9], "it", "position")
WIDE = GROUPS._replace(key="wide", label="wide", kind="statistic")


def slides(report):
    return Path(report["slides"]).read_text(encoding="utf-8").split("<section")[1:]


def test_the_title_is_on_the_cover_as_text(tmp_path, figures, capsys):
    options = ["--dataset=synthetic", "--only=overview", f"--out-dir={tmp_path}"]
    assert demo.main([*options, "--title", "R&D <b>101"]) == 0
    (deck,) = tmp_path.iterdir()
    assert "R&amp;D &lt;b&gt;101" in slides({"slides": deck})[0]
    assert "R&D <b>101" in capsys.readouterr().out


def test_sections_come_in_the_order_given_and_yours_needs_no_docstring_or_slide(made_up):
    def mine(lab, say, t):
        say.text("Hello")

    _, *rest = slides(made_up(["labels", mine, "ego2"], {}, DATA)[1])
    assert [re.search(r'data-name="(\w+)"', s)[1] for s in rest] == ["labels", "mine", "ego2"]
    assert ["Hello" in slide for slide in rest] == [False, True, False]


@pytest.mark.parametrize("section", [3, None, lambda lab: None])
def test_what_is_no_section_is_refused_before_a_word_is_said(section, tmp_path, capsys):
    with pytest.raises(ValueError, match=r"function of \(lab, say, t\)"):
        demo.run_lecture(toy(), ["overview", section], out_dir=tmp_path)
    assert capsys.readouterr().out == ""


def test_a_figure_that_is_no_canvas_is_shown_whole(tmp_path):
    def mine(lab, say, t):
        for name, figure in {"plain.png": demo.Figure(), "ours.png": demo.canvas("Ours")}.items():
            figure.subplots().hist([1, 2, 2])
            say.figure(name, figure)

    _, plain, ours = slides(demo.run_lecture(toy(), [mine], 1, tmp_path, **NO_PILOT))
    assert "<h2>plain<" in plain and "object-fit: contain" in plain
    assert "<h2>Ours<" in ours and "object-fit: cover" in ours and 'alt="Ours"' in ours


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: ax.plot([], [], label="p"),
        lambda ax: ax.plot([1, 2], ["low", "high"], label="text"),
        lambda ax: ax.barh(["a", "b"], [3, 4]),
        lambda ax: ax.figure.colorbar(ax.imshow(np.eye(3))),
        lambda ax: ax.loglog([1, 100], [1, 100]),
    ],
    ids=["empty", "text", "barh", "colour bar", "log"],
)
def test_any_figure_is_shown_with_its_alt_text(draw, quick, tmp_path):
    def mine(lab, say, t):
        ax = demo.Figure().subplots()
        draw(ax)
        say.figure("a.svg", ax.figure, 'Two "bars"')
        assert ax.get_xticklabels()[0].get_parse_math()

    report = demo.run_lecture(toy(), [mine], 1, tmp_path, quick=quick, **NO_PILOT)
    assert 'alt="Two &quot;bars&quot;"' in slides(report)[1]
    assert b"<svg" in next(tmp_path.glob("*/a.svg")).read_bytes()


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("dropout 0.5", "dropout 0.5.png"),
        ("loss", "loss.png"),
        (Path("a.PNG"), "a.PNG"),
        (3, "3.png"),
    ],
)
def test_a_figure_may_have_any_ordinary_name(name, file, tmp_path):
    def mine(lab, say, t):
        say.figure(name, demo.Figure())

    report = demo.run_lecture(toy(), [mine], 1, tmp_path, **NO_PILOT)
    assert next(tmp_path.glob(f"*/{file}")).read_bytes().startswith(b"\x89PNG")
    assert f"<h2>{file[:-4]}<" in slides(report)[1]


def test_a_sketch_takes_numpys_labels_and_networkxs_layout():
    g = nx.les_miserables_graph().subgraph(["Valjean", "Cosette", "Marius", "Javert"])
    sketch = demo.Sketch("", g.edges, nx.circular_layout(g), dict(g.degree), np.arange(4))
    centres = np.array(re.findall(r'cx="(\d+)" cy="(\d+)"', sketch.html()), int)
    assert len(centres) == 4 and pdist(centres).min() > 80
    assert sketch.html().count("<path") == g.size() and "[3]" in sketch.plain()


def looks(drawing):
    return drawing.html(), drawing.plain()


@pytest.mark.parametrize("nodes", [[3, 1, 0, 2], ["ant", "bee", "cat", "dog"]])
def test_a_copy_of_a_sketch_with_a_layout_is_the_same_drawing(nodes):
    g = nx.path_graph(nodes)
    more = {"thick": iter([nodes[:2]]), "notes": {tuple(nodes[1:3]): "►"}}
    sketch = demo.Sketch("", iter(g.edges), nx.circular_layout(g), dict(g.degree), **more)
    assert looks(replace(sketch)) == looks(sketch) and sketch.html().count('width="9"') == 1
    backwards = nx.circular_layout(nodes[::-1])
    anew = demo.Sketch("", g.edges, backwards, dict(g.degree), None, [nodes[:2]], more["notes"])
    assert looks(replace(sketch, places=backwards)) == looks(anew)


@pytest.mark.parametrize("form", [torch.tensor, np.array, list])
@pytest.mark.parametrize("edges", [1, 3, 5])
def test_a_sketch_refuses_an_edge_index_and_the_cure_works(edges, form):
    g = nx.path_graph(edges + 1)
    edge_index = np.transpose(g.edges).tolist()
    rest = nx.circular_layout(g), np.ones(len(g))
    with pytest.raises(ValueError, match=r"edge_index with \.T"):
        demo.Sketch("", form(edge_index), *rest)
    assert demo.Sketch("", torch.tensor(edge_index).T, *rest).edges == list(g.edges)


def test_a_sketch_takes_labels_by_node_and_two_edges_with_data():
    edges = nx.path_graph(3).edges(data=True)
    labels = {2: "Cy", 0: "Ann", 1: "Bob"}
    sketch = demo.Sketch("", edges, [(0, 0), (2, 0), (4, 0)], [1, 1, 1], labels)
    assert re.findall(r"\[(\w+)\]", sketch.plain()) == ["Ann", "Bob", "Cy"]
    assert sketch.edges == [(0, 1), (1, 2)]


def test_tensors_serve_as_lists_do_and_raise_no_warning():
    given = [[(0, 1), (1, 2)], [(0, 0), (1.5, 0), (3, 0)], [1, 0, -1], [7, 8, 9], [(2, 1)]]
    ends = [[0, 1], [1, 2]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert looks(demo.Sketch("", *map(torch.tensor, given))) == looks(demo.Sketch("", *given))
        cells = [[tuple(pair) for pair in torch.tensor(given[n])] for n in (0, 4)]
        from_cells = demo.Sketch("", cells[0], *given[1:4], cells[1])
        assert looks(from_cells) == looks(demo.Sketch("", *given))
        learned = torch.eye(2, requires_grad=True)
        assert looks(demo.Grid("", learned)) == looks(demo.Grid("", np.eye(2)))
        a = demo.adjacency(torch.tensor(ends), 3, torch.tensor([1.0, 3.0]))
    assert a.toarray().tolist() == demo.adjacency(ends, 3, [1.0, 3.0]).toarray().tolist()
    assert a[1, 2] == 3 * a[0, 1]


@pytest.mark.parametrize(
    ("name", "args"),
    [("columns", [DEGREE]), ("measured", [DEGREE]), ("smoothed", [2]), ("rewired", [1, 0])],
)
def test_a_callers_edit_changes_nothing_that_the_graph_remembers(name, args):
    get = getattr(demo.open_lab(toy(), **NO_PILOT).graph, name)
    before = demo.fingerprint(get(*args))
    mine = get(*args)
    mine *= 0.1
    assert demo.fingerprint(get(*args)) == before != demo.fingerprint(mine)


@pytest.mark.parametrize(
    "compute",
    [nx.degree, lambda g: dict(reversed([*g.degree])), lambda g: dict(g.degree).values()],
    ids=["view", "dictionary in another order", "values"],
)
def test_a_rung_may_return_what_networkx_does(compute):
    graph = demo.open_lab(toy(), **NO_PILOT).graph
    assert np.array_equal(graph.columns(demo.Hint("h", "h", compute, "")), graph.columns(DEGREE))


def test_one_models_own_settings_are_used_and_reported(tmp_path):
    def mine(lab, say, t):
        _, gcn = demo.train_baselines(lab)
        say.score(lab.train("deep", "deep", lab.x, demo.a_hat(lab.a), layers=3), gcn)
        second = demo.open_lab(toy(), seeds=2, epochs=5, layers=3, **NO_PILOT)
        say.score(demo.train_baselines(second)[1], gcn)
        third = demo.open_lab(toy(size=30), "Other", seeds=1, epochs=5, **NO_PILOT)
        say.score(demo.train_baselines(third)[1])

    report = demo.run_lecture(toy(), [mine], 2, tmp_path, epochs=5, **NO_PILOT)
    found = {r["key"]: r for r in report["results"] if r["split"] == "standard"}
    assert found["deep"]["test"] == found["gcn'"]["test"] != found["gcn"]["test"]
    assert [found[key]["settings"] for key in ("gcn", "deep")] == [{}, {"layers": 3}]
    assert ("gcn", "standard of Other, 1 seed") in scores(report)


@pytest.mark.parametrize("setting", [{"layers": 0}, {"layer": 3}, {"seeds": 3}], ids=str)
def test_a_bad_setting_for_one_model_is_named(setting):
    lab = demo.open_lab(toy(), **NO_PILOT)
    with pytest.raises(ValueError, match=next(iter(setting))):
        lab.train("mine", "mine", lab.x, **setting)


def test_a_folder_named_slides_html_is_no_obstacle(tmp_path):
    (tmp_path / "slides.html").mkdir()
    assert demo.run_lecture(toy(), "labels", 1, tmp_path, epochs=1)["complete"]


@pytest.mark.parametrize(
    ("ladder", "noise"),
    [
        ([LPE8, CLUSTERING, DEGREE], 2),
        ([DEGREE, GROUPS, LPE8], 1),
        ([WIDE, DEGREE], 10),
        ([LPE8], 0),
        ([], 0),
    ],
    ids=["LPE first", "another position", "no LPE", "LPE only", "empty"],
)
def test_any_ladder(ladder, noise, tmp_path, capsys, figures):
    demo.LADDER[:] = ladder
    report = demo.run_lecture(toy(), EVERYTHING, 1, tmp_path, epochs=15, **NO_PILOT)
    said = capsys.readouterr().out
    assert re.findall(r"by (\d+) random column", said) == [str(noise)] * bool(noise)
    summary = insights(said)[-1].lower()
    assert ("statistics" in summary, "position" in summary) == (bool(noise), LPE8 in ladder)
    assert (("lpe32", "standard") in scores(report)) == (LPE8 in ladder)


def test_with_lpe_first_the_statistics_are_still_judged_without_it(made_up):
    demo.LADDER[:] = [LPE8, DEGREE]
    said, _ = made_up("summary", {"lpe8": 0.9, "degree": 0.9, "lpe32": 0.9, "x+degree": 0.45}, DATA)
    assert "statistics do not help, position helps" in insights(said)[0]
