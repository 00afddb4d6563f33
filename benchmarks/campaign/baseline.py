"""The baseline under test: plain Celery, whose Redis and worker are restarted when they die."""

import sys
import threading
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from benchmarks import harness
from benchmarks.campaign.load import Unit
from tests.support.cli import Knowq
from tests.support.deployment import RedisServer

_WORKER = (
    "-m celery -A benchmarks.campaign.baseline_tasks worker -c 4 --without-mingle --without-gossip"
)
_PATIENCE_SECONDS = 25  # More than two visibility timeouts.
_COMMAND_SECONDS = 0.5  # The pace of a real command, so that faults find work in flight.


class PlainCelery:
    queues = ("celery",)
    # It has no supervisor and no command, and nobody would expect it to outlast the other two.
    skipped_faults = ("kill the supervisor", "kill a waiting command", "full disk", "wipe Redis")

    def __init__(self, knowq: Knowq, reference: Path) -> None:
        knowq.process("down")
        self._folder = knowq.project / "baseline"
        self._server = RedisServer(self._folder)
        self.redis = self._server.client
        self._app = Celery(broker=self._server.url)
        self._environment = knowq.env | {
            "PEER_REDIS": self._server.url,
            "PEER_REFERENCE": str(reference),
        }
        self._receipts: list[Path] = []
        self._numbers = count()
        # One job a project at a time: overlapping ones would double captures with no fault at all.
        self._turns: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep_worker_running)
        self._keeper.start()

    def run(self, unit: Unit) -> bool:
        receipt = self._folder / f"done-{next(self._numbers)}"
        time.sleep(_COMMAND_SECONDS)
        with self._turns[unit.project]:
            try:
                self._app.send_task(unit.command, (str(unit.project), str(receipt)))
            except (KombuError, RedisError):
                return False
            self._receipts.append(receipt)
            _await([receipt])
        return True

    def kill_redis(self) -> None:
        self._server.kill()
        self._server.start()

    def kill_waiting_command(self) -> bool:
        return False

    def stranded(self) -> int:
        return _await(self._receipts)

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        self._server.kill()

    def _keep_worker_running(self) -> None:
        while not self._closing.is_set():
            with harness.background(
                [sys.executable, *_WORKER.split()], self._environment
            ) as worker:
                while worker.poll() is None and not self._closing.wait(0.1):
                    pass


def _await(receipts: list[Path]) -> int:
    """How many are still missing when patience ends."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (missing := sum(not each.exists() for each in receipts)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return missing
