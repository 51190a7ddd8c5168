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
import time
from pathlib import Path

import pytest
from helpers import PICTURES, ROOT, fits_a_projector, prose, scores, toy
from live import MockTerminal

import cora_demo_stepwise as demo

SYNTHETIC = ["--dataset", "synthetic"]
RELEASED = (ROOT / "tests/report_keys.txt").read_text().splitlines()[1:]


def key_paths(report):
    """Every key of a report, in the form of report_keys.txt."""
    yield from report
    for part in ("settings", "versions", "structure"):
        yield from (f"{part}.{key}" for key in report[part])
    for part in ("results", "comparisons"):
        yield from (f"{part}.{key}" for key in report[part][0])
    yield from (f"result {split} {key}" for key, split in scores(report))


def start(folder, *options, screen=subprocess.PIPE, **env):
    """Run a copy of the file, alone in a folder."""

    def hear_signals():  # a background job ignores Ctrl-C, and its children inherit that
        for name in ("SIGINT", "SIGHUP"):
            signal.signal(getattr(signal, name), signal.SIG_DFL)

    shutil.copy(ROOT / "cora_demo_stepwise.py", folder)
    return subprocess.Popen(
        [sys.executable, "cora_demo_stepwise.py", *SYNTHETIC, *options],
        cwd=folder,
        env=os.environ | env,
        text=True,
        preexec_fn=None if os.name == "nt" else hear_signals,
        stdin=screen,
        stdout=screen,
        stderr=subprocess.PIPE,
    )


def test_smoke_run_redirected_under_cp1252(tmp_path):
    options = "--quick", "--all", "--pause", "--json", "new/r.json", "--out-dir", "図"
    run = start(tmp_path, *options, PYTHONIOENCODING="cp1252")
    said, errors = run.communicate("\n\n")
    assert (run.wait(), errors) == (0, "")
    assert fits_a_projector(said) and "quick smoke run" in said and said.count("q quits") == 3
    report = json.loads((tmp_path / "new/r.json").read_text())
    assert report["complete"] and all(len(test) == 2 for test in scores(report).values())
    assert r"\u56f3" in said and (tmp_path / report["slides"]).exists()
    for name in PICTURES:
        assert (
            (tmp_path / "図" / "lecture-synthetic-all-quick" / name)
            .read_bytes()
            .startswith(b"\x89PNG")
        )
    assert set(RELEASED) <= set(key_paths(report))


def test_a_closed_pipe_ends_the_run_quietly(tmp_path):
    run = start(tmp_path)
    run.stdout.readline()
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == ("", 141)


def kept(folder):
    """Whether the report says that it is complete, and the names of the decks."""
    report = json.loads((folder / "r.json").read_text())
    assert ("gcn", "standard") in scores(report)
    return report["complete"], [deck.name for deck in folder.glob("*.html")]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send these to one process")
