"""`knowq run`: ask each kind of job what is due in a project, and see it through."""

import time
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import Field, SerializeAsAny

from knowq.capture.messages import FlushResult
from knowq.client.runner import Runner
from knowq.curate.messages import CurateResult, WebPlan
from knowq.digest.messages import DigestResult
from knowq.jobs import kinds
from knowq.jobs.messages import JobRequest, JobResult, Message, RunOptions
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import JobFailed, KnowqError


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


def sweep(project: Project, settings: Settings, options: RunOptions, runner: Runner) -> RunResult:
    # Besides requests, a kind may give the error that keeps a job from being one.
    due = [
        found
        for kind in kinds.registered().values()
        if kind.waiting
        for found in resolve_name(kind.waiting)(project, settings, options)
    ]
    requests = [each for each in due if isinstance(each, JobRequest)]
    errors = [str(each) for each in due if isinstance(each, KnowqError)]
    job_ids = [runner.client.submit(request) for request in requests]

    results: list[tuple[str, Any]] = []
    began = time.monotonic()
    for request, job_id in () if runner.no_wait else zip(requests, job_ids, strict=True):
        left = None if runner.timeout is None else runner.timeout - (time.monotonic() - began)
        result = resolve_name(kinds.named(request.kind).result)
        try:
            results.append((request.kind, runner.client.wait(job_id, result, left)))
        except JobFailed as error:
            errors.append(str(error))
    return RunResult(
        project=project.root,
        flush=dict(results).get("capture", FlushResult()),
        digest=dict(results).get("digest", DigestResult()),
        curate=[each for kind, each in results if kind == "curate"],
        web_plans=[each for each in due if isinstance(each, WebPlan)],
        errors=errors,
        job_ids=job_ids,
        results=results,
    )
