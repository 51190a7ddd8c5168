"""Tables as people save them give the clean files' lesson, or a message that names the cause."""

# ruff: noqa: E501  (a case is a row)

import copy
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy
import scipy.sparse as sp
import torch
import torch_geometric
from helpers import MANUAL, blocks, checked, prose, python_examples, scores
from torch_geometric.data import Data
from torch_geometric.utils import from_networkx

import cora_demo_stepwise as demo

(RECIPE,) = (code for code in python_examples(MANUAL) if "nodes.csv" in code)
RNG = np.random.default_rng(0)
Y = np.arange(450) // 150  # sorted by class, so that a row's number gives its label away
X = pd.DataFrame(0.7 * np.eye(3, 8)[Y] + RNG.normal(size=(450, 8)), columns=list("abcdefgh"))
ENDS = np.unique(np.sort(blocks(Y, 8, 0.8), axis=0), axis=1)
ENDS = ENDS[:, ENDS[0] != ENDS[1]]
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
    assert ["'unnamed: 0'" in note for note in graph.notes[:2]] == [True, True]


@pytest.mark.parametrize(
    "counter",
    [np.arange(450), 1575 + np.arange(450), 1000 - 10 * np.arange(450), np.arange(450) * 3 // 2, np.arange(450) % 225],
    ids=["from 0", "years", "down in tens", "with gaps", "two files joined"],
)  # fmt: skip
@pytest.mark.parametrize(("form", "name"), [(lambda x: x, "row"), (pd.DataFrame.to_numpy, "8")])
def test_a_column_that_counts_the_rows_is_refused_and_both_cures_work(counter, form, name):
    with pytest.raises(ValueError, match=f"column '{name}' .* drop it.* z-score it"):
        checked(Data(form(X.assign(row=counter)), ENDS, y=Y))
    kept = checked(Data(form(X.assign(row=scipy.stats.zscore(counter))), ENDS, y=Y))
    assert kept.x.shape[1] == 9 and not kept.notes[1:]


def test_a_league_rank_in_shuffled_rows_is_a_feature(lecture):
    y = SHUFFLED // 150
    x = pd.DataFrame({"rank": SHUFFLED + 1, "other": X.h}).rename_axis("id")
    report, (mlp, _) = lecture(Data(x, blocks(y, 8, 0.55), y=y))
    assert mlp > 88 and report["lesson"] != "edges help"


@pytest.mark.parametrize("order", [sorted, list])
def test_twelve_peoples_distinct_ages_are_a_feature(order):
    ages = order([31, 25, 28, 22, 35, 24, 30, 38, 27, 21, 33, 36])
    graph = checked(Data(pd.DataFrame({"age": ages}), np.array([[0], [1]]), y=np.arange(12) % 2))
    assert graph.x.toarray().ravel().tolist() == ages


def test_a_real_column_may_be_called_index():
    assert checked(Data(X.assign(index=X.a), ENDS, y=Y)).x.shape[1] == 9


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
    with pytest.raises(ValueError, match=f" {field} .* ids.* row numbers"):
        checked(Data(x, edges, y=y).update({field: unclear[field]}))


NOISY = np.c_[ENDS, RNG.integers(450, size=(2, 5000))]
STRENGTHS = np.r_[RNG.uniform(20, 60, ENDS.shape[1]), np.ones(5000)]


def from_a_network():
    g = nx.empty_graph(450)
    g.add_weighted_edges_from([*zip(*NOISY.tolist(), STRENGTHS.tolist())][::-1])
    return from_networkx(g).update({"x": X, "y": Y})


def cured(data, cure, **names):
    data = copy.copy(data)
    exec(cure, {"data": data, "scipy": scipy, "torch_geometric": torch_geometric, **names})
    return data


def test_networkxs_weights_are_strengths(lecture):
    report, (_, gcn) = lecture(from_a_network())
    assert gcn > 85 and report["pilot"]["weights"] == "read as strengths"


def test_heavy_edges_between_classes_hurt_and_no_pilot_inverts_them(lecture):
    rng = np.random.default_rng(0)
    y = np.arange(900) % 9
    ends = blocks(y, 8, 0.7)
    within = y[ends[0]] == y[ends[1]]
    messages = np.where(within, rng.integers(1, 4, len(within)), rng.integers(10, 61, len(within)))
    edges = pd.DataFrame({"source": ends[0], "target": ends[1], "weight": messages})
    x = 2 * np.eye(9)[y] + rng.normal(size=(900, 9))
    report, _ = lecture(Data(x, edges, y=y))
    assert report["lesson"] == "edges hurt" and report["structure"]["homophily"] < 0.2
    assert lecture(Data(x, edges.assign(weight=1 / messages), y=y))[0]["lesson"] == "edges help"


def test_a_row_for_each_message_is_announced_and_can_be_added_up():
    times = np.where(Y[ENDS[0]] == Y[ENDS[1]], 3, 1)
    rows = np.c_[ENDS.repeat(times, axis=1), ENDS[::-1, times > 1]]
    data = Data(X, pd.DataFrame({"source": rows[0], "target": rows[1]}), y=Y)
    graph = checked(data)
    assert_clean(graph)
    (note,) = graph.notes
    assert "counts once" in note
    summed = checked(cured(data, note.split("set ")[1].rstrip(".")))
    assert abs(summed.a - demo.adjacency(ENDS, 450, times + (times > 1))).max() < 1e-6
    assert checked(Data(X, np.c_[ENDS, ENDS[::-1]], y=Y)).notes == summed.notes == []


@pytest.mark.parametrize("names", [["C", "c", "G"], ["AA", "Aa", "aa"], ["a b", "ab", "c"]])
def test_two_common_spellings_are_refused_and_both_cures_work(names):
    y = pd.Series(np.array(names)[Y])
    with pytest.raises(ValueError, match=f"both '{names[0]}' and '{names[1]}'"):
        checked(Data(X, ENDS, y=y))
    apart = y.replace({names[1]: "second", names[2]: "third"})
    assert len(checked(Data(X, ENDS, y=apart)).classes) == 3
    assert len(checked(Data(X, ENDS, y=apart.replace({"second": names[0]}))).classes) == 2


def test_a_rare_spelling_is_merged_with_a_note():
    y = np.array(["ant", "bee", "cat"])[Y]
    y[:3] = "ANT"
    graph = checked(Data(X, ENDS, y=y))
    assert_clean(graph)
    assert "'ANT' (3) is read as 'ant'" in graph.notes[0]


@pytest.mark.parametrize(
    "ids",
    [["NA", "null", "None", *map(str, range(447))], ["7.2", "7.20", "007", *map(str, range(447))], [str(10**18 + v) for v in range(450)]],
    ids=["NA", "7.20", "19 digits"],
)  # fmt: skip
def test_the_recipe_reads_ids_as_text(ids, recipe):
    x, edges, y = tables(ids)
    graph = recipe(x.join(y).to_csv(), edges.to_csv(index=False) + ",\n")
    assert_clean(graph)
    assert graph.ids == ids


def test_the_recipe_reads_a_weight_column(recipe):
    x, _, y = tables(range(450))
    edges = pd.DataFrame({"Weight": STRENGTHS, "Target": NOISY[1], "Source": NOISY[0]})
    graph = recipe(x.join(y).to_csv(), edges.to_csv(index=False))
    weighted = checked(Data(X, NOISY, y=Y, edge_weight=STRENGTHS))
    assert abs(graph.a - weighted.a).max() < 1e-6


def test_weights_that_cannot_be_read_are_announced():
    graph = checked(Data(X, ENDS, np.ones((ENDS.shape[1], 4)), Y))
    assert_clean(graph)
    assert "edge_attr" in graph.notes[0]


@pytest.mark.parametrize("odd", [["comon", "rair"], ["third"] * 5], ids=["misspelt", "tiny"])
def test_a_tiny_class_is_named_and_does_not_change_the_lesson(odd, lecture):
    y = 1 * (np.arange(600) % 4 == 0)
    x = np.eye(2, 8)[y] * 1.4 + np.random.default_rng(1).normal(size=(600, 8))
    labels = [*odd, *np.array(["common", "rare"])[y[len(odd) :]]]
    report, (mlp, gcn) = lecture(Data(x, blocks(y, 8, 0.8), y=labels))
    assert 70 < mlp < 88 and gcn > 92 and report["lesson"] == "edges help"
    assert all(f"'{name}'" in " ".join(report["notes"]) for name in odd)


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


@pytest.mark.parametrize("cell", [list, tuple, np.array, dict.fromkeys])
def test_a_column_of_lists_gets_a_message(cell):
    with pytest.raises(ValueError, match="x must hold numbers.* column 'tags'"):
        checked(Data(X.assign(tags=[cell([v, 1]) for v in range(450)]), ENDS, y=Y))
    with pytest.raises(ValueError, match="which is no id of x"):
        checked(Data(X, pd.DataFrame({"source": [0], "target": [cell([1, 2])]}), y=Y))


def test_too_long_a_table_is_refused_before_a_cell_is_read(monkeypatch):
    for reader in ("spelling", "as_numbers"):
        monkeypatch.setattr(demo, reader, pytest.fail)
    with pytest.raises(ValueError, match="1,000,000 nodes is over the limit"):
        checked(Data(pd.DataFrame({"id": range(10**6)}), ENDS, y=np.zeros(10**6)))


def test_a_table_of_edges_without_its_columns_gets_a_message():
    edges = pd.DataFrame({"from": ENDS[0], "to": ENDS[1], "weight": 1})
    with pytest.raises(ValueError, match="'source' and 'target', and have 'from', 'to', 'weight'"):
        checked(Data(X, edges, y=Y))


def test_our_advice_for_a_graph_with_no_features_works_at_any_size():
    y = np.arange(12_000) % 3
    data = Data(edge_index=blocks(y, 2, 0.8), y=y)
    with pytest.raises(ValueError, match="scipy.sparse.eye") as error:
        checked(data)
    exec(str(error.value).split("set ")[1], {"data": data, "scipy": demo.scipy})
    assert (checked(data).x != sp.eye(12_000)).nnz == 0
    assert checked(data.update({"x": torch.eye(12_000, dtype=torch.bool)})).x.nnz == 12_000


def test_dropped_rows_are_told_by_their_true_cause():
    weights = np.r_[np.zeros(7), np.ones(ENDS.shape[1] - 5)]
    notes = checked(Data(X, np.c_[ENDS, [3, 3], [4, 4]], y=Y, edge_weight=weights)).notes
    assert "2 self-loops" in notes[1] and "7 edges of weight 0" in notes[2] and len(notes) == 3


def test_advice_is_for_the_terminal_and_the_report_and_not_for_the_cover(tmp_path, capsys, figures):
    data = Data(X, np.c_[ENDS, ENDS[:, :9]], y=np.where(SHUFFLED < 9, -1, Y))
    report = demo.run_lecture(data, "overview", 1, tmp_path, epochs=1)
    (deck,) = (path.read_text("utf-8") for path in tmp_path.glob("*.html"))
    for words in ("counts once", "9 nodes went unlabelled"):
        assert words in deck
    said = prose(capsys.readouterr().out)
    for advice in ("data.repeats", "y + 1"):
        assert advice in said and advice in " ".join(report["notes"]) and advice not in deck


@pytest.mark.parametrize("name", ["rank", 0])
def test_a_column_of_each_number_once_is_a_feature_only_if_the_index_is_named(name):
    x = X.copy()
    x[name] = SHUFFLED
    with pytest.raises(ValueError, match=f"the ids in column {name!r}"):
        checked(Data(x, ENDS, y=Y))
    assert checked(Data(x.rename_axis("id"), ENDS, y=Y)).x.shape[1] == 9


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
def test_of_a_repeated_edges_weights_the_heaviest_counts(order):
    weights = RNG.uniform(1, 9, (3, ENDS.shape[1]))[order]
    a = checked(Data(X, np.c_[ENDS, ENDS[::-1], ENDS], y=Y, edge_weight=weights.ravel())).a
    heaviest = weights.max(axis=0)
    found = a.toarray()[tuple(ENDS)]
    np.testing.assert_allclose(found / found.sum(), heaviest / heaviest.sum(), rtol=1e-5)
