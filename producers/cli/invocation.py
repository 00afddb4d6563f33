"""One run of one command: its project, its `Knowq`, and its output."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar

from pydantic_core import to_jsonable_python

from knowq.jobs.messages import JobResult
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import printable
from producers.cli.progress import Display

if TYPE_CHECKING:
    from knowq import Knowq

Result = TypeVar("Result", bound=JobResult)

NEEDS_ATTENTION = 3


class Invocation:
    def __init__(self, directory: Path | None, as_json: bool) -> None:
        self.directory = directory
        self.as_json = as_json
        self.exit_status = 0

    @cached_property
    def project(self) -> Project:
        return Project.at(self.directory) if self.directory else Project.find()

    @cached_property
    def knowq(self) -> "Knowq":
        return self.knowq_at(self.directory)

    def knowq_at(self, directory: Path | None) -> "Knowq":
        from knowq import Knowq

        return Knowq(directory, observer=Display(self.notice))

    def fetch_model(self) -> None:
        """Only for a command that a person typed."""
        from knowq.client.index import fetch_model_unasked

        fetch_model_unasked(self.project, self.notice)

    def fetch_model_after(self, result: JobResult) -> None:
        if result.ended and result.job_id:
            self.fetch_model()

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

    def emit_line(self, value: object, lines: Iterable[str]) -> None:
        """At once and, as JSON, on one line, for a program that waits to read it."""
        for line in [_as_json(value, indent=None)] if self.as_json else lines:
            _write(sys.stdout, printable(line))
        sys.stdout.flush()

    def notice(self, *texts: str) -> None:
        for text in texts:
            _write(sys.stderr, printable(text))

    def fail(self, error: KnowqError, status: int) -> None:
        self.notice(f"knowq: {error.cause}\n{error.fix}".strip())
        self.emit({"error": error.cause, "fix": error.fix, **error.details}, [])
        self.exit_status = status

    def emit_result(
        self,
        result: Result,
        describe: Callable[[Result], Iterable[str]],
        *,
        fetches_model: bool = False,
    ) -> None:
        """A job's result or, if nobody waited for it, its id."""
        if result.ended:
            self.emit(result, describe(result), needs_attention=result.needs_attention)
        else:
            self.emit_submitted(result.job_id or "")
        if fetches_model:
            self.fetch_model_after(result)

    def emit_submitted(self, *job_ids: str) -> None:
        value: dict[str, object] = {"job_id": job_ids[0] if job_ids else None}
        if len(job_ids) != 1:
            value["job_ids"] = job_ids
        self.emit(value, [_as_json(value, indent=None)])


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Put text of unknown width, such as a title, in the last column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _as_json(value: object, indent: int | None = 2) -> str:
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(value, default=to_jsonable_python, indent=indent, ensure_ascii=not is_utf8)
    return re.sub("[\x7f-\x9f\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _write(stream: TextIO, line: str) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
