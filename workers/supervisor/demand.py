"""Start a pool when its queue gets work, and let it go once there have been no jobs for a while."""

import time
from collections.abc import Sequence
from typing import Protocol

from knowq.jobs import keys
from workers.supervisor.children import TICK_SECONDS, Child

_IDLE_SECONDS = 60.0


class AnyExists(Protocol):
    def __call__(self, *names: str) -> bool:
        """Whether Redis has one of these keys. False if it does not answer."""


class Demand:
    def __init__(self, workers: Sequence[Child], any_exists: AnyExists) -> None:
        self._workers = [worker for worker in workers if worker.on_demand]
        self._any_exists = any_exists
        self.last_busy = self._last_look = time.monotonic()

    def has_open_jobs(self) -> bool:
        return self._any_exists(keys.OPEN_JOBS)

    def follow(self) -> None:
        if (now := time.monotonic()) - self._last_look < TICK_SECONDS:
            return
        self._last_look = now
        if is_busy := self.has_open_jobs():
            self.last_busy = now
        for worker in self._workers:
            if is_busy:
                worker.is_wanted = worker.is_wanted or self._any_exists(*worker.on_demand)
            elif now - self.last_busy > _IDLE_SECONDS:
                worker.dismiss()
