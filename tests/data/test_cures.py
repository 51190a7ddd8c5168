"""Each cure that a refusal offers, followed on a graph with weights and unlabelled nodes."""

# ruff: noqa: E501  (a case is a row)

import re

import networkx as nx
import numpy
import numpy as np
import pandas
import pandas as pd
import pytest
import scipy
import scipy.sparse as sp
import torch
import torch_geometric
from helpers import blocks, checked
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import from_networkx

import cora_demo_stepwise as demo

RNG = np.random.default_rng(0)
N = 300
CLASS = RNG.permutation(N) % 3
KNOWN = RNG.random(N) > 0.2
Y = np.where(KNOWN, CLASS, -1)
X = pd.DataFrame(np.eye(3, 4)[CLASS] + RNG.normal(size=(N, 4)), columns=list("abcd"))
ENDS = np.unique(np.sort(blocks(CLASS, 8, 0.8), axis=0), axis=1)
ENDS = ENDS[:, ENDS[0] != ENDS[1]]
W = RNG.integers(1, 4, ENDS.shape[1]).astype(float)
A = sp.coo_array((W, ENDS), (N, N))
SHUFFLED = RNG.permutation(N)
IDS = {"shuffled": SHUFFLED, "from 1": np.arange(N) + 1, "falling": np.arange(N)[::-1], "text": np.array([f"n{v}" for v in SHUFFLED])}  # fmt: skip


def graph(**fields):
    return Data(**{"x": X.to_numpy(), "edge_index": ENDS, "edge_weight": W, "y": Y} | fields)


def edge_table(ids):
    return pd.DataFrame({"source": ids[ENDS[0]], "target": ids[ENDS[1]], "weight": W})


def by_table(x, y, ids):
    return Data(x, edge_table(ids), y=y)


def labelled(values):
    return np.where(KNOWN, values, np.nan)


def refusal(data, **more):
    with pytest.raises(ValueError) as error:
        checked(data, **more)
    return str(error.value)


def assert_clean(data, clean=None):
    found, wanted = checked(data), checked(clean or graph())
    np.testing.assert_allclose(found.x.toarray(), wanted.x.toarray(), atol=1e-6)
    assert abs(found.a - wanted.a).max() < 1e-6 and found.y.tolist() == wanted.y.tolist()


LIBRARIES = {each.__name__: each for each in (numpy, pandas, scipy, torch_geometric)}


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("index", [range(N), SHUFFLED[::-1]], ids=["fresh", "after a shuffle"])
@pytest.mark.parametrize("column", ["id", "Unnamed: 0"])
def test_an_id_that_was_left_as_a_column(ids, index, column):
    nodes = X.assign(label=Y, **{column: ids}).set_axis(index)
    message = refusal(by_table(nodes.drop(columns="label"), nodes.label, ids))
    nodes = eval("nodes." + re.search(r"set_index\(.*?\)", message)[0])
    assert_clean(by_table(nodes.drop(columns="label"), nodes.label, ids))


@pytest.mark.parametrize("ids", [SHUFFLED, SHUFFLED + 1, SHUFFLED + 1000], ids=["from 0", "from 1", "from 1000"])  # fmt: skip
@pytest.mark.parametrize("form", [torch.tensor, np.array, np.ndarray.tolist, np.float32])
def test_an_id_column_is_refused_whatever_form_the_edges_have(ids, form):
    x = X.assign(id=ids)
    message = refusal(graph(x=x, edge_index=form(ids[ENDS])))
    assert "set_index('id')" in message and "subtract" not in message
    data = graph(x=x.set_index("id"), edge_index=form(ids[ENDS]))
    if ids.min() == 0:
        assert "pass them in a pandas table" in refusal(data)
        data.edge_index = pd.DataFrame(ids[ENDS])
    assert_clean(data)


def test_a_plain_table_beside_a_tensor_of_edges():
    assert_clean(graph(x=X, edge_index=torch.tensor(ENDS)))


