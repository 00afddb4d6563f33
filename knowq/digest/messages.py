"""The digest job's arguments and result. The text of notes stays out of them."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from knowq.jobs.messages import JobResult, Message, tally

TRIGGERS = ("manual", "auto-dialogue", "post-commit", "session-end")
MOST_LISTED = 100  # Of files, types or held entries: a result lives in Redis, so it stays small.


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
