"""Each provider against a stand-in that speaks its contract."""

import asyncio
import threading
import time
from datetime import date

import pytest

from knowq.curate.providers import client as service
from knowq.curate.providers.catalog import Limits, Query, limits_of
from knowq.curate.providers.services import open_providers, search_all
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError
from tests.support.deployment import free_port
from tests.support.research import GRANTS, NOISE, snapshot
from tests.support.waiting import wait_until
from tests.support.web import Reply, article, hit

KEY = "a-key-for-nobody-else"
PATHS = {
    "searxng": "/search",
    "tavily": "/search",
    "brave": "/res/v1/web/search",
    "openalex": "/works",
    "wikipedia": "/w/api.php",
}
URL = "https://a.example/wiki/Heat_pump"
WORK = {
    "title": "Heat pump",
    "doi": "https://doi.example/1",
    "best_oa_location": {"pdf_url": None, "landing_page_url": URL},
    "abstract_inverted_index": {"air": [2], "Warm": [0], "&": [1]},
}
BRAVE = {"url": URL, "title": "Heat pump", "description": "<strong>Warm</strong> &amp; air"}
FOUND = {
    "searxng": {"results": [hit(URL, "Heat pump", "Warm & air"), {"title": "no URL"}, None]},
    "tavily": {"results": [hit(URL, "Heat pump", "Warm & air")]},
    "brave": {"web": {"results": [BRAVE]}},
    "openalex": {"results": [WORK, {"title": None, "doi": None}]},
    "wikipedia": {"query": {"search": [{"title": "Heat pump", "snippet": "<b>Warm</b> & air"}]}},
}
NOTHING = {"brave": {"type": "search"}, "wikipedia": {"query": {"search": []}}}


@pytest.fixture
def search(web, redis):
    def run(name, *replies, queries=1, give_up=24, site="a.example", **settings):
        web.page(PATHS[name], *replies)
        values = {f"{name}_url": web.url(""), f"{name}_api_key": KEY} | settings
        asked = {name: [Query(text="heat pump", language="de", site=site)] * queries}

        async def searching():
            async with open_providers(asked, Settings(**values), redis, "DE") as opened:
                return await search_all(opened, asked, give_up)

        return asyncio.run(searching())

    return run


@pytest.mark.parametrize("name", PATHS)
def test_hits_nothing_and_failure_are_kept_apart(name, search, web):
    hits, [searched], _ = search(name, FOUND[name])
    assert [(each.title, each.snippet) for each in hits] == [("Heat pump", "Warm & air")]
    assert hits[0].url.endswith("/wiki/Heat_pump")
    assert searched.cost_usd == {"tavily": 0.008, "brave": 0.005, "openalex": 0.001}.get(name, 0)
    assert web.requests[0].headers["User-Agent"].startswith("knowq/")

    hits, [searched], _ = search(name, NOTHING.get(name, {"results": []}))
    assert (hits, searched.error) == ([], None)

    for failure in (Reply({"error": KEY}, 401), "<html>A login page</html>", [1], Reply("", 302)):
        hits, [searched], _ = search(name, failure)
        assert searched.error and KEY not in searched.error
        assert (hits, searched.cost_usd) == ([], 0)


def test_each_provider_is_asked_in_its_own_terms(search, web):
    for name in PATHS:
        search(name, FOUND[name], contact="me@example.test")
    searxng, tavily, brave, openalex, wikipedia = web.requests
    assert searxng.params == {
        "q": "site:a.example heat pump",
        "format": "json",
        "language": "de-DE",
    }
    assert (tavily.json["query"], tavily.json["include_domains"]) == ("heat pump", ["a.example"])
    assert tavily.headers["Authorization"] == f"Bearer {KEY}"
    assert (brave.headers["X-Subscription-Token"], brave.params["country"]) == (KEY, "DE")
    assert (openalex.params["search"], openalex.params["api_key"]) == ("heat pump", KEY)
    assert wikipedia.params["srsearch"] == "heat pump"
    assert "me@example.test" in wikipedia.headers["User-Agent"]


def test_suspended_engines_are_a_failure_and_an_outage_is_retried(search, web):
    suspended = {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}
    assert search("searxng", suspended).searches[0].error is None  # That site has nothing.
    assert len(web.requests) == 1
    assert "suspended" in search("searxng", suspended, site="").searches[0].error
    assert search("searxng", Reply("", 502), suspended, FOUND["searxng"], site="").hits


def test_a_dead_or_silent_provider_fails_in_bounded_time(search):
    dead = search("searxng", "", searxng_url=f"http://127.0.0.1:{free_port()}")
    assert "cannot be reached" in dead.searches[0].error
    schemeless = search("searxng", "", searxng_url=f"127.0.0.1:{free_port()}")
    assert "KNOWQ_SEARXNG_URL" in schemeless.searches[0].error
    silent = Reply(FOUND["searxng"], delay=5)
    assert "no answer" in search("searxng", silent, search_timeout=0.1).searches[0].error
    assert "no answer" in search("searxng", silent, give_up=0.1).searches[0].error


def test_a_429_is_waited_out_unless_it_asks_too_much(search, web):
    def throttled(seconds):
        return Reply("", 429, {"Retry-After": seconds})

    assert "asks for 3600 s" in search("tavily", throttled(3600)).searches[0].error
    asked = time.monotonic()
    assert search("tavily", throttled(1), FOUND["tavily"]).hits
    assert len(web.requests) == 3 and web.requests[-1].at - asked >= 1


