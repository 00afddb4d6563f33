"""The baseline under test: plain Celery, whose Redis and worker are restarted when they die."""

import sys
import threading
import time
from itertools import count
from pathlib import Path

import psutil
from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from benchmarks import harness
from benchmarks.campaign.checker import Problem
from benchmarks.campaign.system import System
from tests.support.cli import Knowq
from tests.support.deployment import RedisServer

_WORKER = (
    "-m celery -A benchmarks.campaign.baseline_tasks worker -c 8 --without-mingle --without-gossip"
)
_PATIENCE_SECONDS = 30  # Then the user asks again. The job is stranded only if it never ends.
_LAST_PATIENCE_SECONDS = 60


class PlainCelery(System):
    queues = ("celery",)
    stories = ("local", "knowz", "notes", "research")
    # It has no supervisor, command or index, and no Celery set-up outlasts the loss of messages.
    spared_faults = (
        *("kill the supervisor", "kill a waiting command", "kill an index job", "damage an index"),
        *("drop messages", "empty Redis", "cut Redis's append-only file", "fill the disk"),
    )

    def __init__(self, shell: Path, knowq: Knowq) -> None:
        super().__init__(shell)
        knowq.process("down")
        self._folder = knowq.project / "baseline"
        self._server = RedisServer(self._folder)
        self.redis = self._server.client
        self._app = Celery(broker=self._server.url)
        self._environment = knowq.env | {"PEER_REDIS": self._server.url}
        self._receipts: list[Path] = []
        self._numbers = count()
        self._restarting = threading.Lock()
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep_worker_running)
        self._keeper.start()

    def run(self, knowq: Knowq, *arguments: object) -> None:
        self.count("commands")
        while True:
            receipt = self._folder / f"{arguments[0]}-{next(self._numbers)}"
            try:
                self._app.send_task(str(arguments[0]), (str(knowq.project), str(receipt)))
            except (KombuError, RedisError):
                self.count("run again: Redis failed")
                continue
            self._receipts.append(receipt)
            if not _missing([receipt], _PATIENCE_SECONDS):
                return
            self.count(f"run again: no result after {_PATIENCE_SECONDS} s")

    def await_jobs(self, project: Path | None = None) -> None:
        missing, self._receipts = _missing(self._receipts, _LAST_PATIENCE_SECONDS), []
        self.problems += [Problem("stranded", f"job {each.name}") for each in missing]

    def supervisor(self) -> psutil.Process:
        return psutil.Process()

    def kill_redis(self, server: psutil.Process) -> None:
        with self._restarting:
            self._server.kill()
            self._server.start()

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        self._server.kill()

    def _keep_worker_running(self) -> None:
        command = [sys.executable, *_WORKER.split()]
        while not self._closing.is_set():
            with harness.background(command, self._environment) as worker:
                while worker.poll() is None and not self._closing.wait(0.1):
                    pass


def _missing(receipts: list[Path], patience: float) -> list[Path]:
    deadline = time.monotonic() + patience
    while (missing := [r for r in receipts if not r.exists()]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return missing
