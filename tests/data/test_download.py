"""Downloads, against a loopback mirror."""

import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from hashlib import sha256
from pathlib import Path

import pytest
from helpers import prose

import cora_demo_stepwise as demo


@pytest.fixture
def files(mirror, monkeypatch, tmp_path):
    """Where three made-up files, which the mirror has and the script trusts, belong."""
    mirror.files = {f"ind.cora.{part}": part.encode() * 20_000 for part in ("x", "y", "graph")}
    sums = {name: sha256(content).hexdigest() for name, content in mirror.files.items()}
    monkeypatch.setattr(demo, "SHA256", sums)
    return [tmp_path / "Cora" / "raw" / name for name in sums]


def download(files, url, wait):
    for path in files:
        check = partial(demo.verified, path.name)
        demo.download(f"{url}/{path.name}", wait, [path], check)


def run(mirror, folder, *options):
    places = ["--mirror", mirror.url, "--data-dir", str(folder), "--out-dir", str(folder / "out")]
    return demo.main([*places, "--only", "overview", *options])


def test_a_rename_that_is_refused_once_is_tried_again(mirror, files, monkeypatch, capsys):
    def held(draft, target):
        monkeypatch.setattr(Path, "replace", replace)
        raise PermissionError(13, "in use by a sync client")

    replace = Path.replace
    monkeypatch.setattr(Path, "replace", held)
    download(files, mirror.url, 10)
    assert {path.name: path.read_bytes() for path in files[0].parent.iterdir()} == mirror.files
    assert capsys.readouterr().out.count("tried again") == 1 and len(mirror.requests) == 3


def test_two_downloads_at_once_both_leave_whole_files(mirror, files):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: download(files, mirror.url, 10), range(2)))
    assert {path.name: path.read_bytes() for path in files[0].parent.iterdir()} == mirror.files


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ("sign-in page", "fails its SHA-256 check"),
        ("cut off", "IncompleteRead"),
        ("dropped", "closed connection"),
        ("stalled", "timed out"),
        ("falls silent", "timed out"),
        ("busy for 3600", "429"),
    ],
)
def test_a_bad_reply_is_named_and_is_not_kept(mode, cause, mirror, files, tmp_path):
    mirror.mode = mode
    with pytest.raises(demo.Unreachable, match=cause):
        download(files, mirror.url, 0.7)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("mishap", ["busy for 1", "cut off", "dropped", "cut off, with no length"])
def test_one_mishap_costs_nothing_and_is_announced(mishap, mirror, files, capsys):
    mirror.first = [mishap]
    download(files, mirror.url, 5)
    assert {path.name: path.read_bytes() for path in files} == mirror.files
    assert len(mirror.requests) == 4 and capsys.readouterr().out.count("Trying again") == 1


def test_a_wait_is_announced_first_and_lasts_a_minute_at_most(mirror, files, monkeypatch, capsys):
    waits = []
    monkeypatch.setattr("time.sleep", lambda s: waits.append((s, capsys.readouterr().out)))
    mirror.mode = "busy for 60"
    with pytest.raises(demo.Unreachable, match="429"):
        download(files, mirror.url, 5)
    ((seconds, said),) = waits
    assert seconds == 60 and "in 60 s" in said


def test_silence_is_not_waited_for_twice(mirror, files):
    mirror.mode = "stalled"
    with pytest.raises(demo.Unreachable):
        download(files, mirror.url, 0.2)
    assert len(mirror.requests) == 1


def test_a_slow_mirror_is_waited_for_with_progress(mirror, files, monkeypatch, capsys):
    mirror.mode = "trickle"  # it takes longer than the patience, but is never silent for that long
    monkeypatch.setattr(demo, "is_terminal", lambda stream: stream is sys.stdout)
    download(files[:1], mirror.url, 1.2)
    assert files[0].read_bytes() == mirror.files["ind.cora.x"]
    assert len(set(re.findall(r"ind.cora.x: +(\d+)%", capsys.readouterr().out))) > 1


def test_each_file_is_kept_as_it_completes(mirror, files, tmp_path):
    del mirror.files[files[-1].name]
    assert run(mirror, tmp_path, "--dataset", "cora") == 2
    assert sorted(files[0].parent.iterdir()) == files[:-1]


