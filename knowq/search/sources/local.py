"""The items of a local vault."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from knowq.search.documents import Changes, Document
from knowq.system.errors import KnowqError, Outage
from knowq.vaults.local import LocalVault

_ABSENT = "absent"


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
