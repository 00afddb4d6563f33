"""Tell an agent's MCP server of a move into a worktree, which only its hooks hear of.

Both descend from the agent's process, so the message is filed under that process.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from knowq.project.root import Project
from knowq.system.home import ensure_home, home_dir

if TYPE_CHECKING:
    import psutil

_FOLDER = "whereabouts-1"
_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ash", "ksh", "busybox")


def report(project: Project, conversation: str, *, is_new: bool) -> None:
    """Finding the agent's process is slow, so it is done only at a start or a move."""
    if not (started_in := os.environ.get("CLAUDE_PROJECT_DIR")):
        return
    start = Project.find(Path(started_in))
    if project != start and not project.is_worktree_beside(start):
        return
    name = "".join(filter(str.isalnum, conversation))[:60] or "unnamed"
    mark = project.state_dir / "moved" / name
    if (_read(mark) or start.root) == project.root and not (is_new and _folder().is_dir()):
        return
    import psutil

    from knowq.system.files import write_atomically

    agent = next(each for each in psutil.Process().parents() if each.name() not in _SHELLS)
    for path in _folder().glob("*-*"):
        if not psutil.pid_exists(int(path.name.partition("-")[0].lstrip(".") or 0)):
            path.unlink(missing_ok=True)
    ensure_home()
    project.ensure_state_dir()
    for path in (_message_of(agent), mark):
        if project == start:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, os.fsencode(project.root), durable=False)


def current(start: Project) -> Project:
    """For an MCP server: the worktree that its agent has moved into, else `start`."""
    if not _folder().is_dir():
        return start
    import psutil

    with suppress(psutil.Error):
        for root in filter(None, map(_read, map(_message_of, psutil.Process().parents()))):
            if root.is_dir() and Project(root).is_worktree_beside(start):
                return Project(root)
    return start


def _folder() -> Path:
    return home_dir() / _FOLDER


def _message_of(process: "psutil.Process") -> Path:
    return _folder() / f"{process.pid}-{process.create_time():.0f}"


def _read(path: Path) -> Path | None:
    try:
        return Path(os.fsdecode(path.read_bytes()))
    except OSError:
        return None
