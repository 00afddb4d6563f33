"""`knowq save`, `amend`, `update` and `flush`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from knowq.api.receipts import with_own_outcome
from knowq.capture.intake import flush_request, queue_change, queue_create
from knowq.capture.messages import FlushResult
from knowq.capture.mutation import PAYLOAD_LIMIT, Mutation
from knowq.capture.summary import describe
from knowq.system.errors import KnowqError, UsageError
from knowq.text.decoding import decode
from producers.cli.command import Commands, NoWait
from producers.cli.invocation import Invocation

commands = Commands()

ItemId = Annotated[str, typer.Argument(metavar="ID", help="The item's id.")]
Body = Annotated[str | None, typer.Option(help="The text; read from stdin if omitted.")]
Vault = Annotated[str | None, typer.Option(help="A vault's name or ID, or a routing token.")]
Category = Annotated[str | None, typer.Option(help="Such as Decision, Convention or Pattern.")]
Key = Annotated[str | None, typer.Option(help="The Idempotency Key; a repeat changes nothing.")]
AllowSecret = Annotated[
    bool, typer.Option("--allow-secret", help="Save it even if it looks like a credential.")
]


@commands.command(
    "save",
    'save "Fares are whole cents" --category Decision --body "Round once, at display."',
    'save "Deploy runbook" < runbook.md',
)
def save(
    cli: Invocation,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="The new item's title.")],
    body: Body = None,
    vault: Vault = None,
    category: Category = None,
    key: Key = None,
    allow_secret: AllowSecret = False,
    no_wait: NoWait = False,
) -> None:
    """Queue a new item, then flush."""
    text = _body(cli, body)
    queued = queue_create(
        cli.project, title, text, vault=vault, category=category, key=key, allow_secret=allow_secret
    )
    _flush_queued(cli, queued, no_wait)


@commands.command("amend", 'amend 7e5f0000-… --body "The cut-off is now 20 minutes."')
def amend(
    cli: Invocation,
    item_id: ItemId,
    body: Body = None,
    vault: Vault = None,
    category: Category = None,
    key: Key = None,
    allow_secret: AllowSecret = False,
    no_wait: NoWait = False,
) -> None:
    """Queue a correction or an addition to an item, then flush."""
    text = _body(cli, body)
    queued = queue_change(
        cli.project,
        "amend",
        item_id,
        text,
        vault=vault,
        category=category,
        key=key,
        allow_secret=allow_secret,
    )
    _flush_queued(cli, queued, no_wait)


@commands.command("update", "update 7e5f0000-… < runbook.md")
def update(
    cli: Invocation,
    item_id: ItemId,
    body: Body = None,
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    vault: Vault = None,
    category: Category = None,
    key: Key = None,
    allow_secret: AllowSecret = False,
    no_wait: NoWait = False,
) -> None:
    """Queue a replacement of an item's whole text, then flush."""
    text = _body(cli, body)
    queued = queue_change(
        cli.project,
        "update",
        item_id,
        text,
        title=title,
        vault=vault,
        category=category,
        key=key,
        allow_secret=allow_secret,
    )
    _flush_queued(cli, queued, no_wait)


@commands.command("flush", "flush", "flush --dry-run")
def flush(
    cli: Invocation,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen; change nothing.")
    ] = False,
    no_wait: NoWait = False,
) -> None:
    """Drain knowz-pending.md into the vaults."""
    if not dry_run:
        cli.run_job(flush_request(cli.project), no_wait=no_wait)
        return
    from knowq.capture import survey

    _report(cli, survey.dry_run(cli.project, cli.settings))


def _flush_queued(cli: Invocation, queued: Mutation, no_wait: bool) -> None:
    with cli.adding_to_errors(
        f"Your text is safe on disk, in {cli.project.queue_file}; `knowq flush` sends it."
    ):
        job_id = cli.client.submit(flush_request(cli.project))
        if no_wait:
            cli.emit_submitted(job_id)
        else:
            _report(cli, with_own_outcome(queued, cli.wait(job_id, FlushResult), cli.client))


def _report(cli: Invocation, result: FlushResult) -> None:
    cli.emit(result, describe(result), needs_attention=result.needs_attention)


def _body(cli: Invocation, given: str | None) -> str:
    if given is not None and given != "-":
        return given
    if sys.stdin is None:
        raise UsageError("There is no body.", "Pass it with --body or on stdin.")
    if sys.stdin.isatty():
        cli.notice("Type the text, then press Ctrl-D.")
    data = sys.stdin.buffer.read(2 * PAYLOAD_LIMIT + 4)  # UTF-16 takes up to twice the room.
    if len(data) == 2 * PAYLOAD_LIMIT + 4:
        raise KnowqError("The body is over the limit of 1 MB, so nothing was saved.", "Split it.")
    return decode(data, Path("stdin")).text
