"""A curate job's arguments and result. Producers import this, so it stays light."""

import math
from pathlib import Path
from typing import Any, Literal

from knowq.documents import Status, worded
from knowq.jobs.messages import JobResult, Message
from knowq.text.decoding import counted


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
    "only_a_name",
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
    "only_a_name": "The sources only mention {}, since one word asks nothing",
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
    heading: str
    passage: str
    matched: list[str]
    set_apart: Apart | None
    """Why it no longer counts for this question."""
    status: Status | None
    """None if it states none."""
    status_word: str

    @property
    def label(self) -> str:
        """Its status, unless that needs no word."""
        is_plain = self.status is None or self.status == "current"
        return "" if is_plain else worded(str(self.status), self.status_word)


def shown_score(score: float) -> str:
    """Rounded down, so that it never reaches a tier that the score does not."""
    return f"{math.floor(score * 100 + 1e-9) / 100:.2f}"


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

    def verdict_on(self, source: ListedSource) -> str:
        if source.answers is not False:
            return "likely answer" if source.answers else ""
        is_a_name = self.weakness and self.weakness.cause == "only_a_name"
        return "mention" if is_a_name and source.matched else "loose match"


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
    verdicts_by: Literal["words", "meaning", "judge"] = "words"
    """The weakest means that any of its verdicts rests on."""
    from_pipeline: bool = False
    """Whether cogni-knowledge wrote the plan, and so has a next phase to run."""
    warnings: list[str]

    @property
    def tally(self) -> str:
        failed = len(self.failed_sub_questions)
        if failed == self.curators:
            return "no curator succeeded"
        counts = f"{counted(self.candidates, 'candidate')}, {self.fetched} fetched"
        counts += f", {self.unavailable} unavailable" if self.unavailable else ""
        return counts + (f", {counted(failed, 'curator')} failed" if failed else "")

    @property
    def cause(self) -> str:
        return next(iter(self.failures.values()), "A page could not be stored.")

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
