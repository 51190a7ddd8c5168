"""Every sentence and drawing about the toy graph, against numbers that are worked out here."""

import html
import io
import re
from contextlib import redirect_stdout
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
VALUES, VECTORS = np.linalg.eigh(np.diag(D) - A)
X = np.array([1, 0, 1, 1, 1, 1, 0, 0, 1, 0, 0, 0])


def numbers(text):
    return [float(n) for n in re.findall(r"-?\d+(?:\.\d+)?", text.replace("−", "-"))]


class Slide:
    def __init__(self, source):
        self.source = source
        bare = re.sub(r"<svg.*?</svg>|<footer.*|</?(i|sub|sup)>", "", source)
        self.text = prose(html.unescape(re.sub(r"<[^>]*>", " ", bare)))
        drawings = re.findall(r"<svg .*?>(.*?)</svg><figcaption>([^<]*)", source)
        self.titles = [html.unescape(title) for _, title in drawings]
        self.shapes = [shapes for shapes, _ in drawings]
        self.values = [numbers(" ".join(re.findall(r">([^<]+)</text", s))) for s in self.shapes]

    def after(self, words, how_many):
        return numbers(self.text.split(words)[1])[:how_many]


def slides_of(report):
    sections = Path(report["slides"]).read_text(encoding="utf-8").split("<section")[2:]
    return {html.unescape(re.search("<h2>(.*?)<", s)[1]): Slide(s) for s in sections}


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    """The transcript and the slides."""
    folder = tmp_path_factory.mktemp("toy")
    with redirect_stdout(io.StringIO()) as said:
        report = demo.run_lecture(toy(), None, 1, folder, quick=True, **NO_PILOT)
    return said.getvalue().replace(str(folder), ""), slides_of(report)


@pytest.fixture
def slide(lecture):
    """Finds a slide by some words of its title."""
    return lambda words: next(slide for title, slide in lecture[1].items() if words in title)


def test_the_graph_is_drawn_with_its_edges_beside_its_matrix(slide):
    first = slide("A graph is")
    (graph,) = first.shapes
    node_at = {xy: v for v, xy in enumerate(re.findall(r'cx="(\d+)" cy="(\d+)"', graph))}
    ends = re.findall(r"M(\d+) (\d+)L(\d+) (\d+)", graph)
    drawn = {tuple(sorted([node_at[end[:2]], node_at[end[2:]]])) for end in ends}
    assert drawn == set(zip(*np.triu(A).nonzero())) and first.values[0] == list(range(12))
    columns, *rows = first.source.split("<tr>")[1:]
    assert numbers(columns) == [numbers(row)[0] for row in rows] == list(range(12))
    cells = [re.findall("<td[^>]*>([^<]*)", row) for row in rows]
    assert cells == np.where(A, "1", "").tolist()
    assert first.after("Node 4 has", 3) == [D[4], 4, A[4].sum()]


def test_its_homophily(slide):
    assert numbers(slide("Do linked").titles[0]) == [2 * HALF.sum(), A.sum() / 2]


def test_the_node_at_the_top_left_is_the_one_that_the_question_means(slide):
    passing = slide("average each node")
    xy = np.array(re.findall(r'cx="(\d+)" cy="(\d+)"', passing.shapes[0]), int)
    top_row = np.flatnonzero(xy[:, 1] == xy[:, 1].min())
    node = top_row[xy[top_row, 0].argmin()]
    assert passing.values[0][node] == 0 and D[node] == 4
    assert passing.values[1][node] == numbers(passing.titles[1])[-1]
    assert xy[:6, 0].max() < xy[6:, 0].min()


def test_one_value_has_one_shade_in_all_the_smoothing_pictures(slide):
    smoothing = slide("again and again")
    reds = [int(red, 16) for s in smoothing.shapes for red in re.findall(r'fill="#(..)', s)]
    assert np.corrcoef(np.ravel(smoothing.values), reds)[0, 1] < -0.999


def shown_formulas(slide):
    return [
        html.unescape(found)
        for found in re.findall(r'role="math" aria-label="(.*?)"', slide.source)
    ]


