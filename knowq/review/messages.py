"""What `review` and its subcommands answer."""

from typing import Literal

from knowq.aging.messages import Checked, Warned
from knowq.jobs.messages import Message


class Entry(Message):
    id: str
    """Of a held block, it is what `pending resolve` takes."""
    kind: Literal["proposal", "conflict", "stale", "held"]
    title: str
    records: list[str] = []
    """The ids of both sides of a conflict, of a stale record, or of the item to be updated."""
    sides: list[Checked] = []
    """The records of a conflict or a stale entry, with their opening words."""
    content: str = ""
    """Of a proposal or of what is held. Credentials are masked."""
    category: str = ""
    origin: str = ""
    """The memory's file, or the block's file and line."""
    code: str = ""
    detail: str = ""
    """Why it is held."""
    fix: str
    """What a person can do about it."""


class Review(Warned):
    entries: list[Entry]


class Settled(Message):
    id: str
    title: str
    outcome: str
    """In a word or two, such as `created`, `updated`, `held`, `dismissed` or `both hold`."""
    records: list[str] = []
    """The item that it became, or the records that the verdict is on."""
    vault: str = ""


class Answered(Message):
    settled: list[Settled]
    warnings: list[str] = []

    @property
    def needs_attention(self) -> bool:
        return any(each.outcome == "held" for each in self.settled)
