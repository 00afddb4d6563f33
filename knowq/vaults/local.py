"""A vault in a SQLite file. Its receipts are in the same file, so each commits with its write."""

import hashlib
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from knowq.project.root import Project
from knowq.system.database import Database
from knowq.system.errors import KnowqError
from knowq.system.files import make_ignored_folder
from knowq.vaults.base import Erased, Item, Listing, Receipt
from knowq.vaults.vault_file import LOCAL_PREFIX, fold

_MIGRATIONS = [
    [
        """CREATE TABLE items (
            number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE COLLATE NOCASE,
            title TEXT NOT NULL, content TEXT NOT NULL, category TEXT NOT NULL,
            source TEXT NOT NULL, created TEXT NOT NULL, updated TEXT NOT NULL,
            folded_title TEXT NOT NULL)""",
        "CREATE INDEX items_by_title ON items (folded_title)",
        # Without content, a version is the first `length` characters of the next one.
        """CREATE TABLE versions (
            item_id TEXT NOT NULL, title TEXT NOT NULL, content TEXT, length INTEGER NOT NULL,
            written TEXT NOT NULL)""",
        "CREATE INDEX versions_by_item ON versions (item_id)",
        """CREATE TABLE receipts (
            key TEXT NOT NULL, fingerprint TEXT NOT NULL, stamp TEXT NOT NULL,
            item_id TEXT, job TEXT NOT NULL)""",
        "CREATE INDEX receipts_by_key ON receipts (key)",
        """CREATE VIRTUAL TABLE words USING fts5(
            title, content, content='', tokenize='porter unicode61 remove_diacritics 2')""",
    ],
    ["DROP TABLE words"],  # Recall has an index of its own.
    [
        "ALTER TABLE items ADD COLUMN front TEXT NOT NULL DEFAULT ''",
        "CREATE TABLE moved (item_id TEXT PRIMARY KEY)",
        "CREATE INDEX receipts_by_item ON receipts (item_id)",
    ],
]
_ITEM = "id, title, content, category, source, created, updated, front"


def vault_path(project: Project, vault_id: str) -> Path:
    name = vault_id[len(LOCAL_PREFIX) :].strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):  # A name is never a path.
        name = "_" + hashlib.sha256(name.encode()).hexdigest()[:16]
    return project.state_dir / "vaults" / f"{name}.db"


def may_hold_items(project: Project, vault_id: str) -> bool:
    try:
        if not (path := vault_path(project, vault_id)).exists():
            return False
        with closing(LocalVault(path)) as vault:
            return any(vault.listings(1))
    except KnowqError:
        return True  # Reading it will say what is wrong.


