"""What is settled before any curator runs, which a dry run shows. Nothing here writes."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from knowq.curate.coverage import Coverage, QuestionCoverage, score_coverage
from knowq.curate.language import Language, detect_language
from knowq.curate.markets import Market, resolve_market
from knowq.curate.messages import CurateArguments, open_web_notice
from knowq.curate.providers.catalog import (
    REMOTE,
    Query,
    choose_providers,
    folder_of,
    reaches_open_web,
    traits_of,
)
from knowq.curate.queries import Known, QueryWriter
from knowq.curate.wiki import Wiki, front_lines, front_value
from knowq.jobs.kinds import FINISH, PLAN
from knowq.jobs.messages import Message
from knowq.jobs.workspaces import require_visible
from knowq.project.settings import Settings
from knowq.research.binding import CuratorDefaults, read_binding
from knowq.research.details import Verdict
from knowq.research.layout import Confine, KnowledgeBase, ResearchProject, anywhere
from knowq.research.plan import Question, ResearchPlan, read_plan
from knowq.system.clock import now
from knowq.system.errors import KnowqError, explained
from knowq.text.decoding import counted

log = logging.getLogger(__name__)


class Brief(Message):
    question: Question
    language: str
    coverage: Verdict


class Assignment(Message):
    """All that one curator needs."""

    arguments: CurateArguments
    brief: Brief
    market: Market
    defaults: CuratorDefaults
    job_started: datetime
    queries: dict[str, list[Query]]
    """By provider: only folders, or only the web."""
    named: tuple[str, ...]
    """Empty if the worker chooses among them, by the keys that it has."""

    @property
    def is_for_web(self) -> bool:
        return not any(map(folder_of, self.queries))


class Dispatch(Message):
    """What the plan hands to the finish."""

    started: datetime
    topic: str
    knowledge_slug: str
    folders: list[str]
    market: Market
    defaults: CuratorDefaults
    briefs: list[Brief]
    """In plan order."""
    steps: dict[str, list[str]]
    """The curators of each question."""
    web_steps: list[str]
    sets_aside: bool
    warnings: list[str]


class Preparation(NamedTuple):
    dispatch: Dispatch
    assignments: dict[str, Assignment]
    """By step name."""
    market_config: bytes
    coverage: dict[str, Any]
    """Like `market_config`, the content of a file for the pipeline's other tools."""


def prepare(
    arguments: CurateArguments,
    settings: Settings,
    confine: Confine = anywhere,
) -> Preparation:
    started = now()
    base = KnowledgeBase(arguments.knowledge_root, confine)
    binding = read_binding(base)
    project = ResearchProject(arguments.project_path, confine)
    plan = read_plan(project)
    questions = plan.select(arguments.sub_question_ids)
    if not (code := plan.market or binding.research_defaults.market.strip().lower()):
        raise KnowqError(f"{project.plan} names no `market`.", 'Add one, such as "global".')
    override = arguments.market_config and confine(arguments.market_config)
    resolved = resolve_market(code, override)
    named = (
        choose_providers(arguments.search, settings) if arguments.search or settings.search else ()
    )
    folders = [name for name in named if folder_of(name)]
    web = [name for name in named or REMOTE if name not in folders]
    wiki = Wiki(binding.wiki_root(base), confine)
    coverage, warnings = _coverage(plan, wiki)
    if not resolved.market.authority_sources:
        warnings.append("The market config lists no authority_sources, so none is favoured.")
    covered = {entry.sq_id: entry for entry in coverage.sub_questions}

    market, briefs, assignments = resolved.market, [], {}
    steps = defaultdict(list)
    for question in questions:
        likely = [plan.output_language, market.language, *market.languages_supported]
        language = Language(detect_language(question.query, likely))
        known, verdict = _known(covered[question.id], wiki), covered[question.id].coverage_verdict
        writer = QueryWriter(question, language, market, known, started.date(), plan.topic)
        briefs.append(Brief(question=question, language=language.code, coverage=verdict))
        for providers in filter(None, (folders, web)):
            name = f"question:{question.id}" if question.id in (PLAN, FINISH) else question.id
            name += ":web" if name in assignments else ""  # Its folders have the plain name.
            steps[question.id].append(name)
            assignments[name] = Assignment(
                arguments=arguments,
                brief=briefs[-1],
                market=market,
                defaults=binding.curator_defaults,
                job_started=started,
                queries={each: writer.for_provider(traits_of(each)) for each in providers},
                named=tuple(providers) if named else (),
            )
    dispatch = Dispatch(
        started=started,
        topic=plan.topic,
        knowledge_slug=binding.knowledge_slug or arguments.knowledge_root.name,
        folders=folders,
        market=market,
        defaults=binding.curator_defaults,
        briefs=briefs,
        steps=steps,
        web_steps=[name for name, task in assignments.items() if task.is_for_web],
        sets_aside=arguments.fresh and project.candidates.exists(),
        warnings=warnings,
    )
    return Preparation(
        dispatch, assignments, resolved.envelope, coverage.envelope(wiki.root, started)
    )


def _coverage(plan: ResearchPlan, wiki: Wiki) -> tuple[Coverage, list[str]]:
    """Coverage only saves searches, so only a forbidden wiki stops the job."""
    root = wiki.confine(wiki.root)
    try:
        require_visible(root)
        coverage = score_coverage(plan.sub_questions, wiki.pages())
    except (KnowqError, OSError, ValueError) as error:
        why = error if isinstance(error, ValueError) else explained(error).cause
        warning = f"The wiki was not read, so all counts as uncovered: {why}"
        log.warning("%s", warning)
        return score_coverage(plan.sub_questions, []), [warning]
    if skipped := wiki.skipped:
        return coverage, [f"Skipped {counted(len(skipped), 'unreadable wiki page')}: {skipped[0]}."]
    return coverage, []


def _known(covered: QuestionCoverage, wiki: Wiki) -> Known | None:
    texts = [wiki.full_text(page.page_path) for page in covered.covered_pages]
    dates = []
    for text in texts:
        with suppress(ValueError):
            updated = front_value(front_lines(text), "updated")
            dates.append(date.fromisoformat(updated[:10]))
    titles = [page.title for page in covered.covered_pages]
    return Known("\n".join(titles + texts), max(dates, default=None)) if texts else None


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


def describe_preview(shown: Preview) -> Iterator[str]:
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
