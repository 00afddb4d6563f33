"""The faults. Most first catch a real process at a named point in a step, then strike."""

import os
import random
import resource
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import psutil
from redis import Redis, RedisError

from tests.support.cli import Knowq
from tests.support.knowz import KnowzServer, Mishap

_POINTS = (
    *("capture.plan.claimed", "capture.keyed", "capture.plan.recorded", "capture.claimed"),
    *("capture.sent", "capture.answered", "capture.confirmed", "capture.apply.recorded"),
    *("capture.cleanup", "outbox.retired", "outbox.replaced"),
    *("digest.drafted", "digest.written", "digest.cleared", "digest.staged"),
    *("curate.curator.searched", "curate.page.cached", "curate.batch.written"),
    *("curate.curator.recorded", "curate.merged", "curate.metrics.written"),
)
_CATCH_SECONDS = 3.0
_WRITE_TOOLS = ("create_knowledge", "create_knowledge", "amend_knowledge", "update_knowledge")


class System(Protocol):
    """What is under test: knowq, or the baseline."""

    redis: Redis
    queues: tuple[str, ...]

    def kill_redis(self) -> None: ...
    def kill_waiting_command(self) -> bool: ...


class _Missed(Exception):
    """No step was there to hit."""


class Injector:
    def __init__(self, system: System, knowq: Knowq, server: KnowzServer, seed: int) -> None:
        self._system = system
        self._knowq = knowq
        self._server = server
        self._rng = random.Random(seed)
        self._lease = float(knowq.env["KNOWQ_LEASE_SECONDS"])
        self.faults: dict[str, Callable[[], None]] = {
            "kill a pool child": lambda: self._kill(generations_up=0),
            "kill a worker": lambda: self._kill(generations_up=1),
            "kill the supervisor": lambda: self._kill(generations_up=2),
            "kill Redis": lambda: self._mid_step(system.kill_redis),
            "kill a waiting command": self._kill_command,
            "freeze a worker past its lease": self._freeze,
            "drop messages": lambda: self._tamper(lambda queue, _: system.redis.delete(queue)),
            "duplicate messages": lambda: self._tamper(
                lambda queue, all_: system.redis.lpush(queue, *all_)
            ),
            "vault throttles": lambda: self._mishap(
                Mishap(reply={"error": "API returned 429", "retryAfterSeconds": 1})
            ),
            "vault fails": lambda: self._mishap(Mishap(reply={"error": "API returned 500"})),
            "vault applies and drops the reply": lambda: self._mishap(
                Mishap(applied=True, drop=True)
            ),
            "full disk": self._fill_disk,
            "wipe Redis": lambda: self._mid_step(system.redis.flushall),
        }

    def inject(self, name: str) -> None:
        while True:
            with suppress(_Missed, psutil.NoSuchProcess, ProcessLookupError, RedisError):
                return self.faults[name]()

    @contextmanager
    def _caught(self, points: Sequence[str] = _POINTS) -> Iterator[psutil.Process]:
        """A pool child, frozen at one of a few random points until the block ends."""
        armed = [self._knowq.arm(point, signal.SIGSTOP) for point in self._rng.sample(points, 3)]
        deadline = time.monotonic() + _CATCH_SECONDS
        while all(each.path.exists() for each in armed) and time.monotonic() < deadline:
            time.sleep(0.005)
        caught = [_stopped(each.wait()) for each in armed if not _disarm(each.path)]
        try:
            if not (caught and caught[0]):
                raise _Missed
            yield caught[0]
        finally:
            _signal_all([each for each in caught if each], signal.SIGCONT)

    def _mid_step(self, strike: Callable[[], object]) -> None:
        with self._caught():
            strike()

    def _kill(self, generations_up: int) -> None:
        with self._caught() as child:
            victim = [child, *child.parents()][generations_up]
            if self._rng.random() < 0.3:  # Some kills land between the named points.
                child.resume()
                time.sleep(self._rng.uniform(0, 0.01))
            victim.kill()

    def _kill_command(self) -> None:
        with self._caught([point for point in _POINTS if point.startswith("curate")]):
            if not self._system.kill_waiting_command():
                raise _Missed

    def _freeze(self) -> None:
        with self._caught() as child:
            worker = child.parent()
            frozen = [worker, *worker.children()] if self._rng.random() < 0.5 else []
            _signal_all(frozen, signal.SIGSTOP)
            time.sleep(self._lease + 2)
            _signal_all(frozen, signal.SIGCONT)

    def _tamper(self, change: Callable[[str, list[str]], object]) -> None:
        """Stop a worker from fetching, until messages wait that can be tampered with."""
        with self._caught() as child:
            worker = child.parent()
            worker.suspend()
        try:
            deadline = time.monotonic() + _CATCH_SECONDS
            while time.monotonic() < deadline:
                for queue in self._system.queues:
                    if waiting := self._system.redis.lrange(queue, 0, -1):
                        change(queue, waiting)
                        return
                time.sleep(0.01)
            raise _Missed
        finally:
            worker.resume()

    def _mishap(self, mishap: Mishap) -> None:
        self._server.next_call(self._rng.choice(_WRITE_TOOLS), mishap)

    def _fill_disk(self) -> None:
        """A limit on file size fails and cuts short writes as a full disk does, without root."""
        with self._caught() as child:
            pool = child.parent().children()
            _limit_file_size(pool, self._rng.choice([0, 100, 5000]))
        time.sleep(1)
        _limit_file_size(pool, resource.RLIM_INFINITY)


def _disarm(path: Path) -> bool:
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True


def _stopped(pid: int) -> psutil.Process | None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            time.sleep(0.001)
        return process
    return None


def _signal_all(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process.pid, number)


def _limit_file_size(processes: list[psutil.Process], size: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
