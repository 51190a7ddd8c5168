"""Graphs on which it is easy to teach a wrong lesson, each with its right result."""

import numpy as np
import pytest
import torch
from helpers import checked, insights, prose, scores, toy, verdicts
from torch_geometric.data import Data
from torch_geometric.transforms import NormalizeFeatures

import cora_demo_stepwise as demo


@pytest.fixture
def baselines(tmp_path, figures):
    """The report, and the MLP's and the GCN's mean score in percent."""

    def give(data, only="baselines", split="standard", **settings):
        report = demo.run_lecture(data, only, 3, tmp_path, **settings)
        return report, [100 * np.mean(scores(report)[key, split]) for key in ("mlp", "gcn")]

    return give


@pytest.fixture
def cora(real_data, mirror):
    _, graph = demo.load("cora", real_data("Cora"), mirror.url, demo.Narrator("."))
    data = Data(torch.tensor(graph.x.toarray()), demo.edge_index(graph.a), y=torch.tensor(graph.y))
    for part, nodes in graph.split._asdict().items():
        data[f"{part}_mask"] = torch.tensor(np.isin(np.arange(2708), nodes))
    return data


def test_cora_as_pygs_tutorial_loads_it(cora, baselines):
    report, found = baselines(NormalizeFeatures()(cora))
    assert found == pytest.approx([55, 80], abs=2) and report["lesson"] == "edges help"


@pytest.mark.parametrize("units", [1, 0.01, 1000])
def test_cora_in_any_units_is_cora(units, cora):
    np.testing.assert_array_equal(
        checked(cora.clone().update({"x": cora.x * units})).x.toarray(), cora.x
    )


def test_ages_and_incomes(baselines, capsys):
    rng = np.random.default_rng(0)
    y = np.arange(900) % 3
    visits = rng.poisson(np.array([5, 8, 5])[y])
    x = np.c_[rng.normal(35 + 6 * y, 10), rng.normal(45_000 + 12_000 * y, 18_000), visits]
    linked = rng.random((900, 900)) < np.where(y[:, None] == y, 0.023, 0.002)
    edges = np.array(np.triu(linked).nonzero())
    report, found = baselines(Data(x, edges, y=y))
    assert 55 < found[0] < 72 and found[1] > 95 and report["lesson"] == "edges help"
    assert "brought to a standard scale" in capsys.readouterr().out
    assert baselines(Data(x * [12, 1e-3, 1e30], edges, y=y))[1] == pytest.approx(found, abs=0.3)
    assert baselines(Data(x, edges, y=y), rescale=False)[1][1] < 60


def test_features_as_given_must_be_trainable(tmp_path):
    with pytest.raises(ValueError, match="too large to train"):
        demo.run_lecture(toy().update({"x": toy().x * 1e30}), out_dir=tmp_path, rescale=False)


def test_features_that_say_nothing_teach_nothing(cora, baselines, capsys):
    report, _ = baselines(cora.update({"x": torch.ones(2708, 1)}))
    assert report["lesson"] == "nothing learned"
    assert "nothing was learned" in insights(capsys.readouterr().out)[0]


@pytest.mark.parametrize("placeholder", [0, 7, -100])
def test_placeholder_labels_count_as_unlabelled(placeholder, cora):
    inside = cora.train_mask | cora.val_mask | cora.test_mask
    graph = checked(cora.clone().update({"y": torch.where(inside, cora.y, placeholder)}))
    np.testing.assert_array_equal(graph.y, torch.where(inside, cora.y, -1))
    assert len(graph.classes) == 7 and not graph.balanced
    assert f"1,068 nodes outside the masks all carry the label {placeholder}." in graph.notes[0]


def test_a_few_nodes_of_a_common_class_are_no_placeholders():
    nodes = torch.arange(120)
    masks = {"train_mask": nodes < 50, "test_mask": (nodes >= 50) & (nodes < 108)}
    assert checked(toy().update({"y": (nodes % 25 == 0).long(), **masks})).y.min() == 0


def test_a_class_that_training_lacks_is_named(baselines, capsys):
    data = toy().update({"train_mask": torch.arange(120) < 50})
    baselines(data, epochs=2, class_names=["ant", "bee", "cat"])
    assert "No training label is of 'cat'" in prose(capsys.readouterr().out)


def test_two_test_nodes_decide_nothing(baselines):
    edges = torch.tensor([[0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3]])
    report, _ = baselines(Data(torch.eye(6), edges, y=torch.arange(6) // 3, test_idx=[0, 3]))
    assert set(verdicts(report).values()) == {"within noise"}


def test_minesweeper_is_scored_by_balanced_accuracy(real_graph, baselines, capsys, figures):
    report, found = baselines(real_graph("minesweeper"))
    assert found == pytest.approx([51, 66], abs=2.5) and report["lesson"] == "edges help"
    assert (
        report["metric"] == "balanced accuracy" and scores(report)["guess", "standard"] == [0.5] * 3
    )
    assert "every score is balanced accuracy" in prose(capsys.readouterr().out)


@pytest.mark.parametrize(("common", "name"), [(80, "accuracy"), (81, "balanced accuracy")])
def test_over_two_thirds_is_imbalance(common, name, baselines, figures, capsys):
    data = toy().update({"y": (torch.arange(120) >= common).long()})
    assert baselines(data, "summary", epochs=2)[0]["metric"] == name
    assert figures["accuracy_summary.png"].axes[0].get_ylabel() == f"Test {name} (%)"
    assert f"Standard split, test {name} " in capsys.readouterr().out


def test_on_texas_edges_hurt(real_graph, baselines, capsys):
    report, (mlp, gcn) = baselines(real_graph("texas"))
    assert mlp > 72 and gcn < 62 and report["lesson"] == "edges hurt"
    assert "drown out" in insights(capsys.readouterr().out)[0]
