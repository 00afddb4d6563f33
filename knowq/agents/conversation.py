"""What an agent has been given in one conversation, so that nothing is given twice."""

import json
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from knowq.project.root import Project
from knowq.system.files import locked, write_atomically
from knowq.system.home import ensure_home, home_dir

_FOLDER = "conversations"
_VERSION = 1
_KEPT_SECONDS = 30 * 24 * 3600  # As long as agents keep a conversation that can be resumed.
_LOCK_SECONDS = 0.5


class Conversation:
    """A file of keys, such as records' ids, and of no text. Without a `name` it keeps nothing."""

    def __init__(self, name: str, project: Project) -> None:
        self._name, self._project = name, project

    def given(self) -> set[str]:
        with suppress(OSError, ValueError, TypeError):
            return set(json.loads(self._path().read_bytes())) if self._name else set()
        return set()

    def claim(self, keys: Iterable[str]) -> set[str]:
        """Those that are new, which from now on are not. Hooks for several tools run at once."""
        wanted = set(keys)
        if not (self._name and wanted):
            return wanted
        (ensure_home() / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        with locked(self._path().with_name("lock"), wait=_LOCK_SECONDS):
            given = self.given()
            if wanted - given:
                data = json.dumps(sorted(given | wanted)).encode()
                write_atomically(self._path(), data, durable=False)
        return wanted - given

    def forget(self) -> None:
        self._path().unlink(missing_ok=True)

    def _path(self) -> Path:
        # Worktrees share their state folder, so a move between them repeats nothing.
        identity = f"{self._name}\0{self._project.state_dir}".encode(errors="replace")
        readable = "".join(filter(str.isalnum, self._name.encode("ascii", "ignore").decode()))
        return home_dir() / _FOLDER / f"{readable[:100]}-{zlib.crc32(identity):08x}.v{_VERSION}"


def forget_old_conversations() -> None:
    for path in (home_dir() / _FOLDER).glob("*.v*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