@pytest.mark.parametrize(("name", "words"), [("SIGINT", "Interrupted.\n"), ("SIGTERM", "")])
def test_a_signal_saves_what_was_measured(name, words, tmp_path):
    run = start(tmp_path, "--quick", "--all", "--json", "r.json")
    assert any(line.startswith("  GCN  ") for line in run.stdout)
    run.send_signal(getattr(signal, name))
    assert (run.communicate(timeout=60)[1].lstrip(), run.returncode) == (
        words,
        128 + getattr(signal, name),
    )
    assert kept(tmp_path) == (False, ["lecture-synthetic-all-quick-unfinished.html"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")
def test_a_terminal_that_is_closed_at_a_pause_saves_too(tmp_path):
    screen, terminal = os.openpty()
    run = start(tmp_path, "--quick", "--only=labels", "--pause", "--json=r.json", screen=terminal)
    os.close(terminal)
    shown = b""
    while b"q quits" not in shown:
        shown += os.read(screen, 1000)
    os.write(screen, b"\n")
    while b"Predict" not in shown or b"q quits" not in shown.split(b"Predict")[1]:
        shown += os.read(screen, 1000)
    os.close(screen)
    run.send_signal(signal.SIGHUP)
    assert run.communicate(timeout=60)[1] == "" and run.returncode in (129, 141)
    assert kept(tmp_path) == (False, ["lecture-synthetic-only-labels-quick-unfinished.html"])


@pytest.mark.parametrize("handler", [signal.SIG_DFL, print])
def test_the_callers_signal_handler_is_left_as_it_was(handler, tmp_path, figures):
    before = signal.signal(signal.SIGTERM, handler)
    demo.run_lecture(toy(), "overview", 1, tmp_path, epochs=1)
    assert signal.signal(signal.SIGTERM, before) == handler


@pytest.mark.parametrize("step", ["load", "train"])
def test_a_run_that_measured_nothing_leaves_the_last_one_alone(
    step, tmp_path, monkeypatch, figures
):
    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, step, interrupt)
    (tmp_path / "r.json").write_text("older")
    assert demo.main([*SYNTHETIC, "--json", "r.json"]) == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def test_only_the_whole_lecture_has_the_plain_name(tmp_path, monkeypatch):
    def names(*runs):
        def note_the_name(say, _):
            found.append(say.deck)
            raise KeyboardInterrupt

        found = []
        monkeypatch.setattr(demo, "saving", note_the_name)
        for options in runs:
            assert demo.main([*options.split(), f"--out-dir={tmp_path}"]) == 130
        return found

    graph = demo.synthetic(300)
    monkeypatch.setattr(demo, "load", lambda dataset, *_: (dataset or "cora", graph))
    assert names("", "--pause --open", "--seeds 5") == ["lecture-cora"] * 3
    others = ["--all", "--quick", "--only sgc", "--only ladder", "--dataset synthetic"]
    others += ["--dataset citeseer", "--seeds 1", "--seed 1", "--hops 8", "--node 0", "--epochs 8"]
    assert len({"lecture-cora", *names(*others)}) == 1 + len(others)


def test_open_shows_the_deck_or_says_that_it_cannot(tmp_path, monkeypatch, capsys, figures):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)  # which returns None: no browser
    assert demo.main([*SYNTHETIC, "--only=overview", "--open", f"--out-dir={tmp_path}"]) == 0
    assert opened == [deck.as_uri() for deck in tmp_path.glob("*.html")] != []
    assert "No browser" in capsys.readouterr().out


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
    assert "graph.png: in use" in prose(said) and "== ego2" in said and "graph.png" in errors
    assert json.loads((tmp_path / "r.json").read_text())["complete"]
    assert sorted(path.suffix for path in tmp_path.iterdir()) == ["", ".html", ".json"]


def test_einval_is_a_closed_pipe(tmp_path, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Closed())
    with pytest.raises(BrokenPipeError):
        demo.Narrator(tmp_path).write("anything")


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "é 図"), ("cp1252", r"é \u56f3")])
def test_text_prints_as_itself_where_the_encoding_can_hold_it(encoding, shown, monkeypatch):
    screen = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen, encoding))
    demo.Narrator(".").write("é 図")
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
        (["--node", "2708"], "the first is 0, and the last 2707"),
        (["--hops", "0"], "hops must be"),
        (["--hops", "100000"], "hops must be an integer from 1 to 1,000"),
        (["--layers", "1000"], "layers must be an integer from 1 to 100"),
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


def test_section_names_keep_their_order_and_ignore_case_spaces_and_repeats():
    chosen = demo.choose_sections(["SGC, Ladder,", "lpe 32", "sgc"])
    assert chosen == [demo.sgc, demo.ladder, demo.lpe32]
    assert demo.choose_sections(None, optional=True) == list(demo.SECTIONS.values())
    assert demo.choose_sections(None)[-1] is demo.summary


def test_a_read_only_picture_stays_and_the_lecture_goes_on(tmp_path, monkeypatch, capsys):
    picture = tmp_path / "lecture-synthetic-only-overview-quick" / "graph.png"
    picture.parent.mkdir()
    picture.write_text("mine")
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "graph.png")
    assert demo.main([*SYNTHETIC, "--quick", "--only=overview", f"--out-dir={tmp_path}"]) == 2
    assert picture.read_text() == "mine" and list(tmp_path.glob("*.html"))


def test_list_names_every_section(capsys):
    assert demo.main(["--list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [*demo.SECTIONS]


def test_progress_shows_on_a_terminal_and_is_wiped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := MockTerminal())
    monkeypatch.setattr(demo, "is_terminal", MockTerminal.isatty)
    for _ in demo.progress("GCN", range(2)):
        time.sleep(0.55)
    assert re.fullmatch(r"(?s)\r  GCN: +50%.*\r +\r", screen.getvalue())
