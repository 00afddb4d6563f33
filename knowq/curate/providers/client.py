"""Call a search API: one pace for all workers, bounded retries, and failures in plain words."""

import asyncio
import hashlib
import json
import os
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import httpx2
from redis import Redis

from knowq.curate.http import TooLarge, common_headers, read_body, retry_after, tls_context
from knowq.curate.providers.catalog import Answer, Limits, Query, SearchFailed, limits_of, traits_of
from knowq.jobs import keys
from knowq.jobs.semaphore import Semaphore, SemaphoreTimeout
from knowq.project.proxies import proxy_for
from knowq.project.settings import Settings, variable_for
from knowq.text.decoding import MB

_QUEUE_SECONDS = 300
_MINUTE_MS = 61_000  # The provider's minute starts when a request arrives, not when it leaves.
# After a 429: Brave's oldest plan, the slowest limit worth pacing for, is one request a second.
_THROTTLED_INTERVAL = 1.05
_THROTTLED_SECONDS = 60
_FAILING_SECONDS = 60
_SHORT_PAUSE = 15
# Returns 0 if the last minute has room for one more, else the milliseconds until it has.
_TAKE = """
local t = redis.call('TIME'); local now = t[1] * 1000 + math.floor(t[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2])
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then
  return redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2] + ARGV[2] - now
end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return 0
"""

Parsed = TypeVar("Parsed")

_REPLY_BYTES = 10 * MB
_LONGEST_PAUSE = 65  # Enough for any limit that counts by the minute.


