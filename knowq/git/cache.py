"""Each commit's changes, read from git once. The file may be deleted or damaged at any time."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from knowq.git.changes import Commit, folder_renames
from knowq.system.errors import Outage
from knowq.system.files import create_private, make_ignored_folder

Value = TypeVar("Value")

FILE_NAME = "history-2.db"  # A new format takes a new name.
INCOMPLETE = " incomplete"
"""Ends the line of a commit that is to be read again, once its renames can be told."""

_BUSY_SECONDS = 2
_TABLES = """
    PRAGMA journal_mode=TRUNCATE;
    CREATE TABLE IF NOT EXISTS commits (
        number INTEGER PRIMARY KEY, line TEXT UNIQUE NOT NULL, time INT, author TEXT);
    CREATE TABLE IF NOT EXISTS changes (
        path TEXT, number INT, status TEXT, old TEXT, blob TEXT, PRIMARY KEY (path, number, old)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS renames ON changes (old) WHERE old != '';
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
"""


class Cache:
    """A commit is known by its line: its id and its parents, which a shallow clone cuts off."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._database: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._database:
            self._database.close()

    def filled(self, fill: Callable[[], Value]) -> Value:
        """Open it and do `fill`. If the file will not do, do it again in memory."""
        try:
            make_ignored_folder(self._path.parent)
            self._open(self._path)
            return fill()
        except (sqlite3.Error, OSError, Outage) as error:
            self._discard_after(error)
        self._open(":memory:")
        return fill()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        assert self._database is not None
        try:
            return self._database.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            self._discard_after(error)
            raise Outage(f"The cache {self._path} failed: {error}.", "Try again.") from None

    def add(self, lines: Sequence[str], commits: Iterable[Commit]) -> None:
        assert self._database is not None
        with self._database as database:
            for line, commit in zip(lines, commits, strict=True):
                name = line if commit.is_complete else line + INCOMPLETE
                sql = "INSERT OR IGNORE INTO commits (line, time, author) VALUES (?, ?, ?)"
                added = database.execute(sql, (name, commit.time, commit.author))
                if added.rowcount:  # Else another process was quicker.
                    changes = (*commit.changes, *folder_renames(commit.changes))
                    database.executemany(
                        "INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?)",
                        [(c.path, added.lastrowid, c.status, c.old, c.blob) for c in changes],
                    )

    def fact(self, name: str) -> str | None:
        """What was worked out from git's objects, and so stays true."""
        rows = self.rows("SELECT value FROM facts WHERE name = ?", name)
        return rows[0][0] if rows else None

    def keep(self, facts: Iterable[tuple[str, str]]) -> None:
        assert self._database is not None
        with suppress(sqlite3.Error), self._database as database:
            database.executemany("REPLACE INTO facts VALUES (?, ?)", facts)

    def _discard_after(self, error: Exception) -> None:
        if type(error) is sqlite3.DatabaseError:  # Damaged, rather than locked or read-only.
            with suppress(OSError):
                self._path.unlink()

    def _open(self, path: Path | str) -> None:
        self.close()
        if isinstance(path, Path):
            create_private(path)
        self._database = sqlite3.connect(path, _BUSY_SECONDS, check_same_thread=False)
        self._database.executescript(_TABLES)
