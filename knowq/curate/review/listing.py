"""A question and its sources as plain data, for `knowq candidates`."""

from knowq.curate.messages import ListedQuestion, ListedSource
from knowq.curate.review.section import Section
from knowq.curate.review.sources import Source
from knowq.curate.review.weakness import weakness_of
from knowq.text.credentials import redact


def listed(section: Section) -> ListedQuestion:
    return ListedQuestion(
        id=section.id,
        query=section.question,
        weakness=weakness_of(section),
        sources=[_listed(each, section) for each in (*section.sources, *section.set_apart)],
    )


def _listed(source: Source, section: Section) -> ListedSource:
    passage, matched = section.excerpt(source)
    return ListedSource(
        url=redact(source.url),
        title=source.title,
        score=source.score,
        tier=source.tier,
        answers=source.answers,
        fetch="deleted" if source.apart == "deleted" else source.fetch,
        fetch_problem=source.fetch_problem,
        passage=passage,
        matched=matched,
        set_apart=source.apart,
    )
