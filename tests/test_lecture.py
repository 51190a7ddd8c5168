"""What the sections say and train, on graphs where edges help and where they hurt."""

import re

import numpy as np
import pytest
from helpers import checked, fits_a_projector, prose, scores, toy, verdicts

import cora_demo_stepwise as demo


def test_every_section_has_its_header_narration_and_insight(tmp_path, capsys):
    demo.run_lecture(toy(), list(demo.SECTIONS), 2, tmp_path, epochs=5)
    said = capsys.readouterr().out
    sections = re.split("^== ", said, flags=re.MULTILINE)[1:]
    assert [section.split(":")[0] for section in sections] == list(demo.SECTIONS)
    assert all("\nNarration: " in section and "\nInsight: " in section for section in sections)
    assert sections[2].count("Narration:") == sections[2].count("Insight:") == len(demo.LADDER)
    assert fits_a_projector(said)
    assert not re.search(r"\b(papers?|words?|topics?|cora|nan)\b", said, re.IGNORECASE)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(demo.FIGURES)


@pytest.mark.parametrize(
    ("inside", "across", "verdict", "true", "false"),
    [
        (0.1, 0.002, "better", ["above chance", "they help", "Edges matter"], ["edges hurts"]),
        (0.015, 0.025, "worse", ["below chance", "they hurt", "no clear lead"], ["Edges matter"]),
        (0, 0, "within noise", ["undefined", "No clear winner"], ["better", "worse", "helps"]),
    ],
)
def test_the_narration_flips_with_the_graph(inside, across, verdict, true, false, tmp_path, capsys):
    report = demo.run_lecture(toy(inside, across, 100), None, 2, tmp_path, epochs=30)
    said = prose(capsys.readouterr().out)
    assert verdicts(report)["gcn", "mlp", "standard"] == verdict
    assert [words for words in true if words not in said] == []
    if verdict == "within noise":  # only the controls can differ where there are no edges
        said = said[said.index("Four takeaways") :]
    assert [words for words in false if words in said] == []
    assert ("gap to the GCN closed" in said) == (verdict == "better")


@pytest.mark.parametrize(
    ("section", "key", "other", "up", "down"),
    [
        ("ladder", "degree", "mlp", "rung does better", "rung does worse"),
        ("recap", "noise", "pagerank", "less useful than random", "more useful than random"),
        ("recap", "zscored_words", "mlp", "features gains", "features costs"),
        ("lpe32", "lpe32", "lpe8", "does better than LPE 8 on both", "does worse than LPE 8 on"),
        ("sgc", "x_sgc", "sgc", "better than smoothing alone", "worse than smoothing alone"),
        ("ego2", "ego2", "mlp", "does better than the plain", "does worse than the plain"),
        ("rewire", "rewire50", "mlp", "never clearly below", "trails the MLP at 50%"),
        ("rewire", "rewire100", "gcn", "Random edges win", "Not just any edges"),
        ("summary", "sgc", "mlp", "(SGC) helps", "(SGC) hurts"),
    ],
)
def test_sentences_follow_planted_results(section, key, other, up, down, tmp_path, capsys):
    graph = checked(toy(size=100))
    for right, wanted, unwanted in ((0.95, up, down), (0.05, down, up)):
        lecture = demo.Lecture(graph, demo.Settings(), demo.Narrator(tmp_path))
        for name in lecture.models:
            correct = np.random.default_rng(0).random((2, 300)) < (right if name == key else 0.5)
            guesses = np.where(correct, graph.y, (graph.y + 1) % 3)
            for split, parts in lecture.splits.items():
                lecture.results[name, split] = demo.Result(guesses, graph.y, parts, {50: guesses})
        demo.give_lecture(lecture, [section])
        said = prose(capsys.readouterr().out)
        said = said.split("Narration:")[1] if section == "ladder" else said
        assert wanted in said and unwanted not in said
        assert any({key, other} == set(pair[:2]) for pair in lecture.comparisons)


def test_each_model_trains_once_and_alike_whichever_sections_run(tmp_path, monkeypatch):
    calls, train = [], demo.train
    monkeypatch.setattr(demo, "train", lambda *args: calls.append(1) or train(*args))
    whole = scores(demo.run_lecture(toy(), list(demo.SECTIONS), 2, tmp_path, epochs=8))
    assert len(calls) == len(whole) - len(["lpe8_short", "labels"])
    for section in list(demo.SECTIONS)[1:]:
        part = scores(demo.run_lecture(toy(), [section], 2, tmp_path, epochs=8))
        assert part and part.items() <= whole.items()


def test_no_validation_or_test_label_changes_a_prediction(tmp_path):
    graph = checked(toy())
    for split in ("standard", "random"):
        parts = demo.Lecture(graph, demo.Settings(), None).splits[split]
        held_out, spoiled = np.r_[parts.val, parts.test], graph.y.copy()
        spoiled[held_out] = (spoiled[held_out] + 1) % 3
        runs = []
        for y in (graph.y, spoiled):
            settings = demo.Settings(seeds=1, epochs=8)
            lecture = demo.Lecture(graph._replace(y=y), settings, demo.Narrator(tmp_path))
            demo.give_lecture(lecture, ["summary", "ego2", "rewire", "labels"])
            runs.append([r.predictions for (_, s), r in lecture.results.items() if s == split])
        np.testing.assert_array_equal(*runs)


def test_rungs_add_to_the_one_below_and_leave_the_features_alone():
    lecture = demo.Lecture(checked(toy()), demo.Settings(), None)
    below = lecture.graph.x.toarray()
    rungs = {"degree": 1, "clustering": 1, "kcore": 1, "pagerank": 1, "lpe8": 8, "lpe32": 24}
    for key, added in rungs.items():
        x = lecture.models[key].x().toarray()
        np.testing.assert_array_equal(x[:, :-added], below)
        np.testing.assert_allclose(x[:, -added:].std(axis=0), 1, rtol=1e-5)
        below = x
    raw, smoothed = np.hsplit(lecture.models["x_sgc"].x().toarray(), 2)
    assert np.linalg.norm(raw) == pytest.approx(np.linalg.norm(smoothed), rel=1e-5)


def test_the_worked_node_is_one_that_the_edges_rescue(tmp_path, capsys):
    graph = checked(toy())
    lecture = demo.Lecture(graph, demo.Settings(epochs=30), demo.Narrator(tmp_path))
    node = demo.worked_example(lecture, lecture.narrator, graph.terms)
    mlp, gcn = (lecture.result(key).predictions[0, node] for key in ("mlp", "gcn"))
    assert node in graph.split.test and mlp != gcn == graph.y[node]
    d = graph.a[[node]].nnz
    assert f"itself degree {d} weight {1 / (d + 1):.2f}" in prose(capsys.readouterr().out)


def test_a_large_graph_gets_a_lower_bound_for_its_diameter(tmp_path, capsys):
    data = toy(0.002, 0.001, 1500)
    assert not demo.run_lecture(data, ["overview"], 1, tmp_path)["structure"]["diameter_exact"]
    assert "a lower bound" in capsys.readouterr().out


def test_the_lesson_holds_on_the_synthetic_graph(tmp_path):
    lecture = demo.Lecture(demo.synthetic(), demo.Settings(seeds=2), demo.Narrator(tmp_path))
    for key, against in [("gcn", "mlp"), ("lpe8", "pagerank"), ("lpe32", "lpe8"), ("sgc", "lpe8")]:
        assert lecture.versus(key, against).verdict == "better"
