"""Judge a web hit by its snippet, and any source by its text once that is fetched."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from knowq.curate.documents.prose import prose_of, without_markup
from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.meaning import Meaning
from knowq.curate.queries import guidance_keywords
from knowq.curate.quoting import READ_CHARACTERS, best_excerpts, quote
from knowq.curate.relevance import relevance_of
from knowq.curate.search.protocol import Hit
from knowq.research.plan import Question
from knowq.text.credentials import mask_credentials

_MOST_EMBEDDED = 60


class Finding(NamedTuple):
    relevance: float
    passage: str
    matched: list[str]
    """The question's keywords that the source holds."""


class _View(NamedTuple):
    """One of the ways in which the plan words its question."""

    subject: Subject
    trust: float = 1.0

    def share(self, terms_by_language: Mapping[str, Counter[str]]) -> float:
        terms = terms_by_language[self.subject.language.code]
        return self.trust * self.subject.share(self.subject.mentions(terms))


@dataclass(frozen=True)
class Judge:
    question: Question
    language: Language
    meaning: Meaning

    def of_snippets(self, hits: Sequence[Hit]) -> list[float]:
        """Each one's relevance. A provider that has read the whole text has judged it already."""
        texts = {hit: f"{hit.title}\n{hit.snippet}" for hit in hits if hit.match is None}
        shares = {hit: self._share(text) for hit, text in texts.items()}
        likely = sorted(texts, key=lambda hit: -shares[hit])[:_MOST_EMBEDDED]
        cosines = dict(zip(likely, self._cosines([[texts[hit]] for hit in likely]), strict=True))
        return [hit.match or relevance_of(shares.get(hit, 0), cosines.get(hit, ())) for hit in hits]

    def of_text(self, hit: Hit, body: str) -> Finding:
        """What the fetched text says on the question. `body` is empty if there is none."""
        words = " ".join(set(f"{hit.title} {hit.snippet} {body}".split()))  # Counts do not matter.
        held = self._terms_by_language(words)
        matched = self._keywords_among(held[self.language.code])
        if hit.match is not None:
            return Finding(hit.match, hit.snippet, matched)
        if not (prose := prose_of(body[:READ_CHARACTERS])):
            return Finding(0, mask_credentials(without_markup(hit.snippet)), matched)
        subject = max(self._views, key=lambda view: view.share(held)).subject
        excerpts = best_excerpts(subject, hit.title, mask_credentials(prose))
        [cosines] = self._cosines([[each.passage.for_model for each in excerpts]])
        share = max(self._share(f"{hit.title}\n{each.passage.text}") for each in excerpts)
        return Finding(relevance_of(share, cosines), quote(subject, excerpts, cosines), matched)

    @cached_property
    def keywords(self) -> list[str]:
        return self.language.keywords(self.question.query)

    def _keywords_among(self, terms: Mapping[str, int]) -> list[str]:
        held = self._views[0].subject.mentions(terms).keys()
        return [word for word in self.keywords if self.language.terms(word).keys() <= held]

    def _cosines(self, groups: list[list[str]]) -> list[list[float]]:
        return self.meaning.cosines(self.question.query, groups, self.meaning.embed)

    def _share(self, text: str) -> float:
        held = self._terms_by_language(text)
        return max(view.share(held) for view in self._views)

    def _terms_by_language(self, text: str) -> dict[str, Counter[str]]:
        """Several views share a language, and analysing is most of the work."""
        languages = {view.subject.language.code: view.subject.language for view in self._views}
        return {code: Counter(each.analyzer.terms(text)) for code, each in languages.items()}

    @cached_property
    def _views(self) -> list[_View]:
        question = self.question
        views = [_View(Subject(question.query, self.language))]
        if question.theme_label:
            views.append(_View(Subject(f"{question.query} {question.theme_label}", self.language)))
        for query in question.queries:
            code = detect_language(query, [self.language.code])
            views.append(_View(Subject(re.sub(r"site:\S+", "", query), Language(code))))
        guided = Language(detect_language(question.search_guidance, ["en", self.language.code]))
        keywords = guidance_keywords(question, guided)[:6]
        if guided.code != self.language.code and len(keywords) >= 4:
            views.append(_View(Subject(" ".join(keywords), guided), trust=0.6))
        return views
