"""`knowq check`, `verify` and `brief`."""

from typing import Annotated

import typer

from producers.cli.check_report import as_markdown, as_text
from producers.cli.command import Commands
from producers.cli.invocation import Invocation
from producers.cli.options import (
    RecordId,
)

commands = Commands()


@commands.command("check", "check", "check --base main --strict", "check --base main --markdown")
def check(
    cli: Invocation,
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Compare with this. Default: the main branch."),
    ] = None,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Exit with status 3 if what this branch did needs a look."),
    ] = False,
    markdown: Annotated[
        bool,
        typer.Option(
            "--markdown", help="Print Markdown for a pull request, without private records."
        ),
    ] = False,
) -> None:
    """List the knowledge that this branch touches or deletes, and what is stale or contested."""
    result = cli.knowq.check(base=base, shared=markdown)
    cli.notice(*result.warnings)
    lines = as_markdown(result) if markdown else as_text(result)
    fails = result.lacks_a_vault or (strict and result.needs_attention)
    cli.emit(result, lines, needs_attention=fails)


@commands.command("verify", "verify 7e5f", "verify docs/adr/0004-dns.md")
def verify(
    cli: Invocation,
    record_id: RecordId,
) -> None:
    """Mark a record as still true, which clears its age."""
    done = cli.knowq.verify(record_id)
    lines = [
        f"Verified by {done.by}: {done.title}",
        "A note in .ai-context/buffer.md says so. To tell the team, `knowq digest` and commit.",
    ]
    cli.emit(done, lines)


@commands.command("brief", "brief")
def brief(cli: Invocation) -> None:
    """Print the standing constraints and the recent decisions, as an agent gets them."""
    result = cli.knowq.brief()
    cli.notice(*result.warnings)
    nothing = "Nothing is recorded yet. `knowq note` and `knowq save` record things."
    cli.emit(result, [result.text or nothing], needs_attention=result.lacks_a_vault)
