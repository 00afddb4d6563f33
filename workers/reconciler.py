"""Resend the steps that nobody is working on.

Even with late acknowledgement, Celery on Redis loses messages and strands chords when a
worker is killed. The reconciler never looks into the broker: the job record says what is due.
"""

import logging
from contextlib import suppress
from typing import Any

from celery import Celery, bootsteps
from redis import RedisError

from knowq import logs
from knowq.jobs import presence
from knowq.jobs.store import JobStore
from workers.app import send

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0


def reconcile_once(app: Celery, store: JobStore) -> int:
    resent = 0
    # Resending to a queue that nobody serves would only pile up messages.
    for wake_up in store.take_due(presence.served_queues(store)):
        with logs.context(job=wake_up.job, step=wake_up.step):
            log.info("step is overdue; sending it again")
        send(app, wake_up)
        resent += 1
    return resent


def install(app: Celery, store: JobStore, heartbeat: presence.Heartbeat) -> None:
    """Beat and reconcile on the consumer's own timer: a worker that is not consuming is absent."""

    def tick() -> None:
        try:
            presence.announce(store, heartbeat)
            reconcile_once(app, store)
        except Exception as error:
            log.warning("could not reconcile: %s", error)

    class Reconciler(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, consumer: Any) -> None:
            tick()
            self.timer = consumer.timer.call_repeatedly(_INTERVAL_SECONDS, tick)
            log.info("%s is serving %s", heartbeat.name, ", ".join(heartbeat.queues))

        def stop(self, consumer: Any) -> None:
            if self.timer:
                self.timer.cancel()
            with suppress(RedisError):
                presence.withdraw(store, heartbeat.name)

        shutdown = stop

    app.steps["consumer"].add(Reconciler)
