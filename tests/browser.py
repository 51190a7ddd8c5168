"""Headless Chromium, for the tests of the slides. Without that browser, they skip."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# What sticks out of its slide or of its place in it, and the smallest type of any slide's body.
MEASURE = """() => {
  const spills = [];
  for (const [n, slide] of [...document.querySelectorAll("section")].entries()) {
    const frame = slide.getBoundingClientRect();
    if (frame.left < -1 || frame.right > innerWidth + 1 || frame.bottom > innerHeight + 1)
      spills.push(`slide ${n + 1}`);
    for (const part of [slide, ...slide.querySelectorAll("article, header, aside, .bar, .lead")])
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
    context = browser.new_context(viewport={"width": 1280, "height": 720}, offline=True)
    page = context.new_page()
    mishaps = []
    page.on("pageerror", lambda error: mishaps.append(error))
    page.on("request", lambda r: r.is_navigation_request() or mishaps.append(r.url))

    def open_deck(path):
        page.goto(f"file://{path}")
        return page

    yield open_deck
    context.close()
    assert mishaps == []


def overflow(page):
    for width, height in [(1280, 720), (1024, 768)]:
        page.set_viewport_size({"width": width, "height": height})
        page.reload()
        yield page.evaluate(MEASURE)
