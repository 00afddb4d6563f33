"""Call a search API: one pace for all workers, bounded retries, and failures in plain words."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from redis import Redis
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_random

from knowq.curate.http import TooLarge, common_headers, read_body, retry_after, tls_context
from knowq.curate.messages import WAVE
from knowq.curate.search.catalog import requests_per_second, traits_of
from knowq.curate.search.protocol import SearchFailed
from knowq.jobs import keys
from knowq.jobs.gate import Gate, GateTimeout
from knowq.project.proxies import proxy_for
from knowq.project.settings import Settings, variable_for
from knowq.text.decoding import MB

Parsed = TypeVar("Parsed")

_REPLY_BYTES = 10 * MB
_QUEUE_SECONDS = 120
_LONGEST_PAUSE = 15
# After a 429: Brave's oldest plan, the slowest limit worth pacing for, is one request a second.
_THROTTLED_INTERVAL = 1.05
_THROTTLED_SECONDS = 60


class TryAgain(SearchFailed):
    """A failure that may pass."""


class Service:
    """One provider's endpoint, as one curator uses it."""

    def __init__(self, name: str, url: str, secret: str, redis: Redis, settings: Settings) -> None:
        self.url = url.strip().rstrip("/")
        self.secret = secret
        self._name = name
        self._redis = redis
        self._timeout = settings.search_timeout
        self._rate = requests_per_second(name, settings)
        account = hashlib.sha256(f"{self.url} {secret}".encode()).hexdigest()[:12]
        self._account = f"{name}:{account}"
        self._calls = 0
        self._unanswered: dict[int, float] = {}
        """Since when, for each call that was sent and has had no good reply."""
        self._client = httpx.AsyncClient(
            headers=common_headers(settings.contact) | {"Accept": "application/json"},
            timeout=None,
            transport=httpx.AsyncHTTPTransport(
                verify=tls_context(), proxy=proxy_for(self.url, settings)
            ),
        )

    async def ask(
        self, parse: Callable[[int, Any], Parsed], method: str, url: str, **options: Any
    ) -> Parsed:
        """`parse` gets the status and the JSON (or None) of a reply that is no 429 or 5xx."""
        turn, self._calls = self._calls, self._calls + 1
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TryAgain),
            stop=stop_after_attempt(3),
            wait=wait_random(0.1, 0.4),
            reraise=True,
        )

        async def attempt() -> Parsed:
            status, reply = await self._send(turn, method, url, options)
            try:
                return parse(status, reply)
            except (TypeError, KeyError, AttributeError, ValueError):
                raise SearchFailed(
                    f"its reply ({status}) is not what {self._name} sends.", "Check its address."
                ) from None

        parsed: Parsed = await retrying(attempt)
        del self._unanswered[turn]
        return parsed

    def unanswered_seconds(self) -> float:
        now = time.monotonic()
        return now - min(self._unanswered.values(), default=now)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _send(
        self, turn: int, method: str, url: str, options: dict[str, Any]
    ) -> tuple[int, Any]:
        interval = 1 / self._rate if self._rate else 0
        if self._redis.exists(keys.throttled(self._account)):
            interval = max(interval, _THROTTLED_INTERVAL)
            # This wait is the provider's doing, so it counts. Lest a curator give up unheard,
            # every curator's first query goes before anybody's later ones.
            self._unanswered.setdefault(turn, time.monotonic())
            await asyncio.sleep(WAVE * interval if turn else 0)
        gate = Gate(self._redis, self._account, traits_of(self._name).at_once, interval)
        try:
            async with gate.entered(_QUEUE_SECONDS), asyncio.timeout(self._timeout):
                self._unanswered.setdefault(turn, time.monotonic())
                async with self._client.stream(method, url, **options) as response:
                    body = await read_body(response, _REPLY_BYTES)
        except GateTimeout:
            raise SearchFailed("it stayed busy.", "Try again later.") from None
        except TimeoutError:
            raise SearchFailed(f"it gave no answer within {self._timeout:g} s.") from None
        except TooLarge:
            raise SearchFailed(f"its reply is larger than {_REPLY_BYTES // MB} MB.") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError):
            address = variable_for(f"{self._name}_url")
            fix = f"Check {address}{' and the key' if self.secret else ''}."
            raise SearchFailed("its address or key is malformed.", fix) from None
        except httpx.HTTPError as error:
            raise TryAgain(f"it cannot be reached ({type(error).__name__}).") from None
        if response.status_code == 429:
            raise self._throttled(gate, retry_after(response.headers))
        if response.status_code >= 500:
            raise TryAgain(f"it answered {response.status_code}.")
        try:
            return response.status_code, json.loads(body)
        except (ValueError, RecursionError):
            return response.status_code, None

    def _throttled(self, gate: Gate, asked: float) -> SearchFailed:
        if asked > _LONGEST_PAUSE:
            return SearchFailed(f"it answered 429 and asks for {asked:.0f} s.", "Try again then.")
        self._redis.set(keys.throttled(self._account), 1, ex=_THROTTLED_SECONDS)
        gate.pause(asked or _THROTTLED_INTERVAL)
        return TryAgain("it answered 429 (too many requests).", "Set KNOWQ_SEARCH_RATES.")


@dataclass(frozen=True)
class Remote:
    """A provider that asks a `Service`."""

    service: Service
    country: str

    def unanswered_seconds(self) -> float:
        return self.service.unanswered_seconds()
