"""Wait for a job without ever hanging in silence."""

import time
from typing import Protocol

from redis import RedisError

from knowq.jobs.connection import public_address
from knowq.jobs.embedded import Stack
from knowq.jobs.presence import served_queues
from knowq.jobs.record import Progress
from knowq.jobs.store import JobStore, UnknownJob
from knowq.system.errors import KnowqError
from knowq.system.home import log_file

_LONGEST_POLL_SECONDS = 0.1
_CHECK_SECONDS = 1.0
_NOTICE_SECONDS = 2.0
_NO_WORKER_SECONDS = 10.0
_RECOVERY_SECONDS = 60.0  # For a worker or a Redis that was there, and may be restarting.


class Observer:
    """Hears how a wait goes. This one ignores it."""

    def progress(self, kind: str, job_id: str, progress: Progress) -> None:
        pass

    def notice(self, text: str) -> None:
        pass


class _Client(Protocol):
    stack: Stack | None
    redis_url: str

    @property
    def store(self) -> JobStore: ...
    def revive(self) -> None: ...
    def resubmit(self, job_id: str) -> str: ...


class Wait:
    def __init__(self, client: _Client, job_id: str, observer: Observer) -> None:
        self._client = client
        self._job_id = job_id
        self._observer = observer
        self._queue: str | None = None
        self._began = self._last_healthy = self._last_check = time.monotonic()
        self._noticed = False

    def until_ended(self) -> str:
        """Returns the job's id, which differs if it had to be submitted again."""
        while True:
            try:
                if self._has_ended():
                    return self._job_id
            except RedisError:
                self._client.revive()
                address = public_address(self._client.redis_url)
                self._wait_out(f"Redis at {address} does not answer.", "", _RECOVERY_SECONDS)
            # Short jobs are noticed at once; long ones are not polled hard.
            time.sleep(min(0.002 + (time.monotonic() - self._began) / 20, _LONGEST_POLL_SECONDS))

    def _has_ended(self) -> bool:
        store = self._client.store
        try:
            self._queue = self._queue or store.request(self._job_id).kind
            progress = store.progress(self._job_id)
        except UnknownJob:
            self._job_id = self._client.resubmit(self._job_id)
            self._observer.notice("Redis has lost the job, so it was submitted again.")
            return False
        self._observer.progress(self._queue, self._job_id, progress)
        if progress.state == "running" and time.monotonic() - self._last_check > _CHECK_SECONDS:
            self._last_check = time.monotonic()
            self._check_workers(progress)
        return progress.state != "running"

    def _check_workers(self, progress: Progress) -> None:
        self._client.revive()  # Also hands our credentials to a supervisor that is new.
        trouble = f"No worker is serving the {self._queue} queue."
        if self._queue in served_queues(self._client.store):
            self._last_healthy, self._noticed = time.monotonic(), False
        elif self._client.stack:
            self._wait_out(trouble, f"See {log_file('stack')}.", _RECOVERY_SECONDS)
        else:
            patience = _RECOVERY_SECONDS if progress.started else _NO_WORKER_SECONDS
            self._wait_out(trouble, "Start one with `knowq worker`.", patience)

    def _wait_out(self, trouble: str, fix: str, patience: float) -> None:
        lasted = time.monotonic() - self._last_healthy
        if lasted > patience:
            resume = f"The job is kept: resume with `knowq jobs wait {self._job_id}`."
            raise KnowqError(trouble, f"{fix} {resume}".strip())
        # Our own stack mends itself within seconds, which is not worth a word.
        if not self._noticed and lasted > (
            _NO_WORKER_SECONDS if self._client.stack else _NOTICE_SECONDS
        ):
            self._noticed = True
            self._observer.notice(f"{trouble} {fix}".strip() + " Still waiting.")
