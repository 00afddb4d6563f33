"""A vault in a SQLite file. Its receipts are in the same file, so each commits with its write."""

import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knowq.project.root import Project
from knowq.system.database import Database
from knowq.vaults import fulltext
from knowq.vaults.base import Item, Listing, Match, Receipt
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
    ]
]
_ITEM = "id, title, content, category, source, created, updated"
_TITLE_WEIGHT = 4.0
_MOST_RANKED = 2000


def vault_path(project: Project, vault_id: str) -> Path:
    name = vault_id[len(LOCAL_PREFIX) :].strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):  # A name is never a path.
        name = "_" + hashlib.sha256(name.encode()).hexdigest()[:16]
    return project.state_dir / "vaults" / f"{name}.db"


class LocalVault:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = Database(path, _MIGRATIONS)
        # A run of amends to one item is stored and indexed once, when its transaction ends.
        self._changed: dict[str, Item] = {}

    def close(self) -> None:
        self._db.close()

    # Reading

    def search(self, query: str, limit: int, *, any_word: bool = False) -> list[Match]:
        if not (words := fulltext.query_words(query, any_word=any_word)):
            return []
        expression = fulltext.match_expression(words, any_word=any_word)
        floor = 0 if any_word else self._ranking_floor(expression, limit)
        rows = self._best(expression, floor, limit)
        if floor:  # An older item that has the words in its title must still be found.
            in_title = f"title : ({expression})"
            titled = self._best(in_title, self._ranking_floor(in_title, limit), limit)
            rows = list(dict.fromkeys([*titled, *rows]))[:limit]
        return [
            Match(item_id, title, fulltext.snippet(text, words)) for item_id, title, text in rows
        ]

    def get(self, item_id: str) -> Item | None:
        return self._changed.get(item_id.lower()) or self._stored(item_id)

    def listings(self, limit: int | None) -> Iterator[Listing]:
        sql = "SELECT id, title, updated FROM items ORDER BY number DESC LIMIT ?"
        return (Listing(*row) for row in self._rows(sql, limit or -1))

    def titled(self, title: str) -> list[Item]:
        rows = self._rows(f"SELECT {_ITEM} FROM items WHERE folded_title = ?", fold(title))
        return [self._changed.get(row[0]) or Item(*row) for row in rows]

    def earlier_versions(self, item: Item) -> Iterator[Item]:
        """Newest first."""
        sql = "SELECT title, content, length, written FROM versions WHERE item_id = ?"
        content = item.content
        for title, whole, length, written in self._rows(f"{sql} ORDER BY rowid DESC", item.id):
            content = content[:length] if whole is None else whole
            yield Item(item.id, title, content, updated=written)

    def receipts(self, key: str) -> list[Receipt]:
        sql = "SELECT fingerprint, stamp, item_id, job FROM receipts WHERE key = ? ORDER BY rowid"
        return [Receipt(*row) for row in self._rows(sql, key)]

    # Writing, inside `transaction()`

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._changed.clear()
        with self._db.transaction():
            yield
            while self._changed:
                self._store(self._changed.popitem()[1])

    def create(self, title: str, content: str, category: str, source: str, now: str) -> str:
        item_id = str(uuid.uuid4())
        self._db.execute(
            f"INSERT INTO items ({_ITEM}, folded_title) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (item_id, title, content, category, source, now, now, fold(title)),
        )
        self._index(item_id, title, content)
        return item_id

    def replace(self, item: Item, title: str, content: str, now: str) -> None:
        whole = None if content.startswith(item.content) else item.content
        self._db.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?)",
            (item.id, item.title, whole, len(item.content), item.updated),
        )
        if title != item.title:
            self._db.execute(
                "UPDATE items SET folded_title = ? WHERE id = ?", (fold(title), item.id)
            )
        self._changed[item.id] = item._replace(title=title, content=content, updated=now)

    def add_receipt(self, key: str, receipt: Receipt) -> None:
        self._db.execute("INSERT INTO receipts VALUES (?, ?, ?, ?, ?)", (key, *receipt))

    def forget(self, item_id: str) -> Item | None:
        """Erase an item from the file. Its receipts stay, so that no replay brings it back."""
        with self.transaction():
            if item := self.get(item_id):
                self._unindex(item)
                self._db.execute("DELETE FROM versions WHERE item_id = ?", (item.id,))
                self._db.execute("DELETE FROM items WHERE id = ?", (item.id,))
                # Deleted words stay in the index until its segments are merged.
                self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
        return item

    def _ranking_floor(self, expression: str, limit: int) -> int:
        """Words that thousands of items share tell them apart poorly, so rank only the newest."""
        sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT 1 OFFSET ?"
        rows = self._rows(sql, expression, max(limit, _MOST_RANKED))
        return int(rows[0][0]) if rows else 0

    def _best(self, expression: str, floor: int, limit: int) -> list[tuple[str, str, str]]:
        sql = f"""SELECT id, title, content FROM items JOIN (
                SELECT rowid, bm25(words, {_TITLE_WEIGHT}, 1.0) AS score FROM words
                WHERE words MATCH ? AND rowid > ? ORDER BY score, rowid DESC LIMIT ?
            ) AS best ON best.rowid = number ORDER BY score, number DESC"""
        return self._rows(sql, expression, floor, limit)

    def _stored(self, item_id: str) -> Item | None:
        rows = self._rows(f"SELECT {_ITEM} FROM items WHERE id = ?", item_id)
        return Item(*rows[0]) if rows else None

    def _store(self, item: Item) -> None:
        self._unindex(self._stored(item.id) or item)
        self._db.execute(
            "UPDATE items SET title = ?, content = ?, updated = ? WHERE id = ?",
            (item.title, item.content, item.updated, item.id),
        )
        self._index(item.id, item.title, item.content)

    def _index(self, item_id: str, title: str, content: str) -> None:
        self._db.execute(
            "INSERT INTO words (rowid, title, content) "
            "VALUES ((SELECT number FROM items WHERE id = ?), ?, ?)",
            (item_id, fulltext.indexed(title), fulltext.indexed(content)),
        )

    def _unindex(self, item: Item) -> None:
        self._db.execute(
            "INSERT INTO words (words, rowid, title, content) "
            "SELECT 'delete', number, ?, ? FROM items WHERE id = ?",
            (fulltext.indexed(item.title), fulltext.indexed(item.content), item.id),
        )

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._db.explained():
            return self._db.execute(sql, parameters).fetchall()
