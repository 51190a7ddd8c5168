"""Graphs on which it is easy to teach a wrong lesson, each with its right result."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from claims import claims, reasons
from helpers import blocks, checked, insights, prose, scores, toy, verdicts
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub
from torch_geometric.transforms import NormalizeFeatures

import cora_demo_stepwise as demo


@pytest.fixture
def baselines(tmp_path, figures):
    """The report, and the MLP's and the GCN's mean score in percent."""

    def give(data, only="baselines", seeds=2, **settings):
        report = demo.run_lecture(data, only, seeds, tmp_path, **settings)
        return report, [100 * np.mean(scores(report)[key, "standard"]) for key in ("mlp", "gcn")]

    return give


@pytest.fixture
def cora(real_data):
    graph = demo.open_lab("cora", data_dir=real_data("Cora")).graph
    edges = np.array(graph.a.nonzero())
    data = Data(torch.tensor(graph.x.toarray()), edges, y=torch.tensor(graph.y))
    for part, nodes in graph.split._asdict().items():
        data[f"{part}_mask"] = torch.tensor(np.isin(np.arange(2708), nodes))
    return data


def no_features(rng):
    y = np.arange(2400) % 40
    return Data(sp.eye(2400), blocks(y, 10, 0.8), y=y)


def tags(rng):
    y = np.arange(2000) % 40
    own = 50 * y[:, None] + rng.integers(50, size=(2000, 2))
    x = np.zeros((2000, 2000), np.float32)
    chosen = np.where(rng.random((2000, 2)) < 0.5, own, rng.integers(2000, size=(2000, 2)))
    np.put_along_axis(x, chosen, 1, axis=1)
    return Data(x, blocks(y, 40, 0.8), y=y)


def one_telling_column(column, rng):
    y = np.arange(1200) % 3
    return Data(np.c_[rng.normal(size=(1200, 3)), column(y)], blocks(y, 8, 0), y=y)


def a_wild_age(rng):
    data = one_telling_column(lambda y: rng.normal(20 + 10 * y, 3), rng)
    data.x[7, 3] = 99999
    return data


def log_normal(rng):
    return one_telling_column(lambda y: np.exp(3 * y + 2 + rng.normal(size=len(y))), rng)


def a_wild_sparse_row(rng):
    y = np.arange(1200) % 3
    x = rng.poisson(np.where(np.arange(60) % 3 == y[:, None], 0.3, 0.05)).astype(float)
    x[7] = 99999
    return Data(x, blocks(y, 8, 0), y=y)


def one_large_class(rng):
    y = np.repeat(np.arange(5), [1950, 300, 250, 250, 250])
    return Data(np.eye(5, 8)[y] + rng.normal(size=(3000, 8)), blocks(y, 6, 0.55), y=y)


def weights_on_a_complete_graph(rng):
    y = np.arange(150) % 3
    u, v = np.triu_indices(150, 1)
    weights = np.where((y[u] == y[v]) & (rng.random(len(u)) < 0.3), 1, 0.01)
    x = np.eye(3, 8)[y] + rng.normal(size=(150, 8))
    return Data(x, np.array([u, v]), y=y, edge_weight=weights)


@pytest.mark.parametrize(
    ("make", "mlp", "gcn", "lesson"),
    [
        (no_features, (0, 5), (95, 100), "edges help"),
        (tags, (15, 30), (95, 100), "edges help"),
        (a_wild_age, (86, 96), (33, 70), "edges hurt"),
        (log_normal, (84, 96), (33, 70), "edges hurt"),
        (a_wild_sparse_row, (85, 100), (33, 75), "edges hurt"),
        (one_large_class, (25, 50), (60, 85), "edges help"),
        (weights_on_a_complete_graph, (40, 75), (95, 100), "edges help"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_generated_graph(make, mlp, gcn, lesson, baselines):
    report, found = baselines(make(np.random.default_rng(0)))
    assert mlp[0] <= found[0] <= mlp[1] and gcn[0] <= found[1] <= gcn[1]
    assert report["lesson"] == lesson


def test_lastfm_with_no_features(real_graph, baselines):
    report, (mlp, gcn) = baselines(real_graph("lastfm"), seeds=3)
    assert mlp < 15 and gcn > 68 and report["lesson"] == "edges help"


def test_cora_as_pygs_tutorial_loads_it(cora, baselines):
    report, found = baselines(NormalizeFeatures()(cora))
    assert found == pytest.approx([59, 80], abs=3) and report["lesson"] == "edges help"


def test_coras_principal_components(cora, baselines):
    with demo.seeded(0):
        u, s, _ = torch.pca_lowrank(cora.x, 256)
    assert baselines(cora.update({"x": u * s}))[1] == pytest.approx([56, 80], abs=3)


@pytest.mark.parametrize("units", [1, 0.01, 1000])
def test_cora_in_any_units_is_cora(units, cora):
    x = demo.open_lab(cora.clone().update({"x": cora.x * units}), weight_decay=5e-3).x
    np.testing.assert_array_equal(x.toarray(), cora.x)


def test_ages_and_incomes_in_any_units(baselines):
    rng = np.random.default_rng(0)
    y = np.arange(900) % 3
    visits = rng.poisson(np.array([5, 8, 5])[y])
    x = np.c_[rng.normal(35 + 6 * y, 10), rng.normal(45_000 + 12_000 * y, 18_000), visits]
    edges = blocks(y, 8, 0.8)
    report, found = baselines(Data(x, edges, y=y), epochs=50)
    assert 55 < found[0] < 72 and found[1] > 92 and report["lesson"] == "edges help"
    other_units = baselines(Data(x * [12, 1e-3, 1e30], edges, y=y), epochs=50)[1]
    assert other_units == pytest.approx(found, abs=0.3)
    assert baselines(Data(x, edges, y=y), rescale=False, epochs=50)[1][1] < 60


def test_weights_count_in_any_unit_and_the_hints_ignore_them(baselines):
    data = weights_on_a_complete_graph(np.random.default_rng(0))
    first, _ = baselines(data, "ego2", epochs=5)
    second, _ = baselines(data.update({"edge_weight": data.edge_weight * 1e6}), "ego2", epochs=5)
    assert first["results"] == second["results"] and first["structure"]["homophily"] > 0.9
    assert not checked(data).columns(demo.LADDER[0]).any()  # all degrees are 149


def test_the_pilot_says_what_it_chose_and_keeps_what_the_caller_sets(baselines, capsys):
    report, _ = baselines(toy(), epochs=5)
    pilot = report["pilot"]
    best = max(row["val"] for row in pilot["tried"])
    chosen = next(row for row in pilot["tried"] if row["val"] >= best - 0.02)
    assert len(pilot["tried"]) == 6 and chosen["scaling"] == pilot["scaling"]
    assert chosen["weight_decay"] == pilot["weight_decay"] == report["settings"]["weight_decay"]
    assert f"chose weight decay {pilot['weight_decay']:g}" in prose(capsys.readouterr().out)
    report, _ = baselines(toy(), epochs=5, weight_decay=0.1)
    assert {row["weight_decay"] for row in report["pilot"]["tried"]} == {0.1}
    report, _ = baselines(toy(), epochs=5, rescale=False)
    assert {row["scaling"] for row in report["pilot"]["tried"]} == {"as given"}


def test_the_pilot_scores_the_mlp_and_the_gcn_alike():
    for row in demo.open_lab(toy(), epochs=20, rescale=False).graph.pilot["tried"]:
        decay = row["weight_decay"]
        lab = demo.open_lab(toy(), seeds=1, epochs=20, rescale=False, weight_decay=decay)
        mlp, gcn = (model.score("val") for model in demo.train_baselines(lab))
        assert mlp != gcn and row["val"] == pytest.approx((mlp + gcn) / 2)


@pytest.mark.parametrize("validation", [True, False])
def test_the_pilot_reads_no_test_label_and_ignores_the_seed(validation, baselines):
    nodes = torch.arange(120)
    test = nodes % 2 == 1
    train = nodes % 4 == 0 if validation else ~test
    data = toy().update({"train_mask": train, "test_mask": test})
    honest, _ = baselines(data, epochs=5)
    spoiled, _ = baselines(
        data.update({"y": torch.where(test, nodes % 3, data.y)}), epochs=5, seed=9
    )
    assert honest["pilot"]["tried"] and honest["pilot"] == spoiled["pilot"]


def test_the_random_split_tests_on_no_label_that_the_pilot_read():
    lab = demo.open_lab(toy(), epochs=1)
    assert len(lab.random.split.test) == 24 and not set(lab.random.split.test) & set(lab.split.val)


def test_features_as_given_must_be_trainable(tmp_path):
    with pytest.raises(ValueError, match="too large to train"):
        demo.run_lecture(toy().update({"x": toy().x * 1e30}), out_dir=tmp_path, rescale=False)


def test_features_that_say_nothing_teach_nothing(cora, baselines, capsys):
    report, _ = baselines(cora.update({"x": torch.ones(2708, 1)}), epochs=100)
    assert report["lesson"] == "nothing learned"
    assert claims(capsys.readouterr().out) == [{"nothing", "did not fit"}] * 2


@pytest.mark.parametrize("seed", range(4))
def test_noise_teaches_nothing_where_the_test_lacks_the_commonest_class(seed, baselines):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, 900, p=[0.5, 0.25, 0.25])
    test = (y > 0) & (np.arange(900) > 300)
    data = Data(rng.normal(size=(900, 8)), blocks(y, 6, 0, seed), y=y, test_mask=test)
    assert baselines(data, epochs=30)[0]["lesson"] == "nothing learned"


@pytest.mark.parametrize("placeholder", [0, 7])
def test_one_label_outside_the_masks_is_refused_and_both_cures_work(placeholder, cora):
    inside = cora.train_mask | cora.val_mask | cora.test_mask
    data = cora.clone().update({"y": torch.where(inside, cora.y, placeholder)})
    with pytest.raises(ValueError, match=f"1,068 nodes .* label {placeholder}.* -1 .* in a mask"):
        checked(data)
    assert checked(data.clone().update({"val_mask": data.val_mask | ~inside})).y.min() == 0
    graph = checked(data.update({"y": torch.where(inside, data.y, -1)}))
    assert len(graph.classes) == 7 and np.sum(graph.y < 0) == 1068


def test_a_sparse_column_keeps_200_apart_from_5000(baselines):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(4), [700, 300, 100, 100])
    column = np.array([0, 3, 200, 5000])[y] * rng.uniform(0.9, 1.1, 1200)
    data = Data(column[:, None], blocks(y, 8, 0.8), y=y)
    assert baselines(data)[0]["lesson"] != "edges help"
    scaled = demo.open_lab(data, epochs=1).x.toarray().ravel()
    assert all(scaled[y == c].max() < scaled[y == c + 1].min() for c in range(3))


def test_a_few_nodes_of_a_common_class_are_no_placeholders():
    nodes = torch.arange(120)
    masks = {"train_mask": nodes < 50, "test_mask": (nodes >= 50) & (nodes < 108)}
    assert checked(toy().update({"y": (nodes % 25 == 0).long(), **masks})).y.min() == 0


def test_a_class_that_training_lacks_is_named(baselines):
    data = toy().update({"train_mask": torch.arange(120) < 50})
    assert "'cat'" in baselines(data, epochs=2, class_names=["ant", "bee", "cat"])[0]["notes"][-2]


def test_two_test_nodes_decide_nothing(baselines):
    edges = torch.tensor([[0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3]])
    data = Data(torch.eye(6), edges, y=torch.arange(6) // 3, test_idx=[0, 3])
    assert set(verdicts(baselines(data, epochs=30)[0]).values()) == {"within noise"}


def test_the_karate_club_is_never_told_that_edges_make_no_difference(baselines, capsys):
    baselines(KarateClub(), seeds=5)
    assert "level" not in claims(capsys.readouterr().out)[0]


def test_minesweeper_is_scored_by_balanced_accuracy_and_has_no_hubs(real_graph, baselines, capsys):
    demo.LADDER[1:-1] = []
    report, found = baselines(
        real_graph("minesweeper"), "baselines,ladder", weight_decay=5e-3, epochs=80
    )
    assert found == pytest.approx([51, 66], abs=2.5) and report["lesson"] == "edges help"
    assert report["metric"] == "balanced accuracy"
    assert scores(report)["guess", "standard"] == [0.5] * 2
    assert not reasons(prose(capsys.readouterr().out)) & {
        "like coordinates",
        "a neighbour is evidence",
    }


@pytest.mark.parametrize(("common", "name"), [(80, "accuracy"), (81, "balanced accuracy")])
def test_over_two_thirds_is_imbalance(common, name, baselines, figures, capsys):
    data = toy().update({"y": (torch.arange(120) >= common).long()})
    assert baselines(data, "summary", epochs=2)[0]["metric"] == name
    assert figures["accuracy_summary.png"].axes[0].get_xlabel() == f"Test {name} (%)"
    assert f"Test {name}" in capsys.readouterr().out


def test_on_texas_edges_hurt(real_graph, baselines):
    report, (mlp, gcn) = baselines(real_graph("texas"), seeds=5)
    assert mlp > 72 and gcn < 62 and report["lesson"] == "edges hurt"


def test_on_the_airports_statistics_beat_the_gcn(real_graph, baselines, capsys):
    report, _ = baselines(real_graph("airports_usa"), "summary", epochs=100)
    assert verdicts(report)["pagerank", "gcn", "standard"] == "better"
    assert insights(capsys.readouterr().out)[-1].startswith("The statistics help")
