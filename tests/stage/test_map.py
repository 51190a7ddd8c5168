"""The map on the slides, in headless Chromium."""

import re

import numpy as np
import pandas as pd
import pytest
from browser import PHONE, go_to, place
from helpers import NO_PILOT, blocks, checked, prose, toy
from torch_geometric.data import Data

import cora_demo_stepwise as demo

GRAPH = checked(toy())


@pytest.fixture(scope="module")
def beliefs():
    """Those of the models in `deck`."""
    lab = demo.Lab(GRAPH, demo.Settings(1, epochs=30))
    mlp, gcn = (model.runs[0].network for model in demo.train_baselines(lab))
    return {
        "MLP": demo.predict(mlp, lab.task(lab.x).whole),
        "GCN": demo.predict(gcn, lab.task(lab.x, demo.a_hat(lab.a)).whole),
    }


@pytest.fixture
def on_the_map(show, deck):
    def open_map(path=deck, **device):
        page = show(path, **device)
        go_to(page, ".map")
        return page

    return open_map


def middle_of(page, selector):
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def about(page):
    return page.inner_text(".about")


def meanings(page):
    """What the key says of each node's colour."""
    return page.evaluate(
        """() => {
          const key = all(".key button").map(b => [one("path", b).getAttribute("fill"), b.title]);
          const dots = all("[data-node]").sort((u, v) => u.dataset.node - v.dataset.node);
          return dots.map(dot => new Map(key).get(dot.getAttribute("fill")));
        }"""
    )


@pytest.mark.parametrize("size", [(1024, 768), (1280, 720), (1920, 1080)])
def test_a_click_picks_the_node_under_it_at_any_zoom(size, on_the_map):
    page = on_the_map(size=size)
    for node in range(0, 120, 17):
        page.mouse.click(*middle_of(page, f"[data-node='{node}']"))
        assert about(page).startswith(f"node {node} ")


def test_so_does_a_finger_on_a_phone(on_the_map):
    page = on_the_map(**PHONE)
    page.touchscreen.tap(*middle_of(page, "[data-node='34']"))
    assert about(page).startswith("node 34 ")


def test_a_node_has_its_neighbours_weights_and_beliefs(on_the_map, beliefs):
    page = on_the_map()
    page.fill("input", "17")
    d = GRAPH.a.sum(axis=1) + 1
    neighbours = GRAPH.a[[17]].indices
    wanted = {f"{(d[17] * d[v]) ** -0.5:.2f} node {v}: class {GRAPH.y[v]}" for v in neighbours}
    itself, *rows = page.locator(".about button").all_inner_texts()
    assert "itself" in itself and set(rows) == wanted
    assert [row[:4] for row in rows] == sorted((row[:4] for row in rows), reverse=True)
    for name, belief in beliefs.items():
        said = [f"{belief[17, c]:.0%} class {c}" for c in np.argsort(-belief[17])[:2]]
        assert f"{name}: {', '.join(said)}" in about(page)


def test_a_neighbour_can_be_clicked_in_the_drawing_and_in_the_list(on_the_map):
    page = on_the_map()
    page.fill("input", "17")
    neighbour = GRAPH.a[[17]].indices[0]
    page.mouse.click(*middle_of(page, f"[data-neighbour='{neighbour}'] path[transform]"))
    assert about(page).startswith(f"node {neighbour} ")
    page.get_by_role("button", name="node 17:").click()
    assert about(page).startswith("node 17 ") and page.evaluate("one('.about').scrollTop") == 0


def test_each_nodes_part_of_the_split_is_named(on_the_map):
    page = on_the_map()
    for part, nodes in zip(["training", "validation", "test"], GRAPH.split):
        page.fill("input", str(nodes[0]))
        assert f"({part})" in about(page)


