"""Find the stored documents that say much the same as a new text."""

from collections.abc import Iterator, Sequence
from itertools import islice

from knowq.search.index import Index
from knowq.search.ranking import Ranked, rank
from knowq.search.results import Compare
from knowq.text.words import english

_SHARED_WORDS = 0.5
_SHARED_TITLE_WORDS = 0.8
# Among a long text's many passages, one is often close to anything on the same subject.
_SAME_MEANING, _SAME_MEANING_IF_LONG, _LONG_CHARACTERS = 0.66, 0.85, 700
_READ_CHARACTERS = 4_000
_LOOKED_UP_WORDS = 12
_CANDIDATES = 10


def near_duplicates(
    indexes: Sequence[Index], title: str, text: str, own_id: str | None, compare: Compare | None
) -> Iterator[Ranked]:
    whole = f"{title}\n{text[:_READ_CHARACTERS]}"
    in_title, in_whole = _topics(title), _topics(whole)
    # A duplicate has most of the words, so a few find it. The long ones tend to be the rare ones.
    longest = sorted(dict.fromkeys(text[:_READ_CHARACTERS].split()), key=len, reverse=True)
    keywords = " ".join([title, *longest[:_LOOKED_UP_WORDS]])
    ranking = rank(indexes, whole, _CANDIDATES, keywords=keywords, compare=compare)
    for hit in islice(ranking.results, _CANDIDATES):
        stored = hit.document
        same = _SAME_MEANING_IF_LONG if len(stored.text) > _LONG_CHARACTERS else _SAME_MEANING
        if stored.id != own_id and (
            (hit.evidence.cosine or 0) >= same
            or _overlap(in_title, stored.title) >= _SHARED_TITLE_WORDS
            or _overlap(in_whole, f"{stored.title}\n{stored.text}") >= _SHARED_WORDS
        ):
            yield hit


def _topics(text: str) -> set[str]:
    return english().topics(text[:_READ_CHARACTERS])


def _overlap(ours: set[str], other: str) -> float:
    theirs = _topics(other)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
