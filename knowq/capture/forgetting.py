"""Erase a local item, and the copies of its text that draining the queue left behind."""

from contextlib import closing

from knowq.capture.batches import clear_spool
from knowq.capture.queue.files import Queue
from knowq.project.root import Project
from knowq.recall.collections import erase_item
from knowq.system.errors import KnowqError
from knowq.vaults.base import Item
from knowq.vaults.library import Library

_RUNNING_FLUSH_SECONDS = 300  # A younger spool may belong to a flush that is under way.


def forget_item(project: Project, item_id: str) -> Item:
    library = Library(project)
    shown = library.find_local(item_id)
    vault = library.open_local(shown.vault) if shown else None
    if shown is None or vault is None:
        raise KnowqError(
            f"No local vault has an item {item_id}.",
            "`knowq list` shows ids. An item in a Knowz vault can only be erased there.",
        )
    with closing(vault):
        vault.forget(item_id)
    erase_item(project, shown.item.id)
    erase_copies(project)
    return shown.item


def erase_copies(project: Project) -> None:
    """Of text that has left the queue: its replaced files, and a failed flush's batches."""
    queue = Queue(project)
    with queue.lock():
        for outbox in queue.files.values():
            outbox.erase_replaced_copies()
    clear_spool(project, stale_after=_RUNNING_FLUSH_SECONDS)
