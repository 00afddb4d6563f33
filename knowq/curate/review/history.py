"""Which of a question's candidates still count. `candidates.json` itself never drops one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from knowq.curate.providers.catalog import folder_of
from knowq.curate.review.sources import Source
from knowq.research.details import CuratorDetails, EarlierSource, SourceDetails
from knowq.research.merge import Candidate
from knowq.research.metrics import Row
from knowq.research.plan import Question
from knowq.research.urls import normalize, path_of

Details = TypeVar("Details", bound=SourceDetails)


@dataclass(frozen=True)
class History:
    """What the files say about the curates of one question."""

    question: Question
    curator: CuratorDetails | None
    batch: list[Candidate] | None
    runs: Sequence[Row]
    """The project's curates, from `run-metrics.json`."""

    @cached_property
    def is_reworded(self) -> bool:
        """Whether the plan has changed the question since its latest curate."""
        asked = self.curator.question if self.curator else ""
        return bool(asked) and not _is_same(asked, self.question.query)

    def source(self, entry: Candidate) -> Source:
        key = normalize(entry["url"])
        if key in self._scores:
            score, details = self._scores[key], self._latest.get(key)
            if details and details.score != score:  # Another tool has curated since.
                details = None
            if self.is_reworded and self.curator:
                return Source(entry, score, details, "reworded", self.curator.question)
            return Source(entry, score, details)
        if earlier := self._earlier.get(key):
            if earlier.question and not _is_same(earlier.question, self.question.query):
                return Source(entry, earlier.score, earlier, "reworded", earlier.question)
            holds = earlier.question and not self._has_searched_again(earlier)
            return Source(entry, earlier.score, earlier, None if holds else "not_found_again")
        is_left_over = (self.curator or self.batch is not None) and self._is_from_a_run(entry)
        return Source(entry, None, None, "not_found_again" if is_left_over else None)

    @cached_property
    def _scores(self) -> dict[str, float]:
        """Those of the latest curate. Other tools write a batch too, but no details."""
        if self.batch is None:
            return {key: each.score for key, each in self._latest.items()}
        return {normalize(each["url"]): each["score"] for each in reversed(self.batch)}

    @cached_property
    def _latest(self) -> dict[str, SourceDetails]:
        return _by_address(self.curator.sources if self.curator else ())

    @cached_property
    def _earlier(self) -> dict[str, EarlierSource]:
        return _by_address(self.curator.earlier if self.curator else ())

    def _has_searched_again(self, source: SourceDetails) -> bool:
        """A curate of the web says nothing against what a folder gave before."""
        providers = {each.provider for each in self.curator.searches} if self.curator else set()
        if path := path_of(source.url):
            return any(map(path.is_relative_to, filter(None, map(folder_of, providers))))
        return source.provider in providers

    def _is_from_a_run(self, entry: Candidate) -> bool:
        """Otherwise somebody has merged it in on purpose."""
        found = str(entry.get("discovered_at"))
        return any(str(r.get("started_at")) <= found <= str(r.get("ended_at")) for r in self.runs)


def with_earlier(latest: CuratorDetails, before: CuratorDetails) -> CuratorDetails:
    """Remember what each source that was not found again had been found for."""
    replaced = (EarlierSource(**dict(each), question=before.question) for each in before.sources)
    found = _by_address(latest.sources)
    earlier = _by_address([*before.earlier, *replaced])
    kept = [each for key, each in earlier.items() if key not in found]
    return latest.model_copy(update={"earlier": kept})


def _by_address(sources: Iterable[Details]) -> dict[str, Details]:
    found = {}
    for each in sources:
        with suppress(ValueError):
            found[normalize(each.url)] = each
    return found


def _is_same(one: str, other: str) -> bool:
    return _letters(one) == _letters(other)


def _letters(text: str) -> str:
    """A corrected capital or comma is no new question."""
    return "".join(each for each in text.casefold() if each.isalnum() or each in "+#")
