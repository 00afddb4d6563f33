"""What a batch has no room for: why each source scored as it did, and how its curator fared.

Each sub-question has a `.candidates.details.<id>.json` beside its batch. `run-metrics.json` is the
pipeline's ledger, with one row for each run of a phase.
"""

from collections.abc import Collection
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from knowq.documents import Status
from knowq.jobs.messages import Message
from knowq.research.formats import DATA_LIMIT, SCHEMA_VERSION, write_json
from knowq.research.layout import ResearchProject
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json, validated

Verdict = Literal["covered", "partial", "uncovered"]
RelevanceBy = Literal["words", "words and meaning"]
Means = Literal["words", "meaning", "judge"]
MEANS: tuple[Means, ...] = ("words", "meaning", "judge")
"""What a verdict can rest on, the weakest first."""

VERSION = 1
"""A new field with a default keeps the version, since readers ignore what they do not know."""
WEIGHTS = {
    "relevance": 0.30,
    "authority": 0.25,
    "recency": 0.15,
    "specificity": 0.15,
    "uniqueness": 0.15,
}

Row = dict[str, Any]


class Dimensions(Message):
    """Each from 0 to 1."""

    relevance: float
    authority: float
    recency: float
    specificity: float
    uniqueness: float

    @property
    def score(self) -> float:
        return round(sum(float(getattr(self, name)) * share for name, share in WEIGHTS.items()), 4)


class SourceDetails(Message):
    url: str
    """As in the batch. Join with `candidates.json` on `urls.normalize(url)`."""
    title: str
    snippet: str
    provider: str
    score: float
    dimensions: Dimensions
    fetch_problem: str = ""
    """In words, where the batch has only a reason code."""
    published: date | None = None
    passage: str = ""
    """From the fetched text, or else the snippet. Each item or row has a line of its own."""
    heading: str = ""
    status: Status | None = None
    status_word: str = ""
    matched: list[str] = []
    """The question's words that the source holds, as the question spells them."""
    answers: bool | None = None
    """Whether it answers the question, whatever else was found. None if that was not judged."""


class EarlierSource(SourceDetails):
    question: str = ""
    """The wording that it was found for, if that is known."""


class SearchDetails(Message):
    provider: str
    query: str
    hits: int = 0
    error: str | None = None
    cost_usd: float = 0


class CuratorDetails(Message):
    version: int = VERSION
    sub_question_id: str
    job_id: str
    ok: bool
    error: str | None = None
    started_at: datetime
    ended_at: datetime
    coverage_verdict: Verdict
    searches: list[SearchDetails] = []
    filtered_below_threshold: int = 0
    sources: list[SourceDetails] = []
    """Those of the batch. A failed curator leaves the earlier batch, and these, in place."""
    earlier: list[EarlierSource] = []
    """What earlier curates found and this one did not. `candidates.json` still has them."""
    question: str = ""
    """The wording that the sources were found for, if it is known."""
    relevance_by: RelevanceBy = "words"
    verdicts_by: Means = "words"
    unmatched: list[str] = []
    """The question's content words that no source holds."""


def read_details(project: ResearchProject, question_id: str) -> CuratorDetails | None:
    """None for a sub-question that was not curated, or not by knowq."""
    path = project.details(question_id)
    try:
        stored = read_json(path, DATA_LIMIT)
    except FileNotFoundError:
        return None
    version = stored.get("version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise KnowqError(f"{path} was written by a newer knowq.", "Upgrade knowq to read it.")
    return validated(CuratorDetails, stored, path)


def write_details(project: ResearchProject, details: CuratorDetails) -> None:
    path = project.details(details.sub_question_id)
    write_json(path, details.model_dump(mode="json"), durable=False)


def metrics_row(
    phase: str,
    started: datetime,
    ended: datetime,
    agent_count: int = 0,
    cost_usd: float = 0.0,
    max_agent_duration_ms: int = 0,
) -> Row:
    return {
        "phase": phase,
        "started_at": timestamp(started),
        "ended_at": timestamp(ended),
        "elapsed_s": round((ended - started).total_seconds(), 3),
        "agent_count": agent_count,
        "cost_estimate_usd": round(float(cost_usd), 4),
        "max_agent_duration_ms": max_agent_duration_ms,
        "recorded_at": timestamp(now()),
    }


def record_row(path: Path, row: Row, replacing: Collection[Row] = ()) -> None:
    """Append `row`. A corrupt ledger is restarted, as the other phases do."""
    try:
        ledger = read_json(path, DATA_LIMIT)
    except (FileNotFoundError, KnowqError):
        ledger = None
    if not isinstance(ledger, dict) or not isinstance(ledger.get("phases"), list):
        ledger = {"schema_version": SCHEMA_VERSION, "phases": []}
    ledger["phases"] = [*(old for old in ledger["phases"] if old not in replacing), row]
    write_json(path, ledger)
