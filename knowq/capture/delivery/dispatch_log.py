"""The project's own copy of its ledger entries. Of the two records, the one that got further wins.

Redis can be emptied or cut back, and another user's stack has a ledger of its own. A row with an
entry is a copy, written before each send and after each outcome. A row without one says that a
job gave the key to a deployed worker, which may have sent it without seeing this file.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.capture.mutation import Mutation
from knowq.jobs.store import JobStore
from knowq.project.root import Project
from knowq.system.database import Database
from knowq.vaults.knowz.ledger import Attempt, Ledger, LedgerChanged, LedgerEntry, parse_entry

_MIGRATIONS = [
    [
        """CREATE TABLE dispatches (
            scope TEXT NOT NULL, key TEXT NOT NULL, job TEXT NOT NULL,
            fingerprint TEXT NOT NULL, dispatched REAL NOT NULL, entry TEXT,
            PRIMARY KEY (key, scope, job))""",
        "CREATE INDEX dispatches_by_job ON dispatches (job)",
    ]
]
_INSERT = "INSERT OR REPLACE INTO dispatches VALUES (?, ?, ?, ?, ?, ?)"
_DELETE = "DELETE FROM dispatches WHERE scope = ? AND key = ?"


class _Row(NamedTuple):
    scope: str
    job: str
    fingerprint: str
    dispatched: float
    entry: LedgerEntry | None


def log_path(project: Project) -> Path:
    return project.state_dir / "dispatches.db"


def open_log(path: Path) -> Database:
    return Database(path, _MIGRATIONS)


class DispatchLog:
    def __init__(self, path: Path, ledger: Ledger, store: JobStore, job: str) -> None:
        self._db = open_log(path)
        self._ledger = ledger
        self._scope = ledger.scope
        self._store = store
        self._job = job

    def close(self) -> None:
        self._db.close()

    def reconcile(self, mutations: Sequence[Mutation]) -> None:
        """Bring the ledger and this log to whatever either of them knows about these keys."""
        with self._db.transaction():
            for mutation in _under_every_key(mutations):
                self._reconcile(mutation)

    def catch_up(self, keys: Sequence[str]) -> None:
        """Tell the ledger what another stack has made of these keys since."""
        for key in keys:
            with self._db.explained(), suppress(LedgerChanged):
                record, copied = self._ledger.open(key), self._copied(self._rows(key))
                if copied.progress > record.entry.progress:
                    record.adopt(copied)

    def announce(self, key: str, before: LedgerEntry, after: LedgerEntry) -> LedgerEntry | None:
        """Copy an entry whose write is about to be sent, unless another stack has got further."""
        with self._db.transaction():
            ahead = self._copied(self._rows(key))
            if ahead != after and ahead.progress > before.progress:
                return ahead
            self._keep(key, after)
            return None

    def copy(self, key: str, entry: LedgerEntry) -> None:
        with self._db.transaction():
            self._keep(key, entry)

    def hand_over(self, mutations: Sequence[Mutation], now: float) -> None:
        """From here until `take_back`, only this Redis may know what became of these keys."""
        with self._db.transaction():
            for each in _under_every_key(mutations):
                self._reconcile(each)
                row = (self._scope, each.key, self._job, each.fingerprint, now, None)
                self._db.execute(_INSERT, row)

    def take_back(self) -> None:
        with self._db.transaction():
            sql = "SELECT key FROM dispatches WHERE job = ? AND scope = ? AND entry IS NULL"
            keys = [key for (key,) in self._db.execute(sql, (self._job, self._scope))]
            entries = self._ledger.get_many(keys)
            for key in keys:
                self._keep(key, entries.get(key, LedgerEntry()))
                self._db.execute(f"{_DELETE} AND job = ?", (self._scope, key, self._job))

    def _reconcile(self, mutation: Mutation) -> None:
        record, rows = self._ledger.open(mutation.key), self._rows(mutation.key)
        entry = max(record.entry, self._copied(rows), key=lambda each: each.progress)
        if entry == LedgerEntry():
            entry = _from_elsewhere(mutation, [row for row in rows if row.scope != self._scope])
        handed_over = [row for row in rows if row.scope == self._scope and row.entry is None]
        # The ledger speaks only for the jobs that its Redis remembers.
        forgotten = [row for row in handed_over if not self._store.knows(row.job)]
        for row in forgotten:
            entry = _with_doubt(entry, mutation, row.fingerprint, row.dispatched)
        if entry != record.entry:
            with suppress(LedgerChanged):  # Whoever changed it has reconciled it too.
                record.adopt(entry)
        self._keep(mutation.key, entry)
        for row in forgotten:
            self._db.execute(f"{_DELETE} AND job = ?", (self._scope, mutation.key, row.job))

    def _keep(self, key: str, entry: LedgerEntry) -> None:
        if entry.progress > self._copied(self._rows(key)).progress:
            self._db.execute(f"{_DELETE} AND entry IS NOT NULL", (self._scope, key))
            self._db.execute(_INSERT, (self._scope, key, "", "", 0, entry.model_dump_json()))

    def _copied(self, rows: Sequence[_Row]) -> LedgerEntry:
        copies = (row.entry for row in rows if row.entry and row.scope == self._scope)
        return max(copies, key=lambda each: each.progress, default=LedgerEntry())

    def _rows(self, key: str) -> list[_Row]:
        sql = "SELECT scope, job, fingerprint, dispatched, entry FROM dispatches WHERE key = ?"
        return [
            _Row(scope, job, fingerprint, dispatched, copy and parse_entry(copy))
            for scope, job, fingerprint, dispatched, copy in self._db.execute(sql, (key,))
        ]


def _under_every_key(mutations: Sequence[Mutation]) -> list[Mutation]:
    return [*mutations, *filter(None, (each.under_previous_key() for each in mutations))]


def _from_elsewhere(mutation: Mutation, rows: Sequence[_Row]) -> LedgerEntry:
    """What the key did under another address or vault, since both may lead to the same item.

    An item's id names it wherever it is, so there a finished change counts as done.
    """
    entry = LedgerEntry()
    for row in rows:
        if row.entry is None:
            undecided = (row.fingerprint, row.dispatched)
        elif attempt := row.entry.attempt:
            undecided = (attempt.fingerprint, attempt.sent)
        else:
            is_same = any(each.fingerprint == mutation.fingerprint for each in row.entry.receipts)
            if is_same and mutation.knowledge_id:
                entry = entry.changed(receipts=row.entry.receipts)
            continue
        if undecided[0] == mutation.fingerprint:
            return _with_doubt(entry, mutation, *undecided)
    return entry


def _with_doubt(
    entry: LedgerEntry, mutation: Mutation, fingerprint: str, sent: float
) -> LedgerEntry:
    """The entry with an attempt of unknown outcome, unless it already tells of that write."""
    if entry.attempt or (entry.receipts and entry.receipts[-1].fingerprint == fingerprint):
        return entry
    lost = Attempt(fingerprint=fingerprint, sent=sent, send_anyway=mutation.send_anyway)
    return entry.changed(attempt=lost)
