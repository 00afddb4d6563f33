"""The places where a project keeps knowledge. Each has an index of its own in the state folder."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from knowq.project.links import links_of
from knowq.project.root import Project
from knowq.search import index
from knowq.search.documents import Changes, Document, Kind, Source
from knowq.search.index import SourceIndex
from knowq.search.sources.notes import Notes
from knowq.search.sources.rules import Rules, rule_files
from knowq.system.errors import KnowqError, Outage
from knowq.vaults.absence import absence
from knowq.vaults.base import RefusedVault
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import PRIVATE, VaultEntry, VaultTable, load_vaults

_ABSENT = "absent"

_WORKTREES = "worktrees"


class LocalItems:
    def __init__(self, path: Path) -> None:
        self._path = path

    def changes(self, cursor: str) -> Changes | None:
        if not self._path.exists():
            return None if cursor == _ABSENT else Changes(_ABSENT, {})
        position = self._vault.position()
        if position == cursor:
            return None
        since = cursor if self._vault.has_only_grown_since(cursor) else ""
        return Changes(position, self._vault.stamps(since), is_complete=not since)

    def read(self, origin: str) -> Iterator[Document]:
        from knowq.search.sources.claims import document_of

        try:
            item = self._vault.get(origin)
        except KnowqError as error:  # The fault is the vault's, so it must not stick to the item.
            raise Outage(error.cause, error.fix) from None
        if item:
            yield document_of(item)

    def close(self) -> None:
        if vault := self.__dict__.pop("_vault", None):
            vault.close()

    @cached_property
    def _vault(self) -> LocalVault:
        return LocalVault(self._path)


class Collection(NamedTuple):
    kind: Kind
    vault: VaultEntry
    """Notes, sources and rules have one by name only."""
    files: tuple[str, ...] = ()
    """Of rules, which may lie anywhere."""
    project: str | None = None
    """The name of the linked project that has it."""

    @property
    def key(self) -> str:
        """Names it in a job, and names its file."""
        if self.kind != "item":
            return f"{self.kind}s" + "-private" * self.vault.name.endswith(PRIVATE)
        vault_id = (self.vault.id or "").encode(errors="replace")
        return f"vault-{hashlib.sha256(vault_id).hexdigest()[:16]}"

    @property
    def is_on_server(self) -> bool:
        return self.kind == "item" and self.vault.is_remote

    @property
    def is_in_files(self) -> bool:
        return self.kind != "item" or self.vault.storage == "folder"

    def absence(self, project: Project) -> KnowqError | None:
        """Why this checkout lacks some or all of its files. One that never had any lacks none."""
        if (folder := self.folder(project)) is None:
            return None
        return absence(project, folder, self.vault, of_notes=self.kind == "note")

    def is_private(self, project: Project) -> bool:
        """Whether its records stay in this clone: it is a local vault, or git ignores it."""
        from knowq.git.tree import is_ignored

        if (folder := self.folder(project)) is None:
            return not self.is_in_files or self.vault.name.endswith(PRIVATE)
        return is_ignored(project.root, f"{folder}/increments" if self.kind == "note" else folder)

    def folder(self, project: Project) -> str | None:
        """From the root. A vault whose ID is refused has none, and says so when it is read."""
        if self.kind == "note":
            return project.context_dir.name
        if self.vault.storage != "folder":
            return None
        from knowq.vaults.folder.place import Folder

        with suppress(RefusedVault):
            return Folder.of(project, self.vault.id or "").name
        return None

    def open(self, project: Project, deadline: float = math.inf) -> SourceIndex:
        """Worktrees share their local vaults, but each has its own files."""
        shared, source = (
            index_folder(project) / f"{self.key}.db",
            self._documents(project, deadline),
        )
        if project.caches:
            from knowq.search.sources.shared import SharedFiles

            source = SharedFiles(source, project, self.folder(project) or "")
        if not (self.is_in_files and project.checkout_name):
            return SourceIndex(shared, source)
        own = shared.parent / _WORKTREES / project.checkout_name / shared.name
        return SourceIndex(own, source, seed=shared)

    def _documents(self, project: Project, deadline: float) -> Source:
        if self.vault.storage == "folder":
            from knowq.search.sources.folder import FolderItems

            return FolderItems(project, self.vault.id or "", deadline)
        if self.kind == "item":
            return LocalItems(vault_path(project, self.vault.id or ""))
        if self.kind == "note":
            return Notes(project)
        if self.kind == "rule":
            return Rules(project, self.files)
        from knowq.search.sources.curated import CuratedSources

        return CuratedSources(project)


NOTES = Collection("note", VaultEntry("Notes", None))
SOURCES = Collection("source", VaultEntry("Sources", None))


def collections_of(table: VaultTable) -> list[Collection]:
    vaults = {vault.id: vault for vault in table.usable if not vault.is_remote}
    return [*(Collection("item", vault) for vault in vaults.values()), NOTES, SOURCES]


def record_collections(table: VaultTable) -> list[Collection]:
    return [each for each in collections_of(table) if each is not SOURCES]


def shared_collections(table: VaultTable) -> list[Collection]:
    """Those with records that git can bring to others."""
    return [each for each in record_collections(table) if each.is_in_files]


def rule_collections(project: Project) -> list[Collection]:
    """They are apart from `collections_of`, since rules neither age nor conflict."""
    named = zip(("Rules", f"Rules{PRIVATE}"), rule_files(project), strict=True)
    return [Collection("rule", VaultEntry(name, None), (*files,)) for name, files in named if files]


def has_own_knowledge(project: Project) -> bool:
    """Whether it keeps anything that is searched here, rather than by a server."""
    has_notes_or_links = project.context_dir.is_dir() or bool(links_of(project))
    return has_notes_or_links or not all(each.is_remote for each in load_vaults(project).usable)


def index_folder(project: Project) -> Path:
    return project.state_dir / "index"


def erase_from_indexes(project: Project, ids: Iterable[str]) -> None:
    """Of every worktree, and of vaults that are no longer listed."""
    paths = [
        p for name in ("vault-*", NOTES.key) for p in index_folder(project).glob(f"**/{name}.db")
    ]
    for record_id in ids:
        for path in paths:
            index.erase(path, record_id)


def remove_indexes_of_gone_worktrees(project: Project) -> None:
    import shutil  # Slow to import, and hooks come through here.

    worktrees = project.in_each_worktree()
    for folder in (index_folder(project) / _WORKTREES).glob("*"):
        if folder.name not in worktrees:
            shutil.rmtree(folder, ignore_errors=True)
