"""Queue captures and ask for flushes. The text is on disk before anything else can fail."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from knowq.capture.messages import FlushArguments
from knowq.capture.mutation import (
    CREATE_PREFIX,
    MOST_REFERENCES,
    NO_REFERENCES,
    PAYLOAD_LIMIT,
    TITLE_LIMIT,
    Mutation,
    Operation,
    References,
    read_mutation,
)
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.queue.edits import render
from knowq.capture.queue.files import Queue
from knowq.capture.queue.outboxes import has_waiting_blocks, queue_outboxes
from knowq.jobs.messages import JobRequest, RunOptions
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system import clock
from knowq.system.errors import KnowqError, UsageError, explained
from knowq.text.credentials import find_credential
from knowq.vaults.base import UnreadableItem, short_hash
from knowq.vaults.vault_file import load_vaults

_ANY_VAULT = "ecosystem"  # A routing token that falls to a project's only vault.


class CredentialFound(KnowqError):
    def __init__(self, kind: str) -> None:
        super().__init__(
            f"The text seems to hold a credential ({kind}), so nothing was saved.",
            "Take it out or, if it is harmless, pass --allow-secret.",
        )
        self.kind = kind


class NothingToSave(UsageError):
    def __init__(self) -> None:
        super().__init__("A title and a body are needed.", "Pass the body with --body or on stdin.")


def flush_request(project: Project, saved_to: str | None = None) -> JobRequest:
    if saved_to and not _has_several_vaults(project):
        saved_to = None  # It could change nothing, and equal requests join.
    inputs = (
        project.queue_file,
        project.legacy_queue_file,
        project.vaults_file,
        project.legacy_vaults_file,
        project.options_file,
    )
    arguments = FlushArguments(saved_to=saved_to)
    is_late = any(outbox.has_late_writes() for outbox in queue_outboxes(project))
    return JobRequest.of("capture", project.root, arguments, inputs, reads_more=is_late)


def waiting(project: Project, settings: Settings, options: RunOptions) -> Iterator[JobRequest]:
    if has_waiting_blocks(project):
        yield flush_request(project)


class Draft(NamedTuple):
    """What a caller asks to have saved."""

    title: str
    body: str
    vault: str | None = None
    category: str | None = None
    key: str | None = None
    allow_secret: bool = False
    source: str = "knowq-save"

    def mutation(self, operation: Operation, target: str) -> Mutation:
        return Mutation(
            key=(self.key or "").strip(),
            operation=operation,
            target=_one_line(target),
            title=_one_line(self.title),
            payload=self.body,
            category=_one_line(self.category or ""),
            source=self.source,
            stamp=clock.block_stamp(),
        )


def queue_create(
    project: Project, draft: Draft, references: References = NO_REFERENCES
) -> Mutation:
    """Queue a new item. The same capture always gets the same key."""
    mutation = draft.mutation("create", draft.vault or default_target(project))
    mutation = replace(mutation, references=references)
    key = CREATE_PREFIX + short_hash(mutation.target.casefold(), mutation.fingerprint)
    mutation = replace(mutation, key=mutation.key or key)
    append_blocks(project, checked_block(mutation, draft.allow_secret))
    return mutation


def queue_change(project: Project, operation: Operation, item_id: str, draft: Draft) -> Mutation:
    """Queue an amend or an update. Each call is a change of its own."""
    headed = draft._replace(
        title=draft.title or f"{operation.capitalize()}: {item_id}",
        key=draft.key or f"knowq:{operation}:{uuid.uuid4().hex}",
        source=f"knowq-{operation}",
    )
    mutation = headed.mutation(operation, draft.vault or _vault_holding(project, item_id))
    mutation = replace(mutation, knowledge_id=item_id.strip())
    if draft.title and mutation.new_title is None:
        raise UsageError(
            'In the queue, "Update: …" and "… (update)" mean that an item keeps its title.',
            "Word the title otherwise.",
        )
    append_blocks(project, checked_block(mutation, draft.allow_secret))
    return mutation


def checked_block(mutation: Mutation, allow_secret: bool) -> str:
    _require_fit(mutation)
    fields = (mutation.title, mutation.payload, mutation.key, mutation.category, mutation.target)
    if not allow_secret and (
        kind := find_credential("\n".join(fields) + mutation.references.as_text)
    ):
        raise CredentialFound(kind)
    block = render(mutation, allow_secret=allow_secret)
    if [read_mutation(each) for each in parse_queue(block).blocks] != [mutation]:
        raise UsageError(
            "The key, id, vault or title cannot be written into a queue block as given.",
            "Use one line of plain text for each, without quotes around it.",
        )
    return block


def append_blocks(project: Project, blocks: str) -> None:
    queue = Queue(project)
    try:
        with queue.lock():
            queue.append(blocks)
    except OSError as failure:
        error = explained(failure)
        raise KnowqError(f"{error.cause} Nothing was saved.", error.fix) from None


def _require_fit(mutation: Mutation) -> None:
    if not mutation.title or not mutation.payload.strip():
        raise NothingToSave
    if len(mutation.title) > TITLE_LIMIT and not mutation.imported:
        raise KnowqError(f"The title is over {TITLE_LIMIT} characters.", "Shorten it.")
    if max(len(mutation.references.files), len(mutation.references.supersedes)) > MOST_REFERENCES:
        raise KnowqError(
            f"It names over {MOST_REFERENCES} files or records.", "Name folders instead."
        )
    try:
        size = len((mutation.payload + mutation.references.as_text).encode())
    except UnicodeEncodeError:
        raise KnowqError("The body is not UTF-8 text.", "Convert it and try again.") from None
    if size > PAYLOAD_LIMIT:
        raise KnowqError(
            "The body is over the limit of 1 MB, so nothing was saved.",
            "Split it into several items.",
        )


def _has_several_vaults(project: Project) -> bool:
    with suppress(KnowqError, OSError):
        return len(load_vaults(project).usable) > 1
    return False


def default_target(project: Project) -> str:
    # A missing or broken vault file must not cost the user their text: the flush explains it.
    try:
        table = load_vaults(project)
    except (KnowqError, OSError):
        return _ANY_VAULT
    return table.default.name if table.default else table.default_name or _ANY_VAULT


def _vault_holding(project: Project, item_id: str) -> str:
    from knowq.vaults.library import Library

    try:
        library = Library(project)
        if shown := library.find_own(item_id.strip()):
            return shown.vault.name
    except UnreadableItem as error:  # The block is held there, with the cause.
        return error.details["vault"]
    except (KnowqError, OSError):
        return default_target(project)
    remote = [vault for vault in library.table.usable if vault.is_remote]
    # No server is asked before the text is on disk. A change goes by id, so any of them will do.
    if remote and library.table.default not in remote:
        return remote[0].name
    return default_target(project)


def _one_line(text: str) -> str:
    return " ".join(line.strip() for line in text.strip().splitlines())