def evaluate(formula, **names):
    """A formula as the terminal shows it, as Python."""
    code = re.sub(r"A_uv", "A[u, v]", formula).replace("^", "**")
    code = re.sub(r"\b([dpf])_([uv])\b", r"\1[\2]", code)
    code = re.sub(r"(?<=[\])\d]) (?=[(a-z])", " * ", code)
    code = re.sub(r"sum_u (.*)", r"sum(\1 for u in range(12))", code)
    return eval(code, {"A": A, "d": D, "sqrt": np.sqrt, "nodes": 12, **names})


def test_the_formulas_as_shown_give_the_values_as_drawn(slide):
    weight, _ = shown_formulas(slide("One matrix"))
    assert evaluate(weight.split(" = ")[1].split(" if ")[0], u=1, v=3) == pytest.approx(MIX[1, 3])
    exact = np.linalg.solve(np.eye(12) - 0.85 * A / D, np.full(12, 0.15 / 12))
    for name in ("degree", "clustering", "PageRank"):
        (formula,) = shown_formulas(slide(f": {name}"))
        right = formula.split(" = ")[1].replace("triangles at v", "t")
        found = [evaluate(right, v=v, p=exact, t=(A @ A @ A)[v, v] / 2) for v in range(5)]
        assert found == pytest.approx(slide(f": {name}").values[0][:5], abs=0.005)
    roughness, laplacian = shown_formulas(slide("where a node is"))
    term = roughness.split(" = ")[1].removeprefix("sum_(edges uv) ")
    total = sum(evaluate(term, u=u, v=v, f=VECTORS[:, 2]) for u, v in np.argwhere(np.triu(A)))
    assert total == pytest.approx(VALUES[2])
    definition, quadratic = laplacian.split(", and ")
    found = eval(definition[4:], {"A": A, "D": np.diag(D)})
    form = quadratic.split(" = ")[1].replace("^T", "").replace(" ", "@")
    assert eval(form, {"L": found, "f": VECTORS[:, 2]}) == pytest.approx(total)
    np.testing.assert_allclose(found @ VECTORS, VECTORS * VALUES, atol=1e-9)


def test_averaging_adds_up_and_corrects_both_nodes(slide):
    passing = slide("average each node")
    before, after = np.array(passing.values)
    assert before.tolist() == X.tolist()
    assert after == pytest.approx((A @ X + X) / (D + 1), abs=0.005)
    *terms, divisor, total = numbers(passing.titles[1])
    assert sum(terms) / divisor == total == after[1] and len(terms) == divisor
    left = np.arange(12) < 6
    assert np.sum((before > 0.5) != left) == 2 and np.all((after > 0.5) == left)


def test_row_times_column(slide):
    weights = slide("One matrix")
    assert weights.after("row 1 of Â", 5) == pytest.approx(MIX[1, :5], abs=5e-4)
    assert weights.after(", x", 5) == X[:5].tolist() and not MIX[1, 5:].any()
    _, terms, total = shown_formulas(weights)[1].split(" = ")
    assert round(eval(terms.replace("×", "*")), 2) == float(total) == round(MIX[1] @ X, 2)
    assert weights.after("each link by", 2) == [1, D[1] + 1]
    assert weights.after("d + 1", 5) == (D[:5] + 1).tolist()
    assert weights.after("mean of", 1) == [(A @ X + X)[1] / (D[1] + 1)]


def test_the_values_that_are_worked_by_hand(slide):
    (four,) = np.flatnonzero(np.array(slide(": clustering").values[0][:6]) == 0.33)
    assert (D[four], (A @ A @ A)[four, four] / 2) == (3, 1)
    assert "0.33, one of three" in slide(": clustering").titles[0]
    ranks = slide(": PageRank")
    sum_, total = ranks.titles[0].split("gets ")[1].rstrip(".").split(" = ")
    assert round(eval(sum_.replace("×", "*")), 2) == float(total) == ranks.values[0][5]
    assert numbers(sum_)[-2:] == [ranks.values[0][4], D[4]]


def test_two_layers_reach_two_hops(slide):
    for shapes, hops in zip(slide("A GCN is").shapes, (1, 2), strict=True):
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
def test_each_statistic_is_the_same_in_both_halves_and_has_its_formula(name, half, slide):
    rung = slide(f": {name}")
    assert rung.values[0] == pytest.approx([*half, *half], abs=0.005)
    assert 'class="formula"' in rung.source


