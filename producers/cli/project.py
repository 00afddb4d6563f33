"""`knowq init` and `run`."""

from typing import Annotated

import typer

from producers.cli.command import Commands, NoWait, Timeout
from producers.cli.init_summary import describe_init
from producers.cli.invocation import Invocation
from producers.cli.run_summary import describe, emit_submitted_run

commands = Commands()


@commands.command("init", "init", "init --shared")
def init(
    cli: Invocation,
    shared: Annotated[
        bool,
        typer.Option("--shared", help="Move the vault to knowledge/, for git."),
    ] = False,
) -> None:
    """Give this project a vault and a place for notes. Keeps what exists."""
    outcome = cli.knowq.init(shared=shared)
    cli.emit(outcome, describe_init(cli.project, outcome))


@commands.command("run", "run", "run --web")
def run(
    cli: Invocation,
    web: Annotated[bool, typer.Option("--web", help="Also run plans that search the web.")] = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Flush, digest and curate whatever is waiting in this project."""
    result = cli.knowq.run(web=web, no_wait=no_wait, timeout=timeout)
    if no_wait:
        emit_submitted_run(cli, result)
    else:
        cli.emit(result, describe(result), needs_attention=result.needs_attention)
    for _, ended in result.results[:1]:
        cli.fetch_model_after(ended)
