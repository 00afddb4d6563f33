"""Ask SearXNG, Tavily and Brave for the open web, and OpenAlex and Wikipedia, all at once."""

import asyncio
import html
import re
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from datetime import date
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from redis import Redis

from knowq.curate.providers.catalog import Answer, Hit, Query, SearchFailed
from knowq.curate.providers.client import Remote, Service, TryAgain
from knowq.documents.inline import script_text
from knowq.project.settings import Settings
from knowq.research.details import SearchDetails
from knowq.research.formats import one_line
from knowq.research.urls import is_web_url
from knowq.system.clock import now
from knowq.text.credentials import redact

# List prices of one search, in US dollars.
_TAVILY_PRICE = 0.008
_BRAVE_PRICE = 0.005
# Brave answers 422 to any country or language that it does not list.
_BRAVE_COUNTRIES = ["AT", "BR", "CN", "DE", "ES", "FR", "GB", "IT", "JP", "MX", "NL", "PL", "US"]
_BRAVE_AS_IS = ["cs", "de", "en", "es", "fr", "hr", "hu", "it", "nl", "pl", "ro", "sk", "sv"]
_BRAVE_LANGUAGES = {code: code for code in _BRAVE_AS_IS}
_BRAVE_LANGUAGES |= {"pt": "pt-br", "zh": "zh-hans", "ja": "jp"}
_OPENALEX_PRICE = 0.001  # Only an account can be billed.
_MOST_HITS = 200
_SCRIPT = re.compile(r"<(su[bp])>([^<>]{1,40})</\1>")
_HIGHLIGHT = re.compile(r"</?(?:b|i|em|strong|mark|span|sub|sup)(?: [^<>]{0,80})?>")


class Searxng(Remote):
    async def search(self, query: Query) -> Answer:
        language = f"{query.language}-{self.country}" if self.country else query.language
        params = {"q": query.with_site, "format": "json", "language": language}
        # A time range leaves out the engines that have none, so it is used only where it helps.
        if query.since and (days := (now().date() - query.since).days) <= 365:
            params["time_range"] = "month" if days <= 30 else "year"
        url = f"{self.service.url.removesuffix('/search')}/search"
        return await self.service.ask(partial(self._parse, query), "GET", url, params=params)

    def _parse(self, query: Query, status: int, reply: Any) -> Answer:
        if status == 403:
            raise _refusal(status, "Add `json` to `search.formats` in SearXNG's settings.yml.")
        if status != 200:
            raise _refusal(status, "Check KNOWQ_SEARXNG_URL.")
        results = _objects(reply["results"])
        # Some engine is nearly always unresponsive, and one site may well have nothing to find.
        is_on_a_site = any(word.startswith("site:") for word in query.with_site.split())
        if not results and reply.get("unresponsive_engines") and not is_on_a_site:
            raise TryAgain("its engines are suspended or not answering.", "Try again later.")
        rows = (
            (r.get("url"), r.get("title"), r.get("content"), r.get("publishedDate"))
            for r in results
        )
        return Answer(_web_hits("searxng", rows))


class Tavily(Remote):
    async def search(self, query: Query) -> Answer:
        body: dict[str, Any] = {"query": query.text, "search_depth": "basic", "max_results": 20}
        body["include_published_date"] = True
        if query.site:
            body["include_domains"] = [query.site]
        if query.since and query.since < now().date():
            body["start_date"] = query.since.isoformat()
        headers = {"Authorization": f"Bearer {self.service.secret}"}
        url = f"{self.service.url}/search"
        return await self.service.ask(self._parse, "POST", url, json=body, headers=headers)

    def _parse(self, status: int, reply: Any) -> Answer:
        if status in (432, 433):
            raise _refusal(status, "The account has reached its spending limit.")
        if status != 200:
            raise _refusal(status, "Check TAVILY_API_KEY." if status in (401, 403) else "")
        rows = (
            (r.get("url"), r.get("title"), r.get("content"), r.get("published_date"))
            for r in _objects(reply["results"])
        )
        return Answer(_web_hits("tavily", rows), _TAVILY_PRICE)


