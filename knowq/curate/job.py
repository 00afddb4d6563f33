"""The curate job: plan once, one curator for each sub-question, then the merge."""

from knowq.curate.curator import CuratorOutcome, run_curator
from knowq.curate.fetch.guard import AddressGuard
from knowq.curate.finish import Dispatch, finish, keep_out_of_git
from knowq.curate.messages import CurateArguments
from knowq.curate.preparation import Assignment, Preparation, prepare
from knowq.curate.providers.catalog import folder_of, require_configured
from knowq.jobs.kinds import FINISH, PLAN
from knowq.jobs.steps import Parts, Plan, Step, Steps
from knowq.research.candidates import read_candidates
from knowq.research.formats import write_json
from knowq.research.layout import KnowledgeBase, ResearchProject
from knowq.research.scratch import Scratch
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically


def plan(step: Step, arguments: CurateArguments) -> Plan[Dispatch, Assignment]:
    project = ResearchProject(arguments.project_path, step.confine)
    prepared = prepare(arguments, step.settings, step.confine, step.missing_accounts)
    _check_before_searching(step, arguments, prepared)
    prepared.warnings.extend(keep_out_of_git(step, arguments, prepared.providers))
    _write_envelopes(step, project, prepared)
    if arguments.fresh:
        Scratch(project, step.lease.job).watch_merges()
    parts = {_step_name(each.question.id): each for each in prepared.assignments}
    dispatch = Dispatch(
        started=prepared.started,
        topic=prepared.plan.topic,
        knowledge_slug=prepared.binding.knowledge_slug or arguments.knowledge_root.name,
        providers=prepared.providers,
        questions={name: each.question.id for name, each in parts.items()},
        verdicts={each.sq_id: each.coverage_verdict for each in prepared.coverage.sub_questions},
        sets_aside=arguments.fresh and project.candidates.exists(),
        warnings=prepared.warnings,
    )
    return Plan(dispatch, parts)


def _check_before_searching(step: Step, arguments: CurateArguments, prepared: Preparation) -> None:
    """What would fail every curator, or the merge, fails here once and costs no query."""
    require_configured(prepared.providers, step.settings, step.missing_accounts)
    AddressGuard(step.settings.fetch_allow_networks)
    step.confine(KnowledgeBase(arguments.knowledge_root).fetch_cache)
    for folder in filter(None, map(folder_of, prepared.providers)):
        step.require_visible(folder)
    if not arguments.fresh:
        read_candidates(ResearchProject(arguments.project_path, step.confine))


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


def _step_name(question_id: str) -> str:
    return f"question:{question_id}" if question_id in (PLAN, FINISH) else question_id


STEPS = Steps(
    arguments=CurateArguments,
    shared=Dispatch,
    plan=plan,
    parts=Parts(Assignment, CuratorOutcome, run_curator),
    finish=finish,
)
