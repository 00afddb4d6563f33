"""Judge a web hit by its snippet, and any source by its text once that is fetched."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from knowq.curate.documents.prose import prose_of, without_markup
from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.meaning import Meaning
from knowq.curate.queries import guidance_keywords
from knowq.curate.quoting import best_excerpts, quote
from knowq.curate.relevance import Evidence
from knowq.curate.search.protocol import Hit
from knowq.research.plan import Question
from knowq.text.credentials import mask_credentials

_MOST_EMBEDDED = 60
_READ_CHARACTERS = 200_000


class Finding(NamedTuple):
    relevance: float
    passage: str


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
        return [
            hit.match or Evidence(shares.get(hit, 0), cosines.get(hit, ())).relevance
            for hit in hits
        ]

    def of_text(self, hit: Hit, body: str) -> Finding:
        """What the fetched text says on the question. `body` is empty if there is none."""
        if hit.match is not None:
            return Finding(hit.match, hit.snippet)
        if not (prose := prose_of(body[:_READ_CHARACTERS])):
            return Finding(0, mask_credentials(without_markup(hit.snippet)))
        subject = self._closest_view(prose)
        excerpts = best_excerpts(subject, hit.title, mask_credentials(prose))
        [cosines] = self._cosines([[each.passage.for_model for each in excerpts]])
        share = max(self._share(f"{hit.title}\n{each.passage.text}") for each in excerpts)
        return Finding(Evidence(share, cosines).relevance, quote(subject, excerpts, cosines))

    @cached_property
    def keywords(self) -> list[str]:
        return self.language.keywords(self.question.query)

    def matched(self, hit: Hit, body: str) -> list[str]:
        """The question's keywords that the source holds."""
        words = " ".join(set(f"{hit.title} {hit.snippet} {body}".split()))  # Counts do not matter.
        held = self._views[0][0].mentions_in(words)
        return [word for word in self.keywords if self.language.terms(word).keys() <= held.keys()]

    def _cosines(self, groups: list[list[str]]) -> list[list[float]]:
        return self.meaning.cosines(self.question.query, groups, self.meaning.embed)

    def _closest_view(self, text: str) -> Subject:
        if len(self._views) == 1:
            return self._views[0][0]
        return max(self._views, key=lambda v: v[1] * v[0].share(v[0].mentions_in(text)))[0]

    def _share(self, text: str) -> float:
        return max(
            trust * subject.share(subject.mentions_in(text)) for subject, trust in self._views
        )

    @cached_property
    def _views(self) -> list[tuple[Subject, float]]:
        """The ways in which the plan words its question, and how far each is trusted."""
        question = self.question
        views = [(Subject(question.query, self.language), 1.0)]
        if question.theme_label:
            views.append((Subject(f"{question.query} {question.theme_label}", self.language), 1.0))
        for query in question.queries:
            code = detect_language(query, [self.language.code])
            views.append((Subject(re.sub(r"site:\S+", "", query), Language(code)), 1.0))
        guided = Language(detect_language(question.search_guidance, ["en", self.language.code]))
        keywords = guidance_keywords(question, guided)[:6]
        if guided.code != self.language.code and len(keywords) >= 4:
            views.append((Subject(" ".join(keywords), guided), 0.6))
        return views
