"""A curate job's arguments and result. Producers import this, so it stays light."""

from pathlib import Path
from typing import Any, Literal

from knowq.jobs.messages import JobResult, Message, tally

WAVE = 8
"""The most curators of one job that run at once."""


class CurateArguments(Message):
    project_path: Path
    knowledge_root: Path
    sub_question_ids: tuple[str, ...] = ()
    """Empty for all."""
    search: tuple[str, ...] = ()
    """Providers, with absolute `folder:` paths. Empty leaves the choice to the worker."""
    market_config: Path | None = None
    normalize_pdf_body: bool = False
    fresh: bool = False


class WebPlan(Message):
    """A plan that `knowq run` leaves alone, since it would search the web."""

    project_path: Path
    sub_question_ids: tuple[str, ...]


Cause = Literal[
    "unanswered",
    "below_threshold",
    "no_hits",
    "unreadable",
    "deleted",
    "reworded",
    "failed",
    "not_curated",
]
_PROBLEMS: dict[Cause, str] = {
    "unanswered": "No source answers {}",
    "below_threshold": "No candidates for {}: no hit was close enough",
    "no_hits": "No candidates for {}: the searches found nothing",
    "unreadable": "The sources that might answer {} could not be read",
    "deleted": "The files that were found for {} are gone",
    "reworded": "The wording of {} has changed since it was curated",
    "failed": "The curator of {} failed",
    "not_curated": "No curate has run for {}",
}


Apart = Literal["reworded", "removed", "deleted", "not_found_again"]
WHY_APART: dict[Apart, str] = {
    "reworded": "Found for an earlier wording of the question",
    "removed": "Found for a question that the plan no longer has",
    "deleted": "The file has been deleted or moved",
    "not_found_again": "Found by an earlier curate, but not by the latest",
}


class Weakness(Message):
    """Why a question has no source to cite."""

    cause: Cause
    unmatched: list[str] = []
    """Words of the question that no source has."""
    advice: str

    def problem(self, name: str = "this question") -> str:
        words = ", ".join(f"“{word}”" for word in self.unmatched)
        return _PROBLEMS[self.cause].format(name) + (words and f" (none mentions {words})") + "."


class ListedSource(Message):
    url: str
    title: str
    score: float
    """For this question, like the tier."""
    tier: str
    answers: bool | None
    fetch: str
    fetch_problem: str
    passage: str
    matched: list[str]
    set_apart: Apart | None
    """Why it no longer counts for this question."""


class ListedQuestion(Message):
    id: str
    query: str
    """Empty if the plan does not have it."""
    weakness: Weakness | None
    sources: list[ListedSource]
    """Best first, and last those that are set apart."""

    @property
    def heading(self) -> str:
        return self.query or ("Not in the plan" if self.id else "For no question")


class KnownRecord(Message):
    id: str
    title: str


class CurateResult(JobResult):
    topic: str
    project_path: Path
    knowledge_slug: str
    providers: list[str]
    open_web: bool
    """Whether any provider in use can search the open web."""
    curators: int
    coverage: dict[str, int]
    candidates: int
    tiers: dict[str, int]
    fetched: int
    """This and the next three are summed over the curators."""
    cache_hits: int
    unavailable: int
    reasons: dict[str, int]
    queries_issued: int
    cost_usd: float
    max_agent_duration_ms: int
    failed_sub_questions: list[str]
    failures: dict[str, str]
    empty_sub_questions: list[str]
    weak_sub_questions: list[str] = []
    """Of those that this job has curated."""
    weaknesses: dict[str, Weakness] = {}
    known: dict[str, list[KnownRecord]] = {}
    """The team's own records that bear on each question. `Knowq.curate` looks them up."""
    set_apart: int = 0
    """Of `candidates`, those that no longer count for any question."""
    from_pipeline: bool = False
    """Whether cogni-knowledge wrote the plan, and so has a next phase to run."""
    warnings: list[str]

    @property
    def tally(self) -> str:
        counts = self.model_dump(include={"candidates", "fetched", "unavailable"})
        return tally({**counts, "curators failed": len(self.failed_sub_questions)})

    @property
    def needs_attention(self) -> bool:
        return bool(self.failed_sub_questions) or "cache_write_failed" in self.reasons


class Planned(Message):
    project_path: Path
    knowledge_root: Path
    providers: tuple[str, ...]
    """Those that a bare `curate` would ask. Empty if that cannot be told from here."""
    warnings: list[str]


class Candidates(Message):
    project_path: Path
    candidates: list[dict[str, Any]]
    """As in `candidates.json`."""
    sub_questions: list[ListedQuestion]
    warnings: list[str]


class Merged(Message):
    added: int
    merged: int
    candidates: int
    rejected: list[dict[str, Any]]
    file: Path
    warnings: list[str] = []


class WrittenReport(Message):
    report: Path
    candidates: int
    warnings: list[str]
    """About the files that were left out."""
    notes: list[str] = []
