"""How a front end follows a wait."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knowq.jobs.kinds import Kind
    from knowq.jobs.record import Progress


class Observer:
    """Hears how a wait goes. This one ignores it."""

    @contextmanager
    def watching(self, job_id: str) -> Iterator[None]:
        """Runs around each wait."""
        yield

    def progress(self, kind: "Kind", progress: "Progress") -> None:
        pass

    def notice(self, text: str) -> None:
        pass
