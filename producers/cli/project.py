"""`knowq demo`, `init` and `run`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from knowq.api.setup import copy_example, initialise
from knowq.api.sweep import RunResult, Sweep
from producers.cli.command import Commands, NoWait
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
) -> None:
    """Copy an example project to a new folder and run all three jobs on it, offline."""
    cli.project = copy_example(folder and cli.here / folder)
    # Named here, so that the user's own KNOWQ_SEARCH cannot take the demo to the web.
    sweep = Sweep(cli.project, cli.settings, web=False, search=["folder:library"])
    _see_through(cli, sweep, describe_demo, no_wait)


@commands.command("init", "init")
def init(cli: Invocation) -> None:
    """Give this project a local vault and a place for notes. Keeps what exists."""
    outcome = initialise(cli.project)
    lines = [f"{verb.capitalize()} {path}" for verb, paths in outcome.items() for path in paths]
    vaults_file = cli.project.find_vaults_file() or cli.project.vaults_file
    lines += [
        "",
        f"Commit {vaults_file.name} and, once it has notes, .ai-context/.",
        "Add knowz-pending.md to .gitignore: it is your own outbox.",
        f"Local vaults live in {cli.project.state_dir}, which git does not track.",
        "",
        'Next: knowq save "A decision" --body "…", or knowq install claude',
    ]
    cli.emit(outcome, lines)


@commands.command("run", "run", "run --web")
def run(
    cli: Invocation,
    web: Annotated[bool, typer.Option("--web", help="Also run plans that search the web.")] = False,
    no_wait: NoWait = False,
) -> None:
    """Flush, digest and curate whatever is waiting in this project."""
    _see_through(cli, Sweep(cli.project, cli.settings, web=web), describe, no_wait)


def _see_through(
    cli: Invocation, sweep: Sweep, in_words: Callable[[RunResult], Iterable[str]], no_wait: bool
) -> None:
    sweep.submit(lambda request: cli.client.submit(request))
    if no_wait:
        for line in left_undone(sweep.result):
            cli.notice(line)
        cli.emit_submitted(*(job_id for _, job_id in sweep.jobs))
        cli.exit_status = NEEDS_ATTENTION if sweep.result.errors else 0
    else:
        result = sweep.collect(cli.wait)
        cli.emit(result, in_words(result), needs_attention=result.needs_attention)
