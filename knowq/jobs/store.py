"""The job records in Redis. They are the truth; messages only wake workers up."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from redis import Redis

from knowq.jobs import keys
from knowq.jobs.kinds import PLAN
from knowq.jobs.messages import JobRequest, WakeUp
from knowq.jobs.record import (
    Claim,
    JobRecord,
    JobState,
    Lease,
    Progress,
    Recorded,
    StepRecord,
    parse_request,
)
from knowq.system.errors import KnowqError

_SCRIPT = Path(__file__).with_name("record.lua").read_text(encoding="utf-8")

DAY = 24 * 3600
"""For as long as the job can be retried."""


class UnknownJob(KnowqError):
    def __init__(self, job_id: str) -> None:
        super().__init__(
            f"There is no job {job_id}; records are kept for a day.",
            "`knowq jobs list` shows the known ones, and `knowq run` submits what still waits.",
        )


def new_job_id() -> str:
    return os.urandom(6).hex()


class JobStore:
    def __init__(self, redis: Redis) -> None:
        self.redis: Any = redis  # redis-py types every reply as a union with Awaitable.
        self._script = redis.register_script(_SCRIPT)

    # Producers

    def submit(self, request: JobRequest, job_id: str) -> str:
        """Record a new job under `job_id`, or return the id of a running one that covers it."""
        return str(self._run("submit", job_id, *_submission(request)))

    def resubmit(self, request: JobRequest, job_id: str) -> None:
        """Record a job that Redis has lost, unless another of those who wait for it has.

        No new request may join it: older data could bring the first back, with an older plan.
        """
        own_key = keys.joinable(job_id)
        self._run("submit", job_id, request.model_dump_json(), request.kind, own_key, "")

    def cancel(self, job_id: str) -> bool:
        return bool(self._run("cancel", job_id) == "cancelled")

    def retry(self, job_id: str, settings: Mapping[str, Any] | None = None) -> list[str]:
        """`settings` correct those that the job was submitted with. Its accounts stay."""
        request = self.request(job_id)
        corrected = request.caller.settings | dict(settings or {})
        caller = request.caller.model_copy(update={"settings": corrected})
        stored = request.model_copy(update={"caller": caller}).model_dump_json()
        return list(self._run("retry", job_id, stored))

    # Workers

    def claim(self, lease: Lease, worker: str, seconds: float) -> Claim:
        return Claim(self._run("claim", *lease, worker, int(seconds * 1000)))

    def end_lease(self, job_id: str, step: str, dead_worker: str) -> None:
        self._run("end_lease", job_id, step, dead_worker)

    def take_over_from(self, dead_worker: str) -> None:
        """Make its steps due now, and those whose messages it may have taken with it."""
        for job_id in self.open_jobs():
            self._run("take_over", job_id, dead_worker)

    def renew(self, lease: Lease, seconds: float, *, progressed: bool = False) -> bool:
        return bool(self._run("renew", *lease, int(seconds * 1000), int(progressed)) == "held")

    def is_held(self, lease: Lease) -> bool:
        return bool(self._run("is_held", *lease) == "held")

    def record_plan(
        self,
        lease: Lease,
        shared: str,
        parts: Mapping[str, str],
        replans: bool,
        remote: Collection[str] = (),
    ) -> Recorded:
        names, marked = json.dumps(list(parts)), json.dumps(dict.fromkeys(remote, True))
        return Recorded(
            self._run("planned", *lease, shared, int(replans), names, marked, *parts.values())
        )

    def record_outcome(
        self, lease: Lease, output: str = "", failure: str | None = None
    ) -> Recorded:
        return Recorded(self._run("settle", *lease, output, failure or ""))

    def record_finish(
        self, lease: Lease, output: str, follow_up: JobRequest, new_id: str
    ) -> str | None:
        """End a job and submit its follow-up, as one change. Returns the follow-up's id."""
        submitted = self._run("finish_and_submit", *lease, output, new_id, *_submission(follow_up))
        return submitted and str(submitted)

    def replan(self, lease: Lease) -> bool:
        return bool(self._run("replan", *lease))

    def postpone(self, lease: Lease, seconds: float, reason: str) -> Recorded:
        return Recorded(self._run("postpone", *lease, int(seconds * 1000), reason))

    def take_due(self, queues: Collection[str]) -> Iterator[WakeUp]:
        """The steps on `queues` whose lease has run out, or whose message seems lost.

        A job of a kind or a format that is unknown here is left to those who know it.
        """
        for member in self.redis.zrangebyscore(keys.DUE_STEPS, "-inf", int(self.now() * 1000)):
            job_id, _, step = member.partition("/")
            try:
                wake_up = self.wake_up(job_id, step)
                is_served = wake_up.rule.queue.name in queues
            except UnknownJob:
                self._run("take_due", job_id, step)  # Clears it away.
            except KnowqError:
                continue
            else:
                if is_served and self._run("take_due", job_id, step) == "taken":
                    yield wake_up

    # Readers

    def now(self) -> float:
        seconds, microseconds = self.redis.time()
        return float(seconds + microseconds / 1e6)

    def request(self, job_id: str) -> JobRequest:
        return parse_request(self._field(job_id, "request"))

    def knows(self, job_id: str) -> bool:
        return bool(self.redis.exists(keys.job(job_id)))

    def wake_up(self, job_id: str, step: str) -> WakeUp:
        plan = WakeUp.for_job(job_id, self.request(job_id))
        return plan.of_step(step, remote=self.step(job_id, step).remote)

    def plans_of(self, kind: str, project: Path) -> Iterator[tuple[str, str]]:
        """The id and the plan's output of each such job that is planned and still running."""
        for job_id in self.open_jobs():
            with suppress(KnowqError):
                request = self.request(job_id)
                is_such = (request.kind, request.project) == (kind, project)
                if is_such and (planned := self.output(job_id, PLAN)):
                    yield job_id, planned

    def part_names(self, job_id: str) -> list[str]:
        return list(json.loads(self._field(job_id, "parts")))

    def step(self, job_id: str, name: str) -> StepRecord:
        stored = json.loads(self._field(job_id, f"step:{name}"))
        return StepRecord.model_validate(stored | {"name": name})

    def input(self, job_id: str, step: str) -> str:
        return self._field(job_id, f"in:{step}")

    def output(self, job_id: str, step: str) -> str | None:
        output: str | None = self.redis.hget(keys.job(job_id), f"out:{step}")
        return output

    def progress(self, job_id: str) -> Progress:
        state, total, left, plan = self.redis.hmget(
            keys.job(job_id), "state", "total", "open", "step:plan"
        )
        if state is None:
            raise UnknownJob(job_id)
        started = json.loads(plan)["attempts"] > 0
        if total is None:
            return Progress(JobState(state), None, 0, started)
        return Progress(JobState(state), int(total), int(total) - int(left), started)

    def record(self, job_id: str) -> JobRecord:
        key = keys.job(job_id)
        names = [name for name in self.redis.hkeys(key) if not name.startswith(("in:", "out:"))]
        values = self.redis.hmget(key, names) if names else []
        fields = {name: value for name, value in zip(names, values, strict=True) if value}
        if "request" not in fields:
            raise UnknownJob(job_id)
        return JobRecord.from_hash(job_id, fields)

    def open_jobs(self, kind: str = "") -> set[str]:
        ids = self.redis.smembers(keys.OPEN_JOBS)
        return {i for i in ids if not kind or self.redis.hget(keys.job(i), "kind") == kind}

    def newest_first(self) -> Iterator[JobRecord]:
        for job_id in self.redis.zrevrange(keys.JOBS, 0, -1):
            with suppress(KnowqError):  # Expired, or of a later format.
                yield self.record(job_id)

    def _field(self, job_id: str, name: str) -> str:
        if (value := self.redis.hget(keys.job(job_id), name)) is None:
            raise UnknownJob(job_id)
        return str(value)

    def _run(self, operation: str, job_id: str, *arguments: str | int) -> Any:
        return self._script(
            keys=[keys.DUE_STEPS, keys.OPEN_JOBS, keys.JOBS],
            args=[operation, keys.JOB_PREFIX, job_id, *arguments],
        )


def _submission(request: JobRequest) -> tuple[str, str, str, str]:
    join = keys.joinable(request.signature())
    return request.model_dump_json(), request.kind, join, request.input_stamp()


class JobNotes:
    """What the steps of one job tell each other, and their own next attempts."""

    def __init__(self, redis: Any, job_id: str) -> None:
        self._redis, self._key = redis, keys.notes(job_id)

    def recall(self, name: str) -> str | None:
        note: str | None = self._redis.hget(self._key, name)
        return note

    def remember(self, name: str, note: str, *, only: bool = False) -> None:
        """With `only`, the other notes go."""
        changes = self._redis.pipeline().delete(self._key) if only else self._redis.pipeline()
        changes.hset(self._key, name, note).expire(self._key, DAY).execute()

    def add(self, name: str, number: int) -> int:
        """Returns the sum so far."""
        changes = self._redis.pipeline().hincrby(self._key, name, number)
        return int(changes.expire(self._key, DAY).execute()[0])
