"""What git ignores in a folder of documents, such as the output of a build."""

import os
from contextlib import suppress
from pathlib import Path

from knowq.git.repository import GitError, ask_git

_ANY_NAME = "./any-name-at-all"


def ignored_in(folder: Path) -> set[str]:
    """The full paths of its ignored files and folders. A tracked file is never among them.

    There are none if git ignores all of `folder`: whoever names such a folder means it.
    """
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    with suppress(GitError):
        # The folder may be anybody's, and its settings could name a program to run.
        listed = ask_git(folder, "-c", "core.fsmonitor=false", "ls-files", *options)
        if listed and not ask_git(folder, "check-ignore", "--no-index", "--", _ANY_NAME):
            return {f"{folder}{os.sep}{name.rstrip('/')}" for name in listed.split("\0") if name}
    return set()
