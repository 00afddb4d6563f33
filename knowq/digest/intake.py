"""Ask for a digest. The CLI, the hooks and the MCP server share this."""

import getpass
import time
from collections.abc import Iterator
from contextlib import suppress

from knowq.digest.messages import TRIGGERS, DigestArguments, DigestResult
from knowq.digest.status import buffer_status
from knowq.git.repository import GitError, Repository, head_of, user_name
from knowq.increments.buffer import outbox_of
from knowq.jobs.messages import JobRequest, JobRunner, RunOptions
from knowq.project.root import Project
from knowq.project.settings import Settings, load_options
from knowq.system.errors import KnowqError, UsageError, adding_to_errors
from knowq.text.decoding import encodable


def digest_request(
    project: Project,
    settings: Settings,
    *,
    trigger: str = "manual",
    if_due: bool = False,
    amend: bool | None = None,
    commit: str | None = None,
    dry_run: bool = False,
) -> JobRequest:
    """`trigger` is one of `TRIGGERS`. With `amend=None`, the settings decide."""
    if trigger not in TRIGGERS:
        raise UsageError(f"There is no trigger {trigger!r}.", f"Use {', '.join(TRIGGERS)}.")
    options = load_options(project).digest
    stage = options.stage is not False if settings.digest_stage is None else settings.digest_stage
    after_commit = trigger == "post-commit"
    if amend is None:
        # `knowq.toml` arrives with a clone: it may forbid rewriting commits, but not order it.
        is_allowed = bool(settings.digest_amend) and options.amend is not False
        amend = after_commit and stage and is_allowed
    if commit is None and (after_commit or amend):
        commit = head_of(project.root)
    arguments = DigestArguments(
        author=author_of(project, settings),
        utc_offset=time.localtime().tm_gmtoff,
        trigger=trigger,
        if_due=if_due,
        dry_run=dry_run,
        labels=options.labels,
        stage=stage or amend,
        amend=amend,
        commit=commit,
    )
    inputs, is_late = [project.buffer_file], outbox_of(project).has_late_writes()
    return JobRequest.of("digest", project.root, arguments, inputs, reads_more=is_late)


def run_digest(project: Project, request: JobRequest, runner: JobRunner) -> DigestResult:
    safe = f"Notes that are not in an increment yet are safe on disk in {project.buffer_file}."
    with adding_to_errors(safe if request.inputs else ""):
        return runner.run(request, DigestResult)


def post_commit_request(
    project: Project, settings: Settings, commit: str | None
) -> JobRequest | None:
    """None if nothing waits, or if the commit is only a step of a rebase or its like."""
    if not buffer_status(project).entries:
        return None
    with suppress(GitError):
        if Repository.holding(project.root).operation():
            return None
    # Without the commit, HEAD may already be a later one, which must not be amended.
    amend = None if commit else False
    return digest_request(project, settings, trigger="post-commit", amend=amend, commit=commit)


def waiting(project: Project, settings: Settings, options: RunOptions) -> Iterator[JobRequest]:
    with suppress(KnowqError, OSError):  # The digest will say what is wrong with the buffer.
        buffer = buffer_status(project)
        if not (buffer.entries or buffer.held or buffer.locked):
            return
    yield digest_request(project, settings)


def author_of(project: Project, settings: Settings) -> str:
    name = settings.author or user_name(project.root)
    with suppress(KeyError, OSError):
        name = name or getpass.getuser()
    return encodable(" ".join((name or "unknown").split()))
