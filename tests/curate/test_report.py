"""`knowq candidates report`, as headless Chromium shows it."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from knowq.api.setup import copy_example
from knowq.research.details import WEIGHTS
from knowq.research.formats import write_json
from knowq.research.layout import ResearchProject
from tests.support.cli import Knowq
from tests.support.tools import require_tool

MARKUP = '</script><img src=x onerror="document.title=1"><b>{{ 7*7 }}</b>'


@pytest.fixture(scope="module")
def browser():
    chromium = require_tool("chromium")
    with sync_playwright() as playwright:
        # No name resolves, so the browser's own background calls go nowhere.
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def show(browser, knowq):
    """Write the report and open it. The page may neither load anything nor log an error."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda sent: sent.is_navigation_request() or complaints.append(sent.url))

    def opened():
        page.goto(f"file://{knowq.json('candidates', 'report')['report']}")
        return page

    yield opened
    page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def curated(tmp_path_factory, shared_environment):
    folder = copy_example(tmp_path_factory.mktemp("curated")).root
    Knowq(folder, shared_environment)("curate", "--search", "folder:library")
    return folder


@pytest.fixture
def research(curated, project):
    """A copy of the curated example, in the `knowq` fixture's project."""
    shutil.copytree(curated, project, dirs_exist_ok=True)
    return ResearchProject(next(project.rglob(".metadata")).parent)


def stored(path):
    return json.loads(path.read_text())


def merge(knowq, *entries):
    batch = knowq.project / "batch.json"
    write_json(batch, [{"score": 0.4, "sub_question_refs": ["sq-01"]} | each for each in entries])
    knowq("candidates", "merge", batch)


def test_each_question_shows_its_verdict_sources_and_curator(show, research):
    page = show()
    questions = stored(research.plan)["sub_questions"]
    expect(page.locator(".question h2")).to_contain_text([each["query"] for each in questions])
    verdicts = [q["coverage_verdict"] for q in stored(research.coverage)["data"]["sub_questions"]]
    expect(page.locator(".coverage .tag")).to_have_text(verdicts)
    expect(page.locator(".timeline dt")).to_have_text([each["id"] for each in questions])

    source = stored(research.details("sq-01"))["sources"][-1]
    entry = next(e for e in stored(research.candidates)["candidates"] if e["url"] == source["url"])
    card = page.locator(".question").first.locator(".source", has_text=source["title"])
    expect(card.get_by_role("link")).to_have_attribute("href", source["url"])
    expect(card.locator(".tag")).to_have_text(["fetched", entry["tier"]])
    expect(card.locator(".excerpt")).to_contain_text(source["snippet"][60:100])
    expect(card.locator("dt")).to_have_text(list(WEIGHTS))
    drawn = card.locator("rect").evaluate_all(
        "bars => bars.map(bar => bar.getBBox().width / bar.parentNode.clientWidth)"
    )
    assert drawn == pytest.approx([source["dimensions"][name] for name in WEIGHTS], abs=0.01)


def test_the_filters_combine(show, knowq, research):
    blocked = {"status": "unavailable", "reason": "webfetch_blocked"}
    merge(
        knowq,
        {"url": "https://a.test/1", "title": "Walrus Ödland", "fetch": blocked},
        {"url": "https://a.test/2", "title": "Walrus tusks", "sub_question_refs": ["sq-02"]},
    )
    page = show()
    titles = page.locator(".source:visible h3")

    page.get_by_label("Tier").select_option("supporting")
    expect(titles).to_have_text(["Walrus Ödland", "Walrus tusks"])
    page.get_by_label("Words").fill("ödland WALRUS")
    expect(titles).to_have_text(["Walrus Ödland"])
    page.get_by_label("Sub-question").select_option(label="sq-02")
    expect(page.locator("output")).to_have_text("No matches")
    page.get_by_label("Words").fill("")
    expect(titles).to_have_text(["Walrus tusks"])
    page.get_by_label("Sub-question").select_option("")
    page.get_by_label("Fetch status").select_option("unavailable")
    expect(page.locator(".source:visible .fetch")).to_have_text(["unavailable webfetch_blocked"])


def test_text_stays_text_and_only_safe_addresses_are_links(show, knowq, research):
    details = stored(research.details("sq-01"))
    details["sources"][0]["snippet"] = MARKUP
    write_json(research.details("sq-01"), details | {"ok": False, "error": MARKUP})
    write_json(research.plan, stored(research.plan) | {"topic": f"</title>{MARKUP}"})
    quoted = 'https://a.test/"onclick="x'
    unsafe = ["javascript:alert(1)", " JavaScript:x", "data:text/html,x", "file:///not/found/by/us"]
    entries = [{"url": url, "title": MARKUP} for url in (quoted, *unsafe, "//a.test/x")]
    odd = {"url": "x:\ud800", "title": "\ud800", "sub_question_refs": [f"../{MARKUP}"]}
    merge(knowq, *entries, odd)

    page = show()

    expect(page.locator("img, h3 b, [onclick]")).to_have_count(0)
    assert page.title() == f"</title>{MARKUP} · knowq"
    expect(page.locator(".excerpt").first).to_have_text(MARKUP)
    expect(page.locator(".problem")).to_have_text(f"The curator failed: {MARKUP}")
    expect(page.locator("h3", has_text=MARKUP)).to_have_count(len(entries))
    expect(page.locator("h3 a", has_text=MARKUP)).to_have_attribute("href", quoted)


def test_it_fits_a_phone_and_follows_the_colour_scheme(show, knowq, research):
    merge(knowq, {"url": f"https://a.test/{'x' * 300}", "title": "W" * 300})
    page = show()
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_project_that_another_tool_curated_takes_its_excerpts_from_the_cache(knowq, research):
    for path in research.plan.parent.glob(".candidates.details.*"):
        path.unlink()
    knowq("candidates", "report", "-o", "sources.html")
    page = (knowq.project / "sources.html").read_text()
    assert "we replayed 18,400 reservations" in page
    assert "href=" not in page


def test_damaged_side_files_are_named_and_left_out(knowq, research):
    damaged = [research.coverage, research.details("sq-02")]
    for path in damaged:
        path.write_text("[")
    result = knowq.json("candidates", "report")
    assert [w.partition(",")[0] for w in result["warnings"]] == [str(path) for path in damaged]
    assert result["candidates"] == len(stored(research.candidates)["candidates"])


def test_it_needs_a_curated_project_and_overwrites_only_html(knowq, project):
    copy_example(project)
    assert "knowq curate" in knowq("candidates", "report", status=1).stderr
    assert ".html" in knowq("candidates", "report", "-o", "knowz-pending.md", status=2).stderr
