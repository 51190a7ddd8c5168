"""However a table holds its ids, its edges are read rightly, or refused with a cure that works."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import blocks, checked, prose
from torch_geometric.data import Data

import cora_demo_stepwise as demo

RNG = np.random.default_rng(0)
N = 60
ROWS = np.arange(N)
SHUFFLED = RNG.permutation(N)
Y = RNG.permutation(N) % 3
NODES = pd.DataFrame(RNG.normal(size=(N, 2)), columns=["a", "b"]).assign(label=Y)
ENDS = blocks(Y, 4, 0.9)
IDS = {
    "from 0": SHUFFLED,
    "from 1": SHUFFLED + 1,
    "from 1, which is missing": SHUFFLED + 2,
    "sorted from 1": ROWS + 1,
    "with gaps": 3 * SHUFFLED + 1,
    "text": np.array([f"n{v}" for v in SHUFFLED]),
}
PLACES = {
    "a column": lambda ids: NODES.assign(userId=ids),
    "a column without a name": lambda ids: pd.concat([NODES, pd.Series(ids)], axis=1),
    "a column, after a shuffle": lambda ids: NODES.assign(paper=ids).set_axis(SHUFFLED[::-1]),
    "the index": lambda ids: NODES.set_axis(ids),
    "a named index": lambda ids: NODES.set_axis(ids).rename_axis("id"),
}
FORMS = {
    "a table": lambda ends: pd.DataFrame({"source": ends[0], "target": ends[1]}),
    "a tensor": lambda ends: ends if ends.dtype.kind == "U" else torch.tensor(ends),
}


def read(nodes, edges):
    return checked(Data(nodes.drop(columns="label"), edges, y=nodes.label))


def assert_right(graph, ends=ENDS, nodes=N):
    wanted = np.zeros((nodes, nodes), bool)
    wanted[ends[0], ends[1]] = wanted[ends[1], ends[0]] = ends[0] != ends[1]
    assert np.array_equal(graph.a.toarray(), wanted) and np.array_equal(graph.y, Y[:nodes])


def refusal(nodes, edges):
    with pytest.raises(ValueError, match="not clear how edge_index names the nodes") as error:
        read(nodes, edges)
    return str(error.value)


def follow(message, meaning, nodes, edges):
    """Does what the message says to whoever meant this."""
    (cure,) = re.findall(rf"If {meaning}(.*?)(?:\. [IM]|\.$)", message)
    if "add that 1 back" in cure:
        edges = edges + 1
    for call in re.findall(r"call (\S+\))", cure):
        nodes = eval(f"nodes.{call}")
    for code in re.findall(r"with (index\S+)", cure):
        ids = eval(code, {"index": nodes.index, "rows": np.asarray(edges)})
        edges = pd.DataFrame(ids, columns=edges.columns) if demo.is_table(edges) else ids
    if "in a pandas table" in cure:
        edges = pd.DataFrame(np.asarray(edges))
    return nodes, edges


@pytest.mark.parametrize("last_is_linked", [True, False])
@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("place", PLACES)
def test_each_reading_gives_the_right_graph_at_once_or_by_its_cure(place, kind, last_is_linked):
    ids = IDS[kind]
    ends = ENDS if last_is_linked else ENDS[:, (ids[ENDS] != max(ids)).all(axis=0)]
    where = "column" if "column" in place else "the index"
    meanings = {f"they are the ids in {where}": ids[ends], "they are row numbers": ends}
    if "from 1" in kind:
        meanings[f"you subtracted 1 from the ids in {where}"] = ids[ends] - 1
    for meaning, form in product(meanings, FORMS):
        if (place, form) == ("a named index", "a table") and not meaning.startswith("they are the"):
            continue  # there, the user has said that they are its ids
        given = PLACES[place](ids), FORMS[form](meanings[meaning])
        try:
            graph = read(*given)
        except ValueError as error:
            if re.search("counts from row to row|must hold numbers", str(error)):
                assert where == "column" and kind in ("sorted from 1", "text")
                continue  # the edges were clear, but those ids are no feature
            nodes, edges = follow(str(error), meaning, *given)
            graph = read(nodes[["a", "b", "label"]], edges)
        assert_right(graph, ends)


def test_whoever_subtracted_1_is_told_that_it_gave_no_row_numbers():
    message = refusal(PLACES["a named index"](SHUFFLED + 1), torch.tensor(SHUFFLED[ENDS]))
    assert message.index("you subtracted 1") < message.index("row numbers, and not ids less 1")


@pytest.mark.parametrize("nodes", [6, N])
@pytest.mark.parametrize("form", FORMS)
def test_an_id_column_with_one_row_twice(form, nodes):
    ids = np.roll(ROWS[:nodes], 2)
    ends = np.array([ROWS[1:nodes], ROWS[: nodes - 1]])
    table = NODES[:nodes].assign(id=ids)
    given = pd.concat([table, table[3:4]], ignore_index=True), FORMS[form](ids[ends])
    cured, edges = follow(refusal(*given), "they are the ids in column", *given)
    with pytest.raises(ValueError, match=f"two rows with id '{ids[3]}'"):
        read(cured, edges)
    if nodes == N:
        assert_right(read(cured.drop_duplicates(), edges), ends)


def test_an_old_index_counts_if_only_y_has_it():
    nodes = NODES.set_axis(SHUFFLED)
    for meaning, ends in {"they are row": ENDS, "they are the ids": SHUFFLED[ENDS]}.items():
        edges = FORMS["a table"](ends)
        with pytest.raises(ValueError) as error:
            checked(Data(nodes[["a", "b"]].to_numpy(), edges, y=nodes.label))
        cured, _ = follow(str(error.value), meaning, nodes, edges)
        assert_right(checked(Data(cured[["a", "b"]].to_numpy(), edges, y=cured.label)))


@pytest.mark.parametrize("form", FORMS)
def test_what_has_one_reading_is_accepted(form):
    people = NODES.assign(age=RNG.integers(70, size=N), degree=np.bincount(ENDS.ravel()))
    assert_right(read(people, FORMS[form](ENDS)))
    few = np.array([[0, 1], [1, 2]])
    assert_right(read(people.assign(children=ROWS * 7 % 5), FORMS[form](few)), few)
    assert_right(read(NODES.assign(rank=SHUFFLED + 1).rename_axis("id"), FORMS[form](ENDS)))


def test_ascending_ids_from_1_beside_a_tensor_of_edges_less_1():
    assert_right(read(PLACES["a named index"](ROWS + 1), torch.tensor(ENDS)))


def test_a_named_index_beside_a_table_takes_no_other_reading():
    with pytest.raises(ValueError, match="names '0', which is no id"):
        read(PLACES["a named index"](ROWS + 1), FORMS["a table"](ENDS))


def test_numbers_are_not_taken_for_rows_beside_ids_with_leading_zeros():
    ids = np.array([f"{v:03}" for v in SHUFFLED])
    nodes = PLACES["a named index"](ids)
    assert "the ids in the index" in refusal(nodes, torch.tensor(SHUFFLED[ENDS]))
    assert_right(read(nodes, FORMS["a table"](ids[ENDS])))


@pytest.mark.parametrize(
    ("nodes", "classes", "homophily", "advised"),
    [(100, 3, 0, True), (4000, 40, 0, True), (4000, 40, 0.13, False)],
    ids=["a small graph", "many classes", "six times chance"],
)
def test_the_advice_goes_by_chance_on_any_graph(nodes, classes, homophily, advised):
    y = np.arange(nodes) % classes
    notes = checked(Data(np.ones((nodes, 1)), blocks(y, 4, homophily), y=y)).notes
    assert any("near chance" in note for note in notes) == advised


def test_a_list_of_nodes_goes_by_the_same_rule():
    nodes = PLACES["a named index"](SHUFFLED + 1)
    data = Data(nodes[["a", "b"]], FORMS["a table"](SHUFFLED[ENDS] + 1), y=nodes.label)
    wanted = np.flatnonzero(SHUFFLED < 20)
    with pytest.raises(ValueError, match="how train_idx .* subtracted 1 .* add that 1 back"):
        checked(data.update({"train_idx": SHUFFLED[wanted]}))
    data.train_idx = pd.Series(SHUFFLED[wanted] + 1)
    assert checked(data).split.train.tolist() == wanted.tolist()


@pytest.mark.parametrize("scrambled", [False, True])
def test_homophily_near_chance_gets_advice_but_not_on_a_slide(scrambled, tmp_path, capsys, figures):
    y = np.arange(600) % 3
    rows = np.random.default_rng(0).permutation(600) if scrambled else np.arange(600)
    data = Data(np.ones((600, 1)), rows[blocks(y, 8, 0.8)], y=y)
    report = demo.run_lecture(data, "overview", 1, tmp_path, epochs=1)
    advice = "check that the edges' numbers match the rows of x"
    assert (advice in prose(capsys.readouterr().out)) == scrambled
    assert any(advice in note and note == note.strip() for note in report["notes"]) == scrambled
    (deck,) = (path.read_text("utf-8") for path in tmp_path.glob("*.html"))
    assert "match the rows" not in deck and "<p></p>" not in deck
