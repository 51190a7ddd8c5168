"""Cora and CiteSeer against figures measured independently."""

import networkx as nx
import numpy as np
import pytest
from helpers import prose

import cora_demo_stepwise as demo

STRUCTURE = {  # nodes, edges, components, giant, diameter, exact, degree, homophily
    "Cora": [2708, 5278, 78, 2485, 19, True, 3.898, 0.8100],
    "CiteSeer": [3327, 4552, 438, 2120, 28, True, 2.736, 0.7377],
}
EIGENVALUES = {  # the first three that are not zero, and the 32nd
    "Cora": [0.004784, 0.007435, 0.008626, 0.065906],
    "CiteSeer": [0.001555, 0.003512, 0.003793, 0.026175],
}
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
    "noise": (51, 58),
    "zscored_words": (44, 52),
    "ego2": (55, 61),
    "labels": (68, 74),
    "guess": (31.89, 31.91),
    "degree_alone": (11, 17),
    "lpe8_alone": (60, 66),
    "lpe32_alone": (65, 71),
    "mlp_late": (75, 80),
}


@pytest.fixture
def lecture_on(real_data, mirror, tmp_path):
    def make(name):
        say = demo.Narrator(tmp_path)
        _, graph = demo.load(name.lower(), real_data(name), mirror.url, say)
        return demo.Lecture(graph, demo.Settings(), say)

    return make


@pytest.mark.parametrize("name", STRUCTURE)
def test_structure_and_spectrum(name, lecture_on):
    lecture = lecture_on(name)
    assert list(lecture.structure.values())[:8] == pytest.approx(STRUCTURE[name], abs=5e-4)
    vectors, laplacian = demo.lpe(lecture.network), nx.normalized_laplacian_matrix(lecture.network)
    values = np.diag(vectors.T @ laplacian @ vectors)
    assert values[[0, 1, 2, 31]].tolist() == pytest.approx(EIGENVALUES[name], abs=1e-6)


def test_cora_accuracies_are_in_their_bands(lecture_on):
    lecture = lecture_on("Cora")
    for key, (low, high) in BANDS.items():
        assert low <= 100 * lecture.result(key).accuracy().mean() <= high, key
    assert demo.two_hop_count(lecture.network).sum() == 86_332
    assert lecture.structure["homophily_by_chance"] == pytest.approx(0.170, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "groups", "words"),
    [("Cora", [810, 190], [20, 198]), ("CiteSeer", [703, 285], [32, 147])],
)
def test_the_evidence_for_the_reasons(name, groups, words, lecture_on):
    lecture = lecture_on(name)
    graph = lecture.graph
    assert [g[graph.split.test].sum() for g in demo.among_their_own(graph.a, graph.y)] == groups
    assert [np.median((x != 0).sum(axis=1)) for x in (graph.x, lecture.smoothed)] == words


def test_citeseer_is_not_told_that_more_eigenvectors_help(lecture_on, capsys):
    lecture = lecture_on("CiteSeer")
    demo.give_lecture(lecture, ["lpe32"])
    said = prose(capsys.readouterr().out)
    assert "it helps" not in said and "finer map gains" not in said
    blank = np.flatnonzero(lecture.graph.y < 0)
    in_a_split = np.concatenate([part for split in lecture.splits.values() for part in split])
    assert len(blank) == 15 and not np.isin(blank, in_a_split).any()
