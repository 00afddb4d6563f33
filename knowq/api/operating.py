"""`run`, `status`, and looking at jobs and steering them."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from knowq.api.base import Base, as_tuple, not_waited_for, operation
from knowq.jobs import kinds
from knowq.jobs.messages import JobResult, Message, RunOptions
from knowq.jobs.record import JobRecord, StepRecord
from knowq.jobs.states import JobState
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    from knowq.api.backlog import Status
    from knowq.api.sweep import RunResult
    from knowq.client.jobs import JobClient


class JobSummary(Message):
    job_id: str
    kind: str
    project: Path
    failed_steps: list[str]
    state: JobState
    generation: int
    created: datetime
    finished: datetime | None
    error: str | None
    follow_up: str | None


class JobDetails(JobSummary):
    arguments: dict[str, Any]
    steps: list[StepRecord]


class Jobs(Message):
    jobs: list[JobSummary]


class Operating(Base):
    @operation
    def run(
        self,
        *,
        web: bool = False,
        search: str | Iterable[str] = (),
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> "RunResult":
        """Run every job that is due. Plans that would search the web need `web`."""
        from knowq.api.sweep import Sweep

        sweep = Sweep(self._project, self._settings(), RunOptions(web=web, search=as_tuple(search)))
        return sweep.see_through(self._client, no_wait=no_wait, timeout=timeout)

    @operation
    def status(self) -> "Status":
        """The stack, the queue depths, and what has waited longest here. Starts nothing."""
        from knowq.api.backlog import Status, oldest_waiting
        from knowq.client.status import stack_status
        from knowq.restore.missing import count_missing

        client = self._client()
        with client.reaching_redis():
            found = stack_status(client.settings)
        oldest, missing = oldest_waiting(self._project), count_missing(self._project)
        return Status(**dict(found), oldest_waiting=oldest, missing=missing)

    @operation
    def jobs(self, *, limit: int = 20) -> Jobs:
        """The last day's jobs of all projects, newest first."""
        client = self._client()
        with client.reaching_redis():
            records = islice(client.store.newest_first(), limit)
            return Jobs(jobs=[JobSummary(**_fields_of(record)) for record in records])

    @operation
    def job(self, id: str) -> JobDetails:
        """A job's steps, with their attempts, timings and errors."""
        client = self._client()
        with client.reaching_redis():
            return JobDetails(**_fields_of(client.store.record(id)))

    @operation
    def wait(self, id: str, *, timeout: float | None = None) -> JobResult:
        """A job's result, of the type that its own method returns."""
        client = self._client()
        return client.wait(id, _result_type(client, id), timeout)

    @operation
    def retry(self, id: str, *, no_wait: bool = False, timeout: float | None = None) -> JobResult:
        """Run a job's failed, dead or cancelled steps again, and then its finish."""
        client = self._client()
        result = _result_type(client, id)
        steps = client.retry(id)
        self._observer.notice(
            f"Retrying {', '.join(steps)}." if steps else f"Job {id} has no step to retry."
        )
        return not_waited_for(result, id) if no_wait else client.wait(id, result, timeout)

    @operation
    def cancel(self, id: str) -> JobSummary:
        """Stop a job. What it has not confirmed stays in the project's files."""
        client = self._client()
        with client.reaching_redis():
            client.store.cancel(id)
            job = client.store.record(id)
        if job.state is not JobState.CANCELLED:
            raise KnowqError(f"Job {id} has already ended ({job.state}).")
        return JobSummary(**_fields_of(job))


def _result_type(client: "JobClient", job_id: str) -> type[JobResult]:
    with client.reaching_redis():
        result: type[JobResult] = resolve_name(
            kinds.named(client.store.request(job_id).kind).result
        )
    return result


def _fields_of(job: JobRecord) -> dict[str, Any]:
    failed = [step.name for step in job.steps if step.state.is_failure]
    return {**dict(job.request), **dict(job), "job_id": job.id, "failed_steps": failed}
