"""`knowq pending`: what waits in the queue and why, and how to settle it."""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Annotated

import typer

from knowq.capture import resolving
from knowq.capture.intake import flush_request
from knowq.capture.queue.files import Queue
from knowq.capture.summary import describe_remaining, remedy_for
from knowq.capture.survey import waiting_groups
from knowq.system.errors import KnowqError, UsageError
from knowq.text.decoding import counted
from knowq.vaults.library import Library
from producers.cli.command import Commands, NoWait
from producers.cli.invocation import Invocation

commands = Commands("pending", "List the waiting blocks and why they wait, or settle one.")


@commands.command("list", "pending", default=True)
def list_pending(cli: Invocation) -> None:
    """List the waiting blocks and why they wait."""
    groups = waiting_groups(cli.project)
    held = [group.remaining(hold) for group, hold in groups if hold]
    ready = [group.summary() for group, hold in groups if not hold]

    def lines() -> Iterator[str]:
        yield (
            f"{len(ready):,} ready for the next flush, {len(held):,} held."
            if groups
            else "Nothing waits."
        )
        yield from (f"  {each['key']}  {each['title']}" for each in ready)
        yield from describe_remaining(held)
        if not groups:  # A code fence may hide them all.
            yield from Queue(cli.project).read().warnings

    remaining = [each.model_dump() | {"fix": remedy_for(each)} for each in held]
    cli.emit({"ready": ready, "remaining": remaining}, lines())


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
    rekey: Annotated[
        bool, typer.Option("--rekey", help="Give colliding blocks keys of their own.")
    ] = False,
    send: Annotated[bool, typer.Option("--send", help="Send it once, despite the doubt.")] = False,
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
) -> None:
    """Settle held blocks. Those that can then be sent are flushed."""

    @cache
    def name_of(target: str) -> str:
        return Library(cli.project).resolve(target).name

    choices: list[tuple[object, resolving.Decision]] = [
        (vault, resolving.retarget(name_of(vault) if vault else "")),
        (rekey, resolving.rekey(name_of)),
        (send, resolving.send_anyway()),
        (done, resolving.mark_done),
        (supersede, resolving.supersede(reason)),
        (discard, resolving.discard),
    ]
    decisions = [decision for chosen, decision in choices if chosen]
    if len(decisions) != 1:
        raise UsageError(
            "Choose one of --vault, --rekey, --send, --done, --supersede and --discard."
        )
    selections = resolving.select(cli.project, keys)
    if discard and not yes:
        _confirm_discard(cli, selections)
    blocks, removed = resolving.settle(cli.project, selections, decisions[0])
    for place in removed:
        cli.notice(f"Removed {place}")
    if any(name.startswith(("line:", "legacy:")) for name in keys):
        cli.notice("Later blocks have new line numbers; `knowq pending` lists them.")
    if supersede or discard:
        verb = "superseded" if supersede else "discarded"
        cli.emit({verb: blocks}, [f"{verb.capitalize()} {counted(blocks, 'block')}."])
    else:
        cli.run_job(flush_request(cli.project), no_wait=no_wait)


def _confirm_discard(cli: Invocation, selections: list[resolving.Selection]) -> None:
    if not sys.stdin.isatty():
        raise KnowqError("Discarding deletes the text for good.", "Confirm it with --yes.")
    for selection in selections:
        for file, block in selection.places:
            cli.notice(selection.group.describe(file, block))
    if not typer.confirm("Delete for good?", err=True):
        raise KnowqError("Nothing was discarded.")
