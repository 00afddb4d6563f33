"""Erase an item, and the copies of its text that draining the queue left behind."""

from knowq.capture.batches import clear_spool
from knowq.capture.queue.files import Queue
from knowq.project.root import Project
from knowq.search.collections import erase_item
from knowq.system.errors import KnowqError
from knowq.vaults.base import Erased
from knowq.vaults.library import Library

_RUNNING_FLUSH_SECONDS = 300  # A younger spool may belong to a flush that is under way.


def forget_item(project: Project, item_id: str) -> Erased:
    """From every vault that has it: an interrupted move leaves an item in two."""
    erased = [each for _, vault in Library(project).own_vaults() if (each := vault.forget(item_id))]
    if not erased:
        raise KnowqError(
            f"No local or folder vault has an item {item_id}.",
            "Give its id, or the first eight characters, as `knowq list` shows them. "
            "An item in a Knowz vault can only be erased there.",
        )
    for each_id in {each_id for each in erased for each_id in each.ids}:
        erase_item(project, each_id)
    erase_copies(project)
    return erased[0]


def erase_copies(project: Project) -> None:
    """Of text that has left the queue: its replaced files, and a failed flush's batches."""
    queue = Queue(project)
    with queue.lock():
        for outbox in queue.files.values():
            outbox.erase_replaced_copies()
    for outbox in queue.files.values():
        outbox.erase_copies_of_all_worktrees()
    clear_spool(project, stale_after=_RUNNING_FLUSH_SECONDS)
