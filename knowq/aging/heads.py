"""Where HEAD stood when this clone wrote a record. That dates it until a commit does."""

from contextlib import suppress
from pathlib import Path

from knowq.git.repository import head_of
from knowq.project.root import Project

_FILE = "written-1.txt"


def note_written(project: Project, record_id: str) -> None:
    """Without this a record is dated by the clock, so a failure is not worth a word."""
    with suppress(OSError):
        if head := head_of(project.root):
            project.ensure_state_dir()
            with _path(project).open("ab") as file:
                file.write(f"{head} {record_id}\n".encode(errors="replace"))


def read_written(project: Project) -> dict[str, str]:
    """Each id's commit. The first line about a record counts."""
    with suppress(OSError):
        lines = _path(project).read_text("utf-8", "replace").splitlines()
        return {line.partition(" ")[2]: line.partition(" ")[0] for line in reversed(lines)}
    return {}


def _path(project: Project) -> Path:
    return project.state_dir / _FILE
