"""Show how a job is going, on stderr: a live bar on a terminal, nothing in a pipe."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from knowq.client.waiting import Observer
from knowq.jobs.record import Progress

if TYPE_CHECKING:
    import rich.progress

_SHOW_AFTER_SECONDS = 0.2  # Quick jobs end without a flicker, or the cost of loading Rich.
_PARTS = {"capture": "batches", "curate": "curators"}


class _Display(Observer):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._began = time.monotonic()
        self.bar: rich.progress.Progress | None = None

    def notice(self, text: str) -> None:
        self._say(text)

    def progress(self, kind: str, job_id: str, progress: Progress) -> None:
        if not sys.stderr.isatty() and self.bar is None:
            return
        if time.monotonic() - self._began < _SHOW_AFTER_SECONDS:
            return
        self.bar = self.bar or _start_bar()
        self.bar.update(
            self.bar.task_ids[0],
            description=f"{kind}: {_stage(kind, progress)}",
            total=progress.parts + 1 if progress.parts else None,
            completed=progress.parts_done,
        )


@contextmanager
def showing_progress(say: Callable[[str], None]) -> Iterator[Observer]:
    display = _Display(say)
    try:
        yield display
    finally:
        if display.bar:
            display.bar.stop()


def _stage(kind: str, progress: Progress) -> str:
    if not progress.started:
        return "waiting for a worker"
    if progress.parts is None:
        return "planning"
    if progress.parts_done < progress.parts:
        return f"{progress.parts_done} of {progress.parts} {_PARTS[kind]} done"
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
