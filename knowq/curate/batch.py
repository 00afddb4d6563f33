"""Turn scored and fetched hits into the entries of a batch."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from urllib.parse import unquote

from knowq.curate.fetch.results import Fetched
from knowq.curate.publishers import publisher_of
from knowq.curate.scoring import Scored, Scorer
from knowq.recall.passages import readable
from knowq.research.details import SourceDetails
from knowq.research.formats import one_line, slug
from knowq.research.merge import Candidate, tier_of
from knowq.research.urls import normalize


def build_batch(
    fetched_hits: Iterable[tuple[Scored, Fetched]], scorer: Scorer, discovered_at: str
) -> tuple[list[Candidate], list[SourceDetails]]:
    """The batch, best first, and the details of each entry."""
    rescored = [(_rescored(scored, fetched, scorer), fetched) for scored, fetched in fetched_hits]
    batch, details = [], []
    urls: set[str] = set()
    slugs: set[str] = set()
    for (hit, dimensions), fetched in sorted(rescored, key=lambda p: -p[0].dimensions.score):
        if normalize(fetched.url) in urls:  # A rewrite led to another hit.
            continue
        urls.add(normalize(fetched.url))
        title = next(each for each in _titles(hit.title, fetched.url) if slug(each) not in slugs)
        slugs.add(slug(title))
        source = {"url": fetched.url, "title": title, "score": dimensions.score}
        tier = tier_of(dimensions.score)
        batch.append(
            source
            | {
                "tier": tier,
                "sub_question_refs": [scorer.question.id],
                "publisher": publisher_of(fetched.url),
                "discovered_at": discovered_at,
                "fetch": fetched.as_stored(is_primary=tier == "primary"),
            }
        )
        held = scorer.language.terms(f"{hit.title} {hit.snippet}").keys()
        keywords = scorer.language.keywords(scorer.question.query)
        explained = {
            "snippet": hit.snippet,
            "provider": hit.provider,
            "dimensions": dimensions,
            "fetch_problem": fetched.problem,
            "passage": readable(hit.snippet),
            "matched": [word for word in keywords if scorer.language.terms(word).keys() <= held],
            "answers": dimensions.relevance >= 0.7,
        }
        details.append(SourceDetails.model_validate(source | explained))
    return batch, details


def _rescored(scored: Scored, fetched: Fetched, scorer: Scorer) -> Scored:
    authority = scorer.authority(fetched.url, scored.hit.provider)
    return Scored(scored.hit, scored.dimensions.model_copy(update={"authority": authority}))


def _titles(title: str, url: str) -> Iterator[str]:
    """Ever more distinctive ones: of two sources whose titles share a slug, ingest takes one."""
    address = one_line(unquote(url.partition("://")[2])).rstrip("/")
    title = title or address[-200:]
    marks = chain([publisher_of(url), address.rpartition("/")[2][:25]], map(str, count(2)))
    yield title
    for mark in marks:
        yield f"{title[:50].rstrip()} ({mark})" if len(slug(title)) > 50 else f"{title} ({mark})"
