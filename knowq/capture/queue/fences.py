"""Pair the code fences of a queue file, and judge those that are open at a block's heading.

A block outranks a doubtful fence, since agents leave fences open more often than they quote
blocks. So a fence quotes a block only if it plainly closes within its payload.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from knowq.capture.queue.fields import Block
from knowq.text.lines import follows_a_rule, is_rule, line_before, lines_from, split_fence

_RUN = re.compile(r"(?:```|~~~)[^\n]*")
# Agents also open a fence after a bullet, a label or `[EXAMPLE]`, or name its language.
_OPENS_IN_MID_LINE = re.compile(r"(?:^[-*+]|^\d\d?[.)]|[:：\]]|:\*\*)\n|\n`+\w[\w+#.-]*\Z")

Verdict = Literal["closed", "open", "unclear"]


class Fence(NamedTuple):
    verdict: Verdict
    start: int
    end: int
    """A place in the last block that it concerns."""


class _Line(NamedTuple):
    start: int
    end: int
    run: str
    language: str
    may_open: bool
    may_close: bool


class Fences:
    """Those between two offsets. `blocks` are all that would start there if none were quoted."""

    def __init__(self, text: str, start: int, end: int, blocks: Sequence[Block]) -> None:
        self._text, self._blocks = text, blocks
        self._starts = [*(block.start for block in blocks), end]
        self._lines = list(_fence_lines(text, start, end))
        self._next: dict[_Line, _Line | None] = {}
        self._closer: dict[_Line, _Line] = {}
        below: dict[str, _Line] = {}
        closers: dict[str, list[_Line]] = defaultdict(list)
        for line in reversed(self._lines):
            self._next[line], below[line.run] = below.get(line.run), line
            if free := closers[line.run]:
                self._closer[line] = free[-1]
            if line.may_close:
                free.append(line)
            elif free and free.pop().start > self._limit(line):  # Agents nest equal fences,
                free.clear()  # but only the innermost can quote a block.

    def __iter__(self) -> Iterator[Fence]:
        """The outermost ones."""
        offset = 0
        for line in self._lines:
            if line.may_open and line.start >= offset:
                yield (fence := self._opened_by(line))
                offset = fence.end

    def _opened_by(self, opener: _Line) -> Fence:
        closer, limit = self._closer.get(opener), self._limit(opener)
        if closer and closer.start < limit:
            return Fence("closed", opener.start, closer.end)
        if closer and self._is_spare(closer):
            verdict = self._weigh(opener, closer)
            return Fence(verdict, opener.start, (opener if verdict == "open" else closer).end)
        if self._opens_on_a_block(opener):
            return Fence("unclear", opener.start, limit + 1)
        return Fence("open", opener.start, opener.end)

    def _weigh(self, opener: _Line, closer: _Line) -> Verdict:
        """Either the two lines quote the blocks between them, or each was left open."""
        text, heading = self._text, self._limit(opener)
        last = self._blocks[bisect(self._starts, closer.start) - 1]
        is_single, follows_rule = last.start == heading, follows_a_rule(text, heading)
        below = next(lines_from(text, closer.end + 1, len(text)), (0, ""))[1]
        opens_nothing = not below.strip() or is_rule(below)
        # A quotation's first heading is not set apart, as a block's would be.
        is_attached = self._opens_on_a_block(opener) or not (
            follows_rule or text.endswith(("\n\n", "\n\r\n"), 0, heading)
        )
        lacks_rule = "\n---" not in text[opener.end : heading] and is_single and opens_nothing
        is_attached = is_attached or (lacks_rule and follows_a_rule(text, self._limit(closer)))
        # And its last block is over where the fence closes.
        is_whole = follows_a_rule(text, closer.start) or (
            last.body is None and (is_single or last.body_start == closer.start)
        )
        if (is_attached or is_whole) if is_single else is_whole and (is_attached or opens_nothing):
            return "closed"
        may_quote = is_single or is_attached or is_whole or opener.language in ("markdown", "md")
        return "unclear" if may_quote else "open"

    def _is_spare(self, closer: _Line) -> bool:
        """Whether the block that this line stands in can do without it as an opening line."""
        line, limit = self._next[closer], self._limit(closer)
        while line and line.start < limit:
            paired = self._closer.get(line)
            if not paired or paired.start > limit or self._opens_on_a_block(paired):
                return not line.may_close or self._opens_on_a_block(line)
            line = self._next[paired]
        return not self._opens_on_a_block(closer)

    def _opens_on_a_block(self, line: _Line) -> bool:
        """Whether a heading comes next: at once, or after a rule if the line names a language."""
        if (heading := self._limit(line)) == self._starts[-1] or heading > line.end + 40:
            return False
        offset, above = line_before(self._text, heading)
        is_ruled = offset == line.end + 1 and is_rule(above) and bool(line.language)
        return is_ruled or heading == line.end + 1

    def _limit(self, line: _Line) -> int:
        return self._starts[bisect(self._starts, line.start)]


def _fence_lines(text: str, start: int, end: int) -> Iterator[_Line]:
    for found in _RUN.finditer(text, start, end):
        offset = text.rfind("\n", 0, found.start()) + 1
        lead = text[offset : found.start()].strip()
        run, info = split_fence(found[0]) or ("", "")
        if not run or info.startswith("^") or lead.startswith(">") or "`" in lead:
            continue  # Inline code, a traceback's ~~~^^^, or a quotation.
        if lead and not _OPENS_IN_MID_LINE.search(f"{lead}\n{run}{info}"):
            continue
        is_bare, is_underline = not (lead or info), False
        if is_bare and run[0] == "~" and not text.startswith("###", found.end() + 1):
            above = text[text.rfind("\n", 0, max(offset - 1, 0)) + 1 : offset].strip()
            is_underline = above[-1:] not in ":" and (len(run) > 3 or len(above) == 3)
        yield _Line(offset, found.end(), run, info.lower(), not is_underline, is_bare)
