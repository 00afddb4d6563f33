"""The curate job: plan once, one curator for each sub-question, then a merge in plan order."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from knowq.curate.collector import Batch, Collector, checked_outcome
from knowq.curate.curator import CuratorOutcome, run_curator, web_access
from knowq.curate.fetch.pages import PageStore
from knowq.curate.messages import CurateArguments, CurateResult
from knowq.curate.plans import is_from_pipeline
from knowq.curate.preparation import Assignment, Dispatch, prepare
from knowq.curate.providers.catalog import folder_of, reaches_open_web
from knowq.curate.review.project import review
from knowq.curate.review.questions import weakness_of
from knowq.curate.review.sources import with_earlier
from knowq.jobs.steps import Failed, Followed, Parts, Plan, Step, Steps
from knowq.jobs.store import JobNotes
from knowq.research.cache import FetchCache
from knowq.research.candidates import (
    TIERS,
    Candidate,
    Scratch,
    is_fetched,
    merge_batches,
    read_batch,
    read_candidates,
    tier_of,
)
from knowq.research.details import MEANS, metrics_row, read_details, record_row, write_details
from knowq.research.formats import write_json
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.privacy import keep_private
from knowq.research.urls import normalize
from knowq.search.follow_up import with_indexing
from knowq.system.clock import now
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically
from knowq.text.decoding import counted


def plan(step: Step, arguments: CurateArguments) -> Plan[Dispatch, Assignment]:
    project = ResearchProject(arguments.project_path, step.confine)
    dispatch, parts, market_config, coverage = prepare(arguments, step.settings, step.confine)
    # What would fail every curator, or the merge, fails here, and costs no query.
    cache = FetchCache(KnowledgeBase(arguments.knowledge_root, step.confine))
    for folder in filter(None, map(folder_of, dispatch.folders)):
        step.require_visible(folder)
    if step.is_embedded and dispatch.web_steps:  # Its workers are all alike.
        web_access(step, parts[dispatch.web_steps[0]])
    if not arguments.fresh:
        read_candidates(project)
    dispatch.warnings.extend(_keep_out_of_git(step, arguments, dispatch.folders))
    with locked(project.lock):
        step.check_lease()
        try:
            write_atomically(project.market_config, market_config, durable=False)
        except OSError as error:
            raise KnowqError(
                f"Market config resolved but could not be written to {project.market_config} "
                f"({error.strerror}).",
                "Check the folder's permissions and the free disk space.",
            ) from None
        try:
            write_json(project.coverage, coverage, durable=False)
        except (OSError, KnowqError) as error:
            dispatch.warnings.append(f"wiki-coverage.json was not written: {error}")
        if arguments.fresh:
            Scratch(project, step.lease.job).watch_merges()
    if dispatch.web_steps:
        PageStore(step.store.redis, arguments.knowledge_root, step.lease.job).announce(cache)
    return Plan(dispatch, parts, remote=dispatch.web_steps)


def finish(
    step: Step,
    arguments: CurateArguments,
    dispatch: Dispatch,
    by_step: Mapping[str, CuratorOutcome | Failed],
) -> CurateResult | Followed:
    job, redis = step.lease.job, step.store.redis
    project = ResearchProject(arguments.project_path, step.confine)
    scratch, notes = Scratch(project, job), JobNotes(redis, job)
    pages = PageStore(redis, arguments.knowledge_root, job)
    if noted := notes.recall("result"):  # An earlier attempt has cleared the curators' work away.
        result = CurateResult.model_validate_json(noted)
    else:
        outcomes = {
            name: checked_outcome(step, dispatch, scratch, name, o) for name, o in by_step.items()
        }
        web = [outcomes[name] for name in dispatch.web_steps]
        if web and all(each.is_refused for each in web):
            raise KnowqError(web[0].error or "")
        dispatch.warnings.extend(_keep_out_of_git(step, arguments, dispatch.folders))
        cache = FetchCache(KnowledgeBase(arguments.knowledge_root, step.confine))
        collector = Collector(step, dispatch, cache, pages)
        batches = [
            collector.batch(brief, [outcomes[name] for name in dispatch.steps[brief.question.id]])
            for brief in dispatch.briefs
        ]
        with locked(project.lock):
            step.check_lease()
            result = _conclude(scratch, notes, arguments, dispatch, batches)
        if any(each.error for each in outcomes.values()):  # A retry needs the others' sources.
            return with_indexing(step, result, written=result.fetched)
        notes.remember("result", result.model_dump_json(), only=True)
    with locked(project.lock):
        scratch.remove()
        _remove_abandoned_scratch(step, project)
    if not step.store.open_jobs("curate") - {job}:
        pages.forget_cache()
    return with_indexing(step, result, written=result.fetched)


def _keep_out_of_git(step: Step, arguments: CurateArguments, folders: Iterable[str]) -> list[str]:
    """Before the curators, and again before the merge: a checkout may have come between."""
    return keep_private(
        step.project,
        KnowledgeBase(arguments.knowledge_root, step.confine),
        ResearchProject(arguments.project_path, step.confine),
        filter(None, map(folder_of, folders)),
    )


def _conclude(
    scratch: Scratch,
    notes: JobNotes,
    arguments: CurateArguments,
    dispatch: Dispatch,
    batches: list[Batch],
) -> CurateResult:
    project, good = scratch.project, [each.entries for each in batches if each.details.ok]
    candidates = _merge(scratch, good, dispatch.sets_aside)
    warnings = dispatch.warnings + [warning for each in batches for warning in each.warnings]
    if outdated := _outdated(candidates, good):
        warnings.append(
            f"{counted(outdated, 'source')} changed since the merge that candidates.json "
            "still describes; --fresh renews it."
        )
    for batch in batches:
        try:
            _publish(project, batch, remembers=not dispatch.sets_aside)
        except (OSError, KnowqError) as error:
            warnings.append(f"The batch of {batch.details.sub_question_id} is not kept: {error}")
    counts = _counts(batches)
    row = metrics_row(
        "curate",
        dispatch.started,
        now(),
        len(batches),
        counts["cost_usd"],
        counts["max_agent_duration_ms"],
    )
    earlier = json.loads(notes.recall("rows") or "[]")  # Of this step's earlier attempts.
    notes.remember("rows", json.dumps([*earlier, row]))
    try:
        record_row(project.metrics, row, replacing=earlier)
    except (OSError, KnowqError) as error:
        warnings.append(f"run-metrics.json was not written: {error}")
    reviewed, tiers = review(project, candidates), Counter(tier_of(e["score"]) for e in candidates)
    curated = {each.details.sub_question_id for each in batches if each.details.ok}
    weaknesses = {
        section.id: weakness
        for section in reviewed.sections
        if section.id in curated and (weakness := weakness_of(section))
    }
    return CurateResult(
        **counts,
        topic=dispatch.topic,
        project_path=arguments.project_path,
        knowledge_slug=dispatch.knowledge_slug,
        candidates=len(candidates),
        tiers={tier: tiers[tier] for tier in TIERS},
        weak_sub_questions=list(weaknesses),
        weaknesses=weaknesses,
        set_apart=reviewed.set_apart,
        from_pipeline=is_from_pipeline(project),
        warnings=list(dict.fromkeys(warnings)),
    )


def _merge(scratch: Scratch, batches: list[list[Candidate]], sets_aside: bool) -> list[Candidate]:
    project = scratch.project
    if not batches:  # Later phases would take even an empty file for a curated project.
        with suppress(KnowqError):
            return read_candidates(project) or []
        return []
    if not sets_aside:
        return merge_batches(project, batches)[0]
    # What other jobs merged while this one ran is as fresh as its own.
    meanwhile = [read_batch(path) for path in scratch.merged_meanwhile()]
    # The name holds the job's id, so a repeated finish does not set aside its own work.
    if not (earlier := project.set_aside(scratch.job_id)).exists():
        with suppress(FileNotFoundError):
            project.candidates.rename(earlier)
    return merge_batches(project, meanwhile + batches)[0]


def _publish(project: ResearchProject, batch: Batch, *, remembers: bool) -> None:
    """A failed curator leaves the earlier batch, and what was known of it, in place."""
    details, before = batch.details, None
    with suppress(OSError, KnowqError):  # Damaged details are simply replaced.
        before = read_details(project, details.sub_question_id)
    if details.ok:
        write_json(project.batch(details.sub_question_id), batch.entries)
        details = with_earlier(details, before) if before and remembers else details
    elif before:
        kept = ("sources", "earlier", "question", "relevance_by", "verdicts_by", "unmatched")
        details = details.model_copy(update={name: getattr(before, name) for name in kept})
    write_details(project, details)


def _counts(batches: list[Batch]) -> dict[str, Any]:
    everyone = [each.details for each in batches]
    failures = {each.sub_question_id: each.error for each in everyone if not each.ok}
    fetches = [entry["fetch"] for each in batches for entry in each.entries]
    good = [each for each in fetches if each["status"] == "ok"]
    searches = [search for each in everyone for search in each.searches]
    providers = list(dict.fromkeys(search.provider for search in searches))
    verdicts = Counter(each.coverage_verdict for each in everyone)
    slowest = max(each.ended_at - each.started_at for each in everyone)
    return {
        "providers": providers,
        "open_web": reaches_open_web(providers),
        "curators": len(everyone),
        "coverage": {name: verdicts[name] for name in ("covered", "partial", "uncovered")},
        "fetched": len(good),
        "cache_hits": sum(each["from_cache"] for each in good),
        "unavailable": len(fetches) - len(good),
        "reasons": dict(Counter(e["reason"] for e in fetches if "reason" in e).most_common()),
        "queries_issued": len(searches),
        "cost_usd": round(sum(search.cost_usd for search in searches), 4),
        "max_agent_duration_ms": round(slowest.total_seconds() * 1000),
        "failed_sub_questions": list(failures),
        "failures": failures,
        "empty_sub_questions": [e.sub_question_id for e in everyone if e.ok and not e.sources],
        "verdicts_by": min((each.verdicts_by for each in everyone), key=MEANS.index),
    }


def _remove_abandoned_scratch(step: Step, project: ResearchProject) -> None:
    """A job with a failed curator may be retried, and an unknown one may run on another Redis."""
    for job in project.jobs_with_scratch():
        scratch, is_cancelled = Scratch(project, job), False
        with suppress(KnowqError):
            is_cancelled = step.store.progress(job).state == "cancelled"
        with suppress(OSError, KnowqError):
            if is_cancelled or scratch.is_stale():
                scratch.remove()


def _outdated(candidates: list[Candidate], batches: list[list[Candidate]]) -> int:
    """The pipeline's merge lets an earlier entry win a tie, old content hash and all."""

    def hashes(entries: Iterable[Candidate]) -> dict[str, str]:
        fetched = filter(is_fetched, entries)
        return {normalize(each["url"]): str(each["fetch"].get("content_hash")) for each in fetched}

    return len(
        hashes(each for batch in batches for each in batch).items() - hashes(candidates).items()
    )


STEPS = Steps(
    CurateArguments, Dispatch, plan, finish, Parts(Assignment, CuratorOutcome, run_curator)
)
