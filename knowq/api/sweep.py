"""`knowq run`: ask each kind of job what is due in a project, and see it through."""

import time
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pydantic import Field, SerializeAsAny

from knowq.capture.messages import FlushResult
from knowq.curate.messages import CurateResult, WebPlan
from knowq.digest.messages import DigestResult
from knowq.jobs import kinds
from knowq.jobs.messages import JobRequest, JobResult, Message, RunOptions
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import JobFailed, KnowqError

if TYPE_CHECKING:
    from knowq.client.jobs import JobClient


class RunResult(Message):
    project: Path
    flush: FlushResult = FlushResult()
    digest: DigestResult = DigestResult()
    curate: list[CurateResult] = []
    web_plans: list[WebPlan] = []
    """Plans that wait for `--web`."""
    errors: list[str] = []
    """Jobs that could not run. One does not keep the others from running."""
    job_ids: list[str] = []
    results: list[tuple[str, SerializeAsAny[JobResult]]] = Field([], exclude=True)
    """Each job's kind and result, also of the kinds that have no field above."""

    @property
    def needs_attention(self) -> bool:
        return bool(self.errors) or any(result.needs_attention for _, result in self.results)


class Sweep:
    def __init__(self, project: Project, settings: Settings, options: RunOptions) -> None:
        """Besides requests, a kind may give the error that keeps a job from being one."""
        due: list[Any] = [
            found
            for kind in kinds.registered().values()
            if kind.waiting
            for found in resolve_name(kind.waiting)(project, settings, options)
        ]
        self._requests = [each for each in due if isinstance(each, JobRequest)]
        self._result = RunResult(
            project=project.root,
            web_plans=[each for each in due if isinstance(each, WebPlan)],
            errors=[str(each) for each in due if isinstance(each, KnowqError)],
        )

    def see_through(
        self, connect: Callable[[], "JobClient"], *, no_wait: bool, timeout: float | None
    ) -> RunResult:
        result = self._result
        if not self._requests:
            return result
        client = connect()
        result.job_ids.extend(map(client.submit, self._requests))
        if no_wait:
            return result
        began = time.monotonic()
        for request, job_id in zip(self._requests, result.job_ids, strict=True):
            left = None if timeout is None else timeout - (time.monotonic() - began)
            try:
                ended = client.wait(job_id, resolve_name(kinds.named(request.kind).result), left)
                result.results.append((request.kind, ended))
            except JobFailed as error:
                result.errors.append(str(error))
        by_kind = dict(result.results)
        return result.model_copy(
            update={
                "flush": by_kind.get("capture", result.flush),
                "digest": by_kind.get("digest", result.digest),
                "curate": [each for kind, each in result.results if kind == "curate"],
            }
        )
