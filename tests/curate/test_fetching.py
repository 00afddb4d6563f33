"""Awkward pages, through the whole command."""

import errno
import gzip
import time
import zlib
from datetime import timedelta

import pytest

from knowq.curate.fetch.content import check_text
from knowq.curate.fetch.pages import Page, PageStore
from knowq.research.cache import Document, FetchCache, Unavailable
from knowq.research.layout import KnowledgeBase
from knowq.system.clock import now, timestamp
from knowq.system.errors import Outage
from tests.support.research import GRANTS, save
from tests.support.web import Reply, article, hit, pdf

GERMAN = "Die Förderung für Wärmepumpen beträgt bis zu 70 % – „größtenteils“ als Zuschuss. " * 6
CHINESE = "北京市发布了新的热泵补贴政策，居民可以申请最高一万元的补贴。" * 12
LINES = [f"Line {n}: an “efficient” heat pump needs a well-insu-" for n in range(6)] + [
    "lated house."
]


@pytest.fixture
def curate(online, web, research):
    """Make each URL a relevant hit. Returns each candidate's `fetch` object."""

    def run(*urls, options=(), **settings):
        research.bind(max_candidates_per_sq=100)
        web.results("grants", *(hit(url, GRANTS) for url in urls))
        online.with_env(**settings)("curate", *options)
        return research.fetches()

    return run


def served(web, pages):
    return [web.page(f"/{name}", reply, host=n) for n, (name, reply) in enumerate(pages.items())]


def age(research, url, **how_long):
    entry = research.entry(url) | {"fetched_at": timestamp(now() - timedelta(**how_long))}
    save(research.entry_file(url), entry)


def test_text_is_stored_verbatim_however_it_was_sent(curate, web, research):
    def declaring(charset, text):
        return article("T", text).replace("<head>", f"<head><meta charset={charset}>")

    page = article("T", GERMAN)
    latin = {"Content-Type": "text/html; charset=ISO-8859-1"}
    pages = {
        "meta": declaring("windows-1252", GERMAN).encode("cp1252"),
        "header": Reply(page.encode("cp1252"), headers=latin),
        "wrong-header": Reply(declaring("utf-8", GERMAN), headers=latin),
        "wrong-meta": declaring("gbk", GERMAN),
        "undeclared": page.encode("cp1252"),
        "unknown-charset": declaring("unicode_escape", GERMAN),
        "bom": page.encode("utf-16"),
        "gzip": Reply(gzip.compress(page.encode()), headers={"Content-Encoding": "gzip"}),
        "pieces": Reply(
            gzip.compress(page[:400].encode()) + gzip.compress(page[400:].encode()),
            headers={"Content-Encoding": "gzip"},
        ),
        "raw": Reply(
            zlib.compress(page.encode(), wbits=-15), headers={"Content-Encoding": "deflate"}
        ),
        "plain": Reply(GERMAN.strip(), headers={"Content-Type": "text/plain"}),
        "fragment": f"<p>{GERMAN}</p>",
        "html.pdf": page,
        "huge": page.replace("<nav>", "<nav>" + "<i></i>" * 8000),
        "moved": Reply("", 301, {"Location": web.page("/target", page)}),
    }
    urls = served(web, pages)
    chinese = web.page("/gbk", declaring("gb2312", CHINESE).encode("gbk"))

    curate(*urls, chinese)

    assert {url: research.entry(url)["body"] for url in urls} == dict.fromkeys(urls, GERMAN.strip())
    assert research.entry(chinese)["body"] == CHINESE
    titles = [entry["title"] for entry in research.candidates]
    assert len(set(titles)) == len(titles)


