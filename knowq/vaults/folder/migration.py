"""Move a local vault's items into a folder vault. It may be killed at any point, and run again."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from knowq.project.root import Project
from knowq.text.credentials import find_credential
from knowq.text.decoding import MB
from knowq.vaults.base import Item, Receipt
from knowq.vaults.folder.editor import ITEM_LIMIT, FolderEditor
from knowq.vaults.folder.renderer import mark_of
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.names import content_digest

_BATCH = 250


class Moved(NamedTuple):
    id: str
    title: str
    path: str = ""
    why_not: str = ""


def move_items(project: Project, local_id: str, folder_id: str) -> Iterator[Moved]:
    """An item leaves the local vault only once its file, and the copy of that, are on disk."""
    if not (path := vault_path(project, local_id)).exists():
        return
    with closing(LocalVault(path)) as local:
        ids = [each.id for each in local.listings(None)][::-1]
        for first in range(0, len(ids), _BATCH):
            batch = ids[first : first + _BATCH]
            with closing(FolderEditor(project, folder_id)) as folder, local.transaction():
                with folder.editing():
                    moves = [_move(local, folder, i) for i in map(local.get, batch) if i]
                for move in moves:
                    if not move.why_not:
                        local.note_moved(move.id)
            yield from (move for move in moves if move.path or move.why_not)


def _move(local: LocalVault, folder: FolderEditor, item: Item) -> Moved:
    moved = Moved(item.id, item.title)
    if kind := find_credential("\n".join([*item[:5], item.front])):
        return Moved(item.id, "", why_not=f"It seems to hold a credential ({kind}).")
    if len(item.content.encode()) > ITEM_LIMIT:
        return moved._replace(why_not=f"It is over the limit of {ITEM_LIMIT // MB} MB.")
    key, receipt = f"knowq:move:{item.id}", Receipt(content_digest(item), "", item.id)
    mark = mark_of(key, receipt)
    for file in folder.with_id(item.id)[:1]:
        if mark in file.marks or content_digest(file.item) == receipt.fingerprint:
            return moved._replace(path=file.item.path or "")
        return moved._replace(why_not=f"{file.item.path} has its id, but says something else.")
    if any(use.is_done and use.receipt == receipt for use in folder.ledger.uses(key)):
        return moved  # It had moved, and its file has been deleted since.
    marks = dict.fromkeys(mark_of(*each) for each in local.receipts_of(item.id))
    file = folder.new_file(item, mark)._replace(marks=tuple(marks))
    if folder.read(file.item.path or ""):
        return moved._replace(why_not=f"{file.item.path} is in the way.")
    folder.write(file, key, receipt, list(local.earlier_versions(item))[::-1])
    return moved._replace(path=file.item.path or "")
