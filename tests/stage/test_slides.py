"""The slides, in headless Chromium."""

import html
import io
import re
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
from browser import PHONE, go_to, overflow, place
from helpers import EVERYTHING, NO_PILOT, blocks, insights, toy
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import cora_demo_stepwise as demo

NASTY = ["</script><b id='bad'>", '"><img id=bad src=x>', "`${document.body.id='bad'}` &lt;"]


def visible(page):
    return page.locator("section.here").inner_text()


def reload(page):
    page.wait_for_function("location.hash === steps[now].hash")
    page.reload()


def test_keys_go_on_and_back_and_a_reload_keeps_the_place(show, deck):
    page = show(deck)
    for on, back in [("ArrowRight", "ArrowLeft"), ("Space", "Shift+Space"), ("PageDown", "PageUp")]:
        page.keyboard.press(on)
        assert place(page) == "#2?" and page.locator("section:visible").count() == 1
        page.keyboard.press(back)
        page.keyboard.press(back)
        assert place(page) == "#1"
    page.keyboard.press("End")
    last = visible(page)
    page.keyboard.press("Space")
    reload(page)
    assert visible(page) == last and "two-hop count" in last


def test_a_number_and_enter_goes_to_that_slides_open_question(show, deck):
    page = show(deck)
    assert "type its number and Enter" in visible(page)
    page.get_by_role("link", name=demo.ego2.__doc__).focus()  # Enter must not follow it too
    for typed, wanted in [
        ("6\n", "#6?"),
        ("\n", "#6"),
        ("99\n0\n", "#6"),  # these are no slides
        ("10\n", "#10?"),
        ("b3\n", "#3"),  # from a blank screen
        ("9x\n", "#4"),
    ]:
        page.keyboard.type(typed)
        assert place(page) == wanted and page.locator("section.here").is_visible()
    for key in ("1", "8", "Backspace", "0", "Enter"):
        page.keyboard.press(key)
    assert place(page) == "#10?"
    page.keyboard.type("9")
    page.click("#on")
    page.keyboard.type("2\n")
    assert place(page) == "#2?"


def test_a_question_shows_first_and_its_answer_on_the_next_key(show, deck):
    page = show(deck)
    page.get_by_role("link", name=demo.ego2.__doc__).focus()
    page.keyboard.press("Enter")
    reload(page)
    question = visible(page)
    assert "raise the MLP's score?" in question
    assert "Adding" not in question and "Difference" not in question
    page.keyboard.press("Space")
    assert "Adding two-hop count" in visible(page) and "Difference from" in visible(page)
    page.keyboard.press("ArrowLeft")
    assert visible(page) == question


def test_the_room_predicts_from_the_chart_so_far(show, made_up):
    page = show(made_up("sgc", {}, toy())[1]["slides"])
    go_to(page, ".so-far")
    assert visible(page).count("+ LPE 8") == 1 and "SGC\n" not in visible(page)
    page.keyboard.press("Space")
    assert visible(page).count("+ LPE 8") == 1 and "SGC\n" in visible(page)


def test_an_edge_the_wheel_and_a_swipe_turn_a_slide(show, deck):
    def swipe(*points):
        for kind, x in zip(["touchStart", "touchMove", "touchEnd"], [*points, None]):
            touches = [{"x": x, "y": 300}] if x else []
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
        return place(page)

    page = show(deck, has_touch=True)
    screen = page.context.new_cdp_session(page)
    page.mouse.click(1270, 300)
    assert place(page) == "#2?"
    page.mouse.click(10, 300)
    assert [swipe(800, 500), swipe(500, 520), swipe(500, 800)] == ["#2?", "#2?", "#1"]
    page.mouse.wheel(0, 100)
    page.wait_for_function("now === 1")


@pytest.mark.parametrize("key", ["b", "B", "."])
def test_b_blanks_the_screen(key, show, deck):
    page = show(deck)
    before = page.screenshot()
    page.keyboard.press(key)
    blank = page.screenshot()
    page.keyboard.press(key)
    assert matplotlib.image.imread(io.BytesIO(blank))[..., :3].max() == 0
    assert page.screenshot() == before


@pytest.mark.parametrize(
    "way", ["PageDown", "Space", "ArrowLeft", "Escape", "x", "Tab", "d", "edge", "wheel"]
)
def test_coming_back_from_b_shows_the_same_question(way, show, deck):
    page = show(deck)
    go_to(page, ".question")
    question = page.screenshot()
    page.keyboard.press("b")
    if way == "edge":
        page.mouse.click(1270, 300)
    elif way == "wheel":
        page.mouse.wheel(0, 100)
    else:
        page.keyboard.press(way)
    page.wait_for_selector("section.asking:visible")
    assert page.screenshot() == question


