"""`knowq up`, `down`, `status`, `worker`, `doctor` and `flower`."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from knowq.client import stack as embedded
from knowq.client.jobs import JobClient
from knowq.client.status import StackStatus, Waiting, await_workers
from knowq.jobs import kinds
from knowq.project.settings import load_settings
from knowq.system.errors import KnowqError, UsageError
from knowq.text.decoding import counted
from producers.cli.command import (
    Commands,
    Port,
    whole_number,
)
from producers.cli.invocation import Invocation

if TYPE_CHECKING:
    from producers.doctor.checks import Check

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
            help=f"{', '.join(kinds.queue_names())}. Default: all.",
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
    if unknown := sorted(set(queues) - set(kinds.queue_names())):
        raise UsageError(
            f"There is no queue called {unknown[0]!r}.", f"Use {', '.join(kinds.queue_names())}."
        )
    embedded.become_supervisor(load_settings(cli.project.root), queues, concurrency)


@commands.command("doctor", "doctor", "doctor --json")
def doctor(cli: Invocation) -> None:
    """Check the settings, Redis, workers, vaults, search, git and hooks, and say what to mend."""
    from producers.doctor.checks import examine

    checks = examine(cli.project)
    failures = sum(check.status == "failed" for check in checks)
    verdict = f"{counted(failures, 'check')} failed." if failures else "No check failed."
    cli.emit(
        {"ok": not failures, "checks": checks},
        [*_describe_checks(checks), "", verdict],
        needs_attention=bool(failures),
    )


@commands.command("flower", "flower", "flower --port 8555")
def flower(
    cli: Invocation,
    port: Port = 5555,
    address: Annotated[
        str, typer.Option(help="Any but loopback needs FLOWER_BASIC_AUTH=USER:PASSWORD.")
    ] = "127.0.0.1",
) -> None:
    """Watch workers, queues and tasks in a browser, and serve Prometheus metrics."""
    if find_spec("flower") is None:
        raise KnowqError(
            "Flower is not installed.",
            "Install knowq with its `flower` extra, as `make install` does. With pipx, run "
            "`pipx inject knowq flower`; with uv, add `--with flower` to `uv tool install`.",
        )
    from producers.flower import logins_for, serve

    def announce(url: str) -> None:
        cli.emit({"url": url}, [f"Flower is at {url}, with `/metrics` below it. Ctrl-C stops it."])
        sys.stdout.flush()

    logins, client = logins_for(address), JobClient(cli.project.root)
    with client.reaching_redis():
        client.store.now()
    serve(client.redis_url, address, port, logins, on_listening=announce, on_refresh=client.keep_up)


def _describe_checks(checks: list["Check"]) -> Iterator[str]:
    for check in checks:
        status = check.status.upper() if check.status == "failed" else check.status
        yield f"{status:8} {check.name:8} {check.detail}"
        if check.fix:
            yield f"{'':17} {check.fix}"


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
