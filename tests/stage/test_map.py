"""The map on the slides, in headless Chromium."""

import math
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from browser import MEASURE, PHONE, go_to, place
from helpers import NO_PILOT, blocks, checked, edges_of, prose, scores, toy
from torch_geometric.data import Data

import cora_demo_stepwise as demo

GRAPH = checked(toy())


@pytest.fixture(scope="module")
def beliefs():
    """Those of the models in `deck`."""
    lab = demo.Lab(GRAPH, demo.Settings(1, epochs=30))
    runs = {model.name: model.runs[0] for model in demo.train_baselines(lab)}
    return {name: demo.predict(run.network, run.inputs) for name, run in runs.items()}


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


def on_top(page, x, y):
    dot = page.evaluate("([x, y]) => ({...document.elementFromPoint(x, y).dataset})", [x, y])
    return dot.get("outlined") or dot["node"]


def type_in_the_box(page, text):
    page.click("input")
    page.keyboard.type(text)


@pytest.mark.parametrize("size", [(640, 480), (1024, 768), (1920, 1080)])
def test_a_click_picks_the_dot_that_is_seen_at_any_zoom(size, on_the_map):
    page = on_the_map(size=size)
    assert page.locator(".map > svg").bounding_box()["width"] > size[0] / 2
    for node in range(0, 120, 17):
        point = middle_of(page, f"[data-node='{node}']")
        seen = on_top(page, *point)
        page.mouse.click(*point)
        assert about(page).startswith(f"node {seen} ")


@pytest.fixture
def with_triangles(show, made_up):
    gcn = np.where(np.arange(1500) % 25, 1, 0)
    page = show(made_up("baselines", {"mlp": 1, "gcn": gcn}, toy(0.02, 0.008, 500))[1]["slides"])
    go_to(page, ".map")
    page.get_by_role("button", name="Rescued and harmed").click()
    return page


def test_a_click_anywhere_in_a_triangle_opens_a_marked_node(with_triangles):
    page = with_triangles
    for triangle in page.locator(".map > svg [fill='#D55E00']").all()[:12]:
        box = triangle.bounding_box()
        page.fill("input", " ")  # or an outlined neighbour may lie on top
        page.mouse.click(box["x"] + 0.3 * box["width"], box["y"] + 0.2 * box["height"])
        assert "harmed: harmed" in about(page)


@pytest.mark.parametrize("singled_out", [False, True])
def test_a_click_on_an_outlined_neighbour_opens_it(singled_out, with_triangles):
    page = with_triangles
    if singled_out:
        page.get_by_role("button", name="harmed", exact=True).click()
    page.fill("input", "129")
    *neighbours, _ = page.evaluate("all('[data-outlined]').map(dot => dot.dataset.outlined)")
    middles = {v: middle_of(page, f"[data-outlined='{v}']") for v in [*neighbours, "129"]}
    width = page.locator("[data-outlined='129']").bounding_box()["width"]
    clear = [
        v for v in neighbours
        if all(math.dist(middles[v], middles[u]) > width for u in middles if u != v)
    ]  # fmt: skip
    assert len(clear) > 5
    for v in clear:
        page.fill("input", "129")
        page.mouse.click(*middles[v])
        assert about(page).startswith(f"node {v} ")


def test_a_tap_picks_a_dot_on_a_phone_and_the_answer_is_beside_the_map(on_the_map):
    page = on_the_map(**PHONE)
    point = middle_of(page, "[data-node='34']")
    page.touchscreen.tap(*point)
    assert about(page).startswith(f"node {on_top(page, *point)} ")
    tops = [page.locator(part).bounding_box()["y"] for part in (".map > svg", ".about", ".key")]
    assert tops == sorted(tops)


def test_every_view_has_both_predictions_and_the_neighbours_true_classes(on_the_map, beliefs):
    page = on_the_map()
    d = GRAPH.a.sum(axis=1)
    node = int(np.flatnonzero(d == 5)[0])
    page.fill("input", str(node))
    rows = page.locator(".about button").all_inner_texts()
    assert set(rows) == {f"{v}: class {GRAPH.y[v]}" for v in GRAPH.a[[node]].indices}
    assert np.all(np.diff([d[int(row.split(":")[0])] for row in rows]) >= 0)  # the heaviest first
    said = [f"{name}: {b[node].max():.0%} class {b[node].argmax()}" for name, b in beliefs.items()]
    for button in page.locator(".views button").all():
        button.click()
        assert f"Truth: class {GRAPH.y[node]} {' '.join(said)}" in prose(about(page))
        assert "True classes of its neighbours" in about(page) and "weigh" not in about(page)
    page.locator(".about button").first.click()
    assert about(page).startswith(f"node {rows[0].split(':')[0]} ")


def test_the_example_and_the_map_list_neighbours_in_one_order(on_the_map, tmp_path, figures):
    ring = toy().update({"edge_index": edges_of(nx.circulant_graph(120, [1, 2, 3]))})  # all tie
    report = demo.run_lecture(ring, "baselines", 1, tmp_path, epochs=2, node=9, **NO_PILOT)
    page = on_the_map(report["slides"])
    table = page.locator("section:has-text('One example') td:first-child").all_text_contents()
    panel = [row.split(":")[0] for row in page.locator(".about button").all_inner_texts()]
    assert table[2:] == panel[:4] == ["6", "7", "8", "10"]


