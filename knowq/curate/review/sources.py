"""One candidate, as it stands for one question."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from knowq.curate.language import Subject
from knowq.curate.messages import Apart
from knowq.curate.scores.passages import READ_CHARACTERS, best_excerpts, outline_of
from knowq.research.cache import FetchCache
from knowq.research.details import SourceDetails
from knowq.research.layout import Confine
from knowq.research.merge import Candidate, Tier, is_fetched, tier_of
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
