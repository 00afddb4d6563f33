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
        self.child = Child("model", command, Relay(log), descriptors=(self._listener.fileno(),))
        self.child.is_wanted = False

    def listen(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.bind(str(self._path))
        self._listener.listen(128)

    @property
    def watched(self) -> list[int]:
        """What to wait on for a query that has nobody to answer it."""
        return [] if self.child.is_wanted or self.child.process else [self._listener.fileno()]

    def follow_demand(self, ready: list[int]) -> None:
        # Once started it is no longer wanted, so it stays away when it ends.
        self.child.is_wanted = not self.child.process and (
            self.child.is_wanted or self._listener.fileno() in ready
        )

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._listener.close()
