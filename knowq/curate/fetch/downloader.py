"""Download politely: obey robots.txt, and keep to a limit for each host."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import httpx2
from protego import Protego
from redis import Redis
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from knowq.curate.fetch.client import Reply, WebClient, web_url
from knowq.curate.fetch.content import check_status
from knowq.curate.http import ROBOT_NAME
from knowq.jobs.semaphore import Semaphore, SemaphoreTimeout
from knowq.jobs.store import JobNotes
from knowq.project.settings import Settings
from knowq.research.cache import Unavailable, is_transient

_MAX_REDIRECTS = 8
_ROBOTS_BYTES = 500 * 1024  # RFC 9309's least.
_QUEUE_SECONDS = 300
_LONGEST_RETRY_AFTER = 5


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
        for _ in range(_MAX_REDIRECTS + 1):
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
