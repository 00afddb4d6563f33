"""A dry run of curate: what would be searched, worked out here, with no Redis and no writes."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from knowq.curate.messages import CurateArguments
from knowq.curate.preparation import prepare
from knowq.curate.providers.catalog import choose_providers, reaches_open_web
from knowq.curate.summary import open_web_notice
from knowq.jobs.messages import Message
from knowq.project.settings import Settings


class PlannedQuery(Message):
    provider: str
    query: str
    language: str
    since: date | None


class PlannedCurator(Message):
    id: str
    query: str
    coverage: str
    queries: list[PlannedQuery]


class Preview(Message):
    dry_run: bool = True
    topic: str
    project_path: Path
    market: str
    authority_sources: int
    providers: list[str]
    sub_questions: list[PlannedCurator]
    warnings: list[str]


def preview(arguments: CurateArguments, settings: Settings) -> Preview:
    dispatch, assignments, *_ = prepare(arguments, settings)
    providers = list(choose_providers(arguments.search, settings))
    open_web = reaches_open_web(providers)
    curators: dict[str, PlannedCurator] = {}
    for task in assignments.values():
        question, coverage = task.brief.question, task.brief.coverage
        new = PlannedCurator(id=question.id, query=question.query, coverage=coverage, queries=[])
        curators.setdefault(question.id, new).queries.extend(
            PlannedQuery(provider=name, query=q.with_site, language=q.language, since=q.since)
            for name in providers
            for q in task.queries.get(name, ())
        )
    return Preview(
        topic=dispatch.topic,
        project_path=arguments.project_path,
        market=dispatch.market.code,
        authority_sources=len(dispatch.market.authority_sources),
        providers=providers,
        sub_questions=list(curators.values()),
        warnings=dispatch.warnings + ([] if open_web else [open_web_notice(providers)]),
    )


def describe(shown: Preview) -> Iterator[str]:
    yield f"Project: {shown.topic} at {shown.project_path}"
    yield f"MARKET={shown.market} AUTHORITY_SOURCES={shown.authority_sources}"
    for curator in shown.sub_questions:
        yield f"\n{curator.id} COVERAGE={curator.coverage} {curator.query}"
        for each in curator.queries:
            since = f", since {each.since}" if each.since else ""
            yield f"  {each.provider} ({each.language}{since}): {each.query}"
    yield ""
    yield from (f"Note: {warning}" for warning in shown.warnings)
    yield "Dry run: nothing was searched or written."
