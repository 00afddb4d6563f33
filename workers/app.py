"""The Celery app and its tasks. Each task only hands a wake-up to the runner."""

import logging
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from celery import Celery, Task, chord
from redis import RedisError

from knowq.jobs.connection import broker_url, drop_celery_variables
from knowq.jobs.messages import FINISH, PART_TASKS, PLAN, WakeUp
from workers.runner import AnyKind, Report, Runner

log = logging.getLogger(__name__)

CONFIG = {
    # Celery's defaults acknowledge before running, and so drop the task of a killed worker.
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "worker_prefetch_multiplier": 1,
    "broker_connection_max_retries": None,
    "broker_connection_retry_on_startup": True,
    "broker_transport_options": {
        # The reconciler resends a dead worker's steps within seconds. This only clears away
        # their old messages; one that comes back while its step still runs is a no-op.
        "visibility_timeout": 300,
        "unacked_mutex_expire": 10,
        "socket_connect_timeout": 2,
    },
    "task_publish_retry": False,
    # The backend only counts chord members; outcomes live in the job record.
    "task_ignore_result": True,
    "result_expires": 3600,
    "result_backend_transport_options": {"retry_policy": {"max_retries": 3}},
    "accept_content": ["json"],
    "worker_send_task_events": True,  # For Flower.
    "worker_redirect_stdouts": False,
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "worker_proc_alive_timeout": 30,
}


def create_app(redis_url: str, queues: Sequence[str], runner: Runner) -> Celery:
    drop_celery_variables()
    app = Celery("knowq", broker=broker_url(redis_url), backend=broker_url(redis_url), fixups=[])
    app.conf.update(CONFIG)
    for queue in queues:
        # Imported before the pool forks, so that its processes share the memory.
        kind = import_module(f"knowq.{queue}.job").JOB
        parts = [PART_TASKS[queue]] if kind.parts else []
        for name in (f"{queue}.{PLAN}", *parts, f"{queue}.{FINISH}"):
            _register(app, name, kind, runner)
    return app


def send(app: Celery, wake_up: WakeUp) -> None:
    app.send_task(wake_up.task_name, **wake_up.task_options())


def _register(app: Celery, name: str, kind: AnyKind, runner: Runner) -> None:
    def run_step(task: Task, **message: Any) -> str:
        wake_up = WakeUp.model_validate(message)
        try:
            report = runner.run(kind, wake_up)
        except RedisError as error:
            log.warning("Redis is away; the reconciler will resend the step: %s", error)
            return "Redis is away"
        _wake_next(app, wake_up, report, in_chord=bool(task.request.chord))
        return report.summary

    app.task(name=name, bind=True, shared=False, lazy=False)(run_step)


def _wake_next(app: Celery, done: WakeUp, report: Report, *, in_chord: bool) -> None:
    def wake_up(step: str) -> WakeUp:
        return done.model_copy(update={"step": step})

    def signature(step: str) -> Any:
        message = wake_up(step)
        return app.signature(message.task_name, immutable=True, **message.task_options())

    try:
        if report.parts:
            chord([signature(part) for part in report.parts], signature(FINISH), app=app).delay()
        elif report.finish_is_ready and not in_chord:
            send(app, wake_up(FINISH))
    except Exception as error:
        log.warning("could not send the next steps; the reconciler will: %s", error)
