"""Find a vault's files by id, title or key without reading them all. Its file is only a cache."""

import json
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from knowq.system.files import make_ignored_folder, status_stamp, write_atomically
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.reading import ItemFile
from knowq.vaults.folder.summaries import FileSummary, Served, aliases_of, sort_out, summary_of
from knowq.vaults.folder.writing import KEY_DIGITS_IN_NAME

# In a larger vault, a lookup goes by the names that knowq gave, and leaves those files unread.
SMALL_VAULT = 500

_VERSION = 3
_FEW_LOOKUPS = 4  # As for one save. Going through the files so often is quicker than indexing.
_KEPT_CHARACTERS = 16_000_000
_OUR_NAME = re.compile(r"-[0-9a-f]{12}\.md")
_OUR_ENDING = len("-0123456789ab.md")


class Catalog:
    """It lists the folder once, so use it for one operation."""

    def __init__(self, folder: Folder, cache: Path, *, may_write: bool = True) -> None:
        self._folder, self._cache, self._may_write = folder, cache, may_write
        self._lookups = 0
        self._added: dict[str, set[str]] = defaultdict(set)
        self._is_complete = False
        self.just_read: dict[tuple[str, str], ItemFile] = {}
        """What `served_by` read, by path and stamp. An index is about to want the same."""

    def paths(self, aliases: Iterable[str]) -> set[str]:
        """The files that may fit any of these."""
        wanted = set(aliases)
        found = {path for alias in wanted for path in self._added[alias]}
        self._lookups += 1
        if self._lookups > _FEW_LOOKUPS:
            return found.union(*(self._by_alias.get(alias, ()) for alias in wanted))
        return found | {path for path, its in self._aliases() if not wanted.isdisjoint(its)}

    def add(self, file: ItemFile) -> None:
        for alias in aliases_of(file):
            self._added[alias].add(file.item.path or "")

    def complete(self) -> bool:
        """Read every file that has changed. False if that had been done."""
        if self._is_complete:
            return False
        self.__dict__.pop("_by_alias", None)
        self._is_complete = self._refresh(self.stamps)
        return True

    def served(self) -> Served:
        self.complete()
        return self._sorted_out()

    def served_by(self, deadline: float) -> tuple[Served, bool]:
        """As far as can be told by then, on `time.monotonic`'s clock; and whether that is all."""
        is_complete = self._refresh(self.stamps, deadline, _KEPT_CHARACTERS)
        return self._sorted_out(), is_complete

    @property
    def is_large(self) -> bool:
        return any(islice(self._folder.walk(), SMALL_VAULT, None))

    @cached_property
    def stamps(self) -> dict[str, str]:
        """For each file, a value that differs whenever its content does."""
        return self.stamps_of(self._listing)

    @cached_property
    def _listing(self) -> dict[str, os.DirEntry[str]]:
        return dict(self._folder.walk())

    @cached_property
    def _rows(self) -> dict[str, list[Any]]:
        """At first only those that say more than their files' names, which is enough to look up."""
        return self._stored(0)

    @cached_property
    def _all_rows(self) -> dict[str, list[Any]]:
        self._rows.update(self._stored(1) | self._rows)
        return self._rows

    def _stored(self, line: int) -> dict[str, list[Any]]:
        with (
            suppress(OSError, ValueError, KeyError, TypeError, AttributeError, StopIteration),
            self._cache.open("rb") as file,
        ):
            stored, listing = json.loads(next(islice(file, line, None))), self._listing
            if stored["version"] == _VERSION:
                return {path: row for path, row in stored["files"].items() if path in listing}
        return {}

    def _store(self) -> None:
        parts: tuple[dict[str, list[Any]], ...] = ({}, {})
        for path, row in self._all_rows.items():
            parts[FileSummary(*row).is_plain][path] = row
        lines = (json.dumps({"version": _VERSION, "files": part}) for part in parts)
        with suppress(OSError):
            make_ignored_folder(self._cache.parent)
            write_atomically(self._cache, "\n".join(lines).encode(), durable=False)

    @cached_property
    def _ours(self) -> list[str]:
        """The files whose names are to be trusted. All others are brought up to date."""
        if len(self._listing) <= SMALL_VAULT:
            self.complete()
            return []
        ours = [path for path in self._listing if _OUR_NAME.fullmatch(path[-_OUR_ENDING:])]
        if len(ours) < len(self._listing):
            stamps = self.stamps_of(self._listing.keys() - set(ours))
            if _stale(self._rows, stamps):
                self._refresh(stamps)
        return ours

    @cached_property
    def _by_alias(self) -> dict[str, list[str]]:
        by_alias = defaultdict(list)
        for path, aliases in self._aliases():
            for alias in aliases:
                by_alias[alias].append(path)
        return by_alias

    def _aliases(self) -> Iterator[tuple[str, Iterable[str]]]:
        for path in self._ours:
            digits = path[1 - _OUR_ENDING : -3]
            title = path[path.rfind("/") + 1 : -_OUR_ENDING]
            yield path, (title, digits, digits[:KEY_DIGITS_IN_NAME])
        for path, row in self._rows.items():
            yield path, row[1]

    def _sorted_out(self) -> Served:
        return sort_out({path: FileSummary(*row) for path, row in self._all_rows.items()})

    def _refresh(self, stamps: dict[str, str], deadline: float = math.inf, room: int = 0) -> bool:
        """Whether it finished by the deadline. It keeps files of so many characters in all."""
        rows = self._all_rows
        stale = _stale(rows, stamps)
        has_changed = bool(stale)
        while stale and time.monotonic() < deadline:
            rows.pop(path := stale.pop(), None)
            if file := self._folder.read(path):
                rows[path] = list(summary_of(file, stamps[path]))
                if (room := room - len(file.item.content) - 1000) > 0:
                    self.just_read[path, stamps[path]] = file
        if has_changed and self._may_write:
            self._store()
        return not stale

    def _status(self, path: str) -> os.stat_result:
        found = self.__dict__.get("_listing", {}).get(path)
        return (found or self._folder.root / path).stat(follow_symlinks=False)

    def stamps_of(self, paths: Iterable[str]) -> dict[str, str]:
        now, stamps = time.time_ns(), {}
        for path in paths:
            try:
                stamps[path] = status_stamp(self._status(path), now)
            except OSError:
                stamps[path] = str(now)  # Reading it will tell whether it is gone.
        return stamps


def _stale(rows: dict[str, list[Any]], stamps: dict[str, str]) -> list[str]:
    return [path for path, stamp in stamps.items() if rows.get(path, [""])[0] != stamp]
