"""Catch a real process in the middle of a step, so that a fault is sure to strike work."""

import random
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

from benchmarks.campaign.system import System
from tests.support.cli import Knowq

Value = TypeVar("Value")

_WAIT_SECONDS = 2


class Missed(Exception):
    """There was no work to strike. That does not count as a fault."""


class Caught(NamedTuple):
    process: psutil.Process
    worker: psutil.Process
    supervisor: psutil.Process


class Catcher:
    def __init__(self, system: System, knowq: Knowq, rng: random.Random) -> None:
        self._system, self._knowq, self._rng = system, knowq, rng
        self._arming = threading.Lock()

    @contextmanager
    def at(self, points: Sequence[str]) -> Iterator[Caught]:
        """A pool process, stopped at one of these points until the block ends.

        They are armed one by one, or a step's first point would hide its later ones.
        """
        armed: list[Path] = []
        for point in self._rng.sample(points, len(points)):
            with self._arming:
                armed.append(self._knowq.arm(point, signal.SIGSTOP).path)
            with suppress(Missed):
                soon(lambda: not all(map(Path.exists, armed)), _WAIT_SECONDS / len(points))
                break
        taken = [path for path in armed if not _disarm(path)]
        stopped = [process for path in taken if (process := _stopped_by(path))]
        try:
            resume(stopped[1:])
            yield self._with_its_parents(stopped[0] if stopped else None)
        finally:
            resume(stopped[:1])

    def _with_its_parents(self, process: psutil.Process | None) -> Caught:
        """An orphan's parent is not ours, so nothing is returned that the supervisor lacks."""
        supervisor = self._system.supervisor()
        parents = process.parents() if process else []
        if supervisor not in parents[1:]:
            raise Missed
        return Caught(process, parents[0], supervisor)


def soon(condition: Callable[[], Value], seconds: float = _WAIT_SECONDS) -> Value:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Missed
        time.sleep(0.01)
    return value


@contextmanager
def frozen(processes: Sequence[psutil.Process]) -> Iterator[None]:
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        resume(processes)


def resume(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def _disarm(path: Path) -> bool:
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True


def _stopped_by(armed: Path) -> psutil.Process | None:
    """None if another fault has killed it, or kept it from writing down that it stops."""
    hit = Path(f"{armed}.hit")
    with suppress(Missed, psutil.NoSuchProcess):
        soon(hit.exists, 20)
        process = psutil.Process(int(hit.read_text()))
        hit.unlink()
        soon(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE), 20)
        return process
    return None
