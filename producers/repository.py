"""Two things that hooks and installers ask of git. Without a repository, both do nothing."""

import os
import re
from pathlib import Path

from knowq.digest.git import GitError, Repository
from knowq.files import write_atomically
from knowq.project import Project


def is_tracked(project: Project, path: Path) -> bool:
    repository = _repository(project)
    name = repository.name_of(path) if repository else None
    return bool(repository and name and repository.ask("ls-files", "--", f":(literal){name}"))


def keep_out_of_git(project: Project, paths: list[Path]) -> None:
    """List personal files in this clone's own exclude file, unless git ignores them already."""
    if not (repository := _repository(project)):
        return
    patterns = [
        os.fsencode("/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name))
        for name in map(repository.name_of, paths)
        if name and not repository.ask("check-ignore", "--", name)
    ]
    exclude = repository.own_path("info/exclude")
    lines = exclude.read_bytes().splitlines() if exclude.exists() else []
    if missing := [pattern for pattern in patterns if pattern not in lines]:
        exclude.parent.mkdir(exist_ok=True)
        write_atomically(exclude, b"\n".join([*lines, *missing, b""]))


def _repository(project: Project) -> Repository | None:
    try:
        return Repository.holding(project.root)
    except GitError as error:
        if error.cause.startswith("git said"):  # There is a repository, but git will not read it.
            raise
        return None