@pytest.mark.parametrize("edges", [edge_table(np.arange(N)), torch.tensor(ENDS)], ids=["table", "tensor"])  # fmt: skip
def test_a_feature_that_looks_like_ids(edges):
    x = X.assign(rank=SHUFFLED)
    cure = re.search(r"row numbers, call (\S+)\.", refusal(graph(x=x, edge_index=edges)))[1]
    assert_clean(graph(x=eval(f"x.{cure}"), edge_index=edges), graph(x=x.to_numpy()))


def test_ids_that_count_the_rows_beside_an_array_of_edges():
    ids = IDS["falling"]
    assert "set_index" in refusal(graph(x=X.assign(id=ids), edge_index=ids[ENDS]))
    x = X.assign(id=ids).set_index("id")
    assert "pass them in a pandas table" in refusal(graph(x=x, edge_index=ids[ENDS]))
    assert_clean(graph(x=x, edge_index=pd.DataFrame(ids[ENDS])))


def test_a_counter_is_dropped_or_z_scored():
    message = refusal(graph(x=X.assign(year=1700 + np.arange(N))))
    assert "drop it" in message and "scipy.stats.zscore" in message
    x = X.assign(year=scipy.stats.zscore(1700 + np.arange(N)))
    assert_clean(graph(x=x), graph(x=x.to_numpy()))


def test_row_numbers_beside_ids_and_labels_in_another_order():
    x = X.set_axis(pd.Index(SHUFFLED, name="id"))
    y = pd.Series(Y, x.index)[KNOWN].sort_index()
    cure = re.search(r"index\.to\S+", refusal(graph(x=x, y=y)))[0]
    ids = eval(cure, {"index": x.index, "rows": ENDS})
    assert_clean(graph(x=x, y=y, edge_index=pd.DataFrame(ids)))


def test_labels_whose_index_may_be_ids_or_rows():
    x = X.set_axis(pd.Index(SHUFFLED, name="id"))
    by_id, by_row = pd.Series(Y[SHUFFLED.argsort()]), pd.Series(Y)
    cures = re.findall(r"\.\w+\(.*?\)", refusal(by_table(x, by_id, SHUFFLED)))
    for y, cure in zip((by_id, by_row), cures, strict=True):
        assert_clean(by_table(x, eval(f"y{cure}", {"y": y}), SHUFFLED))


def test_edges_that_count_from_1():
    edges = edge_table(np.arange(N) + 1)
    assert "subtract 1 from both ends" in refusal(Data(X, edges, y=Y))
    edges[["source", "target"]] -= 1
    assert_clean(Data(X, edges, y=Y))


def test_a_row_for_each_edge():
    rows = np.c_[ENDS.T, W]
    assert "first two columns, transposed" in refusal(Data(X, rows, y=Y))
    assert_clean(Data(X, rows[:, :2].T, y=Y, edge_weight=rows[:, 2]))


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.coo_array, np.array, torch.tensor])
def test_an_adjacency_matrix(form):
    data = Data(X, form((A + A.T).toarray()), y=Y)
    exec(refusal(data).split("set ")[1], LIBRARIES | {"data": data, "a": data.edge_index})
    assert_clean(data)


@pytest.mark.parametrize(("meaning", "weights"), [*enumerate([W, 1 / W, None])])
def test_an_edge_attr_that_varies(meaning, weights):
    data = Data(X, ENDS, torch.tensor(W)[:, None], Y)
    exec(re.findall(r"(?:set|(?=del)) ?((?:del )?data\.[^;]*)", refusal(data))[meaning])
    assert_clean(data, graph(edge_weight=weights))


def tensors():
    return Data(**{name: torch.tensor(values) for name, values in graph()})


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_transform_that_removed_the_edges():
    assert "remove_edge_index=False" in refusal(ToSparseTensor()(tensors()))
    assert_clean(ToSparseTensor(remove_edge_index=False)(tensors()))


