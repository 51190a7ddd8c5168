"""run_lecture on graphs as students bring them."""

import json
import random

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from helpers import EVERYTHING, PICTURES, checked, fits_a_projector, prose, toy
from torch_geometric.data import HeteroData
from torch_geometric.datasets import KarateClub

import cora_demo_stepwise as demo

pytestmark = [
    pytest.mark.filterwarnings("error"),
    # PyG under Python 3.13. Python shows users no DeprecationWarning from inside a library.
    pytest.mark.filterwarnings("ignore:Failing to pass a value:DeprecationWarning"),
]
NODES = torch.arange(120)
SPELLINGS = [["ant", "ANT"], ["Bee", "b ee"], ["cat", "Cat "]]


def changed(**fields):
    data = toy()
    for name, change in fields.items():
        data[name] = change(data) if callable(change) else change
    return data


SAME = {
    "reversed edges": changed(edge_index=lambda d: d.edge_index.flip(0, 1)),
    "repeated edges": changed(edge_index=lambda d: torch.cat([d.edge_index.flip(0)] * 3, 1)),
    "self-loops": changed(edge_index=lambda d: torch.cat([d.edge_index, NODES.repeat(2, 1)], 1)),
    "y as a column": changed(y=lambda d: d.y[:, None]),
    "y as floats from 1": changed(y=lambda d: d.y + 1.0),
    "double x that tracks gradients": changed(x=lambda d: d.x.double().requires_grad_()),
    "sparse x": changed(x=lambda d: d.x.to_sparse()),
    "SciPy x": changed(x=lambda d: sp.coo_matrix(d.x.numpy())),
    "y as text": changed(y=lambda d: [["ant", " bee", "cat "][c] for c in d.y]),
    "y as text in any case": changed(
        y=lambda d: [SPELLINGS[c][n % 40 == 0] for n, c in enumerate(d.y)]
    ),
    "y as 1 and 1.0": changed(
        y=lambda d: [f"{c}.0" if n % 2 else f"{c}" for n, c in enumerate(d.y)]
    ),
    "equal weights": changed(edge_weight=lambda d: torch.full([d.num_edges], 250.0)),
    "tables": changed(
        x=lambda d: pd.DataFrame(d.x.numpy(), index=[f"n{v}" for v in range(120)]),
        edge_index=lambda d: pd.DataFrame(d.edge_index.T.numpy()).map("n{}".format),
        y=lambda d: pd.Series(d.y.numpy(), dtype="category"),
    ),
    "a list of one graph": [toy()],
    "NumPy arrays": changed(x=lambda d: d.x.numpy(), y=lambda d: d.y.numpy()),
}


@pytest.mark.parametrize("name", SAME)
def test_other_spellings_of_a_graph_give_the_same_results(name, tmp_path, figures):
    clean, other = (
        demo.run_lecture(data, ["recap", "labels"], 1, tmp_path, epochs=4)
        for data in (toy(), SAME[name])
    )
    assert clean["results"] == other["results"] and clean["pilot"] == other["pilot"]


