"""What the sections train and show."""

import re
from itertools import permutations

import numpy as np
import pytest
import torch
from helpers import (
    EVERYTHING,
    NO_PILOT,
    PICTURES,
    checked,
    fits_a_projector,
    prose,
    scores,
    toy,
)

import cora_demo_stepwise as demo

pytestmark = pytest.mark.usefixtures("figures")
GRAPH = checked(toy())


@pytest.fixture
def trained(monkeypatch, tmp_path):
    """Gives sections, and returns each model's result and its task for each seed."""
    train_each = demo.Lab.train_each

    def give(only, data=None, seeds=1, epochs=2, **settings):
        results, tasks = {}, {}

        def spy(lab, key, name, given, *others, **more):
            tasks[key, lab.name] = made = [task for _, task in zip(lab.seeds, given)]
            results[key, lab.name] = train_each(lab, key, name, made, *others, **more)
            return results[key, lab.name]

        monkeypatch.setattr(demo.Lab, "train_each", spy)
        demo.run_lecture(data or toy(), only, seeds, tmp_path, epochs=epochs, **NO_PILOT | settings)
        return results, tasks

    return give


def test_every_section_has_its_header_narration_and_insight(tmp_path, capsys, figures):
    demo.run_lecture(toy(), EVERYTHING, 2, tmp_path, epochs=20)
    said = capsys.readouterr().out
    _, *sections = re.split("^== ", said, flags=re.MULTILINE)
    assert [section.split(":")[0] for section in sections] == EVERYTHING
    assert all("\nNarration: " in section for section in sections)
    assert sum("\nInsight: " not in section for section in sections) == 1  # the hidden space
    _, *rungs = sections[2].split("-- Extra feature")
    assert len(rungs) == len(demo.LADDER)
    assert all(re.search(r"(?s)Narration: .*minus MLP\n.* \[.*\nInsight: ", rung) for rung in rungs)
    assert fits_a_projector(said) and list(figures) == PICTURES
    own = said.split("-- A graph is")[1]
    assert not re.search(r"\b(papers?|words?|topics?|citations?|cora|nan)\b", own, re.IGNORECASE)
    private = (
        r"\b(hears?|heard|listen\w*|loud\w*|quiet|volume|luck|twins?|hints?|strangers?|leads?)\b"
    )
    assert not re.search(private, said, re.IGNORECASE)


def test_each_short_name_is_spelled_out_where_it_is_taught(tmp_path, capsys):
    demo.run_lecture(toy(), "baselines,ladder,sgc", 1, tmp_path, epochs=1)
    said = prose(capsys.readouterr().out)
    assert all(f"({name})" in said for name in ("MLP", "GCN", "LPE", "SGC"))


@pytest.mark.parametrize(
    ("inside", "across", "lesson"),
    [(0.1, 0.002, "edges help"), (0.015, 0.025, "edges hurt"), (0, 0, "no clear difference")],
)
def test_the_lesson_flips_with_the_graph(inside, across, lesson, tmp_path):
    report = demo.run_lecture(toy(inside, across, 100), "baselines", 3, tmp_path, epochs=30)
    assert report["lesson"] == lesson


def test_there_is_no_lesson_before_the_baselines_have_run(tmp_path):
    assert "lesson" not in demo.run_lecture(toy(), "overview", out_dir=tmp_path, epochs=1)


def test_each_model_trains_once_and_alike_whichever_sections_run(tmp_path, monkeypatch):
    def give(only):
        return scores(demo.run_lecture(toy(), only, 1, tmp_path, epochs=8, **NO_PILOT))

    calls = []
    monkeypatch.setattr(demo.Task, "may_be_short", lambda *_: True)
    train = demo.train
    monkeypatch.setattr(demo, "train", lambda *args: calls.append(1) or train(*args))
    whole = give(EVERYTHING)
    untrained = ("guess", "lpe8_short", "labels", "mlp_late", "gcn_bare", "mlp_mixed")
    assert len(calls) == sum(not key.startswith(untrained) for key, _ in whole)
    for section in EVERYTHING[1:]:
        part = give(section)
        assert part and part.items() <= whole.items()


def test_the_report_compares_every_pair_both_ways_whatever_was_said(made_up):
    _, report = made_up("labels", {"labels": 0.9, "mlp": 0.4}, toy(size=100))
    found = {(c["key"], c["against"]): c for c in report["comparisons"]}
    assert set(found) == set(permutations(["mlp", "gcn", "labels", "guess"], 2))
    forth, back = found["labels", "mlp"], found["mlp", "labels"]
    assert (forth["verdict"], back["verdict"]) == ("better", "worse")
    assert (back["delta"], back["low"]) == (-forth["delta"], -forth["high"])


