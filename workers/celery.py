"""The Celery app, where `celery -A workers` looks for it."""

from celery import Celery
from kombu import Queue

from knowq.jobs import kinds
from knowq.jobs.connection import celery_settings, drop_celery_variables
from workers import lifecycle, reconnection
from workers.context import redis_url
from workers.upkeep import Upkeep

drop_celery_variables()
lifecycle.choose_start_method()
reconnection.outlast_lost_connections()

app = Celery("knowq", include=["workers.tasks"], fixups=[])
app.conf.update(celery_settings(redis_url()))
app.conf.update(
    task_queues=[Queue(name) for name in kinds.queues()],
    task_default_queue=next(iter(kinds.queues())),
    # Celery's defaults acknowledge before running, and so drop the task of a killed worker.
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    worker_prefetch_multiplier=1,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options={
        # The reconciler resends a dead worker's steps within seconds. This only clears away
        # their old messages; one that comes back while its step still runs is a no-op.
        "visibility_timeout": 300,
        "unacked_mutex_expire": 10,
        **app.conf.broker_transport_options,
    },
    task_publish_retry=False,
    # The backend only counts chord members; outcomes live in the job record.
    task_ignore_result=True,
    result_expires=3600,
    result_backend_transport_options={"retry_policy": {"max_retries": 3}},
    accept_content=["json"],
    worker_send_task_events=True,  # For Flower.
    worker_redirect_stdouts=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_proc_alive_timeout=30,
)
app.steps["consumer"].add(Upkeep)
