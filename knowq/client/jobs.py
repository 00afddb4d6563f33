"""Submit jobs to Redis, and read their results."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from redis import RedisError

from knowq.client import stack as embedded
from knowq.client.runner import Observer
from knowq.client.waiting import Wait
from knowq.client.wake_up import send_wake_up
from knowq.jobs.accounts import PROXIES, caller_for
from knowq.jobs.connection import connect, unreachable
from knowq.jobs.embedded import Stack
from knowq.jobs.kinds import FINISH
from knowq.jobs.messages import JobRequest, JobResult, WakeUp
from knowq.jobs.presence import mark_watched
from knowq.jobs.record import JobState
from knowq.jobs.store import JobStore, UnknownJob, new_job_id
from knowq.project.settings import Settings, load_settings
from knowq.system.errors import JobFailed, KnowqError, RedisUnreachable, StillRunning
from knowq.system.home import log_file

Result = TypeVar("Result", bound=JobResult)

_REDIS_START_SECONDS = 20.0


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
            job_id = self.store.submit(self._with_caller(request), new_id := new_job_id())
            if job_id == new_id:
                self._wake(WakeUp.for_job(job_id, request))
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
            Wait(self, job_id, self._observer, timeout, once_planned).until_ended()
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

    def resubmit(self, job_id: str) -> None:
        """After Redis was emptied: the work is still in the user's files."""
        if job_id not in self._submitted:
            raise UnknownJob(job_id)
        request = self._submitted[job_id]
        self.store.resubmit(self._with_caller(request), job_id)
        self._wake(WakeUp.for_job(job_id, request))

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

    def _with_caller(self, request: JobRequest) -> JobRequest:
        """The stack's accounts are known only once `store` has been used."""
        caller = caller_for(self.settings)
        # No key means the last one, but no proxy means none.
        remembered = {k: v for k, v in self._stacks_accounts.items() if k not in PROXIES}
        accounts = remembered | caller.accounts
        if self.settings.knowz_mcp_url and not self.settings.knowz_api_key:
            accounts.pop("knowz", None)  # This caller means a server that we have no key for.
        caller = caller.model_copy(update={"accounts": accounts})
        return request.model_copy(update={"caller": caller})

    def _wake(self, wake_up: WakeUp) -> None:
        # The job is recorded, so a lost wake-up only means waiting for the reconciler.
        with suppress(RedisError):
            send_wake_up(self.store, wake_up)
