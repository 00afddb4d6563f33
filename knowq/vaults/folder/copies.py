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
        if copies := ledger.copies():
            _look_up(vault, copies)
        copies = [_followed(vault, copy) for copy in copies]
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
    _look_up(vault, copies)
    lost = [c for c in copies if not _holder(vault, c) and vault.ledger.place_of(c).exists()]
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
    """A file may be renamed before it is committed, or lost and saved again."""
    is_in_place = (vault.folder.root / copy.path).exists()
    return copy if is_in_place else copy._replace(path=_holder(vault, copy) or copy.path)


def _holder(vault: FolderVault, copy: Copy) -> str | None:
    """The file here that has the copy's change."""
    [mark] = read_marks(copy.mark)
    files = vault.with_key(mark.key)
    return next((f.item.path for f in files if mark[:2] in (m[:2] for m in f.marks)), None)


def _look_up(vault: FolderVault, copies: list[Copy]) -> None:
    """All at once, so that the vault is gone through once."""
    vault.catalog.paths(c for copy in copies for c in key_clues(read_marks(copy.mark)[0].key))
