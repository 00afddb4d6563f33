"""Bring an index's tables in line with its source. Callers hold the index's lock."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from knowq.search.documents import Changes, Claims, Document, Source
from knowq.search.passages import passages
from knowq.search.storage import as_row
from knowq.system.database import transaction
from knowq.system.errors import KnowqError, Outage, explained
from knowq.text.decoding import printable
from knowq.text.words import Analyzer

# Work is kept in steps this long, so a hook that runs out of time has still made progress.
_BATCH_SECONDS = 0.25
_COLUMNS = ", ".join(Document._fields)
_VALUES = ", ".join("?" * len(Document._fields))


class Entry(NamedTuple):
    """A document as it is stored."""

    values: tuple[object, ...]
    title: str
    body: str
    length: int
    digests: list[int]
    labels: list[tuple[str, str]]


def entry_of(document: Document, analyzer: Analyzer) -> Entry:
    """Most of the work, which needs no lock."""
    title, body = analyzer.terms(document.title), analyzer.terms(document.text)
    names = dict.fromkeys(analyzer.terms(" ".join(document.names)))
    title += [term for term in names if term not in title]
    digests = [each.digest for each in passages(document.title, document.text)]
    words = _countable(title), _countable(body)
    return Entry(as_row(document), *words, len(title) + len(body), digests, [*_labels(document)])


class Writer:
    def __init__(self, database: sqlite3.Connection, analyzer: Analyzer) -> None:
        self._database = database
        self._execute = database.execute
        self._analyzer = analyzer
        self._added_documents = self._added_length = 0

    def apply(self, source: Source, changes: Changes, deadline: float) -> bool:
        """Whether it finished by the deadline, on `time.monotonic`'s clock."""
        outdated = self._outdated(changes)
        is_done = False
        while not is_done:
            with transaction(self._database):
                is_done = self._batch(source, outdated, deadline)
                if is_done:
                    self._execute("UPDATE state SET cursor = ?", (changes.cursor,))
                elif changes.is_complete:  # Else a return to the old state would pass unseen.
                    self._execute("UPDATE state SET cursor = ''")
                self._store_totals()
            if time.monotonic() >= deadline:
                break
        return is_done

    def put(self, entries: Mapping[int, Entry]) -> None:
        """Under numbers of the caller's choice, and in its transaction."""
        sql = (
            "SELECT number, length FROM documents WHERE number IN (SELECT value FROM json_each(?))"
        )
        for row in self._execute(sql, (json.dumps(list(entries)),)).fetchall():
            self._remove(*row)
        for number in sorted(entries):  # FTS5 starts a new segment at each step backwards.
            self._add(number, b"", entries[number])
        self._store_totals()

    def erase(self, document_id: str) -> None:
        """Leave no trace of a document, whether or not it has already been removed."""
        with transaction(self._database):
            sql = "SELECT DISTINCT origin FROM documents WHERE id = ?"
            for (origin,) in self._execute(sql, (document_id,)).fetchall():
                self._replace(origin, None, [])
                self._execute("UPDATE state SET cursor = ''")
            self._store_totals()
            # Deleted words stay in the full-text index until its segments are merged.
            self._execute("INSERT INTO words (words) VALUES ('optimize')")
            drop_unused_vectors(self._database)

    def _outdated(self, changes: Changes) -> Iterator[tuple[bytes, str | None]]:
        """Each origin with its new stamp, or None if it is gone. Those that are gone come first."""
        stamps = {os.fsencode(name): stamp for name, stamp in changes.stamps.items()}
        if changes.is_complete:
            known = dict(self._execute("SELECT name, stamp FROM origins"))
        else:
            sql = "SELECT name, stamp FROM origins WHERE name = ?"
            known = dict(row for name in stamps for row in self._execute(sql, (name,)))
        yield from ((name, None) for name in known if name not in stamps)
        yield from ((name, stamp) for name, stamp in stamps.items() if known.get(name) != stamp)

    def _batch(
        self, source: Source, outdated: Iterator[tuple[bytes, str | None]], deadline: float
    ) -> bool:
        end = min(time.monotonic() + _BATCH_SECONDS, deadline)
        for origin, stamp in outdated:
            documents, problem = ([], None) if stamp is None else _read(source, origin)
            self._replace(origin, stamp, documents, problem)
            if time.monotonic() >= end:
                return False
        return True

    def _replace(
        self, origin: bytes, stamp: str | None, new: Iterable[Document], problem: str | None = None
    ) -> None:
        sql = f"SELECT number, length, {_COLUMNS} FROM documents WHERE origin = ?"
        old = {row[2]: row for row in self._execute(sql, (origin,))}
        for document in {each.id: each for each in map(_storable, new)}.values():
            row = old.pop(document.id, None)
            if row is None or row[2:] != as_row(document):
                if row:
                    self._remove(*row[:2])
                # It keeps its number, so a search that is under way does not lose it.
                self._add(row[0] if row else None, origin, entry_of(document, self._analyzer))
        for row in old.values():
            self._remove(*row[:2])
        if stamp is None:
            self._execute("DELETE FROM origins WHERE name = ?", (origin,))
        else:
            self._execute("REPLACE INTO origins VALUES (?, ?, ?)", (origin, stamp, problem))

    def _add(self, number: int | None, origin: bytes, entry: Entry) -> None:
        sql = f"INSERT INTO documents (number, origin, length, {_COLUMNS}) VALUES (?,?,?,{_VALUES})"
        number = self._execute(sql, (number, origin, entry.length, *entry.values)).lastrowid
        sql = "INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)"
        self._execute(sql, (number, entry.title, entry.body))
        for position, digest in enumerate(entry.digests):
            self._execute("INSERT INTO passages VALUES (?, ?, ?)", (number, position, digest))
        for label in entry.labels:
            self._execute("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", (number, *label))
        self._added_documents += 1
        self._added_length += entry.length

    def _remove(self, number: int, length: int) -> None:
        for rows in (
            "documents WHERE number",
            "words WHERE rowid",
            "passages WHERE document",
            "labels WHERE document",
        ):
            self._execute(f"DELETE FROM {rows} = ?", (number,))
        self._added_documents -= 1
        self._added_length -= length

    def _store_totals(self) -> None:
        sql = "UPDATE state SET documents = documents + ?, length = length + ?"
        self._execute(sql, (self._added_documents, self._added_length))
        self._added_documents = self._added_length = 0


def drop_unused_vectors(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")


def _read(source: Source, origin: bytes) -> tuple[list[Document], str | None]:
    try:
        return list(source.read(os.fsdecode(origin))), None
    except FileNotFoundError:
        return [], None
    except Outage:
        raise
    except (KnowqError, OSError) as error:
        return [], printable(str(explained(error)))


def _labels(document: Document) -> Iterator[tuple[str, str]]:
    """What a document can be looked up by, besides its words."""
    if document.category:
        yield "category", document.category.casefold()
    for file in document.files:
        yield "file", file.rstrip("/")
    claims = Claims._make(document.claims)
    if claims.role:
        yield "role", claims.role
    if claims.supersedes or document.status in ("superseded", "deprecated", "reverted"):
        yield "standing", ""


def _countable(terms: list[str]) -> str:
    """Each term has a space of its own on either side, so `str.count` finds every repeat."""
    return f" {'  '.join(terms)} "


def _storable(document: Document) -> Document:
    """SQLite refuses the lone surrogates that stand for undecodable bytes."""

    def clean(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(clean, value))
        is_suspect = isinstance(value, str) and not value.isascii()
        return str(value).encode(errors="replace").decode() if is_suspect else value

    return Document._make(map(clean, document))
