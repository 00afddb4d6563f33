"""The key ledger for one Knowz vault: what each Idempotency Key has done, or may have done.

A key is *sent* while its entry has an attempt, and *done* when that has become a receipt. Entries
never expire. A local vault keeps receipts in its own file.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from knowq.jobs import keys
from knowq.jobs.messages import Message
from knowq.jobs.record import Lease
from knowq.jobs.store import JobStore
from knowq.system.errors import KnowqError, Outage
from knowq.system.processes import ProcessId
from knowq.vaults.base import Receipt

LEDGER_VERSION = 1
_SUBJECT_WAIT_SECONDS = 45.0

# Set a hash field if it is unchanged and, when a turn is named, if our lease and subject hold.
_SWAP = """
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
if KEYS[2] then
  local step = redis.call('HGET', KEYS[2], 'step:' .. ARGV[4])
  if not step or cjson.decode(step).token ~= ARGV[5] then return 0 end
  if redis.call('HGET', KEYS[3], ARGV[6]) ~= ARGV[7] then return 0 end
end
if ARGV[3] == '' then
  redis.call('HDEL', KEYS[1], ARGV[1])
else
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
return 1
"""


class Attempt(Message):
    """A write that was about to be sent, and whose outcome is not known."""

    fingerprint: str
    sent: float
    tool: str = ""
    sender: ProcessId | None = None
    """None if only the project's dispatch log tells of the attempt."""
    ended: float | None = None
    """When the sender's call returned, or the sender was first seen dead."""
    content_before: str = ""
    """A digest of the item's content before the change."""
    request_id: str = ""
    """What the server called a queued amend."""
    send_anyway: str = ""


class LedgerEntry(Message):
    version: int = LEDGER_VERSION
    receipts: tuple[Receipt, ...] = ()
    attempt: Attempt | None = None
    revision: int = 0
    """Counts its changes, so that of two copies the later one is known."""

    @property
    def progress(self) -> tuple[int, int, bool]:
        return len(self.receipts), self.revision, self.attempt is not None

    def changed(self, **fields: object) -> "LedgerEntry":
        return self.model_copy(update={**fields, "revision": self.revision + 1})


class Turn(NamedTuple):
    """One step's hold on an item or a title."""

    lease: Lease
    subject: str
    stored: str
    earlier_keys: list[str]
    """Other keys that may have left an attempt undecided on it."""


class LedgerChanged(Outage):
    """Somebody else changed the entry first, or our lease is gone."""


class Ledger:
    def __init__(self, store: JobStore, scope: str) -> None:
        self.scope = scope
        self._store = store
        self._entries = keys.ledger(scope)
        self._subjects = keys.subjects(scope)
        self._swap = store.redis.register_script(_SWAP)

    def get_many(self, wanted: Sequence[str]) -> dict[str, LedgerEntry]:
        stored = self._store.redis.hmget(self._entries, wanted) if wanted else []
        return {key: parse_entry(text) for key, text in zip(wanted, stored, strict=True) if text}

    def open(self, key: str) -> "OpenEntry":
        return OpenEntry(self, key, self._store.redis.hget(self._entries, key) or "")

    def swap(self, key: str, old: str, new: str, turn: Turn | None) -> bool:
        fence = [keys.job(turn.lease.job), self._subjects] if turn else []
        held = [*turn.lease[1:], turn.subject, turn.stored] if turn else []
        return bool(self._swap(keys=[self._entries, *fence], args=[key, old, new, *held]))

    @contextmanager
    def exclusive(self, subject: str, key: str, lease: Lease) -> Iterator[Turn]:
        """Have an item or a title to ourselves, for as long as our step holds its lease."""
        deadline = time.monotonic() + _SUBJECT_WAIT_SECONDS
        while True:
            old = self._store.redis.hget(self._subjects, subject) or ""
            owner, earlier_keys = json.loads(old) if old else (None, [])
            if owner is None or Lease(*owner) == lease or not self._store.is_held(Lease(*owner)):
                others = [each for each in earlier_keys if each != key]
                ours = json.dumps([lease, [*others, key]])
                if self._swap(keys=[self._subjects], args=[subject, old, ours]):
                    break
            if time.monotonic() > deadline:
                raise LedgerChanged("Another flush is still writing to the same item.")
            time.sleep(0.05)
        try:
            yield Turn(lease, subject, ours, others)
        finally:
            left = list(self.undecided([*others, key]))
            self._swap(
                keys=[self._subjects],
                args=[subject, ours, json.dumps([None, left]) if left else ""],
            )

    def undecided(self, candidates: Sequence[str]) -> dict[str, Attempt]:
        entries = self.get_many(candidates)
        return {key: entry.attempt for key, entry in entries.items() if entry.attempt}


class OpenEntry:
    """One key's entry. Each change is a compare-and-set on what we last saw."""

    def __init__(self, ledger: Ledger, key: str, stored: str) -> None:
        self._ledger = ledger
        self._key = key
        self._stored = stored
        self.entry = parse_entry(stored) if stored else LedgerEntry()

    def set_attempt(self, attempt: Attempt | None, *, fence: Turn | None = None) -> None:
        self.adopt(self.entry.changed(attempt=attempt), fence)

    def add_receipt(self, receipt: Receipt) -> None:
        self.adopt(self.entry.changed(receipts=(*self.entry.receipts, receipt), attempt=None))

    def adopt(self, entry: LedgerEntry, fence: Turn | None = None) -> None:
        stored = entry.model_dump_json()
        if not self._ledger.swap(self._key, self._stored, stored, fence):
            raise LedgerChanged("Another flush is working on the same key or item.")
        self.entry, self._stored = entry, stored


def parse_entry(stored: str) -> LedgerEntry:
    entry = LedgerEntry.model_validate_json(stored)
    if entry.version > LEDGER_VERSION:
        raise KnowqError("The key ledger was written by a newer knowq.", "Upgrade this worker.")
    return entry
