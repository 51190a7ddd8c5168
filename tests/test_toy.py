"""Every sentence and drawing about the toy graph, against numbers that are worked out here."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import NO_PILOT, prose, toy

import cora_demo_stepwise as demo

HALF = np.zeros((6, 6))
HALF[[0, 0, 0, 1, 1, 2, 1, 2, 4], [1, 2, 3, 2, 3, 3, 4, 4, 5]] = 1
A = np.kron(np.eye(2), HALF + HALF.T)
A[[0, 6], [6, 0]] = 1
D = A.sum(axis=1)
MIX = (A + np.eye(12)) / np.sqrt(np.outer(D + 1, D + 1))
VALUES, VECTORS = np.linalg.eigh(np.eye(12) - A / np.sqrt(np.outer(D, D)))
X = np.array([1, 0, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0])


def numbers(text):
    return [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?", text.replace("−", "-"))]


class Slide:
    def __init__(self, source):
        self.source = source
        bare = re.sub(r"<svg.*?</svg>|<footer.*|</?(i|sub|sup)>", "", source)
        self.text = prose(html.unescape(re.sub(r"<[^>]*>", " ", bare)))
        drawings = re.findall(r"<svg .*?>(.*?)</svg><figcaption>(.*?)<", source)
        self.titles = [html.unescape(title) for _, title in drawings]
        self.shapes = [shapes for shapes, _ in drawings]
        self.values = [numbers(" ".join(re.findall(r">([^<]+)</text", s))) for s in self.shapes]

    def after(self, words, how_many):
        return numbers(self.text.split(words)[1])[:how_many]


def slides_of(report):
    sections = Path(report["slides"]).read_text(encoding="utf-8").split("<section")[2:]
    return {html.unescape(re.search("<h2>(.*?)<", s)[1]): Slide(s) for s in sections}


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    """Finds a slide by some words of its title."""
    folder = tmp_path_factory.mktemp("toy")
    only = "overview,baselines,ladder,sgc"
    slides = slides_of(demo.run_lecture(toy(), only, 1, folder, quick=True, **NO_PILOT))
    return lambda words: next(slide for title, slide in slides.items() if words in title)


def test_the_graph_is_drawn_with_its_edges_beside_its_matrix(slide):
    first = slide("A graph is")
    graph, matrix = first.shapes
    node_at = {xy: v for v, xy in enumerate(re.findall(r'cx="(\d+)" cy="(\d+)"', graph))}
    ends = re.findall(r"M(\d+) (\d+)L(\d+) (\d+)", graph)
    drawn = {tuple(sorted([node_at[end[:2]], node_at[end[2:]]])) for end in ends}
    assert drawn == set(zip(*np.triu(A).nonzero())) and first.values[0] == list(range(12))
    cells = re.findall(r"<rect [^>]*>(<text)?", matrix)
    assert [bool(cell) for cell in cells] == (A.ravel() == 1).tolist()
    assert first.after("Node 4 has degree", 4) == [D[4], 5, 1, 2] and (A @ A)[5, 1] > A[5, 1] == 0
    assert numbers(first.titles[0]) == [5, 5 + 6, 0, 0 + 6]


def test_its_homophily(slide):
    assert numbers(slide("Do linked").titles[0]) == [2 * HALF.sum(), A.sum() / 2]


def test_the_weights_and_why_they_divide(slide):
    weights = slide("The matrix Â")
    assert weights.values[1][12:] == pytest.approx(MIX[1, :5], abs=0.005)
    wanted = [1, D[1] + 1, 5, D[5] + 1, MIX[1].sum(), MIX[5].sum()]
    assert weights.after("shout", 6) == pytest.approx(wanted, abs=0.05)


def test_message_passing_adds_up_and_mends_both_nodes(slide):
    passing = slide("Message passing")
    before, after = np.array(passing.values)
    assert before.tolist() == X.tolist() and after == pytest.approx(MIX @ X, abs=0.005)
    *terms, total = passing.after("(Â x)1 =", 11)
    assert terms[1::2] == X[:5].tolist() and round(np.dot(terms[::2], terms[1::2]), 2) == total
    assert total == after[1] and "mends both" in passing.text
    left = np.arange(12) < 6
    assert np.sum((before > 0.5) != left) == 2 and np.all((after > 0.5) == left)


def test_two_layers_reach_two_hops(slide):
    for shapes, hops in zip(slide("Two networks").shapes, (1, 2), strict=True):
        lit = [fill != "#ffffff" and fill < "#f0" for fill in re.findall(r'fill="(#\w+)"', shapes)]
        assert lit == (np.linalg.matrix_power(MIX, hops)[5] > 0).tolist()


@pytest.mark.parametrize(
    ("name", "half"),
    [
        ("degree", [4, 4, 4, 3, 3, 1]),
        ("clustering", [0.5, 0.67, 0.67, 1, 0.33, 0]),
        ("core number", [3, 3, 3, 3, 2, 1]),
        ("PageRank", np.linalg.solve(np.eye(12) - 0.85 * A / D, np.full(12, 0.15 / 12))[:6]),
    ],
)
def test_each_statistic_is_the_same_for_twins(name, half, slide):
    rung = slide(f": {name}")
    assert rung.values[0] == pytest.approx([*half, *half], abs=0.005)
    assert "Twins are alike" in rung.titles[0] and 'class="formula"' in rung.source


def test_a_signals_change_is_the_sum_over_the_edges(slide):
    signals = slide("How much does a signal")
    for values, title in zip(signals.values, signals.titles, strict=True):
        scaled = values / np.sqrt(D)
        changes = np.triu(A) * np.subtract.outer(scaled, scaled) ** 2
        said = numbers(title)
        assert said == pytest.approx([changes.sum(), changes[0, 6]][: len(said)], abs=0.02)


def test_the_eigenvectors_and_that_the_first_finds_the_topics(slide):
    spectrum = slide("eigenvectors, from smooth")
    for values, title in zip(spectrum.values, spectrum.titles, strict=True):
        n, eigenvalue = numbers(title)
        assert eigenvalue == round(VALUES[int(n)], 2)
        assert abs(values @ VECTORS[:, int(n)]) == pytest.approx(1, abs=0.02)
    first = np.sign(spectrum.values[0])
    assert first.tolist() == [first[0]] * 6 + [-first[0]] * 6
    assert np.ptp(VECTORS[:, 0] / np.sqrt(D)) < 1e-9  # the one that is skipped follows the degree
    rung = slide(": LPE 8")
    assert rung.values[0] == spectrum.values[0] and "first column tells" in rung.titles[0]


def test_smoothing_cleans_and_then_leaves_only_the_degree(slide):
    smoothing = slide("Smoothing")
    for values, title in zip(smoothing.values, smoothing.titles, strict=True):
        (hops,) = numbers(title)
        assert values == pytest.approx(np.linalg.matrix_power(MIX, int(hops)) @ X, abs=0.005)
    assert np.ptp(values / np.sqrt(D + 1)) < 0.01 and "only the degree" in smoothing.text


@pytest.mark.parametrize("title", ["from smooth to rough", "Smoothing"])
def test_the_picture_comes_before_its_formula(title, slide):
    source = slide(title).source
    assert source.index("<svg") < source.index('class="formula"')


def test_the_terminal_spells_out_every_symbol(tmp_path, capsys):
    demo.run_lecture(toy(), "baselines,ladder,sgc", 1, tmp_path, quick=True, **NO_PILOT)
    assert capsys.readouterr().out.replace(str(tmp_path), "").isascii()


def test_a_new_rung_gets_its_picture_and_one_that_needs_the_real_graph_is_measured(made_up):
    demo.LADDER[:] = [
        demo.Hint("number", "number", lambda g: np.arange(len(g)) % 5, "a number"),
        demo.Hint("far", "far", lambda g: [g.degree[100] + v for v in g], "of node 100"),
        demo.Hint("fixed", "fixed", lambda g: np.arange(120), "a row number"),
    ]
    said, report = made_up("ladder", {}, toy())
    drawn = slides_of(report)["Hint 1: number"]
    assert drawn.values == [[v % 5 for v in range(12)]] and drawn.titles == [""]
    assert said.count("cannot be drawn") == 2 and said.count("Insight: Adding") == 3


@pytest.mark.parametrize(
    ("source", "plain", "set_as"),
    [
        ("d_v = D^{-1/2}", "d_v = D^(-1/2)", "d<sub>v</sub> = D<sup>−1/2</sup>"),
        ("{a + 1}/{√{d_u}} < 2", "(a + 1) / (sqrt(d_u)) < 2", "[[a + 1][√[d<sub>u</sub>]]] &lt; 2"),
    ],
)
def test_a_formula_is_set_on_the_slide_and_plain_in_the_terminal(source, plain, set_as):
    found = re.sub(r"</?[ip]\b[^>]*>", "", demo.Formula(source).html())
    assert re.sub(r"</(span|var)>", "]", re.sub(r"<(span|var)[^>]*>", "[", found)) == set_as
    assert demo.Formula(source).plain() == plain
