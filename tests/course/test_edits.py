"""An edited file gives the whole lecture, and its slides show the code that runs."""

# ruff: noqa: E501  (a case is a row)

import functools
import html
import json
import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from edits import (
    A_HAT,
    DEGREE,
    END,
    LAPLACIAN,
    LAYER,
    LOOP,
    LOSS,
    PARTS,
    SELF_TRAINING,
    START,
    STEP,
)
from helpers import NO_PILOT, ROOT, prose, scores, toy
from scipy.stats import zscore

import cora_demo_stepwise as demo

FORMULA = "GCN: H <- ReLU(A_hat H W + b)"
OUR_LOSS = "loss = cross_entropy(logits[train], y[train])"
LOOPED = "(a + identity(a.shape[0]))"
GAT = {
    PARTS: PARTS + "        self.gat = pyg.nn.GATConv(features, settings.width // 8, heads=8)\n",
    LAYER: "            h = self.gat(h, edge_index_of(a))\n",
}
BATCH_NORM = {
    PARTS: PARTS + "        self.norm = nn.BatchNorm1d(64)\n",
    LAYER: LAYER + "##            print(h.shape)\n            h = self.norm(h)\n",
}
SKIP = {
    "layers: int = 2": "layers: int = 3",
    LAYER: "            new = a @ (h @ layer.w) + layer.b\n            h = new + h if new.shape == h.shape else new\n",
}
# Each edit, what the slides then say, and what they no longer say.
CASES = {
    "a mean by sp.diags": ({A_HAT: f"    return sp.diags(1 / (a.sum(axis=1) + 1)) @ {LOOPED}\n"}, ["return sp.diags(1 /", FORMULA], ["the normalized adjacency matrix", "D^-1/2"]),
    "a mean by division": ({A_HAT: f"    return {LOOPED} / (a.sum(axis=1) + 1)[:, None]\n"}, ["[:, None]"], ["D^-1/2", "sqrt((d_u + 1)"]),
    "BatchNorm1d(64)": (BATCH_NORM, ["h = self.norm(h)", OUR_LOSS], ["H W + b", "w1: ["]),
    "GATConv with 8 heads": (GAT, ["h = self.gat(h"], ["H W + b"]),
    "a skip where shapes match": (SKIP, ["h = new + h if"], ["H W + b"]),
    "three layers": ({"layers: int = 2": "layers: int = 3"}, [FORMULA, "def forward"], ["w1: ["]),
    "a partial activation": ({"= nn.ReLU ": "= partial(nn.LeakyReLU, 0.2) "}, ["H <- LeakyReLU(A_hat H W + b)"], []),
    "a look at any node": ({STEP: STEP + "        assert logits[1000].shape == logits[0].shape\n"}, [FORMULA, "w1: ["], []),
    "self-training": ({LOSS: LOSS + SELF_TRAINING}, [prose(LOSS + SELF_TRAINING)], [OUR_LOSS]),
    "another loss": ({LOSS: "        loss = F.multi_margin_loss(\n            logits[known], y[known]\n        )\n"}, [FORMULA, "loss = F.multi_margin_loss( logits[known], y[known] )"], ["cross_entropy"]),
    "helpers that are renamed or deleted": ({"ACTIVATION = nn.ReLU": "", "= ACTIVATION()": "= nn.ELU()", "def zscore(": "def scaled(", "[zscore(": "[scaled(", "random_columns(lab, seed))": "np.ones((len(lab.graph.y), 4)))"}, ["def forward"], ["ReLU"]),
    "L = D - A": ({LAPLACIAN: "nx.laplacian_matrix(g)"}, ["+ LPE 32"], []),
}  # fmt: skip


@pytest.fixture(scope="module")
def data():
    """Its largest component is too large for the dense eigensolver."""
    graph = demo.synthetic(1250, 500)
    assert len(graph.largest) > 1000
    return demo.Data(graph.x, np.array(graph.a.nonzero()), y=graph.y)


