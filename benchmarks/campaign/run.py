"""One campaign: users play their stories for as long as the faults strike, then all is checked."""

import logging
import random
import shutil
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks import harness
from benchmarks.campaign import shell
from benchmarks.campaign.baseline import PlainCelery
from benchmarks.campaign.checker import Problem
from benchmarks.campaign.embedded import EmbeddedKnowq
from benchmarks.campaign.injector import Injector
from benchmarks.campaign.stories import bulk, far_workers, memories, notes, queues, research, team
from benchmarks.campaign.stories.base import Story, World
from tests.support.knowz import KnowzServer
from tests.support.web import Web

log = logging.getLogger(__name__)

# Each user plays these in turn. Knowz and the index are always in use, since faults wait for them.
_USERS = (
    ("knowz",),
    ("index",),
    ("team",),
    ("notes", "research", "far"),
    ("local", "folder", "bulk"),
    ("memories",),
)
_STORIES: dict[str, type[Story]] = {
    "local": queues.LocalQueue,
    "folder": queues.FolderQueue,
    "knowz": queues.KnowzQueue,
    "index": queues.IndexedQueue,
    "bulk": bulk.BulkQueue,
    "notes": notes.Notes,
    "memories": memories.Memories,
    "team": team.Team,
    "research": research.Research,
    "far": far_workers.FarWorkers,
}
# The others wait for so many faults from one start to the next, or their work would take the CPU.
_FAULTS_A_STORY = {
    "team": 24,
    "notes": 6,
    "research": 10,
    "far": 20,
    "local": 5,
    "folder": 5,
    "bulk": 10,
    "memories": 16,
}
_INJECTORS = 3
_SERVER_TIMEOUT_SECONDS = 4
_NO_WORK_SECONDS = 600


class Outcome(NamedTuple):
    faults: Counter[str]
    """Only those that struck."""
    counts: Counter[str]
    """What was accepted, and what the users had to do."""
    problems: list[Problem]
    evidence: Path | None
    """After a problem, a copy of the projects and the log."""


def run_campaign(
    seed: int,
    faults: int | None = None,
    *,
    baseline: bool = False,
    model: bool = False,
    only: Collection[str] = (),
) -> Outcome:
    """Without a number of faults, each kind strikes once. `only` has words of their names."""
    with ExitStack() as stack:
        server, web = stack.enter_context(closing(KnowzServer())), stack.enter_context(Web())
        research.publish(web)
        settings = {"KNOWQ_LEASE_SECONDS": 2, "KNOWZ_TIMEOUT": _SERVER_TIMEOUT_SECONDS}
        settings |= server.environment | web.environment
        knowq = stack.enter_context(harness.private_knowq(faults=True, **settings))
        address = stack.enter_context(shell.serving(knowq))
        system = stack.enter_context(closing(EmbeddedKnowq(address, knowq)))
        world = World(system, knowq, server, harness.with_model() if model else {})
        world.sources = research.undisturbed_sources(world)
        if baseline:
            world.system = stack.enter_context(closing(PlainCelery(address, knowq)))
        return _Campaign(world, seed).run(faults, only)


class _Campaign:
    def __init__(self, world: World, seed: int) -> None:
        self._world, self._system, self._seed = world, world.system, seed
        self._injector = Injector(world.system, world.knowq, world.server, seed)
        self._numbers = count()
        self._played: list[Story] = []
        self._struck: list[str] = []

    def run(self, faults: int | None, only: Collection[str]) -> Outcome:
        kinds = [name for name in self._injector.faults if name not in self._system.spared_faults]
        kinds = [name for name in kinds if not only or any(word in name for word in only)]
        due = list(islice(cycle(kinds), faults or len(kinds)))
        random.Random(self._seed).shuffle(due)
        with ThreadPoolExecutor(len(_USERS)) as pool:
            users = pool.map(self._use, _USERS)
            try:
                _in_threads(self._inject, due)
            finally:
                self._world.faults_over.set()
            list(users)
        self._system.await_jobs()
        if any("knowz" in story.name for story in self._played):
            time.sleep(_SERVER_TIMEOUT_SECONDS)  # Until then, a write in doubt may yet land.
        _in_threads(partial(self._guarded, "conclude"), self._played)
        self._system.await_jobs()
        _in_threads(partial(self._guarded, "check"), self._played)
        counts = sum((story.accepted for story in self._played), self._system.counts)
        problems = self._system.problems
        return Outcome(Counter(self._struck), counts, problems, self._kept() if problems else None)

    def _inject(self, name: str) -> None:
        deadline = time.monotonic() + _NO_WORK_SECONDS
        while not self._injector.strikes(name):
            log.debug("missed: %s", name)
            if time.monotonic() > deadline:
                raise TimeoutError(f"There was no work for the fault “{name}” to strike.")
            time.sleep(0.1)
        self._struck.append(name)
        log.info("seed %d, fault %d: %s", self._seed, len(self._struck), name)

    def _use(self, kinds: Iterable[str]) -> None:
        due = 0
        for kind in cycle(each for each in kinds if each in self._system.stories):
            while len(self._struck) < due and not self._world.faults_over.wait(0.05):
                pass
            due = len(self._struck) + _FAULTS_A_STORY.get(kind, 0)
            if self._world.faults_over.is_set():
                return
            story = _STORIES[kind](self._world, f"{kind}{self._seed}n{next(self._numbers)}")
            if self._guarded("play", story):
                self._played.append(story)

    def _guarded(self, stage: str, story: Story) -> bool:
        """A story that cannot go on is a problem, and the others continue."""
        try:
            found = list(getattr(story, stage)() or ())
        except Exception:
            found = [Problem("crashed", traceback.format_exc())]
        self._system.problems.extend(Problem(k, f"{story.name}: {detail}") for k, detail in found)
        log.info("%s: %s ended. %s", story.name, stage, found or "")
        return not found

    def _kept(self) -> Path:
        folder, knowq = Path(tempfile.mkdtemp(prefix="knowq-campaign-")), self._world.knowq
        for source in (knowq.project, knowq.home / "logs"):
            shutil.copytree(source, folder / source.name, symlinks=True)
        return folder


def _in_threads(work: Callable[..., object], inputs: Iterable[object]) -> None:
    with ThreadPoolExecutor(_INJECTORS) as pool:
        list(pool.map(work, inputs))
