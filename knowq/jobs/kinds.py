"""The registry of the kinds of job. The supervisor imports this, so it stays light.

A kind's own code is named here, not imported: each process loads only the pieces that it uses.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from knowq.system.errors import KnowqError

PLAN = "plan"
FINISH = "finish"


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
    """For its finish too."""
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
        rules = (self.plan, self.part, self.remote_part)
        return list(dict.fromkeys(rule.queue for rule in rules if rule))

    @property
    def task_names(self) -> list[str]:
        steps = (PLAN, self.part_task, FINISH) if self.part else (PLAN, FINISH)
        return [self.task_name(step) for step in steps]

    def task_name(self, step: str) -> str:
        return f"{self.name}.{step if step in (PLAN, FINISH) else self.part_task}"

    def rule(self, step: str, *, remote: bool = False) -> StepRule:
        if step in (PLAN, FINISH):
            return self.plan
        return (remote and self.remote_part) or self.part or self.plan


class UnknownKind(KnowqError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"This knowq does not know jobs of the kind {name!r}.",
            "Use the version of knowq that submitted the job.",
        )


# Somebody is usually waiting for a save, and the largest queue takes well under a minute.
_LOCAL_CAPTURE = StepRule(Queue("capture", LOCAL_POOL), time_limit=180, retry_for=120)
_REMOTE_POOL = Pool("remote", 4, on_demand=True, preloads=("knowq.vaults.knowz.session",))
_CAPTURE = Kind(
    name="capture",
    plan=_LOCAL_CAPTURE,
    part=_LOCAL_CAPTURE,
    # For one write: its turn, a server's throttling, and a language model's rewrite.
    remote_part=StepRule(Queue("capture.remote", _REMOTE_POOL), time_limit=600, retry_for=120),
    part_task="apply",
    parts_noun="batches",
    steps="knowq.capture.job:STEPS",
    result="knowq.capture.messages:FlushResult",
    describe="knowq.capture.messages:describe",
    waiting="knowq.capture.intake:waiting",
)

_DIGEST = Kind(
    name="digest",
    # Hooks submit most digests and nobody waits for them, so an outage is worth sitting out.
    plan=StepRule(Queue("digest", LOCAL_POOL), time_limit=300, retry_for=600),
    steps="knowq.digest.job:STEPS",
    result="knowq.digest.messages:DigestResult",
    describe="knowq.digest.messages:describe",
    waiting="knowq.digest.intake:waiting",
)

# A whole plan's curators run at once.
_CURATE_POOL = Pool("curate", 8, on_demand=True, preloads=("knowq.curate.preload",))
_CURATE = Kind(
    name="curate",
    plan=StepRule(Queue("curate.files", _CURATE_POOL), time_limit=300, retry_for=300),
    # One may wait for a large folder's index, or for a provider's limit.
    part=StepRule(Queue("curate.files", _CURATE_POOL), time_limit=1800, retry_for=60),
    # Each attempt pays for searches.
    remote_part=StepRule(Queue("curate.web", _CURATE_POOL), time_limit=1800, retry_for=60),
    part_task="curator",
    parts_noun="curators",
    steps="knowq.curate.job:STEPS",
    result="knowq.curate.messages:CurateResult",
    describe="knowq.curate.messages:describe",
    waiting="knowq.curate.intake:waiting",
)

# Each slot holds a copy of the model, of about 100 MB, while it embeds.
_INDEX_POOL = Pool("index", 2, on_demand=True, niceness=15)
# The plan may download the model, or read a large vault for the first time.
_INDEX_RULE = StepRule(Queue("index", _INDEX_POOL), time_limit=900, retry_for=120)
_INDEX = Kind(
    name="index",
    plan=_INDEX_RULE,
    part=_INDEX_RULE,
    part_task="embed",
    parts_noun="batches",
    steps="knowq.index.job:STEPS",
    result="knowq.index.messages:IndexResult",
    describe="knowq.index.messages:describe",
)

# It has no `waiting`, since only a typed command may start it.
_HARVEST = Kind(
    name="harvest",
    # It needs only the state folder, as a digest does, so a deployment needs no worker for it.
    plan=StepRule(Queue("digest", LOCAL_POOL), time_limit=120, retry_for=120),
    steps="knowq.harvest.job:STEPS",
    result="knowq.harvest.job:HarvestResult",
    describe="knowq.harvest.job:describe",
)


def registered() -> Mapping[str, Kind]:
    return {kind.name: kind for kind in (_CAPTURE, _DIGEST, _CURATE, _INDEX, _HARVEST)}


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