@pytest.fixture
def give(edited, data, tmp_path, capsys):
    """The default lecture with --quick. Returns its transcript, its report and its deck."""

    def run(edit):
        lecture = edited(edit)
        lecture.synthetic = lambda: lecture.from_pyg(data, "Synthetic", None, lecture.PAPERS)
        options = [f"--out-dir={tmp_path}", f"--json={tmp_path / 'report.json'}"]
        assert lecture.main(["--quick", "--dataset=synthetic", *options]) == 0
        report = json.loads((tmp_path / "report.json").read_text())
        deck = Path(report["slides"]).read_text(encoding="utf-8")
        assert report["complete"] and deck.count("<section") == 31
        return prose(capsys.readouterr().out), report, deck

    return run


def test_the_digests_are_those_of_the_code_that_we_ship():
    found = [demo.digest_of(each) for each in (demo.GCN.__init__, demo.GCN.forward, demo.train)]
    assert (
        found == demo.DIGESTS
    ), f"""GCN or train has changed. For a student's own edit, that is fine.
        To ship the change, check that an MLP still uses its training rows alone in every epoch, and
        that the_two_networks still has its formula and its loss. Then set DIGESTS = {found}"""


@pytest.mark.parametrize("name", CASES)
def test_an_edit_gives_the_whole_lecture_and_its_own_code(name, give):
    edit, present, absent = CASES[name]
    said, _, deck = give(edit)
    assert [words for words in present if words not in said] == []
    assert [words for words in absent if words in said] == []
    for code in re.findall(r'<pre class="code">(.*?)</pre>', deck, re.S):
        assert prose(html.unescape(code)) in said


@pytest.mark.parametrize(
    "form",
    ["{}.toarray()", "sp.csr_matrix({}).todense()", "sp.bsr_matrix({})", "{}.tolil()"],
)  # fmt: skip
def test_the_format_of_a_hat_changes_no_score(form, give, unedited={}):  # noqa: B006
    if not unedited:
        unedited |= scores(give({})[1])
    said, report, _ = give({A_HAT: f"    return {form.format(f'(scale @ {LOOPED} @ scale)')}\n"})
    assert "sqrt((d_u + 1)" in said and scores(report).keys() == unedited.keys()
    for key, found in scores(report).items():
        assert found == pytest.approx(unedited[key], abs=0.005)  # dense products round otherwise


def test_editing_degree_changes_that_column_alone(give, edited):
    edit = {DEGREE: f"np.log({DEGREE} + 1)"}
    before, old, _ = give({})
    after, new, _ = give(edit)
    for start, end in [("== overview", "== ladder"), ("-- To say where", "-- Extra feature 5")]:
        passage = f"{start}.*{end}"
        assert re.search(passage, before)[0] == re.search(passage, after)[0]
    assert old["structure"] == new["structure"]
    changed = [
        ours.key
        for ours, theirs in zip(demo.LADDER, edited(edit).LADDER)
        if not np.array_equal(ours.compute(demo.TOY), theirs.compute(demo.TOY))
    ]
    assert changed == ["degree"]


def test_another_scaling_of_the_extra_features_spoils_no_correlation_and_no_map(edited):
    lecture = edited({"((x - mean) / sd)": "(x / x.max(axis=0))"})
    graph = lecture.open_lab(toy(), **NO_PILOT).graph
    assert lecture.zscore(graph.degrees).max() == 1
    np.testing.assert_allclose(
        graph.columns(lecture.LADDER[0])[:, 0], zscore(graph.degrees), atol=1e-6
    )
    np.testing.assert_array_equal(lecture.layout(graph.a), demo.layout(graph.a))


def test_a_result_can_be_printed():
    assert len(str(demo.train_baselines(demo.open_lab(toy(), epochs=1, **NO_PILOT)))) < 1000


def rows_given(lecture, **how):
    """How many rows its MLP is trained on, of 120."""
    lab = lecture.open_lab(toy(), seeds=1, epochs=1, **NO_PILOT)
    seen = []

    def note(model, inputs):
        if model.training and isinstance(model, lecture.GCN):
            seen.append(len(inputs[0]))

    with demo.nn.modules.module.register_module_forward_pre_hook(note):
        lab.train("", "", lab.x, **how)
    return seen[-1]


