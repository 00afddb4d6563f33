"""Everything that is settled once, before any curator runs. Nothing here writes."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from knowq.curate.coverage import front_matter
from knowq.curate.coverage.score import Coverage, QuestionCoverage, score_coverage
from knowq.curate.coverage.wiki import Wiki
from knowq.curate.language import Language, detect_language
from knowq.curate.markets import Market, ResolvedMarket, resolve_market
from knowq.curate.messages import CurateArguments
from knowq.curate.providers.catalog import REMOTE, Query, choose_providers, folder_of, traits_of
from knowq.curate.queries import Known, QueryWriter
from knowq.jobs.messages import Message
from knowq.jobs.workspaces import require_visible
from knowq.project.settings import Settings
from knowq.research.binding import Binding, CuratorDefaults, read_binding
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


@dataclass(frozen=True)
class Preparation:
    started: datetime
    plan: ResearchPlan
    binding: Binding
    market: ResolvedMarket
    wiki_root: Path
    coverage: Coverage
    folders: list[str]
    assignments: list[Assignment]
    warnings: list[str]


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

    def assign(question: Question) -> Iterator[Assignment]:
        market = resolved.market
        likely = [plan.output_language, market.language, *market.languages_supported]
        language = Language(detect_language(question.query, likely))
        known = _known(covered[question.id], wiki)
        writer = QueryWriter(question, language, market, known, started.date(), plan.topic)
        verdict = covered[question.id].coverage_verdict
        for providers in filter(None, (folders, web)):
            yield Assignment(
                arguments=arguments,
                brief=Brief(question=question, language=language.code, coverage=verdict),
                market=market,
                defaults=binding.curator_defaults,
                job_started=started,
                queries={name: writer.for_provider(traits_of(name)) for name in providers},
                named=tuple(providers) if named else (),
            )

    assignments = [each for question in questions for each in assign(question)]
    return Preparation(
        started, plan, binding, resolved, wiki.root, coverage, folders, assignments, warnings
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
            updated = front_matter.value(front_matter.front_matter(text), "updated")
            dates.append(date.fromisoformat(updated[:10]))
    titles = [page.title for page in covered.covered_pages]
    return Known("\n".join(titles + texts), max(dates, default=None)) if texts else None
