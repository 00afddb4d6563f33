"""The curate job: plan once, one curator for each sub-question, then the merge."""

from collections import defaultdict

from knowq.curate.collector import Dispatch
from knowq.curate.curator import CuratorOutcome, run_curator, web_access
from knowq.curate.fetch.pages import PageStore
from knowq.curate.finish import finish, keep_out_of_git
from knowq.curate.messages import CurateArguments
from knowq.curate.preparation import Assignment, Preparation, prepare
from knowq.curate.providers.catalog import folder_of
from knowq.jobs.kinds import FINISH, PLAN
from knowq.jobs.steps import Parts, Plan, Step, Steps
from knowq.research.cache import FetchCache
from knowq.research.candidates import read_candidates
from knowq.research.formats import write_json
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.scratch import Scratch
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically


def plan(step: Step, arguments: CurateArguments) -> Plan[Dispatch, Assignment]:
    project = ResearchProject(arguments.project_path, step.confine)
    prepared = prepare(arguments, step.settings, step.confine)
    # What would fail every curator, or the merge, fails here, and costs no query.
    cache = FetchCache(KnowledgeBase(arguments.knowledge_root, step.confine))
    for folder in filter(None, map(folder_of, prepared.folders)):
        step.require_visible(folder)
    if step.is_embedded and prepared.assignments[-1].is_for_web:  # Its workers are all alike.
        web_access(step, prepared.assignments[-1])
    if not arguments.fresh:
        read_candidates(project)
    prepared.warnings.extend(keep_out_of_git(step, arguments, prepared.folders))
    _write_envelopes(step, project, prepared)
    if arguments.fresh:
        Scratch(project, step.lease.job).watch_merges()
    parts, steps = {}, defaultdict(list)
    for task in prepared.assignments:
        question = task.brief.question.id
        name = f"question:{question}" if question in (PLAN, FINISH) else question
        name += ":web" if name in parts else ""  # Its folders have a curator of their own.
        parts[name] = task
        steps[question].append(name)
    if web := [name for name, task in parts.items() if task.is_for_web]:
        PageStore(step.store.redis, arguments.knowledge_root, step.lease.job).announce(cache)
    dispatch = Dispatch(
        started=prepared.started,
        topic=prepared.plan.topic,
        knowledge_slug=prepared.binding.knowledge_slug or arguments.knowledge_root.name,
        folders=prepared.folders,
        market=prepared.market.market,
        defaults=prepared.binding.curator_defaults,
        briefs=[parts[names[0]].brief for names in steps.values()],
        steps=steps,
        web_steps=web,
        sets_aside=arguments.fresh and project.candidates.exists(),
        warnings=prepared.warnings,
    )
    return Plan(dispatch, parts, remote=web)


def _write_envelopes(step: Step, project: ResearchProject, prepared: Preparation) -> None:
    """For the pipeline's other tools; the curators get their own copies. No fsync is needed."""
    with locked(project.lock):
        step.check_lease()
        try:
            write_atomically(project.market_config, prepared.market.envelope, durable=False)
        except OSError as error:
            raise KnowqError(
                f"Market config resolved but could not be written to {project.market_config} "
                f"({error.strerror}).",
                "Check the folder's permissions and the free disk space.",
            ) from None
        try:
            envelope = prepared.coverage.envelope(prepared.wiki_root, prepared.started)
            write_json(project.coverage, envelope, durable=False)
        except (OSError, KnowqError) as error:
            prepared.warnings.append(f"wiki-coverage.json was not written: {error}")


STEPS = Steps(
    arguments=CurateArguments,
    shared=Dispatch,
    plan=plan,
    parts=Parts(Assignment, CuratorOutcome, run_curator),
    finish=finish,
)
