"""Resend the steps that nobody is working on.

Even with late acknowledgement, Celery on Redis loses messages and strands chords when a
worker is killed. The reconciler never looks into the broker: the job record says what is due.
"""

import logging

from celery import Celery

from knowq.jobs import presence
from knowq.jobs.store import JobStore
from knowq.system import logs
from workers.tasks import send

log = logging.getLogger(__name__)


def reconcile_once(app: Celery, store: JobStore) -> int:
    resent = 0
    # Resending to a queue that nobody serves would only pile up messages.
    for wake_up in store.take_due(presence.served_queues(store)):
        with logs.context(job=wake_up.job, step=wake_up.step):
            log.info("step is overdue; sending it again")
        send(app, wake_up)
        resent += 1
    return resent
