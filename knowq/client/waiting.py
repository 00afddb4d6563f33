"""Wait for a job without ever hanging in silence."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from redis import RedisError

from knowq.client.runner import Observer
from knowq.client.stack import require_startable
from knowq.jobs import kinds
from knowq.jobs.connection import public_address
from knowq.jobs.presence import live_workers
from knowq.jobs.record import JobRecord, JobState, StepState
from knowq.jobs.store import UnknownJob
from knowq.system.errors import KnowqError, StillRunning
from knowq.system.home import log_file

if TYPE_CHECKING:
    from knowq.client.jobs import JobClient

_LONGEST_POLL_SECONDS = 0.05
_CHECK_SECONDS = 1.0
_NOTICE_SECONDS = 2.0
_NO_WORKER_SECONDS = 10.0
_RECOVERY_SECONDS = 60.0  # For a worker or a Redis that was there, and may be restarting.


class Wait:
    def __init__(
        self,
        client: "JobClient",
        job_id: str,
        observer: Observer,
        timeout: float | None,
        once_planned: Callable[[], None] | None,
    ) -> None:
        self._client = client
        self._job_id = job_id
        self._observer = observer
        self._timeout = timeout
        self._once_planned = once_planned
        self._kind: kinds.Kind | None = None
        self._began = self._last_healthy = self._last_check = time.monotonic()
        self._noticed = False
        self._outages_told: set[str] = set()

    def until_ended(self) -> None:
        while True:
            try:
                if self._has_ended():
                    return
            except RedisError:
                self._client.revive()
                if self._client.stack:
                    require_startable(self._client.stack)
                address = public_address(self._client.redis_url)
                self._wait_out(f"Redis at {address} does not answer.", "", _RECOVERY_SECONDS)
            waited = time.monotonic() - self._began
            if self._timeout is not None and waited >= self._timeout:
                raise StillRunning(self._job_id)
            # Short jobs are noticed at once; long ones are not polled hard.
            time.sleep(min(0.002 + waited / 20, _LONGEST_POLL_SECONDS))

    def _has_ended(self) -> bool:
        store = self._client.store
        try:
            self._kind = self._kind or kinds.named(store.request(self._job_id).kind)
            progress = store.progress(self._job_id)
            self._observer.progress(self._kind, progress)
            if self._once_planned and progress.parts is not None:
                self._once_planned()
                self._once_planned = None
            if progress.state is not JobState.RUNNING:
                return True
            if time.monotonic() - self._last_check > _CHECK_SECONDS:
                self._last_check = time.monotonic()
                job = store.record(self._job_id)
                self._check_workers(self._kind, job, has_started=progress.started)
                self._tell_of_outages(job)
        except UnknownJob:
            self._client.resubmit(self._job_id)
            self._observer.notice("Redis has lost the job, so it was submitted again.")
        return False

    def _check_workers(self, kind: kinds.Kind, job: JobRecord, *, has_started: bool) -> None:
        self._client.revive()  # Also hands our credentials to a supervisor that is new.
        open_steps = (step for step in job.steps if step.state.is_open)
        needed = {kind.rule(step.name, remote=step.remote).queue.name for step in open_steps}
        if stack := self._client.stack:
            require_startable(stack, needed)
        workers = live_workers(self._client.store)
        able = [worker for worker in workers if kind.name in worker.kinds]
        if not (unserved := needed.difference(*(worker.queues for worker in able))):
            self._last_healthy, self._noticed = time.monotonic(), False
            return
        queue = min(unserved)
        trouble = f"No worker is serving the {queue} queue."
        is_supervised = stack or any(queue in worker.standby for worker in able)
        if any(queue in worker.queues for worker in workers):
            trouble = f"No worker of the {queue} queue knows {kind.name} jobs."
        elif is_supervised:
            trouble = f"The worker for the {queue} queue is slow to start."
        if is_supervised:
            log = log_file("stack") if stack else "the workers' logs"
            self._wait_out(trouble, f"See {log}.", _RECOVERY_SECONDS, is_supervised=True)
        else:
            patience = _RECOVERY_SECONDS if has_started else _NO_WORKER_SECONDS
            self._wait_out(trouble, "Start one with `knowq worker`.", patience)

    def _tell_of_outages(self, job: JobRecord) -> None:
        reasons = {
            step.error for step in job.steps if step.state is StepState.WAITING and step.error
        }
        for reason in sorted(reasons - self._outages_told):
            self._observer.notice(f"A step is put off, and will be tried again: {reason}")
        self._outages_told |= reasons

    def _wait_out(
        self, trouble: str, fix: str, patience: float, *, is_supervised: bool = False
    ) -> None:
        lasted = time.monotonic() - self._last_healthy
        if lasted > patience:
            resume = f"The job is kept: resume with `knowq jobs wait {self._job_id}`."
            raise KnowqError(trouble, f"{fix} {resume}".strip())
        # A supervisor mends it within seconds, which is not worth a word.
        quiet_for = _NO_WORKER_SECONDS if is_supervised or self._client.stack else _NOTICE_SECONDS
        if not self._noticed and lasted > quiet_for:
            self._noticed = True
            self._observer.notice(f"{trouble} {fix}".strip() + " Still waiting.")
