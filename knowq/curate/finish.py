"""After the curators: merge in plan order, record the metrics, and sum up."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import chain

from knowq.curate.curator import CuratorOutcome
from knowq.curate.messages import CurateArguments, CurateResult
from knowq.curate.notes import JobNotes
from knowq.curate.plans import is_from_pipeline
from knowq.curate.providers.catalog import folder_of, reaches_open_web
from knowq.curate.review.history import with_earlier
from knowq.curate.review.project import review
from knowq.curate.review.questions import weakness_of
from knowq.jobs.messages import Message
from knowq.jobs.steps import Failed, Followed, Step
from knowq.research.candidates import merge_batches, read_batch, read_candidates
from knowq.research.details import CuratorDetails, Verdict, read_details, write_details
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.merge import TIERS, Candidate, is_fetched, tier_of
from knowq.research.metrics import metrics_row, record_row
from knowq.research.privacy import keep_private
from knowq.research.scratch import Scratch
from knowq.research.urls import normalize
from knowq.search.following import with_indexing
from knowq.system.clock import now
from knowq.system.errors import KnowqError
from knowq.system.files import locked
from knowq.text.decoding import counted


class Dispatch(Message):
    """What the plan hands to the finish."""

    started: datetime
    topic: str
    knowledge_slug: str
    providers: tuple[str, ...]
    questions: dict[str, str]
    """Step name to sub-question id, in plan order."""
    verdicts: dict[str, Verdict]
    sets_aside: bool
    warnings: list[str]


def finish(
    step: Step,
    arguments: CurateArguments,
    dispatch: Dispatch,
    by_step: Mapping[str, CuratorOutcome | Failed],
) -> CurateResult | Followed:
    project = ResearchProject(arguments.project_path, step.confine)
    scratch = Scratch(project, step.lease.job)
    notes = JobNotes(step.store.redis, step.lease.job)
    outcomes = {
        question: _as_outcome(step, name, by_step[name])
        for name, question in dispatch.questions.items()
    }
    dispatch.warnings.extend(keep_out_of_git(step, arguments, dispatch.providers))
    with locked(project.lock):
        step.check_lease()
        batches = _read_batches(scratch, outcomes, notes.has_merged())
        candidates = _merge(scratch, batches, dispatch.sets_aside)
        result = _result(arguments, dispatch, outcomes, candidates)
        if outdated := _outdated(candidates, batches):
            result.warnings.append(
                f"{counted(outdated, 'source')} changed since the merge that candidates.json "
                "still describes; --fresh renews it."
            )
        row = metrics_row(
            "curate",
            dispatch.started,
            now(),
            result.curators,
            result.cost_usd,
            result.max_agent_duration_ms,
        )
        try:
            record_row(project.metrics, row, replacing=notes.announce_row(row))
        except (OSError, KnowqError) as error:
            result.warnings.append(f"run-metrics.json was not written: {error}")
        for question in (question for question, each in outcomes.items() if not each.error):
            try:
                _publish(scratch, question, remembers=not dispatch.sets_aside)
            except (OSError, KnowqError) as error:
                result.warnings.append(f"The batch of {question} is merged, but not kept: {error}")
        for question in result.failed_sub_questions:
            with suppress(OSError, KnowqError):  # The result has the reason too.
                _record_failure(project, question, outcomes[question], dispatch, step.lease.job)
        result = _with_next_steps(result, project, candidates, outcomes)
        scratch.remove()
        _remove_abandoned_scratch(step, project)
    notes.forget_fetches()
    return with_indexing(step, result, written=result.fetched)


def keep_out_of_git(step: Step, arguments: CurateArguments, providers: Iterable[str]) -> list[str]:
    """Before the curators, and again before the merge: a checkout may have come between."""
    return keep_private(
        step.project,
        KnowledgeBase(arguments.knowledge_root, step.confine),
        ResearchProject(arguments.project_path, step.confine),
        filter(None, map(folder_of, providers)),
    )


def _as_outcome(step: Step, name: str, outcome: CuratorOutcome | Failed) -> CuratorOutcome:
    if isinstance(outcome, CuratorOutcome):
        return outcome
    record = step.store.step(step.lease.job, name)
    started = record.started or now()
    return CuratorOutcome(started=started, ended=record.finished or started, error=outcome.reason)


def _read_batches(
    scratch: Scratch, outcomes: dict[str, CuratorOutcome], has_merged: bool
) -> list[list[Candidate]]:
    """A batch that has gone missing turns its curator's outcome into a failure."""
    batches = []
    for question, outcome in outcomes.items():
        try:
            if outcome.error:
                continue
            # If an earlier attempt merged it, another job's may have taken its place since.
            if (path := scratch.find_batch(question)).exists() or not has_merged:
                batches.append(read_batch(path))
        except (OSError, KnowqError) as error:
            outcomes[question] = outcome.model_copy(update={"error": f"Its batch is lost: {error}"})
    return batches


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


