"""Bring an index's tables in line with its source. Callers hold the index's lock."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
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
# Each stage takes many origins in a row, which is a quarter quicker: the CPU's caches stay warm.
_ORIGINS_AT_ONCE, _CHARACTERS_AT_ONCE = 200, 100_000
_COLUMNS = ", ".join(Document._fields)
_VALUES = ", ".join("?" * len(Document._fields))
_NUMBERED = {"documents": "number", "words": "rowid", "passages": "document", "labels": "document"}


class Entry(NamedTuple):
    """A document as it is stored."""

    values: tuple[object, ...]
    title: str
    body: str
    length: int
    digests: list[int]
    labels: list[tuple[str, str]]


class _Origin(NamedTuple):
    name: bytes
    stamp: str | None
    """None if it is gone."""
    documents: Sequence[Document] = ()
    problem: str | None = None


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
        self._execute, self._execute_each = database.execute, database.executemany
        self._analyzer = analyzer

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
            if time.monotonic() >= deadline:
                break
        return is_done

    def put(self, entries: Mapping[int, Entry]) -> None:
        """Under numbers of the caller's choice, and in its transaction."""
        sql = "SELECT number, length FROM json_each(?) CROSS JOIN documents ON number = value"
        self._remove(self._execute(sql, (json.dumps(list(entries)),)).fetchall())
        self._add((number, b"", entry) for number, entry in entries.items())

    def erase(self, document_id: str) -> None:
        """Leave no trace of a document, whether or not it has already been removed."""
        with transaction(self._database):
            sql = "SELECT DISTINCT origin FROM documents WHERE id = ?"
            for (origin,) in self._execute(sql, (document_id,)).fetchall():
                self._replace([_Origin(origin, None)])
                self._execute("UPDATE state SET cursor = ''")
            # Deleted words stay in the full-text index until its segments are merged.
            self._execute("INSERT INTO words (words) VALUES ('optimize')")
            drop_unused_vectors(self._database)

    def _outdated(self, changes: Changes) -> Iterator[_Origin]:
        """With their new stamps, and still unread. Those that are gone come first."""
        stamps = {os.fsencode(name): stamp for name, stamp in changes.stamps.items()}
        if changes.is_complete:
            known = dict(self._execute("SELECT name, stamp FROM origins"))
        else:
            sql = "SELECT name, stamp FROM origins WHERE name = ?"
            known = dict(row for name in stamps for row in self._execute(sql, (name,)))
        yield from (_Origin(name, None) for name in known if name not in stamps)
        yield from (_Origin(name, new) for name, new in stamps.items() if known.get(name) != new)

    def _batch(self, source: Source, outdated: Iterator[_Origin], deadline: float) -> bool:
        end = min(time.monotonic() + _BATCH_SECONDS, deadline)
        while origins := list(_read_some(source, outdated, end)):
            self._replace(origins)
            if time.monotonic() >= end:
                return False
        return True

    def _replace(self, origins: Sequence[_Origin]) -> None:
        names = [each.name for each in origins]
        sql = f"""SELECT number, length, origin, {_COLUMNS} FROM documents
            WHERE origin IN ({", ".join("?" * len(names))})"""
        old = {row[2:4]: row for row in self._execute(sql, names)}
        new = {(e.name, doc.id): doc for e in origins for doc in map(_storable, e.documents)}
        same = {key for key, row in old.items() if key in new and row[3:] == as_row(new[key])}
        self._remove([row[:2] for key, row in old.items() if key not in same])
        # It keeps its number, so a search that is under way does not lose it.
        added = [(old[key][0] if key in old else None, key) for key in new if key not in same]
        self._add([(n, key[0], entry_of(new[key], self._analyzer)) for n, key in added])
        self._execute_each("DELETE FROM origins WHERE name = ?", [(name,) for name in names])
        present = [(e.name, e.stamp, e.problem) for e in origins if e.stamp is not None]
        self._execute_each("INSERT INTO origins VALUES (?, ?, ?)", present)

    def _add(self, new: Iterable[tuple[int | None, bytes, Entry]]) -> None:
        sql = f"INSERT INTO documents (number, origin, length, {_COLUMNS}) VALUES (?,?,?,{_VALUES})"
        entries = sorted(  # FTS5 starts a new segment at each step backwards.
            (self._execute(sql, (number, origin, entry.length, *entry.values)).lastrowid, entry)
            for number, origin, entry in new
        )
        words = [(number, entry.title, entry.body) for number, entry in entries]
        self._execute_each("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", words)
        digests = [(number, *each) for number, e in entries for each in enumerate(e.digests)]
        self._execute_each("INSERT INTO passages VALUES (?, ?, ?)", digests)
        labels = [(number, *each) for number, entry in entries for each in entry.labels]
        self._execute_each("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", labels)
        self._count(len(entries), sum(entry.length for _, entry in entries))

    def _remove(self, lengths: Sequence[tuple[int, int]]) -> None:
        """Each document is given by its number and its length."""
        numbers = sorted(row[:1] for row in lengths)
        for table, column in _NUMBERED.items():
            self._execute_each(f"DELETE FROM {table} WHERE {column} = ?", numbers)
        self._count(-len(lengths), -sum(length for _, length in lengths))

    def _count(self, documents: int, length: int) -> None:
        # Before a statement that may change several rows, FTS5 writes out a segment.
        sql = "UPDATE state SET documents = documents + ?, length = length + ? WHERE rowid = 1"
        self._execute(sql, (documents, length))


def drop_unused_vectors(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")


def _read_some(source: Source, outdated: Iterator[_Origin], end: float) -> Iterator[_Origin]:
    room = _CHARACTERS_AT_ONCE
    for origin in islice(outdated, _ORIGINS_AT_ONCE):
        yield (read := origin if origin.stamp is None else _read(source, origin))
        room -= sum(len(each.text) for each in read.documents)
        if room <= 0 or time.monotonic() >= end:
            return


def _read(source: Source, origin: _Origin) -> _Origin:
    try:
        return _Origin(origin.name, origin.stamp, list(source.read(os.fsdecode(origin.name))))
    except FileNotFoundError:
        return origin
    except Outage:
        raise
    except (KnowqError, OSError) as error:
        return origin._replace(problem=printable(str(explained(error))))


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