def test_roughness_is_the_sum_over_the_edges(slide):
    signals = slide("where a node is")
    changes = [np.triu(A) * np.subtract.outer(f, f) ** 2 for f in signals.values]
    assert [numbers(title)[-1] for title in signals.titles] == [c.sum() for c in changes]
    thick = [shapes.count('stroke-width="9"') for shapes in signals.shapes]
    assert thick == [np.count_nonzero(c) for c in changes] == [1, numbers(signals.titles[1])[0]]


def test_the_eigenvectors_and_what_each_sets_apart(slide):
    spectrum = slide("first eigenvectors")
    for n, (values, title) in enumerate(zip(spectrum.values, spectrum.titles, strict=True), 1):
        assert numbers(title) == [round(VALUES[n], 2)]
        assert abs(values @ VECTORS[:, n]) == pytest.approx(1, abs=0.02)
    first, second = np.sign(spectrum.values)
    assert first.tolist() == [first[0]] * 6 + [-first[0]] * 6
    assert np.flatnonzero(second == second[5]).tolist() == [4, 5, 10, 11]  # the ends
    end, beside_it, left, value, again, right = numbers(shown_formulas(spectrum)[0])
    assert [end, beside_it, again] == np.array(spectrum.values[0])[[5, 4, 5]].tolist()
    assert value == round(VALUES[1], 2) and round(end - beside_it, 2) == left == right
    assert round(value * again, 2) == right


def test_averaging_again_and_again_erases_the_topics(slide):
    smoothing = slide("again and again")
    for values, title in zip(smoothing.values, smoothing.titles, strict=True):
        (rounds,) = numbers(title)
        assert values == pytest.approx(np.linalg.matrix_power(MIX, int(rounds)) @ X, abs=0.005)
    assert values[:6] == values[6:] and "over-smoothing" in smoothing.text


@pytest.mark.parametrize("title", ["One matrix", "A GCN is", "where a node is", ": PageRank"])
def test_the_picture_comes_before_its_formula(title, slide):
    source = slide(title).source
    assert source.index("<svg") < source.index('class="formula"')


def test_the_example_says_what_is_marked_once_in_each_medium(lecture, slide):
    (title,) = slide("One example").titles
    (truth,) = re.findall(r"true label is (class \d)", slide("One example").text)
    assert title.startswith(f"Colour marks where the MLP says {truth}.")
    assert "[ ] marks where" in lecture[0] and "Colour marks" not in lecture[0]


def test_the_terminal_spells_out_every_symbol(lecture):
    assert lecture[0].isascii()


@pytest.mark.parametrize("title", ["average each node", "first eigenvectors", ": clustering"])
def test_the_terminal_draws_the_same_values_in_the_same_places(title, lecture, slide):
    lines = lecture[0].split(title)[1].split("\n")
    top = next(n for n, line in enumerate(lines) if " X " in line and "|" in line) - 2
    rows = [
        numbers(re.sub(r"-+ ", " ", line[:75].split("C_v")[0])) for line in lines[top : top + 5]
    ]
    values = np.array(slide(title).values[0])
    places = [[1, 3, 9, 7], [], [5, 4, 10, 11], [], [2, 0, 6, 8]]
    assert rows == [values[row].tolist() for row in places]


def test_the_terminal_draws_each_edge():
    places = [(0, 0), (2, 0), (2, 1.2), (0, 1.2)]
    edges = [(0, 1), (1, 2), (0, 2), (2, 3)]
    drawn = demo.Sketch("", edges, places, [1, -1, 1, 1], "abcd", [(3, 2)], marked="a cat")
    assert drawn.plain().split("\n") == [
        "[d]=======[c]",
        "      /    |",
        "[a]-------(b)",
        "[ ] marks a cat.",
    ]


def test_a_new_rung_gets_its_picture_and_one_that_needs_the_real_graph_is_measured(made_up):
    demo.LADDER[:] = [
        demo.Hint("number", "number", lambda g: np.arange(len(g)) % 5, "a number"),
        demo.Hint("far", "far", lambda g: [g.degree[100] + v for v in g], "of node 100"),
        demo.Hint("fixed", "fixed", lambda g: np.arange(120), "a row number"),
    ]
    said, report = made_up("ladder", {}, toy())
    drawn = slides_of(report)["Extra feature 1: number"]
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
