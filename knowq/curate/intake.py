"""Turn a wish to curate into a job: for the command, `knowq run` and the MCP server."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from knowq.curate.messages import CurateArguments, WebPlan
from knowq.curate.providers.catalog import FOLDER, folder_of, traits_of
from knowq.jobs.messages import JobRequest, RunOptions
from knowq.project.root import Project
from knowq.project.settings import Settings, load_options
from knowq.research import layout
from knowq.research.binding import read_binding
from knowq.research.candidates import read_batch, read_candidates
from knowq.research.layout import BASES_FOLDER, KnowledgeBase, ResearchProject
from knowq.research.plan import read_plan
from knowq.system.errors import KnowqError, UsageError, explained


@dataclass(frozen=True)
class CurateOptions:
    """The options of `knowq curate`. Relative paths count from `here`."""

    project_path: Path | None = None
    knowledge_slug: str | None = None
    knowledge_root: Path | None = None
    sub_question_ids: tuple[str, ...] = ()
    search: Sequence[str] = ()
    market_config: Path | None = None
    normalize_pdf_body: bool = False
    fresh: bool = False
    here: Path | None = None
    """The project's root unless given."""


def question_ids(given: str | Iterable[str]) -> tuple[str, ...]:
    if not isinstance(given, str):
        return tuple(given)
    if not (ids := given.replace(",", " ").split()):
        raise UsageError("--sub-question-ids names no id.", "Write it as sq-01,sq-03.")
    return tuple(dict.fromkeys(ids))


def curate_request(project: Project, settings: Settings, options: CurateOptions) -> JobRequest:
    """Raises KnowqError for what is plainly wrong, so that no stack starts for it."""
    arguments = curate_arguments(project, settings, options)
    research, base = (
        ResearchProject(arguments.project_path),
        KnowledgeBase(arguments.knowledge_root),
    )
    inputs = [research.plan, base.binding, arguments.market_config]
    # A deployed worker must see the job's project, which an unrelated working folder is not.
    owner = project.root if research.path.is_relative_to(project.root) else base.root
    return JobRequest.of("curate", owner, arguments, filter(None, inputs))


def curate_arguments(
    project: Project, settings: Settings, options: CurateOptions
) -> CurateArguments:
    here = options.here or project.root
    root = options.knowledge_root and (here / options.knowledge_root.expanduser()).resolve()
    by_slug = _root_by_slug(options.knowledge_slug, here, project)
    path = find_research(project, here, options.project_path, root or by_slug).path
    read_plan(ResearchProject(path)).select(options.sub_question_ids)
    root = root or layout.root_above(path) or by_slug or path.parent
    read_binding(KnowledgeBase(root), options.knowledge_slug)
    market_config = options.market_config and (here / options.market_config.expanduser()).resolve()
    return CurateArguments(
        project_path=path,
        knowledge_root=root,
        sub_question_ids=options.sub_question_ids,
        search=named_providers(project, settings, options.search, here),
        market_config=market_config,
        normalize_pdf_body=options.normalize_pdf_body,
        fresh=options.fresh,
    )


def find_research(
    project: Project, here: Path, named: Path | None, within: Path | None = None
) -> ResearchProject:
    """The research project that `--project-path` names, else the one that is plainly meant."""
    if named:
        return ResearchProject(layout.named_project(here / named.expanduser()))
    return ResearchProject(layout.only_project(here, within or project.root))


def waiting(
    project: Project, settings: Settings, options: RunOptions
) -> Iterator[JobRequest | WebPlan | KnowqError]:
    """Every plan with sub-questions that have no successful batch, or one not yet merged."""
    for path in layout.research_projects(project.root):
        try:
            if ids := _waiting_questions(ResearchProject(path)):
                wanted = CurateOptions(path, sub_question_ids=ids, search=options.search)
                request = curate_request(project, settings, wanted)
                providers = request.arguments["search"]
                may_run = options.web or (providers and all(map(folder_of, providers)))
                yield request if may_run else WebPlan(project_path=path, sub_question_ids=ids)
        except (KnowqError, OSError) as error:
            yield explained(error)


def _waiting_questions(research: ResearchProject) -> tuple[str, ...]:
    questions = read_plan(research).sub_questions
    candidates = read_candidates(research)
    merged = {ref for entry in candidates or () for ref in entry.get("sub_question_refs", ())}

    def is_done(question_id: str) -> bool:
        try:
            batch = read_batch(research.batch(question_id))
        except (KnowqError, OSError):
            return False
        return candidates is not None and (not batch or question_id in merged)

    return tuple(question.id for question in questions if not is_done(question.id))


def _root_by_slug(slug: str | None, here: Path, project: Project) -> Path | None:
    if not slug:
        return None
    usual = here / BASES_FOLDER / slug
    return usual if usual.is_dir() else project.root / BASES_FOLDER / slug


def named_providers(
    project: Project, settings: Settings, given: Sequence[str], here: Path
) -> tuple[str, ...]:
    """`--search`, else the setting, else `knowq.toml`. With none, the worker chooses."""
    # A folder's own name may have a comma.
    split = ([e] if (here / e.removeprefix(FOLDER)).is_dir() else e.split(",") for e in given)
    named = [name.strip() for names in split for name in names if name.strip()]
    if named or settings.search:
        start = here if named else project.root
        return tuple(_resolved(name, start) for name in named or settings.search)
    providers = []
    for name in load_options(project).search:
        folder = folder_of(name)
        if not folder or not (project.root / folder).resolve().is_relative_to(project.root):
            raise KnowqError(
                f"{project.options_file}: search may only name folders inside the project, "
                f"not {name!r}.",
                "Give other providers with --search or KNOWQ_SEARCH.",
            )
        providers.append(_resolved(f"{FOLDER}{project.root / folder}", project.root))
    return tuple(providers)


def _resolved(provider: str, start: Path) -> str:
    if (folder := folder_of(provider)) is None:
        traits_of(provider.lower())
        return provider.lower()
    folder = (start / folder.expanduser()).resolve()
    if not folder.is_dir():
        raise KnowqError(f"{provider}: {folder} is not a folder.", "Name a folder of documents.")
    return f"{FOLDER}{folder}"
