"""The other projects whose shared records this user searches too. Hooks import this.

Git can put any file where a state folder is first looked for. So the list's name has a key from
the user's home, which no author of a commit knows.
"""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from knowq.git.checkout import ReadOnlyPath
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.home import ensure_home, home_dir

OWN = "."
"""Names this project, where a link's name may stand."""

_KEY = "links.key"


class Link(NamedTuple):
    name: str
    project: Project


def seen_from_outside(root: Path, caches: Path) -> Project:
    """Its own state folder is never opened, so nothing private is read and nothing is written."""
    return Project(ReadOnlyPath(root), caches)


def links_of(project: Project) -> list[Link]:
    def link(name: str, path: str) -> Link:
        return Link(name, seen_from_outside(Path(path), project.state_dir / "index/links" / name))

    return [link(*each) for each in _read(project).items()]


def add_link(project: Project, root: Path) -> Link:
    """It is named after its folder. One that has moved takes its name along."""
    paths, wanted = _read(project), re.sub(r"[^\w.-]+", "-", root.name).strip(".") or "project"
    names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(paths) + 2)))
    free = (each for each in names if each not in paths or not Path(paths[each]).is_dir())
    name = next((each for each, path in paths.items() if path == str(root)), None) or next(free)
    _write(project, {**paths, name: str(root)})
    return next(each for each in links_of(project) if each.name == name)


def remove_link(project: Project, name: str) -> None:
    _write(project, {other: path for other, path in _read(project).items() if other != name})


def _file(project: Project) -> Path:
    return project.state_dir / f"links-1-{(home_dir() / _KEY).read_bytes().hex()}.json"


def _read(project: Project) -> dict[str, str]:
    if not any(project.state_dir.glob("links-1-*")):  # To find the user's home takes longer.
        return {}
    try:
        return dict(json.loads(_file(project).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise KnowqError(f"{_file(project)} is damaged.", "Delete it, and link again.") from None


def _write(project: Project, paths: Mapping[str, str]) -> None:
    from knowq.system.files import write_atomically

    if not (key := ensure_home() / _KEY).exists():
        write_atomically(key, os.urandom(12))
    project.ensure_state_dir()
    write_atomically(_file(project), json.dumps(paths, indent=2).encode())
