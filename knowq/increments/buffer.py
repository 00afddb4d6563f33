"""Split the buffer into entries. Every line is the header, a lock marker or part of an entry."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from knowq.increments.entry import HEAD_START, Entry, has_content, indent_of
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.text.credentials import find_credential
from knowq.text.decoding import MB, first_unreadable, to_lf

LIMIT = 50 * MB

_LOCK = re.compile(r"^\ufeff?\[LOCKED(?::[^\]\n]{0,200})?\][ \t]*+\n?", re.MULTILINE)
_QUOTE = r"(?:\n\s*+>.*+)"
# The header is cleared without a copy, so a heading that only mentions a buffer must not pass:
# it has to name the file as one, or be followed by both quoted lines.
_HEADER = re.compile(
    r"\s*+#[^\n]{0,40}?(?:buffer|缓冲)"
    rf"(?:[^\n]{{0,200}}+{_QUOTE}{{2}}|[ \t区]*+(?:[—–:：(（-][^\n]{{0,200}})?${_QUOTE}?)\s*?"
    r"(?:\n(?:[ \t]*+\n)*+|\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_FENCE = r"(?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)"
_HEAD_OR_FENCE = re.compile(
    rf"^\ufeff?(?P<indent>[ \t]*+)(?:{_FENCE}(?P<info>.*)|{HEAD_START})", re.MULTILINE
)
_CLOSING_FENCE = re.compile(r"^ {0,3}(`{3,}+|~{3,}+)[ \t]*+$", re.MULTILINE)
_RECORD_START = re.compile(rf"^ {{0,3}}{HEAD_START}", re.MULTILINE)


class EntryEnd(NamedTuple):
    """Where an entry ended when it was digested, in case its writer adds to it afterwards."""

    length: int
    checksum: str

    @classmethod
    def after(cls, text: str) -> "EntryEnd":
        return cls(len(text), hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest())


class Hold(NamedTuple):
    entry: Entry
    credential: str | None
    """Its kind; None if the entry is held for its encoding."""


class Buffer(NamedTuple):
    header: str
    entries: list[Entry]
    locked: bool

    def sorted_out(self) -> tuple[list[Entry], list[Hold]]:
        """The entries that may be digested, and those that must stay."""
        whole = "".join(entry.text for entry in self.entries)
        if not find_credential(whole) and first_unreadable(whole) is None:
            return self.entries, []
        ready, held = [], []
        for entry in self.entries:
            credential = find_credential(entry.text)
            if credential or first_unreadable(entry.text) is not None:
                held.append(Hold(entry, credential))
            else:
                ready.append(entry)
        return ready, held

    def parted_at(self, entry_ends: Iterable[EntryEnd], done: Container[str]) -> "Buffer":
        """Lines that were added to an entry after it was digested become a note of their own."""
        entries = self.entries
        for end in entry_ends:
            entries = [part for entry in entries for part in _parted(entry, end, done)]
        return self._replace(entries=entries)

    def without(self, ids: Container[str]) -> str:
        """The text that is left when these entries and the lock marker are gone."""
        kept = "".join(entry.text for entry in self.entries if entry.id not in ids)
        return self.header + kept if kept or not self.entries else ""


def outbox_of(project: Project) -> Outbox:
    return Outbox(project, project.buffer_file, LIMIT, _RECORD_START)


def parse(text: str) -> Buffer:
    text, locks = _LOCK.subn("", to_lf(text))
    found = _HEADER.match(text)
    header = found[0] if found else ""
    first_line = locks + header.count("\n") + 1
    return Buffer(header, list(_entries(text, len(header), first_line)), locks > 0)


def _entries(text: str, begin: int, line: int) -> Iterator[Entry]:
    starts = [begin, *_head_offsets(text, begin), len(text)]
    for index in range(len(starts) - 1):
        piece = text[starts[index] : starts[index + 1]]
        if index > 0 or has_content(piece):
            yield Entry.of(piece, line, has_head=index > 0)
        line += piece.count("\n")


def _head_offsets(text: str, begin: int) -> Iterator[int]:
    """A look-alike in a code fence, or nested under another entry, starts nothing."""
    last_closed = {found[1]: found.start() for found in _CLOSING_FENCE.finditer(text)}
    fence, fence_indent = "", 0
    deepest: int | None = None
    for mark in _HEAD_OR_FENCE.finditer(text, begin):
        indent = indent_of(mark["indent"])
        if marker := mark["fence"]:
            if fence:
                fence = "" if marker.startswith(fence) and not mark["info"].strip() else fence
            elif indent or last_closed.get(marker, 0) > mark.start():
                fence, fence_indent = marker, indent
        # A fence that was never closed must not swallow the entries that follow.
        elif (not fence or indent < fence_indent) and (deepest is None or indent <= deepest):
            fence, deepest = "", max(indent, 3)
            yield mark.start()


def _parted(entry: Entry, end: EntryEnd, done: Container[str]) -> tuple[Entry, ...]:
    if entry.id in done or len(entry.text) <= end.length:
        return (entry,)
    before, added = entry.text[: end.length], entry.text[end.length :]
    if EntryEnd.after(before) == end:
        digested = Entry.of(before, entry.line, has_head=_starts_with_head(before))
        if digested.id in done:
            return digested, Entry.of(added, entry.line + before.count("\n"), has_head=False)
    return (entry,)


def _starts_with_head(text: str) -> bool:
    mark = _HEAD_OR_FENCE.match(text)
    return mark is not None and not mark["fence"]
