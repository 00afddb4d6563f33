"""The places where a project keeps knowledge. Each has an index of its own in the state folder."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from knowq.project.root import Project
from knowq.search import index
from knowq.search.documents import UNLIMITED, Budget, Kind, Source
from knowq.search.index import Index
from knowq.search.sources.local import LocalItems
from knowq.search.sources.notes import Notes
from knowq.vaults.local import vault_path
from knowq.vaults.vault_file import VaultEntry, VaultTable, load_vaults

_WORKTREES = "worktrees"


class Collection(NamedTuple):
    kind: Kind
    vault: VaultEntry
    """Notes and sources have one by name only."""

    @property
    def key(self) -> str:
        """Names it in a job, and names its file."""
        if self.kind != "item":
            return f"{self.kind}s"
        vault_id = (self.vault.id or "").encode(errors="replace")
        return f"vault-{hashlib.sha256(vault_id).hexdigest()[:16]}"

    @property
    def is_on_server(self) -> bool:
        return self.kind == "item" and self.vault.is_remote

    @property
    def is_in_files(self) -> bool:
        return self.kind != "item" or self.vault.storage == "folder"

    def absence(self, project: Project) -> list[str]:
        """A vault for saving gets its folder with its first item. One that is only read had one."""
        if self.vault.storage != "folder" or self.vault.is_routed:
            return []
        from knowq.vaults.folder.place import Folder

        folder = Folder.of(project, self.vault.id or "")
        advice = "If it has moved, change its ID in the vault file."
        return [] if folder.path.is_dir() else [f"There is no folder {folder.name}. {advice}"]

    def open(self, project: Project, budget: Budget = UNLIMITED) -> Index:
        """Worktrees share their local vaults, but each has its own files."""
        shared = index_folder(project) / f"{self.key}.db"
        if not (self.is_in_files and project.checkout_name):
            return Index(shared, self._documents(project, budget))
        own = shared.parent / _WORKTREES / project.checkout_name / shared.name
        return Index(own, self._documents(project, budget), seed=shared)

    def _documents(self, project: Project, budget: Budget) -> Source:
        if self.vault.storage == "folder":
            from knowq.search.sources.folder import FolderItems

            return FolderItems(project, self.vault.id or "", budget)
        if self.kind == "item":
            return LocalItems(vault_path(project, self.vault.id or ""))
        if self.kind == "note":
            return Notes(project)
        from knowq.search.sources.curated import CuratedSources

        return CuratedSources(project)


NOTES = Collection("note", VaultEntry("Notes", None))
SOURCES = Collection("source", VaultEntry("Sources", None))


def is_indexed(vault: VaultEntry) -> bool:
    """A server searches its own vaults."""
    return not vault.is_remote


def collections_of(table: VaultTable) -> list[Collection]:
    vaults = {vault.id: vault for vault in table.usable if is_indexed(vault)}
    return [*(Collection("item", vault) for vault in vaults.values()), NOTES, SOURCES]


def has_own_knowledge(project: Project) -> bool:
    """Whether it keeps anything that is searched here, rather than by a server."""
    return project.context_dir.is_dir() or any(map(is_indexed, load_vaults(project).usable))


def index_folder(project: Project) -> Path:
    return project.state_dir / "index"


def erase_item(project: Project, item_id: str) -> None:
    """From every worktree's indexes, and those of vaults that are no longer listed."""
    for path in index_folder(project).glob("**/vault-*.db"):
        index.erase(path, item_id)


def remove_indexes_of_gone_worktrees(project: Project) -> None:
    import shutil  # Slow to import, and hooks come through here.

    state = project.state_dir
    git_folder = state.parent / ".git" if state.name == ".knowq" else state.parent
    for folder in (index_folder(project) / _WORKTREES).glob("*"):
        if not (git_folder / _WORKTREES / folder.name).exists():
            shutil.rmtree(folder, ignore_errors=True)
