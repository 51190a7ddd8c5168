"""What each companion works by hand, against numbers that are worked out here."""

import networkx as nx
import numpy as np
import pytest
from helpers import prose

import cora_demo_stepwise as demo
from companions import aggregation, bayesian_gcn, expressivity, homophily, max_clique


@pytest.fixture
def drawn(study, monkeypatch):
    """The drawings that a part of a companion makes, with their formulas left out."""
    found = []
    draw = demo.Narrator.draw
    monkeypatch.setattr(
        demo.Narrator, "draw", lambda say, *row: found.extend(row) or draw(say, *row)
    )

    def give(part, *more):
        part(study, *more)
        return [drawing for drawing in found if not isinstance(drawing, demo.Formula)]

    return give


def test_the_hub_under_each_scheme(drawn):
    hubs = drawn(aggregation.hub_by_hand)
    assert [hub.values[0] for hub in hubs] == pytest.approx([1 / 4 + 3 / 8**0.5, 1, 1.75, 4])
    for hub in hubs:
        assert eval(hub.title.replace("×", "*")) == pytest.approx(hub.values[0], abs=0.005)
    assert [hub.notes[0, 1] for hub in hubs] == ["0.35", "0.25", "0.5", "1"]


def test_the_master_hears_the_tokens_in_order(drawn):
    rounds = drawn(aggregation.path_by_hand)
    assert [sketch.labels[:2] for sketch in rounds] == [
        ["", "B"],
        ["B", "c"],
        ["Bc", "A"],
        ["BcA", ""],
    ]


def test_pairnorm_keeps_the_triangles_apart_where_the_mean_fades(drawn):
    *_, faded, kept = drawn(homophily.toy)
    assert np.ptp(faded.values) < 0.005
    a = nx.to_numpy_array(homophily.TOY) + np.eye(6)
    values, vectors = np.linalg.eig(a / a.sum(axis=1)[:, None])
    second = vectors[:, np.argsort(values)[-2]]
    assert abs(
        np.corrcoef(kept.values, second)[0, 1]
    ) > 0.999 and kept.values.std() == pytest.approx(1)
    assert np.sign(kept.values).tolist() == [1, 1, 1, -1, -1, -1]


def test_the_blocks_three_draws_and_their_mean(drawn, capsys):
    communities, observed, chances, *draws = drawn(bayesian_gcn.by_hand)
    assert communities.values.tolist() == [1] * 6 + [-1] * 6 and observed.values.sum() == 38
    assert chances.values == pytest.approx(np.eye(2) * 9 / 15, abs=0.03)
    heard = []
    for draw in draws:
        g = nx.empty_graph(12)
        g.add_edges_from(draw.edges)
        weights = {v: ((g.degree[v] + 1) * (g.degree[1] + 1)) ** -0.5 for v in g[1]}
        heard.append(round(sum(w * draw.values[v] for v, w in weights.items()), 2))
        assert draw.title.endswith(f"{heard[-1]:.2f}")
    assert len(heard) == 3 and f"= {np.mean(heard):.2f}" in prose(capsys.readouterr().out)


def test_the_simplex_has_a_ridge_under_a_and_two_peaks_under_m(drawn):
    *_, under_a, under_m = drawn(max_clique.motzkin_straus)
    for sketch, half, peaks in [(under_a, 0, [-1, 0, 1]), (under_m, 0.5, [-1, 1])]:
        across, top = (sketch.places / [4, 4 * 0.82]).T
        x = np.c_[(1 - top) / 2 - across, top, (1 - top) / 2 + across]
        scores = 2 * top * (1 - top) + half * (x**2).sum(axis=1)
        assert [float(label) for label in sketch.labels] == pytest.approx(scores, abs=0.0051)
        assert sorted(sketch.places[sketch.values, 0]) == peaks


def test_one_replicator_step_and_the_climb(drawn, capsys):
    steps = drawn(max_clique.climb_by_hand)
    assert steps[1].values == pytest.approx(np.array([0.275, 0.255, 0.08]) / 0.61)
    scores = [float(step.title.split()[-1]) for step in steps]
    assert scores == sorted(set(scores)) and scores[-1] == 0.75
    assert "0.3 * 0.85 / 0.61 = 0.42" in capsys.readouterr().out


def test_the_trees_are_alike_until_we_count_and_then_42_apart(drawn, capsys):
    ring, first, triangles, second, *counted = drawn(expressivity.the_distance)
    hashes = {nx.weisfeiler_lehman_graph_hash(nx.Graph(list(s.edges))) for s in (ring, triangles)}
    assert first.values == second.values and len(hashes) == 1
    assert [tree.values for tree in counted] == [[0] * 7, [1] * 7]
    assert "6 trees * 7 nodes * a difference of 1 = 42" in capsys.readouterr().out
