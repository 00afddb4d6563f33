"""`knowq note` and `knowq digest`."""

from typing import Annotated

import typer

from knowq.digest.messages import TRIGGERS, describe
from producers.cli.command import (
    Commands,
    DryRun,
    Files,
    NoWait,
    Supersedes,
    Timeout,
)
from producers.cli.invocation import Invocation

commands = Commands()


@commands.command(
    "note",
    'note decision "Retries stop after five attempts" --file sync/backoff.go',
    'note constraint "Tags are immutable" --detail "Mirrors cache them." --source "user dialogue"',
)
def note(
    cli: Invocation,
    type: Annotated[
        str,
        typer.Argument(
            metavar="TYPE",
            help="decision, constraint, architecture, external, workaround, or your own word.",
        ),
    ],
    summary: Annotated[str, typer.Argument(metavar="SUMMARY", help="The note, in one line.")],
    detail: Annotated[str | None, typer.Option(help="The reason or the background.")] = None,
    file: Files = None,
    source: Annotated[
        str | None,
        typer.Option(help='Sets the confidence: "user dialogue", "code analysis" or "guess".'),
    ] = None,
    supersedes: Supersedes = None,
) -> None:
    """Add a note to the buffer, where it waits for the next digest.

    A note is one line about the code; `save` what needs a title and some explanation.
    """
    noted = cli.knowq.note(
        type, summary, detail=detail, files=file or (), source=source, supersedes=supersedes or ()
    )
    cli.notice(*noted.warnings)
    shown = noted.buffer.relative_to(cli.knowq.root)
    lines = [f"The note is saved on disk in {shown}, for the next digest."]
    cli.emit(noted, [*lines, *(f"It supersedes {each}." for each in noted.supersedes)])


@commands.command("digest", "digest", "digest --dry-run", "digest --if-due", "digest --amend")
def digest(
    cli: Invocation,
    trigger: Annotated[
        str, typer.Option(help=f"What prompted it: {', '.join(TRIGGERS)}.")
    ] = "manual",
    if_due: Annotated[
        bool, typer.Option("--if-due", help="Only if enough notes wait, or have waited long.")
    ] = False,
    amend: Annotated[
        bool, typer.Option("--amend", help="Add the increment to the last commit, if that is safe.")
    ] = False,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Move the buffered notes into today's increment, and stage it."""
    digested = cli.knowq.digest(
        trigger=trigger,
        if_due=if_due,
        amend=amend,
        dry_run=dry_run,
        no_wait=no_wait,
        timeout=timeout,
    )
    is_typed = trigger == "manual" and not (if_due or dry_run)  # Any other may be a hook's.
    cli.emit_result(digested, describe, fetches_model=is_typed and bool(digested.entries))
