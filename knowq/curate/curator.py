"""A curator finds the sources for one question, on the web or in folders, and judges them.

One for the web touches no file, so it can run on any machine. One for folders leaves its sources
in the project, so that their text stays out of Redis.
"""

import asyncio
from contextlib import aclosing
from datetime import datetime
from pathlib import Path
from typing import cast

from knowq.curate.fetch.addresses import AddressGuard
from knowq.curate.fetch.client import WebClient
from knowq.curate.fetch.content import stored_text
from knowq.curate.fetch.downloader import Downloader
from knowq.curate.fetch.fetcher import Fetcher
from knowq.curate.fetch.pages import Fetched, Page, PageStore
from knowq.curate.folders import FolderSearch
from knowq.curate.local_files import LocalFiles
from knowq.curate.preparation import Assignment, Brief
from knowq.curate.providers.catalog import (
    Answer,
    Hit,
    choose_providers,
    folder_of,
    require_configured,
)
from knowq.curate.providers.services import Results, open_providers, search_all
from knowq.curate.scores.batch import Found
from knowq.curate.scores.dimensions import Scored, Scorer
from knowq.curate.scores.relevance import Assessor, Models
from knowq.documents import Status
from knowq.jobs.messages import PartOutcome
from knowq.jobs.steps import Step
from knowq.jobs.store import JobNotes
from knowq.research.cache import FetchCache, Unavailable
from knowq.research.candidates import Scratch
from knowq.research.details import SearchDetails
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.urls import cache_key, path_of
from knowq.system.clock import now
from knowq.system.errors import KnowqError, Outage, explained, is_disk_full
from knowq.system.files import locked
from knowq.text.decoding import counted


class CuratorOutcome(PartOutcome):
    started: datetime
    ended: datetime
    searches: list[SearchDetails] = []
    error: str | None = None
    is_refused: bool = False
    """Whether the error is in its worker's settings, so that it searched nothing."""
    found: list[Found] = []
    below_threshold: int = 0
    warnings: list[str] = []

    @property
    def failure(self) -> str | None:
        return self.error

    @property
    def tally(self) -> str:
        return counted(sum(search.hits for search in self.searches), "hit")


def run_curator(step: Step, task: Assignment) -> CuratorOutcome:
    if task.is_for_web:
        return asyncio.run(_WebCurator(step, task).run())
    try:
        return _FolderCurator(step, task).run()
    except OSError as error:
        if is_disk_full(error):
            raise Outage(explained(error).cause, explained(error).fix) from None
        raise


def web_access(step: Step, task: Assignment) -> tuple[tuple[str, ...], AddressGuard]:
    """The providers to ask, and where to fetch from. Only a worker for the web can tell."""
    names = choose_providers(task.named, step.settings, step.missing_accounts)
    require_configured(names, step.settings, step.missing_accounts)
    if not task.queries.keys() & names:
        raise KnowqError("KNOWQ_SEARCH names only folders.", "Set it alike on all curate workers.")
    return names, AddressGuard(step.settings.fetch_allow_networks)


def assessor_for(step: Step, brief: Brief) -> Assessor:
    question, language = brief.question, brief.language
    models = Models(question.query, language, step.settings.embeddings, step.project.root)
    return Assessor(question, language, models)


class _Curator:
    def __init__(self, step: Step, task: Assignment) -> None:
        self._step, self._task, self._started = step, task, now()
        self._notes = JobNotes(step.store.redis, step.lease.job)
        self._assessor = assessor_for(step, task.brief)
        self._scorer = Scorer(self._assessor, task.market, task.job_started.date())
        self._most = task.defaults.max_candidates_per_sq

    def _passes(self, scored: Scored) -> bool:
        return scored.dimensions.score >= self._task.defaults.score_threshold

    def _outcome(self, results: Results, found: list[Found], below: int) -> CuratorOutcome:
        errors = [f"{each.provider}: {each.error}" for each in results.searches if each.error]
        warnings = [f"Some searches failed: {error}" for error in errors[:1] if results.hits]
        return CuratorOutcome(
            started=self._started,
            ended=now(),
            searches=results.searches,
            error=errors[0] if errors and not results.hits else None,
            found=found,
            below_threshold=below,
            warnings=results.warnings + warnings + self._assessor.models.warnings,
        )


