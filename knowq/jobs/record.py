"""The job record as its readers see it, and the words that `record.lua` stores and answers with."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field, computed_field

from knowq.jobs.kinds import FINISH, PLAN
from knowq.jobs.messages import FORMAT_VERSION, JobRequest, Message
from knowq.system.errors import KnowqError

RedisTime = Annotated[
    datetime, BeforeValidator(lambda ms: datetime.fromtimestamp(int(ms) / 1e3, UTC))
]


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


class Lease(NamedTuple):
    job: str
    step: str
    token: str


class Progress(NamedTuple):
    state: JobState
    parts: int | None
    """None until the job is planned."""
    parts_done: int
    started: bool


class StepRecord(Message):
    name: str
    state: StepState
    attempts: int
    crashes: int
    outages: int
    outage_since: RedisTime | None = Field(None, exclude=True)
    remote: bool = False
    worker: str | None = None
    started: RedisTime | None = None
    finished: RedisTime | None = None
    error: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seconds(self) -> float | None:
        if self.started and self.finished:
            return (self.finished - self.started).total_seconds()
        return None


class JobRecord(Message):
    id: str
    request: JobRequest
    state: JobState
    generation: int
    created: RedisTime
    finished: RedisTime | None = None
    error: str | None = None
    follow_up: str | None = None
    """The job that its finish named."""
    steps: list[StepRecord]

    @classmethod
    def from_hash(cls, job_id: str, fields: Mapping[str, str]) -> "JobRecord":
        names = [PLAN, *json.loads(fields.get("parts", "[]")), FINISH]
        steps = [
            json.loads(fields[f"step:{name}"]) | {"name": name}
            for name in names
            if f"step:{name}" in fields
        ]
        return cls.model_validate(
            {**fields, "id": job_id, "request": parse_request(fields["request"]), "steps": steps}
            | {"error": fields.get("error") or None}
        )


def parse_request(stored: str) -> JobRequest:
    request = json.loads(stored)
    if request["version"] > FORMAT_VERSION:
        raise KnowqError(
            f"This job was submitted by a newer knowq (format {request['version']}).",
            "Upgrade knowq on the workers and here.",
        )
    return JobRequest.model_validate(request)
