"""`search`, `list`, `show`, `export` and `forget`. None of them needs Redis."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from pydantic import Field

from knowq.api.base import Base, PathLike, operation
from knowq.api.standing import Standing, standing_of
from knowq.jobs.messages import Message
from knowq.search.documents import EVERYTHING, Document, Filter, Kind
from knowq.system.errors import UsageError
from knowq.vaults.vault_file import PRIVATE

if TYPE_CHECKING:
    from knowq.search.reader import Found, Recall
    from knowq.vaults.library import Library


class Warned(Message):
    warnings: list[str] = []
    """What was left out, and why."""
    lacks_a_vault: bool = Field(False, exclude=True)
    """Whether a whole vault could not be read while others could."""


class Record(Message):
    id: str
    title: str
    vault: str
    """`Notes` for a note, and `Sources` for a source."""
    kind: Kind
    path: str | None
    """Of its file, from the project's root."""
    date: str
    status: str
    private: bool
    """Whether this clone saved it before its vault was shared, and has not published it."""
    superseded_by: list[str] = []
    """The ids of what stands in its place today."""

    @classmethod
    def of(cls, found: "Found", **more: object) -> Self:
        from knowq.search.snippets import day_of

        fields = found.document._asdict() | {"content": found.document.text} | found._asdict()
        derived = {"date": day_of(found.document), "private": found.vault.endswith(PRIVATE)}
        return cls.model_validate(fields | derived | more)


class FoundItem(Record):
    snippet: str
    url: str | None = None
    """A source's address, as `candidates keep` takes it."""

    @classmethod
    def of(cls, found: "Found", **more: object) -> Self:
        url = found.document.source if found.kind == "source" else None
        return super().of(found, url=url, **more)


class SearchResult(Warned):
    items: list[FoundItem]
    awaits_meanings: bool = Field(False, exclude=True)
    """Whether it found nothing, but might once `index` has run."""


class ListedItem(Record):
    updated: str


class ListResult(Warned):
    items: list[ListedItem]


class Version(Message):
    title: str
    content: str
    updated: str


class ShownItem(Standing, Record):
    content: str
    category: str
    source: str
    created: str
    updated: str
    versions: list[Version] | None = None
    """Oldest first, if they were asked for."""


class ExportResult(Warned):
    exported: int
    directory: Path
    removed: list[Path] = []
    """Its own earlier files, of items that have been retitled or forgotten."""


class Forgotten(Message):
    forgotten: str
    title: str
    warnings: list[str] = []
    """Where its text may still be."""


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
        only = self._filter(None, file)
        with self._recall() as recall:
            within = recall.select(vault, _kind(kind))
            if query.strip() or only == EVERYTHING:
                found = recall.search(query, limit, within, only=only, exact=exact)
            else:
                found = recall.bearing_on(within, only, limit)
            awaits = bool(query.strip()) and not (found or exact) and recall.awaits_meanings()
        items = [*map(FoundItem.of, found)]
        return SearchResult(items=items, awaits_meanings=awaits, **warnings_of(recall))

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
        only = self._filter(category, file)
        with self._recall() as recall:
            within = recall.select(vault, _kind(kind) or ("item" if only == EVERYTHING else None))
            found = recall.newest(within, only, limit)
        return ListResult(items=[*map(ListedItem.of, found)], **warnings_of(recall))

    @operation
    def show(self, id: str, *, versions: bool = False) -> ShownItem:
        """An item, a note or a source in full, by its id or the start of it."""
        from knowq.search.reader import Found

        id = self._record_id(id)
        with self._recall() as recall:
            library = recall.library
            shown = library.find_own(id, versions=versions)
            found = None if shown else recall.with_id(id)
            if not shown and (found is None or (versions and found.kind == "item")):
                shown = library.show(found.id if found else id, versions=versions)
            if found is None:
                assert shown is not None
                # The index ignores case, and two files' names may differ in nothing else.
                alike = recall.records.having("id", [shown.item.id])
                known = [each for each in alike if each.id == shown.item.id]
                found = (
                    known[0] if known else Found(Document.of(shown.item), "item", shown.vault.name)
                )
            found = recall.lineage.applied(found)
            standing = standing_of(recall, found)
        earlier = [Version(**each._asdict()) for each in shown.earlier_versions] if shown else []
        return ShownItem.of(found, versions=earlier if versions else None, **standing)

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

    @operation
    def forget(self, id: str) -> Forgotten:
        """Erase an item with its versions and knowq's copies. A replay does not bring it back."""
        from knowq.api.superseding import item_to_change
        from knowq.capture.forgetting import forget_item

        item, _, remarks = forget_item(self._project, item_to_change(self._project, id))
        return Forgotten(forgotten=item.id, title=item.title, warnings=list(remarks))

    def _library(self) -> "Library":
        from knowq.vaults.library import Library

        return Library(self._project)

    def _recall(self) -> "Recall":
        from knowq.search.reader import Recall

        return Recall(self._library())

    def _filter(self, category: str | None, file: PathLike | None) -> Filter:
        """A file counts from where the caller stands if it is there, else from the root."""
        if file is None:
            return Filter(category)
        from knowq.increments.mentions import without_place

        written = without_place(os.fspath(file).replace("\\", "/"))
        path = (
            self._here / written if os.path.lexists(self._here / written) else self.root / written
        )
        return Filter(category, os.path.relpath(path.parent.resolve() / path.name, self.root))


def _kind(given: str | None) -> Kind | None:
    kinds: dict[str | None, Kind | None] = {each: each for each in (None, *get_args(Kind))}
    if (name := given and given.lower().removesuffix("s")) not in kinds:
        raise UsageError(f"There is no kind {given!r}.", "Choose from: item, note, source.")
    return kinds[name]


def warnings_of(recall: "Recall", *, of_all: bool = False) -> dict[str, Any]:
    missing = list(dict.fromkeys([*recall.library.warnings, *(recall.unread if of_all else ())]))
    return {"warnings": [*missing, *recall.remarks], "lacks_a_vault": bool(missing)}
