"""The project's own copy of its ledger entries, in case Redis is emptied.

Each job has a row for each key that it carries. The row holds a copy of the key's entry, except
while the key may be on its way to Knowz. A key that the ledger lacks is restored from these
rows: as it was or, if one of them is blank, as an attempt with an unknown outcome. So is one
that is undecided under another address or vault, since both may lead to the same item.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from knowq.capture.mutation import Mutation
from knowq.project.root import Project
from knowq.system.database import Database
from knowq.vaults.knowz.ledger import Attempt, Ledger, LedgerEntry, parse_entry

_MIGRATIONS = [
    [
        """CREATE TABLE dispatches (
            scope TEXT NOT NULL, key TEXT NOT NULL, job TEXT NOT NULL,
            fingerprint TEXT NOT NULL, dispatched REAL NOT NULL, entry TEXT,
            PRIMARY KEY (key, scope, job))""",
        "CREATE INDEX dispatches_by_job ON dispatches (job)",
    ]
]
_OF_KEY = "WHERE scope = ? AND key = ?"


class _Row(NamedTuple):
    scope: str
    fingerprint: str
    dispatched: float
    entry: LedgerEntry | None


def log_path(project: Project) -> Path:
    return project.state_dir / "dispatches.db"


def open_log(path: Path) -> Database:
    return Database(path, _MIGRATIONS)


class DispatchLog:
    def __init__(self, path: Path, ledger: Ledger, job: str) -> None:
        self._db = open_log(path)
        self._ledger = ledger
        self._job = job

    def close(self) -> None:
        self._db.close()

    def claim(self, mutations: Sequence[Mutation], now: float, *, senders_log: bool) -> None:
        """Enter each key in the ledger, then here: the reverse would look like a wipe.

        Unless every sender can reach this file to `note` its sends, all the rows start blank.
        """
        mutations = [*mutations, *filter(None, (m.under_previous_key() for m in mutations))]
        wanted = [mutation.key for mutation in mutations]
        with self._db.transaction():
            entries = self._ledger.get_many(wanted)
            restored = {m.key: self._restored(m) for m in mutations if m.key not in entries}
            self._ledger.add_missing(restored)
            for each in mutations:
                entry = entries.get(each.key) or restored[each.key]
                copy = entry.model_dump_json() if senders_log else None
                self._db.execute(
                    "INSERT OR REPLACE INTO dispatches VALUES (?, ?, ?, ?, ?, ?)",
                    (self._ledger.scope, each.key, self._job, each.fingerprint, now, copy),
                )

    def note(self, key: str, entry: LedgerEntry | None) -> None:
        """Blank the key's row before a send; fill it again once the key is done."""
        with self._db.transaction():
            self._db.execute(
                f"UPDATE dispatches SET entry = ? {_OF_KEY} AND job = ?",
                (entry and entry.model_dump_json(), self._ledger.scope, key, self._job),
            )

    def settle(self, open_jobs: Collection[str]) -> None:
        """Copy the entries of this job's keys. They supersede the rows of jobs that are over."""
        scope = self._ledger.scope
        with self._db.transaction():
            sql = "SELECT key FROM dispatches WHERE job = ? AND scope = ?"
            carried = [key for (key,) in self._db.execute(sql, (self._job, scope))]
            for key, entry in self._ledger.get_many(carried).items():
                rows = self._db.execute(f"SELECT job FROM dispatches {_OF_KEY}", (scope, key))
                for (job,) in rows.fetchall():
                    if job != self._job and job not in open_jobs:
                        sql = f"DELETE FROM dispatches {_OF_KEY} AND job = ?"
                        self._db.execute(sql, (scope, key, job))
                self._db.execute(
                    f"UPDATE dispatches SET entry = ? {_OF_KEY} AND (job = ? OR entry IS NOT NULL)",
                    (entry.model_dump_json(), scope, key, self._job),
                )

    def _restored(self, mutation: Mutation) -> LedgerEntry:
        sql = "SELECT scope, fingerprint, dispatched, entry FROM dispatches WHERE key = ?"
        rows = [
            _Row(scope, fingerprint, dispatched, copy and parse_entry(copy))
            for scope, fingerprint, dispatched, copy in self._db.execute(sql, (mutation.key,))
        ]
        own = [row for row in rows if row.scope == self._ledger.scope]
        entry = max(
            (row.entry for row in own if row.entry),
            key=lambda each: (len(each.receipts), each.attempt is not None),
            default=LedgerEntry(),
        )
        if own:
            doubts = [row for row in own if row.entry is None]
        else:
            undecided = (row for row in rows if row.entry is None or row.entry.attempt)
            doubts = [row for row in undecided if row.fingerprint == mutation.fingerprint]
        if not doubts:
            return entry
        lost = Attempt(
            fingerprint=doubts[0].fingerprint,
            sent=doubts[0].dispatched,
            send_anyway=mutation.send_anyway,
        )
        return LedgerEntry(receipts=entry.receipts, attempt=lost)
