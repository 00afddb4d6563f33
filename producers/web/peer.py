"""Which of this machine's users is at the other end of a loopback connection."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

Address = tuple[str, int]

_CONNECTIONS = Path("/proc/net/tcp")
_ESTABLISHED = "01"  # Once its owner has closed it, a connection is listed as root's.


def user_of(client: Address, server: Address) -> int | None:
    """None if the system does not say. Only Linux does."""
    wanted = [_as_listed(client), _as_listed(server), _ESTABLISHED]
    with suppress(OSError), _CONNECTIONS.open(encoding="ascii") as lines:
        return next((int(row[7]) for row in map(str.split, lines) if row[1:4] == wanted), None)
    return None


def _as_listed(address: Address) -> str:
    host, port = address
    return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
