"""The digest job's arguments, and its result in fields and in words. Neither has a note's text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from knowq.jobs.messages import JobResult, Message, tally
from knowq.text.decoding import counted

TRIGGERS = ("manual", "auto-dialogue", "post-commit", "session-end")
MOST_LISTED = 100  # Of files, types or held entries: a result lives in Redis, so it stays small.

_MOST_FILES = 8
_NOUNS = {"ARCHITECTURE": "architecture note", "EXTERNAL": "external dependency"}
_PLURALS = {"EXTERNAL": "external dependencies"}


class Noted(Message):
    buffer: Path
    id: str
    supersedes: list[str] = []
    warnings: list[str] = []


class DigestArguments(Message):
    """All that depends on the caller, whose environment a worker does not share."""

    author: str = "unknown"
    utc_offset: int = 0
    """In seconds. The time itself would keep equal requests from joining."""
    trigger: str = "manual"
    if_due: bool = False
    dry_run: bool = False
    labels: Literal["zh", "en"] = "zh"
    stage: bool = True
    amend: bool = False
    commit: str | None = Field(None, pattern=r"^[0-9a-f]{4,64}$")


class Claim(Message):
    is_due: bool = True
    last_entry: str | None = None
    """The id of the buffer's last entry, if its writer was seen to have finished it."""


class Held(Message):
    line: int
    reason: Literal["secret", "unreadable"]
    detail: str


class NotStaged(Message):
    path: str
    reason: str


class DigestResult(JobResult):
    increment: Path | None = None
    entries: int = 0
    appended: bool = False
    """Whether the increment was there before."""
    types: dict[str, int] = {}
    confidence: str | None = None
    affected_files: tuple[str, ...] = ()
    repeats: int = 0
    """Entries that were cleared because an increment has them already."""
    held: tuple[Held, ...] = ()
    staged: tuple[str, ...] = ()
    untracked: tuple[str, ...] = ()
    """The scratch files whose removal from git it has staged."""
    not_staged: tuple[NotStaged, ...] = ()
    amended: str | None = None
    """The commit that replaced the triggering one."""
    not_amended: str | None = None
    due: bool = True
    dry_run: bool = False

    @property
    def tally(self) -> str:
        return tally({"digested": self.entries, "repeated": self.repeats, "held": len(self.held)})

    @property
    def needs_attention(self) -> bool:
        return self.due and bool(self.held)


def describe(result: DigestResult) -> Iterator[str]:
    yield from _increment(result)
    cleared = "would be cleared" if result.dry_run else "cleared"
    if result.repeats:
        yield f"{counted(result.repeats, 'repeated note')} {cleared}, not written twice."
    if result.untracked:
        yield (
            f"Staged the removal of {' and '.join(result.untracked)} from git, where a merge could "
            "tear notes. Commit that; the files stay on disk."
        )
    by_reason: dict[str, list[str]] = {}
    for each in result.not_staged:
        by_reason.setdefault(each.reason, []).append(each.path)
    for reason, paths in by_reason.items():
        yield f"Not staged, because {reason}: {', '.join(paths)}"
    if result.amended:
        yield f"Amended the last commit, which is now {result.amended[:12]}."
    if result.not_amended:
        yield f"Not amended: {result.not_amended}."
    yield from map(_warning, result.held)


def _increment(result: DigestResult) -> Iterator[str]:
    if result.increment is None:
        return
    verb = "extended" if result.appended else "written"
    path = "/".join(result.increment.parts[-3:])
    yield f"+ 1 increment {'would be ' if result.dry_run else ''}{verb} → {path}"
    yield "  - " + ", ".join(
        counted(count, _NOUNS.get(name, name.lower()), _PLURALS.get(name, ""))
        for name, count in result.types.items()
    )
    yield f"  - confidence: {result.confidence}, status: unverified"
    more = " and more" if len(result.affected_files) > _MOST_FILES else ""
    yield f"  - affected files: {', '.join(result.affected_files[:_MOST_FILES])}{more}"


def _warning(held: Held) -> str:
    where = f"Warning: the note at .ai-context/buffer.md, line {held.line}, stays in the buffer"
    if held.reason == "secret":
        return f"{where}: it holds a likely credential ({held.detail}). Remove that, then digest."
    return f"{where}: it is {held.detail}. Save the file as UTF-8, then digest."
