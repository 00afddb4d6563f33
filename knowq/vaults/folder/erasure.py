"""Forget an item of a folder vault: its file, its twins' files, and its earlier versions."""

from collections.abc import Iterator

from knowq.system.errors import KnowqError
from knowq.system.files import sync_folder
from knowq.vaults.base import Erased, Item
from knowq.vaults.folder.catalog import summary_of
from knowq.vaults.folder.copies import copies_of
from knowq.vaults.folder.parser import ItemFile, parse_file
from knowq.vaults.folder.vault import FolderVault

IN_HISTORY = (
    "If it was ever committed, git's history keeps a copy, as do other branches and clones. "
    "Commit the deletion, and replace any credential that it held."
)


def erase(vault: FolderVault, item_id: str) -> Erased | None:
    present = vault.with_id(item_id)[:1]
    if not (file := present[0] if present else _remembered(vault, item_id)):
        return None
    item, ledger = file.item, vault.ledger
    if present and item.id == item.path:
        raise KnowqError(
            f"{item.path} is a document of your own, which knowq does not delete.",
            "Delete the file, and it leaves the vault.",
        )
    is_copy = present and vault.with_id(item.id)[:1] != present
    related = [] if is_copy else list(_related(vault, file))
    same = [*present, *(each for each in related if _says_no_more(each, file))]
    others = [each for each in related if each not in same]
    ids = {item.path or ""} if is_copy else {item.id, *(each.item.id for each in same)}
    if file.marks and not is_copy:  # It may have been saved before, and removed by git.
        ids |= ledger.ids_made_by(file.marks[0].change) - {each.item.id for each in others}
    with ledger.lock():
        vault.remove_leftovers()
        # The files go last, so that a killed `forget` can be run again.
        with ledger.transaction():
            for each_id in ids:
                ledger.erase(each_id)
        for catalog in ledger.folder.glob("*catalog-*"):
            catalog.unlink(missing_ok=True)
        for each in same:
            (path := vault.folder.root / each.path).unlink(missing_ok=True)
            sync_folder(path.parent)
    left = (f"{each.item.path} began as the same item, and stays." for each in others)
    return Erased(item, tuple(ids), (IN_HISTORY, *left))


def _remembered(vault: FolderVault, item_id: str) -> ItemFile | None:
    """An item whose file is gone already."""
    for copy in copies_of(vault.project, item_id):
        if copy.name.startswith(f"{vault.folder.name}/"):
            return parse_file(copy.name, copy.data)
    return ItemFile(Item(item_id, "", "")) if vault.ledger.knows(item_id) else None


def _related(vault: FolderVault, file: ItemFile) -> Iterator[ItemFile]:
    """The other files with its id, or made by the same capture."""
    origin = summary_of(file).origin
    twins = vault.with_key(file.marks[0].key) if origin else []
    found = [*vault.with_id(file.item.id), *(t for t in twins if summary_of(t).origin == origin)]
    by_path = {each.item.path: each for each in found}
    return (each for path, each in by_path.items() if path != file.item.path)


def _says_no_more(other: ItemFile, file: ItemFile) -> bool:
    theirs, ours = summary_of(other), summary_of(file)
    return theirs.content == ours.content or (theirs.is_as_made and theirs.made != ours.made)
