"""The model and its loop against PyG, and a course's edits of them against dense PyTorch."""

# ruff: noqa: E501  (a case is a row)

import re
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from edits import A_HAT, END, LAYER, LOOP, LOSS, OPTIMIZER, PARTS, SELF_TRAINING, START, STEP
from helpers import NO_PILOT, checked, prose, scores, toy
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from torch import nn
from torch_geometric.nn import GCNConv

import cora_demo_stepwise as demo


class Reference(nn.Module):
    """The textbook model, holding the weights of ours."""

    def __init__(self, ours, graph, edges):
        super().__init__()
        self.x = torch.tensor(graph.x.toarray())
        links = graph.a.tocoo()
        self.edges = [torch.tensor(np.array(links.nonzero())).long(), torch.tensor(links.data)]
        self.edges = self.edges if edges else []
        self.layers = nn.ModuleList()
        weights = [(layer.w.T, layer.b) for layer in ours.hidden_layers]
        for w, b in [*weights, (ours.last_layer.weight, ours.last_layer.bias)]:
            layer = (GCNConv if edges else nn.Linear)(*w.T.shape)
            (layer.lin if edges else layer).weight.data = w.data.contiguous().clone()
            layer.bias.data = b.data.clone()
            self.layers.append(layer)

    def forward(self):
        h = self.layers[0](self.x, *self.edges)
        for layer in self.layers[1:]:
            h = layer(h.relu(), *self.edges)
        return h


def data_with(density):
    data = toy(inside=0.04, across=0.003)  # it has isolated nodes too
    data.x = torch.tensor(sp.random(120, 50, density, dtype=np.float32, random_state=0).toarray())
    return data


@pytest.mark.parametrize("layers", [1, 2, 4])
@pytest.mark.parametrize(("density", "dense_up_to"), [(0.03, 0), (0.03, 1e6), (0.9, 0)])
@pytest.mark.parametrize("edges", ["none", "bare", "weighted"])
def test_outputs_and_gradients_equal_the_textbook_layers(edges, density, dense_up_to, layers):
    data = data_with(density)
    if edges == "weighted":
        data.edge_weight = np.random.default_rng(0).random(data.num_edges)
    graph = checked(data)
    ours = demo.GCN(50, 3, demo.Settings(layers=layers)).eval()
    for weights in ours.parameters():
        nn.init.uniform_(weights, -0.3, 0.3)
    theirs = Reference(ours, graph, edges != "none")
    mix = demo.identity(120) if edges == "none" else demo.a_hat(graph.a)
    logits = ours(demo.tensor(graph.x, dense_up_to), demo.tensor(mix, dense_up_to))
    assert len(theirs.layers) == layers
    torch.testing.assert_close(logits, theirs())
    for output in (logits, theirs()):
        F.cross_entropy(output, torch.tensor(graph.y)).backward()
    first = ours.hidden_layers[0].w.grad.T if layers > 1 else ours.last_layer.weight.grad
    their_first = getattr(theirs.layers[0], "lin", theirs.layers[0])
    torch.testing.assert_close(first, their_first.weight.grad)


@pytest.mark.parametrize(
    ("edges", "layers", "balanced"), [(0, 2, 0), (1, 1, 0), (1, 2, 0), (1, 3, 0), (1, 2, 1)]
)
def test_training_equals_the_textbook_loop(edges, layers, balanced):
    graph = checked(data_with(0.05))
    uneven = graph.split._replace(train=graph.split.train[5:])
    graph = replace(graph, balanced=balanced, split=uneven)
    settings = demo.Settings(1, seed=7, epochs=15, dropout=0, layers=layers)
    mix = demo.a_hat(graph.a) if edges else None
    lab = demo.Lab(graph, settings)
    (run,) = lab.train("ours", "ours", graph.x, mix, keep=True).runs
    with demo.seeded(7):
        theirs = Reference(demo.GCN(50, 3, settings), graph, edges)
    optimizer = torch.optim.Adam(theirs.parameters(), 0.01, weight_decay=5e-3)
    labels = torch.tensor(graph.y[graph.split.train])
    for _ in range(15):
        optimizer.zero_grad()
        losses = F.cross_entropy(theirs()[graph.split.train], labels, reduction="none")
        by_class = sum(losses[labels == c].mean() for c in range(3)) / 3
        (by_class if balanced else losses.mean()).backward()
        optimizer.step()
    ours = run.network.eval()(*run.inputs)
    torch.testing.assert_close(ours, theirs(), atol=1e-4, rtol=0)
    np.testing.assert_array_equal(run.predictions, theirs().argmax(dim=1))


