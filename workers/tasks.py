"""A Celery task for each step of each kind. It runs the step, and tells Celery the truth."""

import logging
import time
from contextlib import suppress
from typing import Any

from billiard.exceptions import WorkerLostError
from celery import Celery, Task, chord, shared_task, states
from celery.exceptions import Retry, TaskPredicate
from celery.worker.request import Request
from kombu.exceptions import OperationalError
from redis import RedisError

from knowq.jobs import keys, kinds
from knowq.jobs.kinds import FINISH
from knowq.jobs.messages import WakeUp
from workers import lifecycle  # noqa: F401 - a spawned process imports only this module.
from workers.context import embedded_stack, job_store, own_settings
from workers.runner import Report, Runner

log = logging.getLogger(__name__)


class StepFailed(Exception):
    """Flower shows this, so it holds none of the user's text."""


def cannot_be_run(error: object) -> bool:
    """Not if Celery's own bookkeeping found Redis away: the reconciler resends that step."""
    passing = StepFailed | TaskPredicate | RedisError | OperationalError
    return isinstance(error, Exception) and not isinstance(error, passing)


class StepRequest(Request):  # type: ignore[misc]
    """Runs in the worker's main process, which knows of the failures that a task cannot report."""

    def on_failure(self, exc_info: Any, *args: Any, **options: Any) -> Any:
        error = getattr(exc_info.exception, "exc", None) or exc_info.exception
        try:
            if isinstance(error, WorkerLostError):
                runner_on(self.hostname).note_death(WakeUp(**self.kwargs), self.worker_pid)
            elif cannot_be_run(error):
                runner_on(self.hostname).refuse(WakeUp(**self.kwargs), repr(error))
        except (RedisError, ValueError) as failure:
            log.warning("could not record a task's failure: %s", failure)
        return super().on_failure(exc_info, *args, **options)


def runner_on(worker: str) -> Runner:
    return Runner(job_store(), worker, own_settings().lease_seconds, embedded_stack())


def send(app: Celery, wake_up: WakeUp) -> None:
    app.send_task(wake_up.task_name, **wake_up.task_options())


def run_step(task: Task, **message: Any) -> str:
    wake_up, started = WakeUp.model_validate(message), time.time()
    try:
        report = runner_on(task.request.hostname).run(wake_up)
    except RedisError as error:
        log.warning("Redis is away; the reconciler will resend the step: %s", error)
        report = Report(failure="Redis is away. The step will be sent again.")
    try:
        _wake_next(task, wake_up, report)
    except Retry:
        raise
    except Exception as error:
        log.warning("could not send the next steps; the reconciler will: %s", error)
    _remember(task, started, report)
    if report.failure:
        task.request.chord = None  # It has been counted, and must not fail its chord.
        raise StepFailed(report.failure)
    return report.summary


def _remember(task: Task, started: float, report: Report) -> None:
    """Celery's events reach only a Flower that is listening."""
    request = task.request
    ended = {
        "uuid": request.id,
        "name": task.name,
        "kwargs": repr(request.kwargs),
        "hostname": request.hostname,
        "started": started,
        "runtime": time.time() - started,
        "result": "" if report.failure else repr(report.summary),
        "exception": repr(StepFailed(report.failure)) if report.failure else "",
    }
    with suppress(RedisError):
        job_store().redis.xadd(keys.TASKS, ended, maxlen=keys.MOST_TASKS)


def _wake_next(task: Task, done: WakeUp, report: Report) -> None:
    def signature(wake_up: WakeUp) -> Any:
        return task.app.signature(wake_up.task_name, immutable=True, **wake_up.task_options())

    if report.retry_in is not None:
        task.retry(exc=StepFailed(report.failure), countdown=report.retry_in)
    if report.parts:
        parts = [signature(part) for part in report.parts]
        chord(parts, signature(done.of_step(FINISH)), app=task.app).delay()
    elif report.finish_is_ready and not task.request.chord:
        send(task.app, done.of_step(FINISH))
    elif report.failure and task.request.chord:
        # The finish reports on failed parts, so for the chord this one has simply ended.
        task.backend.on_chord_part_return(task.request, states.SUCCESS, "failed")
    if report.follow_up:
        send(task.app, report.follow_up)


for _kind in kinds.registered().values():
    for _name in _kind.task_names:
        shared_task(
            name=_name,
            bind=True,
            max_retries=None,  # The job record holds the budget.
            throws=(StepFailed,),
            Request=StepRequest,
        )(run_step)
