"""Tables as people save them give the clean files' lesson, or a message that names the cause."""

# ruff: noqa: E501  (a case is a row)

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from helpers import ROOT, blocks, checked, python_examples, scores
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

import cora_demo_stepwise as demo

README = (ROOT / "README.md").read_text(encoding="utf-8")
(RECIPE,) = (code for code in python_examples(README) if "nodes.csv" in code)
RNG = np.random.default_rng(0)
Y = np.arange(450) // 150  # sorted by class, so that a row's number gives its label away
X = pd.DataFrame(0.7 * np.eye(3, 8)[Y] + RNG.normal(size=(450, 8)), columns=list("abcdefgh"))
ENDS = blocks(Y, 8, 0.8)
SHUFFLED = RNG.permutation(450)
CLEAN = checked(Data(X, ENDS, y=Y))


def tables(ids):
    """x, edges and y, with these ids."""
    ids = np.asarray(ids)
    index = pd.Index(ids, name="id")
    edges = pd.DataFrame({"source": ids[ENDS[0]], "target": ids[ENDS[1]]})
    return X.set_axis(index), edges, pd.Series(Y, index, name="label")


def assert_clean(graph):
    np.testing.assert_allclose(graph.x.toarray(), CLEAN.x.toarray())
    assert (graph.a != CLEAN.a).nnz == 0 and graph.y.tolist() == Y.tolist()


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """Runs the README's recipe on two files, and returns the graph as the lecture reads it."""

    def run(nodes, edges):
        given = []
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(demo, "run_lecture", lambda d, **_: given.append(d) or {"lesson": ""})
        (tmp_path / "nodes.csv").write_text(nodes)
        (tmp_path / "edges.csv").write_text(edges)
        exec(RECIPE, {})
        return checked(*given)

    return run


@pytest.fixture
def lecture(tmp_path, figures):
    def give(data):
        report = demo.run_lecture(data, "baselines", 2, tmp_path, epochs=40, weight_decay=5e-3)
        return report, [100 * np.mean(scores(report)[key, "standard"]) for key in ("mlp", "gcn")]

    return give


def test_pandass_own_index_is_dropped_and_named(recipe):
    x, edges, y = tables([f"n{v}" for v in range(450)])
    nodes = x.join(y).reset_index().set_axis(np.sort(RNG.choice(9000, 450, replace=False)))
    graph = recipe(nodes.to_csv(), edges.to_csv())
    assert_clean(graph)
    assert ["'unnamed: 0'" in note for note in graph.notes] == [True, True]


