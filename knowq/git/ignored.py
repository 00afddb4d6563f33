"""What git ignores: the output of a build among documents, or a private rule file."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from knowq.git.changes import listed
from knowq.git.repository import GitError, ask_git, run_git

_ANY_NAME = "./any-name-at-all"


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
    return {each.removeprefix("./") for each in os.fsdecode(found).split("\0")}
