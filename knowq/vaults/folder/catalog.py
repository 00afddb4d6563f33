"""Find a vault's files by id, title or key, reading only those that changed. It is only a cache.

It also says which files to serve when several are one item.
"""

import json
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from knowq.system.files import make_ignored_folder, status_stamp, write_atomically
from knowq.vaults.base import content_digest, short_hash
from knowq.vaults.folder.parser import ItemFile
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.renderer import id_for, name_digits
from knowq.vaults.vault_file import fold

_VERSION = 5
_KEPT_CHARACTERS = 16_000_000
_READING_SECONDS = 0.03


class FileSummary(NamedTuple):
    """It holds digests, and none of the item's text."""

    stamp: str
    """Of the file's status when it was read."""
    aliases: list[str]
    """What it can be looked up by."""
    id: str
    content: str
    origin: str
    """The key and the change that made it."""
    made: str
    """Tells apart two blocks with one origin."""
    is_as_made: bool
    problem: str


class Served(NamedTuple):
    ids: dict[str, str]
    """The files to show, each with the id that it goes by."""
    problems: dict[str, str]
    """The files that are left out, and why."""
    remarks: list[str]
    """About files that are served, but could use a person's attention."""
    hidden: set[str]
    """The files that only repeat another."""


def title_alias(title: str) -> str:
    return short_hash(fold(title))[:12]


def _aliases_of(file: ItemFile) -> list[str]:
    names = {file.item.id.lower(), file.path.lower(), title_alias(file.item.title)}
    return [*names, *{mark.key for mark in file.marks}]


def summary_of(file: ItemFile, stamp: str = "") -> FileSummary:
    item, first = file.item, file.marks[0] if file.marks and file.is_ours else None
    is_as_made = first is not None and item.id == id_for(item, first)
    return FileSummary(
        stamp=stamp,
        aliases=_aliases_of(file),
        id=item.id,
        content=content_digest(item)[:16],
        origin=file.origin,
        made="".join(first.stamps[:1]) if first else "",
        is_as_made=is_as_made,
        problem=file.problem,
    )


def claim_on(item_id: str, path: str) -> tuple[bool, int, str]:
    """Sorts the files with one id, its owner first. A copy has a longer name, or another one."""
    return not PurePosixPath(path).stem.endswith(name_digits(item_id)), len(path), path


def _sort_out(files: dict[str, FileSummary]) -> Served:
    problems = {path: summary.problem for path, summary in files.items() if summary.problem}
    ids, remarks = {path: summary.id for path, summary in files.items()}, []
    for item_id, paths in _groups(files, lambda path: files[path].id):
        owner, *copies = sorted(paths, key=lambda path: claim_on(item_id, path))
        for path in copies:
            remarks.append(f"{path} repeats the id of {owner}. Delete it, or its `id` line.")
            ids[path] = path
            if files[path].content == files[owner].content:
                del ids[path]
    owners = [path for path, item_id in ids.items() if item_id == files[path].id]
    for _, twins in _groups(owners, lambda path: files[path].origin):
        for path in _redundant({path: files[path] for path in sorted(twins)}):
            del ids[path]
    remarks += [
        f"{' and '.join(sorted(paths))} differ only in case, so a clone on macOS or Windows "
        "gets only one. Rename one."
        for _, paths in _groups(files, str.casefold)
    ]
    shown = {path: item_id for path, item_id in ids.items() if path not in problems}
    return Served(shown, problems, sorted(remarks), files.keys() - ids.keys() - problems.keys())


def _redundant(twins: dict[str, FileSummary]) -> Iterable[str]:
    """One capture, saved in two clones. Once one has been changed, the other is out of date."""
    changed = {summary.made for summary in twins.values() if not summary.is_as_made}
    seen = set()
    for path, summary in twins.items():
        if summary.content in seen or (summary.is_as_made and changed - {summary.made}):
            yield path
        else:
            seen.add(summary.content)


def _groups(paths: Iterable[str], key: Callable[[str], str]) -> list[tuple[str, list[str]]]:
    """Those of two or more."""
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return [(name, group) for name, group in groups.items() if name and len(group) > 1]


class Catalog:
    """It lists the folder once, so use it for one operation."""

    def __init__(self, folder: Folder, cache: Path, *, may_write: bool = True) -> None:
        self._folder, self._cache, self._may_write = folder, cache, may_write
        self.just_read: dict[str, ItemFile] = {}
        """What `served_by` read, by path. An index is about to want the same."""

    def paths(self, alias: str) -> list[str]:
        return sorted(set(self._by_alias.get(alias, ())))

    def add(self, file: ItemFile) -> None:
        for alias in _aliases_of(file):
            self._by_alias[alias].append(file.path)

    def served(self) -> Served:
        self._refresh()
        return _sort_out(self._summaries)

    def served_by(self, deadline: float) -> tuple[Served, bool]:
        """As far as can be told by then, on `time.monotonic`'s clock; and whether that is all."""
        is_complete = self._refresh(deadline, _KEPT_CHARACTERS)
        return _sort_out(self._summaries), is_complete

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
            for path, file in self._read_some(stale, deadline).items():
                known.pop(path, None)
                if file:
                    known[path] = summary_of(file, stamps[path])
                    if (room := room - len(file.item.content) - 1000) > 0:
                        self.just_read[path] = file
        if has_changed and self._may_write:
            with suppress(OSError):
                make_ignored_folder(self._cache.parent)
                stored = json.dumps({"version": _VERSION, "files": known})
                write_atomically(self._cache, stored.encode(), durable=False)
        return not stale

    def _read_some(self, paths: list[str], deadline: float) -> dict[str, ItemFile | None]:
        """Takes them off the list. To read many in a row keeps the CPU's caches warm."""
        files, end = {}, min(time.monotonic() + _READING_SECONDS, deadline)
        while paths and time.monotonic() < end:
            path = paths.pop()
            files[path] = self._folder.read(path)
        return files
