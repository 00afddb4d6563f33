"""The socket on which queries reach the model. Its process runs only while it is being asked."""

import logging
import socket

from knowq.jobs.embedded import Stack, module_command
from workers.supervisor.children import Child
from workers.supervisor.relay import Relay

_IDLE_SECONDS = 180.0


class WarmModel:
    def __init__(self, stack: Stack, log: logging.Handler, idle_seconds: float | None) -> None:
        """It is let go in time for the stack's own `idle_seconds`, if those are fewer."""
        self._path = stack.model_socket
        self._listener = socket.socket(socket.AF_UNIX)
        idle = min(_IDLE_SECONDS, (idle_seconds or _IDLE_SECONDS * 2) / 2)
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
