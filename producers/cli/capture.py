"""`knowq save`, `amend`, `update`, `import` and `flush`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from knowq.capture.messages import describe, describe_save
from knowq.capture.mutation import PAYLOAD_LIMIT
from knowq.system.errors import KnowqError, UsageError
from knowq.text.decoding import decode
from producers.cli.command import (
    Commands,
    DryRun,
    Files,
    NoWait,
    Supersedes,
    Timeout,
    Vault,
)
from producers.cli.invocation import Invocation

commands = Commands()

ItemId = Annotated[str, typer.Argument(metavar="ID", help="The item's id.")]
Body = Annotated[str | None, typer.Option(help="The text; read from stdin if omitted.")]
Category = Annotated[str | None, typer.Option(help="Such as Decision, Convention or Pattern.")]
Key = Annotated[str | None, typer.Option(help="The Idempotency Key; a repeat changes nothing.")]
AllowSecret = Annotated[
    bool, typer.Option("--allow-secret", help="Save it even if it looks like a credential.")
]


@commands.command(
    "save",
    'save "Fares are whole cents" --category Decision --body "Round once, at display."',
    'save "Fares are mills" --supersedes 7e5f --file billing/ --body "Cents lost too much."',
    'save "Deploy runbook" < runbook.md',
)
def save(
    cli: Invocation,
    title: Annotated[str, typer.Argument(metavar="TITLE", help="The new item's title.")],
    body: Body = None,
    vault: Vault = None,
    category: Category = None,
    key: Key = None,
    file: Files = None,
    supersedes: Supersedes = None,
    allow_secret: AllowSecret = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Queue a new item, then flush.

    Save what needs a title and some explanation; for one line about the code, take a `note`.
    """
    saved = cli.knowq.save(
        title,
        _body(cli, body),
        files=file or (),
        supersedes=supersedes or (),
        vault=vault,
        category=category,
        key=key,
        allow_secret=allow_secret,
        no_wait=no_wait,
        timeout=timeout,
    )
    cli.emit_result(saved, describe_save, fetches_model=True)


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
    timeout: Timeout = None,
) -> None:
    """Queue a correction or an addition to an item, then flush."""
    saved = cli.knowq.amend(
        item_id,
        _body(cli, body),
        vault=vault,
        category=category,
        key=key,
        allow_secret=allow_secret,
        no_wait=no_wait,
        timeout=timeout,
    )
    cli.emit_result(saved, describe_save, fetches_model=True)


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
    timeout: Timeout = None,
) -> None:
    """Queue a replacement of an item's whole text, then flush."""
    saved = cli.knowq.update(
        item_id,
        _body(cli, body),
        title=title,
        vault=vault,
        category=category,
        key=key,
        allow_secret=allow_secret,
        no_wait=no_wait,
        timeout=timeout,
    )
    cli.emit_result(saved, describe_save, fetches_model=True)


@commands.command("import", "import notes/ runbook.md", "import vault-backup")
def import_files(
    cli: Invocation,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    vault: Vault = None,
    category: Annotated[str | None, typer.Option(help="For the files that name none.")] = None,
    allow_secret: AllowSecret = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Queue Markdown files as items, then flush. Restores an export."""
    imported = cli.knowq.import_(
        paths,
        vault=vault,
        category=category,
        allow_secret=allow_secret,
        no_wait=no_wait,
        timeout=timeout,
    )
    for each in imported.skipped:
        cli.notice(f"Skipped {each.path}: {each.cause}")
    cli.emit_result(imported, describe, fetches_model=True)


@commands.command("flush", "flush", "flush --dry-run")
def flush(
    cli: Invocation,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Drain knowz-pending.md into the vaults."""
    flushed = cli.knowq.flush(dry_run=dry_run, no_wait=no_wait, timeout=timeout)
    cli.emit_result(flushed, describe, fetches_model=True)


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
