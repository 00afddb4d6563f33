"""Split the buffer into entries. Every line is the header, a lock marker or part of an entry."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from knowq.increments.entry import HEAD_START, PLAIN_HEAD, UNTYPED, Entry, has_content, indent_of
from knowq.project.copies import Accepted, Format
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.text.credentials import find_credential
from knowq.text.decoding import MB, first_unreadable, to_lf

LIMIT = 50 * MB

# A marker is cleared without a copy, so `[LOCKED: table users]` or `[LOCKED] out` must not pass.
_LOCK = re.compile(
    r"^\ufeff?\[LOCKED(?:: ?[\w-]{0,40}(?: at [\dTZ :.+/-]{1,40})?\]|\](?=[ \t]*+(?:$|\[)))"
    r"[ \t]*+\n?",
    re.MULTILINE,
)
_QUOTE = r"(?:\n\s*+>.*+)"
# The header is cleared without a copy, so a heading that only mentions a buffer must not pass:
# it starts by naming the file, and has only a subtitle or is followed by both quoted lines.
_HEADER = re.compile(
    r"\s*+#++\W{0,8}?(?:(?:knowledge|context|lore|ai|notes?|session|知识|对话)\W?){0,3}"
    r"(?:buffer|缓冲)"
    rf"(?:[^\n]{{0,200}}+{_QUOTE}{{2}}|[ \t区]*+(?:[—–:：(（-][^\n]{{0,200}})?${_QUOTE}?)\s*?"
    r"(?:\n(?:[ \t]*+\n)*+|\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_FENCE = r"(?P<fence>`{3,}+(?![^`\n]*+`)|~{3,}+)"
_HEAD_OR_FENCE = re.compile(
    rf"^\ufeff?(?P<indent>[^\S\n]*+)(?:{_FENCE}(?P<info>.*)|{HEAD_START})", re.MULTILINE
)
_CLOSING_FENCE = re.compile(r"^ {0,3}(`{3,}+|~{3,}+)[ \t]*+$", re.MULTILINE)
_PLAIN_HEAD = re.compile(rf"\ufeff?[ \t]*+{PLAIN_HEAD}")
_SIDE = r"(?:(?![<=>|]{7}(?: |\n)).*\n)*+"
_CONFLICT = re.compile(
    rf"^<{{7}} .*\n(?P<ours>{_SIDE})(?:\|{{7}} .*\n{_SIDE})?"
    rf"={{7}}\n(?P<theirs>{_SIDE})>{{7}} .*\n?",
    re.MULTILINE,
)
_LONGEST_QUOTE = 64_000
_RECORD_START = re.compile(rf"^ {{0,3}}{HEAD_START}", re.MULTILINE)


class EntryEnd(NamedTuple):
    """Where an entry ended when it was digested, in case its writer adds to it afterwards."""

    length: int
    checksum: str

    @classmethod
    def after(cls, text: str) -> "EntryEnd":
        return cls(len(text), hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest())


class Buffer(NamedTuple):
    header: str
    entries: list[Entry]
    locked: bool
    doubtful: frozenset[int] = frozenset()
    """Where the entries start that a stricter reading takes for more of the entry above."""

    def sorted_out(self) -> tuple[list[Entry], list[tuple[Entry, str | None]]]:
        """The entries that may be digested, and those that must stay, with their credential."""
        sources = {entry.source for entry in self.entries}
        if not any(find_credential(each) or first_unreadable(each) is not None for each in sources):
            return self.entries, []
        ready, held = [], []
        for entry in self.entries:
            credential = find_credential(entry.text)
            if credential or first_unreadable(entry.text) is not None:
                held.append((entry, credential))
            else:
                ready.append(entry)
        return ready, held

    def parted_at(self, entry_ends: Iterable[EntryEnd], done: Container[str]) -> "Buffer":
        """Lines that were added to an entry after it was digested become a note of their own."""
        entries = self.entries
        for end in entry_ends:
            entries = [part for entry in entries for part in _parted(entry, end, done)]
        return self._replace(entries=entries)

    def as_digested(self, done: Container[str]) -> "Buffer":
        """An earlier release read several entries as one. If it wrote that, they stay one."""
        if not self.doubtful:
            return self
        runs: list[list[Entry]] = []
        for entry in self.entries:
            if runs and entry.start in self.doubtful:
                runs[-1].append(entry)
            else:
                runs.append([entry])
        entries = []
        for first, *others in runs:
            has_head = first.has_head and first.start not in self.doubtful
            end = (others or [first])[-1].end
            one = Entry.within(first.source, first.start, end, first.line, has_head=has_head)
            entries += [one] if one.id in done else [first, *others]
        return self._replace(entries=entries, doubtful=frozenset())

    def without(self, ids: Container[str]) -> str:
        """The text that is left when these entries and the lock marker are gone."""
        kept = "".join(entry.text for entry in self.entries if entry.id not in ids)
        return self.header + kept if kept or not self.entries else ""


class _Notes(Format):
    def read(self, name: str, text: str) -> list[Accepted]:
        return [
            Accepted(each.id, "note", each.summary, _alone(each), frozenset([each.id]), each.gist)
            for each in parse(text).entries
        ]

    def marks_in(self, text: str) -> set[str]:
        return {entry.id for entry in parse(text).entries}


NOTES = _Notes()


def outbox_of(project: Project) -> Outbox:
    return Outbox(project, project.buffer_file, LIMIT, _RECORD_START, NOTES)


def parse(text: str) -> Buffer:
    text, locks = _LOCK.subn("", to_lf(text))
    if sides := _sides_of_conflicts(text):
        ours, theirs = map(_parse, sides)
        known = {entry.id for entry in ours.entries}
        added = (entry for entry in theirs.entries if entry.id not in known)
        text = ours.header + "".join(map(_alone, (*ours.entries, *added)))
    return _parse(text, locks)


def _sides_of_conflicts(text: str) -> tuple[str, str] | None:
    """The two files that git could not merge, if they differ in their notes.

    Git leaves the lines that both have outside its markers, so only a whole side has whole notes.
    """
    if not any(_RECORD_START.search(found[0]) for found in _CONFLICT.finditer(text)):
        return None
    return _CONFLICT.sub(r"\g<ours>", text), _CONFLICT.sub(r"\g<theirs>", text)


def _alone(entry: Entry) -> str:
    """So that it joins no note above it or below it. Its id stays the same."""
    text = entry.text.rstrip("\n") + "\n\n"
    return text if entry.has_head else f"[{UNTYPED}] " + text.lstrip("\ufeff").lstrip()


def _parse(text: str, locks: int = 0) -> Buffer:
    found = _HEADER.match(text)
    header = found[0] if found else ""
    first_line = locks + header.count("\n") + 1
    starts, doubtful = [], set()
    for start, is_doubtful in _heads(text, len(header)):
        starts.append(start)
        if is_doubtful:
            doubtful.add(start)
    entries = list(_entries(text, [len(header), *starts, len(text)], first_line))
    return Buffer(header, entries, locks > 0, frozenset(doubtful))


def _entries(text: str, starts: list[int], line: int) -> Iterator[Entry]:
    for index, (start, end) in enumerate(pairwise(starts)):
        if index > 0 or has_content(text[start:end]):
            yield Entry.within(text, start, end, line, has_head=index > 0)
        line += text.count("\n", start, end)


def _heads(text: str, begin: int) -> Iterator[tuple[int, bool]]:
    """Where each entry starts, and whether that is doubtful.

    A look-alike in a code fence, or nested under another entry, starts nothing.
    """
    last_closed = {found[1]: found.start() for found in _CLOSING_FENCE.finditer(text)}
    fence, fence_indent, fence_end, is_quote = "", 0, 0, False
    deepest: int | None = None
    for mark in _HEAD_OR_FENCE.finditer(text, begin):
        indent, at = indent_of(mark["indent"]), mark.start()
        if marker := mark["fence"]:
            if fence:
                fence = "" if marker.startswith(fence) and not mark["info"].strip() else fence
            elif indent or last_closed.get(marker, 0) > at:
                fence, fence_indent, is_quote = marker, indent, indent > 0
        elif deepest is None or indent <= deepest:
            # A fence that was never closed must not swallow the entries that follow.
            if fence and not is_quote:
                fence_end, is_quote = _quote_end(text, at, fence)
            if not (fence and is_quote) or indent < fence_indent:
                fence, deepest = "", max(indent, 3)
                yield at, (not is_quote and at < fence_end) or not _PLAIN_HEAD.match(text, at)


def _quote_end(text: str, head: int, fence: str) -> tuple[int, bool]:
    """The next fence line, and whether it closes `fence` and is not a later note's own."""
    lines: list[re.Match[str]] = []
    for mark in _HEAD_OR_FENCE.finditer(text, head, head + _LONGEST_QUOTE):
        if (mark["fence"] or "").startswith(fence) and indent_of(mark["indent"]) < 4:
            lines.append(mark)
        elif lines and not mark["fence"]:
            break
    if not lines:
        return 0, False
    return lines[0].start(), len(lines) % 2 == 1 and not lines[0]["info"].strip()


def _parted(entry: Entry, end: EntryEnd, done: Container[str]) -> tuple[Entry, ...]:
    if entry.id in done or entry.end - entry.start <= end.length:
        return (entry,)
    before, added = entry.text[: end.length], entry.text[end.length :]
    if EntryEnd.after(before) == end:
        digested = Entry.of(before, entry.line, has_head=entry.has_head)
        if digested.id in done:
            return digested, Entry.of(added, entry.line + before.count("\n"), has_head=False)
    return (entry,)
