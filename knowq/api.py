"""Every operation, once, for the CLI, the MCP server, the page and users' programs.

Each method imports its own feature, so that a search does not pay for loading a curate.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeVar, cast, overload

from knowq.client.runner import Observer, Runner
from knowq.jobs.messages import JobResult, RunOptions
from knowq.project.paths import PathLike, Place, as_tuple
from knowq.project.root import Project
from knowq.restore.watch import watch
from knowq.system.errors import UsageError, explained

if TYPE_CHECKING:
    from datetime import date

    from knowq.agents.messages import AutoResult
    from knowq.aging.knowledge import Knowledge
    from knowq.aging.links import JointKnowledge
    from knowq.aging.messages import (
        BriefResult,
        CheckResult,
        Folder,
        ListResult,
        SearchResult,
        ShownItem,
        Verified,
        WhyResult,
    )
    from knowq.capture.messages import FlushResult, ImportResult, Pending, ResolveResult, SaveResult
    from knowq.client.control import JobDetails, Jobs, JobSummary
    from knowq.client.status import Status
    from knowq.client.sweep import RunResult
    from knowq.curate.messages import Candidates, CurateResult, Merged, Planned, WrittenReport
    from knowq.curate.preparation import Preview
    from knowq.digest.messages import DigestResult, Noted
    from knowq.harvest.job import HarvestResult
    from knowq.index.messages import IndexResult
    from knowq.project.settings import Settings
    from knowq.research.layout import ResearchProject
    from knowq.restore.messages import Forgotten, Restored
    from knowq.review.messages import Answered, Review
    from knowq.setup.messages import Initialised, ListedLink, Vaults
    from knowq.vaults.export import ExportResult

Value = TypeVar("Value")
Parameters = ParamSpec("Parameters")
Texts = str | Iterable[str]


def operation(method: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """Marks a public method. Each first copies the text that the project has gained.

    A full disk and its like leave it as a `KnowqError`.
    """

    @wraps(method)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Value:
        try:
            if not options.get("dry_run"):
                watch(cast(Knowq, arguments[0])._project)
            return method(*arguments, **options)
        except OSError as error:
            raise explained(error) from None
        except UnicodeEncodeError as error:  # SQLite takes no bytes that did not decode.
            raise UsageError(
                "A name or an id is not UTF-8 text.", "Check the encoding of your terminal."
            ) from error

    return call


class Knowq:
    """One project's knowq, with a method for each everyday command.

        knowq = Knowq(".")
        knowq.save("Fares are whole cents", body="Round once, at display.").created
        knowq.search("cents").items[0].title

    A method takes its command's arguments, and its result has that command's `--json` fields.
    What the command would fail on raises `KnowqError`. Each call reads the settings and connects
    anew, so an instance can be kept for as long as a program runs.
    """

    _source = "knowq-save"

    def __init__(
        self, project: PathLike | None = None, *, observer: Observer | None = None
    ) -> None:
        """`project` is the project's folder, as `-C` names it. Default: the nearest one upwards.

        Relative paths count from that folder or, by default, from the working one.
        """
        self._project = Project.find() if project is None else Project.at(Path(project))
        self._here = Path.cwd() if project is None else self._project.root
        self._place = Place(self._project, self._here)
        self._observer = observer or Observer()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.root)!r})"

    @property
    def root(self) -> Path:
        """The project's folder."""
        return self._project.root

    # Setting up

    @operation
    def init(self, *, shared: bool = False) -> Initialised:
        """Give the project a vault and a place for notes. Keeps what exists.

        With `shared`, the default vault becomes a folder for git, and its items move there.
        """
        from knowq.setup.project import initialise

        return initialise(self._project, self._runner(no_wait=True), shared=shared)

    @operation
    def vaults(self) -> Vaults:
        """The project's vaults, and what is wrong with any of their files. No server is asked."""
        from knowq.setup.vaults import list_vaults

        return list_vaults(self._project)

    @operation
    def add_vault(self, path: PathLike) -> Vaults:
        """Read a folder of Markdown files in place, as a vault. Gives that vault alone."""
        from knowq.setup.vaults import add_vault

        return add_vault(self._project, self._here / path)

    @operation
    def link(self, path: PathLike) -> ListedLink:
        """Search another repository's shared records too. It is only read, and only for you."""
        from knowq.client.index import embed_soon
        from knowq.setup.vaults import link

        linked = link(self._project, self._here / Path(path).expanduser())
        embed_soon(self._project)
        return linked

    @operation
    def unlink(self, path: PathLike) -> ListedLink:
        """By its path or its name."""
        from knowq.setup.vaults import unlink

        return unlink(self._project, str(path), self._here)

    # Capture

    @operation
    def save(
        self,
        title: str,
        body: str,
        *,
        vault: str | None = None,
        category: str | None = None,
        key: str | None = None,
        files: Texts = (),
        supersedes: Texts = (),
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> SaveResult:
        """Queue a new item, then flush. Repeating the same save changes nothing."""
        from knowq.capture.intake import Draft
        from knowq.capture.saves import save

        draft = Draft(title, body, vault, category, key, allow_secret, self._source)
        paths, older = self._place.from_root(files), self._place.record_ids(supersedes)
        return save(self._project, draft, paths, older, self._runner(no_wait, timeout))

    @operation
    def amend(
        self,
        id: str,
        body: str,
        *,
        vault: str | None = None,
        category: str | None = None,
        key: str | None = None,
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> SaveResult:
        """Queue a correction or an addition to an item, then flush."""
        from knowq.capture.intake import Draft
        from knowq.capture.saves import change

        draft = Draft("", body, vault, category, key, allow_secret)
        return change(self._project, "amend", id, draft, self._runner(no_wait, timeout))

    @operation
    def update(
        self,
        id: str,
        body: str,
        *,
        title: str | None = None,
        vault: str | None = None,
        category: str | None = None,
        key: str | None = None,
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> SaveResult:
        """Queue a replacement of an item's whole text, then flush."""
        from knowq.capture.intake import Draft
        from knowq.capture.saves import change

        draft = Draft(title or "", body, vault, category, key, allow_secret)
        return change(self._project, "update", id, draft, self._runner(no_wait, timeout))

    @operation
    def import_(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        vault: str | None = None,
        category: str | None = None,
        allow_secret: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> ImportResult:
        """Queue Markdown files as items, then flush. A changed file updates its item."""
        from knowq.capture.imports import Import

        files = Import(self._project, vault=vault, category=category, allow_secret=allow_secret)
        return files.run(self._place.paths(paths), self._runner(no_wait, timeout))

    @operation
    def flush(
        self, *, dry_run: bool = False, no_wait: bool = False, timeout: float | None = None
    ) -> FlushResult:
        """Drain `knowz-pending.md` into the vaults."""
        from knowq.capture import intake, messages, survey

        if dry_run:
            return survey.dry_run(self._project, self._settings())
        request = intake.flush_request(self._project)
        return self._runner(no_wait, timeout).run(request, messages.FlushResult)

    @operation
    def pending(self) -> Pending:
        """The waiting blocks, and why they wait."""
        from knowq.capture.survey import pending

        return pending(self._project)

    @operation
    def resolve(
        self,
        keys: Texts,
        *,
        vault: str | None = None,
        update: str | None = None,
        title: str | None = None,
        rekey: bool = False,
        send: bool = False,
        done: bool = False,
        supersede: bool = False,
        reason: str = "",
        discard: bool = False,
        confirm: Callable[[Any], bool] | None = None,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> ResolveResult:
        """Settle held blocks in one of these ways. Those that can then be sent are flushed.

        Before `discard` deletes blocks, `confirm` is asked with a list of their places and titles.
        """
        from knowq.capture.resolution import Choice, resolve

        choice = Choice(vault, update, title, rekey, send, done, supersede, discard, reason)
        runner = self._runner(no_wait, timeout)
        return resolve(self._project, as_tuple(keys), choice, confirm, runner)

    @operation
    def restore(self, ids: Texts = (), *, all: bool = False, discard: bool = False) -> Restored:
        """List the accepted text that is in no checkout, commit or vault.

        With `ids` or `all`, bring it back to this checkout or, with `discard`, let it go.
        """
        from knowq.restore.recovery import restore

        return restore(self._project, as_tuple(ids), everything=all, discard=discard)

    @operation
    def forget(self, id: str) -> Forgotten:
        """Erase an item or a note, with its versions and knowq's copies."""
        from knowq.restore.erasure import forget

        return forget(self._project, id)

    # Notes

    @operation
    def note(
        self,
        type: str,
        summary: str,
        *,
        detail: str | None = None,
        files: Texts = (),
        source: str | None = None,
        supersedes: Texts = (),
    ) -> Noted:
        """Add a note to the buffer, where it waits for the next digest. Needs no Redis."""
        from knowq.digest.notes import Note, take_note

        paths, older = self._place.from_root(files), self._place.record_ids(supersedes)
        return take_note(self._project, Note(type, summary, detail, paths, source, older))

    @operation
    def digest(
        self,
        *,
        trigger: str = "manual",
        if_due: bool = False,
        amend: bool = False,
        dry_run: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> DigestResult:
        """Move the buffered notes into today's increment, and stage it."""
        from knowq.digest.intake import digest_request, run_digest

        request = digest_request(
            self._project,
            self._settings(),
            trigger=trigger,
            if_due=if_due,
            amend=amend or None,
            dry_run=dry_run,
        )
        return run_digest(self._project, request, self._runner(no_wait, timeout))

    # Recall. Only `index` needs Redis.

    @operation
    def search(
        self,
        query: str = "",
        *,
        limit: int = 10,
        vault: str | None = None,
        kind: str | None = None,
        file: PathLike | None = None,
        category: str | None = None,
        status: str | None = None,
        since: str | date | None = None,
        project: str | None = None,
        exact: bool = False,
    ) -> SearchResult:
        """Search the vaults, the notes and the commits by words and meaning, best first.

        With a `file` and no query, gives what bears on that file, constraints first.
        """
        from knowq.aging import lookup

        only = lookup.filter_for(self.root, self._here, category, file, since, status)
        with self._with_links() as knowledge:
            knowledge.narrow(project, only)
            return lookup.search(knowledge, query, limit, vault, kind, only, exact)

    @operation
    def list(
        self,
        *,
        limit: int | None = None,
        vault: str | None = None,
        kind: str | None = None,
        category: str | None = None,
        file: PathLike | None = None,
        status: str | None = None,
        since: str | date | None = None,
    ) -> ListResult:
        """The vaults' items, newest first. A `category` or a `file` also brings notes."""
        from knowq.aging import lookup

        only = lookup.filter_for(self.root, self._here, category, file, since, status)
        with self._knowledge() as knowledge:
            return lookup.listing(knowledge, limit, vault, kind, only)

    @operation
    def timeline(
        self,
        *,
        limit: int = 30,
        kind: str | None = None,
        category: str | None = None,
        file: PathLike | None = None,
        status: str | None = None,
        since: str | date | None = None,
        project: str | None = None,
    ) -> SearchResult:
        """The latest items and notes, also of linked projects, with their opening words."""
        from knowq.aging import lookup

        only = lookup.filter_for(self.root, self._here, category, file, since, status)
        with self._with_links() as knowledge:
            knowledge.narrow(project, only)
            return lookup.timeline(knowledge, limit, kind, only)

    @operation
    def folder(self, path: str = "", *, limit: int = 10) -> Folder:
        """`why` for a path from the root, and how many records each entry of that folder has."""
        from knowq.aging.lookup import folder

        with self._knowledge() as knowledge:
            return folder(knowledge, path, limit)

    @operation
    def show(self, id: str, *, versions: bool = False) -> ShownItem:
        """A record, a source or a commit in full, by its id or the start of it."""
        from knowq.aging import lookup

        with self._with_links() as knowledge:
            return lookup.show(knowledge, self._place.record_id(id), versions, self._author)

    @operation
    def why(self, path: PathLike, *, limit: int = 10) -> WhyResult:
        """The records on a file, and the commits behind it or its lines, as in `a.py:10-20`."""
        from knowq.aging import lookup

        with self._knowledge() as knowledge:
            return lookup.why(knowledge, self._here, str(path), limit)

    @operation
    def export(
        self, directory: PathLike, *, vault: str | None = None, html: bool = False
    ) -> ExportResult:
        """Write every item as a Markdown file or, with `html`, the shared records as a site."""
        from knowq.vaults.export import Export

        if html:
            from knowq.pages.site import export_site

            return export_site(self._project, (self._here / directory).resolve(), vault)
        return Export(self._project, self._here / directory).run(vault)

    @operation
    def index(
        self, *, rebuild: bool = False, no_wait: bool = False, timeout: float | None = None
    ) -> IndexResult:
        """Bring the index up to date, and fetch the model if need be."""
        from knowq.client.index import run_index

        return run_index(self._project, self._settings(), rebuild, self._runner(no_wait, timeout))

    @operation
    def auto(self, message: str) -> AutoResult:
        """Classify a chat message and route it, as the prompt hook does. Never saves."""
        from knowq.agents.messages import AutoResult

        return AutoResult.of(self._project, message)

    # Keeping it true

    @operation
    def check(self, *, base: str | None = None, shared: bool = False) -> CheckResult:
        """The current knowledge on the files that differ from `base`, and that whose files are
        gone. The default base is the main branch. With `shared`, no private record counts."""
        from knowq.aging.check import check

        with self._knowledge(shared=shared) as knowledge:
            return check(knowledge, base)

    @operation
    def verify(self, id: str) -> Verified:
        """Record, as a note, that a record is still true. That clears its age."""
        from knowq.digest.notes import verify

        with self._knowledge() as knowledge:
            return verify(knowledge, self._place.record_id(id), self._author())

    @operation
    def brief(self) -> BriefResult:
        """The standing constraints and the recent decisions, in about 1,000 tokens at most."""
        from knowq.aging.brief import brief_with_warnings

        with self._knowledge() as knowledge:
            return brief_with_warnings(knowledge)

    # What waits for a person

    @operation
    def harvest(self, *, no_wait: bool = False, timeout: float | None = None) -> HarvestResult:
        """Turn what Claude Code remembers of this project into proposals. Shares nothing."""
        from knowq.harvest.job import run_harvest

        return run_harvest(self._project, self._runner(no_wait, timeout))

    @operation
    def review(self) -> Review:
        """The proposals, conflicts, stale records and held blocks. Needs no Redis."""
        from knowq.review.entries import review

        with self._knowledge() as knowledge:
            return review(knowledge)

    @operation
    def accept(
        self,
        ids: Texts,
        *,
        title: str | None = None,
        body: str | None = None,
        category: str | None = None,
        vault: str | None = None,
        files: Texts = (),
        timeout: float | None = None,
    ) -> Answered:
        """Save proposals, each once. A `title` or a `body` edits a single one first."""
        from knowq.review.entries import Edits, accept

        edits = Edits(title, body, category, vault, self._place.from_root(files))
        with self._knowledge() as knowledge:
            return accept(knowledge, as_tuple(ids), edits, self._runner(timeout=timeout))

    @operation
    def dismiss(self, ids: Texts) -> Answered:
        """Drop proposals for good, or say that a stale record or both sides of a conflict hold."""
        from knowq.review.entries import dismiss

        with self._knowledge() as knowledge:
            return dismiss(knowledge, self._place.record_ids(ids), self._author())

    @operation
    def choose(self, record: str) -> Answered:
        """Make a record supersede those that contest it."""
        from knowq.review.entries import choose

        with self._knowledge() as knowledge:
            return choose(knowledge, self._place.record_id(record))

    # Research

    @operation
    def plan(
        self,
        topic: str,
        questions: Texts,
        *,
        market: str | None = None,
        knowledge_slug: str | None = None,
        knowledge_root: PathLike | None = None,
    ) -> Planned:
        """Start a research project from your own questions."""
        from knowq.curate.plans import plan_research

        asked = (topic, as_tuple(questions), market, knowledge_slug, _path(knowledge_root))
        return plan_research(self._project, self._settings(), self._here, *asked)

    @overload
    def curate(self, *, dry_run: Literal[True], **options: Any) -> Preview: ...
    @overload
    def curate(self, **options: Any) -> CurateResult: ...
    @operation  # type: ignore[misc]
    def curate(
        self,
        *,
        project_path: PathLike | None = None,
        knowledge_slug: str | None = None,
        knowledge_root: PathLike | None = None,
        sub_question_ids: Texts = (),
        search: Texts = (),
        market_config: PathLike | None = None,
        normalize_pdf_body: bool = False,
        fresh: bool = False,
        dry_run: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> CurateResult | Preview:
        """Search, score and fetch sources for a plan, and merge them into `candidates.json`.

        A dry run gives the queries instead, and searches and writes nothing.
        """
        from knowq.client.research import run_curate
        from knowq.curate.intake import CurateOptions, question_ids

        options = CurateOptions(
            project_path=_path(project_path),
            knowledge_slug=knowledge_slug,
            knowledge_root=_path(knowledge_root),
            sub_question_ids=question_ids(sub_question_ids),
            search=as_tuple(search),
            market_config=_path(market_config),
            normalize_pdf_body=normalize_pdf_body,
            fresh=fresh,
            here=self._here,
        )
        runner = self._runner(no_wait, timeout)
        return run_curate(self._project, self._settings(), options, dry_run, runner)

    @operation
    def candidates(self, *, project_path: PathLike | None = None) -> Candidates:
        """The sources that a research project's curates have found."""
        from knowq.curate.results import list_candidates

        return list_candidates(self._research(project_path))

    @operation
    def keep(
        self,
        urls: Texts,
        *,
        project_path: PathLike | None = None,
        vault: str | None = None,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> FlushResult:
        """Save candidates to a vault, each once, with its address, question and passage."""
        from knowq.capture.kept_sources import keep_sources
        from knowq.curate.results import sources_to_keep

        sources = sources_to_keep(self._project, self._here, _path(project_path), as_tuple(urls))
        return keep_sources(self._project, sources, vault, self._runner(no_wait, timeout))

    @operation
    def merge(self, batches: Iterable[PathLike], *, project_path: PathLike | None = None) -> Merged:
        """Merge batches of candidates that were written elsewhere, in the order given."""
        from knowq.curate.results import merge_files

        return merge_files(self._project, self._research(project_path), self._place.paths(batches))

    @operation
    def report(
        self, *, project_path: PathLike | None = None, output: PathLike | None = None
    ) -> WrittenReport:
        """Write one self-contained HTML page with each sub-question's sources."""
        from knowq.curate.results import write_report

        path = self._here / Path(output).expanduser() if output else None
        return write_report(self._project, self._research(project_path), path)

    # Jobs

    @operation
    def run(
        self,
        *,
        web: bool = False,
        search: Texts = (),
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> RunResult:
        """Run every job that is due. Plans that would search the web need `web`."""
        from knowq.client.sweep import sweep

        options = RunOptions(web=web, search=as_tuple(search))
        return sweep(self._project, self._settings(), options, self._runner(no_wait, timeout))

    @operation
    def status(self) -> Status:
        """The stack, the queue depths, and what has waited longest here. Starts nothing."""
        from knowq.client.status import status

        return status(self._project, self._runner().client)

    @operation
    def jobs(self, *, limit: int = 20) -> Jobs:
        """The last day's jobs of all projects, newest first."""
        from knowq.client.control import newest_jobs

        return newest_jobs(self._runner().client, limit)

    @operation
    def job(self, id: str) -> JobDetails:
        """A job's steps, with their attempts, timings and errors."""
        from knowq.client.control import details

        return details(self._runner().client, id)

    @operation
    def wait(self, id: str, *, timeout: float | None = None) -> JobResult:
        """A job's result, of the type that its own method returns."""
        from knowq.client.control import wait

        return wait(self._runner(timeout=timeout), id)

    @operation
    def retry(self, id: str, *, no_wait: bool = False, timeout: float | None = None) -> JobResult:
        """Run a job's failed, dead or cancelled steps again, and then its finish."""
        from knowq.client.control import retry

        return retry(self._runner(no_wait, timeout), id)

    @operation
    def cancel(self, id: str) -> JobSummary:
        """Stop a job. What it has not confirmed stays in the project's files."""
        from knowq.client.control import cancel

        return cancel(self._runner().client, id)

    # What the methods share

    def _runner(self, no_wait: bool = False, timeout: float | None = None) -> Runner:
        return Runner(self.root, self._observer, no_wait, timeout)

    def _settings(self) -> Settings:
        from knowq.project.settings import load_settings

        return load_settings(self.root)

    def _knowledge(self, *, shared: bool = False) -> Knowledge:
        from knowq.aging.knowledge import Knowledge, SharedKnowledge
        from knowq.vaults.library import Library

        return (SharedKnowledge if shared else Knowledge)(Library(self._project))

    def _with_links(self) -> JointKnowledge:
        from knowq.aging.links import JointKnowledge
        from knowq.vaults.library import Library

        return JointKnowledge(Library(self._project))

    def _author(self) -> str:
        from knowq.digest.intake import author_of

        return author_of(self._project, self._settings())

    def _research(self, project_path: PathLike | None) -> ResearchProject:
        from knowq.curate.results import research_meant

        return research_meant(self._project, self._here, _path(project_path))


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)
