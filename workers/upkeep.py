"""What a worker does every second: beat, reconcile, and look after its pool."""

import logging
import time
from contextlib import suppress
from typing import Any

import psutil
from celery import Celery, bootsteps
from celery.concurrency.prefork import TaskPool
from celery.worker import state
from redis import RedisError

from knowq import __version__
from knowq.jobs import kinds, presence
from knowq.jobs.accounts import accounts_in
from knowq.jobs.messages import WakeUp
from knowq.jobs.store import JobStore
from knowq.system import logs
from knowq.system.processes import ProcessId
from knowq.text.decoding import MB
from workers.context import job_store, own_settings
from workers.lifecycle import pool_forks
from workers.tasks import runner_on, send

log = logging.getLogger(__name__)

_IDLE_SECONDS = 3.0
_EXIT_SECONDS = 1.0
_FORKED_BYTES = 15 * MB  # A new process has about half of this to itself.
_SPAWNED_BYTES = 150 * MB  # It shares nothing, and takes a second to replace.
_POOLS_LOST = 3


_INTERVAL_SECONDS = 1.0


_FORGET_SECONDS = 600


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


class Upkeep(bootsteps.StartStopStep):  # type: ignore[misc]
    """It runs on the consumer's own timer: a worker that is not consuming is absent."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, **options: Any) -> None:
        super().__init__(consumer, **options)
        self._timer: Any = None
        self._recycler = Recycler(forks=pool_forks(consumer.app))
        self._stall_watch = StallWatch()

    def start(self, consumer: Any) -> None:
        self._idle_clock = IdleClock()
        self._tick(consumer)
        self._timer = consumer.timer.call_repeatedly(_INTERVAL_SECONDS, self._tick, (consumer,))
        log.info("%s is serving %s", consumer.hostname, ", ".join(_heartbeat(consumer).queues))

    def stop(self, consumer: Any) -> None:
        if self._timer:
            self._timer.cancel()
        with suppress(RedisError):
            presence.withdraw(job_store(), consumer.hostname)

    shutdown = stop

    def _tick(self, consumer: Any) -> None:
        try:
            presence.announce(job_store(), _heartbeat(consumer))
            _reconcile_once(consumer.app, job_store())
            self._stall_watch.tick(consumer.pool)
            consumer.pool.maintain_pool()  # Celery itself may refill a slot only after 5 s.
            idle_seconds = self._idle_clock.tick()
            self._recycler.tick(consumer.pool, idle_seconds)
            if consumer.app.conf.get("knowq_on_demand") and _may_leave(idle_seconds):
                state.should_stop = 0  # As on SIGTERM. The supervisor starts the next one.
        except Exception as error:
            log.warning("upkeep failed: %s", error)


def _may_leave(idle_seconds: float) -> bool:
    return idle_seconds > own_settings().pool_idle_seconds and not presence.is_watched(job_store())


def _heartbeat(consumer: Any) -> presence.Heartbeat:
    return presence.Heartbeat(
        name=consumer.hostname,
        queues=tuple(queue.name for queue in consumer.task_consumer.queues),
        standby=tuple(consumer.app.conf.get("knowq_standby", ())),
        kinds=tuple(kinds.registered()),
        slots=consumer.pool.limit or 1,
        version=__version__,
        services=tuple(accounts_in(own_settings())),
        process=ProcessId.current(),
    )


def _reconcile_once(app: Celery, store: JobStore) -> None:
    """Resend the steps that nobody is working on.

    Even with late acknowledgement, Celery on Redis loses messages and strands chords when a
    worker is killed. This never looks into the broker: the job record says what is due.
    """
    _take_over_from_the_dead(store)
    # Resending to a queue that nobody serves would only pile up messages.
    for wake_up in store.take_due(presence.served_queues(store)):
        with logs.context(job=wake_up.job, step=wake_up.step):
            log.info("step is overdue; sending it again")
        send(app, wake_up)


def _take_over_from_the_dead(store: JobStore) -> None:
    """A worker that is frozen, or on another machine, keeps its leases until they run out."""
    now = store.now()
    for worker in presence.heartbeats(store):
        if worker.process and ProcessId(*worker.process).is_known_dead():
            log.warning("%s has died; taking over its steps", worker.name)
            store.take_over_from(worker.name)
            presence.withdraw(store, worker.name)
        elif now - worker.seen > _FORGET_SECONDS:
            presence.withdraw(store, worker.name)
