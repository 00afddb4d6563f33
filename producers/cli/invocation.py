"""One run of one command: its project, its `Knowq`, its output, and a bar while it waits."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, TypeVar

from pydantic_core import to_jsonable_python

from knowq.client.runner import Observer
from knowq.jobs.kinds import Kind
from knowq.jobs.messages import JobResult
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import printable

if TYPE_CHECKING:
    import rich.progress

    from knowq import Knowq
    from knowq.jobs.record import Progress

_SHOW_AFTER_SECONDS = 0.2  # Quick jobs end without a flicker, or the cost of loading Rich.

Result = TypeVar("Result", bound=JobResult)

NEEDS_ATTENTION = 3


class Interrupted(KnowqError):
    """Ctrl-C ended the waiting, not the job."""


class Display(Observer):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._began = 0.0
        self._bar: rich.progress.Progress | None = None

    @contextmanager
    def watching(self, job_id: str) -> Iterator[None]:
        self._began = time.monotonic()
        try:
            yield
        except KeyboardInterrupt:
            raise Interrupted(
                f"Stopped waiting; job {job_id} goes on.",
                f"Resume with `knowq jobs wait {job_id}`.",
            ) from None
        finally:
            if self._bar:
                self._bar.stop()
            self._bar = None

    def notice(self, text: str) -> None:
        self._say(text)

    def progress(self, kind: Kind, progress: "Progress") -> None:
        if not sys.stderr.isatty() and self._bar is None:
            return
        if time.monotonic() - self._began < _SHOW_AFTER_SECONDS:
            return
        self._bar = self._bar or _start_bar()
        self._bar.update(
            self._bar.task_ids[0],
            description=f"{kind.name}: {_stage(kind, progress)}",
            total=progress.parts + 1 if progress.parts else None,
            completed=progress.parts_done,
        )


def _stage(kind: Kind, progress: "Progress") -> str:
    if not progress.started:
        return "waiting for a worker"
    if progress.parts is None:
        return "planning"
    if progress.parts_done < progress.parts:
        return f"{progress.parts_done} of {progress.parts} {kind.parts_noun} done"
    return "finishing"


def _start_bar() -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar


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
