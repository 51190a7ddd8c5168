"""A course's title, order and sections, and any ladder."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import EVERYTHING, NO_PILOT, insights, scores, toy

import cora_demo_stepwise as demo

DATA = toy(0.03, 0.006, 200)
DEGREE, CLUSTERING, _, _, LPE8 = (
    h for h in demo.LADDER if h.key in "degree clustering kcore pagerank lpe8"
)
GROUPS = demo.Hint("groups", "groups", lambda g: np.eye(9)[np.arange(len(g)) % 9], "it", "position")
WIDE = GROUPS._replace(key="wide", label="wide", kind="statistic")


def slides(report):
    return Path(report["slides"]).read_text(encoding="utf-8").split("<section")[1:]


def test_the_title_is_on_the_cover_as_text(tmp_path, figures, capsys):
    options = ["--dataset=synthetic", "--only=overview", f"--out-dir={tmp_path}"]
    assert demo.main([*options, "--title", "R&D <b>101"]) == 0
    (deck,) = tmp_path.iterdir()
    assert "R&amp;D &lt;b&gt;101" in slides({"slides": deck})[0]
    assert "R&D <b>101" in capsys.readouterr().out


def test_sections_come_in_the_order_given_and_yours_needs_no_docstring_or_slide(made_up):
    def mine(lab, say, t):
        say.text("Hello")

    _, *rest = slides(made_up(["labels", mine, "ego2"], {}, DATA)[1])
    assert [re.search(r'data-name="(\w+)"', s)[1] for s in rest] == ["labels", "mine", "ego2"]
    assert ["Hello" in slide for slide in rest] == [False, True, False]


@pytest.mark.parametrize("section", [3, None, lambda lab: None])
def test_what_is_no_section_is_refused_before_a_word_is_said(section, tmp_path, capsys):
    with pytest.raises(ValueError, match=r"function of \(lab, say, t\)"):
        demo.run_lecture(toy(), ["overview", section], out_dir=tmp_path)
    assert capsys.readouterr().out == ""


def test_a_figure_that_is_no_canvas_is_shown_whole(tmp_path):
    def mine(lab, say, t):
        for name, figure in {"plain.png": demo.Figure(), "ours.png": demo.canvas("Ours")}.items():
            figure.subplots().hist([1, 2, 2])
            say.figure(name, figure)

    _, plain, ours = slides(demo.run_lecture(toy(), [mine], 1, tmp_path, **NO_PILOT))
    assert "<h2>plain<" in plain and "object-fit: contain" in plain
    assert "<h2>Ours<" in ours and "object-fit: cover" in ours and "1.05: 1.0." in ours


@pytest.mark.parametrize(
    ("ladder", "noise"),
    [
        ([LPE8, CLUSTERING, DEGREE], 2),
        ([DEGREE, GROUPS, LPE8], 1),
        ([WIDE, DEGREE], 10),
        ([LPE8], 0),
        ([], 0),
    ],
    ids=["LPE first", "another position", "no LPE", "LPE only", "empty"],
)
def test_any_ladder(ladder, noise, tmp_path, capsys, figures):
    demo.LADDER[:] = ladder
    report = demo.run_lecture(toy(), EVERYTHING, 1, tmp_path, epochs=15, **NO_PILOT)
    said = capsys.readouterr().out
    assert re.findall(r"by (\d+) random column", said) == [str(noise)] * bool(noise)
    summary = insights(said)[-1].lower()
    assert ("statistics" in summary, "position" in summary) == (bool(noise), LPE8 in ladder)
    assert (("lpe32", "standard") in scores(report)) == (LPE8 in ladder)


def test_with_lpe_first_the_statistics_are_still_judged_without_it(made_up):
    demo.LADDER[:] = [LPE8, DEGREE]
    said, _ = made_up("summary", {"lpe8": 0.9, "degree": 0.9, "lpe32": 0.9, "x+degree": 0.45}, DATA)
    assert "statistics does not help, position helps" in insights(said)[0]