class Brave(Remote):
    async def search(self, query: Query) -> Answer:
        params = {"q": query.with_site, "count": "20", "text_decorations": "false"}
        params["country"] = self.country if self.country in _BRAVE_COUNTRIES else "ALL"
        if language := _BRAVE_LANGUAGES.get(query.language):
            params["search_lang"] = language
        if query.since:
            params["freshness"] = f"{query.since}to{now().date()}"
        headers = {"X-Subscription-Token": self.service.secret}
        url = f"{self.service.url}/res/v1/web/search"
        return await self.service.ask(self._parse, "GET", url, params=params, headers=headers)

    def _parse(self, status: int, reply: Any) -> Answer:
        if status != 200:
            # A bad key and a bad parameter are both 422.
            is_key = status in (401, 403) or "TOKEN" in str((reply or {}).get("error"))
            raise _refusal(status, "Check BRAVE_API_KEY." if is_key else "")
        rows = (
            (r.get("url"), r.get("title"), r.get("description"), r.get("page_age"))
            for r in _objects((reply.get("web") or {}).get("results", []))
        )
        return Answer(_web_hits("brave", rows), _BRAVE_PRICE)


class OpenAlex(Remote):
    async def search(self, query: Query) -> Answer:
        # In capitals, AND, OR and NOT would be operators.
        params = {"search": query.text.lower(), "per_page": "25"}
        if query.since:
            params["filter"] = f"from_publication_date:{query.since}"
        if self.service.secret:
            params["api_key"] = self.service.secret
        return await self.service.ask(
            self._parse, "GET", f"{self.service.url}/works", params=params
        )

    def _parse(self, status: int, reply: Any) -> Answer:
        if status != 200:
            raise _refusal(status, "Check OPENALEX_API_KEY." if status == 401 else "")
        rows = (
            (_open_url(work), work.get("title"), _abstract(work), work.get("publication_date"))
            for work in _objects(reply["results"])
        )
        return Answer(_web_hits("openalex", rows), _OPENALEX_PRICE if self.service.secret else 0)


class Wikipedia(Remote):
    async def search(self, query: Query) -> Answer:
        site = self.service.url.replace("{language}", query.language)
        params = {"action": "query", "list": "search", "format": "json", "srlimit": "10"}

        def parse(status: int, reply: Any) -> Answer:
            if status != 200:
                raise _refusal(
                    status, "Set KNOWQ_CONTACT to your address." if status == 403 else ""
                )
            if "error" in reply:
                raise SearchFailed("it answered with an error.", "Try again later.")
            rows = (
                (_article_url(site, page["title"]), page["title"], page.get("snippet"), None)
                for page in _objects(reply["query"]["search"])
            )
            advice = self.service.limiter.was_held_back and self.service.limits.advice
            warning = f"Searches waited for Wikipedia's limit. {advice}" if advice else ""
            return Answer(_web_hits("wikipedia", rows), warning=warning)

        params["srsearch"] = query.text.lower()
        return await self.service.ask(parse, "GET", f"{site}/w/api.php", params=params)


def _open_url(work: dict[str, Any]) -> Any:
    location = work.get("best_oa_location") or {}
    return location.get("pdf_url") or location.get("landing_page_url") or work.get("doi")


def _abstract(work: dict[str, Any]) -> str:
    index = work.get("abstract_inverted_index") or {}
    placed = sorted((place, word) for word, places in index.items() for place in places)
    return " ".join(word for _, word in placed)


def _article_url(site: str, title: str) -> str:
    return f"{site}/wiki/{quote(title.replace(' ', '_'), safe='/:(),')}"


def _web_hits(provider: str, rows: Iterable[tuple[Any, Any, Any, Any]]) -> list[Hit]:
    """From each row's URL, title, snippet and date. What is no web address is dropped."""
    return [
        Hit(url.strip(), _text(title)[:300], _text(snippet)[:1500], provider, _date(published))
        for url, title, snippet, published in rows
        if isinstance(url, str) and is_web_url(url.strip())
    ][:_MOST_HITS]


