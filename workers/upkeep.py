"""What a worker does every second: beat, reconcile, and look after its pool."""

import logging
from contextlib import suppress
from typing import Any

from celery import bootsteps
from celery.worker import state
from redis import RedisError

from knowq import __version__
from knowq.jobs import kinds, presence
from knowq.jobs.accounts import accounts_in
from knowq.system.processes import ProcessId
from workers.context import job_store, own_settings
from workers.lifecycle import pool_forks
from workers.pool import IdleClock, Recycler, StallWatch
from workers.reconciler import reconcile_once

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0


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
            reconcile_once(consumer.app, job_store())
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
