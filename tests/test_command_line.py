"""The script as an instructor runs it, accidents included."""

import errno
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import ROOT, fits_a_projector, scores

import cora_demo_stepwise as demo

SYNTHETIC = ["--dataset", "synthetic"]
STANDARD = "mlp gcn degree clustering kcore pagerank lpe8 lpe32 sgc x_sgc noise zscored_words ego2"
STANDARD += " labels rewire25 rewire50 rewire75 rewire100"
FIRST_RELEASE = {(key, "standard") for key in STANDARD.split()}
FIRST_RELEASE |= {(key, "random") for key in ["mlp", "gcn", "lpe8", "lpe8_short", "lpe32", "sgc"]}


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
    assert set(report) >= {"dataset", "settings", "versions", "structure", "results", "comparisons"}
    assert report["complete"] and all(len(test) == 2 for test in scores(report).values())
    assert set(scores(report)) >= FIRST_RELEASE and r"\u56f3" in said
    for figure in demo.FIGURES:
        assert (tmp_path / "図" / figure).read_bytes().startswith(b"\x89PNG")


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    run = start(tmp_path)
    run.stdout.readline()
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == ("", 141)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send SIGINT to one process")
def test_ctrl_c_while_training(tmp_path):
    (tmp_path / "r.json").write_text("older")
    run = start(tmp_path, "--epochs", "100000", "--only", "baselines", "--json", "r.json")
    assert any(line.startswith("  guess") for line in run.stdout)
    run.send_signal(signal.SIGINT)
    assert (run.communicate(timeout=60)[1].strip(), run.returncode) == ("Interrupted.", 130)
    report = json.loads((tmp_path / "r.json").read_text())
    assert not report["complete"] and list(scores(report)) == [("guess", "standard")]


def test_ctrl_c_while_loading_leaves_no_older_report_looking_current(tmp_path, monkeypatch):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "load", interrupt)
    assert demo.main(["--json", "r.json"]) == 130
    assert json.loads((tmp_path / "r.json").read_text())["complete"] is False


def test_an_interrupted_write_keeps_the_old_file(tmp_path, monkeypatch):
    def half(draft, content):
        draft.write_text("ha")
        raise KeyboardInterrupt

    (tmp_path / "r.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(KeyboardInterrupt):
        demo.write_atomically(tmp_path / "r.json", b"half")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_files_are_plain_siblings_and_never_tempfiles(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "_get_candidate_names", None)  # what Windows would loop over
    demo.check_writable(tmp_path / "ours")
    demo.write_atomically(tmp_path / "ours", b"")
    (tmp_path / "plain").touch()
    ours, plain = sorted(tmp_path.iterdir())
    assert ours.stat().st_mode == plain.stat().st_mode


def test_a_figure_that_cannot_be_saved_does_not_end_the_lecture(tmp_path, monkeypatch, capsys):
    def held_open(draft, target, replace=Path.replace):
        if target.name == "graph.png":
            raise PermissionError(errno.EACCES, "in use by a viewer")
        return replace(draft, target)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "replace", held_open)
    assert demo.main([*SYNTHETIC, "--quick", "--only", "overview,ego2", "--json", "r.json"]) == 2
    said, errors = capsys.readouterr()
    assert (
        "Could not save graph.png: in use" in said and "== ego2" in said and "graph.png" in errors
    )
    assert json.loads((tmp_path / "r.json").read_text())["complete"]
    assert [path.name for path in tmp_path.iterdir()] == ["r.json"]


def test_einval_is_a_closed_pipe(tmp_path, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Closed())
    with pytest.raises(BrokenPipeError):
        demo.Narrator(tmp_path).text("anything")


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "é 図"), ("cp1252", r"é \u56f3")])
def test_text_prints_as_itself_where_the_encoding_can_hold_it(encoding, shown, monkeypatch):
    screen = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen, encoding))
    demo.Narrator(".").text("é 図")
    assert screen.getvalue().decode(encoding).strip() == shown


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--only", "lader"], "'lader'; choose from overview, baselines, ladder"),
        (["--only", ","], "choose from"),
        (["--seeds", "0"], "seeds must be"),
        (["--seed", "-1"], "seed must be"),
        (["--epochs", "0"], "epochs must be"),
        (["--layers", "0"], "layers must be"),
        (["--node", "2708"], "node must be from 0 to 2707"),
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
    (tmp_path / "kept.json").write_text("older")
    assert demo.main([*SYNTHETIC, "--json", "kept.json", *options]) == 2
    said, errors = capsys.readouterr()
    assert cause in errors and errors.count("\n") == 1 and said == ""
    assert (tmp_path / "kept.json").read_text() == "older"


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


def test_what_comes_between_pauses_fits_a_screen(tmp_path, monkeypatch, capsys, figures):
    monkeypatch.setattr(sys, "stdin", Keyboard("\n" * 99))
    assert demo.main([*SYNTHETIC, "--quick", "--all", "--pause", "--out-dir", str(tmp_path)]) == 0
    screens = capsys.readouterr().out.split("[Enter goes on, q quits] \n")
    assert len(screens) > 15 and max(screen.count("\n") for screen in screens) <= 23
    assert any("Standard split" in screen and "SGC + raw words" in screen for screen in screens)


def test_q_quits_and_saves_what_was_measured(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", Keyboard("\n\n Q\n"))
    assert (
        demo.main([*SYNTHETIC, "--quick", "--only", "ego2,labels", "--pause", "--json=r.json"]) == 0
    )
    assert "== labels" not in capsys.readouterr().out
    report = json.loads((tmp_path / "r.json").read_text())
    assert not report["complete"] and ("ego2", "standard") in scores(report)


def test_progress_shows_on_a_terminal_and_is_wiped(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := Keyboard())
    say = demo.Narrator(tmp_path)
    say.progress("GCN")(0.5)
    say.text("done")
    assert re.fullmatch(r"(?s)\r  GCN: +0%.*\r +\rdone\n", screen.getvalue())