ODD = {
    "karate club": KarateClub()[0],
    "no edges": toy(0, 0),
    "complete": toy(1, 1, 3),
    "isolated nodes": toy(0.02, 0),
    "blank features": changed(x=torch.zeros(120, 1)),
    "unlabelled nodes": changed(y=lambda d: torch.where(NODES % 4 == 0, -1, d.y)),
    "two classes": changed(y=NODES % 2),
    "forty classes": changed(y=NODES % 40),
    "no validation nodes": changed(train_mask=NODES % 2 == 0, test_mask=NODES % 2 == 1),
    "one common class": changed(y=(NODES % 5 == 0).long()),
    "a class with one node": changed(y=lambda d: d.y.index_fill(0, NODES[:1], 3)),
    "a class never trained on": changed(train_mask=NODES < 50),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_graphs_get_the_whole_lecture(name, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo, "DPI", 20)
    report = demo.run_lecture(ODD[name], EVERYTHING, 1, tmp_path, epochs=3)
    assert len(list(tmp_path.glob("*/*.png"))) == len(PICTURES)
    said = capsys.readouterr().out
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert "nan" not in said.split() and fits_a_projector(said)
    assert "not for other seeds" in prose(said)


BAD = [
    ("NaN", changed(x=lambda d: d.x.index_fill(0, NODES[:1], torch.nan))),
    ("class numbers", changed(y=lambda d: 2 / d.y)),
    ("negative", changed(weight=lambda d: -torch.ones(d.num_edges))),
    ("repeats must be", changed(repeats="add")),
    (
        "row '7', column 'age'.*blank",
        changed(x=pd.DataFrame({"age": pd.array([1] * 7 + [pd.NA] * 113)})),
    ),
    (
        "'4,031.82' in row '0', column 'pay'.*thousands",
        changed(x=pd.DataFrame({"pay": ["4,031.82"] * 120})),
    ),
    (
        "'zed', which is no id",
        changed(x=pd.DataFrame(np.eye(120)), edge_index=pd.DataFrame([[0, 1], [2, 3], [1, "zed"]])),
    ),
    (
        "two rows with id '0'",
        changed(
            x=pd.DataFrame(np.eye(120), pd.Index([0] * 120, name="id")),
            edge_index=pd.DataFrame([[0, 0]]),
        ),
    ),
    ("subtract 1", changed(edge_index=lambda d: d.edge_index + 1)),
    ("several labels", changed(y=torch.ones(120, 3))),
    ("negative", changed(edge_weight=lambda d: -torch.ones(d.num_edges))),
    ("one number for each edge", changed(edge_weight=torch.ones(3))),
    ("out of range", changed(edge_index=torch.tensor([[0], [120]]))),
    ("out of range", changed(edge_index=torch.tensor([[-1], [3]]))),
    (r"\[2, edges\]", changed(edge_index=lambda d: d.edge_index.T)),
    ("overlaps", changed(train_mask=NODES < 50, test_mask=NODES > 40)),
    ("True or False", changed(train_mask=NODES[:20] % 2)),
    ("True or False", changed(train_mask=NODES[:20] < 9)),
    ("train_idx must hold", changed(train_idx=NODES[:20] + 110)),
    ("train_mask holds a single class", changed(train_mask=NODES < 20)),
    ("one-hot", changed(y=lambda d: torch.eye(3)[d.y])),
    (r"-1 and \+1", changed(y=NODES % 2 * 2 - 1)),
    ("to_homogeneous", HeteroData()),
    ("remove_edge_index=False", changed(edge_index=None, adj_t=torch.eye(120).to_sparse())),
    (r"as dataset\[0\]", [toy(), toy()]),
    ("choose from cora", "kora"),
    ("x must hold numbers", changed(x=np.full((120, 1), "a"))),
    ("the masks leave fewer", changed(train_mask=NODES >= 0)),
    ("train_mask must hold", changed(train_mask=60)),
    ("val_mask must hold", changed(val_mask=0.2)),
    ("test_idx must hold", changed(test_idx=torch.tensor(5))),
    ("train_idx must hold", changed(split_idx={"train": "first"})),
    ("x and y may be a drawing's coordinates", changed(x=NODES / 7, y=NODES / 9 - 3)),
    ("amounts or coordinates", changed(y=NODES / 9 - 3)),
    (r"\[2, edges\]$", changed(edge_index=torch.ones(3, 50))),
    ("no strength$", changed(edge_weight=lambda d: torch.arange(d.num_edges) - 5)),
    ("a column or more$", changed(x=pd.DataFrame(index=range(119, -1, -1)))),
    ("train_mask selects no", changed(train_mask=NODES < 0)),
    ("test_mask selects fewer", changed(test_mask=NODES < 1)),
    ("single class", changed(y=NODES * 0)),
    ("one label for each", changed(y=NODES[:7])),
    ("class numbers", changed(y=NODES % 3 / 7)),
    ("has no x.* set data.x", changed(x=None)),
    ("over the limit of 100,000", changed(x=torch.zeros(100_001, 1))),
    ("unless it is sparse", changed(x=torch.zeros(1, 1).expand(90_000, 90_000))),
]


@pytest.mark.parametrize(("cause", "data"), BAD, ids=[cause for cause, _ in BAD])
def test_bad_graphs_are_refused_by_name_before_a_word_is_said(cause, data, tmp_path, capsys):
    with pytest.raises(ValueError, match=cause):
        demo.run_lecture(data, out_dir=tmp_path)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "setting",
    [
        {"dropout": 1.5},
        {"dropout": -0.5},
        {"dropout": "0.5"},
        {"learning_rate": 0},
        {"weight_decay": float("nan")},
        {"layers": 0},
        {"width": 2.5},
        {"width": 100_000},
        {"seeds": True},
        {"rescale": "no"},
        {"node": 120},
        {"epoch": 5},
    ],
    ids=str,
)
def test_bad_settings_are_refused_by_name_before_a_word_is_said(setting, tmp_path, capsys):
    with pytest.raises(ValueError, match=next(iter(setting))):
        demo.run_lecture(toy(), out_dir=tmp_path, **setting)
    assert capsys.readouterr().out == ""


def test_numpy_numbers_are_settings(tmp_path, figures):
    numbers = {"seeds": np.int64(2), "epochs": np.int32(2), "dropout": np.float32(0.5)}
    report = json.loads(
        json.dumps(demo.run_lecture(toy(), "overview", out_dir=tmp_path, **numbers))
    )
    assert report["settings"].items() >= {"seeds": 2, "epochs": 2, "dropout": 0.5}.items()


