"""Find a vault's files by id, title or key without reading them all. Its file is only a cache."""

import json
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from knowq.system.files import make_ignored_folder, status_stamp, write_atomically
from knowq.vaults.folder.cards import Card, Served, card_of, sort_out
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.reading import ItemFile
from knowq.vaults.folder.writing import KEY_DIGITS_IN_NAME

# In a larger vault, a lookup goes by the names that knowq gave, and leaves those files unread.
SMALL_VAULT = 500

_VERSION = 1
_OUR_NAME = re.compile(r"-[0-9a-f]{12}\.md")
_OUR_ENDING = len("-0123456789ab.md")


class Catalog:
    """It lists the folder once, so use it for one operation."""

    def __init__(self, folder: Folder, cache: Path, *, may_write: bool = True) -> None:
        self._folder, self._cache, self._may_write = folder, cache, may_write
        self._found: dict[str, set[str]] = {}
        self._added: dict[str, set[str]] = defaultdict(set)
        self._is_complete = False

    def paths(self, clues: Iterable[str]) -> set[str]:
        """The files that may fit any of these. One call for many costs no more than for one."""
        clues = set(clues)
        if new := clues - self._found.keys():
            self._look_for(new)
        return {path for clue in clues for path in self._found[clue] | self._added[clue]}

    def add(self, file: ItemFile) -> None:
        for clue in card_of(file).clues:
            self._added[clue].add(file.item.path or "")

    def complete(self) -> bool:
        """Read every file that has changed. False if that had been done."""
        if self._is_complete:
            return False
        self._found.clear()
        self._is_complete = self._refresh(self.stamps)
        return True

    def served(self) -> Served:
        self.complete()
        return self._sorted_out()

    def served_by(self, deadline: float) -> tuple[Served, bool]:
        """As far as can be told by then, on `time.monotonic`'s clock; and whether that is all."""
        is_complete = self._refresh(self.stamps, deadline)
        return self._sorted_out(), is_complete

    @property
    def is_large(self) -> bool:
        return len(self._listing) > SMALL_VAULT

    @cached_property
    def stamps(self) -> dict[str, str]:
        """For each file, a value that differs whenever its content does."""
        return self.stamps_of(self._listing)

    @cached_property
    def _listing(self) -> dict[str, os.DirEntry[str]]:
        return dict(self._folder.walk())

    @cached_property
    def _rows(self) -> dict[str, list[Any]]:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored, listing = json.loads(self._cache.read_bytes()), self._listing
            if stored["version"] == _VERSION:
                return {path: row for path, row in stored["files"].items() if path in listing}
        return {}

    @cached_property
    def _ours(self) -> list[str]:
        """The files whose names are to be trusted. All others are brought up to date."""
        if not self.is_large:
            self.complete()
            return []
        ours = [path for path in self._listing if _OUR_NAME.fullmatch(path[-_OUR_ENDING:])]
        if len(ours) < len(self._listing):
            self._refresh(self.stamps_of(self._listing.keys() - set(ours)))
        return ours

    def _look_for(self, clues: set[str]) -> None:
        found: dict[str, set[str]] = {clue: set() for clue in clues}
        for path in self._ours:
            digits = path[1 - _OUR_ENDING : -3]
            title = path[path.rfind("/") + 1 : -_OUR_ENDING]
            if title in clues or digits in clues or digits[:KEY_DIGITS_IN_NAME] in clues:
                for clue in clues & {title, digits, digits[:KEY_DIGITS_IN_NAME]}:
                    found[clue].add(path)
        for path, row in self._rows.items():
            if not clues.isdisjoint(row[1]):
                for clue in clues.intersection(row[1]):
                    found[clue].add(path)
        self._found |= found

    def _sorted_out(self) -> Served:
        return sort_out({path: Card(*row) for path, row in self._rows.items()})

    def _refresh(self, stamps: dict[str, str], deadline: float = math.inf) -> bool:
        """Whether it finished by the deadline."""
        rows = self._rows
        stale = [path for path, stamp in stamps.items() if rows.get(path, [""])[0] != stamp]
        has_changed = bool(stale)
        while stale and time.monotonic() < deadline:
            rows.pop(path := stale.pop(), None)
            if file := self._folder.read(path):
                rows[path] = list(card_of(file, stamps[path]))
        if has_changed and self._may_write:
            with suppress(OSError):
                make_ignored_folder(self._cache.parent)
                stored = json.dumps({"version": _VERSION, "files": rows}, separators=(",", ":"))
                write_atomically(self._cache, stored.encode(), durable=False)
        return not stale

    def stamps_of(self, paths: Iterable[str]) -> dict[str, str]:
        now, stamps = time.time_ns(), {}
        for path in paths:
            try:
                stamps[path] = status_stamp(self._listing[path].stat(follow_symlinks=False), now)
            except (OSError, KeyError):
                stamps[path] = str(now)  # Reading it will tell whether it is gone.
        return stamps
