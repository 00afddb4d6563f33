"""The items and notes of a project, looked up by what they claim rather than by their words."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from knowq.aging.verdicts import Verdict, alias_of, is_alias, private_verdicts
from knowq.search.collections import Collection
from knowq.search.documents import EVERYTHING, Document
from knowq.search.index import Index
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.vaults.base import UUID
from knowq.vaults.library import Library

if TYPE_CHECKING:
    from knowq.aging.places import Places

_NUMBER = re.compile(r"(?:[a-z]++[-_ #]?){0,3}?0*(\d{1,8})(?:[-_.: ]|$)", re.IGNORECASE)
_ONLY_A_NUMBER = re.compile(r"(?:[a-z]++[-_ #]?){0,3}?0*(\d{1,8})", re.IGNORECASE)
_START_OF_AN_ID = re.compile(r"[0-9a-f]{6}[0-9a-f-]*", re.IGNORECASE)


class Records:
    def __init__(
        self,
        library: Library,
        indexes: Mapping[Collection, Index],
        unread: list[str],
        places: Callable[[], "Places"],
    ) -> None:
        self.unread = unread
        self._library = library
        self._indexes = indexes
        self.collections = [*indexes]
        self._vaults = [index for each, index in indexes.items() if each.kind == "item"]
        self._places = places

    def labelled(self, name: str, values: Iterable[str] | None = None) -> list[Found]:
        wanted = None if values is None else list(values)
        return self._found(lambda index: index.labelled(name, wanted))

    def having(self, field: str, values: Iterable[str]) -> list[Found]:
        wanted = list(values)
        return self._found(lambda index: index.having(field, wanted))

    def titled(self, term: str, limit: int) -> list[Found]:
        """So many of each vault, with this term in their titles."""
        return self._found(lambda index: index.titled(term, limit))

    def namesakes(self, title: str | None = None) -> list[Found]:
        """The items with this title or, without one, all whose title is repeated in their vault."""
        return self._found(lambda index: index.namesakes(title) if index in self._vaults else [])

    def verdicts(self) -> Iterator[Verdict]:
        """With today's ids. One on a record that is not here counts for nothing."""
        said = [(each, Document("", "", "")) for each in private_verdicts(self._library.project)]
        for note in (each.document for each in self.labelled("role", ["verdict"])):
            claims = note.claims
            rivals = (*claims.supersedes, *claims.beside)
            said += ((Verdict(claims.verifies, e, e in claims.beside), note) for e in rivals)
        for verdict, source in said:
            holds, rival = self.named((each, source) for each in verdict[:2])
            if holds and rival:
                yield verdict._replace(holds=holds.id, rival=rival.id)

    def folder_holding(self, path: str) -> Collection | None:
        project = self._library.project
        return next((e for e in self._indexes if path.startswith(f"{e.folder(project)}/")), None)

    def is_private(self, found: Found) -> bool:
        from knowq.git.tree import is_ignored

        project, path = self._library.project, found.kind == "item" and found.document.path
        is_draft = bool(path and is_ignored(project.root, path, is_folder=False))
        return is_draft or all(each.is_private(project) for each in self._holders(found))

    def name_in(self, vault: str, found: Found) -> str:
        """What a record of that vault calls this one. A private id never leaves its own vault."""
        project = self._library.project
        stays = all(e.vault.name == vault and e.is_private(project) for e in self._holders(found))
        return alias_of(found.id) if not stays and self.is_private(found) else found.id

    def newest_items(self, limit: int) -> list[Found]:
        """So many of each vault."""
        return self._found(lambda each: each.newest(EVERYTHING, limit) * (each in self._vaults))

    def has_label(self, name: str) -> bool:
        sql = "SELECT 1 FROM labels WHERE name = ? LIMIT 1"
        return any(index.rows(sql, name) for index in self._indexes.values())

    def values_of(self, name: str) -> set[str]:
        sql = "SELECT DISTINCT value FROM labels WHERE name = ?"
        return {row[0] for index in self._indexes.values() for row in index.rows(sql, name)}

    def count(self) -> int:
        sql = "SELECT count(DISTINCT id) FROM documents WHERE category != 'Verification'"
        return sum(index.rows(sql)[0][0] for index in self._indexes.values())

    def named(self, references: Iterable[tuple[str, Document]]) -> list[Found | None]:
        """The record that each reference means, as written in that document."""
        asked = list(references)
        by_id = {each.id.lower(): each for each in self.having("id", (r for r, _ in asked))}
        return [by_id.get(name.lower()) or self._meant(name, source) for name, source in asked]

    def _holders(self, found: Found) -> list[Collection]:
        return [each for each, index in self._indexes.items() if index.having("id", [found.id])]

    def _meant(self, reference: str, source: Document) -> Found | None:
        if is_alias(reference):
            return next(iter(self.having("id", [self._aliases.get(reference, "")])), None)
        folder = posixpath.dirname(source.path or source.id)
        ids = self._by_path(reference, folder) or self._by_start(reference)
        ids = ids or self._by_twin(reference) or self._by_name(reference, folder, source.id)
        return next(iter(self.having("id", ids)), None) if len(ids) == 1 else None

    def _by_path(self, reference: str, folder: str) -> set[str]:
        """From the document's folder or from the root, and wherever git has moved it since."""
        written = (posixpath.join(folder, reference), reference.lstrip("/"))
        paths = [posixpath.normpath(each) + suffix for each in written for suffix in ("", ".md")]
        found = [self._files[path] for path in paths if path in self._files]
        if not found and "." in reference and ":" not in reference:
            moved = (self._places().follow(path).path for path in paths)
            found = [self._files[path] for path in moved if path in self._files]
        return set(found[:1])

    def _by_start(self, reference: str) -> set[str]:
        if not _START_OF_AN_ID.fullmatch(reference):
            return set()
        return {each.id for each in self._found(lambda index: index.with_id_prefix(reference, 2))}

    def _by_twin(self, reference: str) -> set[str]:
        """Two clones have saved the same, and only the other's file is shown."""
        if not UUID.fullmatch(reference):
            return set()
        with suppress(KnowqError, OSError):
            if shown := self._library.find_own(reference):
                namesakes = self.having("title", [shown.item.title])
                return {e.id for e in namesakes if e.document.text.startswith(shown.item.content)}
        return set()

    def _by_name(self, reference: str, folder: str, own_id: str) -> set[str]:
        """By its file's name, else by its number. Each folder may number its own records."""
        name = posixpath.basename(reference)
        found = self._names.get(_words(name))
        if not found and ":" not in reference:
            number = (_NUMBER.match if "." in name else _ONLY_A_NUMBER.fullmatch)(name)
            found = self._names.get(f"#{number[1]}") if number else None
        others = {
            record_id: place for record_id, place in (found or {}).items() if record_id != own_id
        }
        return {each for each, place in others.items() if place == folder} or set(others)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        rows = (index.rows("SELECT id FROM documents") for index in self._indexes.values())
        return {alias_of(record_id): record_id for each in rows for (record_id,) in each}

    @cached_property
    def _files(self) -> dict[str, str]:
        """Each item's id, by its file."""
        sql = "SELECT coalesce(path, id), id FROM documents WHERE path NOT NULL OR id LIKE '%/%'"
        return dict(row for index in self._vaults for row in index.rows(sql))

    @cached_property
    def _names(self) -> dict[str, dict[str, str]]:
        """The ids that go by each name, with their folders. An import keeps only the title."""
        named = [(posixpath.basename(path), each, path) for path, each in self._files.items()]
        for each in self.labelled("role", ["decision"]):
            if each.kind == "item" and each.id != each.document.path:
                named.append((each.title, each.id, each.document.path or ""))
        names: dict[str, dict[str, str]] = {}
        for name, record_id, path in named:
            number = _NUMBER.match(name)
            for key in (_words(name), f"#{number[1]}" if number else ""):
                names.setdefault(key, {})[record_id] = posixpath.dirname(path)
        return {key: ids for key, ids in names.items() if key}

    def _found(self, read: Callable[[Index], list[Document]]) -> list[Found]:
        """A note may stand in several files. It counts once, and as its increment has it."""
        found: dict[str, Found] = {}
        for collection, index in self._indexes.items():
            for document in read(index):
                earlier = found.get(document.id)
                if not earlier or (earlier.document.path or "").endswith("/buffer.md"):
                    found[document.id] = Found(document, collection.kind, collection.vault.name)
        return list(found.values())


def _words(name: str) -> str:
    """The same for `0015-dns-zones.md` and for the title "15. DNS zones"."""
    stem = re.sub(r"\.(?:md|markdown|mdx|rst|adoc|docx|html)$", "", name.lower())
    return "-".join(each.lstrip("0") for each in re.findall(r"[^\W_]+", stem))
