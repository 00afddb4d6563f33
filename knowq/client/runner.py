"""Run a job for one call of the API, and wait for it as the caller has asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from knowq.jobs.kinds import Kind
from knowq.jobs.messages import JobRequest, Result

if TYPE_CHECKING:
    from knowq.client.jobs import JobClient
    from knowq.jobs.record import Progress
    from knowq.jobs.store import JobStore


class Observer:
    """Hears how a wait goes. This one ignores it."""

    @contextmanager
    def watching(self, job_id: str) -> Iterator[None]:
        """Runs around each wait."""
        yield

    def progress(self, kind: Kind, progress: "Progress") -> None:
        pass

    def notice(self, text: str) -> None:
        pass


@dataclass
class Runner:
    root: Path
    observer: Observer
    no_wait: bool = False
    timeout: float | None = None

    @cached_property
    def client(self) -> "JobClient":
        """Made on first use: a caller's text goes to disk before settings or Redis can fail."""
        from knowq.client.jobs import JobClient

        return JobClient(self.root, observer=self.observer)

    @property
    def store(self) -> "JobStore":
        return self.client.store

    def run(self, request: JobRequest, result: type[Result]) -> Result:
        return self.wait(self.client.submit(request), result)

    def wait(self, job_id: str, result: type[Result]) -> Result:
        if self.no_wait:
            return cast(Result, result.model_construct(job_id=job_id, ended=False))
        return self.client.wait(job_id, result, self.timeout)

    def notice(self, text: str) -> None:
        self.observer.notice(text)
