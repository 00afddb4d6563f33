"""The history of HEAD, by path. Git is asked only when a question needs it.

Each commit's changes are read once, into a cache that may be deleted or damaged at any time.
"""

import json
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from knowq.git import changes
from knowq.git.changes import Change, Commit, folder_renames, with_folders
from knowq.git.repository import GitError, NoRepository, ask_git, promisor_of
from knowq.system.errors import Outage
from knowq.system.files import create_private, make_ignored_folder, status_stamp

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

MOST_COMMITS = 50_000

_FIRST_BATCH, _LARGEST_BATCH = 100, 3_200
_EVENTS = """SELECT number, time, author, status, path, old, blob
    FROM changes JOIN commits USING (number) WHERE """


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


class Event(NamedTuple):
    position: int
    """Of its commit. What is not committed yet stands above them all."""
    time: float
    author: str
    change: Change


class Graph:
    """The commits that lead to HEAD. Each has a position, which is above those of its ancestors."""

    def __init__(self, lines: Sequence[str]) -> None:
        """Each line is a commit's id and its parents' ids. Parents come first."""
        self.lines = lines

    @cached_property
    def positions(self) -> dict[str, int]:
        return {line.partition(" ")[0]: position for position, line in enumerate(self.lines)}

    def holds(self, commit: int, other: int) -> bool:
        """Whether `other` is `commit` or one of its ancestors."""
        return other <= commit and not self._non_ancestors[commit] >> (commit - other) & 1

    @cached_property
    def _non_ancestors(self) -> list[int]:
        """For each commit, bit n is set if the one n positions below is not its ancestor.

        That is 0 along a straight history, and only as long as the way back to the last fork.
        """
        masks: list[int] = []
        for position, line in enumerate(self.lines):
            found = (self.positions.get(parent) for parent in line.split()[1:])
            bits = -1
            for parent in (each for each in found if each is not None):
                step = position - parent
                bits &= masks[parent] << step | (1 << step) - 2
            masks.append(bits if bits >= 0 else (2 << position) - 2)
        return masks


