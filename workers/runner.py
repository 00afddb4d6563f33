"""Run one step of a job under a lease, and record its outcome once."""

import logging
import os
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from redis import RedisError
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from knowq.jobs import accounts
from knowq.jobs.embedded import Stack
from knowq.jobs.messages import FINISH, PLAN, JobRequest, WakeUp
from knowq.jobs.record import Lease
from knowq.jobs.steps import Failed, JobKind, LeaseLost, Step
from knowq.jobs.store import JobStore
from knowq.jobs.workspaces import require_visible
from knowq.project.root import Project
from knowq.project.settings import Settings, load_settings
from knowq.system import faults, logs
from knowq.system.errors import KnowqError, Outage, explained
from knowq.text.credentials import redact
from knowq.text.decoding import printable

log = logging.getLogger(__name__)

AnyKind = JobKind[Any, Any, Any, Any]
MAX_OUTAGES = 4
_STEP_SECONDS = 3600
_REDIS_PATIENCE_SECONDS = 60  # Finished work is worth waiting out a restart for.


@dataclass(frozen=True)
class Report:
    """How a delivery ended, and which steps it made ready."""

    status: str
    parts: list[str] = field(default_factory=list)
    failed: bool = False

    @property
    def summary(self) -> str:
        """The task's result, as Flower shows it."""
        if self.status in ("recorded", "last"):
            return "failed" if self.failed else "done"
        return self.status

    @property
    def finish_is_ready(self) -> bool:
        return self.status == "last"


@dataclass(frozen=True)
class Runner:
    store: JobStore
    name: str
    lease_seconds: float
    stack: Stack | None
    """The embedded stack that this worker belongs to, if any."""

    def run(self, kind: AnyKind, wake_up: WakeUp) -> Report:
        lease = Lease(wake_up.job, wake_up.step, os.urandom(8).hex())
        with logs.context(job=lease.job, step=lease.step):
            status = self.store.claim(lease, f"{self.name}/{os.getpid()}", self.lease_seconds)
            if status != "claimed":
                log.log(logging.ERROR if status == "dead" else logging.DEBUG, "step %s", status)
                return Report(status)
            started = time.monotonic()
            faults.reach(f"{wake_up.task_name}.claimed")
            with _killed_after(_STEP_SECONDS), self._renewing(lease):
                record = self._attempt(kind, lease)
                report: Report = Retrying(
                    retry=retry_if_exception_type(RedisError),
                    stop=stop_after_delay(_REDIS_PATIENCE_SECONDS),
                    wait=wait_fixed(0.25),
                    reraise=True,
                )(record)
            faults.reach(f"{wake_up.task_name}.recorded")
            log.info("step ended in %.3f s", time.monotonic() - started)
            return report

    def _attempt(self, kind: AnyKind, lease: Lease) -> Callable[[], Report]:
        """Do the work. Returns the call that records it, which is safe to repeat."""
        try:
            request = self.store.request(lease.job)
            step = self._step(request, lease)
            if lease.step == PLAN:
                return self._plan(kind, step, request)
            if lease.step == FINISH:
                return self._finish(kind, step, request)
            return self._part(kind, step)
        except LeaseLost:
            log.warning("lease lost; leaving the step to its new holder")
            return lambda: Report("lost")
        except (Outage, RedisError) as error:
            return partial(self._postpone, lease, _reason(error))
        except Exception as error:
            expected = isinstance(error, KnowqError | OSError)
            log.error("step failed: %s", _reason(error), exc_info=not expected)
            return self._outcome(lease, failure=_reason(error))

    def _plan(self, kind: AnyKind, step: Step, request: JobRequest) -> Callable[[], Report]:
        _require_access(step, request)
        plan = kind.plan(step, kind.arguments.model_validate(request.arguments))
        shared = plan.shared.model_dump_json()
        parts = {name: part.model_dump_json() for name, part in plan.parts.items()}

        def record() -> Report:
            status = self.store.record_plan(step.lease, shared, parts, kind.replans)
            return Report(status, [] if status == "lost" else list(parts))

        return record

    def _part(self, kind: AnyKind, step: Step) -> Callable[[], Report]:
        assert kind.parts is not None
        part = kind.parts.input.model_validate_json(self.store.input(*step.lease[:2]))
        outcome = kind.parts.run(step, part)
        return self._outcome(step.lease, outcome.model_dump_json(), outcome.failure)

    def _finish(self, kind: AnyKind, step: Step, request: JobRequest) -> Callable[[], Report]:
        require_visible(step.confine(request.project))
        job = step.lease.job
        outcomes = {}
        for name in self.store.part_names(job):
            output = self.store.output(job, name)
            if output and kind.parts:
                outcomes[name] = kind.parts.outcome.model_validate_json(output)
            else:
                outcomes[name] = Failed(self.store.step(job, name).error or "It did not finish.")
        shared = kind.shared.model_validate_json(self.store.output(job, PLAN) or "")
        arguments = kind.arguments.model_validate(request.arguments)
        result = kind.finish(step, arguments, shared, outcomes)
        return self._outcome(
            step.lease, result.model_copy(update={"job_id": job}).model_dump_json()
        )

    def _outcome(
        self, lease: Lease, output: str = "", failure: str | None = None
    ) -> Callable[[], Report]:
        return lambda: Report(
            self.store.record_outcome(lease, output, failure), failed=bool(failure)
        )

    def _postpone(self, lease: Lease, reason: str) -> Report:
        outages = self.store.step(lease.job, lease.step).outages
        if outages >= MAX_OUTAGES:
            log.error("step failed after %d outages: %s", outages + 1, reason)
            return self._outcome(lease, failure=reason)()
        log.warning("step postponed: %s", reason)
        self.store.postpone(lease, 2**outages * random.uniform(0.5, 1), reason)
        return Report("postponed")

    def _step(self, request: JobRequest, lease: Lease) -> Step:
        settings = self._settings_for(request)
        missing = accounts.missing_accounts(request.caller, settings)
        return Step(
            self.store, lease, Project(request.project), settings, missing, self.stack is not None
        )

    def _settings_for(self, request: JobRequest) -> Settings:
        own = load_settings(request.project).model_copy(
            update={"lease_seconds": self.lease_seconds}
        )
        if (stack := self.stack) is None:
            return accounts.on_deployed_worker(request.caller, own)
        return accounts.on_embedded_worker(
            request.caller, own, lambda named: stack.ask("account", fingerprint=named)
        )

    @contextmanager
    def _renewing(self, lease: Lease) -> Iterator[None]:
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(self.lease_seconds / 4):
                with suppress(RedisError):
                    self.store.renew(lease, self.lease_seconds)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


@contextmanager
def _killed_after(seconds: float) -> Iterator[None]:
    """A step that hangs would renew its lease for ever. Killed, it counts as a crash.

    Celery's own time limit keeps a timer for every finished task until the limit has passed.
    """
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _require_access(step: Step, request: JobRequest) -> None:
    for path in (request.project, *request.inputs):
        require_visible(step.confine(path))


def _reason(error: Exception) -> str:
    if isinstance(error, KnowqError | OSError):
        reason = str(explained(error))
    elif isinstance(error, RedisError):
        reason = f"Redis failed: {error}"
    else:
        # Its message may quote a user's text, so that stays out of the record.
        reason = f"A fault in knowq ({type(error).__name__}). The worker's log has the details."
    return printable(redact(reason))
