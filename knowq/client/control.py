"""Look at jobs, and steer them."""

from datetime import datetime
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from knowq.client.jobs import JobClient
from knowq.client.runner import Runner
from knowq.jobs import kinds
from knowq.jobs.messages import JobResult, Message
from knowq.jobs.record import JobRecord, JobState, StepRecord
from knowq.system.errors import KnowqError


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


def newest_jobs(client: JobClient, limit: int) -> Jobs:
    with client.reaching_redis():
        records = islice(client.store.newest_first(), limit)
        return Jobs(jobs=[JobSummary(**_fields_of(record)) for record in records])


def details(client: JobClient, job_id: str) -> JobDetails:
    with client.reaching_redis():
        return JobDetails(**_fields_of(client.store.record(job_id)))


def wait(runner: Runner, job_id: str) -> JobResult:
    with runner.client.reaching_redis():
        kind = kinds.named(runner.store.request(job_id).kind)
    result: type[JobResult] = resolve_name(kind.result)
    return runner.wait(job_id, result)


def retry(runner: Runner, job_id: str) -> JobResult:
    steps = ", ".join(runner.client.retry(job_id))
    runner.notice(f"Retrying {steps}." if steps else f"Job {job_id} has no step to retry.")
    return wait(runner, job_id)


def cancel(client: JobClient, job_id: str) -> JobSummary:
    with client.reaching_redis():
        client.store.cancel(job_id)
        job = client.store.record(job_id)
    if job.state is not JobState.CANCELLED:
        raise KnowqError(f"Job {job_id} has already ended ({job.state}).")
    return JobSummary(**_fields_of(job))


def _fields_of(job: JobRecord) -> dict[str, Any]:
    failed = [step.name for step in job.steps if step.state.is_failure]
    return {**dict(job.request), **dict(job), "job_id": job.id, "failed_steps": failed}
