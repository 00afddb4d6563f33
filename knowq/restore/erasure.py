"""`knowq forget`: erase an item or a note, with every copy that knowq has of it."""

from collections.abc import Callable, Set
from contextlib import suppress

from knowq.aging.intake import item_to_change
from knowq.capture.resolution import erase_drained
from knowq.digest.erasure import erase_note
from knowq.increments.buffer import outbox_of
from knowq.project.copies import Accepted, Copies
from knowq.project.root import Project
from knowq.restore.formats import format_of, is_outbox
from knowq.restore.messages import Forgotten
from knowq.restore.missing import by_id, find_missing
from knowq.search.collections import erase_from_indexes
from knowq.system.errors import KnowqError
from knowq.vaults.folder.erasure import IN_HISTORY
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
    titles = [each.item.title for each in erased] or erase_note(project, record_id)
    if not (titles := [*titles, *(each.title for each in missing)]):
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
