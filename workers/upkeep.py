"""What a worker does every second: beat, reconcile, and recycle its idle pool."""

import logging
from contextlib import suppress
from typing import Any

from celery import Celery, bootsteps
from redis import RedisError

from knowq.jobs import presence
from knowq.jobs.store import JobStore
from workers.reconciler import reconcile_once
from workers.recycler import Recycler

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0


def install(app: Celery, store: JobStore, heartbeat: presence.Heartbeat) -> None:
    """It runs on the consumer's own timer: a worker that is not consuming is absent."""
    recycler = Recycler(heartbeat.slots)

    def tick(pool: Any) -> None:
        try:
            pool.maintain_pool()  # Celery itself may refill an empty slot only after 5 s.
            recycler.tick(pool)
            presence.announce(store, heartbeat)
            reconcile_once(app, store)
        except Exception as error:
            log.warning("upkeep failed: %s", error)

    class Upkeep(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, consumer: Any) -> None:
            tick(consumer.pool)
            self.timer = consumer.timer.call_repeatedly(_INTERVAL_SECONDS, tick, (consumer.pool,))
            log.info("%s is serving %s", heartbeat.name, ", ".join(heartbeat.queues))

        def stop(self, consumer: Any) -> None:
            if self.timer:
                self.timer.cancel()
            with suppress(RedisError):
                presence.withdraw(store, heartbeat.name)

        shutdown = stop

    app.steps["consumer"].add(Upkeep)