def test_a_small_projector_gets_slides_and_so_does_a_window_that_is_widened(show, deck):
    assert show(deck, size=(819, 614)).locator("section:visible").count() == 1
    page = show(deck, size=(500, 700))
    assert page.locator("section:visible").count() > 1
    page.set_viewport_size({"width": 819, "height": 614})
    page.wait_for_function("asSlides()")


@pytest.mark.parametrize("question", ["", "section:last-of-type "])
def test_a_reload_in_a_narrow_window_keeps_the_open_question(question, show, deck):
    page = show(deck)
    go_to(page, f"{question}.question")
    here = place(page)
    page.set_viewport_size({"width": 720, "height": 790})
    # The maps grow while the page loads, and on a busy machine that scrolls it.
    page.add_init_script("addEventListener('DOMContentLoaded', () => onscroll(scrollTo(0, 0)))")
    reload(page)
    for width in (500, 1280):
        page.wait_for_timeout(400)
        page.set_viewport_size({"width": width, "height": 720})
    page.wait_for_selector("section.asking:visible")
    page.wait_for_function("asSlides()")
    assert place(page) == here


def at_the_top(page):
    return page.evaluate("document.elementFromPoint(innerWidth / 2, 30).closest('section').id")


def test_the_place_outlasts_a_layout_that_comes_just_after_the_print(show, deck):
    page = show(deck, size=(640, 720))
    page.evaluate("goTo(firstStep(slides[4]))")
    page.evaluate("onbeforeprint(); onafterprint(); scrollTo(0, 1e6)")  # as in Firefox
    page.wait_for_timeout(400)
    assert at_the_top(page) == "5"


def test_a_page_keeps_its_place_through_a_print_and_a_reload(show, deck):
    page = show(deck)
    page.evaluate("goTo(firstStep(slides[4]))")
    page.keyboard.press("d")
    page.pdf()
    page.wait_for_timeout(400)
    assert at_the_top(page) == "5"
    page.evaluate("slides[6].scrollIntoView()")
    page.wait_for_function("steps[now].slide.id === '7'")
    reload(page)
    assert page.locator("section.here").get_attribute("id") == "7"


@pytest.mark.parametrize(
    ("key", "code", "effect"),
    [("и", "KeyB", "blank"), ("ю", "Period", "blank"), ("δ", "KeyD", "page"), ("x", "KeyB", "")],
)
def test_keys_on_other_keyboards(key, code, effect, show, deck):
    page = show(deck)
    page.dispatch_event("body", "keydown", {"key": key, "code": code})
    assert page.evaluate("root.matches('.blank') ? 'blank' : asSlides() ? '' : 'page'") == effect


def test_a_search_opens_the_page_but_never_an_answer(show, deck):
    page = show(deck)
    go_to(page, ".question")
    page.keyboard.press("Control+f")
    assert page.locator("hgroup:visible").count() == 0
    page.keyboard.press("Space")
    page.keyboard.press("Control+f")
    assert page.locator("section:visible").count() > 1


def test_the_chart_can_be_read_in_dark_forced_colours(show, deck):
    page = show(deck, forced_colors="active", color_scheme="dark")
    page.keyboard.press("End")
    name = matplotlib.image.imread(io.BytesIO(page.locator(".race > p").screenshot()))[..., :3]
    assert np.median(name) > 0.9 and name.min() < 0.2


def test_on_an_upright_phone_a_finger_finds_the_way_back_from_the_slides(show, deck):
    page = show(deck, **PHONE)
    page.get_by_role("button", name="As slides").first.tap()
    box = page.locator(".here .switch").bounding_box()
    assert min(box["width"], box["height"]) >= 44
    page.touchscreen.tap(box["x"] + 22, box["y"] + 22)
    assert page.locator("section:visible").count() > 1


def test_no_footer_names_a_section_while_a_question_is_open(show, deck):
    page = show(deck)
    go_to(page, ".question")
    assert demo.baselines.__doc__ not in visible(page)
    page.keyboard.press("Space")
    assert demo.baselines.__doc__ in visible(page)


def test_the_browsers_back_returns_from_the_contents_to_the_open_question(show, deck):
    page = show(deck)
    go_to(page, ".race")
    here = place(page)
    page.locator("section.here").get_by_role("link", name="Contents").click()
    assert place(page) == "#1"
    page.go_back()
    page.wait_for_function("here => steps[now].hash === here", arg=here)
    assert here.endswith("?")


