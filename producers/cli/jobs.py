"""`knowq jobs`: look at jobs and steer them."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from knowq.client.control import JobDetails, JobSummary
from knowq.jobs.messages import describe_result
from knowq.jobs.record import JobState
from producers.cli.command import (
    Commands,
    Limit,
    NoWait,
    Timeout,
)
from producers.cli.invocation import Invocation, columns

commands = Commands("jobs", "List, inspect, wait for, retry and cancel jobs.")

JobId = Annotated[str, typer.Argument(metavar="ID", help="The job's id.")]


@commands.command("list", "jobs", "jobs list --limit 100 --json", default=True)
def list_jobs(
    cli: Invocation,
    limit: Limit = 20,
) -> None:
    """List the last day's jobs, newest first."""
    found = cli.knowq.jobs(limit=limit)
    rows = [
        (job.job_id, job.kind, _state(job), _clock(job), str(job.project)) for job in found.jobs
    ]
    header = ("ID", "KIND", "STATE", "SUBMITTED", "PROJECT")
    cli.emit(found, columns([header, *rows]) if rows else ["No jobs."])


@commands.command("show", "jobs show 3f9a1c20b7de")
def show(cli: Invocation, job_id: JobId) -> None:
    """Show a job's steps, with their attempts, timings and errors."""
    job = cli.knowq.job(job_id)
    cli.emit(job, _describe(job))


@commands.command("wait", "jobs wait 3f9a1c20b7de", "jobs wait 3f9a1c20b7de --timeout 30")
def wait(cli: Invocation, job_id: JobId, timeout: Timeout = None) -> None:
    """Wait for a job and print its result."""
    describe = partial(describe_result, cli.knowq.job(job_id).kind)
    cli.emit_result(cli.knowq.wait(job_id, timeout=timeout), describe)


@commands.command("retry", "jobs retry 3f9a1c20b7de")
def retry(cli: Invocation, job_id: JobId, no_wait: NoWait = False, timeout: Timeout = None) -> None:
    """Run a job's failed, dead or cancelled steps again, and then its finish."""
    describe = partial(describe_result, cli.knowq.job(job_id).kind)
    cli.emit_result(cli.knowq.retry(job_id, no_wait=no_wait, timeout=timeout), describe)


@commands.command("cancel", "jobs cancel 3f9a1c20b7de")
def cancel(cli: Invocation, job_id: JobId) -> None:
    """Stop a job. What it has not confirmed stays in your files."""
    job = cli.knowq.cancel(job_id)
    cli.emit(job, [f"Cancelled {job_id}. `knowq jobs retry {job_id}` takes it up again."])


def _describe(job: JobDetails) -> Iterator[str]:
    yield f"{job.kind} job {job.job_id} in {job.project}"
    yield f"{_state(job)}; submitted {_clock(job)}; generation {job.generation}"
    if job.follow_up:
        yield f"followed by job {job.follow_up}"
    yield ""
    rows = [
        (
            step.name,
            step.state,
            str(step.attempts),
            "" if step.seconds is None else f"{step.seconds:.2f} s",
            step.worker or "",
        )
        for step in job.steps
    ]
    yield from columns([("STEP", "STATE", "ATTEMPTS", "TOOK", "WORKER"), *rows])
    yield from (f"\n{step.name}: {step.error}" for step in job.steps if step.error)
    if job.failed_steps and job.state is not JobState.RUNNING:
        yield f"\nRun the failed steps again with `knowq jobs retry {job.job_id}`."


def _state(job: JobSummary) -> str:
    failed = len(job.failed_steps)
    return f"done, {failed} failed" if failed and job.state is JobState.DONE else job.state


def _clock(job: JobSummary) -> str:
    return f"{job.created.astimezone():%Y-%m-%d %H:%M:%S}"
