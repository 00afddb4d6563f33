"""One source's documents in one SQLite file, which may be deleted or damaged at any time."""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from knowq.search import storage
from knowq.search.documents import Document, Filter, Source
from knowq.system.errors import KnowqError, Outage
from knowq.system.files import (
    LOCK_WAIT_SECONDS,
    LockTimeout,
    create_private,
    locked,
    make_ignored_folder,
)
from knowq.text.words import Analyzer, english

Value = TypeVar("Value")

_DOCUMENTS = f"SELECT {', '.join(Document._fields)} FROM documents"
_FAILURES = (sqlite3.Error, OSError, LockTimeout)
_MOST_MENDS = 3  # Another process that met the same damage may discard our new file too.


class Index:
    """Its reading and its repair. A subclass says how it is brought up to date."""

    def __init__(
        self, path: Path, analyzer: Analyzer | None = None, *, seed: Path | None = None
    ) -> None:
        """A new index starts as a copy of `seed`, so that its vectors need not be made again."""
        self.path = path
        self.analyzer = analyzer or english()
        self.is_current = False
        self.may_use_copy = True
        """Whether a private copy stands in for a file that cannot be written."""
        self._is_copy = False
        self._seed = seed
        self._deadline = math.inf

    def close(self) -> None:
        self._disconnect()

    def update(self, patience: float = math.inf) -> None:
        """Take in what has changed. What does not fit in `patience` seconds is left."""
        self._deadline = time.monotonic() + patience
        self.mended(self._catch_up)

    def mended(self, work: Callable[[], Value]) -> Value:
        """Do `work` on the database; if that fails, again on a new one or on a private copy."""
        try:
            return work()
        except _FAILURES as error:
            failure = error
        for _ in range(_MOST_MENDS):
            self._disconnect()
            if not (storage.is_damage(failure) or storage.was_deleted(failure)):
                break
            try:
                if storage.is_damage(failure):
                    self.discard()
                self._catch_up()
                return work()
            except _FAILURES as error:
                failure = error
        language = self.analyzer.language
        self._is_copy = self.may_use_copy
        stand_ins = (storage.private_copy, lambda *_: storage.blank(language))
        for stand_in in stand_ins if self.may_use_copy else ():
            with suppress(sqlite3.Error):
                self._disconnect()
                self.database = stand_in(self.path, language)
                self._catch_up()
                return work()
        if isinstance(failure, LockTimeout) or storage.is_busy(failure):
            raise Outage(f"{self.path} is locked by another process.", "Try again.")
        raise KnowqError(
            f"{self.path}: {failure}.",
            "Check the free disk space and the folder's permissions, then try again.",
        )

    def discard(self) -> None:
        self._disconnect()
        self._seed = None
        if self.path.exists():
            with self._lock():
                storage.discard(self.path)

    @cached_property
    def database(self) -> sqlite3.Connection:
        if not self.path.exists():
            make_ignored_folder(self.path.parent)
            if self._seed and self._seed.exists():
                self._copy(self._seed)
        return storage.connect(self.path, self.analyzer.language)

    def _copy(self, seed: Path) -> None:
        with self._lock(), suppress(sqlite3.Error):
            if not self.path.exists():
                create_private(self.path)
                with closing(sqlite3.connect(self.path)) as new:
                    storage.copy_into(new, seed)

    # Reading

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        return self.mended(lambda: self.database.execute(sql, parameters).fetchall())

    def totals(self) -> tuple[int, int]:
        """How many documents there are, and how many terms they have in all."""
        count, length = self.rows("SELECT documents, length FROM state")[0]
        return count, length

    def problems(self) -> list[str]:
        """Why origins were left out."""
        return [row[0] for row in self.rows("SELECT problem FROM origins WHERE problem NOT NULL")]

    def document(self, number: int) -> Document | None:
        return next(self._documents("number = ?", number), None)

    def with_id_prefix(self, prefix: str, limit: int) -> list[Document]:
        """In the order of their ids, so one with exactly this id comes first."""
        where = "id >= ? AND id < ? ORDER BY id, number LIMIT ?"
        return list(self._documents(where, prefix, f"{prefix}\U0010ffff", limit))

    def newest(self, only: Filter, limit: int | None) -> list[Document]:
        numbers = self.passing(only)
        where = """(?1 IS NULL OR number IN (SELECT value FROM json_each(?1)))
            AND number NOT IN (SELECT value FROM json_each(?3))"""
        among = None if numbers is None else json.dumps(numbers)
        order = "ORDER BY updated DESC, number DESC LIMIT ?2"
        return list(
            self._documents(f"{where} {order}", among, limit or -1, json.dumps(self.hidden()))
        )

    def labelled(self, name: str, values: Iterable[str] | None = None) -> list[Document]:
        """Those with this label: with one of these values, or with any."""
        where = "number IN (SELECT document FROM labels WHERE name = ? {})"
        if values is None:
            return list(self._documents(where.format(""), name))
        where = where.format("AND value IN (SELECT value FROM json_each(?))")
        return list(self._documents(where, name, json.dumps(list(values))))

    def having(self, field: str, values: Iterable[str]) -> list[Document]:
        where = f"{field} IN (SELECT value FROM json_each(?))"
        return list(self._documents(where, json.dumps(list(values))))

    def titled(self, term: str, limit: int) -> list[Document]:
        where = "number IN (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)"
        return list(self._documents(where, f'title : "{term}"', limit))

    def namesakes(self, title: str | None) -> list[Document]:
        if title is not None:
            return list(self._documents("lower(title) = lower(?)", title))
        repeated = "SELECT lower(title) FROM documents GROUP BY 1 HAVING count(*) > 1"
        return list(self._documents(f"lower(title) IN ({repeated})"))

    def passing(self, only: Filter) -> list[int] | None:
        """The numbers of the documents that pass; None if the filter asks for nothing."""
        wanted = []
        if only.category is not None:
            sql = "SELECT document FROM labels WHERE name = 'category' AND value = ?"
            wanted.append((sql, only.category.casefold()))
        if only.ids is not None:
            sql = "SELECT number FROM documents WHERE id IN (SELECT value FROM json_each(?))"
            wanted.append((sql, json.dumps(only.ids)))
        if only.since is not None:
            sql = "SELECT number FROM documents WHERE max(created, updated) >= ?"
            wanted.append((sql, only.since))
        found = [{row[0] for row in self.rows(*each)} for each in wanted]
        return sorted(set.intersection(*found)) if found else None

    def hidden(self) -> list[int]:
        """The numbers of the documents that no search shows."""
        return []

    def _documents(self, where: str, *parameters: object) -> Iterator[Document]:
        return map(storage.from_row, self.rows(f"{_DOCUMENTS} WHERE {where}", *parameters))

    # Writing

    def _stay_empty(self) -> None:
        """Reading nothing creates nothing."""
        self.database, self.is_current = storage.blank(self.analyzer.language), True

    def _catch_up(self) -> None:
        raise NotImplementedError

    def _cursor(self) -> str:
        if not (row := self.database.execute("SELECT cursor FROM state").fetchone()):
            raise sqlite3.DatabaseError("the index has no state")
        return str(row[0])

    def _lock(self) -> AbstractContextManager[object]:
        if self._is_copy:
            return nullcontext()
        wait = min(self._deadline - time.monotonic(), LOCK_WAIT_SECONDS)
        return locked(self.path.with_suffix(".lock"), wait)

    def _disconnect(self) -> None:
        if database := self.__dict__.pop("database", None):
            database.close()


