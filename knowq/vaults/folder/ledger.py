"""What this clone has done to its folder vaults. Git cannot reach it, and worktrees share it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from knowq.project.root import Project
from knowq.system.database import Database
from knowq.system.files import locked, make_ignored_folder
from knowq.vaults.base import Item, Receipt

ERASED_PATH = "?"

_MIGRATIONS = [
    [
        # A use is entered before its file is written, and is done after.
        """CREATE TABLE uses (
            vault TEXT NOT NULL, key TEXT NOT NULL, fingerprint TEXT NOT NULL, stamp TEXT NOT NULL,
            item_id TEXT, job TEXT NOT NULL, path TEXT NOT NULL, is_done INTEGER NOT NULL,
            UNIQUE (key, vault, fingerprint, stamp))""",
        "CREATE INDEX unfinished_uses ON uses (path) WHERE NOT is_done",
        """CREATE TABLE versions (
            item_id TEXT NOT NULL, mark TEXT NOT NULL, number INTEGER NOT NULL, title TEXT NOT NULL,
            content TEXT NOT NULL, written TEXT NOT NULL, UNIQUE (item_id, mark, number))""",
        """CREATE TABLE copies (
            name TEXT PRIMARY KEY, vault TEXT NOT NULL, item_id TEXT NOT NULL, path TEXT NOT NULL,
            mark TEXT NOT NULL)""",
        "CREATE INDEX copies_by_item ON copies (item_id)",
        "CREATE TABLE forgotten (item_id TEXT PRIMARY KEY)",
        "CREATE TABLE commits_seen (vault TEXT PRIMARY KEY, head TEXT NOT NULL)",
    ],
    [
        "DROP TABLE commits_seen",
        "ALTER TABLE copies ADD COLUMN absent_from TEXT NOT NULL DEFAULT ''",
    ],
    ["DROP TABLE copies"],  # Their files join the project's other copies.
]


class Use(NamedTuple):
    key: str
    receipt: Receipt
    path: str = ""
    """Of the file that got its mark. Empty if nothing had to be written."""
    is_done: bool = True


def state_folder(project: Project) -> Path:
    return project.state_dir / "folders"


class Ledger:
    """Reading creates nothing. Write under `lock()` and inside `transaction()`."""

    def __init__(self, project: Project, vault: str) -> None:
        self.folder = state_folder(project)
        self._project, self._vault = project, vault

    def close(self) -> None:
        if database := self.__dict__.pop("_db", None):
            database.close()

    def check(self) -> None:
        if self._rows("SELECT 1"):
            self._db.check()

    def absorb(self, path: Path) -> None:
        with self.lock():
            self._db.absorb(path)

    def lock(self) -> AbstractContextManager[None]:
        self._project.ensure_state_dir()
        return locked(make_ignored_folder(self.folder) / "lock")

    def transaction(self) -> AbstractContextManager[None]:
        return self._db.transaction()

    # Receipts

    def uses(self, key: str) -> list[Use]:
        """Oldest first."""
        sql = """SELECT fingerprint, stamp, item_id, job, path, is_done FROM uses
            WHERE vault = ? AND key = ? ORDER BY rowid"""
        rows = self._rows(sql, self._vault, key)
        return [Use(key, Receipt(*row[:4]), row[4], bool(row[5])) for row in rows]

    def record(self, use: Use) -> None:
        self._db.execute(
            """INSERT INTO uses VALUES (?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (key, vault, fingerprint, stamp) DO UPDATE SET item_id = excluded.item_id,
                job = excluded.job, path = excluded.path, is_done = excluded.is_done
            WHERE NOT is_done""",
            (self._vault, use.key, *use.receipt, use.path, use.is_done),
        )

    def paths(self) -> set[str]:
        """Of every file that this clone has written, in any vault."""
        return {row[0] for row in self._rows("SELECT path FROM uses WHERE path LIKE '%/%'")}

    def unfinished_paths(self) -> list[str]:
        paths = (row[0] for row in self._rows("SELECT path FROM uses WHERE NOT is_done"))
        return [path for path in paths if "/" in path]

    # Texts that were replaced

    def versions(self, item_id: str) -> dict[str, list[Item]]:
        """By the mark of the change that replaced them, oldest first."""
        sql = "SELECT mark, title, content, written FROM versions WHERE item_id = ? ORDER BY number"
        versions: dict[str, list[Item]] = {}
        for mark, title, content, written in self._rows(sql, item_id):
            versions.setdefault(mark, []).append(Item(item_id, title, content, updated=written))
        return versions

    def add_versions(self, item_id: str, mark: str, versions: Iterable[Item]) -> None:
        for number, each in enumerate(versions):
            row = (item_id, mark, number, each.title, each.content, each.updated)
            self._db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?)", row)

    # Forgetting

    def erase(self, item_id: str) -> None:
        """Its receipts stay, without the file's name, so that no replay brings it back."""
        self._db.execute("DELETE FROM versions WHERE item_id = ?", (item_id,))
        self._db.execute("UPDATE uses SET path = ? WHERE item_id = ?", (ERASED_PATH, item_id))
        self._db.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", (item_id,))

    def revive(self, item_id: str) -> None:
        self._db.execute("DELETE FROM forgotten WHERE item_id = ?", (item_id,))

    def is_forgotten(self, item_id: str) -> bool:
        return bool(self._rows("SELECT 1 FROM forgotten WHERE item_id = ?", item_id))

    def knows(self, item_id: str) -> bool:
        """Whether knowq wrote it here, and has not forgotten it."""
        sql = "SELECT 1 FROM uses WHERE vault = ? AND item_id = ? AND path LIKE '%/%'"
        return bool(self._rows(sql, self._vault, item_id))

    def ids_made_by(self, change: str) -> set[str]:
        """The items of each use whose fingerprint starts so."""
        sql = "SELECT item_id FROM uses WHERE item_id NOT NULL AND fingerprint LIKE ? || '%'"
        return {row[0] for row in self._rows(sql, change)}

    @cached_property
    def _db(self) -> Database:
        return Database(self.folder / "ledger.db", _MIGRATIONS)

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        if "_db" not in self.__dict__ and not (self.folder / "ledger.db").exists():
            return []
        return self._db.rows(sql, *parameters)