def _publish(scratch: Scratch, question: str, *, remembers: bool) -> None:
    before = None
    with suppress(OSError, KnowqError):  # Damaged details are simply replaced.
        before = read_details(scratch.project, question) if remembers else None
    scratch.publish(question)
    latest = before and read_details(scratch.project, question)
    if before and latest and (remembering := with_earlier(latest, before)).earlier:
        write_details(scratch.project, remembering)


def _with_next_steps(
    result: CurateResult,
    project: ResearchProject,
    candidates: list[Candidate],
    outcomes: Mapping[str, CuratorOutcome],
) -> CurateResult:
    curated = {question for question, each in outcomes.items() if not each.error}
    reviewed = review(project, candidates)
    weaknesses = {
        section.id: weakness
        for section in reviewed.sections
        if section.id in curated and (weakness := weakness_of(section))
    }
    return result.model_copy(
        update={
            "weak_sub_questions": list(weaknesses),
            "weaknesses": weaknesses,
            "set_apart": reviewed.set_apart,
            "from_pipeline": is_from_pipeline(project),
        }
    )


def _remove_abandoned_scratch(step: Step, project: ResearchProject) -> None:
    """A job that this Redis does not know may be running on another, so it gets a week."""
    for job in project.jobs_with_scratch():
        scratch, is_over = Scratch(project, job), False
        with suppress(KnowqError):
            is_over = step.store.progress(job).state in ("done", "cancelled")
        with suppress(OSError, KnowqError):
            if is_over or scratch.is_stale():
                scratch.remove()


def _outdated(candidates: list[Candidate], batches: list[list[Candidate]]) -> int:
    """The pipeline's merge lets an earlier entry win a tie, old content hash and all."""

    def hashes(entries: Iterable[Candidate]) -> dict[str, str]:
        fetched = filter(is_fetched, entries)
        return {normalize(each["url"]): str(each["fetch"].get("content_hash")) for each in fetched}

    return len(hashes(chain(*batches)).items() - hashes(candidates).items())


def _record_failure(
    project: ResearchProject, question: str, outcome: CuratorOutcome, dispatch: Dispatch, job: str
) -> None:
    earlier = read_details(project, question)
    details = CuratorDetails(
        sub_question_id=question,
        job_id=job,
        ok=False,
        error=outcome.error,
        started_at=outcome.started,
        ended_at=outcome.ended,
        coverage_verdict=dispatch.verdicts[question],
        searches=outcome.searches,
    )
    kept = ("sources", "earlier", "question", "relevance_by", "unmatched") if earlier else ()
    write_details(project, details.model_copy(update={k: getattr(earlier, k) for k in kept}))


def _result(
    arguments: CurateArguments,
    dispatch: Dispatch,
    outcomes: Mapping[str, CuratorOutcome],
    candidates: list[Candidate],
) -> CurateResult:
    everyone = list(outcomes.values())
    failures = {question: each.error for question, each in outcomes.items() if each.error}
    reasons = sum((Counter(each.reasons) for each in everyone), Counter[str]())
    searches = [search for each in everyone for search in each.searches]
    verdicts = Counter(dispatch.verdicts.values())
    tiers = Counter(tier_of(entry["score"]) for entry in candidates)
    slowest = max(each.ended - each.started for each in everyone)
    warnings = dispatch.warnings + [warning for each in everyone for warning in each.warnings]
    return CurateResult(
        topic=dispatch.topic,
        project_path=arguments.project_path,
        knowledge_slug=dispatch.knowledge_slug,
        providers=list(dispatch.providers),
        open_web=reaches_open_web(dispatch.providers),
        curators=len(everyone),
        coverage={verdict: verdicts[verdict] for verdict in ("covered", "partial", "uncovered")},
        candidates=len(candidates),
        tiers={tier: tiers[tier] for tier in TIERS},
        fetched=sum(each.fetched for each in everyone),
        cache_hits=sum(each.cache_hits for each in everyone),
        unavailable=reasons.total(),
        reasons=dict(reasons.most_common()),
        queries_issued=len(searches),
        cost_usd=round(sum(search.cost_usd for search in searches), 4),
        max_agent_duration_ms=round(slowest.total_seconds() * 1000),
        failed_sub_questions=list(failures),
        failures=failures,
        empty_sub_questions=[
            q for q, each in outcomes.items() if not (each.error or each.candidates)
        ],
        warnings=list(dict.fromkeys(warnings)),
    )
