"""Pass an event to the detached submitter, so that the agent or the commit need not wait."""

import os
import subprocess
import sys
from pathlib import Path

from knowq.digest.git import head_of
from knowq.project import Project

_SUBMITTER = [sys.executable, "-P", "-m", "producers.hooks.submitter"]


def hand_over(event: str, project: Project) -> None:
    sources = [project.buffer_file]
    if event != "post-commit":
        sources += [project.queue_file, project.legacy_queue_file]
    if not any(map(_has_text, sources)):
        return
    # HEAD is read now: by the time the submitter runs, it may be another commit.
    commit = head_of(project.root) if event == "post-commit" else None
    subprocess.Popen(
        [*_SUBMITTER, event, project.root, *([commit] if commit else [])],
        # Git's variables describe the commit in progress, such as its temporary index.
        env={name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _has_text(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
