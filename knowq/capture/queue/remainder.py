"""What is left of a queue without any of its blocks, so that a finish need not parse it again."""

from collections.abc import Sequence
from typing import NamedTuple

from knowq.capture.queue.fields import Block
from knowq.vaults.naming import short_hash

_MOST_SPANS = 100


class Remainder(NamedTuple):
    """It has offsets and no text, since it goes through Redis."""

    digest: str
    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, text: str, blocks: Sequence[Block]) -> "Remainder | None":
        starts, ends = [0, *(b.end for b in blocks)], [*(b.start for b in blocks), len(text)]
        spans = [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]
        return cls(short_hash(text), spans) if len(spans) <= _MOST_SPANS else None

    def cut_from(self, text: str) -> str | None:
        """None if the text has changed since."""
        if short_hash(text) != self.digest:
            return None
        return "".join(text[start:end] for start, end in self.spans)