class Log:
    """Without git, or without a commit, it is empty."""

    def __init__(self, root: Path, cache_folder: Path, deadline: float = math.inf) -> None:
        """Commits that are not read by the `deadline` are left for the next time."""
        self.root = root
        self.problem = ""
        """Why git could not be read."""
        self.lost: set[str] = set()
        """The files that `assume` has shown to be deleted."""
        self._cache = Cache(cache_folder)
        self._deadline = deadline
        self._assumed: list[Change] = []

    def close(self) -> None:
        self._cache.close()

    @property
    def head(self) -> str | None:
        return self._tip.partition(" ")[0] or None

    @property
    def is_shallow(self) -> bool:
        return " " in self._tip

    @property
    def is_whole(self) -> bool:
        return self._is_read and not self.is_shallow and len(self.graph.lines) < MOST_COMMITS

    @property
    def was_cut_short(self) -> bool:
        """Whether an answer has been given from less of the history than this clone has."""
        return not self.__dict__.get("_is_read", True)

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    @cached_property
    def graph(self) -> Graph:
        options = ("--topo-order", "--parents", f"--max-count={MOST_COMMITS}")
        lines = self._ask("rev-list", *options, self.head, "--") if self.head else ""
        return Graph(lines.splitlines()[::-1])

    def is_edge(self, position: int) -> bool:
        """Whether the history is cut off at this commit, which then seems to add every file."""
        lines = self.graph.lines
        return self.is_shallow and position < len(lines) and " " not in lines[position]

    def at(self, path: str) -> list[Event]:
        """What made or changed this file, or deleted it. Oldest first, as are the others."""
        return self._events("path = ? AND status != 'F'", path)

    def below(self, folder: str) -> list[Event]:
        """What happened in this folder, including the moves out of it."""
        inside = "status != 'F' AND {0} >= ?1 || '/' AND {0} < ?1 || '0'"
        moved_out = self._events(f"old != '' AND {inside.format('old')}", folder)
        return sorted({*self._events(inside.format("path"), folder), *moved_out})

    def renames_of(self, path: str) -> list[Event]:
        """Of a file or a folder, including those that are not committed."""
        committed = self._events("old != '' AND old = ?", path) if path in self._renamed else []
        return [*committed, *(self.uncommitted(each) for each in self.pending if each.old == path)]

    def uncommitted(self, change: Change) -> Event:
        return Event(len(self.graph.lines), math.inf, "", change)

    def former_names(self, path: str) -> set[str]:
        """Every name that it or a folder above it may have had, on any branch that was read."""
        sql = "SELECT old FROM changes WHERE old != '' AND path IN (SELECT value FROM json_each(?))"
        names: set[str] = set()
        new = {path}
        while new := {name for each in new for name in with_folders(each)} - names:
            names |= new
            older = {row[0] for row in self.cache.rows(sql, json.dumps(sorted(new)))}
            new = older | {each.old for each in self.pending if each.path in new}
        return names

    def assume(self, differences: Iterable[Change]) -> None:
        """What a shallow clone shows only as the difference between two commits."""
        self._assumed += differences
        self.lost = {each.path for each in self._assumed if each.status == "D"}
        self.__dict__.pop("pending", None)

    @property
    def cache(self) -> Cache:
        _ = self._is_read
        return self._cache

    @cached_property
    def _tip(self) -> str:
        """Stands for the whole history: HEAD, and where a shallow clone is cut off."""
        answer = self._ask("rev-parse", "--git-path", "shallow", "--quiet", "--verify", "HEAD")
        edges, _, head = answer.rpartition("\n")
        if not edges:  # There is no commit yet.
            return ""
        with suppress(OSError):
            return f"{head} {status_stamp((self.root / edges).stat(), time.time_ns())}"
        return head

    @cached_property
    def _is_read(self) -> bool:
        return self._cache.filled(self._read)

    def _read(self) -> bool:
        if not self.head or self._cache.fact(self._tip):
            return True
        known = {row[0] for row in self._cache.rows("SELECT line FROM commits")}
        unread, size = [line for line in self.graph.lines if line not in known], _FIRST_BATCH
        try:
            promisor = promisor_of(self.root) if unread else None
            while unread and not self.is_late:
                lines, unread = unread[-size:], unread[:-size]  # The newest matter most.
                ids = [line.partition(" ")[0] for line in lines]
                started = time.monotonic()
                commits = changes.of_commits(self.root, ids, promisor)
                self._cache.add(lines, commits)
                if not all(each.is_complete for each in commits):
                    self.problem = "this partial clone lacks the contents of some older files"
                is_quick = time.monotonic() - started < min(2, (self._deadline - started) / 4)
                size = min(size * 2, _LARGEST_BATCH) if is_quick else size
        except GitError as error:
            self.problem = error.cause
        if is_read := not (unread or self.problem):
            self._cache.keep([(self._tip, "read")])
        return is_read

    @cached_property
    def _renamed(self) -> set[str]:
        return {row[0] for row in self.cache.rows("SELECT old FROM changes WHERE old != ''")}

    @cached_property
    def _positions(self) -> dict[int, int]:
        """By the cache's numbers. It also has the commits of other branches."""
        numbers = dict(self.cache.rows("SELECT line, number FROM commits"))
        found = (numbers.get(line) or numbers.get(line + INCOMPLETE) for line in self.graph.lines)
        return {number: position for position, number in enumerate(found) if number}

    @cached_property
    def pending(self) -> list[Change]:
        """The renames that no commit here has."""
        renames = [each for each in self._assumed if each.old]
        with suppress(GitError):
            renames += [each for each in changes.staged(self.root) if each.old] if self.head else []
        return [*renames, *changes.folder_renames(renames)]

    def _events(self, where: str, path: str) -> list[Event]:
        return sorted(
            Event(self._positions[number], moment, author, Change(*change))
            for number, moment, author, *change in self.cache.rows(_EVENTS + where, path)
            if number in self._positions
        )

    def _ask(self, *arguments: str) -> str:
        try:
            return ask_git(self.root, *arguments)
        except GitError as error:
            self.problem = "" if isinstance(error, NoRepository) else error.cause
            return ""
