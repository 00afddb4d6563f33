"""Decide whether a stored document says much the same as a new text."""

from knowq.recall.documents import Document
from knowq.text.words import Analyzer

_SHARED_WORDS = 0.5
_SHARED_TITLE_WORDS = 0.8
_SAME_MEANING = 0.75
_READ_CHARACTERS = 4_000


def is_near_duplicate(
    title: str, text: str, stored: Document, cosine: float | None, analyzer: Analyzer
) -> bool:
    def overlap(one: str, other: str) -> float:
        ours, theirs = (analyzer.topics(each[:_READ_CHARACTERS]) for each in (one, other))
        return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)

    return (
        (cosine or 0) >= _SAME_MEANING
        or overlap(title, stored.title) >= _SHARED_TITLE_WORDS
        or overlap(f"{title}\n{text}", f"{stored.title}\n{stored.text}") >= _SHARED_WORDS
    )
