"""Keep personal settings out of git, without touching the team's `.gitignore`."""

import os
import re
from pathlib import Path

from knowq.git.repository import Repository
from knowq.system.files import write_atomically


def keep_out_of_git(repository: Repository, paths: list[Path]) -> None:
    """List the files in this clone's own exclude file, unless git ignores them already."""
    patterns = [
        os.fsencode("/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name))
        for name in map(repository.name_of, paths)
        if name and not repository.ignores(name)
    ]
    exclude = repository.own_path("info/exclude")
    lines = exclude.read_bytes().splitlines() if exclude.exists() else []
    if missing := [pattern for pattern in patterns if pattern not in lines]:
        exclude.parent.mkdir(exist_ok=True)
        write_atomically(exclude, b"\n".join([*lines, *missing, b""]))
