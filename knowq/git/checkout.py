"""Find a checkout and git's own folders without running git. Hooks import this: keep it light."""

import os
from pathlib import Path, PosixPath
from typing import NamedTuple

from knowq.system.errors import KnowqError


class ReadOnlyPath(PosixPath):
    """In a repository that is only read: git may fetch and refresh nothing there."""


class Checkout(NamedTuple):
    top: Path
    git_dir: Path

    @classmethod
    def around(cls, folder: Path) -> "Checkout | None":
        for top in (folder, *folder.parents):
            if (entry := top / ".git").is_dir():
                return cls(top, entry)
            if linked := _follow(entry, prefix="gitdir:"):
                if not linked.is_dir():  # Going on without git would start a second, empty vault.
                    raise KnowqError(
                        f"{entry} points to {linked}, which cannot be seen from here.",
                        "Mount the main repository too, or run `git worktree repair`.",
                    )
                return cls(top, linked)
        return None

    @property
    def common_dir(self) -> Path:
        """The folder that all worktrees share."""
        return _follow(self.git_dir / "commondir") or self.git_dir

    @property
    def name(self) -> str:
        """Empty for the main worktree. It survives a move."""
        return self.git_dir.name if (self.git_dir / "commondir").is_file() else ""

    @property
    def reflog(self) -> Path:
        return self.git_dir / "logs" / "HEAD"

    @property
    def position(self) -> int:
        """Grows whenever HEAD moves."""
        return self.reflog.stat().st_size if self.reflog.exists() else 0

    def worktrees(self) -> dict[str, Path]:
        """The top of each that exists, by its name."""
        common = self.common_dir
        entries = {each.parent.name: _follow(each) for each in common.glob("worktrees/*/gitdir")}
        entries[""] = common if common.name == ".git" else None
        tops = {name: entry.parent for name, entry in entries.items() if entry and entry.exists()}
        return tops | {self.name: self.top}

    def is_submodule(self) -> bool:
        """Whether the repository around it lists it. A worktree or a stray clone is not listed."""
        parent = next((each for each in self.top.parents if (each / ".git").exists()), None)
        if parent is None or not (parent / ".gitmodules").is_file():
            return False
        lines = os.fsdecode((parent / ".gitmodules").read_bytes()).splitlines()
        settings = (line.partition("=") for line in lines)
        listed = (value.strip().strip('"') for key, _, value in settings if key.strip() == "path")
        return any(parent / path == self.top for path in listed)


def _follow(pointer: Path, prefix: str = "") -> Path | None:
    if not pointer.is_file():
        return None
    target = os.fsdecode(pointer.read_bytes())
    if not target.startswith(prefix):
        return None
    return (pointer.parent / target.removeprefix(prefix).strip()).resolve()
