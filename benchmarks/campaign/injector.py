"""The faults. One counts only if it strikes a step, a message or a call that is under way."""

import os
import random
import re
import resource
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from redis import RedisError

from benchmarks.campaign.catching import Catcher, Caught, Missed, frozen, resume, soon
from benchmarks.campaign.system import PATIENCE_SECONDS, System
from tests.support.cli import Knowq
from tests.support.knowz import KnowzServer, Mishap

_POINTS = (
    *("capture.plan.claimed", "capture.keyed", "capture.plan.recorded", "capture.claimed"),
    *("capture.kept", "capture.drafted", "capture.sent", "capture.answered", "capture.confirmed"),
    *("capture.apply.recorded", "capture.cleanup"),
    *("outbox.retired", "outbox.replaced", "outbox.carried"),
    *("digest.drafted", "digest.written", "digest.cleared", "digest.staged", "digest.finished"),
    *("harvest.plan.claimed", "harvest.proposed"),
    *("curate.curator.searched", "curate.page.cached", "curate.batch.written"),
    *("curate.page.sent", "curate.cleared"),
    *("curate.curator.recorded", "curate.merged", "curate.metrics.written", "curate.published"),
)
_INDEX_POINTS = ("index.plan.claimed", "index.embed.claimed", "index.finish.claimed")
_WRITE_TOOLS = ("create_knowledge", "amend_knowledge", "update_knowledge")
_NO_ROOM = re.compile(rb"too large|disk I/O error|or disk is full")
_PAGE = 4096


class Injector:
    """Several threads may inject at once, so that one fault strikes during another."""

    def __init__(self, system: System, knowq: Knowq, server: KnowzServer, seed: int) -> None:
        self._system, self._knowq = system, knowq
        self._mishaps: list[Mishap | None] = []
        server.choose_mishap = self._choose_mishap
        self._rng = random.Random(seed)
        self._catcher = Catcher(system, knowq, self._rng)
        self._holding = threading.Lock()
        self._lease = float(knowq.env["KNOWQ_LEASE_SECONDS"])
        redis, throttled = system.redis, {"error": "API returned 429", "retryAfterSeconds": 1}
        self.faults: dict[str, Callable[[], None]] = {
            "kill a pool process": partial(self._kill, "process"),
            "kill a worker": partial(self._kill, "worker"),
            "kill the supervisor": partial(self._kill, "supervisor"),
            "kill an index job": partial(self._kill, "process", _INDEX_POINTS),
            "kill a waiting command": self._kill_command,
            "kill Redis": partial(self._kill_redis, cut=False),
            "freeze a step past its lease": self._freeze,
            "drop messages": partial(self._tamper, lambda queue, _: redis.delete(queue)),
            "duplicate messages": partial(self._tamper, lambda q, all_: redis.lpush(q, *all_)),
            "vault throttles": partial(self._mishap, reply=throttled),
            "vault fails": partial(self._mishap, reply={"error": "API returned 500"}),
            "vault applies and drops the reply": partial(self._mishap, applied=True, drop=True),
            "fill the disk": self._fill_disk,
            "empty Redis": self._empty_redis,
            "cut Redis's append-only file": partial(self._kill_redis, cut=True),
            "damage an index": self._damage_index,
        }

    def strikes(self, name: str) -> bool:
        with suppress(Missed, psutil.NoSuchProcess, RedisError, FileNotFoundError):
            self.faults[name]()
            return True
        return False

    def _caught(self, points: Sequence[str] = _POINTS) -> AbstractContextManager[Caught]:
        return self._catcher.at(points)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two faults that each hold a whole worker would undo each other."""
        if not self._holding.acquire(blocking=False):
            raise Missed
        try:
            yield
        finally:
            self._holding.release()

    def _kill(self, victim: str, points: Sequence[str] = _POINTS) -> None:
        with self._caught(points) as caught:
            if self._rng.random() < 0.4:  # Some kills land between the named points.
                caught.process.resume()
                time.sleep(self._rng.uniform(0, 0.01))
                caught.process.suspend()
                if not self._system.is_in_a_step(caught.process):
                    raise Missed
            getattr(caught, victim).kill()

    def _kill_command(self) -> None:
        with self._caught():
            self._rng.choice(soon(self._system.waiting_commands)).kill()

    def _kill_redis(self, *, cut: bool) -> None:
        with self._caught():
            server = psutil.Process(self._system.redis.info("server")["process_id"])
            with frozen([server]):
                if cut:  # As after a power cut, on a disk that only pretends to sync.
                    files = self._knowq.home.glob("stack/appendonlydir/*.incr.aof")
                    newest = max(files, key=os.path.getmtime)
                    lost = int(2 ** self._rng.uniform(0, 20))
                    os.truncate(newest, max(0, newest.stat().st_size - lost))
                self._system.kill_redis(server)

    def _empty_redis(self) -> None:
        with self._caught():
            self._system.redis.flushall()

    def _freeze(self) -> None:
        with self._alone(), self._caught() as caught:
            whole = self._rng.random() < 0.5
            with frozen([caught.worker, *caught.worker.children()] if whole else []):
                time.sleep(self._lease + 2)
                if caught.process.status() != psutil.STATUS_STOPPED:
                    raise Missed

    def _tamper(self, change: Callable[[str, list[str]], object]) -> None:
        """Stop a worker from fetching, until messages wait that can be tampered with."""
        redis = self._system.redis
        with self._alone(), self._caught() as caught, frozen([caught.worker]):
            resume([caught.process])
            queue = soon(lambda: next(filter(redis.llen, self._system.queues), None))
            if not (waiting := redis.lrange(queue, 0, -1)) or not change(queue, waiting):
                raise Missed

    def _mishap(self, **what: object) -> None:
        """It befalls one of the next few writes."""
        turns = [*[None] * self._rng.randrange(3), Mishap(**what)]
        self._mishaps += turns
        soon(lambda: all(each is not turns[-1] for each in self._mishaps), PATIENCE_SECONDS)

    def _choose_mishap(self, tool: str) -> Mishap | None:
        return self._mishaps.pop(0) if tool in _WRITE_TOOLS and self._mishaps else None

    def _fill_disk(self) -> None:
        """A limit on file size fails and cuts short writes as a full disk does, without root."""
        with self._alone(), ExitStack() as undo, self._caught() as caught:
            log = undo.enter_context((self._knowq.home / "logs/stack.log").open("rb"))
            log.seek(0, os.SEEK_END)
            size = self._rng.choice([20, 100, 5000])
            for process in caught.worker.children():
                undo.callback(_limit_file_size, process, resource.RLIM_INFINITY)
                _limit_file_size(process, size)
            resume([caught.process])
            soon(lambda: _NO_ROOM.search(log.read()))

    def _damage_index(self) -> None:
        """The newest one, while an index job is under way."""
        with self._caught(_INDEX_POINTS):
            files = soon(lambda: list(self._knowq.project.glob("index*/.knowq/index/vault-*.db")))
            _damage(max(files, key=os.path.getmtime), self._rng)


def _damage(database: Path, rng: random.Random) -> None:
    pages = max(1, database.stat().st_size // _PAGE)
    how = rng.choice(["delete", "cut", "overwrite", "overwrite"])
    if how == "delete":
        database.unlink()
    elif how == "cut":
        os.truncate(database, rng.randrange(pages) * _PAGE)
    else:
        with database.open("r+b") as file:
            file.seek(rng.randrange(pages) * _PAGE)
            file.write(rng.choice([bytes(_PAGE), rng.randbytes(_PAGE)]))


def _limit_file_size(process: psutil.Process, size: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
