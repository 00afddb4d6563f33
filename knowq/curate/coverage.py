"""How well the wiki already answers each sub-question, by the pipeline's own tokens and weights.

A page's front matter is read line by line, as the pipeline reads it: it is not YAML.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import islice
from math import fsum
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

from knowq.jobs.messages import Message
from knowq.research.details import Verdict
from knowq.research.formats import SCHEMA_VERSION, transliterate
from knowq.research.layout import Confine
from knowq.research.plan import Question
from knowq.system.errors import KnowqError
from knowq.text.decoding import CONFIG_LIMIT, decode, printable, read_bytes, require_readable, to_lf

_SECTIONS = (
    ("sources", "source", "pre_extracted_claims"),
    ("syntheses", "synthesis", "pre_extracted_claims"),
    ("concepts", "concept", "distilled_claims"),
    ("entities", "entity", "distilled_claims"),
    ("people", "person", "distilled_claims"),
    ("interviews", "interview", "pre_extracted_claims"),
)
_INDEX_LINE = re.compile(r"-\s+\[\[([^\]]+)\]\](?:\s*[-–—](.*))?")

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

_MAX_CLAIMS = 8


class Page(NamedTuple):
    slug: str
    type: str
    page_path: str
    title: str
    text: str
    """What is scored: title, index summary, tags and claims, but not the body."""


@dataclass
class Wiki:
    root: Path
    confine: Confine
    skipped: list[str] = field(default_factory=list)

    def pages(self) -> Iterator[Page]:
        summaries = self._summaries()
        for section, kind, claims_key in _SECTIONS:
            for name, path in self._files(section):
                if (text := self._read(path)) is None:
                    continue
                slug, lines = name.removesuffix(".md"), front_lines(text)
                title = front_value(lines, "title") or slug
                scored = [title, summaries.get(slug, ""), *front_tags(lines)]
                scored += front_claims(lines, claims_key)
                yield Page(slug, kind, f"wiki/{section}/{name}", title, " ".join(scored))

    def full_text(self, page_path: str) -> str:
        return self._read(self.root / page_path) or ""

    def _files(self, section: str) -> list[tuple[str, Path]]:
        folder = self.confine(self.root / "wiki" / section)
        names = sorted(os.listdir(folder)) if folder.is_dir() else []  # noqa: PTH208 - faster.
        return [(name, folder / name) for name in names if name.endswith(".md")]

    def _summaries(self) -> dict[str, str]:
        index = self.root / "wiki" / "index.md"
        summaries: dict[str, str] = {}
        for line in ((index.exists() and self._read(index)) or "").split("\n"):
            if found := _INDEX_LINE.fullmatch(line.strip()):
                summaries.setdefault(found[1], found[2] or "")
        return summaries

    def _read(self, path: Path) -> str | None:
        try:
            file = decode(read_bytes(self.confine(path), CONFIG_LIMIT), path)
            require_readable(file.text, path)
        except (OSError, KnowqError):
            self.skipped.append(printable(path.name))
            return None
        # The other phases see no front matter behind a UTF-8 BOM, so neither do we.
        return ("\ufeff" if file.bom and file.codec == "utf-8" else "") + to_lf(file.text)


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


def front_lines(page: str) -> list[str]:
    """The lines between the rules. The first rule must open the file, with no BOM before it."""
    lines = page.split("\n")
    if lines[0].rstrip() == "---":
        for end in range(1, len(lines)):
            if lines[end].rstrip() == "---":
                return lines[1:end]
    return []


def front_value(lines: list[str], key: str) -> str:
    """The first non-empty value of an unindented key."""
    prefix = f"{key}:"
    values = (_scalar(line[len(prefix) :]) for line in lines if line.startswith(prefix))
    return next(filter(None, values), "")


def front_tags(lines: list[str]) -> list[str]:
    for line in lines:
        if line.startswith("tags:") and (found := re.fullmatch(r"\[(.*)\]", line[5:].strip())):
            return [_unquoted(tag.strip()) for tag in found[1].split(",")]
    return []


def front_claims(lines: list[str], key: str) -> list[str]:
    """The texts of the first claims. One with no single-line text still takes a place."""
    heading = f"{key}:"
    start = next((n for n, line in enumerate(lines) if line.rstrip() == heading), len(lines))
    texts: list[str] = []
    for line in islice(lines, start + 1, None):
        field = line.strip()
        if field == "-" or field.startswith("- "):
            if len(texts) == _MAX_CLAIMS:
                break
            texts.append("")
            field = field[1:].lstrip()
        elif field and line[0] not in " \t":
            break
        if texts and field.startswith("text:") and not field[5:].lstrip().startswith(("|", ">")):
            texts[-1] = _scalar(field[5:])
    return texts


def _scalar(written: str) -> str:
    written = written.strip()
    if written.startswith(('"', "'")):
        return _unquoted(written)
    return written.partition(" #")[0].rstrip()


def _unquoted(written: str) -> str:
    if len(written) < 2 or written[0] != written[-1] or written[0] not in "\"'":
        return written
    if written[0] == "'":
        return written[1:-1].replace("''", "'")
    try:
        return str(json.loads(written))
    except ValueError:
        return re.sub(r'\\(["\\])', r"\1", written[1:-1])
