"""Pair a queue file's code fences, without letting an open one swallow the blocks after it."""

from typing import NamedTuple

from knowq.capture.queue.lines import Mark
from knowq.text.markdown import closes

_QUOTING_LANGUAGES = ("", "markdown", "md", "text", "txt", "plain", "plaintext")


class Closing(NamedTuple):
    mark_index: int
    quoted_headings: list[int]
    """The offsets of the block headings inside the fence."""


class Fences:
    def __init__(self, marks: list[Mark]) -> None:
        self._marks = marks
        # These two keep the search linear, however many fences are left open.
        self._last_closer: dict[str, int] = {}
        self._open_until: dict[tuple[str, bool], int] = {}
        for index, mark in enumerate(marks):
            run, language = mark.fence
            if run and not language:
                self._last_closer.update({run[:n]: index for n in range(3, len(run) + 1)})

    def closing_of(self, index: int) -> Closing | None:
        """Where the fence that opens at this mark ends; None if it is left open.

        A fence left open would be closed by some later block's code, and swallow the blocks in
        between. That shows: the later code's own fences then no longer pair up.
        """
        opening, language = self._marks[index].fence
        may_quote = language.strip().lower() in _QUOTING_LANGUAGES  # No block is Python.
        if index < self._open_until.get((opening, may_quote), 0):
            return None
        headings: list[int] = []
        for later in range(index + 1, self._last_closer.get(opening, 0) + 1):
            mark = self._marks[later]
            if mark.kind == "block":
                headings.append(later)
                if not may_quote:
                    break
            elif mark.kind == "fence" and mark.fence[0].startswith(opening):
                if closes(opening, mark.fence) and (not headings or self._pairs_up(later + 1)):
                    return Closing(later, [self._marks[each].offset for each in headings])
                if headings:
                    break
        self._open_until[opening, may_quote] = headings[0] if headings else 0
        return None

    def _pairs_up(self, index: int) -> bool:
        """Whether the rest of this block has no fence left open, unless one that quotes a block."""
        opening = ("", "")
        for later in range(index, len(self._marks)):
            mark = self._marks[later]
            if mark.kind == "block":
                break
            if mark.kind != "fence":
                continue
            if not opening[0]:
                opening = mark.fence
            elif closes(opening[0], mark.fence):
                opening = ("", "")
            elif not opening[1] and mark.fence[0] == opening[0]:
                return False  # A fence opens inside one that was really a closing one.
        return not opening[0] or bool(opening[1])
