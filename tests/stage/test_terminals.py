"""The live lecture in the terminals that students have."""

import os
import sys

import pytest
from live import ANSWER, QUESTION, MockTerminal, number, posix

pytestmark = posix


@pytest.mark.parametrize(("columns", "rows"), [(120, 12), (79, 24), (80, 23), (80, 24)])
def test_the_cover_says_if_the_terminal_is_too_small(columns, rows, lectern, lecture):
    live = lectern(lecture(), COLUMNS=str(columns), LINES=str(rows))
    above_the_prompt = live.output.splitlines()[-2]
    small = (columns, rows) != (80, 24)
    assert (f"is {columns} by {rows}" in above_the_prompt) == small
    live.type()
    assert live.output.count("80 by 24") == small


def test_a_dumb_terminal_gets_no_codes(lectern, lecture):
    live = lectern(lecture(), TERM="dumb")
    assert QUESTION in live.type("slide=6") and ANSWER in live.type()
    assert number(live.type("b")) == 5 and "\033" not in live.output


@pytest.mark.parametrize("shell", ["IDLE", "Thonny"])
def test_an_editors_shell_pauses_and_gets_no_codes(shell, lecture, monkeypatch):
    reading, writing = os.pipe()
    monkeypatch.setattr(MockTerminal, "descriptor", reading if shell == "Thonny" else None)
    monkeypatch.setenv("TERM", "xterm")  # it inherits that from the shell that started it
    monkeypatch.setattr(sys, "stdin", MockTerminal("\nslide=6\n\nq\n"))
    monkeypatch.setattr(sys, "stdout", screen := MockTerminal())
    lecture()()
    os.close(reading)
    os.close(writing)
    assert ANSWER in screen.getvalue() and not set(screen.getvalue()) & set("\033\r")


@pytest.mark.parametrize("jump", ["slide=6", "slide=14"], ids=["given", "skipped"])
def test_the_first_picture_that_opens_says_to_click_back(jump, lectern, lecture):
    live = lectern(lecture("overview,baselines"))
    assert "click back" in live.type(jump) and len(live.viewed) == 1
    live.type("slide=14")
    live.type("slide=6")
    assert len(live.viewed) == 3 and live.output.count("click back") == 1
