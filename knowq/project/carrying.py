"""Put the text that reached a replaced file where it belongs in the live one. Pure."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from knowq.project.replaced import LateText

_BETWEEN_RECORDS = re.compile(r"(?:[-\t ]*+(?:\r\n?|\n))*+")


class LiveText(NamedTuple):
    text: str
    seen: int
    """How long it was when no late text waited."""
    modified_ns: int
    record_start: re.Pattern[str]

    def with_all(self, texts: Iterable[LateText]) -> str:
        live = self
        for late in sorted(texts, key=lambda late: late.modified_ns):
            live = live._with(late)
        return live.text

    def _with(self, late: LateText) -> "LiveText":
        """A record that was half written at the rename gets its other half in place."""
        whole, known = late.known + late.added, len(late.known)
        starts = [found.start() for found in self.record_start.finditer(whole)]
        begin = max((at for at in starts if at < known), default=late.known.rfind("\n") + 1)
        end = min((at for at in starts if at >= known), default=len(whole))
        begun, spill, rest = whole[begin:known], whole[known:end], whole[end:]
        completed = self._completed(begun, spill) if begun and spill else None
        if not completed and (spill.strip("-\r\n\t ") or not begun):
            rest = begun + spill + rest
        return (completed or self)._added(rest, is_earlier=late.modified_ns <= self.modified_ns)

    def _completed(self, begun: str, spill: str) -> "LiveText | None":
        """With `spill` added to the record that reads `begun`, if there is one."""
        if self._end_of(begun + spill) is not None:
            return self  # A crash came after this was done.
        end = self._end_of(begun)
        return None if end is None else self._spliced(end, self.text[:end] + spill)

    def _added(self, records: str, *, is_earlier: bool) -> "LiveText":
        """At the end or, if they are earlier, above what others have appended since."""
        if not records or self._end_of(records) is not None:
            return self  # A crash came after they were carried.
        gap = _BETWEEN_RECORDS.match(self.text, self.seen)
        if is_earlier and gap and self.record_start.match(self.text, gap.end()):
            above = self.text[: self.seen]
            return self._spliced(self.seen, _ended(_ended(above) + records))
        return self._spliced(len(self.text), _ended(self.text) + records)

    def _spliced(self, at: int, above: str) -> "LiveText":
        """With `above`, which is longer, in place of the text up to `at`."""
        seen = self.seen + len(above) - at if at <= self.seen else self.seen
        return self._replace(text=above + self.text[at:], seen=seen)

    def _end_of(self, record: str) -> int | None:
        """Where the last copy of `record` ends that has nothing more added to it."""
        text, limit = self.text, len(self.text)
        while (start := text.rfind(record, 0, limit)) >= 0:
            end = start + len(record)
            following = end + (2 if text.startswith("\r\n", end) else text.startswith("\n", end))
            is_whole = following == len(text) or self.record_start.match(text, following)
            if is_whole and (start == 0 or text[start - 1] in "\r\n"):
                return end
            limit = start
        return None


def _ended(text: str) -> str:
    """So that what follows it starts a line."""
    return text + "\n" if text and not text.endswith(("\n", "\r")) else text