def test_a_frame_that_takes_its_height_from_the_deck_shows_it(show, deck, tmp_path):
    fit = "this.style.height = this.contentDocument.body.offsetHeight + 'px'"
    source = html.escape(Path(deck).read_text(encoding="utf-8"))
    frame = f'<iframe width="1100" height="600" onload="{fit}" srcdoc="{source}"></iframe>'
    (tmp_path / "host.html").write_text(f"<meta charset='utf-8'>{frame}", encoding="utf-8")
    assert 600 < show(tmp_path / "host.html").locator("iframe").bounding_box()["height"] < 640


def test_on_a_phone_charts_code_and_tables_are_readable_as_they_stand(show, made_up):
    only = "baselines,few_labels,summary"
    page = show(made_up(only, {"gcn": 0.9}, toy())[1]["slides"], **PHONE)
    assert page.evaluate("all('pre, .race').every(part => part.scrollWidth <= part.clientWidth)")
    assert page.evaluate("all('td').every(cell => !cell.textContent.includes(' ± '))")
    heights = page.evaluate(
        "all('svg text, .race *:is(p, b, small)').map(t => t.getBoundingClientRect().height)"
    )
    assert min(heights) >= 11 and "swipe" not in page.inner_text("section")


def test_on_a_phone_matrices_and_a_long_footer_are_whole(show, made_up):
    def long_title(lab, say, t):
        """A section whose title is far too long for one line on the screen of a phone"""
        say.narration("Its footer wraps.")

    report = made_up(["overview", long_title], {}, toy())[1]
    page = show(report["slides"], **PHONE)
    assert page.locator(".grid").count() == 2
    assert page.evaluate("all('.grid, footer span').every(e => e.scrollWidth <= e.clientWidth)")


def test_a_tap_enlarges_a_picture(show, deck):
    page = show(deck, **PHONE, java_script_enabled=False)
    page.locator("img").tap()
    assert page.locator("img").bounding_box()["width"] >= 900


def test_printed_with_no_script_a_long_slide_is_not_covered(show, tmp_path):
    def mine(lab, say, t):
        for number in range(30):
            say.text(f"Line {number}")
        say.reason("A reason")

    report = demo.run_lecture(toy(), [mine], 1, tmp_path, **NO_PILOT)
    page = show(report["slides"], java_script_enabled=False)
    page.emulate_media(media="print")
    last, reason = (page.get_by_text(text).bounding_box() for text in ("Line 29", "A reason"))
    slide = page.locator("section").last.bounding_box()
    assert last["y"] + last["height"] <= reason["y"] < slide["y"] + slide["height"]


def test_one_key_or_button_switches_between_slides_and_a_page(show, deck):
    page = show(deck)
    go_to(page, "pre")
    here = place(page)
    page.keyboard.press("d")
    assert page.locator("section:visible").count() == page.locator("section").count()
    assert abs(page.locator("section.here").bounding_box()["y"]) < 2
    page.locator("section.here").get_by_role("button", name="As slides").press("Enter")
    assert page.locator("section:visible").count() == 1 and place(page) == here


@pytest.mark.parametrize(
    "device", [PHONE, PHONE | {"java_script_enabled": False}, {"java_script_enabled": False}]
)
def test_on_a_phone_or_with_no_script_it_is_a_page_with_every_answer(device, show, deck):
    page = show(deck, **device)
    for selector in ("section", "hgroup", "aside p", ".lead", ".bar"):
        assert page.locator(f"{selector}:visible").count() == page.locator(selector).count() > 0
    scripts = device.get("java_script_enabled", True)
    assert page.locator(".map:visible" if scripts else ".still img:visible").count() == 1
    assert page.locator(".still:visible" if scripts else ".map:visible").count() == 0
    width = page.viewport_size["width"]
    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [width] * 2
    sizes = page.locator("p, td, dd, .score, .lead").evaluate_all(
        "parts => parts.map(part => parseFloat(getComputedStyle(part).fontSize))"
    )
    assert min(sizes) >= 16


