"""`knowq doctor` and `flower`."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from producers.cli.command import Commands, whole_number
from producers.cli.invocation import Invocation

if TYPE_CHECKING:
    from producers.doctor.checks import Check

commands = Commands()


@commands.command("doctor", "doctor", "doctor --json")
def doctor(cli: Invocation) -> None:
    """Check the settings, Redis, workers, vaults, search, git and hooks, and say what to mend."""
    from producers.doctor.checks import examine

    checks = examine(cli.project)
    failures = sum(check.status == "failed" for check in checks)
    verdict = f"{counted(failures, 'check')} failed." if failures else "No check failed."
    cli.emit(
        {"ok": not failures, "checks": checks},
        [*_describe(checks), "", verdict],
        needs_attention=bool(failures),
    )


@commands.command("flower", "flower", "flower --port 8555")
def flower(
    cli: Invocation,
    port: Annotated[
        int, typer.Option(metavar="N", parser=whole_number(0, 65535), help="0 takes a free one.")
    ] = 5555,
    address: Annotated[
        str, typer.Option(help="Any but loopback needs FLOWER_BASIC_AUTH=USER:PASSWORD.")
    ] = "127.0.0.1",
) -> None:
    """Watch workers, queues and tasks in a browser, and serve Prometheus metrics."""
    if find_spec("flower") is None:
        raise KnowqError(
            "Flower is not installed.",
            "Install knowq with its `flower` extra: `make install` in its checkout does.",
        )
    from knowq.client.jobs import JobClient
    from producers.flower import logins_for, serve

    def announce(url: str) -> None:
        cli.emit({"url": url}, [f"Flower is at {url}, with `/metrics` below it. Ctrl-C stops it."])
        sys.stdout.flush()

    logins, client = logins_for(address), JobClient(cli.project.root)
    with client.reaching_redis():
        client.store.now()
    serve(client.redis_url, address, port, logins, on_listening=announce, on_refresh=client.keep_up)


def _describe(checks: list["Check"]) -> Iterator[str]:
    for check in checks:
        status = check.status.upper() if check.status == "failed" else check.status
        yield f"{status:8} {check.name:8} {check.detail}"
        if check.fix:
            yield f"{'':17} {check.fix}"
