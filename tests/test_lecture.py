"""What the sections train and show."""

import re

import numpy as np
import pytest
import torch
from helpers import checked, fits_a_projector, made_up, prose, scores, toy

import cora_demo_stepwise as demo

pytestmark = pytest.mark.usefixtures("figures")


def test_every_section_has_its_header_narration_and_insight(tmp_path, capsys, figures):
    demo.run_lecture(toy(), list(demo.SECTIONS), 2, tmp_path, epochs=20)
    said = capsys.readouterr().out
    opening, *sections = re.split("^== ", said, flags=re.MULTILINE)
    assert [section.split(":")[0] for section in sections] == list(demo.SECTIONS)
    assert all("\nNarration: " in section and "\nInsight: " in section for section in sections)
    assert sections[2].count("Narration:") == sections[2].count("Insight:") == len(demo.LADDER)
    assert fits_a_projector(said) and list(figures) == demo.FIGURES
    assert not re.search(r"\b(papers?|words?|topics?|citations?|cora|nan)\b", said, re.IGNORECASE)
    assert re.search(
        "MLP +multi-layer.*GCN +graph conv.*LPE +Laplacian.*SGC +simple", opening, re.S
    )
    assert re.match(r"(?s)((?!A-hat).)*MLP +H <- [^\n]*\n +GCN +H <- ReLU\(A-hat", said)


@pytest.mark.parametrize(
    ("inside", "across", "lesson"),
    [(0.1, 0.002, "edges help"), (0.015, 0.025, "edges hurt"), (0, 0, "no clear difference")],
)
def test_the_lesson_flips_with_the_graph(inside, across, lesson, tmp_path):
    report = demo.run_lecture(toy(inside, across, 100), "baselines", 3, tmp_path, epochs=30)
    assert report["lesson"] == lesson


def test_there_is_no_lesson_before_the_baselines_have_run(tmp_path):
    assert "lesson" not in demo.run_lecture(toy(), "overview", out_dir=tmp_path)


def test_each_model_trains_once_and_alike_whichever_sections_run(tmp_path, monkeypatch):
    calls = []
    train = demo.train
    monkeypatch.setattr(demo, "train", lambda *args: calls.append(1) or train(*args))
    whole = scores(demo.run_lecture(toy(), list(demo.SECTIONS), 1, tmp_path, epochs=8))
    untrained = ["guess", "lpe8_early", "lpe8_short", "labels", "mlp_late"]
    assert len(calls) == sum(key not in untrained for key, _ in whole)
    for section in list(demo.SECTIONS)[1:]:
        part = scores(demo.run_lecture(toy(), [section], 1, tmp_path, epochs=8))
        assert part and part.items() <= whole.items()
    for key, split in whole:  # nor does a model need any section
        lecture = demo.Lecture(checked(toy()), demo.Settings(1, epochs=8), demo.Narrator(tmp_path))
        assert lecture.result(key, split).accuracy().tolist() == whole[key, split]


@pytest.mark.parametrize("split", ["standard", "random"])
def test_no_validation_or_test_label_changes_what_a_model_learns(split, tmp_path):
    graph = checked(toy())
    held_out = demo.Lecture(graph, demo.Settings(), None).splits[split].held_out
    spoiled = graph.y.copy()
    spoiled[held_out] = (spoiled[held_out] + 1) % 3
    runs = []
    for y in (graph.y, spoiled):
        settings = demo.Settings(seeds=1, epochs=8)
        lecture = demo.Lecture(graph._replace(y=y), settings, demo.Narrator(tmp_path))
        demo.give_lecture(lecture, [name for name in demo.SECTIONS if name != "few_labels"])
        learned = [r for (key, s), r in lecture.results.items() if s == split and key != "guess"]
        runs.append([result.runs[0].predictions for result in learned])
    np.testing.assert_array_equal(*runs)


def given(key, seed=0):
    """What a model hands to Lecture.learn: X, A and the split."""
    lecture = demo.Lecture(checked(toy()), demo.Settings(), None)
    lecture.learn = lambda trial, x, a=None, split=None, **others: (x, a, split)
    return demo.by_key(demo.catalogue(lecture))[key].run(demo.Trial("standard", seed, print))


