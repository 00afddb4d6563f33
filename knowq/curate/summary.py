"""A curate's summary, in at most eight lines."""

import shlex
from collections.abc import Iterator

from knowq.curate.messages import CurateResult
from knowq.curate.search.catalog import KEYLESS
from knowq.research.formats import one_line
from knowq.text.decoding import counted

_MOST_WARNINGS = 3


def open_web_notice(providers: list[str]) -> str:
    remedy = "set KNOWQ_SEARXNG_URL, TAVILY_API_KEY or BRAVE_API_KEY"
    if tuple(providers) == KEYLESS:
        return f"Only OpenAlex and Wikipedia are searched, not the open web; for that, {remedy}."
    return f"No provider in use searches the open web; for that, {remedy} and name it in --search."


def describe(result: CurateResult) -> Iterator[str]:
    coverage, failed = result.coverage, result.failed_sub_questions
    tiers = " / ".join(f"{count} {tier}" for tier, count in result.tiers.items())
    reasons = ", ".join(f"{count} {reason}" for reason, count in list(result.reasons.items())[:3])
    path = shlex.quote(str(result.project_path))
    yield f"Project: {result.topic} at {result.project_path}"
    yield (
        f"Curators dispatched: {result.curators} (failed: {len(failed)}) / "
        f"Cost: ${result.cost_usd:.2f} / "
        f"Max agent duration: {result.max_agent_duration_ms / 1000:.1f}s"
    )
    yield (
        f"Wiki coverage: {coverage['covered']}/{coverage['partial']}/{coverage['uncovered']} "
        "sub-questions covered/partial/uncovered; "
        f"queries narrowed on {coverage['covered'] + coverage['partial']}"
    )
    yield f"Candidates: {result.candidates} ({tiers})"
    yield (
        f"Fetched: {result.fetched} ({result.cache_hits} from cache) / "
        f"Unavailable: {result.unavailable}{reasons and f' ({reasons})'}, summed over the curators"
    )
    if notes := list(_notes(result)):
        yield one_line(f"Note: {' '.join(notes)}")
    if failed:
        why = one_line(result.failures[failed[0]])
        if len(set(result.failures.values())) > 1:
            why = f"{failed[0]}: {why} `knowq jobs show {result.job_id}` has the other reasons."
        yield (
            f"Failed sub-questions: {', '.join(failed)} ({why}) "
            f"— re-run with --sub-question-ids {','.join(failed)}"
        )
    if result.candidates:
        slug = shlex.quote(one_line(result.knowledge_slug))
        fetch = f"knowledge-fetch --knowledge-slug {slug} --project-path {path}"
        yield f"Next: `knowq candidates` lists them; the pipeline goes on with `{fetch}`"


def _notes(result: CurateResult) -> Iterator[str]:
    if empty := result.empty_sub_questions:
        yield (
            f"No candidates for {', '.join(empty)}; reword, or lower "
            "curator_defaults.score_threshold in binding.json."
        )
    yield from result.warnings[:_MOST_WARNINGS]
    if more := len(result.warnings[_MOST_WARNINGS:]):
        yield f"`knowq jobs wait {result.job_id} --json` has {counted(more, 'more warning')}."
    if not result.open_web:
        yield open_web_notice(result.providers)
