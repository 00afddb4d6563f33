"""Gather what the page shows. Only `candidates.json` is required: other tools write less."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from knowq.curate.coverage.score import Coverage, QuestionCoverage
from knowq.curate.report.sources import Source, sources_of
from knowq.research.cache import FetchCache
from knowq.research.candidates import read_candidates
from knowq.research.details import CuratorDetails, read_details
from knowq.research.discovery import root_above
from knowq.research.formats import DATA_LIMIT
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.merge import Candidate
from knowq.research.plan import read_plan
from knowq.system.errors import KnowqError, explained
from knowq.text.structured import read_json, validated

Value = TypeVar("Value")

_UNASSIGNED = ""


@dataclass(frozen=True)
class Section:
    id: str
    question: str
    coverage: QuestionCoverage | None
    curator: CuratorDetails | None
    sources: list[Source]

    @property
    def verdict(self) -> str | None:
        known = self.coverage or self.curator
        return known.coverage_verdict if known else None


@dataclass(frozen=True)
class Contents:
    topic: str
    candidates: list[Candidate]
    sections: list[Section]
    warnings: list[str]
    """About the files that could not be read."""


def gather(research: ResearchProject) -> Contents:
    if (candidates := read_candidates(research)) is None:
        raise KnowqError(f"{research.path} has not been curated.", "Run `knowq curate` first.")
    warnings: list[str] = []

    def optional(read: Callable[..., Value], *arguments: object) -> Value | None:
        try:
            return read(research, *arguments)
        except (KnowqError, OSError) as failure:
            error = explained(failure)
            warnings.append(error.cause)
            return None

    plan = optional(read_plan)
    coverage = optional(_read_coverage) or {}
    root = root_above(research.path)
    cache = FetchCache(KnowledgeBase(root)) if root else None
    questions = {each.id: each.query for each in plan.sub_questions} if plan else {}
    by_question = _by_question(candidates)

    def section(name: str) -> Section:
        # An id that is not the plan's is unchecked text, and must not become a file name.
        curator = optional(read_details, name) if name in questions else None
        otherwise = "Not in the plan" if name != _UNASSIGNED else "For no sub-question"
        sources = sources_of(by_question.get(name, []), curator, cache)
        return Section(name, questions.get(name, otherwise), coverage.get(name), curator, sources)

    sections = [section(name) for name in dict.fromkeys([*questions, *by_question])]
    return Contents((plan and plan.topic) or research.path.name, candidates, sections, warnings)


def _by_question(candidates: list[Candidate]) -> dict[str, list[Candidate]]:
    grouped = defaultdict(list)
    for entry in candidates:
        for name in dict.fromkeys(entry.get("sub_question_refs") or [_UNASSIGNED]):
            grouped[name].append(entry)
    return grouped


def _read_coverage(research: ResearchProject) -> dict[str, QuestionCoverage]:
    if not research.coverage.exists():
        return {}
    envelope = read_json(research.coverage, DATA_LIMIT)
    data = envelope.get("data") if isinstance(envelope, dict) else None
    return {each.sq_id: each for each in validated(Coverage, data, research.coverage).sub_questions}
