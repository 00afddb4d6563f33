"""`knowq up`, `down`, `status` and `worker`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from knowq.client import stack as embedded
from knowq.client.backlog import Waiting
from knowq.client.jobs import JobClient
from knowq.client.status import StackStatus, await_workers
from knowq.jobs import kinds
from knowq.project.settings import load_settings
from knowq.system.errors import UsageError
from knowq.text.decoding import counted
from producers.cli.command import Commands, whole_number
from producers.cli.invocation import Invocation

commands = Commands()


@commands.command("up", "up")
def up(cli: Invocation) -> None:
    """Start the embedded stack now. Other commands do so when they need it."""
    client = JobClient(cli.project.root)
    with client.reaching_redis():
        client.store.now()
        found = await_workers(client.settings)
    cli.emit(found, _describe(found))


@commands.command("down", "down")
def down(cli: Invocation) -> None:
    """Stop the embedded stack. Unfinished jobs resume when it next starts."""
    stopped = embedded.stop()
    cli.emit(
        {"stopped": stopped}, ["Stopped." if stopped else "The embedded stack is not running."]
    )


@commands.command("status", "status", "status --json")
def status(cli: Invocation) -> None:
    """Show the stack, the queue depths, and what has waited longest in this project."""
    found = cli.knowq.status()
    lines = [*_describe(found), *_describe_waiting(found.oldest_waiting)]
    if found.missing:
        texts = counted(found.missing, "accepted text")
        lines.append(f"Missing  {texts}, in no checkout, commit or vault. See `knowq restore`.")
    cli.emit(found, lines)


@commands.command("worker", "worker", "worker --queue curate --concurrency 16")
def worker(
    cli: Invocation,
    queue: Annotated[
        list[str] | None,
        typer.Option(
            "--queue",
            "--queues",
            "-Q",
            metavar="NAME",
            help=f"{', '.join(kinds.queues())}. Default: all.",
        ),
    ] = None,
    concurrency: Annotated[
        int | None,
        typer.Option(
            metavar="N", parser=whole_number(), help="Slots in each pool. Default: 3 to 8."
        ),
    ] = None,
) -> None:
    """Serve KNOWQ_REDIS_URL in the foreground. Without it, run the embedded stack here."""
    queues = [name.strip() for names in queue or () for name in names.split(",")]
    if unknown := sorted(set(queues) - set(kinds.queues())):
        raise UsageError(
            f"There is no queue called {unknown[0]!r}.", f"Use {', '.join(kinds.queues())}."
        )
    embedded.become_supervisor(load_settings(cli.project.root), queues, concurrency)


def _describe(found: StackStatus) -> Iterator[str]:
    if not found.running:
        yield "The embedded stack is not running. It starts with the next job, or with `knowq up`."
        return
    where = f"embedded, pid {found.redis.pid}" if found.embedded else "KNOWQ_REDIS_URL"
    yield f"Redis    {found.redis.url} ({where})"
    for each in found.workers:
        yield f"Worker   {each.name}: {counted(each.slots, 'slot')}, version {each.version}"
    if found.unserved_queues:
        yield f"No worker serves {', '.join(found.unserved_queues)}. Start one with `knowq worker`."
    yield "Queues   " + ", ".join(f"{name} {depth}" for name, depth in found.queues.items())
    yield f"Jobs     {found.open_jobs} running"


def _describe_waiting(oldest: Waiting | None) -> Iterator[str]:
    if oldest is None:
        yield "Nothing waits in this project."
        return
    yield f"Oldest   {oldest.what}, since {oldest.since.astimezone():%Y-%m-%d %H:%M}"
    yield f"         {oldest.why} {oldest.fix}"
