"""A project's root and where its files are. Hooks import this, so it stays light."""

import os
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError

_MARKERS = ("knowz-vaults.md", ".ai-context", ".git")


class Project(NamedTuple):
    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The nearest folder, from `start` upwards, that looks like a project; else `start`.

        A submodule belongs to its parent's project, unless it has knowq's files itself.
        """
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            is_marked = any((folder / marker).exists() for marker in _MARKERS)
            if is_marked and not (_is_submodule(folder) and not cls(folder).has_own_files):
                return cls(folder)
        return cls(start)

    @classmethod
    def at(cls, folder: Path) -> "Project":
        """Exactly this folder, as `-C` names it."""
        if not folder.is_dir():
            raise KnowqError(f"{folder} is not a folder.", "Name an existing project folder.")
        return cls(folder.resolve())

    @property
    def has_own_files(self) -> bool:
        """Whether knowq has been set up or used here."""
        files = (self.vaults_file, self.context_dir, self.legacy_vaults_file, self.options_file)
        return any(map(Path.exists, (*files, self.queue_file, self.legacy_queue_file)))

    @property
    def queue_file(self) -> Path:
        return self.root / "knowz-pending.md"

    @property
    def legacy_queue_file(self) -> Path:
        return self.root / "knowzcode" / "pending_captures.md"

    @property
    def vaults_file(self) -> Path:
        return self.root / "knowz-vaults.md"

    @property
    def legacy_vaults_file(self) -> Path:
        return self.root / "knowzcode" / "knowzcode_vaults.md"

    def find_vaults_file(self) -> Path | None:
        """The current file hides the legacy one."""
        return next(filter(Path.exists, (self.vaults_file, self.legacy_vaults_file)), None)

    @property
    def options_file(self) -> Path:
        return self.root / "knowq.toml"

    @property
    def context_dir(self) -> Path:
        return self.root / ".ai-context"

    @property
    def buffer_file(self) -> Path:
        return self.context_dir / "buffer.md"

    @property
    def state_dir(self) -> Path:
        """Home of the local vaults. Inside git's own folder, `git clean` cannot reach it."""
        own = self.root / ".knowq"
        common = self.common_git_dir
        if common is None or own.is_dir():
            return own
        main_checkouts = common.parent / ".knowq"
        if common.name == ".git" and main_checkouts.is_dir():
            return main_checkouts
        return common / "knowq"

    @property
    def common_git_dir(self) -> Path | None:
        """Git's own folder, which all worktrees share."""
        git_dir = self._git_dir()
        return git_dir and _common(git_dir)

    @property
    def checkout_name(self) -> str:
        """Tells apart the worktrees that share a state folder; it survives a move."""
        git_dir = self._git_dir()
        return git_dir.name if git_dir and (git_dir / "commondir").is_file() else ""

    def is_worktree_beside(self, other: "Project") -> bool:
        """Whether the two lie in different checkouts of one repository."""
        ours, theirs = self.checkouts_git_dir(), other.checkouts_git_dir()
        return bool(ours and theirs and ours != theirs and _common(ours) == _common(theirs))

    def checkouts_git_dir(self) -> Path | None:
        """git's folder for the checkout that holds this project, also in a monorepo."""
        around = (Project(folder)._git_dir() for folder in (self.root, *self.root.parents))
        return next(filter(None, around), None)

    def ensure_state_dir(self) -> Path:
        from knowq.system.files import make_ignored_folder

        return make_ignored_folder(self.state_dir)

    def _git_dir(self) -> Path | None:
        entry = self.root / ".git"
        if entry.is_dir():
            return entry
        linked = _follow(entry, prefix="gitdir:")
        if linked and not linked.is_dir():
            # Falling back to `.knowq/` would quietly start a second, empty vault.
            raise KnowqError(
                f"{entry} points to {linked}, which cannot be seen from here.",
                "Mount the main repository too, or run `git worktree repair`.",
            )
        return linked


def _common(git_dir: Path) -> Path:
    return _follow(git_dir / "commondir") or git_dir


def _is_submodule(folder: Path) -> bool:
    """Whether the repository around it lists it. A worktree or a stray clone is not listed."""
    parent = next((each for each in folder.parents if (each / ".git").exists()), None)
    if parent is None or not (parent / ".gitmodules").is_file():
        return False
    lines = os.fsdecode((parent / ".gitmodules").read_bytes()).splitlines()
    settings = (line.partition("=") for line in lines)
    listed = (value.strip().strip('"') for key, _, value in settings if key.strip() == "path")
    return any(parent / path == folder for path in listed)


def _follow(pointer: Path, prefix: str = "") -> Path | None:
    if not pointer.is_file():
        return None
    target = os.fsdecode(pointer.read_bytes())
    if not target.startswith(prefix):
        return None
    return (pointer.parent / target.removeprefix(prefix).strip()).resolve()
