"""`knowq candidates report`, as headless Chromium shows it."""

import json
import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from knowq.research.details import WEIGHTS
from knowq.research.formats import write_json
from knowq.research.layout import ResearchProject
from knowq.setup.project import copy_example
from tests.support.cli import Knowq

MARKUP = '</script><img src=x onerror="document.title=1"><b>{{ 7*7 }}</b>'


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


def test_each_question_has_its_own_order_scores_and_passages(show, research):
    page = show()
    questions = stored(research.plan)["sub_questions"]
    expect(page.locator("#overview a")).to_have_text([each["query"] for each in questions])
    expect(page.locator(".timeline dt")).to_have_text([each["id"] for each in questions])
    for number, question in enumerate(questions, 1):
        batch, cards = stored(research.batch(question["id"])), page.locator(f"#q{number} .source")
        expect(cards.locator("h3")).to_have_text([each["title"] for each in batch])
        expect(cards.locator(".score b")).to_have_text(
            [f"{each['score']:.4f}"[:4] for each in batch]
        )
        expect(cards.locator(".score .tag")).to_have_text([each["tier"] for each in batch])

    source, card = stored(research.details("sq-01"))["sources"][0], page.locator(".source").first
    expect(card.locator("h3 a")).to_have_attribute("href", source["url"])
    expect(card.locator(".excerpt")).to_have_text(source["passage"])
    expect(card.locator(".matched b").first).to_have_text(", ".join(source["matched"]))
    expect(card.locator("dt")).to_have_text([f"{n} {share:.0%}" for n, share in WEIGHTS.items()])
    drawn = card.locator("rect").evaluate_all(
        "bars => bars.map(bar => bar.getBBox().width / bar.parentNode.clientWidth)"
    )
    assert drawn == pytest.approx([source["dimensions"][name] for name in WEIGHTS], abs=0.01)
    card.locator("summary").press("Enter")
    expect(card.locator("code")).to_have_text(
        f"knowq candidates keep {source['url']} --project-path {research.path}"
    )
    expect(card.locator("code")).to_be_visible()


def test_what_no_longer_counts_is_set_apart_and_the_counts_agree(show, knowq, research, curated):
    plan = stored(research.plan)
    earlier = plan["sub_questions"][1]["query"]
    plan["sub_questions"][1]["query"] = "Who repairs the roof?"
    write_json(research.plan, plan)
    gone = {"url": f"{research.path.as_uri()}/gone.md", "score": 1, "fetch": {"status": "ok"}}
    candidates = [
        *stored(research.candidates)["candidates"],
        gone | {"sub_question_refs": ["sq-01"]},
    ]
    write_json(research.candidates, {"candidates": candidates})

    page = show()

    expect(page.locator(".needs-work a")).to_have_text(["Who repairs the roof?"])
    advised = shlex.split(page.inner_text("#q2 .advice code"))
    expect(page.locator("#q2 .source")).to_have_count(0)
    expect(page.locator("#q2 .apart h3")).to_contain_text(earlier)
    expect(page.locator("#q1 .apart h3")).to_contain_text("deleted")
    expect(page.locator("output")).to_have_text(f"{len(candidates)} sources")
    header = re.search(r"(\d+) sources: (\d+) fetched, (\d+) set", page.inner_text(".totals"))
    total, *counts = map(int, header.groups())
    assert total == sum(counts) == len(candidates)
    for state, count in zip(("fetched", "set apart"), counts, strict=True):
        page.get_by_label("Fetch status").select_option(state)
        expect(page.locator("output")).to_have_text(f"{count} of {total} sources")
    knowq("plan", "A second plan", "-q", "Which one is meant?")
    again = knowq.json(*advised[1:])
    assert (again["curators"], again["providers"]) == (1, [f"folder:{curated}/library"])


def test_the_filters_match_what_a_reader_means(show, knowq, research):
    blocked = {"status": "unavailable", "reason": "webfetch_blocked"}
    merge(
        knowq,
        {"url": "https://a.test/narwhal", "title": "Walrus in Düsseldorf", "fetch": blocked},
        {"url": "https://a.test/2", "title": "Walrus tusks", "sub_question_refs": ["sq-02"]},
        {"url": "https://a.test/3", "title": "A load balancer for C++", "score": 0.7996},
    )
    page = show()
    titles, words = page.locator(".source:visible h3"), page.get_by_label("Words")
    first, second = "Walrus in Düsseldorf", "Walrus tusks"

    for typed, found in {
        "dusseldorf WALRUS": [first],
        "Duesseldorf?": [first],
        "walrus reminders": [],  # Only its question has that word.
        "load-balancer c++": ["A load balancer for C++"],
        "balancer [": [],
        "narwhal": [],
        "walrus unavailable": [],
        "walrus rus": [],
        "walrus": [first, second],
    }.items():
        words.fill(typed)
        expect(titles).to_have_text(found)
    expect(page.locator(".count:visible")).to_have_text([re.compile(r"^1 of \d+ sources$")] * 2)
    words.fill("balancer")
    expect(page.locator(".score:visible")).to_have_text("0.79 secondary")
    words.fill("walrus")
    page.get_by_label("Sub-question").select_option(index=2)
    expect(page.locator("option:checked").first).to_contain_text("Do reminders reduce")
    expect(titles).to_have_text([second])
    page.get_by_label("Tier").select_option("primary")
    expect(page.locator("output")).to_contain_text("0 of")
    page.locator("#overview a").first.click()
    expect(page.locator("#q1")).to_be_in_viewport()
    page.get_by_label("Fetch status").select_option("unavailable")
    expect(page.locator(".fetch:visible")).to_have_text(["unavailable the site keeps robots out"])


def test_text_stays_text_and_only_safe_addresses_are_links(show, knowq, research):
    details = stored(research.details("sq-01"))
    details["sources"][0] |= {"passage": MARKUP, "matched": ["script", MARKUP]}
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
    expect(page.locator(".title", has_text=MARKUP)).to_have_count(len(entries))
    expect(page.locator("h3 a", has_text=MARKUP)).to_have_attribute("href", quoted)


def test_it_fits_a_phone_and_follows_the_colour_scheme(show, knowq, research):
    merge(knowq, {"url": f"https://a.test/{'x' * 300}", "title": "W" * 300})
    page = show()
    page.set_viewport_size({"width": 320, "height": 640})
    page.locator(".keep summary").last.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("link", name="How to read").click()
    expect(page.locator("#legend dt").first).to_be_in_viewport()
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
    assert "we replayed 18,400 <mark>reservations</mark>" in page
    assert 'href="file' not in page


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
