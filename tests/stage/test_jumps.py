"""slide=N at the prompt of a real terminal."""

import re
import signal
from pathlib import Path

import pytest
from helpers import ROOT, prose
from live import ANSWER, PROMPT, QUESTION, number, posix, too_full

import cora_demo_stepwise as demo

pytestmark = posix
SOME = "baselines,sgc"  # slide 6 has the main question, 9 a map, 10 SGC, and 12 is the last


def above_the_prompt(screen):
    return PROMPT.split(screen)[0]


def test_a_jump_lands_on_the_open_question_and_shows_nothing_on_the_way(lectern, lecture):
    live = lectern(lecture(SOME))
    cover = live.output
    screen = live.type("slide=10")
    on_the_way, _ = live.output.removeprefix(cover).split(demo.CLEAR)
    assert set(re.findall(r"^\S.*\S", on_the_way, re.M)) == {"slide=10", "Going to slide 10..."}
    assert number(screen) == 10 and "Predict: Will it score" in screen and not live.viewed
    assert "SGC minus" not in screen and "once the room has seen" in live.type("hops=3")
    assert "SGC minus" in live.type()


def test_a_skipped_slide_is_as_if_it_had_been_given(room, lectern, lecture):
    given = {number(screen): screen for screen in room(lecture(SOME))}
    live = lectern(lecture(SOME))
    live.type("Slide = 12")
    for n in (6, 10, 2, 11):
        screen = live.type(f"slide={n}")
        assert number(screen) == n and not too_full([screen])
        assert above_the_prompt(screen) == above_the_prompt(given[n])
    assert number(live.type("slide=9")) == 9 and live.viewed == ["predictions.png"]
    assert "After 256" not in live.type("slide=12") and "After 256" in live.type()


def test_the_deck_and_the_report_are_those_of_a_run_with_no_jump(lectern, lecture):
    plain = lecture(SOME, "plain", pause=False)()
    live = lectern(lecture(SOME, "jumped"))
    for line in ("slide=6", "slide=3", "slide=11", "slide=12", ""):
        live.type(line)
    live.type(until=r"Saved\s+\S+html")
    live.run.join(60)
    (jumped,) = live.results
    decks = [Path(report.pop("slides")) for report in (jumped, plain)]
    assert jumped == plain
    for name in (decks[0].name, f"{decks[0].stem}/predictions.png"):
        assert (decks[0].parent / name).read_bytes() == (decks[1].parent / name).read_bytes()


def test_past_the_end_it_stops_on_the_last_slide_and_stays(lectern, lecture):
    live = lectern(lecture(SOME))
    for line in ("slide=99", "slide=13"):
        screen = live.type(line)
        assert number(screen) == 12 and "Predict: What is left" in screen
    assert "After 256" not in live.output
    for line in ("", "slide=13"):
        screen = live.type(line)
        assert number(screen) == 12 and "After 256" in screen
    assert number(live.type("slide=0")) == 1


def test_a_jump_past_the_end_from_the_last_question_does_not_answer_it(lectern, lecture):
    live = lectern(lecture("labels"))
    live.type()
    assert "Predict" in live.type("slide=3") and "Insight" not in live.output
    assert "Insight" in live.type()


@pytest.mark.parametrize("typed", ["slide 6", "slide=", "slide=-1", "slide=6 layers=3", "slides=6"])
def test_a_mistyped_jump_goes_nowhere(typed, lectern, lecture):
    screen = lectern(lecture()).type(typed)
    assert number(screen) == 1 and "slide=NUMBER" in screen


@pytest.mark.parametrize(
    ("first", "words"),
    [
        (lambda lab, say: say.narration("My own words."), "My own words"),
        (lambda lab, say: say.score(lab.guess), "commonest"),
    ],
)
def test_a_section_that_begins_without_a_slide_has_a_screen_of_its_own(
    first, words, lectern, lecture
):
    screen = lectern(lecture([lambda lab, say, t: first(lab, say)])).type()
    assert number(screen) == 2 and words in screen


def test_a_picture_that_cannot_be_saved_on_the_way_is_named_at_the_end(
    lectern, lecture, monkeypatch
):
    def write(path, content, write=demo.write_atomically):
        if path.suffix == ".png":
            raise OSError("the disk is full")
        write(path, content)

    monkeypatch.setattr(demo, "write_atomically", write)
    live = lectern(lecture(SOME))
    live.type("slide=10")
    assert "the disk is full" in prose(live.type("q", until=r"Saved\s+\S+html"))


def test_ctrl_c_during_a_jump_says_what_was_saved(instructor):
    live = instructor("--only=baselines,robustness", "--epochs=1000")
    live.until()
    assert QUESTION in live.type("slide=6")
    live.type("slide=10", until="Going to")
    live.run.send_signal(signal.SIGINT)
    live.until("Interrupted")
    assert re.search(r"Saved\s+\S+unfinished.html", live.output) and ANSWER not in live.output


def test_the_readmes_jumps_skip_the_slides_that_it_names(lectern, lecture):
    plan = (ROOT / "README.md").read_text(encoding="utf-8").split("For 50 minutes")[1]
    skipped = re.search(r"skip slides (.*?), and do", plan)[1]
    spans = re.findall(r"(\d+)(?: to (\d+))?", skipped)
    skipped = {n for low, high in spans for n in range(int(low), int(high or low) + 1)}
    jumps = re.findall(r"from (\d+) to (\d+)", plan.split("\n")[0])
    live = lectern(lecture(None, epochs=2))
    for before, after in jumps:
        live.type(f"slide={before}")
        landed = number(live.type(f"slide={after}"))
        skipped ^= set(range(int(before) + 1, landed))
    assert len(jumps) == 3 and not skipped
