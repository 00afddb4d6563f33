"""`search`, `list`, `show`, `export` and `forget`. None of them needs Redis."""

from pathlib import Path
from typing import TYPE_CHECKING

from knowq.api.base import Base, PathLike, operation
from knowq.jobs.messages import Message

if TYPE_CHECKING:
    from knowq.vaults.library import Library


class Warned(Message):
    warnings: list[str] = []
    """The vaults that could not be read while others could."""


class FoundItem(Message):
    id: str
    title: str
    vault: str
    snippet: str


class SearchResult(Warned):
    items: list[FoundItem]


class ListedItem(Message):
    id: str
    title: str
    vault: str
    updated: str


class ListResult(Warned):
    items: list[ListedItem]


class Version(Message):
    title: str
    content: str
    updated: str


class ShownItem(Message):
    id: str
    title: str
    content: str
    category: str
    source: str
    created: str
    updated: str
    vault: str
    versions: list[Version] | None = None
    """Oldest first, if they were asked for."""


class ExportResult(Warned):
    exported: int
    directory: Path


class Forgotten(Message):
    forgotten: str
    title: str


class Reading(Base):
    @operation
    def search(
        self, query: str, *, limit: int = 10, vault: str | None = None, any_word: bool = False
    ) -> SearchResult:
        """Search the project's vaults, best first."""
        library = self._library()
        found = library.search(query, limit, vault=vault, any_word=any_word)
        items = [FoundItem(**each._asdict()) for each in found]
        return SearchResult(items=items, warnings=library.warnings)

    @operation
    def list(self, *, limit: int | None = None, vault: str | None = None) -> ListResult:
        """The vaults' items, newest first."""
        library = self._library()
        items = [ListedItem(**each._asdict()) for each in library.listings(limit, vault=vault)]
        return ListResult(items=items, warnings=library.warnings)

    @operation
    def show(self, id: str, *, versions: bool = False) -> ShownItem:
        """One item in full."""
        shown = self._library().show(id, versions=versions)
        earlier = [Version(**each._asdict()) for each in shown.earlier_versions]
        return ShownItem(
            **shown.item._asdict(), vault=shown.vault.name, versions=earlier if versions else None
        )

    @operation
    def export(self, directory: PathLike, *, vault: str | None = None) -> ExportResult:
        """Write every item as a Markdown file."""
        from knowq.vaults.export import export_item

        library, folder = self._library(), self._here / directory
        paths = library.for_each_item(
            lambda entry, item: export_item(folder, entry.name, item), vault=vault
        )
        return ExportResult(
            exported=len(paths), directory=folder.resolve(), warnings=library.warnings
        )

    @operation
    def forget(self, id: str) -> Forgotten:
        """Erase a local item with its versions. A replay does not bring it back."""
        from knowq.capture.forgetting import forget_item

        item = forget_item(self._project, id)
        return Forgotten(forgotten=item.id, title=item.title)

    def _library(self) -> "Library":
        from knowq.vaults.library import Library

        return Library(self._project)
