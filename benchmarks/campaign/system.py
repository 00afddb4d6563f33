"""What is under test, knowq or the baseline, as the stories and the faults see it."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any

import psutil
from redis import Redis

from benchmarks.campaign.checker import Problem
from benchmarks.campaign.shell import Command
from tests.support.cli import Knowq

PATIENCE_SECONDS = 300


class System(ABC):
    redis: Redis
    queues: tuple[str, ...]
    stories: tuple[str, ...]
    spared_faults: tuple[str, ...] = ()

    def __init__(self, shell: Path) -> None:
        self._shell = shell
        self._counting = threading.Lock()
        self.counts: Counter[str] = Counter()
        """Commands, and what their users had to do about them."""
        self.problems: list[Problem] = []

    def count(self, what: str) -> None:
        with self._counting:
            self.counts[what] += 1

    def ask(self, knowq: Knowq, *arguments: object) -> Any:
        """The JSON of a command that needs no job, and so has no excuse to fail."""
        outcome = Command(self._shell, knowq, [*arguments, "--json"]).finish(PATIENCE_SECONDS)
        assert outcome.status in (0, 3), f"{arguments} in {knowq.project}: {outcome}"
        return outcome.json

    @abstractmethod
    def run(self, knowq: Knowq, *arguments: object) -> None:
        """Run a job's command until it reports that the job is done."""

    @abstractmethod
    def await_jobs(self, project: Path | None = None) -> None:
        """Until none is open, of this project or of any. One that stays so is a problem."""

    @abstractmethod
    def supervisor(self) -> psutil.Process | None:
        """The process that all workers descend from. Faults strike only below it."""

    def is_in_a_step(self, process: psutil.Process) -> bool:
        return False

    def kill_redis(self, server: psutil.Process) -> None:
        server.kill()

    def waiting_commands(self) -> list[psutil.Process]:
        """Those whose project has an open job."""
        return []

    @abstractmethod
    def close(self) -> None: ...
