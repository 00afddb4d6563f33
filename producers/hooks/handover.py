"""Pass an event to the detached submitter, so that the agent or the commit need not wait."""

import subprocess
import sys

from knowq.git.repository import head_of, neutral_environment
from knowq.project.root import Project

_SUBMITTER = [sys.executable, "-P", "-m", "producers.hooks.submitter"]


def hand_over(event: str, project: Project) -> None:
    if not (_may_lack_meanings(project) if event == "session-start" else _has_text(event, project)):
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


def _may_lack_meanings(project: Project) -> bool:
    """A pull may have brought texts. Nothing that a hook sets off downloads the model."""
    from knowq.search.collections import has_own_knowledge
    from knowq.search.embeddings.model import configured_model, why_unusable

    model = configured_model(project.root)
    return bool(model and not why_unusable(model) and has_own_knowledge(project))


def _has_text(event: str, project: Project) -> bool:
    from knowq.capture.queue.status import queue_outboxes
    from knowq.increments.buffer import outbox_of

    outboxes = [outbox_of(project), *(queue_outboxes(project) if event != "post-commit" else [])]
    return any(
        (each.path.is_file() and each.path.stat().st_size > 0) or each.has_late_writes()
        for each in outboxes
    )
