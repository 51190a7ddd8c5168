"""The lecture as it is given with --pause."""

import io
import json
import re
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import NO_PILOT, prose, toy
from live import ANSWER, PROMPT, QUESTION, first, number, posix, replies, too_full

import cora_demo_stepwise as demo


@pytest.mark.parametrize("name", ["Cora", "CiteSeer"])
def test_each_step_has_a_screen_that_fits_with_its_title(name, room, real_data, tmp_path):
    options = ["--all", "--seeds=2", "--epochs=25", f"--data-dir={real_data(name)}"]
    options += ["--pause", f"--dataset={name}", f"--out-dir={tmp_path}"]
    cover, *screens = room(lambda: demo.main(options))
    (deck,) = (path.read_text("utf-8") for path in tmp_path.glob("*.html"))
    assert 1 + len(screens) == deck.count("<section") + deck.count('class="question"')
    pages = [number(screen) for screen in [cover, *screens]]
    for n, slide in enumerate(deck.split("<section")[1:], 1):
        assert pages.count(n) == 1 + slide.count('class="question"')
    assert too_full([cover, *screens]) == [] and "\n-- " not in cover
    assert all(re.match(r"(== .*\n)?-- ", s) and s.count("\n-- ") <= 1 for s in screens)
    assert "On your own graph" in screens[-1] and "Saved" not in "".join(screens)
    pictures = sorted(path.name for path in tmp_path.glob("*/*.png"))
    assert sorted([name for _, name in room.viewed] + ["accuracy_summary.png"]) == pictures
    assert all(name in screens[n - 1] for n, name in room.viewed)
    assert all(room.output.split("q quits]")[-1].count(name) for name in pictures)
    assert "hops=64" in screens[first(screens, "After 256 rounds")]
    assert all("[ ] marks" in s for s in [cover, *screens] if re.search(r"\[\d+\]", s))


def test_no_sentence_is_repeated_for_each_view_of_a_map(made_up):
    said, _ = made_up("ladder", {}, toy())
    assert prose(said).count("follow the classes most") == 1


def test_a_transcript_is_plain_and_never_reads_the_keyboard(room, lecture):
    assert room(lecture(pause=False)) == room.viewed == []
    assert "\033" not in room.output and "Predict" not in room.output


@pytest.mark.parametrize("typed", ["?", "y", "n", "81", "\033[6~y", "layers=3", "dropout=0"])
def test_only_enter_reveals_an_answer(typed, room, lecture):
    screens = room(lecture(), {QUESTION: [typed]})
    asked = first(screens, QUESTION)
    assert first(screens, ANSWER) == asked + 2 and "tries a setting" not in screens[asked + 1]
    (reply,) = replies(screens[asked + 1])
    assert "\n" not in reply and not re.search(r"\d", reply)
    assert "layers=3 tries a setting" in screens[asked + 2]


def test_b_goes_back_and_enter_comes_forward_to_the_open_question(room, lecture):
    screens = room(lecture("overview,baselines"), {"Predict: Average": ["b", " B", "", ""]})
    n = first(screens, "Predict: Average")
    screens = [re.sub(".*click back.*\n", "", screen) for screen in screens]
    assert screens[n + 1 : n + 5] == [screens[n + step] for step in (-1, -2, -1, 0)]
    assert [step - n for step, name in room.viewed if name == "graph.png"] == [-1, 1, 3]


def test_the_room_predicts_from_the_chart_so_far(room, lecture):
    screens = room(lecture("sgc"))
    assert [(s.count("+ LPE 8"), "\n  SGC " in s) for s in screens[1:3]] == [(1, False), (1, True)]


def test_b_stops_at_the_cover(room, lecture):
    screens = room(lecture("ego2"), {"WHY EDGES": ["b", "b"]})
    assert screens[0] == screens[1] == screens[2] != screens[3]


def test_a_picture_waits_for_the_answer_to_the_question_before_it(room, lecture):
    def mine(lab, say, t):
        say.ask("Well?")
        say.figure("answer.png", demo.canvas("The answer"))

    screens = room(lecture([mine]), {"Well?": ["?"]})
    assert room.viewed == [(first(screens, "-- The answer"), "answer.png")]