def test_a_seeds_result_does_not_depend_on_the_other_seeds(trained):
    data = toy(0.05, 0.04).update({"train_idx": GRAPH.split.train, "test_idx": GRAPH.split.test})
    many, _ = trained("recap,few_labels,rewire", data, seeds=3, epochs=4)
    one, _ = trained("recap,few_labels,rewire", data, seeds=1, epochs=4, seed=2)
    for key in [
        ("gcn", "standard"),
        ("noise", "standard"),
        ("rewire50", "standard"),
        ("gcn_5", "few"),
    ]:
        assert len(np.unique(many[key].predictions, axis=0)) == 3
        np.testing.assert_array_equal(many[key].predictions[2:], one[key].predictions)


@pytest.mark.parametrize("split", ["standard", "random"])
def test_no_validation_or_test_label_changes_what_a_model_learns(split, trained):
    sections = [name for name in EVERYTHING if name != "few_labels"]
    data = toy().update({f"{part}_idx": nodes for part, nodes in GRAPH.split._asdict().items()})
    honest, _ = trained(sections, data, epochs=8)
    known = np.isin(np.arange(120), honest["mlp", split].lab.split.train)
    data.y = torch.where(torch.tensor(known), data.y, (data.y + 1) % 3)
    spoiled, _ = trained(sections, data, epochs=8)
    for key in (key for key in honest if key[1] == split):
        np.testing.assert_array_equal(honest[key].predictions, spoiled[key].predictions)


def test_rungs_add_to_the_one_below_and_leave_the_features_alone(trained):
    _, tasks = trained("ladder,lpe32,sgc,each_alone")
    given = {key: task.whole for (key, split), (task,) in tasks.items() if split == "standard"}
    below = toy().x
    rungs = {"degree": 1, "clustering": 1, "kcore": 1, "pagerank": 1, "lpe8": 8, "lpe32": 24}
    for key, added in rungs.items():
        x, a = given[key]
        assert x[:, :-added].equal(below) and a.equal(torch.eye(120))
        np.testing.assert_allclose(x[:, -added:].numpy().std(axis=0), 1, rtol=1e-5)
        assert given[f"{key}_alone"][0].equal(x[:, -(32 if key == "lpe32" else added) :])
        below = x
    x, a = given["gcn"]
    torch.testing.assert_close(given["sgc"][0], a @ a @ x)
    assert given["sgc"][1].equal(torch.eye(120))
    raw, smoothed = given["x_sgc"][0].chunk(2, dim=1)
    assert raw.equal(x) and raw.norm().allclose(smoothed.norm())


def test_the_bad_edges_are_those_that_the_gcn_got(trained):
    _, tasks = trained("baselines,sgc", seeds=2)
    keys = ("rewire100", "sgc_rewired", "x_sgc_rewired")
    for gcn, simple, both in zip(*(tasks[key, "standard"] for key in keys), strict=True):
        x, a = gcn.whole
        torch.testing.assert_close(simple.whole[0], a @ a @ x)
        raw, smoothed = both.whole[0].chunk(2, dim=1)
        assert raw.equal(x) and simple.a is both.a is None
        torch.testing.assert_close(smoothed, a @ a @ x * x.norm() / (a @ a @ x).norm())


def test_each_seed_draws_its_own_noise_rewiring_and_labels(trained):
    _, tasks = trained("recap,few_labels,rewire", seeds=2)
    for key, which in (("noise", 0), ("rewire50", 1)):
        first, second = tasks[key, "standard"]
        assert not first.whole[which].equal(second.whole[which])
    assert tasks["noise", "standard"][0].whole[0].shape == (120, 6 + 4)  # as the four statistics
    first, second = (task.split for task in tasks["gcn_5", "few"])
    assert set(first.train) != set(second.train) and not set(first.train) & set(first.test)
    assert np.bincount(GRAPH.y[first.train]).tolist() == [5, 5, 5]
    np.testing.assert_array_equal(first.test, GRAPH.split.test)
    np.testing.assert_array_equal(first.train, tasks["mlp_5", "few"][0].split.train)


def test_few_labels_goes_as_far_as_the_graph_allows(tmp_path):
    report = demo.run_lecture(toy(size=25), "few_labels", 1, tmp_path, epochs=2)
    found = {key for key, split in scores(report) if split == "few" and key != "guess"}
    assert found == {f"{model}_{n}" for model in ("mlp", "gcn") for n in (1, 2, 5, 10)}


def test_late_edges_go_into_the_trained_mlp(trained):
    results, tasks = trained("late_edges", epochs=20)
    mlp = results["mlp", "standard"]
    network = mlp.runs[0].network
    x, a = (given.detach() for given in tasks["gcn", "standard"][0].whole)
    (first,) = network.hidden_layers
    expected = network.last_layer(a @ (a @ x @ first.w + first.b).relu()).argmax(dim=1)
    np.testing.assert_array_equal(mlp.lab.results["mlp_late", "standard"].predictions[0], expected)
    for hops in (0, 1, 16):
        mixed = np.linalg.matrix_power(a.double().numpy(), hops) @ mlp.runs[0].beliefs
        found = mlp.lab.results[f"mlp_mixed_{hops}", "standard"].predictions[0]
        np.testing.assert_array_equal(found, mixed.argmax(axis=1))
    network = results["gcn", "standard"].runs[0].network
    bare = mlp.lab.results["gcn_bare", "standard"].predictions[0]
    np.testing.assert_array_equal(bare, network(x, torch.eye(120)).argmax(dim=1))


