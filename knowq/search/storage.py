"""An index's SQLite file: its tables, and what its failures mean."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from knowq.search.documents import Claims, Document
from knowq.system.database import transaction
from knowq.system.files import create_private
from knowq.text import words

_FORMAT = 13
"""Raise it when the tables, the passages or a source's reading change: the index is made anew."""

_TABLES = """
    CREATE TABLE state (
        cursor TEXT NOT NULL, model TEXT NOT NULL, documents INT NOT NULL, length INT NOT NULL);
    INSERT INTO state VALUES ('', '', 0, 0);
    CREATE TABLE origins (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, problem TEXT) WITHOUT ROWID;
    CREATE INDEX problems ON origins (problem) WHERE problem IS NOT NULL;
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT, origin BLOB NOT NULL, length INT NOT NULL,
        id TEXT NOT NULL COLLATE NOCASE, title TEXT NOT NULL, category TEXT NOT NULL,
        source TEXT NOT NULL, created TEXT NOT NULL, updated TEXT NOT NULL, status TEXT NOT NULL,
        path TEXT, files TEXT NOT NULL, key TEXT NOT NULL, names TEXT NOT NULL,
        claims TEXT NOT NULL, text TEXT NOT NULL);
    CREATE INDEX documents_by_origin ON documents (origin);
    CREATE INDEX documents_by_id ON documents (id);
    CREATE INDEX documents_by_title ON documents (lower(title));
    CREATE TABLE labels (
        document INT, name TEXT, value TEXT, PRIMARY KEY (document, name, value)) WITHOUT ROWID;
    CREATE INDEX labels_by_value ON labels (name, value);
    CREATE VIRTUAL TABLE words USING fts5(title, body, tokenize="ascii tokenchars '+#-.:/'");
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row);
    CREATE TABLE passages (
        document INT, position INT, digest INT NOT NULL, PRIMARY KEY (document, position)
    ) WITHOUT ROWID;
    CREATE TABLE vectors (digest INTEGER PRIMARY KEY, vector BLOB NOT NULL);

    -- Only the index of commits fills these. Numbers rise from parent to child.
    CREATE TABLE commits (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, parents TEXT NOT NULL,
        is_request INT NOT NULL, merge INT DEFAULT 0, request INT DEFAULT 0, is_read INT DEFAULT 0);
    CREATE INDEX unread ON commits (number) WHERE NOT is_read;
    -- A head lacks the numbers that it lists, and all after the last that there was when it came.
    CREATE TABLE heads (id TEXT NOT NULL UNIQUE, last INT NOT NULL, lacks TEXT NOT NULL);
    CREATE TABLE reverts (number INT, target TEXT, title TEXT, UNIQUE (number, target))
"""
_BUSY_SECONDS = 5  # Every transaction is short, so a longer wait means a frozen process.
# With these the file is sound, but cannot be used here or now.
_OBSTACLES = ("BUSY", "LOCKED", "READONLY", "FULL", "CANTOPEN", "IOERR", "PERM", "PROTOCOL")
_PRIVATE_NUMBERS = 2**40


def connect(path: Path, language: str) -> sqlite3.Connection:
    """Create the tables if need be. An index of another format counts as damaged."""
    database = _open(path)
    try:
        _prepare(database, language)
    except sqlite3.Error:
        database.close()
        raise
    return database


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", _BUSY_SECONDS, uri=True)


def private_copy(path: Path, language: str) -> sqlite3.Connection:
    """What can be read of the index, in a temporary file that ends with the connection."""
    with suppress(sqlite3.Error):
        database = _open("")
        copy_into(database, path)
        _prepare(database, language)
        # Meanings are looked up in the shared file, where new numbers may be given out too.
        database.execute("UPDATE sqlite_sequence SET seq = seq + ?", (_PRIVATE_NUMBERS,))
        return database
    return blank(language)


def blank(language: str) -> sqlite3.Connection:
    database = _open("")
    _prepare(database, language)
    return database


def copy_into(database: sqlite3.Connection, path: Path) -> None:
    with closing(read_only(path)) as original:
        # Left to take the lock itself, a backup would wait for it without end.
        original.execute("BEGIN")
        original.execute("SELECT cursor FROM state").fetchall()
        original.backup(database)


def as_row(document: Document) -> tuple[object, ...]:
    return tuple(json.dumps(each) if isinstance(each, tuple) else each for each in document)


def from_row(row: Sequence[Any]) -> Document:
    document = Document._make(row)
    files, names, claims = json.loads(f"[{document.files}, {document.names}, {document.claims}]")
    return document._replace(files=tuple(files), names=tuple(names), claims=Claims._make(claims))


def is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return isinstance(error, sqlite3.Error) and not name.startswith(_OBSTACLES)


def was_deleted(error: Exception) -> bool:
    """While it was open: by a person, or by another job's rebuild."""
    return getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_DBMOVED"


def is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def discard(path: Path) -> None:
    for each in (path.with_name(f"{path.name}-journal"), path):
        each.unlink(missing_ok=True)


def _open(path: Path | str) -> sqlite3.Connection:
    if isinstance(path, Path):
        create_private(path)
    return sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def _prepare(database: sqlite3.Connection, language: str) -> None:
    version = zlib.crc32(f"{_FORMAT} {words.VERSION} {language}".encode()) >> 1
    # Readers are shut out only while a batch commits, since none of it is written before.
    for pragma in ("journal_mode=TRUNCATE", "secure_delete=ON", "cache_spill=OFF"):
        database.execute(f"PRAGMA {pragma}")
    if _version(database) == 0:
        with transaction(database):
            if _version(database) == 0:
                for statement in _TABLES.split(";"):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version={version}")
    if _version(database) != version:
        raise sqlite3.DatabaseError("the index has another format")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
