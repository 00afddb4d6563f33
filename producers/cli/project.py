"""`knowq demo`, `init` and `run`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from knowq.api.setup import copy_example
from knowq.api.sweep import RunResult
from knowq.project.settings import load_settings
from producers.cli.command import Commands, NoWait, Timeout
from producers.cli.init_summary import describe_init
from producers.cli.invocation import NEEDS_ATTENTION, Invocation
from producers.cli.run_summary import describe, describe_demo, left_undone

commands = Commands()


@commands.command("demo", "demo", "demo ~/knowq-demo")
def demo(
    cli: Invocation,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder; default: a temporary one.")
    ] = None,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Copy an example project to a new folder and run all three jobs on it, offline."""
    example = cli.knowq_at(copy_example(folder and (cli.directory or Path()) / folder).root)
    if not (settings := load_settings(example.root)).redis_url:
        from knowq.client.stack import ensure_running

        ensure_running(settings)  # There is work for certain, so the workers can load meanwhile.
    # Named here, so that the user's own KNOWQ_SEARCH cannot take the demo to the web.
    result = example.run(search="folder:library", no_wait=no_wait, timeout=timeout)
    _emit_run(cli, result, describe_demo, no_wait)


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
    _emit_run(cli, result, describe, no_wait)
    for _, ended in result.results[:1]:
        cli.fetch_model_after(ended)


def _emit_run(
    cli: Invocation,
    result: RunResult,
    in_words: Callable[[RunResult], Iterable[str]],
    no_wait: bool,
) -> None:
    if no_wait:
        for line in left_undone(result):
            cli.notice(line)
        cli.emit_submitted(*result.job_ids)
        cli.exit_status = NEEDS_ATTENTION if result.errors else 0
    else:
        cli.emit(result, in_words(result), needs_attention=result.needs_attention)