EDITS = {
    "a factor before a": {
        END: "        return self.last_layer(0.9 * a @ h + a / 2 @ h + a * 3 @ h)\n"
    },
    "BatchNorm": {
        PARTS: PARTS + "        self.norm = nn.BatchNorm1d(settings.width)\n",
        LAYER: LAYER + "            h = self.norm(h)\n",
    },
    "a skip connection": {LAYER: LAYER + "            h = a @ h + h\n"},
    "printing and indexing": {
        LAYER: LAYER + "            print(x, a, h, x[0], a[0, 0], h[0], x.sum(1), len(a), x.T)\n"
    },
    "scaling by what x and a hold": {
        LAYER: "            h = a @ (h / (1 + x.sum(1, True)) @ layer.w) * a.sum(1)[:, None]\n"
    },
    "changes in place": {
        LAYER: LAYER + "            m = a @ h\n            m *= 0.9\n            h = h + m\n"
    },
    "torch.mm": {LAYER: "            h = torch.mm(a, torch.mm(h, layer.w)) + layer.b\n"},
    "F.linear": {LAYER: "            h = torch.matmul(a, F.linear(h, layer.w.T, layer.b))\n"},
    "two hops at once": {LAYER: "            h = a @ a @ h @ layer.w + layer.b\n"},
    "OneCycleLR": {
        OPTIMIZER: OPTIMIZER
        + "    plan = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, 12)\n",
        STEP: STEP + "        plan.step()\n",
    },
    "early stopping": {LOOP: LOOP + "        if validate() > 0.3:\n            break\n"},
    "a loss on every node": {LOSS: LOSS + "        loss += logits.square().mean()\n"},
    "self-training that starts late": {LOSS: LOSS + SELF_TRAINING},
    "an activation that mixes the rows": {"= nn.ReLU ": "= partial(nn.Softmax, dim=0) "},
    "centring": {START: "        h = x - x.mean(dim=0)\n"},
    "mean aggregation": {
        A_HAT: "    return (scale @ scale @ (a + identity(a.shape[0]))).tocsr()\n"
    },
}


def logits(lecture, data):
    """Of its MLP and its GCN."""
    lab = lecture.open_lab(data, seeds=1, epochs=12, **NO_PILOT)
    runs = [model.runs[0] for model in lecture.train_baselines(lab)]
    return [run.network(*run.inputs) for run in runs]


@pytest.mark.parametrize("name", EDITS)
def test_a_courses_edit_runs_and_learns_as_plain_dense_pytorch_does(name, edited, tmp_path):
    data = data_with(0.05)
    lecture = edited(EDITS[name])
    report = lecture.run_lecture(data, "baselines,epochs,sgc", 1, tmp_path, epochs=12, **NO_PILOT)
    assert report["complete"]
    quick = logits(lecture, data)
    lecture.tensor = lambda m: torch.tensor(m.toarray())
    lecture.make_optimizer = lambda w, s: torch.optim.Adam(w, 0.01, weight_decay=5e-3)
    tolerance = 2e-2 if name == "BatchNorm" else 2e-3  # Adam magnifies a bias's rounding errors
    torch.testing.assert_close(quick, logits(lecture, data), atol=tolerance, rtol=0)
    if name not in ("printing and indexing", "torch.mm"):
        assert not quick[1].allclose(logits(demo, data)[1], atol=tolerance)


@pytest.mark.parametrize("name", ["none", *EDITS])
def test_under_any_edit_an_mlp_learns_as_it_does_from_all_rows(name, edited):
    lecture = edited(EDITS.get(name, {}))
    lab = lecture.open_lab(data_with(0.05), seeds=1, epochs=12, dropout=0, **NO_PILOT)
    mlp, every_row = (lab.train("", "", lab.x, a, keep=True) for a in (None, demo.identity(120)))
    np.testing.assert_allclose(mlp.runs[0].beliefs, every_row.runs[0].beliefs, atol=1e-4)


