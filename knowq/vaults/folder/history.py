"""What git knows of a vault's files. Without git, or without a commit, it knows nothing."""

from contextlib import suppress

from knowq.git.repository import GitError, ask_git
from knowq.vaults.folder.place import Folder


def deleted_since(folder: Folder, moment: str) -> set[str]:
    """The files that a commit on this branch has removed, from the project's root."""
    options = ("--diff-filter=D", "--no-renames", "--name-only", "--relative", "-z", "--format=")
    with suppress(GitError):
        log = ask_git(folder.root, "log", f"--since={moment}", *options, "--", _only(folder.name))
        return {name.lstrip("\n") for name in log.split("\0")}
    return set()


def _only(path: str) -> str:
    return f":(literal){path}"
