"""Which files the records name, kept so that a hook seldom has to open the index."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import status_stamp, write_atomically

_VERSION = 2
# Of more files, the newest are watched. A folder shows any new, removed or replaced file at once;
# an older one that is edited in place shows when the cache expires.
_MOST_WATCHED_FILES = 300
_PARTIAL_SECONDS = 60


class FileCache(NamedTuple):
    """It holds for as long as the places that knowledge comes from are unchanged."""

    stamps: dict[str, str]
    expires: float | None
    named: list[str]
    """Every file and folder that a record may bear on."""
    ids: dict[str, list[str]]
    """For the files that have been asked about, the records that do."""

    @classmethod
    def load(cls, project: Project) -> "FileCache | None":
        with suppress(OSError, ValueError, TypeError, AttributeError):
            cache = cls(*json.loads(_path(project).read_bytes()))
            is_live = cache.expires is None or 0 < cache.expires - time.time() <= _PARTIAL_SECONDS
            if is_live and all(_stamp(path) == stamp for path, stamp in cache.stamps.items()):
                return cache
        return None

    @classmethod
    def watching(cls, project: Project, vault_folders: Iterable[Path]) -> "FileCache":
        """An empty one. Make it before reading, so that a change meanwhile is not missed."""
        from knowq.aging.verdicts import PRIVATE_VERDICTS

        tops = [project.state_dir / "vaults", *vault_folders]
        watched = [*tops, project.vaults_file, project.legacy_vaults_file, project.buffer_file]
        watched.append(project.state_dir / PRIVATE_VERDICTS)
        if checkout := project.checkout:  # A rename moves knowledge to another file.
            watched += [checkout.git_dir / "HEAD", checkout.git_dir / "index"]
        entries = [entry for top in tops for entry in _below(str(top))]
        files = sorted((e for e in entries if not e.is_dir()), key=_changed_at, reverse=True)
        paths = [*watched, *(e for e in entries if e.is_dir()), *files[:_MOST_WATCHED_FILES]]
        expires = time.time() + _PARTIAL_SECONDS if files[_MOST_WATCHED_FILES:] else None
        return cls({path: _stamp(path) for path in map(os.fspath, paths)}, expires, [], {})

    def ids_on(self, path: str) -> list[str] | None:
        """None if only the index can tell."""
        is_named = any(path == each or path.startswith(f"{each}/") for each in self.named)
        return self.ids.get(path) if is_named else []

    def save(self, project: Project) -> None:
        with suppress(OSError, KnowqError):  # Without it, the hook is only slower.
            project.ensure_state_dir()
            _path(project).parent.mkdir(exist_ok=True)
            write_atomically(_path(project), json.dumps(self).encode(), durable=False)


def _path(project: Project) -> Path:
    return project.state_dir / "index" / f"files-{project.checkout_name}.v{_VERSION}.json"


def _stamp(path: str) -> str:
    try:
        return status_stamp(os.stat(path), time.time_ns())  # noqa: PTH116 (a Path is twice as slow)
    except OSError:
        return ""


def _changed_at(entry: os.DirEntry[str]) -> float:
    try:
        return entry.stat().st_ctime
    except OSError:
        return 0


def _below(top: str) -> Iterator[os.DirEntry[str]]:
    folders = [top]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if not entry.name.startswith("."):
                    folders += [entry.path] * entry.is_dir(follow_symlinks=False)
                    yield entry