@pytest.mark.parametrize("sandbox", ["", "sandbox='allow-scripts'"])
def test_it_runs_in_a_frame(sandbox, show, deck, tmp_path):
    frame = demo.FRAME.format(html.escape(Path(deck).read_text(encoding="utf-8")))
    host = "<meta charset='utf-8'>" + frame.replace("<iframe", f"<iframe {sandbox}")
    (tmp_path / "host.html").write_text(host, encoding="utf-8")
    page = show(tmp_path / "host.html")
    inside = page.frames[1]
    inside.get_by_role("link", name=demo.ego2.__doc__).click()
    page.keyboard.press("Space")
    page.wait_for_timeout(400)  # by then, a deck outside a frame has noted its place
    assert inside.evaluate("location.href") == "about:srcdoc" and "Adding" in visible(inside)
    assert inside.locator("[data-node]").count() == 120


def test_pictures_say_what_they_show(tmp_path):
    report = demo.run_lecture(toy(), "rewire,overview", 1, tmp_path, epochs=3, **NO_PILOT)
    curve, maps = re.findall(r'<img alt="(.*?)"', Path(report["slides"]).read_text("utf-8"))
    assert "random neighbours" in curve
    assert "Truth, Training labels" in maps


def test_the_slides_say_what_the_terminal_does_with_bars_to_scale(show, made_up):
    said, report = made_up("ego2,labels", {"ego2": 0.62, "labels": 0.9}, toy(0.03, 0.006, 200))
    page = show(report["slides"])
    text = " ".join(page.locator("hgroup h2, aside p").all_text_contents())
    assert all(insight.replace(".", "") in text.replace(".", "") for insight in insights(said))
    bars = page.evaluate(
        "all('.score').map(s => [parseFloat(one('b', s).textContent),"
        "one('i', s).offsetWidth / one('.bar', s).offsetWidth])"
    )
    assert len(bars) == 3 and all(abs(score - 100 * share) < 0.5 for score, share in bars)


def test_a_gain_is_green_and_a_loss_is_red_and_each_has_its_word(show, made_up):
    _, report = made_up("labels", {"mlp": 0.4, "labels": 0.7, "gcn": 1}, toy(0.03, 0.006, 200))
    page = show(report["slides"])
    for words, channel in {"from MLP.*better": 1, "from GCN.*worse": 0}.items():
        line = page.get_by_text(re.compile(words))
        colour = line.evaluate("line => getComputedStyle(line).color")
        assert np.argmax([int(n) for n in re.findall(r"\d+", colour)]) == channel


def test_the_running_chart_is_to_scale_and_holds_every_whisker(show, made_up):
    accuracies = {"mlp": 0.5, "degree": 0.2, "lpe32": 0.7, "sgc": 0.95, "gcn": 0.8}
    _, report = made_up("summary", accuracies, toy(0.03, 0.006, 200))
    rows = show(report["slides"]).evaluate(
        """all('.race div:has(i)').map(row => [row, ...all('hr, i, u', row)].map(part => {
          const box = part.getBoundingClientRect();
          return [box.left, box.right];
        }))"""
    )
    gains = {c["key"]: c for c in report["comparisons"] if c["against"] == "mlp"}
    keys = ["degree", "clustering", "kcore", "pagerank", "lpe8", "lpe32", "sgc", "x_sgc", "gcn"]
    for key, (track, bar, mlp, gcn, whisker) in zip(keys, np.array(rows), strict=True):
        unit = (gcn.mean() - mlp.mean()) / gains["gcn"]["delta"]
        true = [*sorted([0, gains[key]["delta"]]), gains[key]["low"], gains[key]["high"]]
        assert np.r_[bar, whisker] == pytest.approx(mlp.mean() + unit * np.array(true), abs=2)
        assert track[0] - 1 <= whisker[0] < whisker[1] <= track[1] + 1


def test_the_default_lecture_keeps_to_its_size(show, real_data, tmp_path):
    report = demo.run_lecture("cora", None, 2, tmp_path, data_dir=real_data("Cora"), epochs=25)
    page = show(report["slides"])
    sizes = page.evaluate("[slides.length, steps.length, all('.question').length]")
    assert np.all(np.array(sizes) <= [31, 50, 11]) and Path(report["slides"]).stat().st_size < 5e6
    assert max(page.evaluate("all('aside').map(reasons => reasons.children.length)")) == 1


def test_each_term_is_explained_once_where_it_first_appears(show, deck):
    slides = show(deck).locator("section").all_text_contents()
    terms = {"GCN minus MLP": "confidence interval"}
    for term, explanation in terms.items():
        first = next(n for n, text in enumerate(slides) if term in text)
        assert [n for n, text in enumerate(slides) if explanation in text] == [first]


