"""The one ranking: the documents of any number of indexes, by their words and their meaning.

SQLite names the candidates, and BM25 scores them here, so that the scores from several indexes can
be compared, and a word counts even in an index of one document.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from knowq.search.documents import EVERYTHING, Document, Filter
from knowq.search.index import Index
from knowq.search.results import Closeness, Compare, Evidence, Scope, WordMatch
from knowq.text.words import Query, compound_credit

_K1, _B = 1.2, 0.75
_TITLE_WEIGHT = 2
# Words that more documents share tell them apart poorly. Of those, only the newest are ranked.
_MOST_RANKED = 5_000
_MOST_COUNTED = 5_000
_MOST_COMPOUNDS = 30

CLOSE_MEANING = 0.25
"""The cosine from which a document is worth showing although it shares no word."""

_WORDS_WEIGHT = 0.3
# A best match that scores less, such as one word of five, does not get the words' full weight.
_GOOD_WORD_SCORE = 1 / 3
# Until a document is embedded, its words vouch for it, as far as a good answer's meaning would.
_ASSUMED_CONTRAST = 0.6
_CANDIDATES = 100
_DIGIT = re.compile("[0-9]")


class Bm25:
    def __init__(self, query: Query, indexes: Sequence[Index], fewest_documents: int = 0) -> None:
        if indexes[0].analyzer.has_compounds:
            query = query._replace(compounds={t: _compounds(t, indexes) for t in query.weights})
        self._query = query
        self._having = {index: self._frequencies(index) for index in indexes}
        totals = [index.totals() for index in indexes]
        count = sum(documents for documents, _ in totals)
        self._mean_length = sum(length for _, length in totals) / max(count, 1) or 1
        count = max(count, fewest_documents)
        weights = {
            term: weight * _rarity(sum(each.get(term, 0) for each in self._having.values()), count)
            for term, weight in query.weights.items()
        }
        self.shares = {term: weight / sum(weights.values()) for term, weight in weights.items()}
        """How much of the query each term is."""

    def candidates(self, index: Index, count: int, scope: Scope) -> set[int]:
        """The numbers of documents that include the best `count`."""
        having, most = self._having[index], max(_MOST_RANKED, count)
        terms = sorted(having, key=having.__getitem__)
        affordable = sum(total <= most for total in accumulate(map(having.__getitem__, terms)))
        rare, common = terms[:affordable], terms[affordable:]
        found: set[int] = set()

        def add(*expressions: str) -> None:
            for expression in dict.fromkeys(filter(None, expressions)):
                found.update(_best(index, expression, count, most, scope))

        add(self._joined("OR", rare), self._joined("AND", self._query.required if having else ()))
        if common and (len(found) < count or sum(map(self.shares.__getitem__, common)) > 0.5):
            in_title = f"title : ({self._joined('AND', self._query.weights)})"
            add(in_title, self._joined("AND", common))
            if len(found) < 2 * count:
                add(self._joined("OR", common))
        return found

    def matches(self, index: Index, numbers: Iterable[int]) -> dict[int, WordMatch]:
        sql = """SELECT number, length, words.title, body FROM json_each(?) AS wanted
            CROSS JOIN documents ON number = wanted.value
            CROSS JOIN words ON words.rowid = number"""
        rows = index.rows(sql, json.dumps(list(numbers)))
        return {number: self._match(*row) for number, *row in rows}

    def _match(self, length: int, title: str, body: str) -> WordMatch:
        damping = _K1 * (1 - _B + _B * length / self._mean_length)
        score = coverage = title_coverage = 0.0
        for term, share in self.shares.items():
            in_title = self._count(term, title)
            if count := _TITLE_WEIGHT * in_title + self._count(term, body):
                score += share * count / (count + damping)
                coverage += share
                title_coverage += share if in_title else 0
        required = [f" {term} " for term in self._query.required]
        has_all = bool(required) and all(term in title or term in body for term in required)
        return WordMatch(score, coverage, title_coverage, has_all)

    def _count(self, term: str, terms: str) -> float:
        count: float = terms.count(f" {term} ")
        for other, credit in self._query.compounds.get(term, {}).items():
            count += credit * terms.count(f" {other} ")
        return count

    def _frequencies(self, index: Index) -> dict[str, int]:
        """How many documents have each term. For a common one, the newest are a sample."""
        sql = """SELECT count(*), min(rowid), (SELECT min(number) FROM documents), max(rowid) FROM (
            SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?)"""
        having = {}
        for term in self._query.weights:
            count, oldest, first, newest = index.rows(sql, self._phrase(term), _MOST_COUNTED)[0]
            if count == _MOST_COUNTED:
                count = count * (newest - first + 1) // (newest - oldest + 1)
            if count:
                having[term] = min(count, index.totals()[0])
        return having

    def _joined(self, operator: str, terms: Iterable[str]) -> str:
        return f" {operator} ".join(map(self._phrase, terms))

    def _phrase(self, term: str) -> str:
        """Every term is quoted, and holds no quote, so nothing in a query is FTS5 syntax."""
        quoted = (f'"{each}"' for each in (term, *self._query.compounds.get(term, ())))
        return f"({' OR '.join(quoted)})"


def _rarity(having: int, count: int) -> float:
    return math.log(1 + (max(count - having, 0) + 0.5) / (having + 0.5))


def _compounds(term: str, indexes: Sequence[Index]) -> dict[str, float]:
    """The indexes' commonest terms that hold this one, or are a part of it."""
    sql = """SELECT term FROM vocabulary WHERE term != ?1 AND length(term) > 3
        AND (instr(term, ?1) OR instr(?1, term)) ORDER BY doc DESC LIMIT ?2"""
    found = (row[0] for index in indexes for row in index.rows(sql, term, _MOST_COMPOUNDS))
    return {other: credit for other in found if (credit := compound_credit(term, other))}


def _best(index: Index, expression: str, count: int, most: int, scope: Scope) -> list[int]:
    # The plus keeps SQLite from running the whole match once for each number.
    matching = """SELECT rowid FROM words WHERE words MATCH ?1
        AND (?2 IS NULL OR +rowid IN (SELECT value FROM json_each(?2)))
        AND +rowid NOT IN (SELECT value FROM json_each(?3))"""
    among = None if scope.among is None else json.dumps(scope.among)
    given = (expression, among, json.dumps(scope.hidden))
    floor = index.rows(f"{matching} ORDER BY rowid DESC LIMIT 1 OFFSET ?4", *given, most)
    ranked = f"AND rowid > ?4 ORDER BY bm25(words, {_TITLE_WEIGHT}, 1), rowid DESC LIMIT ?5"
    rows = index.rows(f"{matching} {ranked}", *given, floor[0][0] if floor else 0, count)
    return [row[0] for row in rows]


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
