"""The script as an instructor runs it, accidents included."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import ROOT, fits_a_projector, scores

import cora_demo_stepwise as demo

SYNTHETIC = ["--dataset", "synthetic"]


def start(folder, *options, **env):
    """Run a copy of the file, alone in a folder."""
    shutil.copy(ROOT / "cora_demo_stepwise.py", folder)
    command = [sys.executable, "cora_demo_stepwise.py", *SYNTHETIC, *options]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, cwd=folder, env=os.environ | env, text=True, **pipes)


def test_smoke_run_redirected_under_cp1252(tmp_path):
    options = "--quick", "--all", "--pause", "--json", "new/r.json", "--out-dir", "図"
    run = start(tmp_path, *options, PYTHONIOENCODING="cp1252")
    said, errors = run.stdout.read(), run.stderr.read()  # the input stays open: no waiting on it
    assert (run.wait(), errors) == (0, "")
    assert fits_a_projector(said) and said.count("quick smoke run") == 2 and "Predict:" in said
    report = json.loads((tmp_path / "new/r.json").read_text())
    assert set(report) == {"dataset", "settings", "versions", "structure", "results", "comparisons"}
    assert len(scores(report)) == 24 and all(len(test) == 2 for test in scores(report).values())
    for figure in demo.FIGURES:
        assert (tmp_path / "図" / figure).read_bytes().startswith(b"\x89PNG")


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    run = start(tmp_path)
    run.stdout.readline()
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == ("", 141)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send SIGINT to one process")
def test_ctrl_c_while_training(tmp_path):
    run = start(tmp_path, "--epochs", "100000", "--json", "r.json")
    assert any("== baselines" in line for line in run.stdout)
    run.send_signal(signal.SIGINT)
    assert (run.communicate(timeout=60)[1].strip(), run.returncode) == ("Interrupted.", 130)
    assert [path.name for path in tmp_path.iterdir()] == ["cora_demo_stepwise.py"]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def half(draft):
        draft.write_text("ha")
        raise KeyboardInterrupt

    (tmp_path / "r.json").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        demo.write_atomically(tmp_path / "r.json", half)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--only", "lader"], "'lader'; choose from overview, baselines, ladder"),
        (["--only", ","], "choose from"),
        (["--seeds", "0"], "seeds must be"),
        (["--seed", "-1"], "seed must be"),
        (["--epochs", "0"], "epochs must be"),
        (["--hops", "0"], "hops must be"),
        (["--mirror", "mirror"], "http(s)://"),
        (["--out-dir", "file/figures"], "cannot write file"),
        (["--json", "file/r.json"], "cannot write file"),
        (["--json", "."], "not a plain file"),
    ],
)
def test_mistakes_are_named_before_training(options, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert demo.main([*SYNTHETIC, *options]) == 2
    said, errors = capsys.readouterr()
    assert cause in errors and errors.count("\n") == 1 and "==" not in said


def test_section_names_ignore_case_spaces_order_and_repeats():
    assert demo.choose_sections(["SGC, Ladder,", "lpe 32", "sgc"]) == ["ladder", "lpe32", "sgc"]
    assert demo.choose_sections(None, optional=True) == list(demo.SECTIONS)
    assert demo.choose_sections(None)[-1] == "summary"


def test_list_names_every_section(capsys):
    assert demo.main(["--list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [*demo.SECTIONS]


class Keyboard(io.StringIO):
    def isatty(self):
        return True

    def readline(self):
        print()  # a terminal echoes Enter
        return super().readline()


def test_what_comes_between_pauses_fits_a_screen(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", Keyboard("\n" * 99))
    assert demo.main([*SYNTHETIC, "--quick", "--all", "--pause", "--out-dir", str(tmp_path)]) == 0
    screens = capsys.readouterr().out.split("[Enter goes on, q quits] \n")
    assert len(screens) > 15 and max(screen.count("\n") for screen in screens) <= 23
    assert any("Standard split" in screen and screen.count("+/-") == 18 for screen in screens)


def test_q_quits(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", Keyboard(" Q\n"))
    with pytest.raises(SystemExit) as stop:
        demo.main([*SYNTHETIC, "--only", "sgc", "--pause", "--out-dir", str(tmp_path)])
    assert stop.value.code == 0 and "#" not in capsys.readouterr().out


def test_progress_shows_on_a_terminal_and_is_wiped(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := Keyboard())
    say = demo.Narrator(tmp_path)
    say.progress("GCN")(0.5)
    say.text("done")
    assert screen.getvalue().endswith("  GCN ... 50%\r\r" + " " * 13 + "\rdone\n")
