"""`search`, `list`, `show`, `export` and `forget`. None of them needs Redis."""

from pathlib import Path
from typing import TYPE_CHECKING

from knowq.aging.messages import ListResult, SearchResult, ShownItem, Warned
from knowq.api.base import Base, PathLike, operation

if TYPE_CHECKING:
    from knowq.aging.knowledge import Knowledge
    from knowq.vaults.library import Library


class ExportResult(Warned):
    exported: int
    directory: Path
    removed: list[Path] = []
    """Its own earlier files, of items that have been retitled or forgotten."""


class Reading(Base):
    @operation
    def search(
        self,
        query: str = "",
        *,
        limit: int = 10,
        vault: str | None = None,
        kind: str | None = None,
        file: PathLike | None = None,
        exact: bool = False,
    ) -> SearchResult:
        """Search the vaults and the notes by words and meaning, best first.

        With a `file` and no query, gives what bears on that file, constraints first.
        """
        from knowq.aging import lookup

        only = lookup.filter_for(self.root, self._here, None, file)
        with self._knowledge() as knowledge:
            return lookup.search(knowledge, query, limit, vault, kind, only, exact)

    @operation
    def list(
        self,
        *,
        limit: int | None = None,
        vault: str | None = None,
        kind: str | None = None,
        category: str | None = None,
        file: PathLike | None = None,
    ) -> ListResult:
        """The vaults' items, newest first. A `category` or a `file` also brings notes."""
        from knowq.aging import lookup

        only = lookup.filter_for(self.root, self._here, category, file)
        with self._knowledge() as knowledge:
            return lookup.listing(knowledge, limit, vault, kind, only)

    @operation
    def show(self, id: str, *, versions: bool = False) -> ShownItem:
        """An item, a note or a source in full, by its id or the start of it."""
        from knowq.aging import lookup

        with self._knowledge() as knowledge:
            return lookup.show(knowledge, self._record_id(id), versions, self._author)

    @operation
    def export(self, directory: PathLike, *, vault: str | None = None) -> ExportResult:
        """Write every item as a Markdown file."""
        from knowq.vaults.exporting import Export

        library, folder = self._library(), self._here / directory
        export = Export(library, folder)
        export.run(vault)
        return ExportResult(
            exported=len(export.written),
            removed=export.removed,
            directory=folder.resolve(),
            warnings=[*library.warnings, *export.remarks],
            lacks_a_vault=bool(library.warnings),
        )

    def _library(self) -> "Library":
        from knowq.vaults.library import Library

        return Library(self._project)

    def _knowledge(self) -> "Knowledge":
        from knowq.aging.knowledge import Knowledge

        return Knowledge(self._library())

    def _author(self) -> str:
        from knowq.digest.intake import author_of

        return author_of(self._project, self._settings())
