"""Students' edits of parts 1 to 4, and the lecture's file with one of them made."""

# ruff: noqa: E501  (a case is a row)

import sys
import types

import pytest
from helpers import ROOT

START = "        h = x  # [nodes, features]\n"
LAYER = "            h = a @ (h @ layer.w) + layer.b  # [nodes, width]\n"
PARTS = "        self.activation = ACTIVATION()\n"
END = "        return self.last_layer(a @ h)  # [nodes, classes]\n"
OPTIMIZER = "    optimizer = make_optimizer(model.parameters(), s)\n"
LOSS = "        loss = F.cross_entropy(logits[known], y[known], class_weights)\n"
STEP = "        optimizer.step()\n"
LOOP = "        yield epoch\n"
A_HAT = "    return (scale @ (a + identity(a.shape[0])) @ scale).tocsr()\n"
LAPLACIAN = "nx.normalized_laplacian_matrix(g, nodelist=node_numbers(g))"
DEGREE = "np.array([d for _, d in g.degree])"
SELF_TRAINING = """        if epoch > 4:
            guesses = logits.detach().argmax(dim=1)
            loss = loss + F.cross_entropy(logits, guesses)
"""


def lecture_with(edit, path):
    """Saves the lecture there, with some lines replaced, and runs that file as a module."""
    source = (ROOT / "cora_demo_stepwise.py").read_text(encoding="utf-8")
    for old, new in edit.items():
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    path.write_text(source, encoding="utf-8")
    lecture = sys.modules["edited"] = types.ModuleType("edited")
    lecture.__file__ = str(path)
    exec(compile(source, path, "exec"), vars(lecture))
    return lecture


@pytest.fixture
def edited(tmp_path_factory):
    """The same, in a folder of its own. Figures are made, but not rendered."""

    def make(edit):
        lecture = lecture_with(edit, tmp_path_factory.mktemp("edited") / "lecture.py")
        lecture.Narrator.picture = lambda *_: ""
        return lecture

    yield make
    sys.modules.pop("edited", None)