class SourceIndex(Index):
    def __init__(
        self,
        path: Path,
        source: Source,
        analyzer: Analyzer | None = None,
        *,
        seed: Path | None = None,
    ) -> None:
        super().__init__(path, analyzer, seed=seed)
        self.source = source

    def close(self) -> None:
        super().close()
        self.source.close()

    def _catch_up(self) -> None:
        is_new = not (self._is_copy or self.path.exists() or (self._seed and self._seed.exists()))
        cursor = "" if is_new else self._cursor()
        changes = self.source.changes(cursor)
        if is_new and not (changes and changes.stamps):
            self._stay_empty()
            return
        self.is_current = changes is None
        if changes is None:
            return
        from knowq.search.writer import Writer

        writer = Writer(self.database, self.analyzer)  # Makes the folder that the lock is in.
        try:
            with self._lock():
                # Looked at again, or an older sight of the source could overwrite a newer one.
                if (latest := self._cursor()) != cursor:
                    changes = self.source.changes(latest)
                self.is_current = not changes or (
                    writer.apply(self.source, changes, self._deadline) and bool(changes.cursor)
                )
        except LockTimeout:
            if time.monotonic() < self._deadline:
                raise


def erase(path: Path, document_id: str) -> None:
    """Erase a document from the index at `path`; failing that, delete the index."""
    from knowq.search.writer import Writer

    try:
        with locked(path.with_suffix(".lock")), closing(storage.connect(path, "en")) as database:
            Writer(database, english()).erase(document_id)
    except (sqlite3.Error, LockTimeout):
        storage.discard(path)
