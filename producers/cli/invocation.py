"""One run of one command: its project, its connection to the jobs, and its output."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar

from pydantic_core import to_jsonable_python

from knowq.jobs.messages import JobRequest, JobResult
from knowq.project.root import Project
from knowq.project.settings import Settings, load_settings
from knowq.system.errors import KnowqError, explained
from knowq.text.decoding import printable
from producers import reports

if TYPE_CHECKING:
    from knowq.client.jobs import JobClient

Result = TypeVar("Result", bound=JobResult)

NEEDS_ATTENTION = 3


class Interrupted(KnowqError):
    """Ctrl-C ended the waiting, not the job."""


class Invocation:
    def __init__(self, directory: Path | None, as_json: bool) -> None:
        self.directory = directory
        self.as_json = as_json
        self.exit_status = 0

    @cached_property
    def project(self) -> Project:
        return Project.at(self.directory) if self.directory else Project.find()

    @property
    def here(self) -> Path:
        """Where relative paths count from."""
        return self.project.root if self.directory else Path.cwd()

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.project.root)

    @cached_property
    def client(self) -> "JobClient":
        from knowq.client.jobs import JobClient  # Commands that need no Redis skip its import.

        return JobClient(self.project.root, self.settings)

    # Output. Users' text goes through here, so that it cannot steer the terminal.

    def emit(self, value: object, lines: Iterable[str], *, needs_attention: bool = False) -> None:
        """Print the command's result: `value` under `--json`, else `lines`."""
        if self.as_json:
            _write(sys.stdout, _as_json(value))
        else:
            for line in lines:
                _write(sys.stdout, printable(line))
        if needs_attention:
            self.exit_status = NEEDS_ATTENTION

    def notice(self, text: str) -> None:
        _write(sys.stderr, printable(text))

    def fail(self, error: KnowqError, status: int) -> None:
        self.notice(f"knowq: {error.cause}\n{error.fix}".strip())
        self.emit({"error": error.cause, "fix": error.fix}, [])
        self.exit_status = status

    # Jobs

    def run_job(self, request: JobRequest, *, no_wait: bool = False) -> None:
        """Submit a job, then print its id or, once it has ended, its report."""
        job_id = self.client.submit(request)
        if no_wait:
            self.emit_submitted(job_id)
        else:
            self.report_job(job_id, request.kind)

    def emit_submitted(self, *job_ids: str) -> None:
        value: dict[str, object] = {"job_id": job_ids[0] if job_ids else None}
        if len(job_ids) != 1:
            value["job_ids"] = job_ids
        self.emit(value, [_as_json(value, indent=None)])

    def report_job(self, job_id: str, kind: str) -> None:
        report = reports.for_kind(kind)
        result = self.wait(job_id, report.result)
        self.emit(result, report.describe(result), needs_attention=result.needs_attention)

    def wait(self, job_id: str, result: type[Result]) -> Result:
        from producers.cli.progress import showing_progress

        try:
            with showing_progress(self.notice) as observer:
                return self.client.wait(job_id, result, observer)
        except KeyboardInterrupt:
            raise Interrupted(
                f"Stopped waiting; job {job_id} goes on.",
                f"Resume with `knowq jobs wait {job_id}`.",
            ) from None

    @contextmanager
    def adding_to_errors(self, remark: str) -> Iterator[None]:
        """If the block fails, add to the error that the user's text is safe, and where."""
        try:
            yield
        except BrokenPipeError:
            raise  # The reader, such as `head`, has seen enough.
        except (KnowqError, OSError) as failure:
            error = explained(failure)
            error.fix = f"{error.fix}\n{remark}".strip()
            raise error from None


def _as_json(value: object, indent: int | None = 2) -> str:
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(value, default=to_jsonable_python, indent=indent, ensure_ascii=not is_utf8)
    return re.sub("[\x7f-\x9f\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _write(stream: TextIO, line: str) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