def test_a_cache_that_cannot_be_written_names_the_option(mirror, files, tmp_path, capsys):
    (tmp_path / "Cora").touch()
    assert run(mirror, tmp_path) == 2
    assert "--data-dir" in capsys.readouterr().err


@pytest.mark.parametrize("place", ["Planetoid/Cora/raw", "cora/raw", "."])
def test_cora_is_found_where_students_keep_it(place, mirror, real_data, tmp_path, capsys, figures):
    folder = tmp_path / place
    folder.mkdir(parents=True, exist_ok=True)
    for path in (real_data("Cora") / "Cora/raw").iterdir():
        shutil.copyfile(path, folder / path.name)
    index = folder / "ind.cora.test.index"
    index.write_bytes(index.read_bytes().replace(b"\n", b"\r\n"))
    assert run(mirror, tmp_path) == 0 and mirror.requests == []
    assert "1,000 to test" in capsys.readouterr().out
    pickle = folder / "ind.cora.graph"
    pickle.write_bytes(pickle.read_bytes().replace(b"\n", b"\r\n"))
    assert run(mirror, tmp_path) == 2


def test_a_bad_file_on_disk_is_named_and_left_alone(mirror, files, tmp_path, capsys):
    files[1].parent.mkdir(parents=True)
    files[1].write_text("not a pickle")
    assert run(mirror, tmp_path) == 2
    assert str(files[1]) in capsys.readouterr().err
    assert files[1].read_text() == "not a pickle" and mirror.requests == []


def test_without_cora_the_lecture_goes_on_and_says_so(mirror, tmp_path, capsys):
    assert run(mirror, tmp_path, "summary", "--quick", "--json", str(tmp_path / "r.json")) == 0
    opening, *sections = prose(capsys.readouterr().out).split(" == ")
    assert "SYNTHETIC" in opening and "To get Cora" in opening
    assert "Synthetic graph (not real data)" in opening
    (deck,) = tmp_path.glob("out/*.html")
    assert "synthetic" in deck.name and "not real data" in deck.read_text(encoding="utf-8")
    assert not any("Cora" in section for section in sections)
    assert json.loads((tmp_path / "r.json").read_text())["dataset"] == "synthetic"


def test_asking_for_cora_without_it_is_an_error(mirror, tmp_path, capsys):
    assert run(mirror, tmp_path, "--dataset", "cora") == 2
    error = capsys.readouterr().err
    assert mirror.url in error and str(tmp_path / "Cora" / "raw") in error


def test_a_sign_in_page_is_named_as_a_likely_cause(mirror, tmp_path, capsys):
    mirror.mode = "sign-in page"
    assert run(mirror, tmp_path, "--dataset", "cora") == 2
    assert "sign-in page" in capsys.readouterr().err and not (tmp_path / "Cora").exists()


@pytest.mark.parametrize("mode", ["good", "small chunks"])
def test_a_reply_is_whole_up_to_the_limit_and_refused_past_it(mode, mirror, monkeypatch):
    mirror.mode = mode
    mirror.files = {"file": bytes(range(250)) * 80}
    monkeypatch.setattr(demo, "MAX_BYTES", 20_000)
    assert demo.fetch(f"{mirror.url}/file", 5) == mirror.files["file"]
    monkeypatch.setattr(demo, "MAX_BYTES", 19_999)
    with pytest.raises(OSError, match="longer than 19,999 bytes"):
        demo.fetch(f"{mirror.url}/file", 5)


def test_real_cora_is_downloaded_once(mirror, real_data, tmp_path, capsys):
    mirror.files = {p.name: p.read_bytes() for p in (real_data("Cora") / "Cora/raw").iterdir()}
    assert run(mirror, tmp_path) == run(mirror, tmp_path) == 0
    assert len(mirror.requests) == 8 and capsys.readouterr().out.count("2,708 papers") == 2
    assert [path.name for path in (tmp_path / "Cora").iterdir()] == ["raw"]
    (tmp_path / "Cora/raw/ind.cora.ty").unlink()
    assert run(mirror, tmp_path) == 0 and mirror.requests[8:] == ["/ind.cora.ty"]
