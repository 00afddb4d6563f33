"""`knowq restore` and `forget`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from knowq.restore.messages import Restored, Text
from producers.cli.command import (
    Commands,
    RecordId,
)
from producers.cli.invocation import Invocation

commands = Commands()


@commands.command("restore", "restore", "restore --all", "restore 5be07c1d --discard")
def restore(
    cli: Invocation,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID...]", help="As the list shows them.")
    ] = None,
    all: Annotated[bool, typer.Option("--all", help="Everything that is missing.")] = False,
    discard: Annotated[
        bool, typer.Option("--discard", help="Let it go for good, instead of bringing it back.")
    ] = False,
) -> None:
    """List the accepted text that is in no checkout, commit or vault, or bring it back."""
    result = cli.knowq.restore(ids or (), all=all, discard=discard)
    cli.emit(result, _describe(result), needs_attention=result.needs_attention)


@commands.command("forget", "forget 7e5f0000")
def forget(
    cli: Invocation,
    id: RecordId,
) -> None:
    """Erase a note, or an item of a local or folder vault, with knowq's copies of it."""
    erased = cli.knowq.forget(id)
    cli.emit(erased, [f"Forgot {erased.forgotten}: {erased.title}", *erased.warnings])


def _describe(result: Restored) -> Iterator[str]:
    yield from _listed("Restored:", result.restored)
    yield from _listed("Discarded:", result.discarded)
    if any(each.kind == "block" for each in result.restored):
        yield "The blocks wait in the queue. `knowq flush` sends them."
    yield from result.warnings
    yield from _listed("In no checkout, commit or vault:", result.missing)
    if result.missing:
        yield "`knowq restore ID…` or `--all` brings it back, and with `--discard` lets it go."
    elif not (result.restored or result.discarded):
        yield "Nothing is missing."


def _listed(heading: str, texts: Sequence[Text]) -> Iterator[str]:
    if texts:
        yield heading
    for each in texts:
        remark = " (seems to hold a credential)" if each.has_credential else ""
        yield f"  {each.id}  {each.kind:5}  {each.title}{remark}"
