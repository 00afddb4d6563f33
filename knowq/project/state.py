"""Where a project's state folder is. Hooks import this, so it stays light.

In a repository it is inside git's common folder, which no checkout, clean or removed worktree
reaches. A state that is found anywhere else is moved there.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.git.checkout import Checkout
from knowq.system.errors import KnowqError

OUTSIDE_GIT = ".knowq"
ARRIVALS = "arrived"
"""In a state folder, it has the states that came when that one was already there."""
EARLIER_COPIES = "folders/uncommitted"
EARLIER_JOURNALS = "digest*.json"

_SUBPROJECTS = "knowq-projects"
_HOMES = "homes-1.jsonl"
_VAULTS_FILE = "knowz-vaults.md"


def state_folder(root: Path) -> Path:
    if (checkout := Checkout.around(root)) is None:
        return _kept_private(root / OUTSIDE_GIT)
    path = root.relative_to(checkout.top)
    earlier = [root / OUTSIDE_GIT]
    if checkout.name and checkout.common_dir.name == ".git":
        earlier.insert(0, checkout.common_dir.parent / path / OUTSIDE_GIT)
    if path.parts:
        folder = Subprojects(checkout).folder_of(path.as_posix())
    elif not (folder := checkout.common_dir / "knowq").exists() and not checkout.name:
        with suppress(KnowqError):  # It may have been a subproject before its own `git init`.
            if outer := Checkout.around(root.parent):
                earlier += Subprojects(outer).known(root.relative_to(outer.top).as_posix())
    for source in filter(Path.is_dir, earlier):
        from knowq.project.relocation import relocate

        if not relocate(source, folder, checkout.common_dir) and not folder.exists():
            return source
    return _kept_private(folder)


class _Home(NamedTuple):
    path: str
    """Of a subproject, from the repository's top."""
    name: str
    """Of its state folder."""
    stamp: str
    """Of its vault file, which keeps this when it is moved."""


class Subprojects:
    """Each has a state folder of its own, which it keeps under any later name."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout, self._folder = checkout, checkout.common_dir / _SUBPROJECTS
        self._homes: list[_Home] = []
        with suppress(OSError):
            for line in (self._folder / _HOMES).read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    self._homes.append(_Home(*json.loads(line)))
        moves = dict.fromkeys((home.name, home.path) for home in self._homes)
        self._latest = dict(moves.keys())
        """By a state's name, the last path that its project was moved to."""

    def known(self, path: str) -> list[Path]:
        """A new project at a path that another has left does not get that one's state."""
        names = (home.name for home in reversed(self._homes) if home.path == path)
        own = (n for n in names if self._latest[n] == path or not self._is_at(self._latest[n]))
        return [self._folder / name for name in own][:1]

    def folder_of(self, path: str) -> Path:
        stamp = self._stamp(path)
        known = self.known(path)
        name = known[0].name if known else self._moved_to(path, stamp) or self._new_name(path)
        if (home := _Home(path, name, stamp)) not in self._homes and self._is_used(path):
            with suppress(OSError):
                self._folder.mkdir(mode=0o700, exist_ok=True)
                with (self._folder / _HOMES).open("a") as homes:
                    homes.write(f"\n{json.dumps(home)}")
        return self._folder / name

    def left_behind(self) -> dict[str, Path]:
        """The states of the subprojects that no worktree has, by their last path."""
        tops = self._checkout.worktrees().values()
        in_use = {h.name for h in self._homes if any(self._is_used(h.path, top) for top in tops)}
        folders = {path: self._folder / n for n, path in self._latest.items() if n not in in_use}
        return {path: folder for path, folder in folders.items() if folder.is_dir()}

    def _moved_to(self, path: str, stamp: str) -> str | None:
        """A move on this disk keeps the stamp. One that a pull brings is known to git."""
        if same := [home.name for home in self._homes if stamp and home.stamp == stamp]:
            return same[0]
        for name, earlier in self._latest.items():
            if not self._is_at(earlier):
                from knowq.git.contents import later_names

                with suppress(KnowqError):
                    if path in later_names(self._checkout, earlier):
                        return name
        return None

    def _new_name(self, path: str) -> str:
        name = f"{path.rpartition('/')[2][:40]}-{zlib.crc32(os.fsencode(path)):08x}"
        while name in self._latest:
            name += "+"
        return name

    def _is_at(self, path: str) -> bool:
        """By the files that git moves: a pull leaves the ignored ones where they were."""
        root = self._checkout.top / path
        return any((root / name).exists() for name in (_VAULTS_FILE, ".ai-context/increments"))

    def _is_used(self, path: str, top: Path | None = None) -> bool:
        root = (top or self._checkout.top) / path
        return any((root / n).exists() for n in (_VAULTS_FILE, ".ai-context", "knowz-pending.md"))

    def _stamp(self, path: str) -> str:
        with suppress(OSError):
            status = (self._checkout.top / path / _VAULTS_FILE).stat()
            return f"{status.st_ino} {status.st_mtime_ns}"
        return ""


def _kept_private(folder: Path) -> Path:
    with suppress(OSError):
        if not folder.is_symlink() and folder.stat().st_mode & 0o077:
            from knowq.project.relocation import make_private

            make_private(folder)
    return folder