class _WebCurator(_Curator):
    async def run(self) -> CuratorOutcome:
        step, task, settings = self._step, self._task, self._step.settings
        try:
            names, guard = web_access(step, task)
        except KnowqError as error:
            return CuratorOutcome(started=now(), ended=now(), error=str(error), is_refused=True)
        queries = {name: asked for name, asked in task.queries.items() if name in names}
        countries = task.market.countries
        country = countries[0] if 0 < len(countries) <= 3 else ""
        async with open_providers(queries, settings, step.store.redis, country) as providers:
            results = await search_all(providers, queries)
        ranked = self._scorer.rank(results.hits)
        passing = list(filter(self._passes, ranked))
        step.check_lease()
        async with aclosing(WebClient(guard, settings)) as client:
            found = await self._read_all(client, passing[: self._most])
        return self._outcome(results, found, len(ranked) - len(passing))

    async def _read_all(self, client: WebClient, survivors: list[Scored]) -> list[Found]:
        task, redis = self._task, self._step.store.redis
        fetcher = Fetcher(
            Downloader(client, redis, self._notes, self._step.settings),
            PageStore(redis, task.arguments.knowledge_root, self._step.lease.job),
            redis,
            task.defaults.fetch_cache_max_age_days,
            task.market.code,
            task.arguments.normalize_pdf_body,
        )

        async def read(hit: Hit, relevance: float) -> Found:
            page, finding = await fetcher.fetch(hit.url), None
            if body := page.entry.body:  # The finish judges the rest, from the cache.
                finding = await asyncio.to_thread(self._assessor.of_page, hit, relevance, body)
            return Found(hit=hit, relevance=relevance, fetched=page.fetched, finding=finding)

        reads = [asyncio.create_task(read(s.hit, s.dimensions.relevance)) for s in survivors]
        try:
            return await asyncio.gather(*reads)
        finally:  # One that met the closed client would be cached as the source's failure.
            for each in reads:
                each.cancel()


class _FolderCurator(_Curator):
    def run(self) -> CuratorOutcome:
        step, arguments = self._step, self._task.arguments
        files = LocalFiles(KnowledgeBase(arguments.knowledge_root, step.confine))
        folders = FolderSearch(files, self._assessor, self._notes, 3 * self._most)
        results = self._search(folders)
        ranked, judged = self._scorer.rank(results.hits), {}
        for hit, dimensions in ranked[: self._most]:
            document, excerpts, rarity = folders.read[hit]
            finding = self._assessor.of_excerpts(
                hit, dimensions.relevance, document.text, excerpts, rarity
            )
            status = cast(Status | None, document.status or None)
            stated = {"status": status, "status_word": document.claims.status_word}
            judged[hit] = finding.model_copy(update=stated)
        # A file is judged before the threshold, since it costs no fetch.
        rescored = self._scorer.score([(hit, each.relevance) for hit, each in judged.items()])
        found = [
            Found(hit=hit, relevance=0, fetched=self._copy(files, hit.url), finding=judged[hit])
            for hit, _ in filter(self._passes, rescored)
        ]
        below = len(judged) - len(found) + sum(not self._passes(s) for s in ranked[self._most :])
        outcome = self._outcome(results, found, below)
        self._leave(outcome)
        return outcome.model_copy(update={"found": []})

    def _search(self, folders: FolderSearch) -> Results:
        answers = []
        for name, queries in self._task.queries.items():
            for query in queries:
                try:
                    answers.append((name, query, folders.search(folder_of(name) or Path(), query)))
                except (KnowqError, OSError) as error:
                    answers.append((name, query, Answer([], error=str(explained(error)))))
        return Results.of(answers)

    def _copy(self, files: LocalFiles, url: str) -> Fetched:
        """Into the cache, unless that has this edition. The job's other curators find a note."""
        cache, path = FetchCache(files.base), path_of(url)
        assert path
        try:
            stamp = files.stamp(path)
            if (entry := cache.read(url)) and entry.etag == stamp:
                note = self._notes.recall(cache_key(url))
                cached = Fetched(url=url, is_cached=True)
                return Fetched.model_validate_json(note) if note else cached
            document = files.read(path)
            body = stored_text(document, self._task.arguments.normalize_pdf_body)
            page = Page.of(url, status="ok", body=body, fetch_method="direct", etag=stamp)
            page = page.noting(pdf_pages=document.pdf_pages, truncated=document.truncated)
        except (KnowqError, OSError) as error:
            page = Page.unavailable(url, Unavailable("webfetch_refused", str(error)))
        self._notes.remember(cache_key(url), page.fetched.model_dump_json())
        return page.store_in(cache).fetched

    def _leave(self, outcome: CuratorOutcome) -> None:
        project = ResearchProject(self._task.arguments.project_path, self._step.confine)
        with locked(project.lock):
            self._step.check_lease()
            scratch = Scratch(project, self._step.lease.job)
            scratch.write(self._task.brief.question.id, outcome.model_dump(mode="json"))
