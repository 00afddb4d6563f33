"""What the stack is doing, found out without starting it, and what has waited longest."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from knowq.capture.messages import remedy_for
from knowq.capture.survey import waiting_groups
from knowq.client.jobs import JobClient
from knowq.client.stack import require_startable
from knowq.digest.status import buffer_status
from knowq.jobs import kinds
from knowq.jobs.connection import connect, public_address
from knowq.jobs.embedded import Stack
from knowq.jobs.messages import Message
from knowq.jobs.presence import Heartbeat, live_workers
from knowq.jobs.store import JobStore
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.restore.missing import count_missing
from knowq.system.errors import KnowqError, RedisUnreachable
from knowq.system.home import log_file
from knowq.text.decoding import counted

_WORKERS_START_SECONDS = 60.0


class RedisStatus(Message):
    url: str
    pid: int | None = None


class WorkerStatus(Message):
    name: str
    pid: int | None
    """None for a worker that the embedded stack did not start."""
    queues: tuple[str, ...]
    standby: tuple[str, ...]
    """The queues whose worker starts when there is work."""
    slots: int
    version: str


class StackStatus(Message):
    embedded: bool
    running: bool
    supervisor_pid: int | None = None
    redis: RedisStatus
    workers: list[WorkerStatus] = []
    queues: dict[str, int] = Field(default_factory=lambda: dict.fromkeys(kinds.queues(), 0))
    open_jobs: int = 0

    @property
    def unserved_queues(self) -> list[str]:
        served = {queue for each in self.workers for queue in (*each.queues, *each.standby)}
        return [name for name in kinds.queues() if name not in served]


def _stack_status(settings: Settings) -> StackStatus:
    """Raises RedisUnreachable for a Redis that is away; a stopped embedded stack is no error."""
    if settings.redis_url:
        store = JobStore(connect(settings.redis_url))
        redis = RedisStatus(url=public_address(settings.redis_url))
        return _running(store, redis, [_worker(beat, None) for beat in live_workers(store)], None)

    stack = Stack.of_user()
    require_startable(stack)
    if own := stack.ask("status"):
        with suppress(RedisUnreachable):
            store = JobStore(connect(stack.redis_url))
            workers = [
                _worker(beat, pid)
                for beat in live_workers(store)
                for pool, pid in own["workers"].items()
                if beat.name.startswith(f"{pool}-{pid}@")
            ]
            redis = RedisStatus(url=stack.redis_url, pid=own["redis_pid"])
            return _running(store, redis, workers, own["pid"])
    return StackStatus(embedded=True, running=False, redis=RedisStatus(url=stack.redis_url))


def await_workers(settings: Settings) -> StackStatus:
    """The status, once the embedded stack has a worker for each queue that people wait on."""
    stack, deadline = Stack.of_user(), time.monotonic() + _WORKERS_START_SECONDS
    first = (kind.plan.queue for kind in kinds.registered().values())
    wanted = {queue.name for queue in first if not queue.pool.niceness}
    while (found := _stack_status(settings)).embedded:
        if not (missing := wanted.difference(*(worker.queues for worker in found.workers))):
            break
        stack.expect(*missing)
        require_startable(stack, missing)
        if time.monotonic() > deadline:
            raise KnowqError("The workers did not start.", f"See {log_file('stack')}.")
        time.sleep(0.05)
    return found


def _running(
    store: JobStore, redis: RedisStatus, workers: list[WorkerStatus], supervisor_pid: int | None
) -> StackStatus:
    return StackStatus(
        embedded=supervisor_pid is not None,
        running=True,
        supervisor_pid=supervisor_pid,
        redis=redis,
        workers=workers,
        queues={queue: store.redis.llen(queue) for queue in kinds.queues()},
        open_jobs=len(store.open_jobs()),
    )


def _worker(beat: Heartbeat, pid: int | None) -> WorkerStatus:
    return WorkerStatus(**dict(beat), pid=pid)


class Waiting(Message):
    kind: Literal["capture", "digest"]
    what: str
    since: datetime
    why: str
    fix: str


class Status(StackStatus):
    oldest_waiting: Waiting | None
    missing: int
    """How many blocks, notes and items `restore` could bring back."""


def status(project: Project, client: JobClient) -> Status:
    with client.reaching_redis():
        stack = _stack_status(client.settings)
    oldest, missing = _oldest_waiting(project), count_missing(project)
    return Status(**dict(stack), oldest_waiting=oldest, missing=missing)


def _oldest_waiting(project: Project) -> Waiting | None:
    found: list[Waiting] = []
    for kind, look in (("capture", _blocks), ("digest", _notes)):
        try:
            found += look(project)
        except KnowqError as error:
            unreadable = {"what": "An unreadable file", "why": error.cause, "fix": error.fix}
            found.append(Waiting.model_validate(unreadable | {"kind": kind, "since": time.time()}))
    return min(found, key=lambda waiting: waiting.since, default=None)


def _blocks(project: Project) -> Iterator[Waiting]:
    if not (groups := waiting_groups(project)):
        return
    since, index = min((_moment(g.places[0][1].stamp), i) for i, (g, _) in enumerate(groups))
    group, hold = groups[index]
    summary = group.summary()
    why, fix = "No flush has finished with it yet.", "`knowq flush` sends it, or says why not."
    if hold:
        held = group.remaining(hold)
        why, fix = f"{held.code}: {held.detail}", remedy_for(held)
    what = f"{summary['title'] or summary['key']} (of {counted(len(groups), 'waiting capture')})"
    yield Waiting(kind="capture", what=what, since=since, why=why, fix=fix)


def _notes(project: Project) -> Iterator[Waiting]:
    buffer = buffer_status(project)
    if buffer.waiting_since is None:
        return
    if not buffer.entries:
        why, fix = "They hold a likely credential or unreadable text.", "`knowq digest` names them."
    else:
        why = "A digest is due, and none has run." if buffer.is_due else "No digest is due yet."
        fix = "`knowq digest` runs one now."
    yield Waiting(
        kind="digest",
        what=counted(buffer.entries or buffer.held, "note"),
        since=datetime.fromtimestamp(buffer.waiting_since, UTC),
        why=why,
        fix=fix,
    )


def _moment(stamp: str) -> datetime:
    """A heading's time, to the precision that ordering needs; now, if it is not ISO 8601."""
    for length in (len(stamp), len("2026-01-01 00:00:00"), len("2026-01-01")):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(stamp[:length]).astimezone(UTC)
    return datetime.now(UTC).replace(microsecond=0)
