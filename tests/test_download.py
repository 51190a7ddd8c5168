"""Downloads, against a loopback mirror."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
from helpers import prose

import cora_demo_stepwise as demo


@pytest.fixture
def files(mirror, monkeypatch, tmp_path):
    """Where three made-up files, which the mirror has and the script trusts, belong."""
    mirror.files = {f"ind.cora.{part}": part.encode() * 500 for part in ("x", "y", "graph")}
    sums = {name: sha256(content).hexdigest() for name, content in mirror.files.items()}
    monkeypatch.setattr(demo, "SHA256", sums)
    return [tmp_path / "Cora" / "raw" / name for name in sums]


def run(mirror, folder, *options):
    places = ["--mirror", mirror.url, "--data-dir", str(folder), "--out-dir", str(folder / "out")]
    return demo.main([*places, "--only", "overview", *options])


def test_two_downloads_at_once_both_leave_whole_files(mirror, files):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: demo.download(files, mirror.url + "/", 10, print), range(2)))
    assert {path.name: path.read_bytes() for path in files[0].parent.iterdir()} == mirror.files


@pytest.mark.parametrize("mode", ["sign-in page", "cut off", "stalled", "trickle"])
def test_a_bad_reply_counts_as_unreachable_and_is_not_kept(mode, mirror, files, tmp_path):
    mirror.mode = mode
    with pytest.raises(demo.Unreachable, match="SHA-256|timed out"):
        demo.download(files, mirror.url, 0.7, print)
    assert list(tmp_path.iterdir()) == []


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
    assert "Synthetic graph (not real data)" in sections[-1]
    assert not any("Cora" in section for section in sections)
    assert json.loads((tmp_path / "r.json").read_text())["dataset"] == "synthetic"


def test_asking_for_cora_without_it_is_an_error(mirror, tmp_path, capsys):
    assert run(mirror, tmp_path, "--dataset", "cora") == 2
    error = capsys.readouterr().err
    assert mirror.url in error and str(tmp_path / "Cora" / "raw") in error


def test_real_cora_is_downloaded_once(mirror, real_data, tmp_path, capsys):
    mirror.files = {p.name: p.read_bytes() for p in (real_data("Cora") / "Cora/raw").iterdir()}
    assert run(mirror, tmp_path) == run(mirror, tmp_path) == 0
    assert len(mirror.requests) == 8 and capsys.readouterr().out.count("2,708") == 2
    assert [path.name for path in (tmp_path / "Cora").iterdir()] == ["raw"]
    (tmp_path / "Cora/raw/ind.cora.ty").unlink()
    assert run(mirror, tmp_path) == 0 and mirror.requests[8:] == ["/ind.cora.ty"]