def _objects(listed: Any) -> list[dict[str, Any]]:
    if not isinstance(listed, list):
        raise TypeError
    return [item for item in listed if isinstance(item, dict)]


def _refusal(status: int, fix: str = "") -> SearchFailed:
    """The server's own words are left out, since they may repeat the key."""
    return SearchFailed(f"it answered {status}.", fix)


def _text(value: Any) -> str:
    written = _SCRIPT.sub(_as_script, value[:5000]) if isinstance(value, str) else ""
    plain = _HIGHLIGHT.sub("", written)
    return one_line(re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), plain))


def _as_script(found: re.Match[str]) -> str:
    before = _HIGHLIGHT.sub("", found.string[: found.start()])[-1:]
    after = _HIGHLIGHT.sub("", found.string[found.end() :])
    return script_text(found[1], found[2], before, after)


def _date(value: Any) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10])
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(str(value)[:100]).date()  # As Tavily writes them.
    return None


_REMOTE: dict[str, type[Remote]] = {
    "searxng": Searxng,
    "tavily": Tavily,
    "brave": Brave,
    "openalex": OpenAlex,
    "wikipedia": Wikipedia,
}
_GIVE_UP_SECONDS = 24  # With nothing found by then, the curator fails well within 30 s.


class Results(NamedTuple):
    hits: list[Hit]
    """Every search's best hit, then every second best, and so on."""
    searches: list[SearchDetails]
    warnings: list[str]

    @classmethod
    def of(cls, answers: Sequence[tuple[str, Query, Answer]]) -> "Results":
        ranked = [pair for _, _, answer in answers for pair in enumerate(answer.hits)]
        searches = [
            SearchDetails(
                provider=name,
                query=query.with_site,
                hits=len(answer.hits),
                error=answer.error and redact(answer.error),
                cost_usd=answer.cost_usd,
            )
            for name, query, answer in answers
        ]
        hits = [hit for _, hit in sorted(ranked, key=lambda pair: pair[0])]
        return cls(hits, searches, [answer.warning for _, _, answer in answers if answer.warning])


@asynccontextmanager
async def open_providers(
    names: Iterable[str], settings: Settings, redis: Redis, country: str
) -> AsyncIterator[dict[str, Remote]]:
    async with AsyncExitStack() as stack:
        providers = {}
        for name in names:
            key = getattr(settings, f"{name}_api_key", None)
            secret = key.get_secret_value() if key else ""
            service = Service(name, getattr(settings, f"{name}_url"), secret, redis, settings)
            await stack.enter_async_context(aclosing(service))
            providers[name] = _REMOTE[name](service, country)
        yield providers


async def search_all(
    providers: Mapping[str, Remote],
    queries: Mapping[str, Sequence[Query]],
    patience: float = _GIVE_UP_SECONDS,
) -> Results:
    answers = await asyncio.gather(*(_ask(providers[n], queries[n], patience) for n in queries))
    return Results.of(
        [
            (name, query, answer)
            for name, own in zip(queries, answers, strict=True)
            for query, answer in zip(queries[name], own, strict=True)
        ]
    )


async def _ask(provider: Remote, queries: Sequence[Query], patience: float) -> list[Answer]:
    """Give up on the provider once it has owed a good reply for that long."""

    async def ask(query: Query) -> Answer:
        try:
            return await provider.search(query)
        except SearchFailed as failure:
            return Answer([], error=str(failure))

    tasks, service = [asyncio.create_task(ask(query)) for query in queries], provider.service
    while not all(task.done() for task in tasks):
        if (left := patience - service.limiter.unanswered_seconds()) <= 0:
            break
        await asyncio.wait(tasks, timeout=min(left, 1))
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    last = f" Last, {service.last_failure}" if service.last_failure else ""
    given_up = Answer([], error=f"it gave no answer within {patience:g} s.{last}")
    return [given_up if task.cancelled() else task.result() for task in tasks]
