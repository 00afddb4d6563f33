"""Tell which files have changed, from their status alone. Nothing is read until one has."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from knowq.search.documents import Changes
from knowq.system.files import status_stamp

Statuses = Iterator[tuple[str, os.stat_result]]


def file_changes(files: Statuses, cursor: str) -> Changes | None:
    now = time.time_ns()
    return changes_from({name: status_stamp(status, now) for name, status in files}, cursor)


def changes_from(stamps: dict[str, str], cursor: str) -> Changes | None:
    listing = "\0".join([*stamps, *stamps.values()]).encode(errors="surrogatepass")
    latest = hashlib.blake2b(listing, digest_size=16).hexdigest()
    return None if latest == cursor else Changes(latest, stamps)


def walk(root: Path, folder: str, is_wanted: Callable[[str], bool]) -> Statuses:
    """The wanted files below `folder`, named from `root`. Links and hidden names are passed by."""
    folders = [folder]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(root / folder) as entries:
            for entry in entries:
                name = f"{folder}/{entry.name}"
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(name)
                elif is_wanted(name) and entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        yield name, entry.stat()
