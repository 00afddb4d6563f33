"""A curate's summary, in at most eight lines."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from knowq.curate.messages import CurateResult, Planned
from knowq.curate.providers.catalog import KEYLESS, folder_of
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
