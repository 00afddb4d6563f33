"""Resend the steps that nobody is working on.

Even with late acknowledgement, Celery on Redis loses messages and strands chords when a
worker is killed. The reconciler never looks into the broker: the job record says what is due.
"""

import logging

from celery import Celery

from knowq.jobs import presence
from knowq.jobs.store import JobStore
from knowq.system import logs
from knowq.system.processes import ProcessId
from workers.tasks import send

log = logging.getLogger(__name__)

_FORGET_SECONDS = 600


def reconcile_once(app: Celery, store: JobStore) -> None:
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
