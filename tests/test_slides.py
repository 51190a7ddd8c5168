"""The slides, in headless Chromium."""

import re

import numpy as np
import pytest
from browser import overflow
from helpers import EVERYTHING, NO_PILOT, blocks, checked, insights, toy
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import cora_demo_stepwise as demo

NASTY = ["</script><b id='bad'>", '"><img id=bad src=x>', "`${document.body.id='bad'}` &lt;"]


@pytest.fixture(scope="module")
def deck(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deck")
    return demo.run_lecture(toy(), "baselines,ego2", 1, folder, epochs=30, **NO_PILOT)["slides"]


def place(page):
    return page.evaluate("location.hash")


def visible(page):
    return page.locator("section.here").inner_text()


def beliefs():
    """Those of the models in `deck`."""
    lab = demo.Lab(checked(toy()), demo.Settings(1, epochs=30))
    mlp, gcn = (model.runs[0].network for model in demo.train_baselines(lab))
    return {
        "MLP": demo.predict(mlp, lab.task(lab.x).whole),
        "GCN": demo.predict(gcn, lab.task(lab.x, demo.a_hat(lab.a)).whole),
    }


def to_the_map(page):
    number = page.evaluate("slides.findIndex(slide => slide.querySelector('#map')) + 1")
    page.goto(f"{page.url.split('#')[0]}#{number}")
    page.wait_for_selector("#map")


def test_keys_go_on_and_back_and_a_reload_keeps_the_place(show, deck):
    page = show(deck)
    for on, back in [("ArrowRight", "ArrowLeft"), ("Space", "Shift+Space"), ("PageDown", "PageUp")]:
        page.keyboard.press(on)
        assert place(page) == "#2" and page.locator("section:visible").count() == 1
        page.keyboard.press(back)
        page.keyboard.press(back)
        assert place(page) == "#1"
    page.keyboard.press("End")
    last = visible(page)
    page.keyboard.press("Space")
    page.reload()
    assert visible(page) == last and "two-hop count" in last


def test_a_question_shows_first_and_its_answer_on_the_next_key(show, deck):
    page = show(deck)
    page.click("nav >> text=ego2")
    page.wait_for_function("location.hash.endsWith('?')")
    page.keyboard.press("Enter")
    page.reload()
    question = visible(page)
    assert "Up, down or no change?" in question and "MLP" in question
    assert "Adding" not in question and "vs " not in question
    page.keyboard.press("Space")
    assert "Adding two-hop count" in visible(page) and "vs MLP" in visible(page)
    page.keyboard.press("ArrowLeft")
    assert visible(page) == question


def test_the_slides_say_what_the_terminal_does_with_bars_to_scale(show, made_up):
    said, report = made_up("ego2,labels", {"ego2": 0.62, "labels": 0.9}, toy(0.03, 0.006, 200))
    page = show(report["slides"])
    text = " ".join(page.locator("hgroup h2, aside p").all_text_contents())
    assert all(insight.replace(". ", " ", 1) in text for insight in insights(said))
    bars = page.evaluate(
        "all('.bar').map(b => [parseFloat(b.textContent), b.firstChild.offsetWidth/b.offsetWidth])"
    )
    assert len(bars) == 6 and all(abs(score - 100 * share) < 0.5 for score, share in bars)


def test_a_gain_is_green_and_a_loss_is_red(show, made_up):
    _, report = made_up("labels", {"mlp": 0.4, "labels": 0.7, "gcn": 1}, toy(0.03, 0.006, 200))
    page = show(report["slides"])
    for words, channel in {"vs MLP": 1, "vs GCN": 0}.items():
        colour = page.get_by_text(words).evaluate("line => getComputedStyle(line).color")
        assert np.argmax([int(n) for n in re.findall(r"\d+", colour)]) == channel


def test_the_map_names_each_nodes_part_of_the_split(show, deck):
    page = show(deck)
    to_the_map(page)
    for part, nodes in zip(["training", "validation", "test"], checked(toy()).split):
        page.fill("input", str(nodes[0]))
        assert part in page.inner_text("#about")


def test_one_slide_has_the_running_forward_and_a_real_hat(show, deck):
    code = show(deck).locator("pre").all_text_contents()
    assert "Â H W" in code[0] and code[1] == demo.source_of(demo.GCN.forward) and "@" in code[1]


def test_a_click_on_the_map_gives_neighbours_weights_and_beliefs(show, deck):
    graph = checked(toy())
    page = show(deck)
    to_the_map(page)
    dot = page.locator("circle[data-node='17']").first.bounding_box()
    page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
    about = page.inner_text("#about")
    d = graph.a.sum(axis=1) + 1
    wanted = {
        f"{(d[17] * d[v]) ** -0.5:.2f} #{v} class {graph.y[v]}" for v in graph.a[[17]].indices
    }
    assert about.startswith("node 17 ") and set(re.findall(r"\S+ #\d+ .*", about)) == wanted
    weights = [float(w) for w in re.findall(r"(\S+) #", about)]
    assert weights == sorted(weights, reverse=True) and about.index("itself") < about.index("#")
    likeliest = [np.sort(belief[17])[::-1] for belief in beliefs().values()]
    shown = [int(p) for p in re.findall(r"(\d+)%", about)]
    assert shown == pytest.approx(100 * np.concatenate(likeliest), abs=0.51)


def test_a_number_can_be_typed_and_the_keys_still_work(show, deck):
    page = show(deck)
    to_the_map(page)
    here = place(page)
    page.keyboard.type("103")
    assert page.inner_text("#about").startswith("node 103 ") and place(page) == here
    page.keyboard.type("9")
    assert "no node 1039" in page.inner_text("#about")
    page.keyboard.press("PageDown")
    assert place(page) != here


def test_a_large_graphs_map_knows_its_last_node_and_a_hubs_loudest(show, tmp_path, figures):
    nodes = np.arange(10_100)
    star = Data(np.ones((len(nodes), 1)), np.array([0 * nodes, nodes]), y=nodes % 2)
    page = show(demo.run_lecture(star, "baselines", 1, tmp_path, epochs=1, **NO_PILOT)["slides"])
    to_the_map(page)
    page.fill("input", "10099")
    about = page.inner_text("#about")
    assert "off the map" in about and "0.50 itself class 1" in about and "0.01 #0 class 0" in about
    page.fill("input", "0")
    about = page.inner_text("#about")
    assert "degree 10099" in about and "itself" in about and about.count("#") == 499


def test_the_map_is_coloured_by_truth_models_and_mistakes(show, deck):
    graph = checked(toy())
    views = {"Truth": graph.y}
    for name, belief in beliefs().items():
        views[name] = belief.argmax(axis=1)
        views[f"{name}'s mistakes"] = np.where(views[name] == graph.y, -1, views[name])
    page = show(deck)
    to_the_map(page)
    colours = np.array([colour.lower() for colour in [*demo.PALETTE[:3], "#DDDDDD"]])
    for view, classes in views.items():
        page.get_by_role("button", name=view, exact=True).click()
        fills = page.evaluate("all('circle').slice(0, 120).map(c => c.getAttribute('fill'))")
        assert fills == colours[classes].tolist(), view


def test_printed_it_has_a_page_for_each_slide_with_the_answers(show, deck):
    page = show(f"{deck}#4?")
    assert page.locator(".asking").count() == 1
    pages = len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True)))
    assert pages == page.locator("section").count()
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("hgroup:visible").count() == page.locator("hgroup").count() > 0