def test_an_experiment_gives_the_scores_of_a_lecture_with_that_setting(room, lecture):
    tried = {"layers": 3, "dropout": 0.2, "weight_decay": 1e-3, "hops": 8}
    typing = {ANSWER: ["layers=3", "Dropout = .2", "weight_decay=1e-3"], "SGC minus": ["hops=8"]}
    screens = room(lecture("baselines,sgc"), typing)
    before = room.result
    shown = replies(screens[first(screens, ANSWER) + 3])
    shown += replies(screens[first(screens, "SGC minus") + 1])
    for (name, value), reply in zip(tried.items(), shown, strict=True):
        lab = demo.open_lab(toy(), **{"seeds": 2, "epochs": 30} | NO_PILOT)
        other = demo.open_lab(toy(), **{"seeds": 2, "epochs": 30} | NO_PILOT | {name: value})
        train = (lambda on: [demo.train_sgc(on)]) if name == "hops" else demo.train_baselines
        assert f"{name}={value} in place of {before['settings'][name]}" in reply
        assert f"standard split of {len(lab.split.train)} labels" in prose(reply)
        for old, new in zip(train(lab), train(other)):
            scores = [demo.percent(model.accuracy()).replace("±", "+/-") for model in (old, new)]
            assert f"{new.name} {scores[0]} {scores[1]} {new.against(old)}" in prose(reply)


def test_an_experiment_leaves_no_trace(room, lecture):
    room(lecture("baselines,sgc", "tried"), {ANSWER: ["width=8"], "SGC minus": ["hops=3"]})
    tried = room.result
    plain = lecture("baselines,sgc", "plain", pause=False)()
    assert Path(tried.pop("slides")).read_bytes() == Path(plain.pop("slides")).read_bytes()
    assert tried == plain


def test_a_line_that_is_not_wholly_understood_gets_one_line(room, lecture):
    unknown = ["epochs=1,000", "layers=", "layers=three", "seeds=1", "layers=3 wide=8", "exit()"]
    unknown += ["layers=2.5", "epochs=1 000", "layers", "layers=3 layers=4", "dropout=0,5", ","]
    refused = ["layers=0", "dropout=1", "dropout=nan", "hops=16", "learning_rate=1e300"]
    screens = room(lecture(), {ANSWER: unknown + refused})
    said = replies(screens[first(screens, ANSWER) + len(unknown + refused)])
    (help_line,) = set(said[: len(unknown)])
    assert "\n" not in help_line and all(name in help_line for name in demo.TRIALS)
    causes = ["layers must", "below 1", "a number", "SGC's score. For now, try layers=3", "NaN"]
    assert all(cause in reply for cause, reply in zip(causes, said[len(unknown) :], strict=True))


def test_a_model_that_did_not_fit_is_said_not_to_have(room, lecture):
    screens = room(lecture(), {ANSWER: ["learning_rate=1e-6", "epochs=400"]})
    unfitted, fitted = replies(screens[first(screens, ANSWER) + 2])
    assert '"MLP" did not fit' in unfitted and 'Nor did "GCN"' in prose(unfitted)
    assert '"MLP" did not fit' not in fitted


@posix
@pytest.mark.parametrize("typed", ["layers=3 width=8", " Layers = 3, width=8;"])
def test_several_settings_count_together(typed, lectern, lecture):
    live = lectern(lecture("labels"))
    live.go_on_to("Insight")
    (reply,) = replies(live.type(typed))
    assert "layers=3 in place of 2, width=8 in place of 64" in prose(reply)
    other = demo.open_lab(toy(), seeds=2, epochs=30, layers=3, width=8, **NO_PILOT)
    table, fits = reply.replace("+/-", "±").split("Training accuracy")
    for model in demo.train_baselines(other):
        assert demo.percent(model.accuracy()) in table
        assert f"{model.name} {demo.percent(model.accuracy('train'))}" in fits


@posix
def test_experiments_with_hops(lectern, lecture):
    live = lectern(lecture("sgc"))
    live.go_on_to("SGC minus")
    for line in ("hops=0", "hops=2", "hops=500", "hops=0 width=2", "hops=-1"):
        screen = live.type(line)
    none, same, many, narrow, negative = (r.replace("+/-", "±") for r in replies(screen))
    for reply, width in ((none, 64), (narrow, 2)):
        lab = demo.open_lab(toy(), seeds=2, epochs=30, width=width, **NO_PILOT)
        mlp, _ = demo.train_baselines(lab)
        assert re.findall(r"[\d.]+ ± [\d.]+", reply)[1] == demo.percent(mlp.accuracy())
    assert "in place of" not in same and "+0.0" in same and "0 or more" in negative
    assert float(re.search(r"now: SGC ([\d.]+)", many)[1]) < 90 and "did not fit" not in many


@posix
def test_a_random_splits_score_unlocks_no_experiment(lectern, lecture):
    live = lectern(lecture("more_labels"))
    assert "tries a setting" not in live.go_on_to("SGC minus GCN")
    for line in ("layers=3", "hops=3"):
        reply = replies(live.type(line))[-1]
        assert "once the room has seen" in reply and "For now" not in reply


