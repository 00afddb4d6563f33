"""Open a versioned SQLite file, and word its failures for a person."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from knowq.system.errors import KnowqError, Outage
from knowq.system.files import LOCK_WAIT_SECONDS

# Without `fullfsync`, a commit on macOS stays in the drive's cache.
_PRAGMAS = ("journal_mode=TRUNCATE", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON")


class Database:
    """`migrations[n]` holds the statements that lead from format version n to n + 1.

    It keeps a rollback journal: WAL needs shared memory, which a container's mount may lack.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self.path = path
        self._migrations = migrations
        with self.explained():
            self._connection = sqlite3.connect(
                path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self.execute = self._connection.execute
            for pragma in _PRAGMAS:
                self.execute(f"PRAGMA {pragma}")
            if self._version() < len(migrations):
                self._migrate_if_writable()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.explained():
            self.execute("BEGIN IMMEDIATE")
            try:
                yield
                self.execute("COMMIT")
            finally:
                self._connection.rollback()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                raise Outage(f"{self.path} is locked by another process.", "Try again.") from None
            is_damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            raise KnowqError(
                f"{self.path}: {error}.",
                "Restore the file from a backup, or move it away to start a new one."
                if is_damaged
                else "Check the free disk space and the folder's permissions, then try again.",
            ) from None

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
