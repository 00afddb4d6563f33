"""`knowq review`: by id, or one entry after another at a terminal."""

import sys
from collections.abc import Callable, Iterator
from textwrap import indent, shorten
from typing import Annotated

import typer

from knowq.review.messages import Answered, Entry, Review
from knowq.system.errors import KnowqError
from producers.cli.command import Commands, Files, Timeout, Vault
from producers.cli.invocation import Invocation

commands = Commands("review", "Go through what waits for a person, or settle it by id.")

_Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="As `review list` shows them.")]


@commands.command("ask", "review", default=True)
def ask(cli: Invocation) -> None:
    """Ask about each entry in turn. Without a terminal, list them."""
    review = cli.knowq.review()
    if cli.as_json or not (review.entries and sys.stdin.isatty() and sys.stdout.isatty()):
        cli.emit(review, _listed(review), needs_attention=review.lacks_a_vault)
        return
    cli.notice(*review.warnings)
    superseded: set[str] = set()
    for number, entry in enumerate(review.entries, 1):
        if entry.kind != "proposal" and superseded & set(entry.records):
            continue
        heading = f"\n{number} of {len(review.entries)}, {_kind(entry)}: {entry.title}"
        cli.emit(None, [heading, *_details(entry, entry.content)])
        actions = dict(_actions(cli, entry))
        if not actions or entry.kind in ("stale", "held"):
            cli.emit(None, [f"  {entry.fix}"])
        if (key := _key([*actions, "skip", "quit"])) == "quit":
            return
        try:
            answered = actions[key]() if key in actions else None
        except KnowqError as error:
            cli.fail(error, 1)
            continue
        if answered:
            _emit(cli, answered)
            done = (each for each in answered.settled if each.outcome == "supersedes")
            superseded.update(rival for each in done for rival in each.records)


@commands.command("list", "review list")
def list_entries(cli: Invocation) -> None:
    """List the proposals, conflicts, stale records and held blocks."""
    review = cli.knowq.review()
    cli.emit(review, _listed(review), needs_attention=review.lacks_a_vault)


@commands.command("accept", "review accept 5be07c1d", "review accept 5be07c1d --file db/")
def accept(
    cli: Invocation,
    ids: _Ids,
    title: Annotated[str | None, typer.Option(help="Save it under this title.")] = None,
    body: Annotated[str | None, typer.Option(help="Save this text in its place.")] = None,
    category: Annotated[str | None, typer.Option(help="Such as Decision.")] = None,
    vault: Vault = None,
    file: Files = None,
    timeout: Timeout = None,
) -> None:
    """Save proposals to a vault."""
    answered = cli.knowq.accept(
        ids,
        title=title,
        body=body,
        category=category,
        vault=vault,
        files=file or (),
        timeout=timeout,
    )
    _emit(cli, answered)


@commands.command("dismiss", "review dismiss 5be07c1d")
def dismiss(cli: Invocation, ids: _Ids) -> None:
    """Drop a proposal for good, or say that a stale record or both sides of a conflict hold."""
    _emit(cli, cli.knowq.dismiss(ids))


@commands.command("choose", "review choose 7e5f0000")
def choose(
    cli: Invocation,
    record: Annotated[str, typer.Argument(metavar="RECORD", help="The id of the one that holds.")],
) -> None:
    """Make a record supersede those that contest it."""
    _emit(cli, cli.knowq.choose(record))


def _actions(cli: Invocation, entry: Entry) -> Iterator[tuple[str, Callable[[], Answered | None]]]:
    """By their names, whose first letters differ."""
    knowq = cli.knowq
    if entry.kind == "proposal":
        yield "accept", lambda: knowq.accept(entry.id)
        yield "edit and accept", lambda: _edited(cli, entry)
        yield "dismiss", lambda: knowq.dismiss(entry.id)
    elif entry.kind == "conflict":
        yield "1 holds", lambda: knowq.choose(entry.records[0])
        yield "2 holds", lambda: knowq.choose(entry.records[1])
        yield "both hold", lambda: knowq.dismiss(entry.id)
    elif entry.kind == "stale":
        yield "verify", lambda: knowq.dismiss(entry.id)


def _key(names: list[str]) -> str:
    choices = {name[0]: name for name in names}
    question = ", ".join(f"[{name[0]}]{name[1:]}" for name in names)
    while (key := typer.prompt(question, default="s").strip().lower()[:1]) not in choices:
        pass
    return choices[key]


def _edited(cli: Invocation, entry: Entry) -> Answered | None:
    """The first line is the title. To leave the editor without saving skips the entry."""
    import click

    text = click.edit(f"{entry.title}\n\n{entry.content}\n", extension=".md")
    title, _, body = (text or "").strip().partition("\n")
    return cli.knowq.accept(entry.id, title=title, body=body.strip()) if body.strip() else None


def _listed(review: Review) -> Iterator[str]:
    for entry in review.entries:
        yield f"{entry.id}  {_kind(entry)}  {entry.title}"
        yield from _details(entry, shorten(entry.content[:1000], 200, placeholder="…"))
        if entry.kind != "proposal":
            yield f"  {entry.fix}"
    if any(each.kind == "proposal" for each in review.entries):
        yield "\n`knowq review accept ID…` saves proposals, and `dismiss ID…` drops them for good."
        yield "At a terminal, `knowq review` shows each in full and asks."
    if not review.entries:
        yield "Nothing waits for you."
    yield from review.warnings


def _kind(entry: Entry) -> str:
    is_update = entry.kind == "proposal" and entry.records
    return f"proposal to update {entry.records[0]}" if is_update else entry.kind


def _details(entry: Entry, content: str) -> Iterator[str]:
    for number, side in enumerate(entry.sides, 1):
        yield f"  {number}. {side.title} ({side.id}, {side.date or 'no date'})"
        yield indent(side.snippet, "     ")
    yield from (indent(each, "  ") for each in (content, entry.detail) if each)
    if entry.origin:
        yield f"  In {entry.origin}"


def _emit(cli: Invocation, answered: Answered) -> None:
    lines = [
        " ".join([each.title or each.id, "—", each.outcome, *each.records])
        + (f" in {each.vault}" if each.vault else "")
        for each in answered.settled
    ]
    cli.emit(answered, [*lines, *answered.warnings], needs_attention=answered.needs_attention)
