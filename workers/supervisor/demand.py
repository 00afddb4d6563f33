"""Start a pool or the model when it gets work. Each leaves by itself when it has none."""

import logging
import socket
import time
from collections.abc import Callable, Collection, Sequence

from knowq.jobs import keys
from knowq.jobs.embedded import Stack, module_command
from workers.supervisor.children import TICK_SECONDS, Child, Relay

_MODEL_IDLE_SECONDS = 180.0


class Demand:
    def __init__(self, workers: Sequence[Child], any_exists: Callable[..., bool]) -> None:
        """`any_exists` says whether Redis has one of some keys, and False if it does not answer."""
        self._workers = workers
        self._any_exists = any_exists
        self.last_busy = self._last_look = time.monotonic()

    def has_open_jobs(self) -> bool:
        return self._any_exists(keys.OPEN_JOBS)

    def expect(self, queues: Collection[str]) -> None:
        """Work is on its way, so their pools can load meanwhile."""
        for worker in self._workers:
            if set(worker.queues).intersection(queues):
                worker.want()

    def follow(self) -> None:
        if (now := time.monotonic()) - self._last_look < TICK_SECONDS:
            return
        self._last_look = now
        if self.has_open_jobs():
            self.last_busy = now
            for worker in self._workers:
                if worker.is_away and self._any_exists(*worker.queues):
                    worker.want()


class WarmModel:
    """The socket on which queries reach the model, whose process runs only while it is asked."""

    def __init__(self, stack: Stack, log: logging.Handler, idle_seconds: float | None) -> None:
        """It is let go in time for the stack's own `idle_seconds`, if those are fewer."""
        self._path = stack.model_socket
        self._listener = socket.socket(socket.AF_UNIX)
        idle = min(_MODEL_IDLE_SECONDS, (idle_seconds or _MODEL_IDLE_SECONDS * 2) / 2)
        command = [*module_command("workers.model"), str(self._listener.fileno()), str(idle)]
        descriptors = (self._listener.fileno(),)
        self.child = Child("model", command, Relay(log), on_demand=True, descriptors=descriptors)

    def listen(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.bind(str(self._path))
        self._listener.listen(128)

    @property
    def watched(self) -> list[int]:
        """What to wait on for a query that has nobody to answer it."""
        return [self._listener.fileno()] if self.child.is_away else []

    def follow_demand(self, ready: list[int]) -> None:
        if self._listener.fileno() in ready:
            self.child.want()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.close()
