"""The README's examples run, and it names what exists."""

import re
from functools import partial

import pytest
import torch_geometric.datasets
from helpers import ROOT, prose, python_examples, toy

import cora_demo_stepwise as demo

README = (ROOT / "README.md").read_text(encoding="utf-8")
NEW_RUNG, OWN_MODEL, TEXAS, FROM_CSV = python_examples(README)


@pytest.fixture(autouse=True)
def offline_in_an_empty_folder(mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CORA_DEMO_DATA", str(tmp_path))
    monkeypatch.setattr(demo, "PLANETOID", mirror.url)


@pytest.fixture
def brief(monkeypatch, figures):
    """Examples run with two seeds and few epochs."""
    monkeypatch.setattr(demo, "run_lecture", partial(demo.run_lecture, seeds=2, epochs=15))
    monkeypatch.setattr(demo, "main", lambda argv, main=demo.main: main([*argv, "--quick"]))


def test_the_first_exercise_adds_a_rung_below_lpe(brief, capsys):
    exec(NEW_RUNG, {})
    said = prose(capsys.readouterr().out)
    assert "5 hints (+ degree nearby)" in said and "6 hints (+ LPE 8)" in said


def test_the_example_of_your_own_model(brief, monkeypatch, real_data, capsys):
    monkeypatch.setenv("CORA_DEMO_DATA", str(real_data("Cora")))
    exec(OWN_MODEL, {})
    assert "My GCN does better than the MLP" in capsys.readouterr().out


def test_the_example_on_texas(real_graph, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(torch_geometric.datasets, "WebKB", lambda root, name: [real_graph("texas")])
    exec(TEXAS, {})
    assert capsys.readouterr().out.endswith(TEXAS.rsplit("  # ", 1)[1])
    assert (tmp_path / "texas" / "predictions.png").exists()


def test_the_recipe_from_two_csv_files(brief, tmp_path, capsys):
    data = toy(size=80)
    nodes = ["ID,Label,a,b,c,d,e,f"]
    for n, (row, c) in enumerate(zip(data.x.tolist(), data.y)):
        nodes.append(f"n{n}, {['ant', 'bee', 'café'][c] if n else ''},{str(row)[1:-1]}")
    edges = ["source,target", *(f"n{u},n{v}" for u, v in data.edge_index.T.tolist()), ""]
    for name, lines in {"nodes.csv": nodes, "edges.csv": edges}.items():
        (tmp_path / name).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    exec(FROM_CSV, made := {})
    assert (
        made["x"].tolist() == data.x.tolist()
        and made["edges"].T.tolist() == data.edge_index.tolist()
    )
    assert made["y"][:2] == ["", "ant"] and capsys.readouterr().out.endswith("edges help\n")


def test_the_table_of_options_matches_the_command(capsys):
    with pytest.raises(SystemExit):
        demo.main(["--help"])
    offered = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    table = README.split("\n## Options\n")[1].split("\n\n")[0]
    assert set(re.findall(r"--[a-z][a-z-]+", table)) == offered - {"--help"}


def test_the_plan_covers_the_lecture_in_order():
    parts = re.findall(r"^\| \d+-\d+ \| `--only (\S+)`", README, re.MULTILINE)
    planned = ",".join(parts).split(",")
    assert planned == demo.choose_sections([*demo.choose_sections(None), *planned])


def test_the_workflow_runs_the_first_command_as_written():
    first = re.search(r"```sh\n(.*)\n", README)[1]
    assert f"run: {first}\n" in (ROOT / ".github/workflows/ci.yml").read_text()


def test_ci_ends_with_the_test_command():
    last = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert f"```sh\n{last}\n```" in README
