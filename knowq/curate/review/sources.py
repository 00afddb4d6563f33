"""How a candidate stands for a question, and whether it still counts. Its file never drops one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from knowq.curate.language import Subject
from knowq.curate.messages import Apart
from knowq.curate.providers.catalog import folder_of
from knowq.curate.scores.passages import READ_CHARACTERS, best_excerpts, outline_of
from knowq.research.cache import FetchCache
from knowq.research.candidates import Candidate, Tier, is_fetched, tier_of
from knowq.research.details import CuratorDetails, EarlierSource, Row, SourceDetails
from knowq.research.layout import Confine
from knowq.research.plan import Question
from knowq.research.urls import normalize, path_of
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact

Fetch = Literal["fetched", "unavailable", "unfetched"]

_REASONS = {
    "webfetch_timeout": "the site did not answer in time",
    "webfetch_4xx": "the site has no such page, or refused it",
    "webfetch_5xx": "the site had an error",
    "webfetch_blocked": "the site keeps robots out",
    "webfetch_refused": "the site could not be reached",
    "webfetch_empty_body": "the page has no text without a browser",
    "pdf_extraction_failed": "no PDF arrived",
    "pdf_render_unavailable": "the PDF has no readable text",
    "cache_write_failed": "the page could not be stored",
}

Details = TypeVar("Details", bound=SourceDetails)


@dataclass(frozen=True)
class Source:
    entry: Candidate
    """As in `candidates.json`, whose score is its best for any question."""
    own_score: float | None
    """For this question. None if only `candidates.json` is left to tell."""
    details: SourceDetails | None
    apart: Apart | None = None
    """Why it no longer counts for this question."""
    found_for: str = ""
    """The question's earlier wording, if that is the reason and it is known."""

    @property
    def url(self) -> str:
        return str(self.entry["url"]).strip()

    @property
    def key(self) -> str:
        return normalize(self.url)

    @property
    def title(self) -> str:
        own = self.details and self.details.title
        return str(own or self.entry.get("title") or "(no title)")

    @property
    def score(self) -> float:
        return float(self.entry["score"] if self.own_score is None else self.own_score)

    @property
    def tier(self) -> Tier:
        return tier_of(self.score)

    @property
    def has_borrowed_score(self) -> bool:
        """Whether the score may be another question's."""
        return self.own_score is None and len(set(self.entry.get("sub_question_refs", ()))) > 1

    @property
    def answers(self) -> bool | None:
        return self.details.answers if self.details else None

    @property
    def fetch(self) -> Fetch:
        if is_fetched(self.entry):
            return "fetched"
        return "unavailable" if self.entry.get("fetch") else "unfetched"

    @property
    def fetch_problem(self) -> str:
        if self.fetch != "unavailable":
            return ""
        reason = str(self.entry["fetch"].get("reason") or "")
        return (self.details and self.details.fetch_problem) or _REASONS.get(reason, reason)


def located(source: Source, bound_at: Path, root: Path, confine: Confine) -> Source:
    """A file that was found in a teammate's clone is at the same place in ours, or else deleted.

    The binding says where the knowledge base at `root` was in their clone.
    """
    if not (path := path_of(source.url)) or not _is_deleted(path, confine):
        return source
    for theirs, ours in zip(bound_at.parents, root.parents, strict=False):
        if path.is_relative_to(theirs):
            if not _is_deleted(own := ours / path.relative_to(theirs), confine):
                return replace(source, entry=source.entry | {"url": own.as_uri()})
            break
        if theirs.name != ours.name:
            break
    return replace(source, apart="deleted")


