"""Submit jobs, and wait for them without ever hanging in silence."""

import base64
import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from redis import RedisError

from knowq.client import stack as embedded
from knowq.client.runner import Observer
from knowq.client.stack import require_startable
from knowq.jobs import kinds
from knowq.jobs.accounts import PROXIES, caller_for
from knowq.jobs.connection import (
    connect,
    public_address,
    unreachable,
)
from knowq.jobs.embedded import Stack
from knowq.jobs.kinds import FINISH
from knowq.jobs.messages import JobRequest, JobResult, WakeUp
from knowq.jobs.presence import live_workers, mark_watched
from knowq.jobs.record import JobRecord, JobState, StepState
from knowq.jobs.store import JobStore, UnknownJob, new_job_id
from knowq.project.settings import Settings, load_settings
from knowq.system.errors import JobFailed, KnowqError, RedisUnreachable, StillRunning
from knowq.system.home import log_file

Result = TypeVar("Result", bound=JobResult)

_REDIS_START_SECONDS = 20.0

_LONGEST_POLL_SECONDS = 0.05
_CHECK_SECONDS = 1.0
_NOTICE_SECONDS = 2.0
_NO_WORKER_SECONDS = 10.0
_RECOVERY_SECONDS = 60.0  # For a worker or a Redis that was there, and may be restarting.


class JobClient:
    def __init__(
        self, project_root: Path, settings: Settings | None = None, observer: Observer | None = None
    ) -> None:
        self._observer = observer or Observer()
        self.project_root = project_root
        self.settings = settings or load_settings(project_root)
        self.stack = None if self.settings.redis_url else Stack.of_user()
        self.redis_url = self.settings.redis_url or Stack.of_user().redis_url
        self._submitted: dict[str, JobRequest] = {}
        self._stacks_accounts: dict[str, str] = {}

    @cached_property
    def store(self) -> JobStore:
        """The job records. On first use this starts the embedded stack, if that is ours."""
        if self.stack is None:
            return JobStore(connect(self.redis_url))
        self._join_stack(upgrade=True)
        deadline = time.monotonic() + _REDIS_START_SECONDS
        while time.monotonic() < deadline:
            with suppress(RedisUnreachable):
                return JobStore(connect(self.redis_url))
            embedded.require_startable(self.stack)
            time.sleep(0.01)
            self.revive()
        raise RedisUnreachable("The embedded Redis did not start.", f"See {log_file('stack')}.")

    def submit(self, request: JobRequest) -> str:
        """Returns the id of the new job, or of the running one that it joined."""
        with self.reaching_redis():
            job_id = self._record(request, new_job_id())
        self._submitted[job_id] = request
        return job_id

    def wait(
        self,
        job_id: str,
        result: type[Result],
        timeout: float | None = None,
        once_planned: Callable[[], None] | None = None,
    ) -> Result:
        """The job's result. Raises KnowqError if it failed or nobody is there to run it.

        `once_planned` is work of the caller's own, to do while the parts run.
        """
        with self._observer.watching(job_id), self.reaching_redis():
            job_id = Wait(self, job_id, self._observer, timeout, once_planned).until_ended()
            return self.result(job_id, result)

    def result(self, job_id: str, result: type[Result]) -> Result:
        if output := self.store.output(job_id, FINISH):
            return result.model_validate_json(output)
        record = self.store.record(job_id)
        if record.state is JobState.FAILED:
            raise JobFailed(f"The {record.request.kind} job {job_id} failed: {record.error}")
        if record.state is JobState.CANCELLED:
            raise JobFailed(
                f"Job {job_id} was cancelled.", f"`knowq jobs retry {job_id}` takes it up again."
            )
        raise StillRunning(job_id)

    def retry(self, job_id: str) -> list[str]:
        """Run the failed, dead and cancelled steps again. Returns their names."""
        with self.reaching_redis():
            request = self.store.request(job_id)
            steps = self.store.retry(job_id, caller_for(load_settings(request.project)).settings)
            for step in steps:
                self._wake(self.store.wake_up(job_id, step))
        return steps

    def resubmit(self, job_id: str) -> str:
        """After Redis was emptied: the work is still in the user's files."""
        if job_id not in self._submitted:
            raise UnknownJob(job_id)
        request = self._submitted[job_id]
        job_id = self._record(request, job_id)
        self._submitted[job_id] = request
        return job_id

    def revive(self) -> None:
        """Bring back an embedded stack whose supervisor was killed, but not a stopped one."""
        if self.stack is None:
            return
        if self.stack.stopped_marker.exists() and self.stack.ask("status") is None:
            raise KnowqError("The embedded stack was stopped.", "`knowq up` resumes its jobs.")
        self._join_stack(upgrade=False)

    def keep_up(self) -> None:
        """Keep an idle stack and its pools from leaving, for the next few seconds."""
        if self.stack:
            self.stack.ask("use")
        with suppress(RedisError):
            mark_watched(self.store)

    @contextmanager
    def reaching_redis(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            if self.stack:
                raise embedded.redis_failure(self.stack, error) from None
            raise unreachable(self.redis_url, error) from None

    def _join_stack(self, *, upgrade: bool) -> None:
        stack = embedded.ensure_running(self.settings, upgrade=upgrade)
        self._stacks_accounts = embedded.deposit_credentials(
            stack, self.settings, self.project_root
        )

    def _record(self, request: JobRequest, job_id: str) -> str:
        store = self.store
        caller = caller_for(self.settings)
        # No key means the last one, but no proxy means none.
        remembered = {k: v for k, v in self._stacks_accounts.items() if k not in PROXIES}
        accounts = remembered | caller.accounts
        if self.settings.knowz_mcp_url and not self.settings.knowz_api_key:
            accounts.pop("knowz", None)  # This caller means a server that we have no key for.
        caller = caller.model_copy(update={"accounts": accounts})
        recorded = store.submit(request.model_copy(update={"caller": caller}), job_id)
        if recorded == job_id:
            self._wake(WakeUp.for_job(job_id, request))
        return recorded

    def _wake(self, wake_up: WakeUp) -> None:
        # The job is recorded, so a lost wake-up only means waiting for the reconciler.
        with suppress(RedisError):
            _send(self.store, wake_up)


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

    def until_ended(self) -> str:
        """Returns the job's id, which differs if it had to be submitted again."""
        while True:
            try:
                if self._has_ended():
                    return self._job_id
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
            self._job_id = self._client.resubmit(self._job_id)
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


def _send(store: JobStore, wake_up: WakeUp) -> None:
    """As a message of Celery's protocol 2.

    It is written here because importing Celery would add a quarter to the time of a `save`, and
    would read the CELERY_ variables of any program that calls us.
    """
    task_id, queue, arguments = str(uuid.uuid4()), wake_up.rule.queue.name, wake_up.model_dump()
    body = json.dumps([[], arguments, dict.fromkeys(("callbacks", "errbacks", "chain", "chord"))])
    message = {
        "body": base64.b64encode(body.encode()).decode(),
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": {
            "lang": "py",
            "task": wake_up.task_name,
            "id": task_id,
            "root_id": task_id,
            "ignore_result": True,
            "argsrepr": "()",
            "kwargsrepr": repr(arguments),
        },
        "properties": {
            "correlation_id": task_id,
            "body_encoding": "base64",
            "delivery_mode": 2,
            "delivery_tag": str(uuid.uuid4()),
            "delivery_info": {"exchange": "", "routing_key": queue},
            "priority": 0,
        },
    }
    store.redis.lpush(queue, json.dumps(message))
