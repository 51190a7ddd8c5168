"""A result belongs to its input, whatever it is called."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import checked, scores, toy

import cora_demo_stepwise as demo

GRAPH = checked(toy(0.1, 0.03))
MIX = demo.a_hat(GRAPH.a)
BRIEF = demo.Settings(2, epochs=15)


def narrow(features, classes):
    return demo.GCN(features, classes, replace(BRIEF, width=2))


def on_other_labels(lab):
    fewer = lab.split._replace(train=lab.split.train[::6])
    return lab.train("gcn", "Mine", lab.x, MIX, fewer)


def deeper(lab):
    lab.settings = replace(BRIEF, layers=5)
    return lab.train("gcn", "Mine", lab.x, MIX, keep=True)


def changed_in_place(lab):
    x = lab.x.toarray()
    lab.train("mine", "Mine", x)
    x[:, :3] = 0
    return lab.train("mine", "Mine", x)


COPIES = {
    "fewer columns": lambda lab: lab.train("gcn", "Mine", lab.x[:, 3:], MIX, keep=True),
    "a tensor": lambda lab: lab.train("gcn", "Mine", torch.tensor(lab.x.toarray()[:, 3:]), MIX),
    "edges": lambda lab: lab.train("mlp", "Mine", lab.x, MIX @ MIX, keep=True),
    "other edges": lambda lab: lab.train("gcn", "Mine", lab.x, demo.rewired(GRAPH.a, 1, 0)),
    "another network": lambda lab: lab.train("gcn", "Mine", lab.x, MIX, build=narrow, keep=True),
    "other labels": on_other_labels,
    "other settings": deeper,
    "changed in place": changed_in_place,
    "one hint": lambda lab: demo.train_hinted(lab, [demo.LPE8]),
    "a record": lambda lab: lab.record("gcn", "Mine", 0),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copied_line_with_another_input_gets_its_own_result(name):
    used = demo.Lab(GRAPH, BRIEF)
    earlier = [*demo.train_baselines(used), demo.train_hinted(used, demo.LADDER)]
    mine = COPIES[name](used)
    fresh = COPIES[name](demo.Lab(GRAPH, BRIEF))
    np.testing.assert_array_equal(mine.predictions, fresh.predictions)
    assert not any(np.array_equal(mine.predictions, model.predictions) for model in earlier)
    reported = scores(demo.report(used, "toy"))
    for model in [mine, *earlier]:
        assert reported[model.key, "standard"] == model.accuracy().tolist()


def test_the_lecture_does_not_take_a_students_result_for_its_own():
    used = demo.Lab(GRAPH, BRIEF)
    COPIES["fewer columns"](used)
    COPIES["one hint"](used)
    fresh = demo.Lab(GRAPH, BRIEF)
    for train in (lambda lab: demo.train_baselines(lab)[1], demo.train_finer):
        np.testing.assert_array_equal(train(used).predictions, train(fresh).predictions)
    assert demo.train_hinted(used, demo.LADDER).key == "lpe8"


def test_an_equal_input_is_trained_once_and_takes_the_new_name():
    lab = demo.Lab(GRAPH, BRIEF)
    first = lab.train("mine", "First", lab.x.copy())
    second = lab.train("mine", "Second", lab.x.copy())
    assert second.runs[0] is first.runs[0] and second.name == "Second" and len(lab.results) == 1


def test_a_hint_cannot_change_the_graph_that_the_others_read():
    with pytest.raises(Exception, match="Frozen"):
        GRAPH.columns(demo.Hint("mine", "mine", lambda g: g.add_edge(0, 0), "a loop"))


@pytest.mark.parametrize(("columns", "threads"), [(6, 1), (40_000, 2)])
def test_small_networks_train_on_one_thread_and_the_callers_setting_comes_back(columns, threads):
    class Watched(demo.GCN):
        def forward(self, x, a):
            used.add(torch.get_num_threads())
            raise KeyboardInterrupt

    used = set()
    lab = demo.Lab(GRAPH, BRIEF)
    torch.set_num_threads(2)
    with pytest.raises(KeyboardInterrupt):
        lab.train("", "", np.ones((120, columns)), MIX, build=lambda *sizes: Watched(*sizes, BRIEF))
    after = torch.get_num_threads()
    torch.set_num_threads(1)
    assert used == {threads} and after == 2


def test_the_report_compares_each_pair_once_and_gives_it_both_ways_round(monkeypatch):
    lab = demo.Lab(GRAPH, BRIEF)
    models = {model.key: model for model in [*demo.train_baselines(lab), lab.guess]}
    wanted = {(u, v): models[u].against(models[v]) for u in models for v in models if u != v}
    calls = []
    monkeypatch.setattr(demo, "lesson", lambda *_: "")
    monkeypatch.setattr(demo, "compare", lambda *a, f=demo.compare: calls.append(a) or f(*a))
    found = demo.report(lab, "toy")["comparisons"]
    assert len(found) == 6 and len(calls) == 3
    for entry in found:
        lead = wanted[entry.pop("key"), entry.pop("against")]
        assert entry == pytest.approx({"split": "standard"} | lead.for_the_report())
