"""What the stack is doing, found out without starting it."""

import time
from contextlib import suppress

from pydantic import Field

from knowq.client.stack import require_startable
from knowq.jobs import kinds
from knowq.jobs.connection import connect, public_address
from knowq.jobs.embedded import Stack
from knowq.jobs.messages import Message
from knowq.jobs.presence import Heartbeat, live_workers
from knowq.jobs.store import JobStore
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError, RedisUnreachable
from knowq.system.home import log_file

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


def stack_status(settings: Settings) -> StackStatus:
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
    while (found := stack_status(settings)).embedded:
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