def test_a_clicker_steps_through_a_maps_views(show, deck):
    page = show(deck)
    go_to(page, ".map")
    for name in page.locator(".views button").all_inner_texts():
        assert page.inner_text(".views [aria-pressed=true]") == name
        page.keyboard.press("PageDown")
    assert page.locator(".here .map").count() == 0


@pytest.mark.parametrize("device", [{}, PHONE, {"java_script_enabled": False}])
def test_printed_it_has_a_numbered_page_for_each_slide_with_the_answers(device, show, deck):
    page = show(deck, **device)
    slides = page.locator("section").count()
    if not device:
        go_to(page, ".question")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == slides
    page.emulate_media(media="print")
    assert page.locator("hgroup:visible").count() == page.locator("hgroup").count() > 0
    assert page.locator("img:visible").count() == page.locator("img").count() > 0
    for number, footer in enumerate(page.locator("footer:visible").all_inner_texts(), 1):
        assert "Your graph, 1 seed" in footer and footer.endswith(f"{number} / {slides}")
    assert number == slides
    assert page.locator(".still p:visible").count() == 3
    assert re.findall(r"\d+", page.inner_text("ol")) == ["2", str(slides)]


def test_names_stay_text(show, tmp_path, figures):
    models = {NASTY[1]: lambda features, classes: GraphSAGE(features, 4, 1, classes)}
    report = demo.run_lecture(
        toy(), "overview,baselines,mistakes", 1, tmp_path, NASTY[0], NASTY, models=models, epochs=2
    )
    page = show(report["slides"])
    assert page.locator("#bad").count() == 0 and NASTY[0] in page.title()
    assert all(name in page.locator(".key").first.text_content() for name in NASTY)


def test_on_cora_every_slide_fits_as_it_stands_with_room_to_spare(show, real_data, tmp_path):
    report = demo.run_lecture(
        "cora", EVERYTHING, 2, tmp_path, data_dir=real_data("Cora"), epochs=25
    )
    for spills, _ in overflow(show(report["slides"]), size=30):  # room for other systems' fonts
        assert spills == []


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


def test_b_blanks_a_page_too_and_keeps_its_place(show, deck):
    page = show(deck)
    page.evaluate("goTo(firstStep(slides[4]))")
    page.keyboard.press("Control+f")
    before = page.screenshot()
    page.keyboard.press("b")
    assert matplotlib.image.imread(io.BytesIO(page.screenshot()))[..., :3].max() == 0
    page.keyboard.press("b")
    assert page.screenshot() == before and at_the_top(page) == "5"


def test_the_training_curves_fill_their_slide(show, tmp_path):
    page = show(demo.run_lecture(toy(), "labels,epochs", 2, tmp_path, **NO_PILOT)["slides"])
    page.keyboard.press("End")
    assert page.locator(".chart img").bounding_box()["width"] > 1000


def test_a_minus_sign_stands_clear_of_the_rim_and_of_the_edges(show, made_up):
    page = show(made_up("ladder", {}, toy())[1]["slides"])
    page.evaluate("goTo(firstStep(slides.find(s => s.textContent.includes('eigenvalue'))))")
    signs = """all(".here text").filter(text => text.textContent[0] === "−").map(text => {
      const node = text.previousSibling;
      const [sign, digit] = [0, 1].map(n => text.getStartPositionOfChar(n));
      return [sign.x - node.getBBox().x, digit.y - sign.y];
    })"""
    from_the_rim, lifted = zip(*page.evaluate(signs))
    assert len(lifted) == 14 and min(from_the_rim) > 5 and min(lifted) > 5


def test_on_a_phone_a_score_follows_its_name_and_is_not_under_the_gcns(show, made_up):
    page = show(made_up("summary", {"gcn": 0.9}, toy())[1]["slides"], **PHONE)
    heading = page.locator(".race div b", has_text="GCN").bounding_box()
    for name, score in zip(*(page.locator(f".race > {tag}").all() for tag in "pb"), strict=True):
        name, score = name.bounding_box(), score.bounding_box()
        assert 0 < score["x"] - name["x"] - name["width"] < 12
        assert score["x"] + score["width"] < heading["x"]


def test_random_edges_are_pink_wherever_they_have_a_bar(made_up):
    deck = Path(made_up("baselines,sgc", {}, toy())[1]["slides"]).read_text("utf-8")
    bars = re.findall(r'class="score"><p>([^<]*).*?background: (#\w+)', deck)
    assert [colour == demo.PINK for _, colour in bars] == ["random" in name for name, _ in bars]
    assert sum("random" in name for name, _ in bars) == 3
