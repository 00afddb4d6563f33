"""Two things that hooks and installers ask of git. Without a repository, both do nothing."""

import os
import re
import subprocess
from pathlib import Path

from knowq.files import write_atomically
from knowq.project import Project

_GIT_SECONDS = 20


def is_tracked(project: Project, path: Path) -> bool:
    return bool(_git(project, "--literal-pathspecs", "ls-files", "--", str(path)))


def keep_out_of_git(project: Project, paths: list[Path]) -> None:
    """List personal files in this clone's own exclude file, unless git ignores them already."""
    where = _git(project, "rev-parse", "--show-prefix", "--git-path", "info/exclude")
    if not where:
        return
    prefix, exclude_path = where.split("\n")[:2]
    patterns = [
        "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", prefix + path.relative_to(project.root).as_posix())
        for path in paths
        if path.is_relative_to(project.root) and not _git(project, "check-ignore", str(path))
    ]
    exclude = project.root / exclude_path
    lines = exclude.read_bytes().splitlines() if exclude.exists() else []
    if missing := [line for line in map(os.fsencode, patterns) if line not in lines]:
        exclude.parent.mkdir(exist_ok=True)
        write_atomically(exclude, b"\n".join([*lines, *missing, b""]))


def _git(project: Project, *arguments: str) -> str:
    try:
        run = subprocess.run(
            ["git", *arguments],
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except FileNotFoundError:
        return ""
    return os.fsdecode(run.stdout) if run.returncode == 0 else ""
