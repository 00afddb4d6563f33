"""What all workers know of one provider: how much it was asked, and how it has answered."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from redis import Redis

from knowq.curate.providers.catalog import Limits
from knowq.jobs import keys
from knowq.jobs.semaphore import Semaphore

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