def _is_deleted(path: Path, confine: Confine) -> bool:
    """A file that we may not look at is not called deleted."""
    try:
        confine(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (KnowqError, OSError, ValueError):
        pass
    return False


class Quote(NamedTuple):
    heading: str
    passage: str
    matched: list[str]


def quote_of(source: Source, subject: Subject, cache: FetchCache | None) -> Quote:
    details = source.details
    if details and details.passage:
        return Quote(redact(details.heading), redact(details.passage), details.matched)
    cached = cache and cache.read(source.url)
    text = (cached and cached.body[:READ_CHARACTERS]) or (details and details.snippet) or ""
    outline = redact(outline_of(text))  # Before the passage is cut, which could halve a token.
    held = subject.mentions_in(f"{source.title}\n{outline}")
    best = best_excerpts(subject, source.title, outline)[0]
    return Quote(*best.passage, subject.keywords_among(held))


@dataclass(frozen=True)
class History:
    """What the files say about the curates of one question."""

    question: Question
    curator: CuratorDetails | None
    batch: list[Candidate] | None
    runs: Sequence[Row]
    """The project's curates, from `run-metrics.json`."""

    @cached_property
    def is_reworded(self) -> bool:
        """Whether the plan has changed the question since its latest curate."""
        asked = self.curator.question if self.curator else ""
        return bool(asked) and not _is_same(asked, self.question.query)

    def source(self, entry: Candidate) -> Source:
        key = normalize(entry["url"])
        if key in self._scores:
            score, details = self._scores[key], self._latest.get(key)
            if details and details.score != score:  # Another tool has curated since.
                details = None
            if self.is_reworded and self.curator:
                return Source(entry, score, details, "reworded", self.curator.question)
            return Source(entry, score, details)
        if earlier := self._earlier.get(key):
            if earlier.question and not _is_same(earlier.question, self.question.query):
                return Source(entry, earlier.score, earlier, "reworded", earlier.question)
            holds = earlier.question and not self._has_searched_again(earlier)
            return Source(entry, earlier.score, earlier, None if holds else "not_found_again")
        is_left_over = (self.curator or self.batch is not None) and self._is_from_a_run(entry)
        return Source(entry, None, None, "not_found_again" if is_left_over else None)

    @cached_property
    def _scores(self) -> dict[str, float]:
        """Those of the latest curate. Other tools write a batch too, but no details."""
        if self.batch is None:
            return {key: each.score for key, each in self._latest.items()}
        return {normalize(each["url"]): each["score"] for each in reversed(self.batch)}

    @cached_property
    def _latest(self) -> dict[str, SourceDetails]:
        return _by_address(self.curator.sources if self.curator else ())

    @cached_property
    def _earlier(self) -> dict[str, EarlierSource]:
        return _by_address(self.curator.earlier if self.curator else ())

    def _has_searched_again(self, source: SourceDetails) -> bool:
        """A curate of the web says nothing against what a folder gave before."""
        providers = {each.provider for each in self.curator.searches} if self.curator else set()
        if path := path_of(source.url):
            return any(map(path.is_relative_to, filter(None, map(folder_of, providers))))
        return source.provider in providers

    def _is_from_a_run(self, entry: Candidate) -> bool:
        """Otherwise somebody has merged it in on purpose."""
        found = str(entry.get("discovered_at"))
        return any(str(r.get("started_at")) <= found <= str(r.get("ended_at")) for r in self.runs)


def with_earlier(latest: CuratorDetails, before: CuratorDetails) -> CuratorDetails:
    """Remember what each source that was not found again had been found for."""
    replaced = (EarlierSource(**dict(each), question=before.question) for each in before.sources)
    found = _by_address(latest.sources)
    earlier = _by_address([*before.earlier, *replaced])
    kept = [each for key, each in earlier.items() if key not in found]
    return latest.model_copy(update={"earlier": kept})


def _by_address(sources: Iterable[Details]) -> dict[str, Details]:
    found = {}
    for each in sources:
        with suppress(ValueError):
            found[normalize(each.url)] = each
    return found


def _is_same(one: str, other: str) -> bool:
    return _letters(one) == _letters(other)


def _letters(text: str) -> str:
    """A corrected capital or comma is no new question."""
    return "".join(each for each in text.casefold() if each.isalnum() or each in "+#")
