"""The curate job: plan once, one curator for each sub-question, then the merge."""

from knowq.curate.curator import CuratorOutcome, run_curator, web_access
from knowq.curate.fetch.pages import PageStore
from knowq.curate.finish import finish, keep_out_of_git
from knowq.curate.messages import CurateArguments
from knowq.curate.preparation import Assignment, Dispatch, prepare
from knowq.curate.providers.catalog import folder_of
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
    dispatch, parts, market_config, coverage = prepare(arguments, step.settings, step.confine)
    # What would fail every curator, or the merge, fails here, and costs no query.
    cache = FetchCache(KnowledgeBase(arguments.knowledge_root, step.confine))
    for folder in filter(None, map(folder_of, dispatch.folders)):
        step.require_visible(folder)
    if step.is_embedded and dispatch.web_steps:  # Its workers are all alike.
        web_access(step, parts[dispatch.web_steps[0]])
    if not arguments.fresh:
        read_candidates(project)
    dispatch.warnings.extend(keep_out_of_git(step, arguments, dispatch.folders))
    with locked(project.lock):
        step.check_lease()
        try:
            write_atomically(project.market_config, market_config, durable=False)
        except OSError as error:
            raise KnowqError(
                f"Market config resolved but could not be written to {project.market_config} "
                f"({error.strerror}).",
                "Check the folder's permissions and the free disk space.",
            ) from None
        try:
            write_json(project.coverage, coverage, durable=False)
        except (OSError, KnowqError) as error:
            dispatch.warnings.append(f"wiki-coverage.json was not written: {error}")
        if arguments.fresh:
            Scratch(project, step.lease.job).watch_merges()
    if dispatch.web_steps:
        PageStore(step.store.redis, arguments.knowledge_root, step.lease.job).announce(cache)
    return Plan(dispatch, parts, remote=dispatch.web_steps)


STEPS = Steps(
    arguments=CurateArguments,
    shared=Dispatch,
    plan=plan,
    parts=Parts(Assignment, CuratorOutcome, run_curator),
    finish=finish,
)
