"""Cora and CiteSeer against figures measured independently."""

import re
from functools import partial

import networkx as nx
import numpy as np
import pytest
from claims import claims, reasons, summed_up
from helpers import insights, prose, scores, verdicts

import cora_demo_stepwise as demo

STRUCTURE = {  # nodes, edges, components, giant, diameter, exact, degree, homophily
    "Cora": [2708, 5278, 78, 2485, 19, True, 3.898, 0.8100],
    "CiteSeer": [3327, 4552, 438, 2120, 28, True, 2.736, 0.7377],
}
EIGENVALUES = {  # the first three that are not zero, and the 32nd
    "Cora": [0.004784, 0.007435, 0.008626, 0.065906],
    "CiteSeer": [0.001555, 0.003512, 0.003793, 0.026175],
}
COMPANY = {"Cora": [810, 72, 118], "CiteSeer": [703, 86, 199]}  # like, even and unlike
BANDS = {
    "mlp": (56, 61),
    "gcn": (80, 83),
    "degree": (54, 60),
    "clustering": (53, 60),
    "kcore": (52, 60),
    "pagerank": (52, 60),
    "lpe8": (65, 72),
    "lpe32": (72, 78),
    "sgc": (79, 83),
    "x_sgc": (76, 82),
    "sgc_rewired": (30, 36),
    "x_sgc_rewired": (53, 59),
    "noise": (51, 58),
    "zscored_words": (44, 52),
    "ego2": (55, 61),
    "labels": (68, 74),
    "rewire100": (28, 36),
    "guess": (31.89, 31.91),
    "degree_alone": (11, 17),
    "lpe8_alone": (60, 66),
    "lpe32_alone": (65, 71),
    "mlp_late": (75, 80),
    "gcn_bare": (66, 70),
    "mlp_mixed_1": (72, 76),
    "mlp_mixed_8": (78, 82),
    "mlp_mixed_256": (41, 47),
}


@pytest.fixture
def lecture_on(real_data, tmp_path, figures):
    def give(name, only, seeds=5, **settings):
        return demo.run_lecture(name, only, seeds, tmp_path, data_dir=real_data(name), **settings)

    return give


@pytest.mark.parametrize("name", STRUCTURE)
def test_structure_and_spectrum(name, lecture_on, real_data, mirror):
    structure = lecture_on(name, "overview")["structure"]
    assert list(structure.values())[:8] == pytest.approx(STRUCTURE[name], abs=5e-4)
    _, graph = demo.load(name.lower(), real_data(name), mirror.url, demo.Narrator("."))
    vectors = demo.lpe(graph.network)
    values = np.diag(vectors.T @ nx.normalized_laplacian_matrix(graph.network) @ vectors)
    assert values[[0, 1, 2, 31]].tolist() == pytest.approx(EIGENVALUES[name], abs=1e-6)
    lab = demo.Lab(graph, demo.Settings())
    assert [group.sum() for group in lab.company] == COMPANY[name]
    in_a_split = np.concatenate([*lab.split, *lab.random.split])
    assert np.sum(graph.y < 0) == 15 * (name == "CiteSeer") and graph.y[in_a_split].min() == 0


def test_the_lecture_on_cora(lecture_on, capsys):
    more = ["each_alone", "column_scale", "late_edges", "ego2", "labels"]
    report = lecture_on("Cora", [*demo.MAIN, *more, "summary"])
    for key, (low, high) in BANDS.items():
        assert low <= 100 * np.mean(scores(report)[key, "standard"]) <= high, key
    assert report["structure"]["homophily_by_chance"] == pytest.approx(0.170, abs=5e-4)
    assert report["pilot"] is None and report["lesson"] == "edges help"
    found = [reasons(insight) for insight in insights(capsys.readouterr().out)]
    assert found[:15] == [
        {"a neighbour is evidence"},
        set(),
        {"drowned out"},
        {"corrected"},
        *[{"classes alike"}] * 3,
        {"repeats degree"},
        {"share of the gap", "like coordinates"},
        {"chance patterns"},
        {"half the mistakes"},
        {"flat curves"},
        {"share of the gap", "coordinates may move"},
        {"enough", "averaging alone"},
        {"own row"},
    ]
    assert found[-1] == {"more evidence"}


def test_citeseer_is_not_told_that_more_eigenvectors_help(lecture_on, capsys):
    lecture_on("CiteSeer", "lpe32", seeds=2)
    (found,) = claims(capsys.readouterr().out)
    assert not found & {"up", "share of the gap", "coordinates may move"}


@pytest.fixture(params=["Cora", "CiteSeer", "texas"])
def on_each_graph(request, real_data, real_graph, tmp_path, figures, capsys):
    """Gives sections, and returns what was said and the report."""

    def give(only, seeds=3, **settings):
        if request.param == "texas":
            data = real_graph("texas")
            settings["weight_decay"] = 5e-3
        else:
            data = request.param
            settings["data_dir"] = real_data(data)
        report = demo.run_lecture(data, only, seeds, tmp_path, **{"epochs": 40} | settings)
        return capsys.readouterr().out, report

    return give


def test_no_title_or_summary_contradicts_the_chart(on_each_graph):
    said, report = on_each_graph("ladder,summary")
    chart = {key: v for (key, rival, _), v in verdicts(report).items() if rival == "mlp"}
    words = {"better": {"up"}, "worse": {"down"}, "within noise": {"level", "open"}}
    for hint, found in zip(demo.LADDER, claims(said)):
        assert found & words[chart[hint.key]], hint.key
    statistics, position, _ = summed_up(said)
    assert (statistics == "help") == (chart["pagerank"] == "better")
    assert (statistics == "not help") == (chart["pagerank"] == "worse")
    if chart["pagerank"] != "better":
        assert (position in ("help", "mixed")) == ("better" in (chart["lpe8"], chart["lpe32"]))


def test_a_network_too_deep_to_fit_teaches_nothing_about_edges(on_each_graph):
    said, report = on_each_graph("baselines", 2, layers=8, epochs=10)
    assert max(np.mean(r["train"]) for r in report["results"]) < 0.9
    assert not re.search("Edges (help|hurt)", said) and "did not fit" in prose(said)
    assert reasons(" ".join(insights(said))) <= {"did not fit"}


def test_a_rung_of_64_eigenvectors_is_taught_and_summed_up(on_each_graph):
    finer = partial(demo.lpe, k=64)
    demo.LADDER[:] = [demo.Hint("lpe64", "LPE 64", finer, "64 coordinates", kind="position")]
    said, report = on_each_graph("ladder,lpe32,summary")
    assert "roughness" in said and "(LPE)" in said and "LPE 32" not in said
    gains = verdicts(report)["lpe64", "mlp", "standard"] == "better"
    assert (summed_up(said)[1] == "help") == gains


def test_nothing_on_texas_presumes_that_the_mlp_is_behind(real_graph, tmp_path, figures):
    report = demo.run_lecture(real_graph("texas"), [*demo.SECTIONS], 2, tmp_path, epochs=30)
    with open(report["slides"], encoding="utf-8") as deck:
        text = deck.read()
    assert report["structure"]["components"] == 1 and "no edge between" not in text
    assert not re.search("catch up|close the gap|nearer to|reach the GCN|match it", text)
    assert text.count("<h2>Extra feature 1") == 1
