"""Name a process so that, later, somebody can tell whether it is certainly gone."""

import os
import socket
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil


class ProcessId(NamedTuple):
    host: str
    """Only for messages."""
    pid_space: str
    """One boot of one machine or container; a pid means nothing outside it."""
    pid: int
    started: float
    """Seconds from boot, which a change of the clock cannot shift."""

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        return cls(socket.gethostname(), _pid_space(), pid, _started(psutil.Process(pid)))

    @classmethod
    def current(cls) -> "ProcessId":
        return cls.of(os.getpid())

    def is_local(self) -> bool:
        if self.pid_space == _pid_space():
            return True
        # Where there is no boot id, and in older records, it reads `<host>/<boot time>`.
        # macOS changes its host name with the network, so only the time counts.
        return not _linux_space() and self.pid_space.rpartition("/")[2] == _boot_time()

    def find(self) -> psutil.Process | None:
        """The live process, if it is on this machine and its pid was not reused."""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.pid)
            same = self.is_local() and abs(_started(process) - self.started) < 2
            if same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def is_known_dead(self) -> bool:
        """False for a frozen process, and for one that cannot be seen from here."""
        return self.is_local() and self.find() is None


def _started(process: psutil.Process) -> float:
    return round(process.create_time() - psutil.boot_time(), 2)


@cache
def _pid_space() -> str:
    return _linux_space() or _macos_space() or f"{socket.gethostname()}/{_boot_time()}"


def _linux_space() -> str | None:
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return None


def _macos_space() -> str | None:
    command = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(command, capture_output=True, text=True, timeout=5).stdout.strip()
    return None


def _boot_time() -> str:
    return f"{psutil.boot_time():.0f}"
