"""Take a note, and ask for a digest. The CLI, the hooks and the MCP server share this."""

import getpass
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from knowq.digest.messages import TRIGGERS, DigestArguments
from knowq.digest.status import buffer_status
from knowq.git.repository import GitError, Repository, ask_git, head_of
from knowq.increments.buffer import outbox_of
from knowq.increments.entry import VERIFICATION, Entry
from knowq.jobs.messages import JobRequest, RunOptions
from knowq.project.options import load_options
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError, UsageError
from knowq.text.credentials import find_credential
from knowq.text.decoding import first_unreadable, to_lf
from knowq.text.names import quoted


def note_text(
    type: str,
    summary: str,
    *,
    detail: str | None = None,
    files: Iterable[str] = (),
    source: str | None = None,
    supersedes: Iterable[str] = (),
) -> str:
    """A note as the buffer has it."""
    tag = type.strip().strip("[]").upper()
    if not re.fullmatch(r"[^\W\d][\w-]{0,39}", tag):
        raise UsageError(
            "A note's type is one word.",
            "Use decision, constraint, architecture, external or workaround.",
        )
    if not summary.strip():
        raise UsageError("The note has no summary.", "Say in one line what should be remembered.")
    fields = {
        "Detail": to_lf(detail or "").strip().replace("\n", "\n    "),
        "File": ", ".join(map(quoted, filter(None, map(_one_line, files)))),
        "Source": _one_line(source or ""),
        "Supersedes": ", ".join(map(_as_id, supersedes)),
    }
    return _entry(tag, summary, fields)


def add_note(project: Project, text: str) -> str:
    """Durably append a note to the buffer, and return its id. Needs no Redis."""
    if credential := find_credential(text):
        raise KnowqError(
            f"The note holds a likely credential ({credential}), so it was not saved.",
            "Leave the credential out, and say where it is kept instead.",
        )
    if first_unreadable(text) is not None:
        raise UsageError("The note is not UTF-8 text.", "Check the encoding of your terminal.")
    outbox = outbox_of(project)
    with outbox.lock():
        outbox.append(f"{text}\n")
    return Entry.of(text, 0, has_head=True).id


def add_verification(project: Project, record_id: str, author: str, time: str, commit: str) -> str:
    """The note does not quote the record, which may be private."""
    fields = {"Verifies": _as_id(record_id), "Verified by": author, "Verified at commit": commit}
    return add_note(project, _entry(VERIFICATION, f"Still true on {time}: {record_id}", fields))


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
    name = settings.author
    with suppress(GitError):
        name = name or ask_git(project.root, "config", "user.name")
    with suppress(KeyError, OSError):
        name = name or getpass.getuser()
    return _one_line(name or "unknown").encode(errors="replace").decode()


def _entry(tag: str, summary: str, fields: Mapping[str, str]) -> str:
    # Other tools count only the entries that have a round, and a command has none to give.
    bullets = (f"  - {label}: {value}\n" for label, value in fields.items() if value)
    return f"[round: 0] [{tag}] {_one_line(summary)}\n{''.join(bullets)}"


def _as_id(record_id: str) -> str:
    return _one_line(record_id if re.fullmatch(r"[\w./-]+", record_id) else f"`{record_id}`")


def _one_line(text: str) -> str:
    return " ".join(text.split())
