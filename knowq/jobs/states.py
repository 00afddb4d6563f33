"""The words that `record.lua` stores and answers with."""

from enum import StrEnum


class JobState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class StepState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    DEAD = "dead"
    """Its process died again and again."""
    CANCELLED = "cancelled"

    @property
    def is_open(self) -> bool:
        return self in (StepState.WAITING, StepState.RUNNING)

    @property
    def is_failure(self) -> bool:
        return self in (StepState.FAILED, StepState.DEAD)


class Claim(StrEnum):
    """What a worker is told when it asks to run a step."""

    CLAIMED = "claimed"
    DEAD = "dead"
    NOT_READY = "not ready"
    BACKING_OFF = "backing off"
    RUNNING_ELSEWHERE = "running elsewhere"
    ENDED = "already ended"


class Recorded(StrEnum):
    """What a worker is told when it hands in a step's outcome."""

    RECORDED = "recorded"
    LAST = "last"
    """Recorded, and the finish is now ready."""
    LOST = "lost"
    """The lease had passed to somebody else."""
