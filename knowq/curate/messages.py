"""A curate's arguments, and its results in fields and in words. It stays light, for producers."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from knowq.curate.providers.catalog import KEYLESS, folder_of
from knowq.documents import Status, worded
from knowq.jobs.messages import JobResult, Message
from knowq.text.decoding import counted

_NAMES = {
    "searxng": "SearXNG and its engines",
    "tavily": "Tavily",
    "brave": "Brave",
    "openalex": "OpenAlex",
    "wikipedia": "Wikipedia",
}
_MOST_LINES = 8
_MOST_WARNINGS = 3
_MOST_EXPLAINED = 3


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


def open_web_notice(providers: list[str]) -> str:
    remedy = "set KNOWQ_SEARXNG_URL, TAVILY_API_KEY or BRAVE_API_KEY"
    if tuple(providers) == KEYLESS:
        return f"Only OpenAlex and Wikipedia are searched, not the open web; for that, {remedy}."
    return f"No provider in use searches the open web; for that, {remedy} and name it in --search."


def describe_plan(planned: Planned, questions: int) -> Iterator[str]:
    yield f"Planned {counted(questions, 'sub-question')} in {planned.project_path}"
    yield from (f"Note: {warning}" for warning in planned.warnings)
    curate = f"knowq curate --project-path {shlex.quote(str(planned.project_path))}"
    remote = [_NAMES[name] for name in planned.providers if not folder_of(name)]
    if planned.providers and not remote:
        yield f"Next: {curate}"
        yield "It searches only your folders, so the questions stay on this machine."
        return
    whom = " and ".join(remote) or "the workers' search providers, or else OpenAlex and Wikipedia"
    yield f"Next, to keep the questions on this machine: {curate} --search folder:PATH"
    yield f"Or, to send them to {whom}: {curate}"


def describe(result: CurateResult) -> Iterator[str]:
    findings = (_weak(result), _known(result), _notes(result), _failed(result), _next(result))
    closing = [" ".join(line.splitlines()) for line in findings if line]
    project, curators, coverage, candidates, fetches = _counts(result)
    excess = 5 + len(closing) - _MOST_LINES
    yield project
    yield from [f"{curators} / {coverage}"] if excess > 0 else [curators, coverage]
    yield from [f"{candidates} / {fetches}"] if excess > 1 else [candidates, fetches]
    yield from closing


def _counts(result: CurateResult) -> Iterator[str]:
    coverage = result.coverage
    tiers = " / ".join(f"{count} {tier}" for tier, count in result.tiers.items())
    reasons = ", ".join(f"{count} {reason}" for reason, count in list(result.reasons.items())[:3])
    yield f"Project: {result.topic} at {result.project_path}"
    yield (
        f"Curators dispatched: {result.curators} (failed: {len(result.failed_sub_questions)}) / "
        f"Cost: ${result.cost_usd:.2f} / "
        f"Max agent duration: {result.max_agent_duration_ms / 1000:.1f}s"
    )
    yield (
        f"Wiki coverage: {coverage['covered']}/{coverage['partial']}/{coverage['uncovered']} "
        "sub-questions covered/partial/uncovered; "
        f"queries narrowed on {coverage['covered'] + coverage['partial']}"
    )
    apart = f", with {result.set_apart} set apart as outdated (--fresh drops them)"
    yield f"Candidates: {result.candidates} ({tiers}){apart if result.set_apart else ''}"
    yield (
        f"Fetched: {result.fetched} ({result.cache_hits} from cache) / "
        f"Unavailable: {result.unavailable}{reasons and f' ({reasons})'}, summed over the curators"
    )


def _weak(result: CurateResult) -> str:
    weak = list(result.weaknesses.items())
    by_advice = defaultdict(list)
    for name, weakness in weak[:_MOST_EXPLAINED]:
        by_advice[weakness.advice].append(weakness.problem(name))
    parts = [f"{' '.join(problems)} {advice}" for advice, problems in by_advice.items()]
    if others := [name for name, _ in weak[_MOST_EXPLAINED:]]:
        parts.append(f"`knowq candidates` also explains {', '.join(others)}.")
    return f"Weak: {' '.join(parts)}" if parts else ""


def _known(result: CurateResult) -> str:
    known = list(result.known.items())
    parts = [
        f"{name}: “{first.title}” ({first.id})" for name, (first, *_) in known[:_MOST_EXPLAINED]
    ]
    if others := [name for name, _ in known[_MOST_EXPLAINED:]]:
        parts.append(f"also {', '.join(others)}")
    listed = "; ".join(parts)
    return listed and f"Already known to your team: {listed}. `knowq show ID` gives a record."


def _notes(result: CurateResult) -> str:
    notes = result.warnings[:_MOST_WARNINGS]
    if more := len(result.warnings[_MOST_WARNINGS:]):
        notes.append(
            f"`knowq jobs wait {result.job_id} --json` has {counted(more, 'more warning')}."
        )
    if result.candidates and result.verdicts_by != "judge":
        how = "words alone" if result.verdicts_by == "words" else "words and meaning, with no judge"
        notes.append(
            f"Verdicts went by {how}, so a source may only be on the subject; "
            "`knowq index` fetches the models that judge English questions."
        )
    if result.providers and not result.open_web:
        notes.append(open_web_notice(result.providers))
    return f"Note: {' '.join(notes)}" if notes else ""


def _failed(result: CurateResult) -> str:
    if not (failed := result.failed_sub_questions):
        return ""
    why = result.failures[failed[0]]
    if len(set(result.failures.values())) > 1:
        why = f"{failed[0]}: {why} `knowq jobs show {result.job_id}` has the other reasons."
    return (
        f"Failed sub-questions: {', '.join(failed)} ({why}) "
        f"— re-run with --sub-question-ids {','.join(failed)}"
    )


def _next(result: CurateResult) -> str:
    if not result.candidates:
        return ""
    if result.from_pipeline:
        slug, path = (shlex.quote(str(e)) for e in (result.knowledge_slug, result.project_path))
        fetch = f"knowledge-fetch --knowledge-slug {slug} --project-path {path}"
        return (
            "Next: `knowq candidates` lists them, and `knowq search --kind source WORDS` finds "
            f"passages; the pipeline goes on with `{fetch}`"
        )
    return (
        "Next: `knowq candidates` lists them, `knowq candidates report` writes a page, "
        "`knowq search --kind source WORDS` finds passages, and `knowq candidates keep URL` "
        "saves a source"
    )
