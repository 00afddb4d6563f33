"""Turn the judged sources of a question into the entries of its batch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple
from urllib.parse import unquote

from knowq.curate.fetch.pages import Fetched, Page
from knowq.curate.providers.catalog import Hit
from knowq.curate.publishers import publisher_of
from knowq.curate.scores.dimensions import Scorer
from knowq.curate.scores.relevance import Finding
from knowq.jobs.messages import Message
from knowq.research.binding import CuratorDefaults
from knowq.research.candidates import Candidate, tier_of
from knowq.research.details import SourceDetails
from knowq.research.formats import one_line, slug


class Found(Message):
    """A source as its curator hands it on."""

    hit: Hit
    relevance: float
    """By its snippet."""
    fetched: Fetched
    finding: Finding | None
    """None if the curator did not have its text."""


class Judged(NamedTuple):
    page: Page
    hit: Hit
    finding: Finding


def build_batch(
    judged: Sequence[Judged], scorer: Scorer, discovered_at: str, defaults: CuratorDefaults
) -> tuple[list[Candidate], list[SourceDetails]]:
    """The batch, best first, and the details of each entry."""
    # A rewrite changes a source's authority, and may lead to another hit.
    by_hit = {replace(e.hit, url=e.page.fetched.url, status=e.finding.status): e for e in judged}
    batch, details = [], []
    slugs: set[str] = set()
    # Each has passed the threshold. If its status takes it below, it stays only if it answers.
    threshold = defaults.score_threshold
    listed = [
        (hit, dimensions)
        for hit, dimensions in scorer.score([(h, e.finding.relevance) for h, e in by_hit.items()])
        if not hit.status or by_hit[hit].finding.answers or dimensions.score >= threshold
    ]
    for hit, dimensions in listed[: defaults.max_candidates_per_sq]:
        page, _, finding = by_hit[hit]
        title = next(each for each in _titles(hit.title, hit.url) if slug(each) not in slugs)
        slugs.add(slug(title))
        tier = tier_of(dimensions.score)
        batch.append(
            {
                "url": hit.url,
                "title": title,
                "score": dimensions.score,
                "tier": tier,
                "sub_question_refs": [scorer.assessor.question.id],
                "publisher": publisher_of(hit.url),
                "discovered_at": discovered_at,
                "fetch": page.fetched.as_stored(page.entry, is_primary=tier == "primary"),
            }
        )
        scores = {"score": dimensions.score, "dimensions": dimensions}
        told = vars(hit) | dict(finding) | {"title": title, "fetch_problem": page.fetched.problem}
        details.append(SourceDetails.model_validate(told | scores))
    return batch, details


def _titles(title: str, url: str) -> Iterator[str]:
    """Ever more distinctive ones: of two sources whose titles share a slug, ingest takes one."""
    address = one_line(unquote(url.partition("://")[2])).rstrip("/")
    title = title or address[-200:]
    site = [] if url.startswith("file:") else [publisher_of(url)]
    marks = chain(site, [address.rpartition("/")[2][:25]], map(str, count(2)))
    yield title
    for mark in marks:
        yield f"{title[:50].rstrip()} ({mark})" if len(slug(title)) > 50 else f"{title} ({mark})"
