"""The quick tensors against plain ones, and the plain ones that users are handed."""

import copy

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from helpers import NO_PILOT, scores, toy
from torch import nn

import cora_demo_stepwise as demo


def twice(m):
    first = 0.5 * m
    second = 0.5 * m
    first += 1
    return second


def changed_product(m):
    h = torch.ones(30, 2)
    product = m @ h
    product *= 3
    return m * h.sum()


def changed_copy(copier):
    return lambda m: (copier(m).mul_(2), m)[1]


def changing(change):
    return lambda m: (change(m), m)[1]


STEPS = [  # each gives the next matrix
    lambda m: 0.9 * m,
    lambda m: m / 2,
    lambda m: m * -3,
    lambda m: m @ m,
    lambda m: m.clone(),
    lambda m: m.detach(),
    lambda m: m.t(),
    lambda m: F.dropout(m, 0.5, training=False),
    copy.deepcopy,
    changing(lambda m: (m.shape, m.sum(), len(m), repr(m))),
    changing(lambda m: m.mul_(2)),
    changing(lambda m: m.detach().mul_(2)),
    changed_copy(copy.deepcopy),
    changed_copy(lambda m: 2 * m),
    changed_copy(lambda m: m * 1),
    changed_product,
]
DENSE_STEPS = [
    twice,
    changing(lambda m: m.__setitem__(slice(None), 0)),
    changing(lambda m: m.copy_(torch.eye(30))),
    changing(lambda m: m[3].add_(1)),
    changing(lambda m: m.unbind()[2].fill_(1)),
    changing(lambda m: m.data.add_(1)),
    changing(lambda m: m.numpy().fill(2)),
    changing(lambda m: np.asarray(m).fill(0.5)),
    changing(lambda m: torch.add(torch.eye(30), 1, out=m)),
    changing(lambda m: F.relu(m, inplace=True)),
    changing(lambda m: setattr(m, "data", torch.ones(30, 30))),
]


def derivatives(m):
    h = torch.linspace(-1, 1, 60).reshape(30, 2).requires_grad_()
    product = m @ h
    (first,) = torch.autograd.grad(product.sin().sum(), h, create_graph=True)
    (second,) = torch.autograd.grad(first.square().sum(), h)
    return [product, first, second, m.clone().to_dense()]


@pytest.mark.parametrize("kind", ["dense", "sparse", "identity"])
@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_any_chain_of_steps_gives_the_values_and_derivatives_of_plain_tensors(kind):
    steps = STEPS if kind == "sparse" else STEPS + DENSE_STEPS
    for seed in range(150):
        rng = np.random.default_rng(seed)
        m = sp.random(30, 30, 0.1, dtype=np.float32, random_state=seed) - 0.1 * sp.eye(30)
        m = sp.eye(30) if kind == "identity" else m
        quick = demo.tensor(m, 0 if kind == "sparse" else 1e6)
        plain = torch.tensor(m.toarray()).float()
        plain = plain.to_sparse() if kind == "sparse" else plain
        earlier = []
        for step in [steps[seed % len(steps)], *rng.choice(steps, 2)][:: rng.choice([1, -1])]:
            derivatives(quick)
            earlier.append((quick, plain))
            quick = step(quick)
            plain = step(plain)
        for ours, theirs in [(quick, plain), *earlier]:
            for found, wanted in zip(derivatives(ours), derivatives(theirs)):
                torch.testing.assert_close(
                    found, wanted, rtol=0, atol=1e-3 * wanted.abs().max().item()
                )


@pytest.mark.parametrize("dense_up_to", [0, 1e6])
@pytest.mark.parametrize(
    "times",
    [torch.mm, torch.matmul, lambda m, w: F.linear(m, w.T), lambda m, w: F.linear(m, w.T, w[0])],
)
def test_other_spellings_of_a_product_skip_the_zeros_too(times, dense_up_to):
    m = sp.random(40, 30, 0.1, dtype=np.float32, random_state=0)
    quick = demo.tensor(m, dense_up_to)
    used = []
    quick.entries.times = lambda h, own=quick.entries.times: used.append(h) or own(h)
    w = torch.randn(30, 4, requires_grad=True)
    products = [times(each, w) for each in (quick, torch.tensor(m.toarray()))]
    torch.testing.assert_close(*products)
    torch.testing.assert_close(*(torch.autograd.grad(p.sin().sum(), w) for p in products))
    assert used


def test_the_gradient_for_a_quick_tensor_itself():
    x = demo.tensor(sp.eye(30)).requires_grad_()
    (x @ torch.ones(30, 2)).sum().backward()
    assert x.grad.equal(torch.full((30, 30), 2.0))


@pytest.mark.parametrize("p", [0, 1.0])
def test_dropout_of_nothing_and_of_everything(p):
    for h in (torch.ones(5, 3).double(), demo.tensor(sp.eye(9))):
        torch.testing.assert_close(demo.Dropout(p)(h).clone(), nn.Dropout(p)(h.clone()))


def test_copies_of_a_dropout_draw_their_own_masks():
    first = demo.Dropout(0.5)
    second = copy.deepcopy(first)
    assert not first(torch.ones(99)).equal(second(torch.ones(99)))


def test_a_runs_inputs_are_plain_copies():
    lab = demo.open_lab(toy().update({"x": torch.eye(120)}), seeds=1, epochs=30, **NO_PILOT)
    (run,) = demo.train_baselines(lab)[1].runs
    x, a = copy.deepcopy(run.inputs)
    assert type(x) is type(a) is torch.Tensor
    run.network(nn.Parameter(x), a)
    run.network(x.requires_grad_(), a).sum().backward()
    assert x.grad.any()
    x, a = run.inputs
    x[:] = 0
    assert len(run.network(x, a).argmax(dim=1).unique()) < 3
    assert run.network(*run.inputs).argmax(dim=1).tolist() == run.predictions.tolist()


def test_a_sliced_parameter_trains_as_its_copy_does(tmp_path, figures):
    class Sliced(nn.Module):
        def __init__(self, features, classes, prepare):
            super().__init__()
            self.w = nn.Parameter(prepare(torch.randn(features, 16)[:, :classes]))

        def forward(self, x, edge_index):
            return x @ self.w

    models = {
        "sliced": lambda *sizes: Sliced(*sizes, lambda w: w),
        "copied": lambda *sizes: Sliced(*sizes, torch.Tensor.contiguous),
    }
    found = scores(demo.run_lecture(toy(), "labels", 2, tmp_path, models=models, **NO_PILOT))
    assert found["sliced", "standard"] == found["copied", "standard"]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_the_callers_modes_change_nothing_and_come_back(mode, tmp_path, figures):
    def give():
        models = {"mine": lambda features, classes: demo.pyg.nn.GCNConv(features, classes)}
        return demo.run_lecture(data, "baselines,sgc", 1, tmp_path, models=models, epochs=3)

    data = toy()
    usual = give()
    torch.set_default_dtype(torch.float64)
    try:
        with mode():
            assert give()["results"] == usual["results"]
            assert torch.is_grad_enabled() == (mode is torch.enable_grad)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