def test_what_is_no_source_gets_the_right_reason_and_costs_only_itself(curate, web, research):
    def endless():
        while True:
            yield b" "
            time.sleep(0.05)

    wall = article("Just a moment...", "Enable JavaScript and cookies to continue")
    as_pdf = {"Content-Type": "application/pdf"}
    bomb = Reply(gzip.compress(b" " * 30_000_000, 1), headers={"Content-Encoding": "gzip"})
    expected = {
        "404": (Reply(article("A long error page"), 404), "webfetch_4xx"),
        "soft-404": (article("Page not found", "Sorry, try the home page."), "webfetch_4xx"),
        "long-404": (article("Page not found | Shop", "Try our offers. " * 90), "webfetch_4xx"),
        "menu": ("<html><body><a href=/>Home</a><script></script>", "webfetch_empty_body"),
        "429": (Reply("Slow down", 429, {"Retry-After": 600}), "webfetch_4xx"),
        "500": (Reply("Oops", 500), "webfetch_5xx"),
        "wall": (wall, "webfetch_blocked"),
        "wall-403": (Reply(wall, 403), "webfetch_blocked"),
        "451": (Reply("", 451), "webfetch_blocked"),
        "blank": ("", "webfetch_empty_body"),
        "shell": (
            article("App", "You need to enable JavaScript to run this."),
            "webfetch_empty_body",
        ),
        "app": ("<html><title>App</title><body><div id=root></div>", "webfetch_empty_body"),
        "trickle": (lambda _: Reply(endless()), "webfetch_timeout"),
        "bomb": (bomb, "webfetch_refused"),
        "giant": (Reply(iter([b"x"]), headers={"Content-Length": 2**31}), "webfetch_refused"),
        "image": (Reply(b"\x89PNG\0", headers={"Content-Type": "image/png"}), "webfetch_refused"),
        "svg": (Reply("<svg/>", headers={"Content-Type": "image/svg+xml"}), "webfetch_refused"),
        "notice.pdf": (article("Download", "Members can get it here."), "pdf_extraction_failed"),
        "loop": (Reply("", 302, {"Location": "/loop"}), "webfetch_refused"),
        "to-file": (Reply("", 302, {"Location": research.files.plan.as_uri()}), "webfetch_refused"),
        "no-pdf": (Reply("nothing", headers=as_pdf), "pdf_extraction_failed"),
        "broken-pdf": (pdf(LINES)[:300], "pdf_render_unavailable"),
        "scan": (pdf([]), "pdf_render_unavailable"),
    }
    urls = served(web, {name: reply for name, (reply, _) in expected.items()})
    about_walls = article("Captchas", "Sites ask you to verify you are human. " * 40)

    late = curate(*(url for url in urls if url.endswith("trickle")), KNOWQ_FETCH_TIMEOUT=0.3)
    fetches = curate(*urls, web.page("/good", about_walls)) | late

    assert fetches.pop("good")["status"] == "ok"
    assert {name: fetch.get("reason") for name, fetch in fetches.items()} == {
        name: reason for name, (_, reason) in expected.items()
    }
    for name, fetch in fetches.items():
        assert fetch["cobrowse_eligible"] == fetch["reason"].startswith("webfetch"), name
    assert all(research.entry(url)["body"] == "" for url in urls)
    assert fetches["scan"]["fallback_attempted"] and not fetches["404"]["fallback_attempted"]


@pytest.mark.parametrize(
    ("title", "text", "reason"),
    [
        ("403 Forbidden", "403 Forbidden\nnginx", "webfetch_4xx"),
        ("429 Too Many Requests", "Slow down and try again later.", "webfetch_4xx"),
        ("Amt", "Diese Seite existiert nicht\nBitte nutzen Sie die Suche.", "webfetch_4xx"),
        ("Shop", "We are down for maintenance until noon.", "webfetch_5xx"),
        ("Request Rejected", "The requested URL was rejected. Your ID is 1.", "webfetch_blocked"),
        ("Making sure you're not a bot!", "This takes a moment.", "webfetch_blocked"),
        ("Sign in | Journal", "Email\nPassword\nForgot password?", "webfetch_blocked"),
        ("App", "This app doesn't work properly without JavaScript.", "webfetch_empty_body"),
        ("Zeitung", "Wir und 142 Partner verwenden Cookies. Zustimmen?", "webfetch_empty_body"),
        ("Moved", "You are being redirected. Or click here.", "webfetch_empty_body"),
        ("403 heat pumps for Leeds", "The council has ordered them.", None),
        ("Wartungsarbeiten", "Eine Wärmepumpe wird jährlich gewartet.", None),
        ("Grants", "The grant is £7,500. Sign in to apply. We use cookies.", None),
        ("Forbidden", "Gas boilers are, in new homes from 2027.", None),
    ],
)
def test_a_short_page_is_told_from_a_notice(title, text, reason):
    found = None
    try:
        check_text(Document(text, title), b"", pdf_promised=False)
    except Unavailable as problem:
        found = problem.reason
    assert found == reason


