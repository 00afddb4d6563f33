"""The one ranking: the documents of any number of indexes, by their words and their meaning."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowq.search.bm25 import Bm25
from knowq.search.documents import EVERYTHING, Document, Filter
from knowq.search.index import Index
from knowq.search.results import Closeness, Compare, Evidence, Scope, WordMatch

CLOSE_MEANING = 0.25
"""The cosine from which a document is worth showing although it shares no word."""

_WORDS_WEIGHT = 0.3
# A best match that scores less, such as one word of five, does not get the words' full weight.
_GOOD_WORD_SCORE = 1 / 3
# Until a document is embedded, its words vouch for it, as far as a good answer's meaning would.
_ASSUMED_CONTRAST = 0.6
_CANDIDATES = 100
_DIGIT = re.compile("[0-9]")


class Ranked(NamedTuple):
    found_in: Index
    document: Document
    evidence: Evidence
    passage: int | None
    """The position of the passage that is closest in meaning."""


class Ranking(NamedTuple):
    results: Iterator[Ranked]
    """Best first. Each is read from its index when it is asked for."""
    shares: dict[str, float]
    """How much of the query each of its terms is."""


class _Candidate(NamedTuple):
    found_in: Index
    number: int
    words: WordMatch
    closeness: Closeness | None


def rank(
    indexes: Sequence[Index],
    text: str,
    count: int,
    *,
    keywords: str | None = None,
    compare: Compare | None = None,
    only: Filter = EVERYTHING,
    exact: bool = False,
    fewest_documents: int = 0,
) -> Ranking:
    """At least the best `count`, if there are so many. The indexes share one analyzer.

    `keywords` stand in for `text` in the search by words.
    `exact` needs every word.
    A word is as rare as it would be among at least `fewest_documents`.
    """
    if not indexes or not (query := indexes[0].analyzer.query(keywords or text)).weights:
        return Ranking(iter(()), {})
    bm25, count = Bm25(query, indexes, fewest_documents), count + _CANDIDATES
    scopes = []
    for index in indexes:
        scope = Scope(str(index.path), [], index.passing(only), index.hidden())
        scopes.append(scope._replace(wanted=sorted(bm25.candidates(index, count, scope))))
    compared = compare(text, scopes, count) if compare else None
    candidates = [
        _Candidate(index, number, words, close.get(number))
        for index, scope, close in zip(indexes, scopes, compared or [{}] * len(scopes), strict=True)
        for number, words in bm25.matches(index, {*scope.wanted, *close}).items()
    ]
    kept = [each for each in candidates if _is_worth_showing(each, exact)]
    best_words = max([_GOOD_WORD_SCORE, *(each.words.score for each in kept)])
    # To the model one number is much like another, so for those the words stand in.
    in_figures = sum(share for term, share in bm25.shares.items() if _DIGIT.search(term))

    def order(each: _Candidate) -> tuple[float, int]:
        words = each.words.score / best_words
        meaning = each.closeness.contrast if each.closeness else _ASSUMED_CONTRAST * words
        meaning += in_figures * (words - meaning)
        return meaning + _WORDS_WEIGHT * words, each.number

    return Ranking(_read(sorted(kept, key=order, reverse=True)), bm25.shares)


def _is_worth_showing(candidate: _Candidate, exact: bool) -> bool:
    if exact:
        return candidate.words.has_every_word
    closeness = candidate.closeness
    return candidate.words.score > 0 or bool(closeness and closeness.cosine >= CLOSE_MEANING)


def _read(candidates: list[_Candidate]) -> Iterator[Ranked]:
    for index, number, words, closeness in candidates:
        if document := index.document(number):
            cosine, passage = (closeness.cosine, closeness.passage) if closeness else (None, None)
            yield Ranked(index, document, Evidence(words, cosine), passage)
