"""`knowq jobs`: look at jobs and steer them."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from knowq.jobs.record import JobRecord
from knowq.system.errors import KnowqError
from producers.cli.columns import columns
from producers.cli.command import Commands, NoWait
from producers.cli.invocation import Invocation

commands = Commands("jobs", "List, inspect, wait for, retry and cancel jobs.")

JobId = Annotated[str, typer.Argument(metavar="ID", help="The job's id.")]


@commands.command("list", "jobs", "jobs list --limit 100 --json", default=True)
def list_jobs(
    cli: Invocation,
    limit: Annotated[int, typer.Option(min=1, help="Show at most this many.")] = 20,
) -> None:
    """List the last day's jobs, newest first."""
    with cli.client.reaching_redis():
        records = list(islice(cli.client.store.newest_first(), limit))
    rows = [
        (job.id, job.request.kind, _state(job), _clock(job), str(job.request.project))
        for job in records
    ]
    lines = (
        columns([("ID", "KIND", "STATE", "SUBMITTED", "PROJECT"), *rows]) if rows else ["No jobs."]
    )
    cli.emit({"jobs": [_summary(job) for job in records]}, lines)


@commands.command("show", "jobs show 3f9a1c20b7de")
def show(cli: Invocation, job_id: JobId) -> None:
    """Show a job's steps, with their attempts, timings and errors."""
    with cli.client.reaching_redis():
        job = cli.client.store.record(job_id)
    steps = [step.model_dump(mode="json") | {"seconds": step.seconds} for step in job.steps]
    cli.emit(_summary(job) | {"arguments": job.request.arguments, "steps": steps}, _describe(job))


@commands.command("wait", "jobs wait 3f9a1c20b7de")
def wait(cli: Invocation, job_id: JobId) -> None:
    """Wait for a job and print its result."""
    with cli.client.reaching_redis():
        kind = cli.client.store.request(job_id).kind
    cli.report_job(job_id, kind)


@commands.command("retry", "jobs retry 3f9a1c20b7de")
def retry(cli: Invocation, job_id: JobId, no_wait: NoWait = False) -> None:
    """Run a job's failed, dead or cancelled steps again, and then its finish."""
    steps = cli.client.retry(job_id)
    cli.notice(f"Retrying {', '.join(steps)}." if steps else f"Job {job_id} has no step to retry.")
    if no_wait:
        cli.emit_submitted(job_id)
    else:
        wait(cli, job_id)


@commands.command("cancel", "jobs cancel 3f9a1c20b7de")
def cancel(cli: Invocation, job_id: JobId) -> None:
    """Stop a job. What it has not confirmed stays in your files."""
    with cli.client.reaching_redis():
        cli.client.store.cancel(job_id)
        job = cli.client.store.record(job_id)
    if job.state != "cancelled":
        raise KnowqError(f"Job {job_id} has already ended ({job.state}).")
    cli.emit(_summary(job), [f"Cancelled {job_id}. `knowq jobs retry {job_id}` takes it up again."])


def _summary(job: JobRecord) -> dict[str, Any]:
    return {
        "job_id": job.id,
        "kind": job.request.kind,
        "project": job.request.project,
        "failed_steps": _failed_steps(job),
        **job.model_dump(
            mode="json", include={"state", "generation", "created", "finished", "error"}
        ),
    }


def _describe(job: JobRecord) -> Iterator[str]:
    yield f"{job.request.kind} job {job.id} in {job.request.project}"
    yield f"{_state(job)}; submitted {_clock(job)}; generation {job.generation}"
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
    if _failed_steps(job) and job.state != "running":
        yield f"\nRun the failed steps again with `knowq jobs retry {job.id}`."


def _failed_steps(job: JobRecord) -> list[str]:
    return [step.name for step in job.steps if step.state in ("failed", "dead")]


def _state(job: JobRecord) -> str:
    failed = len(_failed_steps(job))
    return f"done, {failed} failed" if failed and job.state == "done" else job.state


def _clock(job: JobRecord) -> str:
    return f"{job.created.astimezone():%Y-%m-%d %H:%M:%S}"
