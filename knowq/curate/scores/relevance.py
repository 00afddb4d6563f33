"""How well a source answers its question, whatever else was found.

A web hit is judged by its snippet, and any source by its text once that is fetched. The figures
were chosen on Cranfield's first 100 questions, and on model-labelled questions about Python's PEPs
and the book Pro Git; see `benchmarks.ranking`.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import mean
from typing import NamedTuple

from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.providers.catalog import Hit
from knowq.curate.queries import guidance_keywords
from knowq.curate.scores.excerpts import READ_CHARACTERS, best_excerpts, quote
from knowq.curate.scores.similarity import Similarity
from knowq.documents.markdown import prose_of, without_markup
from knowq.research.plan import Question
from knowq.search.results import WordMatch
from knowq.text.credentials import mask_credentials

ANSWERS = 0.7
"""The relevance from which a source answers its question."""

Curve = Sequence[tuple[float, float]]

# At about 0.55 a file passes the default threshold, and at 0.63 a page from an unknown host.
_RELEVANCE: Curve = (
    (0.1, 0),
    (0.44, 0.42),
    (0.5, 0.55),
    (0.58, 0.63),
    (0.66, ANSWERS),
    (1, 0.855),
    (1.4, 1),
)
_FOR_BM25, _FOR_SHARE, _FOR_TITLE = 0.4, 0.1, 0.12
# Without the model the words vouch for the meaning, as they do in a search.
_ASSUMED_MEANING: Curve = ((0, 0), (0.04, 0.39), (0.3, 0.39), (0.5, 0.8))
_ENOUGH_SHARE = 0.7
"""Then only a passage with this much of the question answers it."""
# A page's BM25 would need the whole web's counts, so its share of the question stands in. That a
# provider chose it for the query counts as a title does, once it shares enough.
_BM25_OF_EVERY_WORD = 0.65
_AS_TITLE: Curve = ((0.3, 0), (0.39, 1))
_MOST_EMBEDDED = 60


def relevance_of(share: float, cosines: Sequence[float], whole: WordMatch | None = None) -> float:
    """`share` is that of the question's words in the best passage and its title, `cosines` are
    those of the best passages, and `whole` is how the document ranks in its folder."""
    bm25 = whole.score if whole else _BM25_OF_EVERY_WORD * share**2
    words = _FOR_BM25 * bm25 + _FOR_SHARE * share
    if cosines:
        meaning = (max(cosines) + mean(cosines)) / 2
    else:
        words += _FOR_TITLE * (whole.title_coverage if whole else along(_AS_TITLE, share))
        meaning = along(_ASSUMED_MEANING, words)
    relevance = along(_RELEVANCE, meaning + words)
    return relevance if cosines or share >= _ENOUGH_SHARE else min(relevance, ANSWERS - 0.01)


def along(curve: Curve, x: float) -> float:
    """Straight lines join the points, and the curve is level beyond them."""
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x < x1:
            return y0 + (y1 - y0) * max(x - x0, 0) / (x1 - x0)
    return curve[-1][1]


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
    similarity: Similarity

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
        return self.similarity.cosines(self.question.query, groups, self.similarity.embed)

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
