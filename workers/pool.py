"""Look after a worker's pool of processes: give its memory back, and notice when it cannot run."""

import logging
import time
from contextlib import suppress
from typing import Any

import psutil
from celery.concurrency.prefork import TaskPool
from celery.worker import state

from knowq.jobs.messages import WakeUp
from knowq.text.decoding import MB
from workers.tasks import runner_on

log = logging.getLogger(__name__)

_IDLE_SECONDS = 3.0
_EXIT_SECONDS = 1.0
_FORKED_BYTES = 15 * MB  # A new process has about half of this to itself.
_SPAWNED_BYTES = 150 * MB  # It shares nothing, and takes a second to replace.
_POOLS_LOST = 3


class IdleClock:
    def __init__(self) -> None:
        self._tasks_seen = 0
        self._since = time.monotonic()

    def tick(self) -> float:
        """The seconds since this worker last had a task."""
        if state.reserved_requests or state.all_total_count[0] != self._tasks_seen:
            self._tasks_seen, self._since = state.all_total_count[0], time.monotonic()
            return 0
        return time.monotonic() - self._since


class Recycler:
    """A pool process keeps the pages that it has touched: hundreds of MB after a large flush.

    Starting a new one is cheap, but not between the steps of a busy spell.
    """

    def __init__(self, *, forks: bool) -> None:
        self._bytes_for_each = _FORKED_BYTES if forks else _SPAWNED_BYTES
        self._has_worked = False

    def tick(self, pool: Any, idle_seconds: float) -> None:
        if not idle_seconds:
            self._has_worked = True
        elif self._has_worked and idle_seconds > _IDLE_SECONDS:
            self._has_worked = False
            pids = _pids(pool)
            if (own := sum(map(_unshared_bytes, pids))) > len(pids) * self._bytes_for_each:
                log.info("replacing the idle pool, which holds %d MB", own // MB)
                _replace(pool, pids)


class StallWatch:
    """A pool whose processes die as they start would keep its tasks waiting for ever."""

    def __init__(self) -> None:
        self._tasks_seen = 0
        self._pids_seen: set[int] = set()

    def tick(self, pool: Any) -> None:
        is_stalled = state.reserved_requests and not state.active_requests
        if not is_stalled or state.all_total_count[0] != self._tasks_seen:
            self._tasks_seen, self._pids_seen = state.all_total_count[0], set()
            return
        self._pids_seen.update(pids := _pids(pool))
        if len(self._pids_seen) > _POOLS_LOST * len(pids):
            for request in list(state.reserved_requests):
                cause = "its pool's processes keep ending as they start"
                runner_on(request.hostname).refuse(WakeUp(**request.kwargs), cause)


def _pids(pool: Any) -> list[int]:
    return list(pool.info["processes"]) if isinstance(pool, TaskPool) else []


def _replace(pool: Any, leaving: list[int]) -> None:
    pool.shrink(len(leaving))
    pool.grow(len(leaving))
    # Celery can hear of an exit before the process can be reaped, and then leaves its slot.
    deadline = time.monotonic() + _EXIT_SECONDS
    while not all(map(_has_ended, leaving)) and time.monotonic() < deadline:
        time.sleep(0.005)
    pool.maintain_pool()


def _has_ended(pid: int) -> bool:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return bool(process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1)
    return True


def _unshared_bytes(pid: int) -> int:
    with suppress(psutil.Error):
        return int(psutil.Process(pid).memory_full_info().uss)
    return 0