def test_rungs_add_to_the_one_below_and_leave_the_features_alone():
    below = given("mlp")[0].toarray()
    rungs = {"degree": 1, "clustering": 1, "kcore": 1, "pagerank": 1, "lpe8": 8, "lpe32": 24}
    for key, added in rungs.items():
        x = given(key)[0].toarray()
        np.testing.assert_array_equal(x[:, :-added], below)
        np.testing.assert_allclose(x[:, -added:].std(axis=0), 1, rtol=1e-5)
        alone = given(f"{key}_alone")[0]
        np.testing.assert_array_equal(alone, x[:, -(32 if key == "lpe32" else added) :])
        below = x
    raw, smoothed = np.hsplit(given("x_sgc")[0].toarray(), 2)
    assert np.linalg.norm(raw) == pytest.approx(np.linalg.norm(smoothed), rel=1e-5)


def test_each_seed_draws_its_own_noise_rewiring_and_labels():
    assert (given("noise", 0)[0] != given("noise", 1)[0]).nnz
    assert (given("rewire50", 0)[1] != given("rewire50", 1)[1]).nnz
    first, second = (given("gcn_5", seed)[2] for seed in (0, 1))
    graph = checked(toy())
    assert set(first.train) != set(second.train) and not set(first.train) & set(first.test)
    assert np.bincount(graph.y[first.train]).tolist() == [5, 5, 5]
    np.testing.assert_array_equal(first.test, graph.split.test)
    np.testing.assert_array_equal(first.train, given("mlp_5", 0)[2].train)


def test_few_labels_goes_as_far_as_the_graph_allows(tmp_path):
    report = demo.run_lecture(toy(size=25), "few_labels", 1, tmp_path, epochs=2)
    found = {key for key, split in scores(report) if split == "few" and key != "guess"}
    assert found == {f"{model}_{n}" for model in ("mlp", "gcn") for n in (1, 2, 5, 10)}


def test_late_edges_go_into_the_trained_mlp(tmp_path):
    graph = checked(toy())
    lecture = demo.Lecture(graph, demo.Settings(1, epochs=20), demo.Narrator(tmp_path))
    first, second = lecture.result("mlp").runs[0].network.layers
    x, a = (torch.tensor(m.toarray()) for m in (graph.x, demo.a_hat(graph.a)))
    expected = second(a @ first(a @ x).relu()).argmax(dim=1)
    np.testing.assert_array_equal(lecture.result("mlp_late").runs[0].predictions, expected)


def test_a_rung_after_lpe_is_one_of_all_the_hints(tmp_path):
    demo.LADDER.append(demo.Hint("last", "last", demo.two_hop_count, "a count"))
    report = demo.run_lecture(toy(), None, 1, tmp_path, epochs=4)
    assert {("last", "random"), ("last_short", "random")} <= set(scores(report))
    assert given("lpe32")[0].shape[1] == given("last")[0].shape[1] + 24 == 6 + 4 + 32 + 1


def test_a_hint_cannot_take_a_key_that_is_in_use():
    demo.LADDER.insert(1, demo.Hint("sgc", "mine", demo.degree, "a count"))
    with pytest.raises(ValueError, match="'sgc' is already in use"):
        demo.Lecture(checked(toy()), demo.Settings(), None)


def test_the_worked_node_is_one_that_the_edges_rescue(tmp_path, capsys):
    graph = checked(toy())
    lecture = demo.Lecture(graph, demo.Settings(1, epochs=30), demo.Narrator(tmp_path))
    node = demo.worked_example(lecture, lecture.narrator, graph.terms)
    mlp, gcn = (lecture.result(key).runs[0].predictions[node] for key in ("mlp", "gcn"))
    assert node in graph.split.test and mlp != gcn == graph.y[node]
    said = prose(capsys.readouterr().out)
    d = graph.a[[node]].nnz
    assert f"itself degree {d} weight {1 / (d + 1):.2f}" in said
    assert f"MLP says class {mlp}." in said and f"class, says class {gcn}." in said


def test_the_worked_node_can_be_picked(tmp_path, capsys):
    demo.give_lecture(made_up(tmp_path, {}, node=0), ["baselines"])
    assert "Take node 0." in capsys.readouterr().out


def test_a_large_graph_gets_a_lower_bound_for_its_diameter(tmp_path, capsys):
    data = toy(0.002, 0.001, 1500)
    assert not demo.run_lecture(data, ["overview"], 1, tmp_path)["structure"]["diameter_exact"]
    assert "a lower bound" in capsys.readouterr().out


def test_the_lesson_holds_on_the_synthetic_graph(tmp_path):
    lecture = demo.Lecture(demo.synthetic(), demo.Settings(seeds=3), demo.Narrator(tmp_path))
    for key, against in [("gcn", "mlp"), ("lpe8", "pagerank"), ("lpe32", "lpe8"), ("sgc", "lpe8")]:
        assert lecture.versus(key, against).verdict == "better"
