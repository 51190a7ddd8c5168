"""The examples in companions/README.md print what their last comment says."""

import pytest
from helpers import ROOT, python_examples

MANUAL = (ROOT / "companions" / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("example", python_examples(MANUAL), ids=["clique", "distance"])
def test_an_example(example, capsys):
    exec(example, {})
    assert capsys.readouterr().out == example.rsplit("  # ", 1)[1]
