"""Give an idle pool's memory back.

A pool process keeps the pages that it has touched: some 20 MB after one curator, and hundreds
after a large flush. Forking a new one is cheap, but not between the steps of a busy spell.
"""

import logging
import time
from contextlib import suppress
from typing import Any

import psutil
from celery.worker import state

from knowq.text.decoding import MB

log = logging.getLogger(__name__)

_IDLE_SECONDS = 3.0
_EXIT_SECONDS = 1.0
_BYTES_FOR_EACH_SLOT = 15 * MB  # A new process has about half of this to itself.


class Recycler:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._tasks_seen = 0
        self._idle_since: float | None = None

    def tick(self, pool: Any) -> None:
        if state.reserved_requests or state.all_total_count[0] != self._tasks_seen:
            self._tasks_seen, self._idle_since = state.all_total_count[0], time.monotonic()
        elif self._idle_since and time.monotonic() - self._idle_since > _IDLE_SECONDS:
            self._idle_since = None
            if (own := _unshared_bytes()) > self._slots * _BYTES_FOR_EACH_SLOT:
                log.info("replacing the idle pool, which holds %d MB", own // MB)
                self._replace(pool)

    def _replace(self, pool: Any) -> None:
        leaving = psutil.Process().children()
        pool.shrink(self._slots)
        pool.grow(self._slots)
        # Celery can hear of an exit before the process can be reaped, and then leaves its slot.
        deadline = time.monotonic() + _EXIT_SECONDS
        while not all(map(_has_ended, leaving)) and time.monotonic() < deadline:
            time.sleep(0.005)
        pool.maintain_pool()


def _has_ended(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1)
    return True


def _unshared_bytes() -> int:
    total = 0
    for process in psutil.Process().children():
        with suppress(psutil.Error):
            total += process.memory_full_info().uss
    return total
