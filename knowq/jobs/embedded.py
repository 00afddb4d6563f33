"""How producers and workers find and talk to the embedded stack's supervisor."""

import hashlib
import json
import os
import re
import socket
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.system.home import home_dir

MEMBER_VARIABLE = "KNOWQ_STACK_MEMBER"
"""Set in the workers that the embedded stack has started."""

_INSTALLED_IN = Path(__file__).parents[2]
_SOCKET_FOLDER_BYTES = 80  # A socket's whole path must stay under about 104 bytes.


class Stack(NamedTuple):
    """The files of one user's embedded stack."""

    folder: Path

    @classmethod
    def of_user(cls) -> "Stack":
        return cls(home_dir() / "stack")

    @property
    def supervisor_lock(self) -> Path:
        return self.folder / "supervisor.lock"

    @property
    def start_lock(self) -> Path:
        return self.folder / "start.lock"

    @property
    def stopped_marker(self) -> Path:
        """Left by `knowq down`, so that a waiting command does not undo it."""
        return self.folder / "stopped"

    @property
    def control_socket(self) -> Path:
        return self.socket_folder / "control.sock"

    @property
    def redis_socket(self) -> Path:
        return self.socket_folder / "redis.sock"

    @property
    def model_socket(self) -> Path:
        return self.socket_folder / "model.sock"

    @property
    def redis_url(self) -> str:
        return f"unix://{self.redis_socket}"

    @property
    def socket_folder(self) -> Path:
        """Our own folder if its name fits a socket address and a URL, else a short one."""
        path = os.fsencode(self.folder)
        if len(path) <= _SOCKET_FOLDER_BYTES and re.fullmatch(rb"[\w./-]+", path):
            return self.folder
        # Not TMPDIR: every caller must arrive at the same place.
        return Path(f"/tmp/knowq-{os.getuid()}-{hashlib.sha256(path).hexdigest()[:16]}")

    def prepare(self) -> None:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.socket_folder.mkdir(mode=0o700, exist_ok=True)
        self._require_private()

    def ask(self, request: str, **fields: object) -> dict[str, Any] | None:
        """One exchange with the supervisor; None if there is none, or it does not answer."""
        with suppress(OSError, ValueError):
            return self.exchange(self.control_socket, {"request": request, **fields}, 5)
        return None

    def exchange(self, address: Path, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        self._require_private()
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(seconds)
            line.connect(str(address))
            line.sendall(json.dumps(request).encode() + b"\n")
            with line.makefile("rb") as replies:
                return dict(json.loads(replies.readline()))

    def expect(self, *queues: str) -> None:
        """Have the workers for these queues start now, if the stack runs and they do not."""
        self.ask("expect", queues=queues)

    def record_processes(self, pids: list[int]) -> None:
        """Note the stack's processes, so that they can be ended if the supervisor is killed."""
        from knowq.system.processes import ProcessId

        known = [ProcessId.of(pid) for pid in pids]
        with suppress(OSError):  # A full disk must not stop the supervision.
            write_atomically(self._process_list, json.dumps(known).encode(), durable=False)

    def end_recorded_processes(self) -> None:
        import psutil

        from knowq.system.processes import ProcessId

        try:
            recorded = [ProcessId(*row) for row in json.loads(self._process_list.read_bytes())]
        except (FileNotFoundError, ValueError, TypeError):
            return
        doomed = []
        for process in filter(None, (known.find() for known in recorded)):
            with suppress(psutil.NoSuchProcess):
                doomed += [process, *process.children(recursive=True)]
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(doomed, timeout=2)

    @property
    def _process_list(self) -> Path:
        return self.folder / "processes.json"

    def _require_private(self) -> None:
        # Credentials cross these sockets, and anybody can create a folder in /tmp.
        found = self.socket_folder.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode):
            raise KnowqError(
                f"{self.socket_folder} is not a folder of yours.",
                "Remove it, or set KNOWQ_HOME to a short path that you own.",
            )
        if found.st_mode & 0o077:
            self.socket_folder.chmod(0o700)


def module_command(module: str) -> list[str]:
    """Runs one of our modules. With -P, a project's own `workers` folder cannot shadow it."""
    return [sys.executable, "-P", "-m", module]


def with_our_code_first(environment: Mapping[str, str]) -> dict[str, str]:
    """Nor can a package of that name on PYTHONPATH, which we may need to find our libraries."""
    if not (theirs := environment.get("PYTHONPATH")):
        return dict(environment)
    return {**environment, "PYTHONPATH": f"{_INSTALLED_IN}{os.pathsep}{theirs}"}


@cache
def build_id() -> str:
    """Identifies the installed code, so that an upgrade or an edit restarts the stack."""
    digest = hashlib.sha256()
    for package in ("knowq", "workers"):
        for folder, subfolders, names in os.walk(_INSTALLED_IN / package):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            for name in sorted(names):
                if name.endswith((".py", ".lua")):
                    digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()[:16]
