"""Pass an event to the detached submitter, so that the agent or the commit need not wait."""

import subprocess
import sys

from knowq.capture.queue.status import queue_outboxes
from knowq.increments.buffer import outbox_of
from knowq.project.git import head_of, neutral_environment
from knowq.project.outbox import Outbox
from knowq.project.root import Project

_SUBMITTER = [sys.executable, "-P", "-m", "producers.hooks.submitter"]


def hand_over(event: str, project: Project) -> None:
    outboxes = [outbox_of(project)]
    if event != "post-commit":
        outboxes += queue_outboxes(project)
    if not any(map(_has_text, outboxes)):
        return
    # HEAD is read now: by the time the submitter runs, it may be another commit.
    commit = head_of(project.root) if event == "post-commit" else None
    subprocess.Popen(
        [*_SUBMITTER, event, project.root, *([commit] if commit else [])],
        env=neutral_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _has_text(outbox: Outbox) -> bool:
    path = outbox.path
    return (path.is_file() and path.stat().st_size > 0) or outbox.has_late_writes()
