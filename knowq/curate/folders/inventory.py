"""Which documents a folder holds, and what else it holds that is passed by."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from knowq.documents import reader
from knowq.git.ignored import ignored_in
from knowq.research.layout import REPORT_NAME
from knowq.system.errors import KnowqError, explained
from knowq.system.files import status_stamp
from knowq.text.decoding import counted, printable

MAX_FILES = 100_000
_PASSED_BY = (".", "~$", "kept-source-")
_OUTLINE_VERSION = 1
_KINDS_NAMED = 6
_PROBLEMS_NAMED = 3


@dataclass
class Listing:
    stamps: dict[str, str] = field(default_factory=dict)
    """For each document's path from the folder."""
    other_kinds: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def skipped(self, folder: Path, unreadable: Sequence[str]) -> str:
        """What was left out and why, or nothing. `unreadable` says why documents were."""
        problems = sorted(p.replace(f"{folder}{os.sep}", "") for p in (*self.problems, *unreadable))
        kinds = sorted(self.other_kinds.items(), key=lambda pair: (-pair[1], pair[0]))
        named = [f"{count:,} {kind}" for kind, count in kinds[:_KINDS_NAMED]]
        if others := sum(count for _, count in kinds[_KINDS_NAMED:]):
            named.append(f"{others:,} more")
        reasons = []
        if kinds:
            files = f"{self.other_kinds.total():,}"
            reasons.append(f"{files} of a kind that is not read ({', '.join(named)})")
        if problems:
            files, first = f"{len(problems):,}", problems[:_PROBLEMS_NAMED]
            named = [each.rstrip(".") for each in first] + ["…"] * (problems != first)
            reasons.append(f"{files} that could not be read ({'; '.join(named)})")
        total = counted(self.other_kinds.total() + len(problems), "file")
        return printable(f"Skipped {total} in {folder}: {' and '.join(reasons)}.") * bool(reasons)


def list_folder(folder: Path) -> Listing:
    """Hidden files do not count, nor those that git ignores. `folder` has no links in its path."""
    listing, now = Listing(), time.time_ns()
    inside = str(folder).rstrip(os.sep) + os.sep
    for entry in _entries(folder, listing.problems):
        try:
            path = os.path.realpath(entry) if entry.is_symlink() else entry.path
            if not path.startswith(inside):
                listing.problems.append(f"{entry.path} leads outside the folder.")
            elif path.lower().endswith(tuple(reader.FORMATS)):
                stamp = f"{reader.VERSION}.{_OUTLINE_VERSION} {status_stamp(entry.stat(), now)}"
                listing.stamps[path.removeprefix(inside)] = stamp
            elif not entry.is_dir():
                listing.other_kinds[Path(entry.name).suffix.lower()[:12] or "without a suffix"] += 1
        except OSError as error:
            listing.problems.append(explained(error).cause)
        if len(listing.stamps) > MAX_FILES:
            raise KnowqError(
                f"{folder} holds more than {MAX_FILES:,} documents.", "Name a smaller folder."
            )
    return listing


def _entries(top: Path, problems: list[str]) -> Iterator[os.DirEntry[str]]:
    folders, ignored = [str(top)], set[str]()
    while folders:
        try:
            with os.scandir(folder := folders.pop()) as listed:
                entries = sorted(listed, key=lambda entry: entry.name)
        except OSError as error:
            if folder == str(top):
                raise explained(error) from None
            problems.append(explained(error).cause)
            continue
        if folder == str(top) or any(entry.name == ".git" for entry in entries):
            ignored |= ignored_in(Path(folder))
        for entry in (each for each in entries if each.path not in ignored):
            # Our report and kept sources quote the questions, so they would be the best sources.
            # Word keeps a `~$` file beside a document that is open.
            if entry.name.startswith(_PASSED_BY) or entry.name in (REPORT_NAME, "node_modules"):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            else:
                yield entry
