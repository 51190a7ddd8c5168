"""Nothing that a user saved is lost."""

import base64
import json
import signal
from pathlib import Path

import pytest
from helpers import prose, toy
from torch import nn

import cora_demo_stepwise as demo


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, in an empty folder and on a small graph."""
    graph = demo.synthetic(300)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "load", lambda *_: ("small", graph))
    return lambda *options: demo.main(["--seeds=1", "--epochs=3", "--json=r.json", *options])


def files():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*.*")}


def test_each_edit_keeps_the_earlier_files_and_says_where(run, monkeypatch, capsys):
    for activation in (nn.ReLU, nn.Tanh, nn.Sigmoid):
        before = files()
        monkeypatch.setattr(demo, "ACTIVATION", activation)
        assert run("--only=ego2") == 0
        assert set(before.values()) <= set(files().values())
        said = prose(capsys.readouterr().out)
        assert all(name in said for name in files().keys() - before.keys())
    assert len(files()) == 6 and "r-earlier-2.json" in files()


def test_the_same_run_again_adds_no_file(run):
    run("--only=overview,ego2")
    before = files()
    run("--only=overview,ego2")
    assert files() == before


def test_each_figure_is_in_the_folder_that_is_named_as_its_deck_is(run, monkeypatch):
    for activation in (nn.ReLU, nn.Tanh, nn.Sigmoid):
        monkeypatch.setattr(demo, "ACTIVATION", activation)
        run("--only=epochs,summary")
    run("--only=summary", "--hops=1")
    found = files()
    assert [path.name for path in Path().glob("*.png")] == ["accuracy_summary.png"]
    (latest,) = Path().glob("*hops-1/*.png")
    assert found["accuracy_summary.png"] == latest.read_bytes()
    assert len(list(Path().glob("*/accuracy_summary.png"))) == 4
    curves = list(Path().glob("*/training_curves*.png"))
    assert len(curves) == 3
    for path in curves:
        assert base64.b64encode(path.read_bytes()) in found[f"{path.parent}.html"]


def test_a_chart_from_before_there_were_folders_is_kept(run):
    Path("accuracy_summary.png").write_text("older")
    run("--only=summary")
    assert files()["accuracy_summary-earlier-1.png"] == b"older"


def test_going_back_and_forth_keeps_each_version_once(tmp_path):
    for content in (b"one", b"two", b"one", b"two", b"one"):
        demo.Narrator(tmp_path).save(tmp_path / "r", content)
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["one", "one", "two"]


def test_a_part_does_not_destroy_a_complete_report(run, monkeypatch):
    def quit_here(*_):
        raise demo.Quit

    run("--only=ego2,labels")
    complete = files()["r.json"]
    monkeypatch.setattr(demo, "propagate_labels", quit_here)
    run("--only=ego2,labels")
    assert files()["r-earlier-1.json"] == complete and not json.loads(files()["r.json"])["complete"]


def test_a_file_whose_earlier_version_cannot_be_kept_stays(tmp_path, monkeypatch):
    def full(path, content, write=demo.write_atomically):
        if "earlier" in path.name:
            raise OSError("the disk is full")
        write(path, content)

    monkeypatch.setattr(demo, "write_atomically", full)
    (tmp_path / "r").write_text("old")
    assert "disk is full" in demo.Narrator(tmp_path).save(tmp_path / "r", b"new")
    assert (tmp_path / "r").read_text() == "old"


def test_a_smoke_runs_chart_says_so_and_the_real_one_is_kept(run, monkeypatch):
    def draw(figure, *args, savefig=demo.Figure.savefig, **more):
        marked.append(any("smoke run" in text.get_text() for text in figure.texts))
        return savefig(figure, *args, **more)

    marked = []
    monkeypatch.setattr(demo.Figure, "savefig", draw)
    run("--only=summary")
    real = files()["accuracy_summary.png"]
    run("--only=summary", "--quick")
    assert marked == [False, True] and real in files().values()


def test_quick_is_quick_from_python_too(tmp_path):
    report = demo.run_lecture(toy(), "ego2", out_dir=tmp_path, quick=True)
    assert report["settings"].items() >= {"seeds": 2, "epochs": 8, "quick": True}.items()


def test_a_fixed_weight_decay_has_a_deck_of_its_own(tmp_path):
    for settings in ({}, {"weight_decay": 0.005}):
        demo.run_lecture(toy(), "ego2", 1, tmp_path, epochs=1, **settings)
    assert ["earlier" in deck.name for deck in tmp_path.iterdir()] == [False, False]


@pytest.mark.parametrize("step", ["propagate_labels", None])
def test_ctrl_c_does_not_cut_the_saving_short(step, run, monkeypatch):
    def interrupted(work):
        return lambda *args: signal.raise_signal(signal.SIGINT) or work(*args)

    for name in filter(None, [step, "report", "write_atomically"]):
        monkeypatch.setattr(demo, name, interrupted(getattr(demo, name)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    code = run("--only=labels")
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert code == (130 if step else 0) and len(files()) == 2


@pytest.mark.parametrize("step", ["replace", "read_bytes"])
@pytest.mark.parametrize(("held", "saved"), [(3, True), (1000, False)])
def test_a_deck_that_another_program_holds(step, held, saved, run, monkeypatch, capsys):
    def in_use(path, *others):
        if deck.name in [each.name for each in (path, *others)] and len(pauses) < held:
            raise PermissionError(13, "in use by another process")
        return work(path, *others)

    deck = Path("lecture-small-only-ego2-seeds-1-epochs-3.html")
    deck.write_text("older")
    work = getattr(Path, step)
    pauses, opened = [], []
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(Path, step, in_use)
        meanwhile.setattr("time.sleep", pauses.append)
        meanwhile.setattr("webbrowser.open", opened.append)
        assert run("--only=ego2", "--open") == (0 if saved else 2)
    assert (deck.read_text("utf-8") != "older") == bool(opened) == saved
    assert json.loads(files()["r.json"])["slides"] == (deck.name if saved else None)
    assert b"older" in files().values() and (saved or 1 <= sum(pauses) <= 2.01)
    assert prose(capsys.readouterr().out).count("tried again") == 1


@pytest.mark.parametrize("nth", range(3))
def test_a_sync_client_that_holds_a_probe_once_loses_nothing(nth, run, monkeypatch):
    def unlink(path, missing_ok=False, unlink=Path.unlink):
        deleted.append(path)
        if len(deleted) == nth + 1:
            raise PermissionError(13, "in use by another process")
        unlink(path, missing_ok)

    deleted = []
    monkeypatch.setattr(Path, "unlink", unlink)
    assert run("--only=ego2") == 0 and len(deleted) > nth
    assert sorted(path.suffix for path in Path().iterdir()) == [".html", ".json"]


def test_a_file_that_has_the_right_bytes_is_not_written_again(run, monkeypatch):
    def held(draft, target):
        raise PermissionError(13, "in use by a viewer")

    run("--only=overview,ego2")
    before = files()
    monkeypatch.setattr(Path, "replace", held)
    assert run("--only=overview,ego2") == 0 and files() == before
