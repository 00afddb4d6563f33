"""Start a pool when its queue gets work. It leaves by itself when it has none."""

import time
from collections.abc import Collection, Sequence
from typing import Protocol

from knowq.jobs import keys
from workers.supervisor.children import TICK_SECONDS, Child


class AnyExists(Protocol):
    def __call__(self, *names: str) -> bool:
        """Whether Redis has one of these keys. False if it does not answer."""


class Demand:
    def __init__(self, workers: Sequence[Child], any_exists: AnyExists) -> None:
        self._workers = workers
        self._any_exists = any_exists
        self.last_busy = self._last_look = time.monotonic()

    def has_open_jobs(self) -> bool:
        return self._any_exists(keys.OPEN_JOBS)

    def expect(self, queues: Collection[str]) -> None:
        """Work is on its way, so their pools can load meanwhile."""
        for worker in self._workers:
            if set(worker.queues).intersection(queues):
                worker.want()

    def follow(self) -> None:
        if (now := time.monotonic()) - self._last_look < TICK_SECONDS:
            return
        self._last_look = now
        if self.has_open_jobs():
            self.last_busy = now
            for worker in self._workers:
                if worker.is_away and self._any_exists(*worker.queues):
                    worker.want()