@pytest.mark.parametrize("metric", ["accuracy", "balanced accuracy"])
def test_validate_gives_the_score_that_the_report_has(metric, edited, capsys):
    data = toy()
    if metric != "accuracy":
        data.y = 1 * (torch.arange(120) < 25)
    lecture = edited({LOOP: "        print(validate())\n" + LOOP})
    lab = lecture.open_lab(data, seeds=1, epochs=9, **NO_PILOT)
    oracle = accuracy_score if metric == "accuracy" else balanced_accuracy_score
    for a in (None, demo.a_hat(lab.a)):
        model = lab.train("", "", lab.x, a)
        wanted = oracle(lab.graph.y[lab.split.val], model.predictions[0, lab.split.val])
        assert (
            float(capsys.readouterr().out.split()[-1])
            == model.score("val")
            == pytest.approx(wanted)
        )
    assert lab.graph.metric == metric


PATIENCE = {
    "    for epoch in range(1, s.epochs + 1):\n": "    best = (0, 0)\n    for epoch in range(1, s.epochs + 1):\n",
    LOOP: LOOP + "        best = max(best, (validate(), -epoch))\n        if epoch + best[1] >= 10:\n            break\n",
}  # fmt: skip


def test_early_stopping_has_validation_nodes_with_few_labels(edited, tmp_path):
    lecture = edited(PATIENCE)
    lab = lecture.open_lab(toy(size=100), seeds=3, epochs=60, **NO_PILOT)
    model = lab.train("", "", lab.x, demo.a_hat(lab.a), lambda seed: demo.few_split(lab.graph, 10, seed))  # fmt: skip
    for run, score in zip(model.runs, model.accuracy("val"), strict=True):
        known, val, _ = run.split
        assert set(val) == set(lab.split.val) - set(known) and 10 < run.epochs < 60
        assert score == np.mean(run.predictions[val] == lab.graph.y[val])
    assert len({len(run.split.val) for run in model.runs}) > 1
    report = lecture.run_lecture(toy(size=100), "few_labels", 3, tmp_path, epochs=5, **NO_PILOT)
    assert all(len(result["val"]) == 3 for result in report["results"])


def test_early_stopping_without_validation_nodes_says_so_and_the_cure_works(edited):
    lecture = edited(PATIENCE)
    part = torch.arange(120) % 3
    data = toy().update({"train_mask": part == 0, "test_mask": part > 0})
    with pytest.raises(ValueError, match="no validation nodes.*val_mask"):
        lecture.train_baselines(lecture.open_lab(data, seeds=1))
    data.update({"val_mask": part == 1, "test_mask": part == 2})
    _, gcn = lecture.train_baselines(lecture.open_lab(data, seeds=1, **NO_PILOT))
    assert gcn.runs[0].epochs > 10 and gcn.score() > 0.8


def test_exercise_5_takes_one_edit_above_the_stopping_place(edited):
    line = "[zscore(lab.graph.measured(hint)) for hint in hints]"
    lecture = edited({line: line.replace("zscore", "")})
    lab = lecture.open_lab(toy(), seeds=1, epochs=1, **NO_PILOT)
    lab.train_rung = lambda hints, x: x.toarray()[:, -1]
    assert lecture.train_hinted(lab, lecture.LADDER[:1]).tolist() == lab.a.sum(axis=1).tolist()


def test_the_epochs_that_are_named_are_those_that_ran(edited, tmp_path, capsys):
    lecture = edited({LOOP: LOOP + "        if epoch == 24:\n            break\n"})
    lecture.run_lecture(toy(), "baselines,epochs", 2, tmp_path, **NO_PILOT)
    named = re.findall(r"(\d+) epochs?|epoch (\d+)", prose(capsys.readouterr().out))
    assert {int(a or b) for a, b in named} == {6}  # a quarter of the way


@pytest.mark.parametrize(("layers", "code"), [(1, False), (2, True), (3, False)])
def test_the_two_layer_code_stands_for_two_layers_only(layers, code, tmp_path, capsys, figures):
    demo.run_lecture(
        toy(), "baselines,hidden_space", 1, tmp_path, epochs=2, layers=layers, **NO_PILOT
    )
    said = capsys.readouterr().out
    assert ("w1: [" in said) == code == ("def forward" not in said)
    assert ("are not probabilities" in prose(said)) == (layers > 1)


