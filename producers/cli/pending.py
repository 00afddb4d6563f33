"""`knowq pending`: what waits in the queue and why, and how to settle it."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from knowq.capture.messages import Pending, describe, describe_remaining
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from producers.cli.command import (
    Commands,
    NoWait,
    Timeout,
)
from producers.cli.invocation import Invocation

commands = Commands("pending", "List the waiting blocks and why they wait, or settle one.")


@commands.command("list", "pending", default=True)
def list_pending(cli: Invocation) -> None:
    """List the waiting blocks and why they wait."""
    pending = cli.knowq.pending()
    cli.emit(pending, _describe(pending))


@commands.command(
    "resolve",
    'pending resolve KEY --vault "Deck Software"',
    "pending resolve KEY --rekey",
    "pending resolve code:OUTCOME_UNKNOWN --send",
    "pending resolve line:42 --discard",
)
def resolve(
    cli: Invocation,
    keys: Annotated[
        list[str],
        typer.Argument(metavar="KEY...", help="Keys; or line:N for one block, code:CODE for many."),
    ],
    vault: Annotated[str | None, typer.Option(help="Send it to this vault instead.")] = None,
    update: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Replace this item's text instead of adding one."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="Save it under this title instead.")] = None,
    rekey: Annotated[
        bool, typer.Option("--rekey", help="Give colliding blocks keys of their own.")
    ] = False,
    send: Annotated[
        bool, typer.Option("--send", help="Send it once despite the doubt, even as a second item.")
    ] = False,
    done: Annotated[bool, typer.Option("--done", help="It is in the vault already.")] = False,
    supersede: Annotated[
        bool, typer.Option("--supersede", help="Keep it, but never send it.")
    ] = False,
    reason: Annotated[str, typer.Option(help="Why it is superseded.", show_default=False)] = "",
    discard: Annotated[
        bool, typer.Option("--discard", help="Delete it, after confirmation.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Settle held blocks. Those that can then be sent are flushed."""
    settled = cli.knowq.resolve(
        keys,
        vault=vault,
        update=update,
        title=title,
        rekey=rekey,
        send=send,
        done=done,
        supersede=supersede,
        reason=reason,
        discard=discard,
        confirm=None if yes else partial(_confirm_discard, cli),
        no_wait=no_wait,
        timeout=timeout,
    )
    if supersede or discard:
        verb, blocks = (
            ("superseded", settled.superseded) if supersede else ("discarded", settled.discarded)
        )
        cli.emit({verb: blocks}, [f"{verb.capitalize()} {counted(blocks, 'block')}."])
    else:
        cli.emit_result(settled, describe)


def _describe(pending: Pending) -> Iterator[str]:
    if pending.ready or pending.remaining:
        yield f"{len(pending.ready):,} ready for the next flush, {len(pending.remaining):,} held."
    else:
        yield "Nothing waits."
    yield from (f"  {each.key}  {each.title}" for each in pending.ready)
    yield from describe_remaining(pending.remaining)
    yield from pending.warnings


def _confirm_discard(cli: Invocation, places: list[str]) -> bool:
    if not sys.stdin.isatty():
        raise KnowqError("Discarding deletes the text for good.", "Confirm it with --yes.")
    for place in places:
        cli.notice(place)
    return typer.confirm("Delete for good?", err=True)
