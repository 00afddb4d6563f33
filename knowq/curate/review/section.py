"""One question with its sources."""

from dataclasses import dataclass, field
from functools import cached_property

from knowq.curate.coverage.score import QuestionCoverage
from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.review.excerpts import Excerpt, excerpt_of
from knowq.curate.review.history import History
from knowq.curate.review.sources import Source
from knowq.research.cache import FetchCache
from knowq.research.details import CuratorDetails


@dataclass(frozen=True)
class Section:
    id: str
    listed: list[Source]
    """Best first, by this question's own scores."""
    cache: FetchCache | None
    history: History | None = None
    """None if the plan does not have the question."""
    coverage: QuestionCoverage | None = None
    likely_language: str = ""
    _excerpts: dict[str, Excerpt] = field(default_factory=dict)

    @property
    def question(self) -> str:
        return self.history.question.query if self.history else ""

    @property
    def curator(self) -> CuratorDetails | None:
        return self.history.curator if self.history else None

    @property
    def sources(self) -> list[Source]:
        """Those that count."""
        return [each for each in self.listed if not each.apart]

    @property
    def set_apart(self) -> list[Source]:
        return [each for each in self.listed if each.apart]

    @cached_property
    def language(self) -> Language:
        return Language(detect_language(self.question, [self.likely_language]))

    @cached_property
    def words(self) -> list[str]:
        return self.language.keywords(self.question)

    @property
    def unmatched(self) -> list[str]:
        """The question's words that no source has."""
        held = {word for each in self.sources for word in self.excerpt(each).matched}
        is_recorded = self.curator and self.curator.question
        words = self.curator.unmatched if self.curator and is_recorded else self.words
        return [word for word in words if word not in held]

    def excerpt(self, source: Source) -> Excerpt:
        """It may take reading the whole text, so it waits until it is wanted."""
        if source.key not in self._excerpts:
            subject = Subject(self.question, self.language)
            self._excerpts[source.key] = excerpt_of(source, subject, self.cache)
        return self._excerpts[source.key]