def test_a_pdf_is_known_by_its_bytes_and_normalised_only_on_request(curate, web, research):
    raw, tidy = (web.page(f"/{name}", pdf(LINES, LINES)) for name in ("raw", "tidy"))
    fetch = curate(raw)["raw"]
    curate(raw, tidy, options=["--normalize-pdf-body"])
    assert (fetch["pdf_pages_read"], fetch["pdf_text_extracted"]) == (2, True)
    assert "“efficient” heat pump needs a well-insu-\nlated" in research.entry(raw)["body"]
    assert '"efficient" heat pump needs a well-insulated' in research.entry(tidy)["body"]


def test_only_a_thin_primary_page_is_marked_for_a_browser(online, web, research):
    thin, full = (
        web.page("/thin", article("T", "word " * 300)),
        web.page("/full", article("F", "word " * 1600)),
    )
    details = f"{GRANTS} £7,500 for 9,000 homes in {now().year}, up 12%"
    web.results(
        "grants",
        hit(thin, details),
        hit(full, details),
        hit(web.page("/low", article("L")), "Grants for heat"),
    )
    online("curate")
    marked = {name: fetch.get("body_words") for name, fetch in research.fetches().items()}
    assert marked == {"thin": 300, "full": None, "low": None}
    assert research.fetches()["thin"]["cobrowse_topup_eligible"] is True


def test_robots_txt_is_honoured_on_every_hop(curate, web):
    web.page("/robots.txt", "User-agent: *\nAllow: /\n\nUser-agent: knowq\nDisallow: /private")
    web.page("/robots.txt", Reply("", 503), host=2)
    private = web.page("/private", article("P"))
    fetches = curate(
        private,
        web.page("/open", article("O")),
        web.page("/hop", Reply("", 302, {"Location": private}), host=1),
        web.page("/unknown", article("U"), host=2),
    )
    assert {name: fetch.get("reason") for name, fetch in fetches.items()} == {
        "private": "webfetch_blocked",
        "open": None,
        "hop": "webfetch_blocked",
        "unknown": "webfetch_5xx",
    }
    assert set(web.fetches) == {"/open", "/hop"}


def test_the_limit_for_a_host_holds_across_curators(online, web, research):
    research.plan(*({"query": GRANTS, "queries": [word]} for word in ("first", "second")))
    for word in ("first", "second"):
        pages = (web.page(f"/{word}{n}", Reply(article("A"), delay=0.2)) for n in range(4))
        web.results(word, *(hit(url, GRANTS) for url in pages))
    online.with_env(KNOWQ_FETCH_PER_HOST=3)("curate")
    assert (web.most_at_once[0], len(web.fetches)) == (3, 8)


