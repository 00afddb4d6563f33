"""`status`: the stack, and what has waited longest in a project."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from knowq.capture.messages import remedy_for
from knowq.capture.survey import waiting_groups
from knowq.client.jobs import JobClient
from knowq.client.status import StackStatus, stack_status
from knowq.digest.status import buffer_status
from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.restore.missing import count_missing
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted


class Waiting(Message):
    kind: Literal["capture", "digest"]
    what: str
    since: datetime
    why: str
    fix: str


class Status(StackStatus):
    oldest_waiting: Waiting | None
    missing: int
    """How many blocks, notes and items `restore` could bring back."""


def status(project: Project, client: JobClient) -> Status:
    with client.reaching_redis():
        stack = stack_status(client.settings)
    oldest, missing = _oldest_waiting(project), count_missing(project)
    return Status(**dict(stack), oldest_waiting=oldest, missing=missing)


def _oldest_waiting(project: Project) -> Waiting | None:
    found: list[Waiting] = []
    for kind, look in (("capture", _blocks), ("digest", _notes)):
        try:
            found += look(project)
        except KnowqError as error:
            unreadable = {"what": "An unreadable file", "why": error.cause, "fix": error.fix}
            found.append(Waiting.model_validate(unreadable | {"kind": kind, "since": time.time()}))
    return min(found, key=lambda waiting: waiting.since, default=None)


def _blocks(project: Project) -> Iterator[Waiting]:
    if not (groups := waiting_groups(project)):
        return
    since, index = min((_moment(g.places[0][1].stamp), i) for i, (g, _) in enumerate(groups))
    group, hold = groups[index]
    summary = group.summary()
    why, fix = "No flush has finished with it yet.", "`knowq flush` sends it, or says why not."
    if hold:
        held = group.remaining(hold)
        why, fix = f"{held.code}: {held.detail}", remedy_for(held)
    what = f"{summary['title'] or summary['key']} (of {counted(len(groups), 'waiting capture')})"
    yield Waiting(kind="capture", what=what, since=since, why=why, fix=fix)


def _notes(project: Project) -> Iterator[Waiting]:
    buffer = buffer_status(project)
    if buffer.waiting_since is None:
        return
    if not buffer.entries:
        why, fix = "They hold a likely credential or unreadable text.", "`knowq digest` names them."
    else:
        why = "A digest is due, and none has run." if buffer.is_due else "No digest is due yet."
        fix = "`knowq digest` runs one now."
    yield Waiting(
        kind="digest",
        what=counted(buffer.entries or buffer.held, "note"),
        since=datetime.fromtimestamp(buffer.waiting_since, UTC),
        why=why,
        fix=fix,
    )


def _moment(stamp: str) -> datetime:
    """A heading's time, to the precision that ordering needs; now, if it is not ISO 8601."""
    for length in (len(stamp), len("2026-01-01 00:00:00"), len("2026-01-01")):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(stamp[:length]).astimezone(UTC)
    return datetime.now(UTC).replace(microsecond=0)
