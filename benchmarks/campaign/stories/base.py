import random
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.campaign.checker import Problem
from benchmarks.campaign.system import System
from tests.support.cli import Knowq
from tests.support.knowz import KnowzServer

_OVERLAPPING = 3


@dataclass
class World:
    system: System
    knowq: Knowq
    server: KnowzServer
    with_model: dict[str, object]
    """The variables that turn meanings on; none if the index is to go by words."""
    sources: list[dict[str, Any]] = field(default_factory=list)
    """What a research story merges when nothing disturbs it."""
    faults_over: threading.Event = field(default_factory=threading.Event)


class Story(ABC):
    def __init__(self, world: World, name: str) -> None:
        self.world, self.system, self.name = world, world.system, name
        self.rng = random.Random(name)
        self.root = world.knowq.project / name
        self.root.mkdir()
        self.knowq = world.knowq.at(self.root)
        self.accepted: Counter[str] = Counter()

    @abstractmethod
    def play(self) -> None:
        """Every write is followed by a command that is to drain it, and by no spare one."""

    def conclude(self) -> None:  # noqa: B027 - most stories have nothing left to do.
        """Runs once the faults are over."""

    @abstractmethod
    def check(self) -> Iterable[Problem]:
        """Runs once all jobs have ended."""

    def run(self, *arguments: object) -> None:
        self.system.run(self.knowq, *arguments)

    def pause(self) -> None:
        time.sleep(self.rng.uniform(0, 0.8))

    def append_and_drain(self, path: Path, texts: Iterable[str], command: str) -> None:
        """As an agent does: without a lock, and not waiting for the last command to end."""
        with self.overlapping() as start:
            for text in texts:
                is_opened_early = self.rng.random() < 0.4  # Then knowq may replace it meanwhile.
                if not is_opened_early:
                    self.pause()
                with path.open("ab", buffering=0) as file:
                    if is_opened_early:
                        self.pause()
                    file.write(text.encode())
                start(command)

    @contextmanager
    def overlapping(self) -> Iterator[Any]:
        """Yields a function that starts a command. All have ended when the block does."""
        started, room = [], threading.Semaphore(_OVERLAPPING)

        def start(*arguments: object) -> None:
            room.acquire()
            started.append(pool.submit(self.run, *arguments))
            started[-1].add_done_callback(lambda _: room.release())

        with ThreadPoolExecutor(_OVERLAPPING) as pool:
            yield start
        for each in started:
            each.result()