def test_a_data_set_of_several_graphs_and_a_heterogeneous_one():
    dataset = [graph(), graph(y=CLASS)]
    assert_clean(eval(refusal(dataset).split(" as ")[1]))
    data = tensors().to_heterogeneous()
    assert isinstance(data, HeteroData)
    assert_clean(eval(refusal(data).split("pass ")[1]))


def test_a_network_that_was_laid_out():
    g = nx.from_scipy_sparse_array(A)
    for v, (x, y) in nx.random_layout(g, seed=0).items():
        g.add_node(v, x=float(x), y=float(y), features=X.iloc[v].tolist(), topic=int(Y[v]))
    data = eval(refusal(g).split("pass ")[1], LIBRARIES | {"graph": g})
    message = refusal(data)
    assert "coordinates: set data.x to the features, and data.y to the labels" in message
    assert_clean(from_networkx(g).update({"x": data.features, "y": data.topic}))


@pytest.mark.parametrize("x", [None, pd.DataFrame(index=SHUFFLED), pd.DataFrame({"index": range(N)}, SHUFFLED).rename_axis("id")])  # fmt: skip
def test_no_features(x):
    data = by_table(x, pd.Series(Y, SHUFFLED).rename_axis("id"), SHUFFLED)
    exec(refusal(data).split("set ")[1], LIBRARIES | {"data": data})
    assert_clean(data, graph(x=np.eye(N)))


@pytest.mark.parametrize("has_features", [True, False])
def test_a_network_with_neither_x_nor_y(has_features):
    g = nx.from_scipy_sparse_array(A)
    for v in g:
        g.add_node(v, **X.iloc[v], club=int(Y[v]))
    data = from_networkx(g)
    _, grouped, identity = refusal(data).split("; ")
    if has_features:
        data = eval(grouped.split("pass ")[1], LIBRARIES | {"graph": g, "names": list("abcd")})
    else:
        exec(identity.split("set ")[1], LIBRARIES | {"data": data})
    assert "set data.y" in refusal(data)
    data.y = data.club
    assert_clean(data, graph() if has_features else graph(x=np.eye(N)))


def test_bare_edges_are_asked_for_labels_first():
    data = Data(edge_index=ENDS, edge_weight=W)
    assert "set data.y" in refusal(data)
    data.y = Y
    exec(refusal(data).split("set ")[1], LIBRARIES | {"data": data})
    assert_clean(data, graph(x=np.eye(N)))


def test_text_and_blanks_among_the_features():
    x = X.assign(town=np.array(["a", "b"])[SHUFFLED % 2], age=labelled(CLASS))
    assert all(words in refusal(graph(x=x)) for words in ("Fill in", "pandas.get_dummies"))
    numbers = np.c_[X, np.where(KNOWN, CLASS, 0), np.eye(2)[SHUFFLED % 2]]
    assert_clean(graph(x=pd.get_dummies(x.fillna(0))), graph(x=numbers))


ONE_HOT = np.eye(3)[CLASS]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (ONE_HOT * KNOWN[:, None], CLASS),
        (torch.tensor(ONE_HOT * KNOWN[:, None]).long(), CLASS),
        (np.where(KNOWN[:, None], ONE_HOT, np.nan), CLASS),
        (labelled(CLASS / 2 + 0.5), CLASS),
        (pd.Series(np.where(KNOWN, CLASS / 2, -1)), CLASS),
        (labelled(CLASS - 2), CLASS),
        (torch.tensor(labelled(CLASS % 2 * 2 - 1)), CLASS % 2),
    ],
    ids=["one-hot", "one-hot tensor", "one-hot with NaN", "half stars", "half stars with -1", "from -2", "signs"],
)  # fmt: skip
def test_labels_in_another_code(y, classes):
    cure = refusal(graph(y=y)).split("pass ")[1].split(". If")[0]
    assert_clean(graph(y=eval(cure, LIBRARIES | {"y": y})), graph(y=labelled(classes)))


