"""A supervised process: it comes back when it dies, and it dies with its supervisor."""

import ctypes
import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
# A whole plan's curators run in one wave. Captures and digests have a pool of their own,
# so that no number of curates can delay them.
_POOLS = ((("capture", "digest"), 3), (("curate",), 8))
_PR_SET_PDEATHSIG = 1
_STABLE_SECONDS = 10.0  # A child that lived this long was not crashing at start-up.
_REFUSALS = 3
_LONGEST_PAUSE_SECONDS = 4.0


@dataclass
class Child:
    name: str
    command: Sequence[str]
    output: int | None = None
    """A descriptor for its stdout and stderr; None shares the supervisor's."""
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _started: float = field(default=0, init=False)
    _start_at: float = field(default=0, init=False)
    _quick_deaths: int = field(default=0, init=False)
    _refusals: int = field(default=0, init=False)

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process and self.process.poll() is None else None

    @property
    def refuses_to_start(self) -> bool:
        """Whether it keeps ending with an error of its own, rather than by a signal."""
        return self._refusals >= _REFUSALS and self.pid is None

    def keep_running(self) -> bool:
        """Start the process if it is due. Returns whether it did."""
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            log.warning("%s ended with status %s", self.name, self.process.returncode)
            was_quick = now - self._started < _STABLE_SECONDS
            self._quick_deaths = self._quick_deaths + 1 if was_quick else 0
            self._refusals = self._refusals + 1 if was_quick and self.process.returncode > 0 else 0
            self._start_at = now + min(0.25 * self._quick_deaths, _LONGEST_PAUSE_SECONDS)
            self.process = None
        if self.process or now < self._start_at:
            return False
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            preexec_fn=_dying_with_parent(),
        )
        self._started = now
        log.info("started %s as pid %d", self.name, self.process.pid)
        return True


class StopSignal:
    """Set once the supervisor is asked to end."""

    def __init__(self) -> None:
        self.received = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self.set)

    def set(self, *_: object) -> None:
        self.received = True


def worker_children(
    queues: Sequence[str], slots: int | None, *flags: str, output: int | None = None
) -> list[Child]:
    children = []
    for pool, default_slots in _POOLS:
        if served := [queue for queue in pool if queue in queues]:
            # -P: a project's own `workers` folder must not shadow ours.
            command = [sys.executable, "-P", "-m", "workers.worker", *served, *flags]
            command += ["--slots", str(slots or default_slots)]
            children.append(Child("+".join(served), command, output))
    return children


def stop_all(children: Sequence[Child], grace: float) -> None:
    """Ask the children to end, and kill those that are left after `grace` seconds."""
    running = [child.process for child in children if child.process]
    for process in running:
        process.terminate()
    deadline = time.monotonic() + grace
    for process in running:
        with suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
        process.kill()
        process.wait()


def _dying_with_parent() -> Callable[[], None] | None:
    """Linux ends a killed supervisor's children. Elsewhere, the next supervisor does."""
    if sys.platform != "linux":
        return None
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()

    def arrange() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)

    return arrange
