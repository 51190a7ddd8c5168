"""The model and its trainer against PyG and plain PyTorch."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from helpers import checked, prose, toy
from torch import nn
from torch_geometric.nn import GCNConv

import cora_demo_stepwise as demo


class Reference(nn.Module):
    """The textbook model, holding the weights of ours."""

    def __init__(self, ours, graph, edges):
        super().__init__()
        self.x = torch.tensor(graph.x.toarray())
        self.edges = [demo.edge_index(graph.a)] if edges else []
        self.layers = nn.ModuleList()
        self.pairs = []
        for mine in ours.layers:
            layer = (GCNConv if edges else nn.Linear)(mine.in_features, mine.out_features)
            weight = layer.lin.weight if edges else layer.weight
            weight.data = mine.weight.data.contiguous().clone()
            layer.bias.data = mine.bias.data.clone()
            self.layers.append(layer)
            self.pairs += [(mine.weight, weight), (mine.bias, layer.bias)]

    def forward(self):
        h = self.layers[0](self.x, *self.edges)
        for layer in self.layers[1:]:
            h = layer(h.relu(), *self.edges)
        return h


def graph_with(density):
    graph = checked(toy(inside=0.04, across=0.003))  # it has isolated nodes too
    x = sp.random(120, 50, density, "csr", np.float32, random_state=0)
    split = graph.split._replace(train=graph.split.train[::4])  # so that much is out of view
    return graph._replace(x=sp.csr_array(x), split=split)


def inputs(graph, edges=True):
    return demo.operands(graph.x, demo.a_hat(graph.a) if edges else demo.identity(120))


def trained(graph, settings, seed=0, edges=True):
    build = partial(demo.GCN, settings=settings)
    return demo.train(build, inputs(graph, edges), graph, settings, seed, lambda done: None)


@pytest.mark.parametrize("layers", [1, 2, 4])
@pytest.mark.parametrize("density", [0.03, 0.9])
@pytest.mark.parametrize("edges", [True, False])
def test_outputs_and_gradients_equal_the_textbook_layers(edges, density, layers):
    graph = graph_with(density)
    ours = demo.GCN(50, 3, demo.Settings(layers=layers)).eval()
    for layer in ours.layers:
        nn.init.uniform_(layer.bias)
    theirs = Reference(ours, graph, edges)
    assert len(theirs.layers) == layers
    torch.testing.assert_close(ours(*inputs(graph, edges)), theirs())
    for logits in (ours(*inputs(graph, edges)), theirs()):
        F.cross_entropy(logits, torch.tensor(graph.y)).backward()
    for mine, other in theirs.pairs:
        torch.testing.assert_close(mine.grad, other.grad)


@pytest.mark.parametrize(
    ("edges", "layers", "balanced"), [(0, 2, 0), (1, 1, 0), (1, 2, 0), (1, 3, 0), (1, 2, 1)]
)
def test_training_equals_the_textbook_loop(edges, layers, balanced):
    graph = graph_with(0.05)._replace(balanced=balanced)
    settings = demo.Settings(epochs=15, dropout=0, layers=layers)
    run = trained(graph, settings, 7, edges)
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
    torch.testing.assert_close(
        run.network.eval()(*inputs(graph, edges)), theirs(), atol=1e-4, rtol=0
    )
    np.testing.assert_array_equal(run.predictions, theirs().argmax(dim=1))


EDITS = {
    "weights before mixing": lambda m, x, a: a @ m.layers[1]((a @ m.layers[0](x)).relu()),
    "an extra hop": lambda m, x, a: m.layers[1](a @ m.layers[0](a @ (a @ x)).relu()),
    "a skip from the input": lambda m, x, a: m.layers[1](a @ (m.layers[0](a @ x) + m.layers[0](x))),
    "a function of the input": lambda m, x, a: m.layers[1](a @ m.layers[0](a @ torch.tanh(x))),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_forward_learns_as_it_would_from_dense_tensors(edit, monkeypatch):
    monkeypatch.setattr(demo.GCN, "forward", EDITS[edit])
    graph = graph_with(0.05)
    settings = demo.Settings(epochs=5)
    plain = [torch.tensor(m.toarray()) for m in (graph.x, demo.a_hat(graph.a))]
    slow = demo.train(partial(demo.GCN, settings=settings), plain, graph, settings, 0, print)
    quick = trained(graph, settings)
    torch.testing.assert_close(quick.network(*plain), slow.network(*plain), atol=1e-4, rtol=0)


@pytest.mark.parametrize("optimizer", ["RMSprop", "SGD", "AdamW"])
def test_a_swapped_optimizer_and_activation_are_used_and_named(
    optimizer, monkeypatch, tmp_path, capsys, figures
):
    made = []

    def make(weights, s):
        made.append(getattr(torch.optim, optimizer)(weights, lr=0.02))
        made[-1].register_step_post_hook(lambda *_: made.append("step"))
        return made[-1]

    monkeypatch.setattr(demo, "make_optimizer", make)
    monkeypatch.setattr(demo, "ACTIVATION", nn.Tanh)
    demo.run_lecture(toy(), "baselines", 1, tmp_path, epochs=3)
    said = prose(capsys.readouterr().out)
    assert f"3 epochs of {optimizer} at 0.02" in said and "Tanh(A-hat H W + b)" in said
    assert made.count("step") == 6 and "ReLU" not in said
    assert isinstance(demo.GCN(2, 2, demo.Settings()).activation, nn.Tanh)


def test_dropout_drops_the_stated_share_and_keeps_the_mean():
    dropout = demo.Dropout(0.6)
    ones = torch.ones(1999, 63)
    first = dropout(ones)
    assert first.unique().tolist() == [0, 2.5]
    assert first.mean().item() == pytest.approx(1, abs=0.02)
    assert not first.equal(dropout(ones))
    assert dropout.eval()(ones).equal(ones)


@pytest.mark.parametrize("key", ["gcn", "noise", "rewire50", "gcn_5"])
def test_a_seeds_result_does_not_depend_on_the_other_seeds(key):
    def predictions(**seeds):
        hard = checked(toy(0.05, 0.04))
        lecture = demo.Lecture(hard, demo.Settings(epochs=4, **seeds), demo.Narrator("."))
        return [run.predictions.tobytes() for run in lecture.result(key).runs]

    many = predictions(seeds=4)
    assert len(set(many)) == 4 and many[2:3] == predictions(seeds=1, seed=2)


def test_reading_a_run_early_equals_stopping_it_there_and_does_not_disturb_it():
    graph = graph_with(0.05)
    watched = trained(graph, demo.Settings(epochs=10, read_at=(4,)))
    for epochs in (4, 10):
        stopped = trained(graph, demo.Settings(epochs=epochs))
        np.testing.assert_array_equal(watched.at(epochs).predictions, stopped.predictions)