def test_stale_entries_are_revalidated_and_a_good_body_outlives_a_failure(curate, web, research):
    tagged = Reply(article("Old"), headers={"ETag": '"v1"', "Last-Modified": "Tue, 03 Feb 2026"})
    urls = same, changed, gone = [
        web.page("/same", tagged, Reply("", 304)),
        web.page("/changed", tagged, article("New")),
        web.page("/gone", tagged, Reply("", 404)),
    ]
    curate(*urls)
    for url in urls:
        age(research, url, days=31)

    fetches = curate(*urls)

    sent = web.requests[-1].headers
    assert (sent["If-None-Match"], sent["If-Modified-Since"]) == ('"v1"', "Tue, 03 Feb 2026")
    assert [research.entry(url)["body"][:3] for url in urls] == ["Old", "New", "Old"]
    assert [fetches[name]["from_cache"] for name in ("same", "changed", "gone")] == [
        True,
        False,
        True,
    ]
    assert research.entry(same)["fetched_at"] > research.entry(gone)["fetched_at"]
    assert fetches["changed"]["content_hash"] == research.entry(changed)["content_hash"]


def test_a_page_that_an_earlier_release_cached_is_served(online, web, research):
    url = web.page("/a", "<p>A litre holds 10<sup>6</sup> cells.</p>")
    web.results("grants", hit(url, GRANTS))
    entry = {"url": url, "fetched_at": timestamp(now() - timedelta(hours=1)), "status": "ok"}
    save(research.entry_file(url), entry | {"body": "A litre holds cells.", "http_status": 200})

    assert online.json("curate")["cache_hits"] == 1
    research.bind(fetch_cache_max_age_days=0)
    online("curate")
    assert research.entry(url)["body"] == "A litre holds 10^6 cells."


def test_passing_failures_are_retried_and_soon_forgotten(curate, web, research):
    flaky = web.page("/flaky", Reply("", 503), article("A"))
    down = web.page("/down", *[Reply("", 503)] * 3, article("B"))
    missing, damaged = web.url("/missing"), web.page("/damaged", article("C"))
    first = curate(flaky, down, missing, damaged)
    assert (first["flaky"]["status"], first["down"]["reason"]) == ("ok", "webfetch_5xx")
    for url in (down, missing):
        age(research, url, hours=1)
    save(research.entry_file(damaged), "")

    later = curate(flaky, down, missing, damaged)

    assert (later["down"]["status"], later["missing"]["from_cache"]) == ("ok", True)
    assert web.fetches == {"/flaky": 2, "/down": 4, "/missing": 1, "/damaged": 2}


def test_a_page_that_cannot_be_stored_is_reported_and_costs_only_itself(
    online, curate, web, research
):
    url, other = web.page("/a", article("A")), web.page("/b", article("B"))
    web.results("grants", hit(url, GRANTS), hit(other, GRANTS))
    research.entry_file(url).mkdir(parents=True)

    result = online.json("curate", status=3)

    assert (result["fetched"], result["reasons"]) == (1, {"cache_write_failed": 1})
    assert str(research.entry_file(url)) in result["warnings"][0]
    research.entry_file(url).rmdir()
    assert [fetch["status"] for fetch in curate(url, other).values()] == ["ok", "ok"]


def test_a_full_disk_is_an_outage_and_the_page_waits(research, redis, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    pages, cache = PageStore(redis, research.root, "job"), FetchCache(KnowledgeBase(research.root))
    pages.put(Page.of("https://a.test/", status="ok", body="Text"))
    monkeypatch.setattr(FetchCache, "write", full)

    with pytest.raises(Outage, match="No space left"):
        list(pages.unload(cache))
    assert pages.get("https://a.test/").entry.body == "Text"


def test_hits_reach_no_file_and_no_private_address_unless_it_is_allowed(curate, web, research):
    url = web.page("/a", article("A"))
    hostile = (
        research.files.plan.as_uri(),
        "javascript:1",
        url.replace("//", "//me:pw@"),
        "http://[",
    )

    fetches = curate(url, *hostile, KNOWQ_FETCH_ALLOW_NETWORKS=None)

    assert [(name, fetch["reason"]) for name, fetch in fetches.items()] == [
        ("a", "webfetch_refused")
    ]
    assert len(web.requests) == len(web.queries)
    assert "KNOWQ_FETCH_ALLOW_NETWORKS" in research.details().sources[0].fetch_problem
    assert curate(url)["a"]["status"] == "ok"
