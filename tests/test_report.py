import shutil
from pathlib import Path

import pytest

import chinwag
from chinwag import Rejection
from tests.conftest import EXAMPLES, load, talk

HOSTILE = "</script><img src=x onerror=\"document.title='owned'\">"


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not executable:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


def opened(browser, name):
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))
    page.goto(Path(name).resolve().as_uri())
    page.locator("#count", has_text="of", has_not_text="loading").wait_for()
    return page, trouble


def test_funnel_map_and_browser(browser):
    examples = load(EXAMPLES)
    chinwag.write(examples, "chats.jsonl")
    sunk = talk("Fine.", HOSTILE, speakers=(HOSTILE, "B"), seed={"topic": HOSTILE})
    sunk.rejected = Rejection(HOSTILE, HOSTILE, {"turns": [1]})
    chinwag.write([sunk], "chats.rejects.jsonl")
    chinwag.report("chats.jsonl", "page.html", reference=EXAMPLES)
    page, trouble = opened(browser, "page.html")

    assert page.locator(".funnel b").all_inner_texts() == ["21", "−1", "20"]
    page.locator(".funnel button").nth(1).click()
    assert page.locator(".sank p").all_inner_texts() == [HOSTILE]
    page.select_option("#show", "all")
    page.fill("#search", "STRAWBERRY jam")
    assert page.locator("article h3").all_inner_texts() == ["making jam"]
    page.locator('circle[data-row="2"]').dispatch_event("click")
    assert page.locator("article h3").all_inner_texts() == [examples[2].seed["topic"]]
    assert (page.locator("img").count(), page.title(), trouble) == (0, "chats.jsonl · Chinwag report", [])


def test_a_large_corpus_is_paged_and_wholly_searchable(browser):
    chinwag.write((talk(f"Is parcel n{number}x here?", "Not yet.") for number in range(9000)), "many.jsonl")
    chinwag.report("many.jsonl", "page.html", quick=True)
    page, trouble = opened(browser, "page.html")
    page.click("#next")
    assert (page.inner_text("#count"), page.locator("article").count()) == ("13–24 of 9,000", 12)
    page.fill("#search", "n8999x")
    assert (page.inner_text("#count"), trouble) == ("1–1 of 1", [])
