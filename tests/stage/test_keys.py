"""At a real terminal, a key counts only for the prompt that is showing."""

import os
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from live import ANSWER, PROMPT, QUESTION, posix

import cora_demo_stepwise as demo

pytestmark = posix


@pytest.fixture
def training(monkeypatch):
    """While this event is cleared, training stands still."""
    may_go_on = threading.Event()
    may_go_on.set()
    train = demo.train
    monkeypatch.setattr(demo, "train", lambda *args: may_go_on.wait(60) and train(*args))
    return may_go_on


@pytest.fixture
def held_up(lectern, lecture, training):
    """Goes to the slide before the baselines, whose training stands still."""

    def start():
        training.clear()
        live = lectern(lecture())
        live.go_on_to("transductive")
        return live

    return start


def test_spare_enters_during_training_give_no_answer_away(held_up, training):
    live = held_up()
    live.press("\n\n\n")
    training.set()
    assert QUESTION in live.until()
    assert "Only Enter" in live.type("?") and ANSWER not in live.output


def test_a_line_that_is_typed_during_training_counts_whole(held_up, training):
    live = held_up()
    live.press("bac")
    training.set()
    time.sleep(0.5)
    assert "averages in every layer" in live.type("k")


def test_a_spare_enter_does_not_wipe_an_experiment(lectern, lecture, training):
    live = lectern(lecture())
    live.go_on_to(ANSWER)
    training.clear()
    live.type("layers=3", until="in place of")
    live.press("\n")
    time.sleep(0.1)
    training.set()
    live.until()
    assert "layers=3 in place of 2" in live.type("?")


@pytest.mark.parametrize("back", [False, True], ids=["new", "returned to"])
def test_a_bouncing_enter_does_not_answer_a_question(back, lectern, lecture, monkeypatch):
    def sleep(seconds):  # the second Enter comes 0.15 s into a wait, however busy the machine is
        if seconds >= 0.15:
            live.press("\n")
            bounces.append(seconds)
        time.sleep(seconds)

    bounces = []
    live = lectern(lecture())
    if back:
        live.type()
        live.type("b")
    monkeypatch.setattr(demo, "time", SimpleNamespace(sleep=sleep))
    assert "Predict: Average" in live.type() and bounces
    assert "Only Enter" in live.type("?") and "Idea:" not in live.output
    assert "Idea:" in live.type()
    assert "Idea:" in live.type("?")  # nor does it skip the answer


def test_a_clickers_codes_do_not_spoil_the_next_line(lectern, lecture):
    live = lectern(lecture())
    assert "Predict: Average" in live.type("\033[6~\033[6~")
    assert "WHY EDGES" in live.type("\033[5~\033[15~\033\033OC\033[1;2Db")
    assert "Only Enter" not in live.output


def test_ctrl_d_quits_as_q_does(lectern, lecture):
    live = lectern(lecture())
    live.go_on_to(QUESTION)
    live.press("\x04")
    live.until("unfinished")
    live.run.join(60)
    assert ANSWER not in live.output and "input has ended" not in live.output
    assert live.results[0]["results"] and not live.results[0]["complete"]


def test_a_pipe_keeps_all_its_lines(lectern, lecture, monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, b"\n" * 3)

    def give():
        with open(reading) as pipe:
            monkeypatch.setattr(sys, "stdin", pipe)
            return lecture()()

    live = lectern(give)
    os.close(writing)
    live.until(r"Saved\s+\S+html")
    before, after = live.output.split("The input has ended")
    assert len(PROMPT.findall(before)) == 4
    assert demo.CLEAR in before and demo.CLEAR not in after and ANSWER in after


def test_windows_drops_its_keys_through_msvcrt(lectern, lecture, monkeypatch):
    lectern(lecture())
    pending = list("\r\rb")
    console = SimpleNamespace(kbhit=pending.__len__, getwch=pending.pop)
    with monkeypatch.context() as meanwhile:
        meanwhile.setitem(sys.modules, "msvcrt", console)
        meanwhile.setattr(sys, "platform", "win32")
        demo.drop_keys(after=0)
    assert pending == []