class LocalVault:
    def __init__(self, path: Path) -> None:
        if not path.parent.exists():
            make_ignored_folder(path.parent)
        self._db = Database(path, _MIGRATIONS)
        # A run of amends to one item is stored once, when its transaction ends.
        self._changed: dict[str, Item] = {}

    def close(self) -> None:
        self._db.close()

    def check(self) -> None:
        self._db.check()

    def absorb(self, path: Path) -> None:
        """Take in another vault's items and receipts. Raises if the two disagree on an item."""
        with closing(LocalVault(path)) as other:
            for item in other.items():
                if self.is_forgotten(item.id) or (self.get(item.id) or item) != item:
                    raise KnowqError(f"The two have other versions of item {item.id}.")
        self._db.absorb(path)

    # Reading

    def get(self, item_id: str) -> Item | None:
        if changed := self._changed.get(item_id.lower()):
            return changed
        rows = self._db.rows(f"SELECT {_ITEM} FROM items WHERE id = ?", item_id)
        return _item(rows[0]) if rows else None

    def listings(self, limit: int | None) -> Iterator[Listing]:
        sql = "SELECT id, title, updated FROM items ORDER BY number DESC LIMIT ?"
        return (Listing(*row) for row in self._db.rows(sql, limit or -1))

    def items(self) -> Iterator[Item]:
        return filter(None, (self.get(each.id) for each in self.listings(None)))

    def count(self) -> int:
        return int(self._db.rows("SELECT count(*) FROM items")[0][0])

    def problems(self) -> list[str]:
        return []

    def remarks(self) -> list[str]:
        return []

    def is_forgotten(self, item_id: str) -> bool:
        sql = "SELECT 1 FROM receipts WHERE item_id = ? AND item_id NOT IN (SELECT * FROM moved)"
        return bool(self._db.rows(sql, item_id)) and not self.get(item_id)

    def titled(self, title: str) -> list[Item]:
        rows = self._db.rows(f"SELECT {_ITEM} FROM items WHERE folded_title = ?", fold(title))
        return [self._changed.get(row[0].lower()) or _item(row) for row in rows]

    def earlier_versions(self, item: Item) -> Iterator[Item]:
        """Newest first."""
        sql = "SELECT title, content, length, written FROM versions WHERE item_id = ?"
        content = item.content
        for title, whole, length, written in self._db.rows(f"{sql} ORDER BY rowid DESC", item.id):
            content = content[:length] if whole is None else whole
            yield Item(item.id, title, content, updated=written)

    def receipts(self, key: str) -> list[Receipt]:
        sql = "SELECT fingerprint, stamp, item_id, job FROM receipts WHERE key = ? ORDER BY rowid"
        return [Receipt(*row) for row in self._db.rows(sql, key)]

    def receipts_of(self, item_id: str) -> list[tuple[str, Receipt]]:
        """Each with its key."""
        sql = "SELECT key, fingerprint, stamp, item_id, job FROM receipts WHERE item_id = ?"
        return [
            (row[0], Receipt(*row[1:])) for row in self._db.rows(f"{sql} ORDER BY rowid", item_id)
        ]

    # Telling a reader what has changed

    def position(self) -> str:
        """Differs after every change: each adds an item or a version, or else removes an item."""
        sql = """SELECT (SELECT count(*) FROM items), (SELECT max(number) FROM items),
            (SELECT max(rowid) FROM versions)"""
        count, item, version = (value or 0 for value in self._db.rows(sql)[0])
        return f"{count} {item} {version} {self._mark(item, version)}"

    def has_only_grown_since(self, position: str) -> bool:
        """False if an item was erased since, or the file was swapped for another."""
        if not (parts := re.fullmatch(r"(\d+) (\d+) (\d+) (\w+)", position)):
            return False
        count, item, version = map(int, parts.groups()[:3])
        sql = "SELECT (SELECT count(*) FROM items) - count(*) FROM items WHERE number > ?"
        return self._db.rows(sql, item)[0][0] == count and self._mark(item, version) == parts[4]

    def stamps(self, since: str = "") -> dict[str, str]:
        """For each item written after that position, a value that changes with the item."""
        item, version = map(int, since.split()[1:3]) if since else (0, 0)
        sql = """SELECT id, updated || ' ' || (
                SELECT count(*) FROM versions WHERE item_id = items.id COLLATE BINARY) FROM items"""
        amended = "WHERE id IN (SELECT item_id FROM versions WHERE rowid > ?)"
        changed = self._db.rows(f"{sql} {amended}", version) if since else []
        return dict(changed + self._db.rows(f"{sql} WHERE number > ? ORDER BY number", item))

    def _mark(self, item: int, version: int) -> str:
        """Tells these rows from others that were given the same numbers."""
        sql = """SELECT (SELECT id FROM items WHERE number = ?),
            (SELECT item_id || length || written FROM versions WHERE rowid = ?)"""
        return hashlib.sha256(repr(self._db.rows(sql, item, version)).encode()).hexdigest()[:16]

    # Writing, inside `transaction()`

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._changed.clear()
        with self._db.transaction():
            yield
            while self._changed:
                self._store(self._changed.popitem()[1])

    def add(self, item: Item, versions: Sequence[Item] = ()) -> str:
        """Without an id, it gets one. `versions` are its earlier ones, oldest first."""
        item = item._replace(id=item.id or str(uuid.uuid4()))
        self._db.execute(
            f"INSERT INTO items ({_ITEM}, folded_title) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*item[:7], item.front, fold(item.title)),
        )
        for earlier, later in pairwise([*versions, item]):
            self._add_version(earlier._replace(id=item.id), later.content)
        return item.id

    def replace(self, item: Item, new: Item) -> None:
        self._add_version(item, new.content)
        if new.title != item.title:
            self._db.execute(
                "UPDATE items SET folded_title = ? WHERE id = ?", (fold(new.title), item.id)
            )
        self._changed[item.id.lower()] = new

    def add_receipt(self, key: str, receipt: Receipt) -> None:
        self._db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", (key, *receipt))

    def note_moved(self, item_id: str) -> None:
        """It is in a folder vault now."""
        self._remove(item_id)
        self._db.execute("INSERT OR IGNORE INTO moved VALUES (?)", (item_id,))

    def forget(self, item_id: str) -> Erased | None:
        with self.transaction():
            if item := self.get(item_id):
                self._remove(item.id)
        return Erased(item, (item.id,)) if item else None

    def _remove(self, item_id: str) -> None:
        self._db.execute("DELETE FROM versions WHERE item_id = ?", (item_id,))
        self._db.execute("DELETE FROM items WHERE id = ?", (item_id,))

    def _add_version(self, item: Item, next_content: str) -> None:
        whole = None if next_content.startswith(item.content) else item.content
        self._db.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?)",
            (item.id, item.title, whole, len(item.content), item.updated),
        )

    def _store(self, item: Item) -> None:
        self._db.execute(
            "UPDATE items SET title = ?, content = ?, category = ?, updated = ?, front = ? "
            "WHERE id = ?",
            (item.title, item.content, item.category, item.updated, item.front, item.id),
        )


def _item(row: Sequence[Any]) -> Item:
    item = Item(*row[:7])
    if not row[7] and not item.content.startswith("# "):  # Most; and hooks must start quickly.
        return item
    from knowq.documents.header import saved_status
    from knowq.text.front_matter import FrontMatter

    front = FrontMatter.parse(row[7])
    return item._replace(
        status=saved_status(front, item.content),
        files=front.texts("files"),
        supersedes=front.texts("supersedes"),
        front=row[7],
    )
