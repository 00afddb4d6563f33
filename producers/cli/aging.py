"""`knowq check`, `verify` and `brief`."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Annotated

import typer

from knowq.aging.messages import Checked, CheckResult, Stale, Touched
from knowq.text.credentials import redact
from knowq.text.decoding import counted
from producers.cli.command import (
    Commands,
    RecordId,
)
from producers.cli.invocation import Invocation

commands = Commands()

_MOST_FILES = 5
_MOST_CHARACTERS = 10_000  # For each list: GitHub refuses a comment of over 65,536.
_MOST_REMARKS = _MOST_CONFLICTS = 10
_ADVICE = (
    "If one still holds, run `knowq verify ID`. "
    "If not, record what holds now with `knowq note` or `knowq save`, and `--supersedes ID`.",
    "To retire a record, supersede it before you delete it, so that the team learns why.",
    "`knowq review choose ID` makes one side of a conflict supersede the other. "
    "If both hold, run `knowq review dismiss CONFLICT`.",
)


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
    lines = _as_markdown(result) if markdown else _as_text(result)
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


def _as_text(result: CheckResult) -> Iterator[str]:
    for heading, records in _sections(result):
        yield f"{heading}:"
        for each in records:
            yield f"  {each.category or 'Item'}: {each.title}{_remark(each)}"
            yield from [f"    {', '.join(_files(each))}"] * bool(each.files)
            yield f"    {', '.join(filter(None, [each.id, each.date]))}"
        yield ""
    yield from result.problems
    yield _advice(result) or _nothing(result)


def _as_markdown(result: CheckResult) -> Iterator[str]:
    yield "## Knowledge to check\n"
    for heading, records in _sections(result):
        yield f"### {_text(heading)}\n"
        room = _MOST_CHARACTERS
        for number, each in enumerate(records):
            if (room := room - len(entry := _entry(each))) < 0:
                yield f"- And {len(records) - number:,} more, which `knowq check` lists."
                break
            yield entry
        yield ""
    for remarks in (result.problems, result.warnings):
        yield from (f"> {_text(each[:600])}\n" for each in remarks[:_MOST_REMARKS])
    yield _advice(result) or _text(_nothing(result))


def _sections(result: CheckResult) -> Iterator[tuple[str, Sequence[Checked]]]:
    if result.touched:
        count = counted(len(result.touched), "record")
        yield f"{count} on files that differ from {result.base}", result.touched
    if result.stale:
        yield f"{counted(len(result.stale), 'record')} whose files are gone", result.stale
    if result.removed:
        yield f"{counted(len(result.removed), 'record')} that this branch deletes", result.removed
    for conflict in result.conflicts[:_MOST_CONFLICTS]:
        yield f"Conflict {conflict.id}, of two records that may disagree", conflict.sides


def _advice(result: CheckResult) -> str:
    more = len(result.conflicts[_MOST_CONFLICTS:])
    applies = (more, result.touched or result.stale, result.removed, result.conflicts)
    texts = (f"`knowq review` lists {counted(more, 'more conflict')}.", *_ADVICE)
    return "\n\n".join(compress(texts, applies))


def _nothing(result: CheckResult) -> str:
    touched = f"No record names a file that differs from {result.base}. " if result.base else ""
    return f"{touched}No record has lost its files."


def _entry(record: Checked) -> str:
    facts = ", ".join(filter(None, [_code(record.id), record.date]))
    said = record.snippet.removeprefix(record.title).lstrip(": ")
    category = _text(record.category or "Item")
    lines = [
        f"- **{category}:** {_text(record.title)}{_remark(record)} ({facts})",
        *([_text(said)] if said else []),
        *filter(None, [", ".join(map(_code, _files(record)))]),
    ]
    return "\\\n  ".join(lines)


def _files(record: Checked) -> list[str]:
    files = record.changed if isinstance(record, Touched) else record.files
    return [*files[:_MOST_FILES], *["…"] * (len(files) > _MOST_FILES)]


def _remark(record: Checked) -> str:
    if isinstance(record, Stale) and record.unsure:
        return " (or renamed long ago)"
    return " (verified on this branch)" if isinstance(record, Touched) and record.verified else ""


def _text(text: str) -> str:
    """It can neither format anything, nor link, nor notify a person or an issue."""
    plain = re.sub(r"([\\`*_\[\]~|$])", r"\\\1", " ".join(redact(text).split()))
    plain = re.sub(r"^(\d*)([-+#=.)])", r"\1\\\2", plain.replace("&", "&amp;"))
    plain = plain.replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(@(?=\w)|#(?=\d)|:(?=//)|\bwww(?=\.))", r"\1&#8203;", plain)


def _code(text: str) -> str:
    line = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"