def test_waiting_for_a_configured_pace_is_no_failure(search):
    replies = [{"results": []}] * 3 + [FOUND["searxng"]]
    found = search("searxng", *replies, queries=4, give_up=1.2, search_rates=["searxng=2"])
    assert found.hits and not any(each.error for each in found.searches)


def test_waiting_for_a_provider_that_keeps_refusing_is_bounded(search, web):
    assert search("searxng", Reply("", 429, {"Retry-After": 10}), give_up=0.3).searches[0].error
    held_back = search("searxng", FOUND["searxng"], give_up=0.1)
    assert "no answer" in held_back.searches[0].error


@pytest.mark.parametrize(("setting", "most"), [([], 4), (["SearXNG = 2"], 2)])
def test_only_so_many_searches_run_at_once(setting, most, search, web):
    together = threading.Barrier(most, timeout=60)

    def answer(_):
        together.wait()
        return Reply(FOUND["searxng"], delay=0.05)

    found = search("searxng", answer, queries=8, search_concurrency=setting, search_timeout=60)
    assert (len(found.hits), web.most_at_once[0]) == (8, most)


@pytest.mark.parametrize("entry", ["4", "searxng=0", "searxng=1.5", "bing=4", "searxng"])
def test_a_wrong_limit_is_named(entry):
    with pytest.raises(KnowqError, match=f"KNOWQ_SEARCH_CONCURRENCY: '{entry}'"):
        limits_of("searxng", Settings(search_concurrency=f"searxng=2,{entry}"))


@pytest.mark.parametrize(
    ("name", "settings", "per_minute"),
    [
        ("wikipedia", {}, 10),
        ("wikipedia", {"contact": "me@example.test"}, 200),
        ("wikipedia", {"search_rates": "wikipedia=5"}, None),
        ("tavily", {"tavily_api_key": "tvly-dev-1"}, 100),
        ("tavily", {"tavily_api_key": "tvly-prod-1"}, 1000),
    ],
)
def test_the_published_limit_depends_on_who_asks(name, settings, per_minute):
    assert limits_of(name, Settings(**settings)).per_minute == per_minute


def test_a_search_beyond_the_minutes_limit_waits_and_says_how_to_raise_it(search, web, monkeypatch):
    monkeypatch.setattr(service, "_MINUTE_MS", 700)
    monkeypatch.setattr(service, "limits_of", lambda *of: limits_of(*of)._replace(per_minute=2))
    began = time.monotonic()
    assert len(search("wikipedia", FOUND["wikipedia"], queries=3).hits) == 3
    assert web.requests[-1].at - began >= 0.69
    found = search("wikipedia", Reply("", 429), FOUND["wikipedia"])
    assert "KNOWQ_CONTACT" in found.warnings[0]
    refused = search("wikipedia", Reply("", 429, {"Retry-After": 900}))
    assert "KNOWQ_CONTACT" in refused.searches[0].error


def test_one_long_pause_does_not_count_as_silence(redis):
    paced = service.RateLimiter(redis, "paused", Limits())
    paced.failed(after=0, pause=39)
    assert paced.unanswered_seconds() == 0


def test_a_timeout_gets_one_more_try(search, web):
    silent = Reply(FOUND["searxng"], delay=5)
    search("searxng", silent, search_timeout=0.3)
    wait_until(lambda: len(web.requests) == 2)


def test_a_503_that_names_a_pause_is_waited_out(search, web):
    assert search("brave", Reply("", 503, {"Retry-After": 1}), FOUND["brave"]).hits
    assert web.requests[1].at - web.requests[0].at >= 0.99


def test_openalex_slows_us_with_403_and_ends_the_day_with_429(search, web):
    assert search("openalex", Reply("", 403), FOUND["openalex"]).hits
    spent = search("openalex", Reply("", 429), queries=3, search_concurrency="openalex=1")
    assert all("daily budget" in each.error and "KEY" not in each.error for each in spent.searches)
    assert len(web.requests) == 3


def test_dates_and_exponents_in_a_hit_are_read(search, web):
    dated = hit(
        URL, "10<sup>6</sup> t of CO<sub>2</sub>", published_date="Tue, 03 Feb 2026 9:00 GMT"
    )
    [found] = search("tavily", {"results": [dated]}).hits
    assert (found.title, found.published) == ("10^6 t of CO₂", date(2026, 2, 3))
    assert web.requests[0].json["include_published_date"] is True


def test_a_rate_is_shared_by_all_workers(online, web, research):
    research.plan(*({"query": GRANTS, "queries": ["a", "b"]} for _ in range(4)))
    started = time.monotonic()
    online.with_env(KNOWQ_SEARCH_RATES="searxng=10")("curate")
    times = sorted(request.at for request in web.requests)
    assert len(times) == 8
    assert all(at - started >= 0.1 * number for number, at in enumerate(times))


def test_costs_are_real_and_the_key_stays_out_of_every_file(own_knowq, web, research):
    research.plan(GRANTS, NOISE)
    found = {"results": [hit(web.page("/a", article("A"), host=1), GRANTS)]}
    web.page("/search", lambda asked: Reply(KEY, 401) if "loud" in asked.json["query"] else found)
    settings = {"KNOWQ_SEARCH": "tavily", "KNOWQ_TAVILY_URL": web.url(""), "TAVILY_API_KEY": KEY}

    result = own_knowq.with_env(**web.environment | settings).json("curate", status=3)

    assert result["cost_usd"] == research.metrics[0]["cost_estimate_usd"] == 0.056
    assert "TAVILY_API_KEY" in result["failures"]["sq-02"]
    written = snapshot(own_knowq.project) | snapshot(own_knowq.home)
    assert not [path for path, content in written.items() if KEY.encode() in content]
