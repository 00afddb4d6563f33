"""Start a research project from the user's own questions."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from knowq.curate.intake import named_providers
from knowq.curate.language import Language, detect_language
from knowq.curate.markets import Market, resolve_market
from knowq.curate.messages import Planned
from knowq.curate.providers.catalog import choose_providers
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.research import layout
from knowq.research.binding import CuratorDefaults, read_binding
from knowq.research.formats import one_line, slug, write_json
from knowq.research.layout import BASES_FOLDER, KnowledgeBase, ResearchProject
from knowq.research.plan import ResearchPlan, checked_plan, read_plan, refuse_credentials
from knowq.research.privacy import keep_private
from knowq.system.clock import now, timestamp
from knowq.system.errors import KnowqError, UsageError
from knowq.text.structured import read_json

_DEFAULT_MARKET = "global"
_WRITING = {
    "prose_density": "executive",
    "tone": "objective",
    "citation_format": "ieee",
    "target_words": 2000,
}


def plan_research(
    project: Project,
    settings: Settings,
    here: Path,
    topic: str,
    questions: Sequence[str],
    market: str | None = None,
    slug: str | None = None,
    root: Path | None = None,
) -> Planned:
    refuse_credentials({"topic": topic, "question": [*questions], "market": market}, "The plan")
    base = KnowledgeBase(_root_for(project, here, topic, slug, root))
    path = start_project(base, topic, questions, market)
    warnings = keep_private(project, base, ResearchProject(path))
    providers: tuple[str, ...] = ()
    try:
        providers = named_providers(project, settings, (), here)
        if not (providers or settings.redis_url):  # Deployed workers have keys of their own.
            providers = choose_providers((), settings)
    except KnowqError as error:
        warnings.append(str(error))
    return Planned(
        project_path=path, knowledge_root=base.root, providers=providers, warnings=warnings
    )


def _root_for(
    project: Project, here: Path, topic: str, slug: str | None, named: Path | None
) -> Path:
    """The knowledge base for a new plan: the one named, the one at hand, or a new one."""
    if slug and slug != folder_name(slug):
        raise UsageError("--knowledge-slug must be lower-case words joined by dashes.")
    if named:
        return (here / named.expanduser()).resolve()
    bases = project.root / BASES_FOLDER
    if slug:
        return bases / slug
    roots = layout.knowledge_roots(project.root)
    usual = roots[0] if len(roots) == 1 else bases / folder_name(topic)
    return layout.root_above(here) or usual


def start_project(
    base: KnowledgeBase, topic: str, questions: Sequence[str], market_code: str | None
) -> Path:
    """Write the plan, and a binding if there is none. An existing plan is never replaced."""
    topic, questions = one_line(topic), [one_line(question) for question in questions]
    if not topic or not all(questions):
        raise UsageError("The topic and the questions must not be empty.")
    is_bound = base.binding.exists()
    usual = read_binding(base).research_defaults.market if is_bound else ""
    market = resolve_market((market_code or usual or _DEFAULT_MARKET).strip().lower()).market
    plan = _plan(topic, questions, market)
    wanted = checked_plan(plan, "The plan")
    if not is_bound:
        _bind(base, topic, plan)
    name = f"{folder_name(topic)}-{now():%Y-%m-%d}"
    for number in count(1):
        project = ResearchProject(base.root / (name if number == 1 else f"{name}-{number}"))
        if not project.plan.exists():
            project.plan.parent.mkdir(parents=True, exist_ok=True)
            write_json(project.plan, plan)
            break
        if _holds(project, wanted):
            break
    return project.path


def is_from_pipeline(project: ResearchProject) -> bool:
    """Whether cogni-knowledge wrote the plan, rather than `knowq plan` or a person."""
    with suppress(KnowqError, OSError):
        match read_json(project.plan):
            case {"planned_by": "knowq"}:
                return False
            case {"schema_version": _, "sub_questions": list(questions)}:
                # Our earliest plans have no mark, but only we leave the guidance blank.
                return any(
                    isinstance(q, dict) and q.get("search_guidance") != "" for q in questions
                )
    return False


def folder_name(topic: str) -> str:
    return slug(topic, 60) or "research"


def _holds(project: ResearchProject, wanted: ResearchPlan) -> bool:
    try:
        return read_plan(project) == wanted
    except KnowqError:
        return False


def _plan(topic: str, questions: Sequence[str], market: Market) -> dict[str, Any]:
    language = detect_language(" ".join(questions), [market.language])
    return {
        "schema_version": "0.1.1",
        "topic": topic,
        "sub_questions": [
            {
                "id": f"sq-{number:02}",
                "query": question,
                "search_guidance": "",
                "theme_label": _theme(question, language),
                "candidate_domains": [],
            }
            for number, question in enumerate(questions, 1)
        ],
        "market": market.code,
        "output_language": language,
        **_WRITING,
        "cost_estimate_usd": 0.0,
        "created": timestamp(now()),
        "planned_by": "knowq",
    }


def _theme(question: str, likely_language: str) -> str:
    return " ".join(Language(detect_language(question, [likely_language])).keywords(question)[:4])


def _bind(base: KnowledgeBase, title: str, plan: dict[str, Any]) -> None:
    wiki_config = base.root / ".cogni-wiki" / "config.json"
    for folder in (base.binding.parent, wiki_config.parent, base.root / "wiki" / "sources"):
        folder.mkdir(parents=True, exist_ok=True)
    if not wiki_config.exists():
        write_json(wiki_config, {"slug": base.root.name})
    binding = {
        "knowledge_slug": base.root.name,
        "knowledge_title": title,
        "wiki_path": str(base.root),
        "research_projects": [],
        "refresh_candidates": [],
        "topic_lineage": {"covered_themes": [], "open_themes": []},
        "charter": dict.fromkeys(("domain", "audience", "scope", "framed_at"), ""),
        "curator_defaults": {n: field.default for n, field in CuratorDefaults.model_fields.items()},
        "research_defaults": {
            name: plan[name] for name in ("market", "output_language", *_WRITING)
        },
        "created": f"{now():%Y-%m-%d}",
        "schema_version": "0.1.5",
    }
    write_json(base.binding, binding)
