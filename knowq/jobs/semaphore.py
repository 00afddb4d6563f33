"""A limit on calls to one service, shared by every worker through Redis."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from knowq.jobs import keys
from knowq.system.errors import Outage

if TYPE_CHECKING:  # Reading a Knowz vault needs no Redis.
    from redis import Redis

    from knowq.jobs.record import Lease

# A caller renews its place while it works, so a killed one blocks others this long at most.
_PLACE_SECONDS = 6.0
_POLL_SECONDS = 0.02

_NOW = "local t = redis.call('TIME'); local now = t[1] * 1000 + math.floor(t[2] / 1000)\n"
# Returns 0 once inside, -1 when every place is taken, else the milliseconds to wait.
# A token is `STEP ATTEMPT CALL`. A step's new attempt ends the places of its earlier ones.
_ACQUIRE = """
local token, places, interval, hold = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
if not redis.call('ZSCORE', KEYS[1], token) then
  local wait = redis.call('PTTL', KEYS[2])
  if wait > 0 then return wait end
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
  local step, attempt = string.match(token, '^(.+) (%S+) %S+$')
  for _, other in ipairs(step and redis.call('ZRANGE', KEYS[1], 0, -1) or {}) do
    local its_step, its_attempt = string.match(other, '^(.+) (%S+) %S+$')
    if its_step == step and its_attempt ~= attempt then redis.call('ZREM', KEYS[1], other) end
  end
  if redis.call('ZCARD', KEYS[1]) >= places then return -1 end
  if interval > 0 then redis.call('SET', KEYS[2], 1, 'PX', interval) end
end
redis.call('ZADD', KEYS[1], now + hold, token)
redis.call('PEXPIRE', KEYS[1], hold)
return 0
"""
_PAUSE = """
if redis.call('PTTL', KEYS[2]) < tonumber(ARGV[1]) then
  redis.call('SET', KEYS[2], 1, 'PX', ARGV[1])
end
"""


_attempt = ContextVar("attempt", default="")


@contextmanager
def held_by(lease: "Lease") -> Iterator[None]:
    """Semaphores made inside the block mark their places as this attempt's."""
    token = _attempt.set(f"{lease.job}/{lease.step} {lease.token} ")
    try:
        yield
    finally:
        _attempt.reset(token)


class SemaphoreTimeout(Outage):
    """The service stayed busy, or asked for a longer pause than the caller can wait."""


class Semaphore:
    """At most `places` calls at once, starting at least `interval` seconds apart."""

    def __init__(self, redis: "Redis", name: str, places: int, interval: float = 0) -> None:
        self._redis = redis
        self._keys = keys.semaphore(name)
        self._attempt = _attempt.get()
        self._limits = (places, int(interval * 1000), int(_PLACE_SECONDS * 1000))
        self._acquire = redis.register_script(_NOW + _ACQUIRE)
        self._pause = redis.register_script(_PAUSE)

    @asynccontextmanager
    async def acquired(self, wait: float) -> AsyncIterator[None]:
        token = self._attempt + os.urandom(8).hex()
        deadline = time.monotonic() + wait
        while answer := self._try_acquire(token):
            delay = answer / 1000 if answer > 0 else _POLL_SECONDS
            if time.monotonic() + delay > deadline:
                cause = f"asked for a pause of {delay:.0f} s" if answer > 0 else "stayed busy"
                raise SemaphoreTimeout(f"The service {cause}.", "Try again later.")
            await asyncio.sleep(delay)
        renewal = asyncio.create_task(self._keep_place(token))
        try:
            yield
        finally:
            renewal.cancel()
            self._redis.zrem(self._keys[0], token)

    def pause(self, seconds: float) -> None:
        """Make every worker wait, as after a 429."""
        self._pause(keys=self._keys, args=[max(1, int(seconds * 1000))])

    def _try_acquire(self, token: str) -> int:
        return int(self._acquire(keys=self._keys, args=[token, *self._limits]))

    async def _keep_place(self, token: str) -> None:
        while True:
            await asyncio.sleep(_PLACE_SECONDS / 3)
            self._try_acquire(token)
