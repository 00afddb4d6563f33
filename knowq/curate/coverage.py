"""How well the wiki already answers each sub-question, by the pipeline's own tokens and weights."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from math import fsum
from os.path import commonprefix
from pathlib import Path
from typing import Any

from knowq.curate.wiki import Page
from knowq.jobs.messages import Message
from knowq.research.details import Verdict
from knowq.research.formats import SCHEMA_VERSION, transliterate
from knowq.research.plan import Question

Matches = dict[str, list[str]]
"""Each question token that a page matches, with the page's tokens that do."""

_THRESHOLD = 0.2
_LEAST_WEIGHT = 1.0
_LISTED_PAGES = 8
_PREFIX = 5
"""Tokens that match always share this many first characters."""

_ENGLISH = """a about all an and any are as be been being by can could did do does for from had has
    have how if in into is it its may might more most must of on or our should some that the their
    them these they this those to us vs was we were what when where which who whom why will with
    would"""
_GERMAN = """aber als auch auf aus bei bis bzw das dass dem den der des die diese diesen dieser
    dieses durch ein eine einem einen einer eines fuer ist mit nach nicht oder sind sowie ueber und
    unter von vor war waren wenn werden wie wird zwischen"""
_LEGALESE = """2024 2025 2026 act ai anbieter anforderung anforderungen article artikel betreiber eu
    gesetz hochrisiko ki regulation system verordnung"""
_STOPWORDS = frozenset(_ENGLISH.split() + _GERMAN.split())
_BOILERPLATE = frozenset(_LEGALESE.split())


class CoveringPage(Message):
    slug: str
    type: str
    page_path: str
    title: str
    overlap_score: float
    reasons: list[str]


class QuestionCoverage(Message):
    sq_id: str
    coverage_verdict: Verdict = "uncovered"
    covered_pages: list[CoveringPage] = []


class Coverage(Message):
    pages_scanned: int
    sub_questions: list[QuestionCoverage]

    def envelope(self, wiki_root: Path, moment: datetime) -> dict[str, Any]:
        """The content of `wiki-coverage.json`."""
        data = {
            "schema_version": SCHEMA_VERSION,
            "wiki_root": str(wiki_root),
            "generated_at": moment.isoformat(timespec="microseconds"),
            "threshold": _THRESHOLD,
        }
        return {"success": True, "data": data | self.model_dump(), "error": ""}


def score_coverage(questions: Sequence[Question], pages: Iterable[Page]) -> Coverage:
    tallies = [_Tally(question) for question in questions]
    by_prefix = defaultdict(set)
    for tally in tallies:
        for token in tally.weights:
            by_prefix[token[:_PREFIX]].add(token)
    scanned = 0
    for page in pages:
        scanned += 1
        matches: Matches = defaultdict(list)
        for token in tokenize(page.text):
            for asked in by_prefix.get(token[:_PREFIX], ()):
                if tokens_match(asked, token):
                    matches[asked].append(token)
        for tally in tallies if matches else ():
            tally.consider(page, matches)
    return Coverage(pages_scanned=scanned, sub_questions=[tally.result() for tally in tallies])


class _Tally:
    def __init__(self, question: Question) -> None:
        self._id = question.id
        self.weights = {t: weight(t) for t in tokenize(f"{question.query} {question.theme_label}")}
        self._total = fsum(self.weights.values())
        self._best: list[tuple[float, Page, Matches]] = []

    def consider(self, page: Page, matches: Matches) -> None:
        own = {token: matches[token] for token in self.weights.keys() & matches.keys()}
        matched = fsum(self.weights[token] for token in own)
        if matched >= _LEAST_WEIGHT and matched / self._total >= _THRESHOLD:
            self._best.append((matched / self._total, page, own))
            self._best.sort(key=lambda entry: (-entry[0], entry[1].slug))
            del self._best[_LISTED_PAGES:]

    def result(self) -> QuestionCoverage:
        pages = [
            CoveringPage(**page._asdict(), overlap_score=round(score, 4), reasons=_reasons(matches))
            for score, page, matches in self._best
        ]
        verdict: Verdict = "covered" if len(pages) > 1 else "partial" if pages else "uncovered"
        return QuestionCoverage(sq_id=self._id, coverage_verdict=verdict, covered_pages=pages)


def _reasons(matches: Matches) -> list[str]:
    words = sorted(token for token in matches if not token.isdigit())
    exact = [word for word in words if word in matches[word]]
    groups = {
        "article anchor": sorted(token for token in matches if token.isdigit())[:3],
        "terms": sorted(exact, key=lambda word: -weight(word))[:3],
        "compound": [f"{word}~{max(matches[word])}" for word in words if word not in exact][:2],
    }
    return [f"{label}: {', '.join(items)}" for label, items in groups.items() if items]


def tokenize(text: str) -> set[str]:
    return {token for word in text.split() for token in _tokens_of(word)}


def weight(token: str) -> float:
    if token in _BOILERPLATE:
        return 0.0
    return min(max(len(token) / 8, 0.4), 1.0) * (3 if token.isdigit() else 1)


def tokens_match(one: str, other: str) -> bool:
    if one in _BOILERPLATE or other in _BOILERPLATE:
        return False
    shared = commonprefix([one, other])  # noqa: RUF071 - of characters, not of paths.
    return one == other or (
        len(shared) >= _PREFIX
        and len(shared) >= 0.6 * min(len(one), len(other))
        and shared not in _BOILERPLATE
    )


@lru_cache(maxsize=8192)
def _tokens_of(word: str) -> tuple[str, ...]:
    return tuple(
        _stem(token)
        for token in re.findall("[a-z0-9]+", transliterate(word))
        if token not in _STOPWORDS and (len(token) >= 3 or token.isdigit())
    )


def _stem(token: str) -> str:
    for suffix in ("ing", "ed", "es", "s"):
        if token.endswith(suffix) and len(token) - len(suffix) >= 3:
            return token[: -len(suffix)]
    return token
