"""The registry of the kinds of job. The supervisor imports this, so it stays light.

A kind's own code is named here, not imported: each process loads only the pieces that it uses.
"""

from collections.abc import Collection, Mapping
from functools import cache
from importlib import import_module
from typing import NamedTuple

from knowq.system.errors import KnowqError

PLAN = "plan"
FINISH = "finish"

_MODULES = tuple(f"knowq.{k}.kind" for k in ("capture", "digest", "curate", "index", "harvest"))


class Pool(NamedTuple):
    """One Celery worker. Steps wait for a slot only behind the steps of their own pool."""

    name: str
    slots: int
    on_demand: bool = False
    """Whether a supervisor runs it only while there is work for it."""
    niceness: int = 0
    """How far its processes give way to others."""
    preloads: tuple[str, ...] = ()
    """Modules that only its steps need, which it loads once for all its processes."""


LOCAL_POOL = Pool("local", 3)


class Queue(NamedTuple):
    name: str
    pool: Pool


class StepRule(NamedTuple):
    queue: Queue
    time_limit: float
    """Seconds after which a step that has made no progress fails."""
    retry_for: float
    """Seconds for which an outage is tried again, with backoff."""


class Kind(NamedTuple):
    name: str
    plan: StepRule
    finish: StepRule
    steps: str
    """`module:name` of its `Steps`."""
    result: str
    """`module:name` of its `JobResult` class."""
    describe: str
    """`module:name` of a function that puts that result into lines of words."""
    waiting: str = ""
    """`module:name` of a function that gives `knowq run` a request for each job that is due."""
    part: StepRule | None = None
    remote_part: StepRule | None = None
    """For the parts that the plan marks as waiting on a server."""
    part_task: str = "part"
    parts_noun: str = "parts"

    @property
    def queues(self) -> list[Queue]:
        rules = (self.plan, self.part, self.remote_part, self.finish)
        return list(dict.fromkeys(rule.queue for rule in rules if rule))

    @property
    def task_names(self) -> list[str]:
        steps = (PLAN, self.part_task, FINISH) if self.part else (PLAN, FINISH)
        return [self.task_name(step) for step in steps]

    def task_name(self, step: str) -> str:
        return f"{self.name}.{step if step in (PLAN, FINISH) else self.part_task}"

    def rule(self, step: str, *, remote: bool = False) -> StepRule:
        if step in (PLAN, FINISH):
            return self.plan if step == PLAN else self.finish
        return (remote and self.remote_part) or self.part or self.plan


class UnknownKind(KnowqError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"This knowq does not know jobs of the kind {name!r}.",
            "Use the version of knowq that submitted the job.",
        )


@cache
def registered() -> Mapping[str, Kind]:
    return {kind.name: kind for kind in (import_module(module).KIND for module in _MODULES)}


def named(name: str) -> Kind:
    if (kind := registered().get(name)) is None:
        raise UnknownKind(name)
    return kind


def queues() -> dict[str, Queue]:
    return {queue.name: queue for kind in registered().values() for queue in kind.queues}


def queue_names() -> list[str]:
    """All that a worker can be started for."""
    return sorted({part for name in queues() for part in (name, name.split(".")[0])})


def covered_by(names: Collection[str]) -> list[Queue]:
    """A queue's name covers those below it: a worker for `capture` serves `capture.remote`."""
    return [each for each in queues().values() if {each.name, each.name.split(".")[0]} & {*names}]