def test_a_data_sets_transform_is_applied():
    graph = checked(KarateClub(transform=lambda data: data.update({"x": data.x[:, :5]})))
    assert graph.x.shape == (34, 5)


def test_text_labels_name_the_classes_and_blank_ones_are_unlabelled():
    graph = checked(changed(y=["None", "b", None, "", float("nan"), "b "] * 20))
    assert graph.classes == ["b", "None"] and graph.y[:6].tolist() == [1, 0, -1, -1, -1, 0]


@pytest.mark.parametrize("form", ["mask", "idx", "dictionary"])
def test_node_numbers_serve_as_masks(form):
    parts = {"train": NODES[::4], "test": NODES[1::4]}
    fields = {f"{part}_{form}": nodes for part, nodes in parts.items()}
    split = checked(changed(**({"split_idx": parts} if form == "dictionary" else fields))).split
    assert [split.train.tolist(), split.test.tolist()] == [
        nodes.tolist() for nodes in parts.values()
    ]


@pytest.mark.parametrize("kind", ["float", "Int64", "string", "category", "object"])
def test_a_missing_label_in_any_kind_of_column_is_no_label(kind):
    y = pd.Series([None, 0, 1, 2] * 30, dtype="Int64").astype(kind)
    assert checked(changed(y=y)).y.tolist() == [-1, 0, 1, 2] * 30


def test_dummy_columns_are_zeros_and_ones():
    table = pd.get_dummies(pd.DataFrame({"age": [0, 1, 7] * 40, "town": ["a", "b"] * 60}))
    assert checked(changed(x=table)).x.toarray()[:2].tolist() == [[0, 1, 0], [1, 0, 1]]


def test_the_zeros_of_a_sparse_x_do_not_count_and_are_never_written_out(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "MAX_ENTRIES", 20_000)
    x = sp.random(120, 3000, 0.001, random_state=0)
    report = demo.run_lecture(changed(x=x), ["column_scale", "sgc"], 1, tmp_path, epochs=2)
    assert {"quiet_hints", "x_sgc"} <= {result["key"] for result in report["results"]}
    with pytest.raises(ValueError, match="smoothing could fill x"):
        demo.run_lecture(changed(x=x), "sgc", 1, tmp_path, hops=9)


def test_missing_masks_are_drawn():
    y = torch.tensor([0] * 90 + [1] * 21 + [-1] * 9)
    train, val, test = checked(changed(y=y)).split
    assert np.bincount(y[train]).tolist() == [20, 7]
    assert (len(val), len(test)) == (28, 56)
    assert sorted([*train, *val, *test]) == list(range(111))


def test_the_first_of_several_mask_columns_is_used():
    masks = torch.stack([NODES % 9 == 0, NODES > 9], dim=1)
    assert checked(changed(train_mask=masks)).split.train.tolist() == list(range(0, 120, 9))


def test_the_data_and_the_callers_random_state_are_left_alone(tmp_path, figures):
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    data, large = toy(), toy(0.002, 0.001, 1500)
    before = state()
    demo.run_lecture(data, EVERYTHING, 1, tmp_path, epochs=2)
    demo.run_lecture(large, ["overview", "lpe32"], 1, tmp_path, epochs=1)
    assert state() == before
    assert sorted(data.keys()) == ["edge_index", "x", "y"]
    assert all(data[key].equal(value) for key, value in toy())


def test_names_stay_text(tmp_path, capsys):
    names = [r"$\oops$", "_hidden", "Café"]
    demo.run_lecture(
        toy(), ["overview", "baselines", "mistakes"], 1, tmp_path, "$a^^b$", names, epochs=2
    )
    said = capsys.readouterr().out
    assert r"$\oops$" in said and "Café" in said
    assert len(list(tmp_path.glob("*/*.png"))) == 2


def test_graphs_that_differ_in_masks_weights_or_words_get_their_own_decks(tmp_path, figures):
    variants = [
        toy(),
        changed(train_idx=NODES[::4]),
        changed(edge_weight=lambda d: torch.arange(d.num_edges) + 1),
        changed(x=torch.eye(120)),
        changed(x=torch.eye(120).flip(0)),
    ]
    for data in variants:
        demo.run_lecture(data, "overview", 1, tmp_path, epochs=1)
    assert len(list(tmp_path.glob("*.html"))) == len(variants)


def test_a_name_cannot_lead_out_of_the_folder_and_two_graphs_get_two_decks(tmp_path, figures):
    for data, name in [(toy(), "../a"), (toy(), "a?"), (toy(seed=1), "a?"), (toy(), "é" * 300)]:
        demo.run_lecture(data, "overview", 1, tmp_path / "out", name, epochs=1)
    assert [deck.parent.name for deck in tmp_path.rglob("*.html")] == ["out"] * 4
