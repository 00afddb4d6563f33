"""`knowq forget`: erase an item or a note, with every copy that knowq has of it."""

from collections.abc import Callable, Set
from contextlib import suppress
from pathlib import Path

from knowq.aging.foreign import refuse_foreign
from knowq.aging.intake import item_to_change
from knowq.capture.resolution import erase_drained
from knowq.digest.journal import journal_file, read_journal, write_journal
from knowq.digest.messages import DigestResult
from knowq.git import stage
from knowq.git.repository import GitError, Repository
from knowq.increments.buffer import NOTES, outbox_of, parse
from knowq.increments.folder import Draft, IncrementFolder
from knowq.increments.increment import INCREMENTS, is_empty, is_named_after
from knowq.project.copies import Accepted, Copies, text_of
from knowq.project.root import Project
from knowq.restore.formats import format_of, is_outbox
from knowq.restore.messages import Forgotten
from knowq.restore.missing import by_id, find_missing
from knowq.search.collections import erase_from_indexes
from knowq.system.errors import KnowqError
from knowq.system.files import locked, sync_folder
from knowq.text.credentials import redact
from knowq.vaults.folder.editor import IN_HISTORY
from knowq.vaults.library import Library


def forget(project: Project, given: str) -> Forgotten:
    record_id, missing = item_to_change(project, given), []
    with suppress(KnowqError):  # An item that is here does not depend on git.
        missing = [each.accepted for each in by_id(find_missing(project), record_id)]
    record_id = missing[0].id if missing else record_id
    # From every vault that has it: an interrupted move leaves an item in two.
    erased = [
        each for _, vault in Library(project).own_vaults() if (each := vault.forget(record_id))
    ]
    titles = [each.item.title for each in erased] or _erase_note(project, record_id)
    if not (titles := [*titles, *(each.title for each in missing)]):
        refuse_foreign(project, given)
        raise KnowqError(
            f"There is no note {given}, and no local or folder vault has such an item.",
            "Give its id, or the first eight characters, as `knowq search` shows them. "
            "An item in a Knowz vault can only be erased there.",
        )
    erase_copies(project, {record_id, *(id for each in erased for id in each.ids)})
    remarks = erased[0].remarks if erased else [IN_HISTORY]
    return Forgotten(
        forgotten=erased[0].item.id if erased else record_id,
        title=next(filter(None, titles), ""),
        warnings=list(remarks),
    )


def erase_copies(
    project: Project, ids: Set[str], which: Callable[[Accepted], bool] = lambda _: True
) -> None:
    """Also from the indexes, and from the files that a drain has replaced."""
    copies = Copies(project)
    for copy in copies.all():
        text = copy.name + copy.text
        if is_outbox(copy.name) or any(each in text for each in ids):
            copies.drop([copy], format_of(copy.name), lambda each: each.id in ids and which(each))
    erase_from_indexes(project, ids)
    erase_drained(project)
    outbox_of(project).erase_replaced()


def _erase_note(project: Project, note_id: str) -> list[str]:
    """Returns its summary for each file of this checkout that had it."""
    if not project.context_dir.is_dir():
        return []
    outbox, increments = outbox_of(project), IncrementFolder(project)
    with locked(project.ensure_state_dir() / "digest.lock"):
        with outbox.lock():
            notes = [each for each in NOTES.read("", outbox.read().text) if each.id == note_id]
            if titles := [each.title for each in notes]:
                outbox.rewrite(
                    lambda file: parse(file.text).without([note_id]).replace("\n", file.newline)
                )
        for path in list(increments.files()):
            titles += _erase_from(increments, path, note_id)
        journal = read_journal(path := journal_file(project))
        if journal.finished and path.exists():  # Its result may name the increment.
            write_journal(path, journal.model_copy(update={"job": "", "result": DigestResult()}))
    return [redact(title).strip() for title in titles]


def _erase_from(increments: IncrementFolder, path: Path, note_id: str) -> list[str]:
    text = text_of(before := path.read_bytes())
    notes = INCREMENTS.read("", text)
    if not (titles := [each.title for each in notes if each.id == note_id]):
        return []
    rest = INCREMENTS.only(text, [each for each in notes if each.id != note_id])
    contents, data = {}, rest.encode(errors="surrogateescape")
    if not is_empty(rest):
        is_renamed = is_named_after(path.name, titles[0])
        target = increments.unused_path_beside(path) if is_renamed else path
        increments.write(Draft(target, None if is_renamed else before, [data]))
        contents[target] = data
    if gone := [] if path in contents else [path]:
        path.unlink()
        sync_folder(path.parent)
        copies = Copies(increments.project)
        copies.remove({c: c.data for c in copies.own() if c.name == increments.name_of(path)})
    with suppress(GitError):  # Or the next commit would take the version that a digest staged.
        if (repository := Repository.holding(increments.project.root)).tracks(path):
            stage.stage(repository, contents, gone)
    return titles
