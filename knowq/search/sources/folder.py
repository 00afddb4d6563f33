"""The items of a folder vault. Each file is an origin."""

import time
from collections.abc import Iterator

from knowq.project.root import Project
from knowq.search.documents import Changes, Document
from knowq.search.sources.files import changes_from
from knowq.system.errors import KnowqError, explained
from knowq.vaults.folder.catalog import Served
from knowq.vaults.folder.vault import FolderVault


class FolderItems:
    def __init__(self, project: Project, vault_id: str, deadline: float) -> None:
        self._project, self._vault_id, self._deadline = project, vault_id, deadline
        self._vault = FolderVault(project, vault_id)
        self._served = Served({}, {}, [], set())

    def changes(self, cursor: str) -> Changes | None:
        self.close()
        self._vault = FolderVault(self._project, self._vault_id)
        try:
            return self._changes(cursor)
        except OSError as error:  # The index would take it for a fault of its own.
            raise explained(error) from None

    def read(self, origin: str) -> Iterator[Document]:
        from knowq.search.sources.claims import document_of

        if file := self._vault.catalog.just_read.pop(origin, None) or self._vault.read(origin):
            if file.problem:
                raise KnowqError(f"Left out: {file.problem}")
            folder = self._vault.folder.name
            if self._served.ids.get(origin) == origin:
                yield document_of(file.item._replace(id=origin), "", folder)
            else:
                yield document_of(file.item, file.origin, folder)

    def close(self) -> None:
        self._vault.close()

    def _changes(self, cursor: str) -> Changes | None:
        catalog = self._vault.catalog
        if (changes := changes_from(catalog.stamps, cursor)) is None or not changes.stamps:
            return changes
        # Half of the time is left for the index.
        self._served, is_all = catalog.served_by((time.monotonic() + self._deadline) / 2)
        stamps = {
            path: f"{stamp} by path" if self._served.ids.get(path) == path else stamp
            for path, stamp in changes.stamps.items()
            if path not in self._served.hidden
        }
        return Changes(changes.cursor if is_all else "", stamps)
