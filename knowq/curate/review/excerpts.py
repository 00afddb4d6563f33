"""A source's passage and matching words, also where its curator has recorded none."""

from typing import NamedTuple

from knowq.curate.language import Subject
from knowq.curate.quoting import READ_CHARACTERS, best_excerpts, quote
from knowq.curate.review.sources import Source
from knowq.documents.markdown import prose_of
from knowq.research.cache import FetchCache
from knowq.research.formats import one_line
from knowq.text.credentials import redact


class Excerpt(NamedTuple):
    passage: str
    matched: list[str]


def excerpt_of(source: Source, subject: Subject, cache: FetchCache | None) -> Excerpt:
    details = source.details
    if details and details.passage:
        return Excerpt(_without_title(redact(details.passage), source.title), details.matched)
    cached = cache and cache.read(source.url)
    text = (cached and cached.body[:READ_CHARACTERS]) or (details and details.snippet) or ""
    prose = redact(prose_of(text))  # Before the passage is cut, which could halve a token.
    passage = quote(subject, best_excerpts(subject, source.title, prose)) if prose else ""
    held, language = subject.mentions_in(f"{source.title}\n{prose}"), subject.language
    words = language.keywords(subject.text)
    matched = [word for word in words if language.terms(word).keys() <= held.keys()]
    return Excerpt(_without_title(passage, source.title), matched)


def _without_title(passage: str, title: str) -> str:
    """A document begins with its heading, but a sentence may begin with the title's words."""
    rest = one_line(passage).removeprefix(f"{title} ")
    return rest if rest[:1].isupper() else one_line(passage)
