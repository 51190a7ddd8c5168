"""The model and its trainer against PyG and plain PyTorch."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from helpers import checked, toy
from torch_geometric.nn import GCNConv

import cora_demo_stepwise as demo


class Reference(torch.nn.Module):
    """The textbook model, holding one seed's weights from ours."""

    def __init__(self, ours, seed, graph, edges):
        super().__init__()
        self.edges = [torch.tensor(np.array(graph.a.nonzero())).long()] if edges else []
        self.layers, self.pairs = torch.nn.ModuleList(), []
        for w, b in ((ours.w1, ours.b1), (ours.w2, ours.b2)):
            layer = (GCNConv if edges else torch.nn.Linear)(*w.shape[1:])
            weight = layer.lin.weight if edges else layer.weight
            weight.data, layer.bias.data = w.data[seed].T.clone(), b.data[seed, 0].clone()
            self.layers.append(layer)
            self.pairs += [(w, weight), (b, layer.bias)]
        self.x = torch.tensor(graph.x.toarray())

    def hidden(self):
        return self.layers[0](self.x, *self.edges).relu()

    def forward(self):
        return self.layers[1](self.hidden(), *self.edges)


def graph_with(density):
    graph = checked(toy(inside=0.04, across=0.003))  # it has isolated nodes too
    x = sp.random(120, 50, density, "csr", np.float32, random_state=0)
    return graph._replace(x=sp.csr_array(x))


@pytest.mark.parametrize("density", [0.03, 0.9])
@pytest.mark.parametrize("edges", [True, False])
def test_outputs_and_gradients_equal_the_textbook_layers(edges, density):
    graph = graph_with(density)
    a, y = demo.a_hat(graph.a) if edges else demo.identity(120), torch.tensor(graph.y)
    ours = demo.GCN(50, 3, demo.Settings(), [0, 1, 2]).eval()
    ours.b1.data += 0.1
    ours.b2.data += torch.tensor([0.1, -0.2, 0.3])
    logits = ours(demo.operand(a @ graph.x, 3), demo.operand(a, 3))
    sum(F.cross_entropy(one, y) for one in logits).backward()
    for seed in range(3):
        theirs = Reference(ours, seed, graph, edges)
        torch.testing.assert_close(logits[seed], theirs())
        F.cross_entropy(theirs(), y).backward()
        for mine, other in theirs.pairs:
            torch.testing.assert_close(mine.grad[seed].T.squeeze(), other.grad)


@pytest.mark.parametrize("edges", [True, False])
def test_training_on_the_nodes_in_view_equals_the_textbook_loop(edges):
    graph, settings = graph_with(0.05), demo.Settings(seeds=2, epochs=15, dropout=0.0)
    a = demo.a_hat(graph.a) if edges else demo.identity(120)
    result = demo.train(graph.x, a, graph.y, graph.split, settings, lambda done: None)
    for seed in (1, 0):
        theirs = Reference(demo.GCN(50, 3, settings, [seed]), 0, graph, edges)
        optimizer = torch.optim.Adam(theirs.parameters(), 0.01, weight_decay=5e-3)
        for _ in range(15):
            optimizer.zero_grad()
            nodes = graph.split.train
            F.cross_entropy(theirs()[nodes], torch.tensor(graph.y[nodes])).backward()
            optimizer.step()
        np.testing.assert_array_equal(result.predictions[seed], theirs().argmax(dim=1))
    np.testing.assert_allclose(result.hidden, theirs.hidden().detach(), atol=1e-4)


def test_dropout_drops_the_stated_share_and_keeps_the_mean():
    dropout = demo.Dropout(0.6, [np.random.default_rng(seed) for seed in (0, 1)])
    ones = torch.ones(2, 999, 63)
    first, second = dropout(ones), dropout(ones)
    assert first.unique().tolist() == [0, 2.5]
    assert first.mean().item() == pytest.approx(1, abs=0.02)
    assert not first.equal(second) and not first[0].equal(first[1])
    assert dropout.eval()(ones).equal(ones)


def predictions(graph, **settings):
    chosen, a = demo.Settings(**{"epochs": 10} | settings), demo.a_hat(graph.a)
    return demo.train(graph.x, a, graph.y, graph.split, chosen, lambda done: None)


def test_a_seed_gives_the_same_network_whatever_trains_beside_it():
    graph = graph_with(0.05)
    many = predictions(graph, seeds=7).predictions
    assert len({row.tobytes() for row in many}) == 7
    for seed in (0, 3, 6):
        np.testing.assert_array_equal(many[[seed]], predictions(graph, seeds=1, seed=seed)[0])


def test_reading_a_run_early_equals_stopping_it_there_and_does_not_disturb_it():
    graph = graph_with(0.05)
    watched = predictions(graph, read_at=(4,))
    np.testing.assert_array_equal(watched.at(4).predictions, predictions(graph, epochs=4)[0])
    np.testing.assert_array_equal(watched.predictions, predictions(graph).predictions)
