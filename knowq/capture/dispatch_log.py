"""The project's own record of what was dispatched to Knowz, in case Redis is emptied.

A key is logged before its part is dispatched. When the job ends, the row gets a copy of the
key's ledger entry. A key that the ledger lacks is restored from here: as it was, if every job
that carried it has ended, and otherwise as an attempt with an unknown outcome.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from knowq.capture.mutation import Mutation
from knowq.database import Database
from knowq.jobs.ledger import Attempt, Entry, Ledger, parse_entry
from knowq.project import Project

_MIGRATIONS = [
    [
        """CREATE TABLE dispatches (
            scope TEXT NOT NULL, key TEXT NOT NULL, job TEXT NOT NULL,
            fingerprint TEXT NOT NULL, dispatched REAL NOT NULL, entry TEXT,
            PRIMARY KEY (scope, key, job))""",
        "CREATE INDEX dispatches_by_job ON dispatches (job)",
    ]
]


def log_path(project: Project) -> Path:
    return project.state_dir / "dispatches.db"


class DispatchLog:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, _MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    def claim(self, ledger: Ledger, mutations: Sequence[Mutation], job: str, now: float) -> None:
        """Enter each key in the ledger, then log it: the reverse would look like a wipe."""
        with self._db.transaction():
            known = ledger.get_many([mutation.key for mutation in mutations])
            ledger.add_missing(
                {
                    each.key: self._restored(ledger, each)
                    for each in mutations
                    if each.key not in known
                }
            )
            for each in mutations:
                self._db.execute(
                    "INSERT OR REPLACE INTO dispatches VALUES (?, ?, ?, ?, ?, NULL)",
                    (ledger.scope, each.key, job, each.fingerprint, now),
                )

    def settle(self, ledger: Ledger, job: str, open_jobs: Collection[str]) -> None:
        """Copy the entries of this job's keys. They supersede the rows of jobs that are over."""
        with self._db.transaction():
            sql = "SELECT key FROM dispatches WHERE job = ? AND scope = ?"
            carried = [key for (key,) in self._db.execute(sql, (job, ledger.scope))]
            for key, entry in ledger.get_many(carried).items():
                where = "WHERE scope = ? AND key = ?"
                others = self._db.execute(
                    f"SELECT job FROM dispatches {where}", (ledger.scope, key)
                )
                for (other,) in others.fetchall():
                    if other != job and other not in open_jobs:
                        self._db.execute(
                            f"DELETE FROM dispatches {where} AND job = ?",
                            (ledger.scope, key, other),
                        )
                self._db.execute(
                    f"UPDATE dispatches SET entry = ? {where} AND (job = ? OR entry IS NOT NULL)",
                    (entry.model_dump_json(), ledger.scope, key, job),
                )

    def _restored(self, ledger: Ledger, mutation: Mutation) -> Entry:
        sql = "SELECT fingerprint, dispatched, entry FROM dispatches WHERE scope = ? AND key = ?"
        rows = self._db.execute(sql, (ledger.scope, mutation.key)).fetchall()
        entry = next((parse_entry(copy) for _, _, copy in rows if copy), Entry())
        for fingerprint, dispatched, copy in rows:
            if copy is None:
                lost = Attempt(
                    fingerprint=fingerprint, sent=dispatched, send_anyway=mutation.send_anyway
                )
                return Entry(receipts=entry.receipts, attempt=lost)
        return entry
