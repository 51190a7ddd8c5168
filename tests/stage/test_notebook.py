"""The lecture under a stand-in for Jupyter's kernel."""

import base64
import html
import itertools
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import toy

import cora_demo_stepwise as demo


@pytest.fixture(autouse=True)
def kernel(monkeypatch):
    def show(bundle, raw):
        for kind, content in bundle.items():
            print(kind, base64.b64decode(content)[1:4] if kind == "image/png" else content)

    display = SimpleNamespace(display=show)
    shell = SimpleNamespace(kernel=object())
    ipython = SimpleNamespace(get_ipython=lambda: shell, display=display, version_info=(9, 0))
    monkeypatch.setitem(sys.modules, "IPython", ipython)


def test_a_figure_appears_where_it_is_saved(tmp_path, capsys):
    demo.run_lecture(toy(), "overview,ego2", 1, tmp_path, epochs=1)
    said = capsys.readouterr().out
    assert said.index("Saved") < said.index("b'PNG'") < said.index("== ego2") and "\r" not in said


def test_the_deck_appears_at_the_end(tmp_path, capsys):
    report = demo.run_lecture(toy(), "ego2", 1, tmp_path, epochs=1)
    (framed,) = re.findall(r'text/html <iframe .*srcdoc="([^"]*)"', capsys.readouterr().out)
    assert html.unescape(framed) == Path(report["slides"]).read_text(encoding="utf-8")


def test_the_toy_appears_too(tmp_path, capsys):
    demo.run_lecture(toy(), "ego2", 1, tmp_path, epochs=1)
    said = capsys.readouterr().out.split("<iframe")[0]
    assert said.count("<svg") == said.count("text/plain") == 2 and "[1]----[3]" in said


def test_a_pause_waits_and_q_returns_what_there_is(tmp_path, monkeypatch):
    answers = ["", "", "q"]
    monkeypatch.setattr("builtins.input", lambda prompt: answers.pop(0))
    report = demo.run_lecture(toy(), "ego2,labels", 1, tmp_path, epochs=1, pause=True)
    assert not answers and not report["complete"] and report["results"]


def test_pictures_stay_inline_and_b_shows_them_again(tmp_path, monkeypatch, capsys):
    def answer(prompt):
        said.append(capsys.readouterr().out)
        return "b" if "two-hop" in said[-1] and len(said) == 3 else ""

    said = []
    monkeypatch.setattr("builtins.input", answer)
    monkeypatch.setattr(demo, "start_viewer", pytest.fail)
    demo.run_lecture(toy(), "hidden_space,ego2", 1, tmp_path, epochs=1, layers=1, pause=True)
    assert [n for n, step in enumerate(said) if "b'PNG'" in step] == [1, 3]
    assert "\033" not in "".join(said)


def test_a_slow_task_shows_progress(monkeypatch, capsys):
    clock = itertools.count(step=2)
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    list(demo.progress("GCN", range(4)))
    assert "GCN: " in capsys.readouterr().out


@pytest.mark.parametrize("error", [NotImplementedError, EOFError])
def test_a_kernel_that_takes_no_input_gets_the_whole_lecture(error, tmp_path, monkeypatch, capsys):
    def refuse(prompt):
        raise error

    monkeypatch.setattr("builtins.input", refuse)
    assert demo.run_lecture(toy(), "ego2", 1, tmp_path, epochs=1, pause=True)["complete"]
    assert capsys.readouterr().out.count("The input has ended") == 1


@pytest.mark.parametrize(
    ("argv", "read"),
    [
        (["ipykernel_launcher.py", "--f=kernel.json"], []),
        (["cora_demo_stepwise.py", "--all"], None),
    ],
    ids=["VS Code's Interactive Window", "%run"],
)
def test_it_reads_the_arguments_only_if_they_are_its_own(argv, read, monkeypatch):
    given = []
    monkeypatch.setattr(sys, "argv", argv)
    last_lines = Path(demo.__file__).read_text("utf-8").split('if __name__ == "__main__":')[-1]
    exec(f"if True:{last_lines}", vars(demo) | {"main": given.append})
    assert given == [read]