def test_a_rung_after_lpe_is_one_of_all_the_hints(trained):
    demo.LADDER.append(demo.Hint("last", "last", demo.two_hop_count, "a count"))
    _, tasks = trained("more_labels")
    widths = {key: task.whole[0].shape[1] for key, (task,) in tasks.items()}
    assert widths["lpe32", "random"] == widths["last", "random"] + 24 == 6 + 4 + 32 + 1


def test_a_hint_of_16_columns_is_used_whole(trained):
    columns = np.random.default_rng(0).normal(size=(120, 16))
    demo.LADDER.insert(0, demo.Hint("wide", "wide", lambda g: columns, "sixteen things"))
    _, tasks = trained("ladder")
    wanted = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    np.testing.assert_allclose(tasks["wide", "standard"][0].whole[0][:, 6:], wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("hint", "cause"),
    [
        (demo.Hint("nan", "mine", lambda g: np.full(len(g), np.nan), "a gap"), "'nan' must give"),
        (demo.Hint("short", "mine", lambda g: np.ones(7), "a count"), "each node a number"),
    ],
)
def test_a_bad_hint_is_named(hint, cause, tmp_path):
    demo.LADDER.insert(0, hint)
    with pytest.raises(ValueError, match=cause):
        demo.run_lecture(toy(), "ladder", 1, tmp_path, epochs=1)


def example(said):
    return int(re.search(r"One example: node (\d+)", said)[1])


def test_the_example_is_a_node_that_its_neighbours_correct(trained, capsys):
    results, _ = trained("baselines", epochs=30)
    said = prose(capsys.readouterr().out)
    node = example(said)
    mlp, gcn = (results[key, "standard"].runs[0] for key in ("mlp", "gcn"))
    truth = GRAPH.y[node]
    assert node in GRAPH.split.test and mlp.predictions[node] != gcn.predictions[node] == truth
    assert np.mean(mlp.predictions[GRAPH.a[[node]].indices] == truth) > 0.5
    assert f"says {gcn.beliefs[node, truth]:.0%} class {truth}." in said


def test_its_table_and_its_activations_are_the_models_own(trained, capsys, tmp_path):
    results, _ = trained("baselines,hidden_space", epochs=30, node=7)
    said = prose(capsys.readouterr().out)
    beliefs = results["mlp", "standard"].runs[0].beliefs
    d = GRAPH.a.sum(axis=1) + 1
    rows = re.findall(r"(\d+) +(\d+%) class (\d)", said.split("the MLP says", 1)[1])
    assert example(said) == 7 and len(rows) == min(5, d[7])
    for v, *row in rows:
        assert row == [f"{beliefs[int(v)].max():.0%}", f"{beliefs[int(v)].argmax()}"]
    (layer,) = results["gcn", "standard"].runs[0].network.hidden_layers
    mix = torch.tensor(demo.a_hat(GRAPH.a).toarray())
    h = mix @ (mix @ toy().x @ layer.w + layer.b).relu()
    (deck,) = (path.read_text("utf-8") for path in tmp_path.glob("*.html"))
    activations, table = re.search(r'class="grid">(.*?)</figure>(.*?)</table>', deck).groups()
    shown = re.findall(r'(?:">|up to )(\d+(?:\.\d+)?)', activations)
    assert [*map(float, shown)] == pytest.approx([*h[7, :8].tolist(), h[7].sum().item()], abs=0.006)
    assert "The first 8 activations. All 64 add up" in activations
    output = results["gcn", "standard"].runs[0].beliefs[7]
    wanted = {f"class {c}": p for c, p in enumerate(output)} | {"all 3, before rounding": 1}
    rows = re.findall(r"<td>([^<]*)</td><td>([\d.]+)<", table)
    assert {name: float(p) for name, p in rows} == pytest.approx(wanted, abs=0.006)


def test_where_edges_hurt_the_example_is_a_node_that_they_harm(made_up):
    right = np.arange(600) % 2
    said, report = made_up("baselines", {"mlp": 0.9, "gcn": right}, toy(size=200))
    assert report["lesson"] == "edges hurt" and not right[example(said)]


def test_a_large_graph_gets_a_lower_bound_for_its_diameter(made_up):
    said, report = made_up("overview", {}, toy(0.002, 0.001, 1500))
    assert not report["structure"]["diameter_exact"] and "is at least" in prose(said)


def test_the_lesson_holds_on_the_synthetic_graph(tmp_path):
    report = demo.run_lecture("synthetic", "summary", 2, tmp_path, epochs=100)
    found = {
        key: np.mean(test) for (key, split), test in scores(report).items() if split == "standard"
    }
    assert report["lesson"] == "edges help"
    assert found["pagerank"] + 0.05 < found["lpe8"] < found["lpe32"] < found["sgc"] + 0.03