@pytest.mark.parametrize(
    "counter",
    [np.arange(450), 1000 - 10 * np.arange(450), SHUFFLED + 1, np.arange(450) * 3 // 2, np.linspace(0, 1, 450)],
    ids=["from 0", "down in tens", "shuffled", "with gaps", "fractions"],
)  # fmt: skip
@pytest.mark.parametrize("form", [lambda x: x, lambda x: torch.tensor(x.to_numpy())])
def test_any_column_that_counts_the_rows_is_dropped(counter, form):
    graph = checked(Data(form(X.assign(row=counter)), ENDS, y=Y))
    assert_clean(graph)
    assert "only counts the rows" in graph.notes[0]


def test_a_real_column_stays_though_the_table_is_sorted_by_it():
    income = np.sort(RNG.choice(90_000, 450, replace=False))
    assert checked(Data(X.assign(income=income), ENDS, y=Y)).x.shape[1] == 9


@pytest.mark.parametrize("ids", [range(450), range(1, 451), SHUFFLED, [f"n{v}" for v in SHUFFLED]])
def test_labels_and_masks_in_another_order_are_matched_by_id(ids):
    x, edges, y = tables(ids)
    train = pd.Series(np.arange(450) % 9 == 0, x.index)
    for order in (partial(pd.Series.sample, frac=1, random_state=0), pd.Series.sort_index):
        graph = checked(Data(x, edges, y=order(y), train_mask=order(train), test_idx=x.index[1::9]))
        assert_clean(graph)
        assert [*graph.split.train] == [*range(0, 450, 9)] == [*(graph.split.test - 1)]


def test_a_node_that_the_labels_lack_is_unlabelled():
    x, edges, y = tables(range(1, 451))
    graph = checked(Data(x, edges, y=y.iloc[:49:-1]))
    assert graph.y.tolist() == [-1] * 50 + Y[50:].tolist() and "50 nodes" in graph.notes[0]


def test_plain_numbers_are_ids_or_rows_where_only_one_fits():
    x, edges, y = tables(range(1, 451))
    for ends in (edges.to_numpy().T, ENDS):
        assert_clean(checked(Data(x, ends, y=y)))
    assert_clean(checked(Data(x, edges, y=pd.Series(Y))))


@pytest.mark.parametrize("field", ["edge_index", "train_idx", "y"])
def test_numbers_that_could_be_ids_or_rows_are_refused(field):
    x, edges, y = tables(SHUFFLED)
    unclear = {"edge_index": edges.to_numpy().T, "train_idx": SHUFFLED[::9], "y": pd.Series(Y)}
    with pytest.raises(ValueError, match=f"{field} may .* ids, or row numbers"):
        checked(Data(x, edges, y=y).update({field: unclear[field]}))


NOISY = np.c_[ENDS, RNG.integers(450, size=(2, 5000))]
STRENGTHS = np.r_[RNG.uniform(20, 60, ENDS.shape[1]), np.ones(5000)]


def from_a_network():
    g = nx.empty_graph(450)
    g.add_weighted_edges_from([*zip(*NOISY.tolist(), STRENGTHS.tolist())][::-1])
    return from_networkx(g).update({"x": X, "y": Y})


@pytest.mark.parametrize(
    ("make", "reading"),
    [
        (from_a_network, "strengths"),
        (lambda: Data(X, NOISY, STRENGTHS[:, None], Y), "strengths"),
        (lambda: Data(X, NOISY, 100 / STRENGTHS[:, None], Y), "distances"),
        (lambda: Data(X, ENDS, 1000 ** RNG.integers(3, size=(1800, 1)), Y), "ignored"),
    ],
    ids=["networkx", "edge_attr", "distances", "types"],
)
def test_validation_decides_what_doubtful_weights_mean(make, reading, lecture):
    report, (_, gcn) = lecture(make())
    assert gcn > 85 and report["lesson"] == "edges help" and reading in report["notes"][-1]


def test_the_recipe_reads_a_weight_column(recipe):
    x, _, y = tables(range(450))
    edges = pd.DataFrame({"Weight": STRENGTHS, "Target": NOISY[1], "Source": NOISY[0]})
    graph = recipe(x.join(y).to_csv(), edges.to_csv(index=False))
    weighted = checked(Data(X, NOISY, y=Y, edge_weight=STRENGTHS))
    assert abs(graph.a - weighted.a).max() < 1e-6 and len(graph.wirings) == 3


def test_weights_that_cannot_be_read_are_announced():
    graph = checked(Data(X, ENDS, np.ones((1800, 4)), Y))
    assert_clean(graph)
    assert "edge_attr" in graph.notes[0]


@pytest.mark.parametrize("odd", [["comon", "rair"], ["third"] * 5], ids=["misspelt", "tiny"])
def test_a_tiny_class_is_named_and_does_not_change_the_lesson(odd, lecture):
    y = 1 * (np.arange(600) % 4 == 0)
    x = np.eye(2, 8)[y] * 1.4 + np.random.default_rng(1).normal(size=(600, 8))
    labels = [*odd, *np.array(["common", "rare"])[y[len(odd) :]]]
    report, (mlp, gcn) = lecture(Data(x, blocks(y, 8, 0.8), y=labels))
    assert 70 < mlp < 88 and gcn > 92 and report["lesson"] == "edges help"
    assert all(f"'{name}'" in report["notes"][0] for name in odd)


@pytest.mark.parametrize(
    "y",
    [
        [f"Person {v}" for v in range(450)],
        SHUFFLED,
        RNG.lognormal(4, 1, 450).round(),
        RNG.normal(45, 12, 450).round(),
        RNG.integers(1990, 2020, 450),
        RNG.random(450),
    ],
    ids=["names", "ids", "page views", "ages", "years", "shares"],
)
def test_names_and_amounts_are_no_labels(y):
    with pytest.raises(ValueError, match="amounts"):
        checked(Data(X, ENDS, y=y))


@pytest.mark.parametrize(
    ("classes", "why"),
    [(["None", "Mild", "Severe"], "keep_default_na"), (["NA", "EU", "AS"], "keep_default_na"), ([-1, 0, 1], "y + 1")],
)  # fmt: skip
def test_a_class_that_reads_as_missing_is_announced(classes, why, recipe):
    x, edges, _ = tables(range(450))
    graph = recipe(x.assign(label=np.array(classes)[Y]).to_csv(), edges.to_csv(index=False))
    assert graph.notes[0].startswith("150 nodes went unlabelled") and why in graph.notes[0]


@pytest.mark.parametrize("line", ["sep=;", "My nodes", "Export of 3 May,,,"])
def test_a_line_above_the_header_gets_a_message(line, recipe):
    x, edges, y = tables(range(450))
    with pytest.raises(ValueError, match=r"nodes.csv must name \('id', 'label'\), and has \["):
        recipe(f"{line}\n{x.join(y).to_csv()}", edges.to_csv())


def test_a_table_of_edges_without_its_columns_gets_a_message():
    edges = pd.DataFrame({"from": ENDS[0], "to": ENDS[1], "weight": 1})
    with pytest.raises(ValueError, match="'source' and 'target', and have 'from', 'to', 'weight'"):
        checked(Data(X, edges, y=Y))


def test_our_advice_for_a_graph_with_no_features_works_at_any_size():
    y = np.arange(12_000) % 3
    data = Data(edge_index=blocks(y, 2, 0.8), y=y)
    with pytest.raises(ValueError, match="scipy.sparse.eye") as error:
        checked(data)
    exec(str(error.value).split("set ")[1].split(",")[0], {"data": data, "scipy": demo.scipy})
    assert (checked(data).x != sp.eye(12_000)).nnz == 0
    assert checked(data.update({"x": torch.eye(12_000, dtype=torch.bool)})).x.nnz == 12_000
