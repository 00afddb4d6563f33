"""How well a source answers its question, whatever else was found.

A web hit is judged by its snippet, and any source by its text once that is fetched. The figures
were chosen on Cranfield's first 100 questions, and on model-labelled questions about Python's PEPs
and the book Pro Git; see `benchmarks.ranking`. The judge's bar was chosen on the sets of
`benchmarks.citing` that say so.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice, pairwise
from operator import mul
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from pydantic import Field

from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.providers.catalog import Hit
from knowq.curate.queries import guidance_keywords
from knowq.curate.scores.passages import (
    MOST_JUDGED,
    READ_CHARACTERS,
    Excerpt,
    best_excerpts,
    outline_of,
    substance,
)
from knowq.documents import Status
from knowq.documents.markdown import without_markup
from knowq.documents.reader import read_markdown
from knowq.jobs.messages import Message
from knowq.research.details import Means
from knowq.research.plan import Question
from knowq.search.embeddings import warm
from knowq.search.embeddings.model import DEFAULT, missing_library, named_model
from knowq.search.results import WordMatch
from knowq.system.errors import KnowqError, explained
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
_ENOUGH_SHARE, _AMPLE_SHARE = 0.7, 0.85
"""Then a passage needs the first share of the question to answer it, and the second is enough."""
# A page's BM25 would need the whole web's counts, so its share of the question stands in. That a
# provider chose it for the query counts as a title does, once it shares enough.
_BM25_OF_EVERY_WORD = 0.65
_AS_TITLE: Curve = ((0.3, 0), (0.39, 1))
_MOST_EMBEDDED = 60
# From each relevance, so many of a source's passages are judged. Further off, none answers.
_JUDGED = ((0.6, MOST_JUDGED), (0.4, 2), (0, 0))
# The logit that an answer needs. A near miss tends to ask for what its source never mentions.
_BAR, _BAR_FOR_LACKING = -3.5, 10


class Models:
    """For one question. A model that is missing, or has failed once, gives no figures."""

    def __init__(self, question: str, language: str, setting: str | None, root: Path) -> None:
        model = named_model(setting, root)
        is_english = language == "en"  # The judge and the default embedder know no other.
        is_fit = model and model.is_here and (is_english or model.name != DEFAULT)
        self._model = model if is_fit and not missing_library() else None
        self._has_judge = bool(is_english and model and model.judge.is_here)
        self._question, self._vector = question, b""
        self.warnings: list[str] = []

    @property
    def means(self) -> Means:
        return "words" if self._model is None else "judge" if self._has_judge else "meaning"

    def cosines(self, groups: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each text of each group, on a scale where unrelated texts are near 0."""
        vectors: list[bytes] = []
        try:
            if (model := self._model) and any(groups):
                self._vector = self._vector or warm.embed(model, [self._question], is_query=True)[0]
                vectors = warm.embed(model, [text for group in groups for text in group])
        except (KnowqError, OSError, ImportError) as error:
            why = error if isinstance(error, ImportError) else explained(error)
            self._model, self.warnings = None, [f"Only words were compared. {why}"]
        found = (_cosine(self._vector, vector) for vector in vectors)
        return [list(islice(found, len(group))) for group in groups]

    def logits(self, passages: Sequence[str]) -> list[float]:
        """The judge's for each passage, or none."""
        if self.means != "judge":
            return []
        if (found := warm.judge(self._model, self._question, passages)) is None:
            self._has_judge, self.warnings = False, ["The judge could not be run."]
        return found or []


def _cosine(first: bytes, second: bytes) -> float:
    one, other = (memoryview(each).cast("b").tolist() for each in (first, second))
    return float(sum(map(mul, one, other))) / (math.hypot(*one) * math.hypot(*other) or 1)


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
    if not cosines and share < _ENOUGH_SHARE:
        return min(relevance, ANSWERS - 0.01)
    return max(relevance, ANSWERS) if not cosines and share >= _AMPLE_SHARE else relevance


def along(curve: Curve, x: float) -> float:
    """Straight lines join the points, and the curve is level beyond them."""
    for (x0, y0), (x1, y1) in pairwise(curve):
        if x < x1:
            return y0 + (y1 - y0) * max(x - x0, 0) / (x1 - x0)
    return curve[-1][1]