@pytest.mark.parametrize(
    ("edit", "rows"),
    [
        ({}, 39),
        ({START: "#   h = x * 2\n\n        h=x\n", "so the caller can look": "so we can look", "= nn.ReLU ": "= nn.Tanh "}, 39),
        ({"= nn.ReLU ": "= partial(nn.Softmax, dim=0) "}, 120),
        ({"nn.init.zeros_": "nn.init.ones_"}, 120),
        ({"    h = self.dropout(h)\n": "h = self.dropout(h)\n"}, 120),
        ({STEP: STEP + "        print(loss)\n"}, 120),
        ({LOOP: LOOP + "\n\nimport functools\ntrain = functools.wraps(train)(lambda *args, ours=train: ours(*args))\n"}, 120),
    ],
    ids=["none", "comments, spaces and Tanh", "an activation that mixes rows", "__init__", "only an indentation", "train", "a wrapper"],
)  # fmt: skip
def test_only_our_own_code_gets_the_training_rows_alone(edit, rows, edited):
    assert rows_given(edited(edit)) == rows


def test_a_network_that_the_caller_builds_gets_all_rows():
    assert rows_given(demo, build=functools.partial(demo.GCN, settings=demo.Settings())) == 120


def baselines(lecture, tmp_path, capsys):
    lecture.run_lecture(toy(), "baselines", 1, tmp_path, epochs=2, **NO_PILOT)
    return prose(capsys.readouterr().out)


@functools.wraps(demo.train)
def wrapped(model, x, a, y, known, *_):
    loss = demo.F.nll_loss(model(x, a)[known], y[known])
    loss.backward()
    yield 1


@pytest.mark.parametrize(
    ("train", "loss"), [(wrapped, "loss = demo.F.nll_loss("), (functools.partial(wrapped), "")]
)
def test_a_loop_that_is_swapped_in_later_is_not_taken_for_ours(
    train, loss, monkeypatch, tmp_path, capsys, figures
):
    monkeypatch.setattr(demo, "train", train)
    said = baselines(demo, tmp_path, capsys)
    assert rows_given(demo) == 120 and loss in said and "cross_entropy" not in said


@pytest.mark.parametrize(
    ("edit", "present", "absent"),
    [
        ({"(a.sum(axis=1) + 1) **": "(a.sum(axis=1).clip(max=6) + 1) **"}, ".clip(max=6)", "sqrt((d_u + 1)"),
        ({"loss.backward()": "total = loss + logits.abs().mean()\n        total.backward()"}, "total = loss + logits.abs().mean() total.backward()", OUR_LOSS),
        ({LOSS: "", "loss.backward()": "F.nll_loss(logits[known], y[known]).backward()"}, "F.nll_loss(", "cross_entropy"),
    ],
    ids=["weights that differ off the toy graph", "a second loss", "a loss without a name"],
)  # fmt: skip
def test_no_edit_hides_from_the_slides(edit, present, absent, edited, tmp_path, capsys):
    said = baselines(edited(edit), tmp_path, capsys)
    assert present in said and absent not in said


def test_saving_the_file_during_a_run_changes_nothing(edited, tmp_path, capsys):
    lecture = edited({A_HAT: f"    return {LOOPED}\n", END: END.replace("@ h", "@ h / 2")})
    Path(lecture.__file__).write_text("def another():\n    pass\n" * 200)
    said = baselines(lecture, tmp_path, capsys)
    assert f"return {LOOPED}" in said and "a @ h / 2" in said and OUR_LOSS in said


def test_code_without_a_source_counts_as_edited(monkeypatch, tmp_path, capsys):
    lecture = types.ModuleType("pasted")
    monkeypatch.setitem(sys.modules, "pasted", lecture)
    source = (ROOT / "cora_demo_stepwise.py").read_text(encoding="utf-8")
    exec(compile(source, "<pasted>", "exec"), vars(lecture))
    said = baselines(lecture, tmp_path, capsys)
    assert rows_given(lecture) == 120 and "cannot find the source" in said
    assert "H W + b" not in said and "cross_entropy" not in said