def test_numbers_can_be_typed_one_after_another_and_the_keys_still_work(on_the_map):
    page = on_the_map()
    here = place(page)
    page.keyboard.type("1039")
    assert "no node 1039" in about(page) and place(page) == here
    page.keyboard.press("Enter")
    page.keyboard.type("#42")
    assert about(page).startswith("node 42 ")
    page.wait_for_function("one('input').selectionStart === 0")
    page.keyboard.type("3")
    assert about(page).startswith("node 3 ")
    page.keyboard.press("PageDown")
    assert place(page) == f"{here}.2"


@pytest.mark.parametrize("ids", [range(1, 121), [f"Bob <b>{n}" for n in range(120)]])
def test_nodes_go_by_the_users_own_ids(ids, on_the_map, tmp_path, figures, capsys):
    data = toy()
    data.x = pd.DataFrame(data.x.numpy(), index=ids)
    data.edge_index = pd.DataFrame(np.array(ids)[data.edge_index.T])
    report = demo.run_lecture(data, "baselines", 1, tmp_path, epochs=2, node=ids[5], **NO_PILOT)
    said = prose(capsys.readouterr().out)
    page = on_the_map(report["slides"])
    assert f"node {ids[5]} and its neighbours" in said and about(page).startswith(f"node {ids[5]} ")
    page.fill("input", f" {ids[39]}".upper())
    rows = page.locator(".about button").all_inner_texts()[1:]
    wanted = {f"node {ids[v]}: class {GRAPH.y[v]}" for v in GRAPH.a[[39]].indices}
    assert {row[5:] for row in rows} == wanted and "): class 0" in about(page)
    with pytest.raises(ValueError, match="one of the ids, such as"):
        demo.run_lecture(data, "baselines", 1, tmp_path, node=0)


def test_a_large_graphs_map_knows_its_last_node_and_a_hubs_heaviest(on_the_map, tmp_path, figures):
    nodes = np.arange(10_100)
    star = Data(np.ones((len(nodes), 1)), np.array([0 * nodes, nodes]), y=nodes % 2)
    report = demo.run_lecture(star, "overview", 1, tmp_path, epochs=1, **NO_PILOT)
    page = on_the_map(report["slides"])
    assert "has 4,000 of the 10,100" in page.inner_text(".caption")
    page.fill("input", "10099")
    assert all(s in about(page) for s in ["off the map", "0.50 itself: class 1", "0.01 node 0:"])
    page.fill("input", "0")
    assert "Degree 10099" in about(page) and page.locator(".about button").count() == 500


def test_each_view_has_a_key_that_explains_it_and_a_caption_that_counts_it(on_the_map, beliefs):
    names = np.array(GRAPH.classes)
    tested = np.isin(np.arange(120), GRAPH.split.test)
    right = {model: belief.argmax(axis=1) == GRAPH.y for model, belief in beliefs.items()}
    change = tested * (1 * right["GCN"] - right["MLP"])
    views = {model: (names[belief.argmax(axis=1)], []) for model, belief in beliefs.items()}
    counts = [np.sum(change > 0), np.sum(change < 0)]
    views["Rescued and harmed"] = np.array(["harmed", "neither", "rescued"])[change + 1], counts
    page = on_the_map()
    for view, (wanted, counts) in views.items():
        page.get_by_role("button", name=view, exact=True).press("Enter")
        assert meanings(page) == wanted.tolist(), view
        assert [int(n) for n in re.findall(r"(\d+) ", page.inner_text(".caption"))] == counts


def test_each_of_40_classes_has_its_colour_and_can_be_singled_out(on_the_map, tmp_path, figures):
    y = np.arange(600) % 40
    data = Data(np.eye(40)[y], blocks(y, 8, 0.8), y=y)
    report = demo.run_lecture(data, "overview", 1, tmp_path, epochs=1, **NO_PILOT)
    page = on_the_map(report["slides"])
    assert meanings(page) == [f"class {c}" for c in y]
    page.get_by_role("button", name="class 39", exact=True).click()
    lit = page.evaluate("all('[data-node][opacity=\"1\"]').map(dot => dot.dataset.node % 40)")
    assert lit == [39] * 15
