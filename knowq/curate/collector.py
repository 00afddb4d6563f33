"""Make each question's batch from what its curators handed on, and what the cache holds."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from knowq.curate.curator import CuratorOutcome, assessor_for
from knowq.curate.fetch.pages import Page, PageStore
from knowq.curate.preparation import Brief, Dispatch
from knowq.curate.providers.catalog import is_remote
from knowq.curate.scores.batch import Found, Judged, build_batch
from knowq.curate.scores.dimensions import Scorer
from knowq.curate.scores.relevance import Assessor
from knowq.jobs.steps import Failed, Step
from knowq.research.cache import FetchCache
from knowq.research.candidates import Candidate, Scratch
from knowq.research.details import MEANS, CuratorDetails
from knowq.research.urls import is_web_url, normalize
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError

_JUDGED_AT_ONCE = 4


class Batch(NamedTuple):
    entries: list[Candidate]
    details: CuratorDetails
    warnings: list[str]


def checked_outcome(
    step: Step, dispatch: Dispatch, scratch: Scratch, name: str, given: CuratorOutcome | Failed
) -> CuratorOutcome:
    if isinstance(given, Failed):
        record = step.store.step(step.lease.job, name)
        started = record.started or now()
        return CuratorOutcome(started=started, ended=record.finished or started, error=given.reason)
    if name in dispatch.web_steps:  # It comes from any machine, so nothing in it may name a file.
        searches = [each for each in given.searches if is_remote(each.provider)]
        found = [
            each
            for each in given.found
            if is_remote(each.hit.provider)
            and all(map(is_web_url, (each.hit.url, each.fetched.url)))
        ]
        return given.model_copy(update={"searches": searches, "found": found})
    question = next(question for question, names in dispatch.steps.items() if name in names)
    try:
        return CuratorOutcome.model_validate(scratch.read(question))
    except (OSError, KnowqError, ValueError) as error:
        return given.model_copy(update={"error": f"Its batch is lost: {error}"})


class Collector:
    """It first moves the pages that wait in Redis into the cache."""

    def __init__(self, step: Step, dispatch: Dispatch, cache: FetchCache, pages: PageStore) -> None:
        self._step, self._dispatch, self._cache = step, dispatch, cache
        self._failures: dict[str, Page] = {}
        for page in pages.unload(cache) if dispatch.web_steps else ():
            step.restart_clock()
            if not page.ok:
                self._failures[normalize(page.entry.url)] = page

    def batch(self, brief: Brief, outcomes: Sequence[CuratorOutcome]) -> Batch:
        dispatch, assessor = self._dispatch, assessor_for(self._step, brief)
        found = [each for outcome in outcomes for each in outcome.found]
        with ThreadPoolExecutor(_JUDGED_AT_ONCE) as pool:
            judged = list(pool.map(lambda each: self._judged(assessor, each), found))
        self._step.restart_clock()
        scorer = Scorer(assessor, dispatch.market, dispatch.started.date())
        entries, sources = build_batch(
            judged, scorer, timestamp(dispatch.started), dispatch.defaults
        )
        errors = [each.error for each in outcomes if each.error]
        has_failed = bool(errors) and not found
        used = (each.finding.means for each in judged)
        means = min(used, key=MEANS.index, default=assessor.models.means)
        matched = {word for source in sources for word in source.matched}
        details = CuratorDetails(
            sub_question_id=brief.question.id,
            job_id=self._step.lease.job,
            ok=not has_failed,
            error=errors[0] if has_failed else None,
            started_at=min(each.started for each in outcomes),
            ended_at=max(each.ended for each in outcomes),
            coverage_verdict=brief.coverage,
            searches=[search for each in outcomes for search in each.searches],
            filtered_below_threshold=sum(each.below_threshold for each in outcomes),
            sources=sources,
            question=brief.question.query,
            relevance_by="words" if means == "words" else "words and meaning",
            verdicts_by=means,
            unmatched=[word for word in assessor.keywords if word not in matched],
        )
        unstored = [p for p, _, _ in judged if p.entry.reason == "cache_write_failed"]
        warnings = [f"A page was read but not stored: {p.fetched.problem}" for p in unstored[:1]]
        warnings += [f"Some searches failed: {error}" for error in errors if not has_failed]
        warnings += [warning for each in outcomes for warning in each.warnings]
        return Batch(entries, details, warnings + assessor.models.warnings)

    def _judged(self, assessor: Assessor, found: Found) -> Judged:
        url, finding = found.fetched.url, found.finding
        failure = self._failures.get(normalize(url))
        if failure and failure.entry.reason == "cache_write_failed":
            page = failure.noting(url=url)
        elif entry := self._cache.read(url) or (failure and failure.entry):
            page = Page(entry=entry, fetched=found.fetched)
        else:
            page = Page.unstored(url, found.fetched.problem or "it was lost on its way")
        # A far worker may lack the models that this one has.
        is_weaker = finding and MEANS.index(finding.means) < MEANS.index(assessor.models.means)
        if finding is None or (is_weaker and is_web_url(url)):
            finding = assessor.of_page(found.hit, found.relevance, page.entry.body)
        return Judged(page, found.hit, finding)
