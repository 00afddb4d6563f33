"""`save`, `amend` and `update`: queue the text, have it flushed, and say what became of it."""

from collections.abc import Sequence
from contextlib import suppress

from knowq.aging.heads import note_written
from knowq.aging.intake import (
    item_to_change,
    missing_files,
    older_records,
    still_superseded,
)
from knowq.capture.intake import Draft, default_target, flush_request, queue_change, queue_create
from knowq.capture.messages import Applied, Done, SaveResult, Similar
from knowq.capture.mutation import Mutation, Operation, References
from knowq.capture.preflight import check_receipts
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.project.settings import load_settings
from knowq.system.errors import KnowqError, adding_to_errors
from knowq.vaults.library import Library

_SIMILAR_SECONDS = 0.3


def save(
    project: Project,
    draft: Draft,
    files: Sequence[str],
    supersedes: Sequence[str],
    runner: JobRunner,
) -> SaveResult:
    older = older_records(project, supersedes, draft.vault or default_target(project))
    references = References(tuple(sorted(set(files or older.files))), tuple(older.names.values()))
    draft = draft._replace(category=draft.category or older.category)
    saved = _flushed(project, queue_create(project, draft, references), runner)
    if not saved.ended:
        return saved
    warnings = list(saved.warnings)
    for own in (each for each in saved.applied if each.key == saved.key and each.id):
        if own.effect == "created":
            note_written(project, own.id or "")
            warnings += [*older.warnings(own.id), *missing_files(project.root, files)]
        else:
            warnings += still_superseded(project, own.id or "")
    similar = _similar(project, draft, saved.own_id)
    return saved.model_copy(update={"similar": similar, "warnings": warnings})


def change(
    project: Project, operation: Operation, item_id: str, draft: Draft, runner: JobRunner
) -> SaveResult:
    item_id = item_to_change(project, item_id)
    if not _is_own_item(project, item_id):
        from knowq.aging.foreign import refuse_foreign

        with adding_to_errors("Nothing was saved."):
            refuse_foreign(project, item_id.strip(), allowed=())
    return _flushed(project, queue_change(project, operation, item_id, draft), runner)


def _is_own_item(project: Project, item_id: str) -> bool:
    """It spares the usual change an update of the index."""
    with suppress(KnowqError, OSError):
        return bool(Library(project).find_own(item_id.strip()))
    return False


def _flushed(project: Project, queued: Mutation, runner: JobRunner) -> SaveResult:
    safe = f"Your text is safe on disk, in {project.queue_file}; `knowq flush` sends it."
    with adding_to_errors(safe, key=queued.key):
        result = runner.run(flush_request(project, saved_to=queued.target), SaveResult)
    if result.ended and not result.mentions(queued.key):
        result = _with_own_outcome(project, queued, result, runner)
    return result.model_copy(update={"key": queued.key})


def _with_own_outcome(
    project: Project, queued: Mutation, result: SaveResult, runner: JobRunner
) -> SaveResult:
    """A racing flush has drained the block, so only its receipt says what became of it."""
    from redis import RedisError

    from knowq.capture.delivery.base import delivery_for

    try:
        vault = Library(project).resolve(queued.target)
        delivery = delivery_for(project, load_settings(project.root), vault.id or "")
        [receipts] = delivery.receipts([queued], None, runner.store)
    except (KnowqError, RedisError):
        return result  # The flush itself went well; this was only to say more about it.
    known = check_receipts(queued, receipts, result.job_id)
    if not isinstance(known, Done):
        return result
    own = Applied(key=queued.key, effect=known.effect, id=known.item_id, vault=vault.name)
    reconciled = result.reconciled + (known.effect == "reconciled")
    return result.model_copy(update={"applied": [*result.applied, own], "reconciled": reconciled})


def _similar(project: Project, draft: Draft, own_id: str | None) -> list[Similar]:
    """A save waits neither for the model to load nor for a large vault to be indexed."""
    from knowq.aging.knowledge import Knowledge

    with (
        suppress(KnowqError, OSError),
        Knowledge(Library(project), patience=_SIMILAR_SECONDS, may_load_model=False) as knowledge,
    ):
        found = knowledge.similar(draft.title, draft.body, own_id)
        return [Similar(id=each.id, title=each.title, vault=each.vault) for each in found]
    return []
