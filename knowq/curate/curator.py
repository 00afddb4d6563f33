"""One curator: search, score, fetch the survivors, and write the batch."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from datetime import datetime

from knowq.curate.fetch.client import WebClient
from knowq.curate.fetch.download import Downloader
from knowq.curate.fetch.fetcher import Fetcher
from knowq.curate.fetch.guard import AddressGuard
from knowq.curate.fetch.sources import Fetched, SourceReader
from knowq.curate.folders.files import LocalFiles
from knowq.curate.folders.provider import Folders
from knowq.curate.language import Language
from knowq.curate.messages import WAVE
from knowq.curate.notes import JobNotes
from knowq.curate.preparation import Assignment
from knowq.curate.providers.catalog import Hit, require_configured
from knowq.curate.providers.searches import Findings, open_providers, search_all
from knowq.curate.scores.batch import build_batch
from knowq.curate.scores.dimensions import Scored, Scorer
from knowq.curate.scores.similarity import similarity_for
from knowq.jobs.messages import PartOutcome
from knowq.jobs.semaphore import Semaphore
from knowq.jobs.steps import Step
from knowq.research.cache import FetchCache
from knowq.research.details import CuratorDetails, SearchDetails
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.scratch import Scratch
from knowq.system.clock import now, timestamp
from knowq.system.errors import Outage, explained, is_disk_full
from knowq.system.files import locked

_WAVE_WAIT_SECONDS = 1500  # Within the time limit of a step.


class CuratorOutcome(PartOutcome):
    started: datetime
    ended: datetime
    searches: list[SearchDetails] = []
    error: str | None = None
    candidates: int = 0
    fetched: int = 0
    cache_hits: int = 0
    reasons: dict[str, int] = {}
    warnings: list[str] = []

    @property
    def failure(self) -> str | None:
        return self.error


def run_curator(step: Step, assignment: Assignment) -> CuratorOutcome:
    require_configured(list(assignment.queries), step.settings, step.missing_accounts)
    return asyncio.run(_Curator(step, assignment).run())


class _Curator:
    def __init__(self, step: Step, assignment: Assignment) -> None:
        self._step = step
        self._task = assignment
        self._redis = step.store.redis
        self._base = KnowledgeBase(assignment.arguments.knowledge_root, step.confine)
        self._project = ResearchProject(assignment.arguments.project_path, step.confine)
        self._scratch = Scratch(self._project, step.lease.job)
        self._files = LocalFiles(self._base)
        self._notes = JobNotes(self._redis, step.lease.job)
        self._similarity = similarity_for(
            step.settings.embeddings, step.project.root, assignment.language
        )

    async def run(self) -> CuratorOutcome:
        async with AsyncExitStack() as stack:
            if self._task.in_waves:
                wave = Semaphore(self._redis, f"wave:{self._step.lease.job}", WAVE)
                await stack.enter_async_context(wave.acquired(_WAVE_WAIT_SECONDS))
                self._step.restart_clock()
            return await self._curate()

    async def _curate(self) -> CuratorOutcome:
        started = now()
        if self._task.arguments.fresh:
            with suppress(OSError):  # Writing the batch will say what is wrong.
                self._scratch.watch_merges()
        hits, searches, warnings = await self._search()
        errors = [f"{search.provider}: {search.error}" for search in searches if search.error]
        if errors and not hits:
            return CuratorOutcome(started=started, ended=now(), searches=searches, error=errors[0])
        warnings += [f"Some searches failed: {error}" for error in errors[:1]]
        try:
            outcome = await self._write_batch(hits, searches, started)
        except OSError as error:
            failure = explained(error)
            if is_disk_full(error):  # Only this may pass; each attempt pays for its searches.
                raise Outage(failure.cause, failure.fix) from None
            return CuratorOutcome(
                started=started, ended=now(), searches=searches, error=str(failure)
            )
        warnings += self._similarity.warnings
        return outcome.model_copy(update={"warnings": outcome.warnings + warnings})

    async def _write_batch(
        self, hits: list[Hit], searches: list[SearchDetails], started: datetime
    ) -> CuratorOutcome:
        task = self._task
        language, today = Language(task.language), task.job_started.date()
        scorer = Scorer(task.question, language, task.market, today, self._similarity)
        ranked = scorer.rank(hits)
        passing = [
            each for each in ranked if each.dimensions.score >= task.defaults.score_threshold
        ]
        survivors = passing[: task.defaults.max_candidates_per_sq]
        fetched = await self._fetch(survivors)
        pairs = zip(survivors, fetched, strict=True)
        batch, sources = build_batch(pairs, scorer, timestamp(task.job_started), self._body_of)
        matched = {word for source in sources for word in source.matched}
        details = CuratorDetails(
            sub_question_id=task.question.id,
            job_id=self._step.lease.job,
            ok=True,
            started_at=started,
            ended_at=now(),
            coverage_verdict=task.verdict,
            searches=searches,
            filtered_below_threshold=len(ranked) - len(passing),
            sources=sources,
            question=task.question.query,
            relevance_by="words and meaning" if self._similarity.model else "words",
            unmatched=[word for word in scorer.judge.keywords if word not in matched],
        )
        with locked(self._project.lock):
            self._step.check_lease()
            self._scratch.write(batch, details)

        fetches = [entry["fetch"] for entry in batch]
        return CuratorOutcome(
            started=started,
            ended=details.ended_at,
            searches=searches,
            candidates=len(batch),
            fetched=sum(fetch["status"] == "ok" for fetch in fetches),
            cache_hits=sum(fetch["status"] == "ok" and fetch["from_cache"] for fetch in fetches),
            reasons=Counter(fetch["reason"] for fetch in fetches if "reason" in fetch),
            warnings=[
                f"A page was read but not stored: {each.problem}"
                for each in fetched
                if each.fields.get("reason") == "cache_write_failed"
            ][:1],
        )

    def _body_of(self, url: str) -> str:
        entry = FetchCache(self._base).read(url)
        return entry.body if entry else ""

    async def _search(self) -> Findings:
        countries = self._task.market.countries
        async with open_providers(
            self._task.queries,
            self._step.settings,
            self._redis,
            Folders(self._files, self._task.question.query, self._similarity, self._notes),
            country=countries[0] if 0 < len(countries) <= 3 else "",
            most_hits=3 * self._task.defaults.max_candidates_per_sq,
        ) as providers:
            return await search_all(providers, self._task.queries)

    async def _fetch(self, survivors: Sequence[Scored]) -> list[Fetched]:
        settings, task, notes = self._step.settings, self._task, self._notes
        client = WebClient(AddressGuard(settings.fetch_allow_networks), settings)
        downloader = Downloader(client, self._redis, notes, settings)
        fetcher = Fetcher(
            SourceReader(downloader, self._files, task.arguments.normalize_pdf_body),
            FetchCache(self._base),
            self._redis,
            notes,
            task.defaults.fetch_cache_max_age_days,
            task.market.code,
        )
        async with aclosing(client):
            fetches = [
                asyncio.create_task(
                    fetcher.fetch_file(hit.url, hit.file)
                    if hit.file
                    else fetcher.fetch_page(hit.url)
                )
                for hit, *_ in survivors
            ]
            try:
                return await asyncio.gather(*fetches)
            finally:  # One that met the closed client would be cached as the source's failure.
                for fetch in fetches:
                    fetch.cancel()
