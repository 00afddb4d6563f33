"""Which jobs an event calls for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from knowq.capture.intake import flush_request
from knowq.capture.queue.outboxes import has_waiting_blocks
from knowq.digest.intake import digest_request, post_commit_request
from knowq.digest.status import buffer_status
from knowq.git.repository import Repository
from knowq.jobs.messages import JobRequest
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.search.follow_up import index_request

Chore = Callable[[], JobRequest | None]
"""Gives a job to submit, if one is due. Each can fail by itself."""


def chores_for(event: str, project: Project, settings: Settings, commit: str | None) -> list[Chore]:
    chores: dict[str, list[Chore]] = {
        "session-start": [partial(index_request, project)],
        "stop": [partial(_digest_if_due, project, settings), partial(_flush, project)],
        "session-end": [partial(_closing_digest, project, settings), partial(_flush, project)],
        "post-commit": [partial(post_commit_request, project, settings, commit)],
    }
    return chores[event]


def _digest_if_due(project: Project, settings: Settings) -> JobRequest | None:
    if not buffer_status(project).is_due:
        return None
    return digest_request(project, settings, trigger="auto-dialogue", if_due=True)


def _closing_digest(project: Project, settings: Settings) -> JobRequest | None:
    if not buffer_status(project).entries:
        return None
    return digest_request(project, settings, trigger="session-end")


def _flush(project: Project) -> JobRequest | None:
    if not has_waiting_blocks(project):
        return None
    # A queue that git tracks is in every clone, and each teammate's hook would replay it.
    queues = filter(Path.exists, (project.queue_file, project.legacy_queue_file))
    repository = Repository.around(project.root)
    return None if repository and any(map(repository.tracks, queues)) else flush_request(project)
