"""Which files and folders a project has now, and which of them git ignores."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from knowq.git.changes import listed, uncommitted, with_folders
from knowq.git.repository import NO_FETCH, GitError, ask_git, run_git

_ANY_NAME = "./any-name-at-all"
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
        if self._listing is None:
            return False
        if not self._listing.isdisjoint(with_folders(path)) or os.path.lexists(self._root / path):
            return True
        with suppress(GitError):
            return bool(self.named(".gitignore") and ignored_among(self._root, [path, f"{path}/"]))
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
    def _by_base_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._listing or ():
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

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


def is_ignored(root: Path, path: str, *, is_folder: bool = True) -> bool:
    """False without git."""
    with suppress(GitError):
        return bool(ignored_among(root, [path + "/" * is_folder]))
    return False


def ignored_in(folder: Path) -> set[str]:
    """The full paths of its ignored files and folders. A tracked file is never among them.

    There are none if git ignores all of `folder`: whoever names such a folder means it.
    """
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    with suppress(GitError):
        # The folder may be anybody's, and its settings could name a program to run.
        names = ask_git(folder, "-c", "core.fsmonitor=false", "ls-files", *options)
        if names and not ask_git(folder, "check-ignore", "--no-index", "--", _ANY_NAME):
            return {f"{folder}{os.sep}{name.rstrip('/')}" for name in names.split("\0") if name}
    return set()


def files_named(root: Path, files: Collection[str], folders: Collection[str]) -> list[str]:
    """At any depth, even if they are ignored, but not inside another folder that is."""
    wanted = [*(f"**/{each}" for each in files), *(f"**/{each}/**" for each in folders)]
    parents = {f"**/{each.partition('/')[0]}" for each in (*files, *folders)}
    spared = (f"--exclude=!{e}" for e in (*wanted, *parents, *(f"**/{each}" for each in folders)))
    options = ("--cached", "--others", "--exclude-standard", *spared)
    return sorted(set(listed(root, *options, "--", *(f":(glob){each}" for each in wanted))))


def ignored_among(root: Path, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    given = b"".join(os.fsencode(f"./{each}\0") for each in paths)
    found = run_git(root, "check-ignore", "-z", "--stdin", stdin=given, may_find_nothing=True)
    return {each.removeprefix("./") for each in os.fsdecode(found).split("\0") if each}
