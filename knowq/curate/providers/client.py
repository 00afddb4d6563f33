"""Call a search API: one pace for all workers, bounded retries, and failures in plain words."""

import asyncio
import hashlib
import json
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import httpx2
from redis import Redis

from knowq.curate.http import TooLarge, common_headers, read_body, retry_after, tls_context
from knowq.curate.providers.catalog import Answer, Query, SearchFailed, limits_of, traits_of
from knowq.curate.providers.limiter import RateLimiter
from knowq.jobs.semaphore import SemaphoreTimeout
from knowq.project.proxies import proxy_for
from knowq.project.settings import Settings, variable_for
from knowq.text.decoding import MB

Parsed = TypeVar("Parsed")

_REPLY_BYTES = 10 * MB
_LONGEST_PAUSE = 65  # Enough for any limit that counts by the minute.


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