class RateLimiter:
    def __init__(self, redis: Redis, account: str, limits: Limits) -> None:
        self.was_held_back = False
        """Whether a search had to wait because of the provider's own limit."""
        self._redis = redis
        self._account = account
        self._limits = limits
        self._take = redis.register_script(_TAKE)
        # Only a curator's next search asks for a place, so that curators take turns.
        self._next = asyncio.Lock()
        self._opened = self._counted_until = time.monotonic()
        self._under_way = 0
        self._waited = 0.0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Raises SemaphoreTimeout if none comes."""
        async with AsyncExitStack() as stack:
            async with self._next:
                await stack.enter_async_context(self._semaphore().acquired(_QUEUE_SECONDS))
                await self._await_room()
            self._count(+1)
            stack.callback(self._count, -1)
            yield

    def answered(self) -> None:
        self._count(0)
        self._waited = 0
        self._redis.delete(keys.failing(self._account))

    def failed(self, after: float, pause: float = 0) -> None:
        """A request failed `after` so many seconds. A `pause` holds back every worker."""
        if pause:
            self.was_held_back = True
            self._semaphore().pause(pause)
        # The key's time to live tells the age of the first failure. One long pause is excused.
        excused = pause if pause > _SHORT_PAUSE else 0
        left = max(_FAILING_SECONDS - after + excused, 1)
        self._redis.set(keys.failing(self._account), 1, px=int(left * 1000), nx=True)

    def slow_down(self) -> None:
        self.was_held_back = True
        self._redis.set(keys.throttled(self._account), 1, ex=_THROTTLED_SECONDS)
        self._semaphore().pause(_THROTTLED_INTERVAL)

    def unanswered_seconds(self) -> float:
        """How long this curator, or everybody, has had no good reply. A queue does not count."""
        self._count(0)
        left = int(self._redis.pttl(keys.failing(self._account))) / 1000
        failing = _FAILING_SECONDS - left if left > 0 else 0
        return max(self._waited, min(failing, time.monotonic() - self._opened))

    def _semaphore(self) -> Semaphore:
        interval = 1 / self._limits.per_second if self._limits.per_second else 0
        if self._redis.exists(keys.throttled(self._account)):
            interval = max(interval, _THROTTLED_INTERVAL)
        return Semaphore(self._redis, self._account, self._limits.at_once, interval)

    async def _await_room(self) -> None:
        if most := self._limits.per_minute:
            arguments = (most, _MINUTE_MS, os.urandom(8).hex())
            while wait := self._take(keys=[keys.searched(self._account)], args=arguments):
                self.was_held_back = True
                await asyncio.sleep(wait / 1000)

    def _count(self, more_under_way: int) -> None:
        now = time.monotonic()
        self._waited += now - self._counted_until if self._under_way else 0
        self._counted_until = now
        self._under_way += more_under_way


class TryAgain(SearchFailed):
    """A failure that may pass."""

    attempts = 3
    pause = 0.0


class _TimedOut(TryAgain):
    attempts = 2


class Service:
    """One provider's endpoint, as one curator uses it."""

    def __init__(self, name: str, url: str, secret: str, redis: Redis, settings: Settings) -> None:
        self.url = url.strip().rstrip("/")
        self.secret = secret
        self.limits = limits_of(name, settings)
        account = hashlib.sha256(f"{self.url} {secret}".encode()).hexdigest()[:12]
        self.limiter = RateLimiter(redis, f"{name}:{account}", self.limits)
        self.last_failure: TryAgain | None = None
        self._name = name
        self._timeout = settings.search_timeout
        self._refusal: SearchFailed | None = None
        """One that holds for long, so that the other searches need not ask."""
        self._client = httpx2.AsyncClient(
            headers=common_headers(settings.contact) | {"Accept": "application/json"},
            timeout=None,
            transport=httpx2.AsyncHTTPTransport(
                verify=tls_context(), proxy=proxy_for(self.url, settings)
            ),
        )

    async def ask(
        self, parse: Callable[[int, Any], Parsed], method: str, url: str, **options: Any
    ) -> Parsed:
        """`parse` gets the status and the JSON (or None) of a reply that is no limit or 5xx."""
        attempts = count(1)
        while True:
            try:
                async with self.limiter.turn():
                    return await self._attempt(parse, method, url, options)
            except SemaphoreTimeout:
                raise SearchFailed("it stayed busy.", "Try again later.") from None
            except TryAgain as failure:
                if next(attempts) >= failure.attempts:
                    raise
            await asyncio.sleep(random.uniform(0.1, 0.4))

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _attempt(
        self, parse: Callable[[int, Any], Parsed], method: str, url: str, options: dict[str, Any]
    ) -> Parsed:
        if self._refusal:
            raise self._refusal
        sent = time.monotonic()
        try:
            status, reply = await self._send(method, url, options)
            try:
                parsed = parse(status, reply)
            except (TypeError, KeyError, AttributeError, ValueError):
                raise SearchFailed(
                    f"its reply ({status}) is not what {self._name} sends.", "Check its address."
                ) from None
        except TryAgain as failure:
            self.last_failure = failure
            self.limiter.failed(time.monotonic() - sent, failure.pause)
            raise
        self.limiter.answered()
        return parsed

    async def _send(self, method: str, url: str, options: dict[str, Any]) -> tuple[int, Any]:
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._client.stream(method, url, **options) as response,
            ):
                body = await read_body(response, _REPLY_BYTES)
        except TimeoutError:
            raise _TimedOut(f"it gave no answer within {self._timeout:g} s.") from None
        except TooLarge:
            raise SearchFailed(f"its reply is larger than {_REPLY_BYTES // MB} MB.") from None
        except (
            httpx2.InvalidURL,
            httpx2.UnsupportedProtocol,
            httpx2.LocalProtocolError,
            ValueError,
        ):
            address = variable_for(f"{self._name}_url")
            fix = f"Check {address}{' and the key' if self.secret else ''}."
            raise SearchFailed("its address or key is malformed.", fix) from None
        except httpx2.HTTPError as error:
            raise TryAgain(f"it cannot be reached ({type(error).__name__}).") from None
        self._check_status(response.status_code, retry_after(response.headers))
        try:
            return response.status_code, json.loads(body)
        except (ValueError, RecursionError):
            return response.status_code, None

    def _check_status(self, status: int, pause: float) -> None:
        slow_down, advice = traits_of(self._name).slow_down, self.limits.advice
        if status < 500 and status not in (429, slow_down):
            return
        if status == 429 != slow_down and not 0 < pause <= _LONGEST_PAUSE:
            fix = "" if self.secret else f", or set {variable_for(f'{self._name}_api_key')}"
            self._refusal = SearchFailed(
                "its daily budget is used up (429).", f"Try again after midnight UTC{fix}."
            )
        elif pause > _LONGEST_PAUSE:
            fix = f"Try again then. {advice if status < 500 else ''}".strip()
            self._refusal = SearchFailed(f"it answered {status} and asks for {pause:.0f} s.", fix)
        if self._refusal:
            raise self._refusal
        if status >= 500:
            failure = TryAgain(f"it answered {status}.")
        else:
            self.limiter.slow_down()
            fix = advice or "Set a slower pace in KNOWQ_SEARCH_RATES."
            failure = TryAgain(f"it answered {status} (too many requests).", fix)
        failure.pause = pause
        raise failure


@dataclass(frozen=True)
class Remote(ABC):
    """A provider on the network."""

    service: Service
    country: str

    @abstractmethod
    async def search(self, query: Query) -> Answer: ...
