"""Find a vault's files by id, title or key, reading only those that changed. It is only a cache."""

import json
import math
import time
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from knowq.system.files import make_ignored_folder, status_stamp, write_atomically
from knowq.vaults.folder.parser import ItemFile
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.summaries import FileSummary, Served, aliases_of, sort_out, summary_of

_VERSION = 4
_KEPT_CHARACTERS = 16_000_000


class Catalog:
    """It lists the folder once, so use it for one operation."""

    def __init__(self, folder: Folder, cache: Path, *, may_write: bool = True) -> None:
        self._folder, self._cache, self._may_write = folder, cache, may_write
        self.just_read: dict[tuple[str, str], ItemFile] = {}
        """What `served_by` read, by path and stamp. An index is about to want the same."""

    def paths(self, alias: str) -> list[str]:
        return sorted(set(self._by_alias.get(alias, ())))

    def add(self, file: ItemFile) -> None:
        for alias in aliases_of(file):
            self._by_alias[alias].append(file.item.path or "")

    def served(self) -> Served:
        self._refresh()
        return sort_out(self._summaries)

    def served_by(self, deadline: float) -> tuple[Served, bool]:
        """As far as can be told by then, on `time.monotonic`'s clock; and whether that is all."""
        is_complete = self._refresh(deadline, _KEPT_CHARACTERS)
        return sort_out(self._summaries), is_complete

    @cached_property
    def stamps(self) -> dict[str, str]:
        """For each file, a value that differs whenever its content does."""
        now, stamps = time.time_ns(), {}
        for path, file in self._folder.walk():
            try:
                stamps[path] = status_stamp(file.stat(follow_symlinks=False), now)
            except OSError:
                stamps[path] = str(now)  # Reading it will tell whether it is gone.
        return stamps

    @cached_property
    def _summaries(self) -> dict[str, FileSummary]:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(self._cache.read_bytes())
            if stored["version"] == _VERSION:
                rows = stored["files"].items()
                return {path: FileSummary(*row) for path, row in rows if path in self.stamps}
        return {}

    @cached_property
    def _by_alias(self) -> dict[str, list[str]]:
        self._refresh()
        by_alias = defaultdict(list)
        for path, summary in self._summaries.items():
            for alias in summary.aliases:
                by_alias[alias].append(path)
        return by_alias

    def _refresh(self, deadline: float = math.inf, room: int = 0) -> bool:
        """Whether it finished by the deadline. It keeps files of so many characters in all."""
        known, stamps = self._summaries, self.stamps
        stale = [path for path in stamps if path not in known or known[path].stamp != stamps[path]]
        has_changed = bool(stale)
        while stale and time.monotonic() < deadline:
            known.pop(path := stale.pop(), None)
            if file := self._folder.read(path):
                known[path] = summary_of(file, stamps[path])
                if (room := room - len(file.item.content) - 1000) > 0:
                    self.just_read[path, stamps[path]] = file
        if has_changed and self._may_write:
            with suppress(OSError):
                make_ignored_folder(self._cache.parent)
                stored = json.dumps({"version": _VERSION, "files": known})
                write_atomically(self._cache, stored.encode(), durable=False)
        return not stale