def test_names_stay_text(show, tmp_path, figures):
    models = {NASTY[1]: lambda features, classes: GraphSAGE(features, 4, 1, classes)}
    report = demo.run_lecture(
        toy(), "overview,baselines,mistakes", 1, tmp_path, NASTY[0], NASTY, models=models, epochs=2
    )
    page = show(report["slides"])
    to_the_map(page)
    assert page.locator("#bad").count() == 0 and NASTY[0] in page.title()
    assert all(name in page.text_content("#about") for name in NASTY)


def test_on_cora_nothing_overflows_and_the_back_row_can_read(show, real_data, tmp_path):
    report = demo.run_lecture(
        "cora", EVERYTHING, 2, tmp_path, data_dir=real_data("Cora"), epochs=25
    )
    for spills, smallest in overflow(show(report["slides"])):
        assert spills == [] and smallest >= 24


def test_nor_on_40_classes_with_long_names(show, tmp_path):
    y = np.arange(800) % 40
    x = np.eye(40)[y] * 2 + np.random.default_rng(0).normal(size=(800, 40))
    names = [f"Department of Subject Number {c}" for c in range(40)]
    data = Data(x, blocks(y, 8, 0.8), y=y)
    report = demo.run_lecture(
        data, EVERYTHING, 2, tmp_path, "A " * 40, names, epochs=15, **NO_PILOT
    )
    for spills, smallest in overflow(show(report["slides"])):
        assert spills == [] and smallest >= 20
