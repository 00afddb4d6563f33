"""`knowq run`: find everything that waits in a project, and see it through."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from knowq.capture.intake import flush_request
from knowq.capture.messages import FlushResult
from knowq.capture.queue.status import has_waiting_blocks
from knowq.curate.intake import waiting_plans
from knowq.curate.messages import CurateResult
from knowq.digest.intake import digest_request
from knowq.digest.messages import DigestResult
from knowq.digest.status import buffer_status
from knowq.jobs.messages import JobRequest, JobResult, Message
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import JobFailed, KnowqError

Result = TypeVar("Result", bound=JobResult)


class WebPlan(Message):
    project_path: Path
    sub_question_ids: tuple[str, ...]


class RunResult(Message):
    project: Path
    flush: FlushResult = FlushResult()
    digest: DigestResult = DigestResult()
    curate: list[CurateResult] = []
    web_plans: list[WebPlan] = []
    """Plans that wait for `--web`."""
    errors: list[str] = []
    """Jobs that could not run. One does not keep the others from running."""

    @property
    def needs_attention(self) -> bool:
        results = (self.flush, self.digest, *self.curate)
        return bool(self.errors) or any(result.needs_attention for result in results)


class Waiter(Protocol):
    def __call__(self, job_id: str, result: type[Result]) -> Result: ...


class Sweep:
    def __init__(
        self, project: Project, settings: Settings, *, web: bool, search: Sequence[str] = ()
    ) -> None:
        self.result = RunResult(project=project.root)
        self.jobs: list[tuple[str, str]] = []
        """Each submitted job's kind and id."""
        self._requests: list[JobRequest] = []
        if has_waiting_blocks(project):
            self._requests.append(flush_request(project))
        if _has_notes(project):
            self._requests.append(digest_request(project, settings))
        for plan in waiting_plans(project, settings, search):
            if plan.request is None:
                self.result.errors.append(plan.problem or "")
            elif plan.searches_web and not web:
                listed = WebPlan(
                    project_path=plan.project_path, sub_question_ids=plan.sub_question_ids
                )
                self.result.web_plans.append(listed)
            else:
                self._requests.append(plan.request)

    def submit(self, submit: Callable[[JobRequest], str]) -> None:
        self.jobs = [(request.kind, submit(request)) for request in self._requests]

    def collect(self, wait: Waiter) -> RunResult:
        results: dict[str, Any] = {}
        for kind, job_id in self.jobs:
            try:
                if kind == "capture":
                    results["flush"] = wait(job_id, FlushResult)
                elif kind == "digest":
                    results["digest"] = wait(job_id, DigestResult)
                else:
                    self.result.curate.append(wait(job_id, CurateResult))
            except JobFailed as error:
                self.result.errors.append(str(error))
        return self.result.model_copy(update=results)


def _has_notes(project: Project) -> bool:
    with suppress(KnowqError, OSError):  # The digest will say what is wrong with the buffer.
        buffer = buffer_status(project)
        return bool(buffer.entries or buffer.held or buffer.locked)
    return True
