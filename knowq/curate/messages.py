"""A curate job's arguments and result. Producers import this, so it stays light."""

from pathlib import Path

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
    warnings: list[str]

    @property
    def tally(self) -> str:
        counts = self.model_dump(include={"candidates", "fetched", "unavailable"})
        return tally({**counts, "curators failed": len(self.failed_sub_questions)})

    @property
    def needs_attention(self) -> bool:
        return bool(self.failed_sub_questions) or "cache_write_failed" in self.reasons