@pytest.mark.parametrize("dense_up_to", [0, 1e6])
@pytest.mark.parametrize("kind", [demo.Dropout, nn.Dropout])
def test_dropout_on_the_input_leaves_a_matrix_whose_products_are_right(kind, dense_up_to):
    x = demo.tensor(sp.random(300, 200, 0.05, dtype=np.float32, random_state=0), dense_up_to)
    with demo.seeded(0):
        dropped = kind(0.5)(x)
        assert not kind(0.5)(x).to_dense().equal(dropped.to_dense())
    w = torch.randn(200, 4, requires_grad=True)
    plain = dropped.detach().to_dense()
    torch.testing.assert_close(dropped @ w, plain @ w)
    gradients = [torch.autograd.grad((m @ w).square().sum(), w) for m in (dropped, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-3)
    assert (plain > 0).sum() == pytest.approx(1500, rel=0.1)
    torch.testing.assert_close(plain[plain > 0], 2 * x.detach().to_dense()[plain > 0])
    assert kind(0.5).eval()(x).to_dense().equal(x.to_dense())


@pytest.mark.parametrize("form", [demo.tensor, lambda m: torch.tensor(m.toarray())])
def test_edge_index_is_where_a_is_not_zero(form):
    mix = demo.a_hat(checked(toy()).a)
    found = demo.edge_index_of(form(mix)).T.tolist()
    assert sorted(found) == np.argwhere(mix.toarray()).tolist()


def test_a_large_x_stays_sparse_and_takes_dropout():
    x = sp.csr_array(sp.random(300, 200, 0.05, dtype=np.float32, random_state=0))
    given = demo.tensor(x, dense_up_to=100)
    dropped = demo.Dropout(0.5)(given)
    assert given.is_sparse and dropped.is_sparse
    kept = dropped.to_dense() > 0
    assert kept.sum() == pytest.approx(x.nnz / 2, rel=0.1)
    torch.testing.assert_close(dropped.to_dense()[kept], 2 * given.to_dense()[kept])


@pytest.mark.parametrize("optimizer", ["RMSprop", "SGD", "AdamW"])
def test_a_swapped_optimizer_and_activation_are_used(
    optimizer, monkeypatch, tmp_path, capsys, figures
):
    made = []

    def make(weights, s):
        made.append(getattr(torch.optim, optimizer)(weights, lr=0.02))
        made[-1].register_step_post_hook(lambda *_: made.append("step"))
        return made[-1]

    monkeypatch.setattr(demo, "make_optimizer", make)
    monkeypatch.setattr(demo, "ACTIVATION", nn.Tanh)
    assert scores(demo.run_lecture(toy(), "baselines", 1, tmp_path, epochs=3, **NO_PILOT))
    said = prose(capsys.readouterr().out)
    assert "<- Tanh(A_hat H W + b)" in said and "h = tanh(" in said
    assert made.count("step") == 9 + 2 and "ReLU" not in said  # two try the MLP's shortcut
    assert isinstance(demo.GCN(2, 2, demo.Settings()).activation, nn.Tanh)


def test_dropout_drops_the_stated_share_and_keeps_the_mean():
    dropout = demo.Dropout(0.6)
    ones = torch.ones(1999, 63)
    first = dropout(ones)
    assert first.unique().tolist() == [0, 2.5]
    assert first.mean().item() == pytest.approx(1, abs=0.02)
    assert not first.equal(dropout(ones))
    assert dropout.eval()(ones).equal(ones)


def test_reading_a_run_early_equals_stopping_it_there_and_does_not_disturb_it():
    def trained(epochs, watch):
        return demo.Lab(graph, demo.Settings(1, epochs=epochs)).train("", "", graph.x, watch=watch)

    graph = checked(data_with(0.05))
    watched = trained(16, watch=True)
    for epochs in (4, 16):
        stopped = trained(epochs, watch=False)
        np.testing.assert_array_equal(watched.at(epochs).predictions, stopped.predictions)


@pytest.mark.parametrize(("watch", "epoch"), [(False, 50), (True, 51), (True, 201), (True, 0)])
def test_an_epoch_that_was_not_watched_is_refused(watch, epoch):
    graph = checked(toy())
    model = demo.Lab(graph, demo.Settings(1)).train("", "", graph.x, watch=watch)
    with pytest.raises(ValueError, match=f"epoch {epoch} .* not watched"):
        model.at(epoch)
    np.testing.assert_array_equal(model.at(200).predictions, model.predictions)
