"""Which files and folders a project has now."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from knowq.git.changes import listed, uncommitted, with_folders
from knowq.git.repository import NO_FETCH, GitError, ask_git, run_git

_RECENT_COMMITS = 2_000  # Each search asks, for as long as a new vault is empty.


class Tree:
    """Git decides, since a folder outlives its files on disk and a sparse checkout lacks both."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def has_file(self, path: str) -> bool:
        """On disk. This is the quick answer to most questions, and needs no git."""
        return os.path.isfile(os.path.join(self._root, path))  # noqa: PTH113, PTH118

    def has(self, path: str) -> bool:
        """Whether git has it, or would take it."""
        if self._names is None:
            return os.path.lexists(self._root / path)
        return path in self._names

    def is_unseen(self, path: str) -> bool:
        """Whether git cannot tell if it is there: it is ignored, or lies in a submodule."""
        if self._names is None:
            return False
        if not self._files.isdisjoint(with_folders(path)) or os.path.lexists(self._root / path):
            return True
        with suppress(GitError):
            return self._has_rules and bool(
                ask_git(self._root, "check-ignore", "--", f"./{path}", f"./{path}/")
            )
        return False

    @cached_property
    def changed(self) -> set[str]:
        """The files that differ from HEAD, and their folders."""
        with suppress(GitError):
            return {name for path in uncommitted(self._root) for name in with_folders(path)}
        return set()

    def entries(self, folder: str) -> set[str]:
        """The names in a folder, which is empty for the root. A folder's ends in a slash."""
        if self._listing is None:
            path = self._root / folder
            return (
                {e.name + "/" * e.is_dir() for e in path.glob("[!.]*")} if path.is_dir() else set()
            )
        prefix = f"{folder}/" * bool(folder)
        below = (path[len(prefix) :] for path in self._listing if path.startswith(prefix))
        return {"".join(each.partition("/")[:2]) for each in below}

    def named(self, base_name: str) -> list[str]:
        """The files with this name, in any folder."""
        return self._by_base_name.get(base_name, [])

    @cached_property
    def _has_rules(self) -> bool:
        return bool(self.named(".gitignore"))

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._files:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    @cached_property
    def _files(self) -> set[str]:
        return self._listing or set()

    @cached_property
    def _names(self) -> set[str] | None:
        if self._listing is None:
            return None
        folders = {path.rpartition("/")[0] for path in self._listing}
        return self._listing | {name for folder in folders for name in with_folders(folder)}

    @cached_property
    def _listing(self) -> set[str] | None:
        with suppress(GitError):
            lines = listed(
                self._root, "-t", "--cached", "--deleted", "--others", "--exclude-standard"
            )
            deleted = {line[2:] for line in lines if line[0] == "R"}
            return {line[2:].rstrip("/") for line in lines} - deleted
        return None


def left_out_by_sparse_checkout(root: Path, folder: str) -> int:
    """How many files below `folder` git has, but has not checked out."""
    lines = listed(root, "-t", "--", f":(literal){folder}")
    return sum(line[0] == "S" and not os.path.lexists(root / line[2:]) for line in lines)


def is_tracked(root: Path, folder: str) -> bool:
    return bool(listed(root, "--", f":(literal){folder}"))


def last_commit_in(root: Path, folder: str) -> str | None:
    """The latest commit that changed anything below `folder`, among the recent ones."""
    recent = run_git(root, "rev-list", f"--max-count={_RECENT_COMMITS}", "HEAD", "--")
    command = ("diff-tree", "--stdin", "--root", "-s", "--", f":(literal){folder}")
    found = run_git(root, *command, stdin=recent, variables=NO_FETCH)
    return found.decode().partition("\n")[0] or None


def is_ignored(root: Path, folder: str) -> bool:
    """False without git."""
    with suppress(GitError):
        return bool(ask_git(root, "check-ignore", "--", f"./{folder}/"))
    return False
