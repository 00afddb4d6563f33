"""Turn scored and fetched hits into the entries of a batch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from urllib.parse import unquote

from knowq.curate.fetch.sources import Fetched
from knowq.curate.publishers import publisher_of
from knowq.curate.scores.dimensions import Scored, Scorer
from knowq.curate.scores.relevance import ANSWERS
from knowq.research.details import SourceDetails
from knowq.research.formats import one_line, slug
from knowq.research.merge import Candidate, tier_of
from knowq.research.urls import normalize


def build_batch(
    fetched_hits: Iterable[tuple[Scored, Fetched]],
    scorer: Scorer,
    discovered_at: str,
    body_of: Callable[[str], str] = lambda url: "",
) -> tuple[list[Candidate], list[SourceDetails]]:
    """The batch, best first, and the details of each entry."""
    judged = [
        (_details(scored, fetched, body_of(fetched.url) if fetched.ok else "", scorer), fetched)
        for scored, fetched in fetched_hits
    ]
    batch, details = [], []
    urls: set[str] = set()
    slugs: set[str] = set()
    for source, fetched in sorted(judged, key=lambda pair: -pair[0].score):
        if normalize(fetched.url) in urls:  # A rewrite led to another hit.
            continue
        urls.add(normalize(fetched.url))
        title = next(each for each in _titles(source.title, source.url) if slug(each) not in slugs)
        slugs.add(slug(title))
        tier = tier_of(source.score)
        batch.append(
            {
                "url": source.url,
                "title": title,
                "score": source.score,
                "tier": tier,
                "sub_question_refs": [scorer.question.id],
                "publisher": publisher_of(source.url),
                "discovered_at": discovered_at,
                "fetch": fetched.as_stored(is_primary=tier == "primary"),
            }
        )
        details.append(source.model_copy(update={"title": title}))
    return batch, details


def _details(scored: Scored, fetched: Fetched, body: str, scorer: Scorer) -> SourceDetails:
    """A page may answer although its snippet did not, and a rewrite changes its authority."""
    hit = replace(scored.hit, url=fetched.url)
    finding = scorer.judge.of_text(hit, body)
    relevance = max(finding.relevance, scored.dimensions.relevance)
    dimensions = scorer.dimensions(hit, relevance, scored.uniqueness)
    return SourceDetails(
        url=hit.url,
        title=hit.title,
        snippet=hit.snippet,
        provider=hit.provider,
        published=hit.published,
        score=dimensions.score,
        dimensions=dimensions,
        fetch_problem=fetched.problem,
        passage=finding.passage,
        matched=finding.matched,
        answers=dimensions.relevance >= ANSWERS,
    )


def _titles(title: str, url: str) -> Iterator[str]:
    """Ever more distinctive ones: of two sources whose titles share a slug, ingest takes one."""
    address = one_line(unquote(url.partition("://")[2])).rstrip("/")
    title = title or address[-200:]
    site = [] if url.startswith("file:") else [publisher_of(url)]
    marks = chain(site, [address.rpartition("/")[2][:25]], map(str, count(2)))
    yield title
    for mark in marks:
        yield f"{title[:50].rstrip()} ({mark})" if len(slug(title)) > 50 else f"{title} ({mark})"