def test_no_name_can_end_the_maps_data(on_the_map, tmp_path, figures):
    names = ["</script><b>", "<!--<script>", 'a "b" & c']
    report = demo.run_lecture(toy(), "overview", 1, tmp_path, "", names, **NO_PILOT)
    assert meanings(on_the_map(report["slides"])) == [names[c] for c in GRAPH.y]


def test_only_a_test_node_is_rescued_harmed_or_neither(on_the_map):
    page = on_the_map()
    page.fill("input", str(GRAPH.split.val[0]))
    assert "harmed: not a test node" in about(page)


@pytest.mark.parametrize("typed", ["4\n", "42"], ids=["the box was left", "it was not"])
def test_a_second_look_up_replaces_the_first(typed, on_the_map):
    page = on_the_map()
    type_in_the_box(page, typed)
    page.click("input")
    page.wait_for_timeout(600)  # so that this is no double click
    page.click("input", position={"x": 12, "y": 10})
    page.keyboard.type("3")
    assert about(page).startswith("node 3 ")
    page.mouse.click(*middle_of(page, "[data-node='5']"))
    type_in_the_box(page, "7")
    assert about(page).startswith("node 7 ")


def test_scrolling_to_a_map_keeps_the_view_that_was_tapped(on_the_map):
    page = on_the_map(**PHONE | {"size": (390, 720)})
    here = place(page)
    scroll = "by => onscroll(scrollTo(0, one('.map').closest('section').offsetTop + by))"
    page.evaluate(scroll, -240)
    page.get_by_role("button", name="GCN", exact=True).tap()
    for by in (-230, -100, 20):
        page.evaluate(scroll, by)
    assert page.inner_text(".views [aria-pressed=true]") == "GCN" and place(page) == f"{here}.2"


def test_a_chosen_nodes_neighbours_are_drawn_over_its_ring_in_each_views_colours(on_the_map):
    page = on_the_map()
    page.fill("input", "42")
    drawn = (
        "dots => dots.map(d => [d.getAttribute('transform').split(' ')[0], d.getAttribute('fill')])"  # noqa: E501
    )
    family = ",".join(f"[data-node='{v}']" for v in [42, *GRAPH.a[[42]].indices])
    for button in page.locator(".views button").all():
        button.click()
        on_top = page.locator(".map circle ~ path[transform]").evaluate_all(drawn)
        assert sorted(on_top) == sorted(page.locator(family).evaluate_all(drawn))


def test_once_a_mark_is_singled_out_a_click_nearby_picks_one_of_those(with_triangles):
    page = with_triangles
    page.get_by_role("button", name="harmed", exact=True).click()
    for triangle in page.locator("[data-node][opacity='1']").all()[:12]:
        box = triangle.bounding_box()
        page.fill("input", " ")  # or an outlined neighbour may lie on top
        page.mouse.click(box["x"] + box["width"] + 9, box["y"])
        assert "harmed: harmed" in about(page)


def test_a_class_stays_singled_out_where_the_key_is_the_same(on_the_map, beliefs):
    page = on_the_map()
    lit = page.locator("[data-node][opacity='1']")
    page.get_by_role("button", name="class 1", exact=True).click()
    page.get_by_role("button", name="GCN", exact=True).click()
    assert lit.count() == np.sum(beliefs["GCN"].argmax(axis=1) == 1)
    page.get_by_role("button", name="Rescued and harmed").click()
    assert lit.count() == 120


def test_the_ring_shows_on_light_and_on_dark_dots(on_the_map):
    rings = on_the_map().evaluate("all('.map circle').map(ring => ring.getAttribute('stroke'))")
    assert rings == ["white", "black"]


def test_a_map_of_one_run_says_so_and_its_picture_has_that_runs_score(tmp_path, figures, capsys):
    report = demo.run_lecture(toy(), "late_edges", 3, tmp_path, epochs=3, **NO_PILOT)
    runs = 100 * np.array(scores(report)["mlp_mixed_0", "standard"])
    assert f"is one run. Mean test accuracy: {runs.mean():.1f}" in prose(capsys.readouterr().out)
    assert figures["smoothing.png"].axes[0].get_title().endswith(f"this run: {runs[0]:.1f}")


def test_the_degrees_view_gives_the_degree(show, made_up):
    page = show(made_up("ladder", {}, toy())[1]["slides"])
    go_to(page, ".map")
    page.get_by_role("button", name="degree").click()
    page.fill("input", "17")
    assert f"degree: {GRAPH.a[[17]].nnz}, " in about(page)


def test_each_nodes_part_of_the_split_is_named(on_the_map):
    page = on_the_map()
    for part, nodes in zip(["training", "validation", "test"], GRAPH.split):
        page.fill("input", str(nodes[0]))
        assert f"({part})" in about(page)


