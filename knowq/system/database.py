"""Open a versioned SQLite file, and word its failures for a person."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knowq.system.errors import KnowqError, Outage
from knowq.system.files import LOCK_WAIT_SECONDS, create_private, locked, sync_folder

# Without `fullfsync`, a commit on macOS stays in the drive's cache.
_PRAGMAS = ("journal_mode=TRUNCATE", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON")
_WAY_BACK = (
    "Restore the file from a backup. Without one, move it away to start a new one; "
    "`knowq import` brings a vault's items back from a `knowq export`."
)


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        database.execute("COMMIT")
    finally:
        database.rollback()


class Database:
    """`migrations[n]` holds the statements that lead from format version n to n + 1.

    It keeps a rollback journal: WAL needs shared memory, which a container's mount may lack.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self.path = path
        self._migrations = migrations
        if not path.exists():
            self._create()
        if not path.stat().st_size:  # SQLite would take it for new, and so hide the loss.
            raise KnowqError(f"{path} is damaged: it has 0 bytes.", _WAY_BACK)
        self._open(path)

    def close(self) -> None:
        self._connection.close()

    def check(self) -> None:
        """Read every page, and raise if one is damaged."""
        with self.explained():
            (verdict,) = self.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise KnowqError(f"{self.path} is damaged: {verdict.splitlines()[-1]}.", _WAY_BACK)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.explained(), transaction(self._connection):
            yield

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._worded(error) from None

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._worded(error) from None

    def _worded(self, error: sqlite3.Error) -> KnowqError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            return Outage(f"{self.path} is locked by another process.", "Try again.")
        is_damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        usual = "Check the free disk space and the folder's permissions, then try again."
        return KnowqError(f"{self.path}: {error}.", _WAY_BACK if is_damaged else usual)

    def absorb(self, path: Path) -> None:
        """Add the rows that only the file at `path` has, in their order."""
        Database(path, self._migrations).close()  # Brings it to this version.
        with self.explained():
            self.execute("ATTACH ? AS other", (str(path),))
        with self.transaction():
            tables = "SELECT name FROM other.sqlite_schema WHERE type = 'table'"
            for (table,) in self.execute(tables).fetchall():
                columns = self.execute("SELECT name, type, pk FROM pragma_table_info(?)", (table,))
                # A row's number means nothing in another file.
                names = [name for name, type_, key in columns if not (key and type_ == "INTEGER")]
                same = " AND ".join(f"own.{name} IS new.{name}" for name in names)
                self.execute(
                    f"""INSERT OR IGNORE INTO main.{table} ({", ".join(names)})
                    SELECT {", ".join(names)} FROM other.{table} AS new WHERE NOT EXISTS
                    (SELECT 1 FROM main.{table} AS own WHERE {same}) ORDER BY new.rowid"""
                )

    def _create(self) -> None:
        """Under another name first, so that the file is never seen, or left, empty."""
        with locked(self.path.with_name(".create.lock")):
            if not self.path.exists():
                draft = self.path.with_name(f".{self.path.name}.new")
                journal = Path(f"{draft}-journal")
                for leftover in (journal, draft):
                    leftover.unlink(missing_ok=True)
                create_private(draft)
                self._open(draft)
                self.close()
                journal.unlink(missing_ok=True)
                draft.rename(self.path)
                sync_folder(self.path.parent)

    def _open(self, path: Path) -> None:
        with self.explained():
            self._connection = sqlite3.connect(
                path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self.execute = self._connection.execute
            for pragma in _PRAGMAS:
                self.execute(f"PRAGMA {pragma}")
            if self._version() < len(self._migrations):
                self._migrate_if_writable()

    def _version(self) -> int:
        version: int = self.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise KnowqError(
                f"{self.path} was written by a newer knowq (format {version}).", "Upgrade knowq."
            )
        return version

    def _migrate_if_writable(self) -> None:
        """An older file on a read-only disk is read as it is."""
        is_writable = all(os.access(each, os.W_OK) for each in (self.path, self.path.parent))
        if not is_writable and self._version():
            return
        with self.transaction():
            for statements in self._migrations[self._version() :]:
                for statement in statements:
                    self.execute(statement)
            self.execute(f"PRAGMA user_version={len(self._migrations)}")
