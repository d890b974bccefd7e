"""Opens a report in headless Chromium: `page.py FILE SCENARIO MARKUP`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

path, scenario, markup = sys.argv[1:]


def small(page):
    shown = page.locator("[data-class]:visible")
    count = page.locator("output")
    expect(count).to_have_text("6 of 6 shown")
    expect(shown).to_have_count(4)

    for part in ("header li", "main h2", ".added"):
        assert markup in "".join(page.locator(part).all_text_contents()), part
    assert page.locator("img, body style").count() == 0
    assert page.locator("script").count() == 1
    assert page.title().startswith("npamp diff")

    old, new = page.locator("del"), page.locator("ins")
    assert (old.text_content(), new.text_content()) == ("next", "last")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    assert old.bounding_box()["x"] < new.bounding_box()["x"]

    page.get_by_role("checkbox", name="capability").uncheck()
    expect(count).to_have_text("2 of 6 shown")
    page.keyboard.press("3")
    expect(shown).to_have_count(4)

    page.keyboard.press("/")
    page.keyboard.type("GET /b 429")
    expect(count).to_have_text("3 of 6 shown")
    page.keyboard.press("Enter")
    expect(shown.locator("> summary")).to_be_focused()
    page.keyboard.press("Enter")
    expect(shown.locator(".added")).to_be_hidden()

    page.get_by_role("searchbox").fill("")
    page.keyboard.press("Escape")
    for key in "jjk":
        page.keyboard.press(key)
    expect(shown.first.locator("> summary")).to_be_focused()
    page.keyboard.press("a")
    expect(page.locator(".row:visible")).to_have_count(0)

    def background(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    assert background("light") == "rgb(255, 255, 255)" != background("dark")


def openai(page):
    page.get_by_role("searchbox").fill("responses.429 listAssistants")
    expect(page.locator("[data-class]:visible")).to_have_count(1)
    expect(page.locator("output")).to_contain_text("142 of 2")


with sync_playwright() as playwright:
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
    page = browser.new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    # A load or a script that the page's policy refuses is reported here.
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    url = Path(path).resolve().as_uri()
    page.goto(url)
    {"small": small, "openai": openai}[scenario](page)
    assert (requests, complaints) == ([url], []), (requests, complaints)
