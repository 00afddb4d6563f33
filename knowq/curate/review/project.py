"""Read a curated project by question. Only `candidates.json` is needed: other tools write less."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from knowq.curate.coverage import Coverage, QuestionCoverage
from knowq.curate.language import Language, Subject, detect_language
from knowq.curate.review.sources import History, Quote, Source, located, quote_of
from knowq.research.binding import read_binding
from knowq.research.cache import FetchCache
from knowq.research.candidates import Candidate, read_batch, read_candidates
from knowq.research.details import CuratorDetails, Row, read_details
from knowq.research.formats import DATA_LIMIT
from knowq.research.layout import KnowledgeBase, ResearchProject, root_above
from knowq.research.plan import read_plan
from knowq.system.errors import KnowqError, explained
from knowq.text.structured import read_json, validated

Value = TypeVar("Value")


@dataclass(frozen=True)
class Section:
    path: Path
    """Of its research project."""
    id: str
    listed: list[Source]
    """Best first, by this question's own scores."""
    cache: FetchCache | None
    history: History | None = None
    """None if the plan does not have the question."""
    coverage: QuestionCoverage | None = None
    likely_language: str = ""
    providers: Sequence[str] = ()
    """Those that its latest curate asked, else those of the other questions."""
    _excerpts: dict[str, Quote] = field(default_factory=dict)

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

    def command(self, *words: str) -> str:
        """It runs as printed, in any folder of the repository."""
        return shlex.join(["knowq", *words, "--project-path", str(self.path)])

    def excerpt(self, source: Source) -> Quote:
        """It may take reading the whole text, so it waits until it is wanted."""
        if source.key not in self._excerpts:
            subject = Subject(self.question, self.language)
            self._excerpts[source.key] = quote_of(source, subject, self.cache)
        return self._excerpts[source.key]


@dataclass(frozen=True)
class Review:
    path: Path
    topic: str
    candidates: list[Candidate]
    sections: list[Section]
    """The plan's questions in its order, then any others that candidates name."""
    warnings: list[str]
    """About the files that could not be read."""

    @property
    def set_apart(self) -> int:
        """How many sources no longer count for any question."""
        apart = {each.key for section in self.sections for each in section.set_apart}
        return len(apart - {each.key for section in self.sections for each in section.sources})


def review(research: ResearchProject, candidates: list[Candidate] | None = None) -> Review:
    if candidates is None and (candidates := read_candidates(research)) is None:
        raise KnowqError(f"{research.path} has not been curated.", "Run `knowq curate` first.")
    warnings: list[str] = []

    def optional(read: Callable[..., Value], *arguments: object) -> Value | None:
        try:
            return read(research, *arguments)
        except (KnowqError, OSError) as failure:
            warnings.append(explained(failure).cause)
            return None

    plan = optional(read_plan)
    coverage = optional(_read_coverage) or {}
    language = plan.output_language if plan else ""
    runs = _read_runs(research)
    root = root_above(research.path)
    cache = FetchCache(KnowledgeBase(root, research.confine)) if root else None
    by_question = _by_question(candidates)

    origin = optional(lambda _: read_binding(KnowledgeBase(root)).wiki_path) if root else ""

    def checked(sources: list[Source]) -> list[Source]:
        found: dict[str, Source] = {}
        for each in sorted(sources, key=lambda each: (bool(each.apart), -each.score)):
            source = located(each, Path(origin or ""), root or research.path, research.confine)
            found.setdefault(source.key, source)
        return sorted(found.values(), key=lambda each: -each.score)

    histories = [
        History(each, optional(read_details, each.id), optional(_read_batch, each.id), runs)
        for each in (plan.sub_questions if plan else ())
    ]
    usual = _providers(histories)

    def planned(history: History) -> Section:
        name, asked = history.question.id, _providers([history]) or usual
        sources = checked([history.source(entry) for entry in by_question.pop(name, [])])
        covered = coverage.get(name)
        return Section(research.path, name, sources, cache, history, covered, language, asked)

    def unplanned(name: str) -> Section:
        # Its id is unchecked text, and must not become a file name.
        sources = [
            Source(entry, None, None, "removed" if plan and name else None)
            for entry in by_question[name]
        ]
        return Section(research.path, name, checked(sources), cache)

    sections = [*map(planned, histories)]
    sections += map(unplanned, by_question)
    topic = (plan and plan.topic) or research.path.name
    return Review(research.path, topic, candidates, sections, warnings)


def _providers(histories: Iterable[History]) -> list[str]:
    searches = (search for each in histories if each.curator for search in each.curator.searches)
    return list(dict.fromkeys(search.provider for search in searches))


def _by_question(candidates: list[Candidate]) -> dict[str, list[Candidate]]:
    grouped = defaultdict(list)
    for entry in candidates:
        for name in dict.fromkeys(entry.get("sub_question_refs") or [""]):
            grouped[name].append(entry)
    return grouped


def _read_batch(research: ResearchProject, question_id: str) -> list[Candidate] | None:
    path = research.batch(question_id)
    return read_batch(path) if path.exists() else None


def _read_coverage(research: ResearchProject) -> dict[str, QuestionCoverage]:
    if not research.coverage.exists():
        return {}
    envelope = read_json(research.coverage, DATA_LIMIT)
    data = envelope.get("data") if isinstance(envelope, dict) else None
    return {each.sq_id: each for each in validated(Coverage, data, research.coverage).sub_questions}


def _read_runs(research: ResearchProject) -> list[Row]:
    with suppress(KnowqError, OSError):
        match read_json(research.metrics, DATA_LIMIT):
            case {"phases": list(rows)}:
                return [r for r in rows if isinstance(r, dict) and r.get("phase") == "curate"]
    return []
