"""Run a curate, and meanwhile look up what the team already knows about its questions."""

from typing import TYPE_CHECKING

from knowq.client.runner import Runner
from knowq.curate.intake import CurateOptions, curate_arguments, curate_request
from knowq.curate.messages import CurateResult
from knowq.project.root import Project
from knowq.project.settings import Settings

if TYPE_CHECKING:
    from knowq.curate.preparation import Preview


def run_curate(
    project: Project, settings: Settings, options: CurateOptions, dry_run: bool, runner: Runner
) -> "CurateResult | Preview":
    if dry_run:
        from knowq.curate.preparation import preview

        return preview(curate_arguments(project, settings, options), settings)
    request, known = curate_request(project, settings, options), {}
    if runner.no_wait:
        return runner.run(request, CurateResult)

    def look_up() -> None:
        from knowq.agents.known import known_about

        known.update(known_about(project, request))

    job_id = runner.client.submit(request)
    curated = runner.client.wait(job_id, CurateResult, runner.timeout, once_planned=look_up)
    return curated.model_copy(update={"known": known})