def is_a_name(question: str) -> bool:
    """One word, such as an identifier, has mentions but no answer. Later scripts have no spaces."""
    return len(question.split()) == 1 and max(question) < "\u0e00"


class Finding(Message):
    """What a source says on a question."""

    relevance: float = Field(ge=0, le=1)
    answers: bool
    means: Means
    heading: str
    passage: str
    matched: list[str]
    """The question's keywords that the source holds."""
    status: Status | None = None
    status_word: str = ""


class _View(NamedTuple):
    """One of the ways in which the plan words its question."""

    subject: Subject
    trust: float = 1.0

    def share(self, terms_by_language: Mapping[str, Counter[str]]) -> float:
        terms = terms_by_language[self.subject.language.code]
        return self.trust * self.subject.share(self.subject.mentions(terms))


class Assessor:
    def __init__(self, question: Question, language: str, models: Models) -> None:
        self.question, self.language, self.models = question, Language(language), models
        self.keywords = self.language.keywords(question.query)

    def of_snippets(self, hits: Sequence[Hit]) -> list[float]:
        """Each one's relevance. A provider that has read the whole text has rated it already."""
        texts = {hit: f"{hit.title}\n{hit.snippet}" for hit in hits if hit.match is None}
        shares = {hit: self._share(text) for hit, text in texts.items()}
        likely = sorted(texts, key=lambda hit: -shares[hit])[:_MOST_EMBEDDED]
        cosines = dict(zip(likely, self.models.cosines([[texts[h]] for h in likely]), strict=True))
        return [hit.match or relevance_of(shares.get(hit, 0), cosines.get(hit, ())) for hit in hits]

    def of_page(self, hit: Hit, by_snippet: float, body: str) -> Finding:
        """A page may answer although its snippet did not. Without a body, the snippet stands in."""
        body = body[:READ_CHARACTERS]
        outline = mask_credentials(outline_of(body) or without_markup(hit.snippet))
        subject = self._views[0].subject
        if len({view.subject.language.code for view in self._views}) > 1 or self.question.queries:
            held = self._terms_by_language(_vocabulary(outline))
            subject = max(self._views, key=lambda view: view.share(held)).subject
        excerpts = best_excerpts(subject, hit.title, outline)
        texts = [each.passage.under(hit.title) for each in excerpts[:2]]
        by_text = relevance_of(max(map(self._share, texts)), self.models.cosines([texts])[0])
        finding = self.of_excerpts(hit, max(by_snippet, by_text), outline, excerpts)
        stated = read_markdown(body)
        return finding.model_copy(
            update={"status": stated.status, "status_word": mask_credentials(stated.status_word)}
        )

    def of_excerpts(
        self,
        hit: Hit,
        relevance: float,
        outline: str,
        excerpts: Sequence[Excerpt],
        rarity: Mapping[str, float] | None = None,
    ) -> Finding:
        """The verdict, which also decides on which side of `ANSWERS` the relevance lies."""
        subject, whole = self._views[0].subject, f"{hit.title} {hit.snippet} {outline}"
        held = subject.mentions_in(_vocabulary(whole))
        best, answers = excerpts[0], relevance >= ANSWERS
        likely = excerpts[: next(count for least, count in _JUDGED if relevance >= least)]
        if logits := self.models.logits([each.passage.under(hit.title) for each in likely]):
            # Under a title that fits, the judge also likes a line that says nothing.
            pairs = zip(logits, likely, strict=True)
            logit, best = max(pairs, key=lambda pair: pair[0] + substance(pair[1].passage.text))
            lacking = Subject(subject.text, self.language, rarity).lacking(held)
            answers = logit > _BAR + _BAR_FOR_LACKING * lacking
        answers = answers and not is_a_name(self.question.query)
        return Finding(
            relevance=max(relevance, ANSWERS) if answers else min(relevance, ANSWERS - 0.01),
            answers=answers,
            means=self.models.means,
            heading=best.passage.heading,
            passage=best.passage.text,
            matched=subject.keywords_among(held),
        )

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


def _vocabulary(text: str) -> str:
    """Each word once, which is much quicker to analyse."""
    return " ".join(set(text.split()))