def test_digits_outside_the_box_name_a_slide_and_leave_the_arrows_alive(on_the_map):
    page = on_the_map()
    here, before = place(page), about(page)
    page.keyboard.type("42")
    page.keyboard.press("ArrowRight")
    assert place(page) == f"{here}.2" and about(page).split()[:2] == before.split()[:2]
    type_in_the_box(page, "2\n")
    assert place(page) == f"{here}.2"
    page.keyboard.type("2\n")
    assert place(page) == "#2?"


def test_the_box_is_an_ordinary_one(on_the_map):
    page = on_the_map()
    here = place(page)
    type_in_the_box(page, "1")
    page.wait_for_timeout(1400)
    page.keyboard.type("0")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("1")
    assert about(page).startswith("node 110 ") and place(page) == here
    page.keyboard.type("9")
    assert "no node 1190" in about(page)


@pytest.mark.parametrize(("key", "view"), [("Enter", 2), ("Escape", 2), ("PageDown", 3)])
def test_after_leaving_the_box_the_keys_turn_and_blank(key, view, on_the_map):
    page = on_the_map()
    here = place(page)
    type_in_the_box(page, "42")
    for each in (key, "Space", "b"):
        page.keyboard.press(each)
    assert place(page) == f"{here}.{view}" and page.text_content(".about").startswith("node 42 ")
    assert not page.locator("main").is_visible()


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
    rows = page.locator(".about button").all_inner_texts()
    assert rows and {row.split(":")[0] for row in rows} <= {
        str(ids[v]) for v in GRAPH.a[[39]].indices
    }
    with pytest.raises(ValueError, match=f"one of the ids: the first is {ids[0]}"):
        demo.run_lecture(data, "baselines", 1, tmp_path, node=0)


def test_a_large_graphs_map_knows_its_last_node_and_a_hubs_heaviest(on_the_map, tmp_path, figures):
    nodes = np.arange(10_100)
    star = Data(np.ones((len(nodes), 1)), np.array([0 * nodes, nodes]), y=nodes % 2)
    report = demo.run_lecture(star, "overview", 1, tmp_path, epochs=1, **NO_PILOT)
    page = on_the_map(report["slides"])
    assert "has 4,000 of the 10,100" in page.inner_text(".caption")
    page.fill("input", "10099")
    assert all(s in about(page) for s in ["off the map", "Truth: class 1", "0: class 0"])
    page.fill("input", "0")
    assert "These 8 weigh most in its average, or tie" in about(page)
    assert "8 of 10099" in about(page) and page.locator(".about button").count() == 8
    page.get_by_role("button", name="Training labels").click()
    hidden = int(re.search(r"leaves out (\d+) of these 40", page.inner_text(".caption"))[1])
    assert page.locator(f"[data-node]:not([fill='{demo.FAINT}'])").count() == 40 - hidden


def test_each_view_has_a_key_that_explains_it_and_a_caption_that_counts_it(on_the_map, beliefs):
    names = np.array(GRAPH.classes)
    tested = np.isin(np.arange(120), GRAPH.split.test)
    right = {model: belief.argmax(axis=1) == GRAPH.y for model, belief in beliefs.items()}
    change = tested * (1 * right["GCN"] - right["MLP"])
    views = {model: (names[belief.argmax(axis=1)], []) for model, belief in beliefs.items()}
    counts = [np.sum(change > 0), np.sum(change < 0)]
    words = np.array(["harmed", "neither", "rescued"])[change + 1]
    views["Rescued and harmed"] = np.where(tested, words, "not a test node"), counts
    page = on_the_map()
    for view, (wanted, counts) in views.items():
        page.get_by_role("button", name=view, exact=True).press("Enter")
        assert meanings(page) == wanted.tolist(), view
        assert [int(n) for n in re.findall(r"(\d+) ", page.inner_text(".caption"))] == counts


def more_in_the_key(page):
    return page.evaluate("getComputedStyle(one('.key'), '::before').content")


def test_each_of_40_classes_has_its_colour_and_can_be_singled_out(on_the_map, tmp_path, figures):
    y = np.arange(600) % 40
    data = Data(np.eye(40)[y], blocks(y, 8, 0.8), y=y)
    names = [f"A long name for class {c}" for c in range(40)]
    report = demo.run_lecture(data, "overview", 1, tmp_path, "", names, epochs=1, **NO_PILOT)
    page = on_the_map(report["slides"])
    assert meanings(page) == [names[c] for c in y] and "all 40" in more_in_the_key(page)
    assert more_in_the_key(on_the_map()) == "none"
    places = "all('.key button').map(entry => [entry.offsetLeft, entry.offsetTop])"
    before = page.evaluate(places)
    page.fill("input", str(np.bincount(data.edge_index.ravel()).argmax()))
    assert "8 of" in about(page) and page.evaluate(MEASURE)[0] == []
    page.get_by_role("button", name=names[39], exact=True).click()
    lit = page.evaluate("all('[data-node][opacity=\"1\"]').map(dot => dot.dataset.node % 40)")
    assert lit == [39] * 15 and page.evaluate(places) == before