def test_a_class_that_is_called_minus_1():
    y = labelled(CLASS - 1)
    (cure,) = (note.split("pass ")[1][:-1] for note in checked(graph(y=y)).notes if "pass" in note)
    assert_clean(graph(y=eval(cure)))


def test_another_mark_for_unlabelled_nodes():
    y = np.where(KNOWN, CLASS, -100)
    assert "set it to -1" in refusal(graph(y=y))
    assert_clean(graph(y=np.where(y == -100, -1, y)))


def test_several_labels_a_node():
    y = np.c_[Y, np.ones(N)]
    assert "one column" in refusal(graph(y=y))
    assert_clean(graph(y=y[:, 0]))


def test_amounts():
    y = np.where(KNOWN, CLASS + RNG.random(N) / 2, -1)
    assert "give the unlabelled NaN, and cut y into bands with pandas.qcut" in refusal(graph(y=y))
    edges = np.r_[0, np.bincount(CLASS[KNOWN]).cumsum()] / KNOWN.sum()
    assert_clean(graph(y=pd.qcut(np.where(y == -1, np.nan, y), edges, labels=False)))


def test_a_long_tail_of_classes():
    y = pd.Series(np.where(KNOWN, CLASS, 10 + np.arange(N)))
    y[:40] = 500 + np.arange(40)
    assert "give -1 to those of under 10 nodes" in refusal(graph(y=y))
    cured = y.where(y.map(y.value_counts()) >= 10, -1)
    assert_clean(graph(y=cured), graph(y=np.r_[[-1] * 40, Y[40:]]))


def test_names_twice_and_names_in_two_spellings():
    y = np.array(["a", "b", "c", ""])[Y]
    assert "leave out class_names" in refusal(graph(y=y), class_names=list("abc"))
    mixed = np.where(SHUFFLED % 2, y, np.char.upper(y))
    assert "spell them alike" in refusal(graph(y=mixed))
    assert_clean(graph(y=np.char.lower(mixed)))


def test_a_placeholder_outside_the_masks():
    y = np.where(KNOWN, CLASS, 0)
    masks = {"train_mask": KNOWN & (SHUFFLED < 100), "test_mask": KNOWN & (SHUFFLED >= 100)}
    assert "set it to -1 there" in refusal(graph(y=y, **masks))
    assert_clean(graph(y=np.where(KNOWN, y, -1), **masks))


@pytest.mark.parametrize("part", ["val_mask", "test_mask"])
def test_a_placeholder_in_a_held_out_mask(part):
    masks = {"train_mask": KNOWN & (SHUFFLED < 150), part: ~KNOWN}
    message = refusal(graph(y=np.where(KNOWN, CLASS, 0), **masks))
    assert f"{(~KNOWN).sum()} nodes of {part} have the label 0" in message
    assert "set it to -1 there" in message and "delete the masks" in message
    assert_clean(graph(y=np.where(KNOWN, CLASS, -1)))
    assert checked(graph(y=CLASS, **masks)).y.tolist() == CLASS.tolist()


def test_a_mask_of_every_labelled_node():
    data = graph(train_mask=KNOWN)
    assert "test_mask" not in refusal(data) and "delete the masks" in refusal(data)
    del data.train_mask
    assert_clean(data)


def test_another_default_device(tmp_path, figures, capsys):
    data = tensors()
    torch.set_default_device("meta")
    try:
        assert demo.main(["--dataset=synthetic", f"--out-dir={tmp_path}"]) == 2
        assert "runs on the CPU" in capsys.readouterr().err
        exec(refusal(data).split("call ")[1])
        assert demo.run_lecture(data, "baselines", 1, tmp_path, epochs=2)["complete"]
    finally:
        torch.set_default_device(None)
