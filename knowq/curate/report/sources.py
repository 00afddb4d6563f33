"""One candidate as the page shows it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from knowq.research.cache import FetchCache
from knowq.research.details import CuratorDetails, Dimensions, SourceDetails
from knowq.research.merge import Candidate, Tier, is_fetched, tier_of
from knowq.research.urls import is_web_url, normalize
from knowq.text.credentials import redact

_EXCERPT_CHARACTERS = 320
_TABLE_MARKS = re.compile(r"\|(?:[\s:-]*+\|)++")


@dataclass(frozen=True)
class Source:
    title: str
    address: str
    link: str | None
    score: float
    tier: Tier
    """As in `candidates.json`: that of the source's best score for any sub-question."""
    dimensions: Dimensions | None
    """For this sub-question. Batches that were written elsewhere have none."""
    fetch: str
    fetch_note: str
    excerpt: str


def sources_of(
    entries: list[Candidate], curator: CuratorDetails | None, cache: FetchCache | None
) -> list[Source]:
    """Best first."""
    details = {}
    for each in curator.sources if curator else ():
        with suppress(ValueError):
            details[normalize(each.url)] = each
    sources = [_source(entry, details.get(normalize(entry["url"])), cache) for entry in entries]
    return sorted(sources, key=lambda s: (-s.score, -s.dimensions.score if s.dimensions else 0))


def fetch_state(entry: Candidate) -> str:
    return "fetched" if is_fetched(entry) else "unavailable" if entry.get("fetch") else "unfetched"


def _source(entry: Candidate, details: SourceDetails | None, cache: FetchCache | None) -> Source:
    url = entry["url"].strip()
    # Any batch can name a file. It is the user's own only if their `folder:` provider found it.
    is_own_file = url.startswith("file:///") and bool(details and details.provider == "folder")
    title = str(entry.get("title") or "(no title)")
    return Source(
        title=title,
        address=unquote(url.removeprefix("file://")) if is_own_file else redact(url),
        link=url if is_own_file or is_web_url(url) else None,
        score=entry["score"],
        tier=tier_of(entry["score"]),
        dimensions=details.dimensions if details else None,
        fetch=fetch_state(entry),
        fetch_note=_fetch_note(entry, details),
        excerpt=_excerpt(_text_of(url, details, cache), title),
    )


def _fetch_note(entry: Candidate, details: SourceDetails | None) -> str:
    fetch = entry.get("fetch") or {}
    if is_fetched(entry):
        return "from the cache" if fetch.get("from_cache") else ""
    return (details and details.fetch_problem) or str(fetch.get("reason") or "")


def _text_of(url: str, details: SourceDetails | None, cache: FetchCache | None) -> str:
    text = details.snippet if details else ""
    if not text and cache and (cached := cache.read(url)):
        return cached.body
    return text


def _excerpt(text: str, title: str) -> str:
    text = redact(text[: 2 * _EXCERPT_CHARACTERS])  # Before the cut, which could halve a token.
    text = _TABLE_MARKS.sub("|", text)
    # A document begins with its heading, but a sentence may begin with the title's words.
    if text.startswith(f"{title} ") and text[len(title) + 1 :][:1].isupper():
        text = text[len(title) + 1 :]
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    cut = text[:_EXCERPT_CHARACTERS]
    return (cut.rpartition(" ")[0] if " " in cut[-30:] else cut) + " …"
