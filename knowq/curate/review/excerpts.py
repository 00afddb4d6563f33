"""A source's passage and matching words, also where its curator has recorded none."""

from typing import NamedTuple

from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.review.sources import Source
from knowq.recall.documents import Document
from knowq.recall.snippets import snippet
from knowq.research.cache import FetchCache
from knowq.research.formats import one_line
from knowq.text.credentials import redact
from knowq.text.front_matter import split_front_matter
from knowq.text.words import english

_READ_CHARACTERS = 100_000


class Excerpt(NamedTuple):
    passage: str
    matched: list[str]


def content_words(question: str) -> list[str]:
    return _language_of(question).keywords(question)


def excerpt_of(source: Source, question: str, cache: FetchCache | None) -> Excerpt:
    details = source.details
    if details and details.passage:
        return Excerpt(one_line(redact(details.passage)), details.matched)
    cached = cache and cache.read(source.url)
    text = (cached and cached.body[:_READ_CHARACTERS]) or (details and details.snippet) or ""
    text = redact(split_front_matter(text)[1])  # Before any cut, which could halve a token.
    language = _language_of(question)
    held = Subject(question, language).mentions(language.terms(f"{source.title}\n{text}"))
    matched = [w for w in language.keywords(question) if language.terms(w).keys() <= held.keys()]
    shares = english().query(question).weights
    passage = snippet(Document("", source.title, text), shares, english()) if text.strip() else ""
    return Excerpt(one_line(passage), matched)


def _language_of(question: str) -> Language:
    return Language(detect_language(question, ["en"]))
