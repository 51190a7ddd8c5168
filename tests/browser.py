"""Headless Chromium, for the tests of the slides. Without that browser, they skip."""

import os
import shutil

import pytest
from helpers import NO_PILOT, toy
from playwright.sync_api import sync_playwright

import cora_demo_stepwise as demo

PHONE = {"size": (375, 700), "is_mobile": True, "has_touch": True}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# What sticks out of its slide or of its place in it, and the smallest type of any slide's body.
MEASURE = """size => {
  const spills = [];
  for (const [n, slide] of [...document.querySelectorAll("section")].entries()) {
    if (size) slide.style.setProperty("--type", `${size}px`);
    const frame = slide.getBoundingClientRect();
    if (frame.left < -1 || frame.right > innerWidth + 1 || frame.bottom > innerHeight + 1)
      spills.push(`slide ${n + 1}`);
    for (const part of [slide, ...all("article, header, aside, .lead, .caption, .panel", slide)])
      if (part.scrollHeight > part.clientHeight + 2 || part.scrollWidth > part.clientWidth + 2)
        spills.push(`slide ${n + 1}: ${part.tagName} ${part.textContent.slice(0, 40)}`);
  }
  const sizes = [...document.querySelectorAll("article")].map(a => getComputedStyle(a).fontSize);
  return [spills, Math.min(...sizes.map(parseFloat))];
}"""


@pytest.fixture(scope="session")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        (pytest.fail if os.environ.get("CORA_DEMO_NEEDS_BROWSER") else pytest.skip)("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a deck. Any error in its script, or any request for another file, fails the test."""
    contexts = []
    mishaps = []

    def open_deck(path, size=(1280, 720), **device):
        viewport = dict(zip(("width", "height"), size))
        contexts.append(browser.new_context(viewport=viewport, offline=True, **device))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("request", lambda r: r.is_navigation_request() or mishaps.append(r.url))
        page.set_default_timeout(10_000)
        page.goto(f"file://{path}")
        return page

    yield open_deck
    for context in contexts:
        context.close()
    assert mishaps == []


@pytest.fixture(scope="session")
def deck(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deck")
    return demo.run_lecture(toy(), "baselines,ego2", 1, folder, epochs=30, **NO_PILOT)["slides"]


def place(page):
    return page.evaluate("steps[now].hash")


def go_to(page, selector):
    """Show the first slide that holds this, at its first step."""
    page.evaluate("s => goTo(firstStep(one(s).closest('section')))", selector)


def overflow(page, size=None):
    """With type of this size, or as the script has fitted it."""
    for width, height in [(1280, 720), (640, 480)]:
        page.set_viewport_size({"width": width, "height": height})
        page.reload()
        yield page.evaluate(MEASURE, size)
