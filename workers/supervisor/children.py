"""Supervised processes. Each comes back when it dies, or when it has work, and dies with us."""

import ctypes
import json
import logging
import logging.handlers
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from knowq.jobs import keys, kinds
from knowq.jobs.embedded import Stack, module_command
from knowq.system.home import log_file
from knowq.text.credentials import redact

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1
_STABLE_SECONDS = 10.0  # A child that lived this long was not crashing at start-up.
_REFUSALS = 3
_LONGEST_PAUSE_SECONDS = 4.0
_LOG_BYTES = 5 * 1024 * 1024
_LOG_BACKUPS = 3
_REDIS_PREFIX = re.compile(r"^\d+:\w .{20,30}? [#*] ")

_MODEL_IDLE_SECONDS = 180.0


def stack_log() -> logging.Handler:
    return logging.handlers.RotatingFileHandler(
        log_file("stack"), maxBytes=_LOG_BYTES, backupCount=_LOG_BACKUPS, encoding="utf-8"
    )


class Relay:
    """One child's stdout and stderr, passed on so that one process alone rotates the log."""

    def __init__(self, handler: logging.Handler) -> None:
        self._handler = handler
        self.outlet, self.inlet = os.pipe()
        os.set_blocking(self.outlet, False)
        self._unfinished = b""
        self._last_words = ""

    def take_last_words(self) -> str:
        """Its last critical log record or plain line, such as the end of a traceback."""
        self.drain()
        said, self._last_words = self._last_words, ""
        return _REDIS_PREFIX.sub("", said).rstrip(". ")

    def drain(self) -> None:
        with suppress(BlockingIOError):
            read = self._unfinished + os.read(self.outlet, 1 << 16)
            *lines, self._unfinished = read.split(b"\n")
            for line in filter(None, lines):
                text = line.decode(errors="replace")
                record = logging.LogRecord("stack.output", logging.INFO, "", 0, text, None, None)
                record.preformatted = is_record = text.startswith('{"time"')
                if not is_record and "Exiting" not in text:  # Redis gives its cause before that.
                    self._last_words = text
                elif '"level": "critical"' in text:
                    with suppress(ValueError):  # Another process may have written into the line.
                        self._last_words = json.loads(text)["message"]
                self._handler.handle(record)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    output: Relay | None = None
    """None shares the supervisor's stdout and stderr."""
    on_demand: bool = False
    """Whether it is started only when it is wanted, and ends by itself."""
    queues: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()
    """Open files that it inherits."""
    _is_wanted: bool = field(default=False, init=False)
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    _started: float = field(default=0, init=False)
    _ended: float = field(default=0, init=False)
    _last_error: str = field(default="", init=False)
    _start_at: float = field(default=0, init=False)
    _quick_deaths: int = field(default=0, init=False)
    _refusals: int = field(default=0, init=False)

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process and self.process.poll() is None else None

    @property
    def refusal(self) -> str | None:
        """Why it keeps ending as it starts, if it does, other than by being killed."""
        return self._last_error if self._refusals >= _REFUSALS and not self.pid else None

    @property
    def recent_error(self) -> str:
        return self._last_error if time.monotonic() - self._ended < _STABLE_SECONDS else ""

    @property
    def is_away(self) -> bool:
        """Whether it neither runs nor is about to."""
        return self.on_demand and not (self._is_wanted or self.process)

    def want(self) -> None:
        self._is_wanted = not self.process

    def keep_running(self) -> bool:
        """Start the process if it is due. Returns whether it did."""
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            self._note_end(self.process.returncode, now)
            self.process = None
        if self.process or self.is_away or now < self._start_at:
            return False
        output = self.output.inlet if self.output else None
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=self.descriptors,
            preexec_fn=_dying_with_parent(),
        )
        self._started, self._is_wanted = now, False
        log.info("started %s as pid %d", self.name, self.process.pid)
        return True

    def _note_end(self, status: int, now: float) -> None:
        level = logging.INFO if self.on_demand and status == 0 else logging.WARNING
        log.log(level, "%s ended with status %s", self.name, status)
        was_quick = now - self._started < _STABLE_SECONDS
        is_error = status not in (0, -signal.SIGKILL, -signal.SIGTERM)
        said = redact(self.output.take_last_words()) if self.output else ""
        why = signal.strsignal(-status) if status < 0 else said
        self._ended, self._last_error = now, (why or f"status {status}") if is_error else ""
        self._quick_deaths = self._quick_deaths + 1 if was_quick else 0
        self._refusals = self._refusals + 1 if was_quick and is_error else 0
        self._start_at = now + min(0.25 * self._quick_deaths, _LONGEST_PAUSE_SECONDS)