@pytest.mark.parametrize("keyboard", [None, io.StringIO("\n")], ids=["closed", "short"])
def test_at_the_end_of_its_input_it_says_so_once_and_goes_on(
    keyboard, lecture, monkeypatch, capsys
):
    monkeypatch.setattr(sys, "stdin", keyboard)
    assert lecture()()["complete"]
    said = capsys.readouterr().out
    before, after = said.split("The input has ended")
    assert len(PROMPT.findall(before)) == 1 + bool(keyboard) and not PROMPT.search(after)
    assert "\033" not in said


def test_it_trains_while_the_room_predicts(room, lecture, monkeypatch):
    train = demo.train
    monkeypatch.setattr(demo, "train", lambda *args: print("training") or train(*args))
    screens = room(lecture("labels,ego2"))
    assert screens[first(screens, "raise the MLP")].endswith("training\n")


def test_a_slide_that_looks_ready_has_its_prompt_before_the_next_model_trains(
    room, lecture, monkeypatch
):
    train = demo.train
    monkeypatch.setattr(demo, "train", lambda *args: print("(training)") or train(*args))
    screens = room(lecture("baselines,robustness,lpe32,sgc"))
    for words in ("transductive", "Picture:", "coordinates minus", "SGC minus GCN"):
        slide, _ = PROMPT.split(screens[first(screens, words)])
        assert "(training)" not in slide.split(words)[1]
    assert "(training)" in screens[first(screens, "transductive")]


@pytest.mark.parametrize(("at", "complete"), [(ANSWER, False), ("Picture", True)])
def test_q_saves_what_was_measured_and_on_the_last_slide_that_is_all(at, complete, room, lecture):
    assert at in room(lecture(), {at: [" Q"]})[-1]
    assert room.result["complete"] == complete != ("unfinished" in room.result["slides"])
    assert Path(room.result["slides"]).exists()


def test_it_runs_off_the_main_thread(room, lecture):
    def elsewhere():
        thread = threading.Thread(target=lecture())
        thread.start()
        thread.join()

    assert "in place of" in "".join(room(elsewhere, {ANSWER: ["layers=3"]}))


def test_windows_is_handed_a_plain_path(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    options = ["--dataset=synthetic", "--only=overview", "--open", f"--out-dir={tmp_path}/Übung"]
    deck = tmp_path / "Übung" / "deck.html"
    monkeypatch.setattr(demo, "give_lecture", lambda *_, own: {"slides": str(deck)})
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(sys, "platform", "win32")
        demo.main(options)
    demo.main(options)
    assert opened == [str(deck), deck.as_uri()]


@posix
def test_in_a_real_terminal_with_a_viewer_that_stays_open(instructor, tmp_path):
    viewer = tmp_path / "viewer"
    stay = "for n in $(seq 600); do [ -e done ] && exit; sleep 0.2; done"
    viewer.write_text(f'#!/bin/sh\necho "$1" >> viewed\necho chatter\n{stay}\n')
    viewer.chmod(0o755)
    live = instructor("--only=baselines,ego2", "--json=r.json", BROWSER=str(viewer))
    screen = live.until()
    while "predictions.png" not in screen:
        assert not (tmp_path / "viewed").exists() and not too_full([screen])
        screen = live.type()
    assert screen.startswith("-- ") and "two-hop" in live.type()
    while not (tmp_path / "viewed").exists():
        time.sleep(0.05)
    (picture,) = tmp_path.glob("*/predictions.png")
    assert (tmp_path / "viewed").read_text().split() == [picture.as_uri()]
    (tmp_path / "done").touch()

    for _ in range(2):
        live.type("epochs=1000000", until=r"MLP: +0%")
        live.run.send_signal(signal.SIGINT)
        assert "cancelled" in live.until().splitlines()[-2]
    live.run.send_signal(signal.SIGINT)
    live.until("Interrupted")
    assert live.run.wait(60) == 130 and json.loads((tmp_path / "r.json").read_text())["results"]
    assert "chatter" not in live.output and "No viewer" not in live.output


@posix
def test_with_no_viewer_it_says_so_once_and_names_each_file(instructor, tmp_path):
    live = instructor("--only=overview,hidden_space,ego2", BROWSER="", PATH=str(tmp_path))
    screens = [live.until()]
    while "two-hop" not in screens[-1]:
        screens.append(live.type())
    assert sum("No viewer" in screen for screen in screens) == 1
    named = re.findall(r"Picture:\s(\S+)", "".join(screens))
    assert len(named) == 2 and all((tmp_path / name).exists() for name in named)
