"""Each file that knowq writes has a copy in the state folder until git has committed it."""

import os
from collections.abc import Iterator
from contextlib import suppress

from knowq.git.repository import GitError, head_of
from knowq.system.errors import KnowqError
from knowq.system.files import remove_drafts
from knowq.vaults.folder import history
from knowq.vaults.folder.ledger import Copy
from knowq.vaults.folder.reading import read_marks
from knowq.vaults.folder.vault import FolderVault

_NAMED = 10
_AT_ONCE = 1000


def release_committed(vault: FolderVault, head: str, limit: int) -> bool:
    """Look for so many copies in this commit, and drop those that it has. Needs the lock.

    The limit spares one save the whole cost of a large commit. True if there may be more.
    """
    ledger = vault.ledger
    if not (copies := ledger.unchecked_copies(head, limit) if head else []):
        return False
    moved = [copy for copy in copies if not (vault.folder.root / copy.path).exists()]
    # A file may be renamed before it is committed, or lost and saved again.
    paths = {copy.name: _holder(vault, copy) for copy in moved}
    copies = [copy._replace(path=paths.get(copy.name) or copy.path) for copy in copies]
    try:
        done = list(history.committed(vault.folder, head, copies))
    except GitError:
        return False
    with ledger.transaction():
        ledger.remove_copies(done)
        ledger.note_absent(copies, head)
    return len(copies) == limit


def describe_lost(vault: FolderVault) -> Iterator[str]:
    """The changes that are neither committed nor in this checkout."""
    if not vault.ledger.copies():
        return
    head, has_more = head_of(vault.folder.root) or "", True
    with suppress(OSError, KnowqError):  # The project may be read-only.
        while has_more:
            with vault.ledger.lock():
                has_more = release_committed(vault, head, _AT_ONCE)
    copies = vault.ledger.copies()
    vault.catalog.complete()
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


def _holder(vault: FolderVault, copy: Copy) -> str | None:
    """The file here that has the copy's change."""
    [mark] = read_marks(copy.mark)
    files = vault.with_key(mark.key)
    return next((f.item.path for f in files if mark[:2] in (m[:2] for m in f.marks)), None)
