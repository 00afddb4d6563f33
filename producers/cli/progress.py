"""Show how a job is going, on stderr: a live bar on a terminal, nothing in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from knowq.client.runner import Observer
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    import rich.progress

    from knowq.jobs.kinds import Kind
    from knowq.jobs.record import Progress

_SHOW_AFTER_SECONDS = 0.2  # Quick jobs end without a flicker, or the cost of loading Rich.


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

    def progress(self, kind: "Kind", progress: "Progress") -> None:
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


def _stage(kind: "Kind", progress: "Progress") -> str:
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
