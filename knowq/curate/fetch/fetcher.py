"""Fetch each URL once, across curators and workers, and whatever is killed on the way.

It is polite: it obeys robots.txt, and keeps to a limit for each host.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import httpx2
from protego import Protego
from redis import Redis, RedisError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from knowq.curate.fetch.client import MAX_REDIRECTS, Reply, WebClient, web_url
from knowq.curate.fetch.content import check_status, check_text, extract, stored_text
from knowq.curate.fetch.pages import Page, PageStore
from knowq.curate.http import ROBOT_NAME
from knowq.curate.publishers import celex_url, is_eli
from knowq.jobs.semaphore import Semaphore, SemaphoreTimeout
from knowq.jobs.store import JobNotes
from knowq.project.settings import Settings
from knowq.research.cache import CacheEntry, Document, Unavailable, is_transient
from knowq.research.urls import cache_key, has_pdf_suffix
from knowq.system.clock import now

_ROBOTS_BYTES = 500 * 1024  # RFC 9309's least.
_QUEUE_SECONDS = 300
_LONGEST_RETRY_AFTER = 5

log = logging.getLogger(__name__)

_WAIT_SECONDS = 900  # The holder's own waits and deadlines end well before this.


class Downloader:
    def __init__(
        self, client: WebClient, redis: Redis, notes: JobNotes, settings: Settings
    ) -> None:
        self._client = client
        self._redis = redis
        self._notes = notes
        self._settings = settings
        self._robots: dict[httpx2.URL, Protego | Unavailable] = {}
        self._robots_locks: dict[httpx2.URL, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._places: dict[bytes, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(settings.fetch_per_host)
        )

    async def download(self, url: str, conditions: Mapping[str, str]) -> Reply:
        """A successful reply, or a 304 if there are `conditions`. Raises Unavailable."""
        return await _retrying()(self._follow, web_url(url), conditions, is_page=True)

    async def _follow(
        self, url: httpx2.URL, conditions: Mapping[str, str], *, is_page: bool
    ) -> Reply:
        seconds_left = self._settings.fetch_timeout  # Waiting for our turn does not count.
        for _ in range(MAX_REDIRECTS + 1):
            if is_page:
                await self._require_permission(url)
            async with self._turn(url):
                started = time.monotonic()
                reply = await self._client.get(url, seconds_left, conditions)
                seconds_left -= time.monotonic() - started
            if (target := reply.redirect()) is None:
                if not (reply.status == 304 and conditions):
                    check_status(reply)
                return reply
            url = target
        raise Unavailable("webfetch_refused", "it redirects without end", reply.status)

    async def _require_permission(self, url: httpx2.URL) -> None:
        location = url.join("/robots.txt")
        async with self._robots_locks[location]:
            if location not in self._robots:
                self._robots[location] = await self._read_robots(location)
        rules = self._robots[location]
        if isinstance(rules, Unavailable):
            # It was retried already; the long `retry_after` says so.
            raise Unavailable(rules.reason, rules.detail, rules.http_status, float("inf"))
        if not rules.can_fetch(str(url), ROBOT_NAME):
            raise Unavailable("webfetch_blocked", "robots.txt forbids it")

    async def _read_robots(self, location: httpx2.URL) -> Protego | Unavailable:
        """As in RFC 9309: no file allows everything, and an unreachable one nothing."""
        if (text := self._notes.recall(str(location))) is None:
            try:
                reply: Reply = await _retrying()(self._follow, location, {}, is_page=False)
                text = reply.body[:_ROBOTS_BYTES].decode("utf-8-sig", "replace")
            except Unavailable as problem:
                if not problem.http_status or problem.http_status >= 500:
                    return problem
                text = ""
            self._notes.remember(str(location), text)
        return Protego.parse(text)

    @asynccontextmanager
    async def _turn(self, url: httpx2.URL) -> AsyncIterator[None]:
        semaphore = Semaphore(
            self._redis, f"host:{url.netloc.decode()}", self._settings.fetch_per_host
        )
        try:
            # The semaphore keeps our own waiters from polling Redis.
            async with self._places[url.netloc], semaphore.acquired(_QUEUE_SECONDS):
                yield
        except SemaphoreTimeout:
            raise Unavailable("webfetch_timeout", "its host stayed busy") from None


def _retrying() -> AsyncRetrying:
    return AsyncRetrying(
        retry=retry_if_exception(_may_pass), stop=stop_after_attempt(3), wait=_pause, reraise=True
    )


def _may_pass(error: BaseException) -> bool:
    return (
        isinstance(error, Unavailable)
        and is_transient(error.reason, error.http_status)
        and error.reason != "webfetch_timeout"  # It has had all the time that a page gets.
        and error.retry_after <= _LONGEST_RETRY_AFTER
    )


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return max(0.2 * state.attempt_number, getattr(error, "retry_after", 0.0))


@dataclass(frozen=True)
class Fetcher:
    downloader: Downloader
    pages: PageStore
    redis: Redis
    max_age_days: float
    market: str
    normalize_pdf_body: bool = False

    async def fetch(self, url: str) -> Page:
        if known := self._at_hand(self.pages.get(url)):
            return known
        rewritten = is_eli(url) and celex_url(url, self.market)
        if rewritten and (page := await self.fetch(rewritten)).ok:
            return page.noting(rewritten_from=url)
        claim = Semaphore(self.redis, f"page:{self.pages.name}:{cache_key(url)}", 1)
        async with claim.acquired(_WAIT_SECONDS):
            if known := self._at_hand(stale := self.pages.get(url)):
                return known
            good = stale if stale and stale.ok else None
            page = await self._attempt(url, good.entry if good else None)
            if good and not page.ok:
                problem = f"{page.fetched.problem}; an earlier copy is used"
                page = good.noting(is_cached=True, problem=problem)
            return self.pages.put(page)

    def _at_hand(self, page: Page | None) -> Page | None:
        """A curator that comes second, or again after a crash, reports what the first did."""
        if page is None or page.job == self.pages.job:
            return page
        if not page.entry.is_fresh(self.max_age_days, now()):
            return None
        return page.noting(is_cached=True, problem="", pdf_pages=None)

    async def _attempt(self, url: str, good: CacheEntry | None) -> Page:
        try:
            return await self._read(url, good)
        except Unavailable as problem:
            return Page.unavailable(url, problem)
        except RedisError:
            raise
        except Exception as error:  # One bad page costs only that candidate.
            log.exception("could not read a source")
            detail = f"reading it failed ({type(error).__name__})"
            return Page.unavailable(url, Unavailable("webfetch_refused", detail))

    async def _read(self, url: str, good: CacheEntry | None) -> Page:
        if is_eli(url):
            raise Unavailable("webfetch_empty_body", "EUR-Lex gives no text for it")
        reply = await self.downloader.download(url, _conditions(good))
        if reply.status == 304 and good:
            same = good.model_dump(exclude={"url", "fetched_at", "publisher"})
            return Page.of(url, **same).noting(is_cached=True)
        document = await asyncio.to_thread(_text_of, reply, url)
        return Page.of(
            url,
            status="ok",
            body=stored_text(document, self.normalize_pdf_body),
            http_status=reply.status,
            etag=reply.headers.get("etag", ""),
            last_modified=reply.headers.get("last-modified", ""),
        ).noting(pdf_pages=document.pdf_pages, truncated=document.truncated)


def _conditions(good: CacheEntry | None) -> dict[str, str]:
    known = {"If-None-Match": good.etag, "If-Modified-Since": good.last_modified} if good else {}
    return {name: v for name, v in known.items() if v and v.isascii() and v.isprintable()}


def _text_of(reply: Reply, url: str) -> Document:
    try:
        document = extract(reply.body, reply.headers.get("content-type", ""), url)
        check_text(document, reply.body, pdf_promised=has_pdf_suffix(url))
    except Unavailable as problem:
        problem.http_status = reply.status
        if has_pdf_suffix(url) and problem.reason in ("webfetch_empty_body", "webfetch_refused"):
            problem.reason = "pdf_extraction_failed"
        raise
    return document
