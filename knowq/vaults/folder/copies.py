"""Each file that knowq writes has a copy in the state folder until git has committed it."""

import os
from collections.abc import Iterator
from contextlib import suppress

from knowq.project.git import GitError
from knowq.system.errors import KnowqError
from knowq.system.files import remove_drafts
from knowq.vaults.folder import history
from knowq.vaults.folder.ledger import Copy
from knowq.vaults.folder.reading import read_marks
from knowq.vaults.folder.vault import FolderVault, key_clues

_NAMED = 10


def release_committed(vault: FolderVault) -> None:
    """Needs the lock. It costs one call of git unless there is a new commit."""
    ledger = vault.ledger
    if (head := history.head(vault.folder)) is None or ledger.has_seen(head):
        return
    with suppress(GitError):
        copies = [_followed(vault, copy) for copy in ledger.copies()]
        done = list(history.committed(vault.folder, head, copies)) if copies else []
        with ledger.transaction():
            ledger.remove_copies(done)
            ledger.note_seen(head)


def describe_lost(vault: FolderVault) -> Iterator[str]:
    """The changes that are neither committed nor in this checkout."""
    if not vault.ledger.copies():
        return
    with suppress(OSError, KnowqError), vault.ledger.lock():  # The project may be read-only.
        release_committed(vault)
    copies = vault.ledger.copies()
    vault.catalog.complete()
    vault.catalog.paths(clue for copy in copies for clue in _clues(copy))
    lost = [copy for copy in copies if _is_lost(vault, copy)]
    for copy in lost[:_NAMED]:
        place = vault.ledger.place_of(copy)
        yield f"What knowq wrote to {copy.path} is not in this checkout. It has a copy: {place}"
    if len(lost) > _NAMED:
        yield f"{len(lost) - _NAMED:,} more such copies are in {vault.ledger.copies_folder}."


def remove_leftovers(vault: FolderVault) -> None:
    """A killed write leaves its drafts, and `git add` would take them. Needs the lock."""
    if paths := vault.ledger.unfinished_paths():
        remove_drafts(vault.ledger.copies_folder, "*")
        for folder in {(vault.folder.root / path).parent for path in paths}:
            if os.path.realpath(folder) == str(folder):
                remove_drafts(folder, "*")


def _followed(vault: FolderVault, copy: Copy) -> Copy:
    """A file may be renamed before it is committed."""
    files = [] if (vault.folder.root / copy.path).exists() else vault.with_id(copy.item_id)
    return copy._replace(path=files[0].item.path or "") if files else copy


def _clues(copy: Copy) -> list[str]:
    return key_clues(read_marks(copy.mark)[0].key)


def _is_lost(vault: FolderVault, copy: Copy) -> bool:
    [mark] = read_marks(copy.mark)
    here = (each for file in vault.with_key(mark.key) for each in file.marks)
    return all(each[:2] != mark[:2] for each in here) and vault.ledger.place_of(copy).exists()
