"""Score pages against questions in one pass, comparing only tokens that share a prefix."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from math import fsum
from pathlib import Path
from typing import Any

from knowq.curate.coverage.tokens import PREFIX, tokenize, tokens_match, weight
from knowq.curate.coverage.wiki import Page
from knowq.jobs.messages import Message
from knowq.research.details import Verdict
from knowq.research.formats import SCHEMA_VERSION
from knowq.research.plan import Question

Matches = dict[str, list[str]]
"""Each question token that a page matches, with the page's tokens that do."""

_THRESHOLD = 0.2
_LEAST_WEIGHT = 1.0
_LISTED_PAGES = 8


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
            by_prefix[token[:PREFIX]].add(token)
    scanned = 0
    for page in pages:
        scanned += 1
        matches: Matches = defaultdict(list)
        for token in tokenize(page.text):
            for asked in by_prefix.get(token[:PREFIX], ()):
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
