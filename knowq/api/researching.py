"""`plan`, `curate`, and what is done with its candidates."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from knowq.api.base import Base, PathLike, as_tuple, operation, optional_path
from knowq.capture.messages import FlushResult
from knowq.curate.messages import Candidates, CurateResult, Merged, Planned, WrittenReport

if TYPE_CHECKING:
    from knowq.curate.preview import Preview
    from knowq.research.layout import ResearchProject


class Researching(Base):
    @operation
    def plan(
        self,
        topic: str,
        questions: str | Iterable[str],
        *,
        market: str | None = None,
        knowledge_slug: str | None = None,
        knowledge_root: PathLike | None = None,
    ) -> Planned:
        """Start a research project from your own questions."""
        from knowq.curate.plans import plan_research

        asked = (topic, as_tuple(questions), market, knowledge_slug, optional_path(knowledge_root))
        return plan_research(self._project, self._settings(), self._here, *asked)

    @overload
    def curate(self, *, dry_run: Literal[True], **options: Any) -> "Preview": ...
    @overload
    def curate(self, **options: Any) -> CurateResult: ...
    @operation  # type: ignore[misc]
    def curate(
        self,
        *,
        project_path: PathLike | None = None,
        knowledge_slug: str | None = None,
        knowledge_root: PathLike | None = None,
        sub_question_ids: str | Iterable[str] = (),
        search: str | Iterable[str] = (),
        market_config: PathLike | None = None,
        normalize_pdf_body: bool = False,
        fresh: bool = False,
        dry_run: bool = False,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> "CurateResult | Preview":
        """Search, score and fetch sources for a plan, and merge them into `candidates.json`.

        A dry run gives the queries instead, and searches and writes nothing.
        """
        from knowq.curate.intake import (
            CurateOptions,
            curate_arguments,
            curate_request,
            question_ids,
        )

        options = CurateOptions(
            project_path=optional_path(project_path),
            knowledge_slug=knowledge_slug,
            knowledge_root=optional_path(knowledge_root),
            sub_question_ids=question_ids(sub_question_ids),
            search=as_tuple(search),
            market_config=optional_path(market_config),
            normalize_pdf_body=normalize_pdf_body,
            fresh=fresh,
            here=self._here,
        )
        settings = self._settings()
        if dry_run:
            from knowq.curate.preview import preview

            return preview(curate_arguments(self._project, settings, options), settings)
        request = curate_request(self._project, settings, options)
        if no_wait:
            return self._run(request, CurateResult, no_wait, timeout)
        client, known = self._client(), {}

        def look_up() -> None:
            from knowq.agents.known import known_about

            known.update(known_about(self._project, request))

        curated = client.wait(client.submit(request), CurateResult, timeout, once_planned=look_up)
        return curated.model_copy(update={"known": known})

    @operation
    def candidates(self, *, project_path: PathLike | None = None) -> Candidates:
        """The sources that a research project's curates have found."""
        from knowq.curate.results import list_candidates

        return list_candidates(self._research(project_path))

    @operation
    def keep(
        self,
        urls: str | Iterable[str],
        *,
        project_path: PathLike | None = None,
        vault: str | None = None,
        no_wait: bool = False,
        timeout: float | None = None,
    ) -> FlushResult:
        """Save candidates to a vault, each once, with its address, question and passage."""
        from knowq.capture.kept_sources import keep_sources
        from knowq.curate.results import sources_to_keep

        named = optional_path(project_path)
        sources = sources_to_keep(self._project, self._here, named, as_tuple(urls))
        return keep_sources(
            self._project,
            self._settings(),
            sources,
            vault,
            lambda flush: self._run(flush, FlushResult, no_wait, timeout),
        )

    @operation
    def merge(self, batches: Iterable[PathLike], *, project_path: PathLike | None = None) -> Merged:
        """Merge batches of candidates that were written elsewhere, in the order given."""
        from knowq.curate.results import merge_files

        paths = [self._here / each for each in batches]
        return merge_files(self._project, self._research(project_path), paths)

    @operation
    def report(
        self, *, project_path: PathLike | None = None, output: PathLike | None = None
    ) -> WrittenReport:
        """Write one self-contained HTML page with each sub-question's sources."""
        from knowq.curate.results import write_report

        path = self._here / Path(output).expanduser() if output else None
        return write_report(self._project, self._research(project_path), path)

    def _research(self, project_path: PathLike | None) -> "ResearchProject":
        from knowq.curate.results import research_meant

        return research_meant(self._project, self._here, optional_path(project_path))