class StopSignal:
    """Set once the supervisor is asked to end."""

    def __init__(self) -> None:
        self.received = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self.set)

    def set(self, *_: object) -> None:
        self.received = True


def worker_children(
    queues: Sequence[str], slots: int | None, embedded_log: logging.Handler | None = None
) -> list[Child]:
    """A worker for each pool that serves any of `queues`, or for every pool if none is named.

    A pool that may wait for work does, unless one of its queues is named.
    """
    by_pool: dict[kinds.Pool, list[str]] = {}
    for queue in kinds.covered_by(queues or kinds.queues()):
        by_pool.setdefault(queue.pool, []).append(queue.name)
    named = {q.name for q in kinds.covered_by({*queues} - kinds.queues().keys())} | {*queues}
    waiting = {
        pool: tuple(served)
        for pool, served in by_pool.items()
        if pool.on_demand and set(served).isdisjoint(named)
    }
    flags = [f"--standby={name}" for served in waiting.values() for name in served]
    flags += ["--embedded"] if embedded_log else []
    children = []
    for pool, served in by_pool.items():
        command = [*module_command("workers.worker"), *served, *flags]
        command += [f"--slots={slots or pool.slots}", f"--niceness={pool.niceness}"]
        command += ["--on-demand"] if pool in waiting else []
        output = Relay(embedded_log) if embedded_log else None
        children.append(Child("+".join(served), command, output, pool in waiting, tuple(served)))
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


class Demand:
    def __init__(self, workers: Sequence[Child], any_exists: Callable[..., bool]) -> None:
        """`any_exists` says whether Redis has one of some keys, and False if it does not answer."""
        self._workers = workers
        self._any_exists = any_exists
        self.last_busy = self._last_look = time.monotonic()

    def has_open_jobs(self) -> bool:
        return self._any_exists(keys.OPEN_JOBS)

    def expect(self, queues: Collection[str]) -> None:
        """Work is on its way, so their pools can load meanwhile."""
        for worker in self._workers:
            if set(worker.queues).intersection(queues):
                worker.want()

    def follow(self) -> None:
        if (now := time.monotonic()) - self._last_look < TICK_SECONDS:
            return
        self._last_look = now
        if self.has_open_jobs():
            self.last_busy = now
            for worker in self._workers:
                if worker.is_away and self._any_exists(*worker.queues):
                    worker.want()


class WarmModel:
    """The socket on which queries reach the model, whose process runs only while it is asked."""

    def __init__(self, stack: Stack, log: logging.Handler, idle_seconds: float | None) -> None:
        """It is let go in time for the stack's own `idle_seconds`, if those are fewer."""
        self._path = stack.model_socket
        self._listener = socket.socket(socket.AF_UNIX)
        idle = min(_MODEL_IDLE_SECONDS, (idle_seconds or _MODEL_IDLE_SECONDS * 2) / 2)
        command = [*module_command("workers.model"), str(self._listener.fileno()), str(idle)]
        descriptors = (self._listener.fileno(),)
        self.child = Child("model", command, Relay(log), on_demand=True, descriptors=descriptors)

    def listen(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.bind(str(self._path))
        self._listener.listen(128)

    @property
    def watched(self) -> list[int]:
        """What to wait on for a query that has nobody to answer it."""
        return [self._listener.fileno()] if self.child.is_away else []

    def follow_demand(self, ready: list[int]) -> None:
        if self._listener.fileno() in ready:
            self.child.want()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.close()
