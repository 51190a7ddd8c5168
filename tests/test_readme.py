"""The README's examples run, and it names what exists."""

import re

import pytest
from helpers import ROOT, prose, python_examples

import cora_demo_stepwise as demo

README = (ROOT / "README.md").read_text(encoding="utf-8")
NEW_RUNG, OWN_GRAPH = python_examples(README)


@pytest.fixture(autouse=True)
def offline_in_an_empty_folder(mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CORA_DEMO_DATA", str(tmp_path))
    monkeypatch.setattr(demo, "PLANETOID", mirror.url)


def test_the_first_exercise_adds_a_rung_below_lpe(monkeypatch, capsys):
    monkeypatch.setattr(demo, "LADDER", list(demo.LADDER))
    exec(NEW_RUNG, {})
    said = prose(capsys.readouterr().out)
    assert "5 hints: + degree nearby" in said and "6 hints: + position" in said


def test_the_example_of_your_own_graph(tmp_path, capsys):
    exec(OWN_GRAPH, {})
    assert "gcn against mlp on the standard split: " in capsys.readouterr().out
    assert (tmp_path / "karate" / "hidden_space.png").exists()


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


def test_ci_ends_with_the_test_command():
    last = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert f"```sh\n{last}\n```" in README
