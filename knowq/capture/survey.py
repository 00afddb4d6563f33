"""What a flush would do, worked out without changing anything or calling Knowz."""

import time
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from knowq.capture.batches import BatchOutcome
from knowq.capture.delivery.base import delivery_for
from knowq.capture.messages import (
    Done,
    FlushResult,
    HeldBlock,
    Hold,
    Pending,
    Ready,
    Remaining,
    remedy_for,
)
from knowq.capture.mutation import Mutation, read_mutation
from knowq.capture.preflight import EFFECTS, has_history
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.queue.files import Queue, Reading
from knowq.capture.triage import Group, route
from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.project.settings import Settings, load_options
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.vaults.base import Receipt
from knowq.vaults.knowz.endpoint import not_connected, read_brand
from knowq.vaults.vault_file import load_vaults, resolve_target

if TYPE_CHECKING:
    from knowq.jobs.steps import Step


def routed(project: Project, reading: Reading) -> Reading:
    if reading.triage.groups:
        route(reading.triage, load_vaults(project), load_options(project).routing)
    return reading


def receipts_of(
    project: Project, settings: Settings, step: "Step | None", mutations: Sequence[Mutation]
) -> list[Sequence[Receipt]]:
    """The receipts of each one's key, from whichever vault it names."""
    table, mapping = load_vaults(project), load_options(project).routing
    by_target: dict[str, list[Mutation]] = {}
    for mutation in mutations:
        by_target.setdefault(mutation.target, []).append(mutation)
    found: dict[Mutation, Sequence[Receipt]] = {}
    for target, routed_there in by_target.items():
        if not isinstance(vault := resolve_target(target, table, mapping), str):
            delivery = delivery_for(project, settings, vault.id or "")
            found.update(zip(routed_there, delivery.receipts(routed_there, step), strict=True))
    return [found.get(mutation, ()) for mutation in mutations]


def confirmed_among(project: Project, blocks: str) -> set[str]:
    """The identities of those blocks that a local or folder vault has applied."""
    mutations = [
        m for m in map(read_mutation, parse_queue(blocks).blocks) if isinstance(m, Mutation)
    ]
    with suppress(KnowqError, OSError):
        receipts = zip(mutations, receipts_of(project, Settings(), None, mutations), strict=True)
        return {
            mutation.identity
            for mutation, history in receipts
            if has_history(
                mutation, [each for each in history if mutation.shares_stamp(each.stamp)]
            )
        }
    return set()


def connection_warnings(remaining: list[Remaining], queued: int, brand: str) -> list[str]:
    if any(each.code in ("NOT_CONNECTED", "UNREACHABLE", "UNAUTHORIZED") for each in remaining):
        return [f"{queued} queued. {not_connected(brand)}"]
    return []


def waiting_groups(project: Project) -> list[tuple[Group, Hold | None]]:
    """Each waiting group and why it waits; None if no flush has held it."""
    remembered = _stored(project).holds
    groups = routed(project, Queue(project).read()).triage.groups
    return [(group, group.hold or remembered.get(group.identity)) for group in groups]


def pending(project: Project) -> Pending:
    groups = waiting_groups(project)
    held = [group.remaining(hold) for group, hold in groups if hold]
    return Pending(
        ready=[Ready(**group.summary()) for group, hold in groups if not hold],
        remaining=[HeldBlock(**dict(each), fix=remedy_for(each)) for each in held],
        warnings=[] if groups else Queue(project).read().warnings,  # A fence may hide them all.
    )


def dry_run(project: Project, settings: Settings) -> FlushResult:
    reading = Queue(project).read(partial(receipts_of, project, settings, None))
    migrated = reading.old_block_count
    groups = routed(project, reading).triage.groups
    brand, warnings = read_brand(project)
    verdicts = _foreseen(project, settings, groups)
    remaining = [
        group.remaining(verdict)
        for group, verdict in zip(groups, verdicts, strict=True)
        if isinstance(verdict, Hold)
    ]
    queued = reading.triage.block_count
    return FlushResult(
        migrated=migrated,
        superseded=reading.triage.superseded,
        remaining=remaining,
        queued=queued,
        warnings=[*reading.warnings, *warnings, *connection_warnings(remaining, queued, brand)],
        dry_run=True,
    ).counting(each for each in verdicts if isinstance(each, Done))


def _foreseen(project: Project, settings: Settings, groups: list[Group]) -> list[Done | Hold]:
    verdicts: dict[int, Done | Hold] = {}
    ready: dict[str, dict[int, Mutation]] = {}
    for index, group in enumerate(groups):
        if verdict := Done("reconciled", None) if group.is_marked_done else group.hold:
            verdicts[index] = verdict
        elif group.vault and group.mutation:
            ready.setdefault(group.vault.id or "", {})[index] = group.mutation
    for vault_id, mutations in ready.items():
        foreseen = delivery_for(project, settings, vault_id).foresee(list(mutations.values()))
        for (index, mutation), known in zip(mutations.items(), foreseen, strict=True):
            verdicts[index] = known or Done(EFFECTS[mutation.operation], None)
    return [verdicts[index] for index in range(len(groups))]


class _Stored(Message):
    version: int = 1
    holds: dict[str, Hold] = {}
    times: dict[str, float] = {}
    """When each was found."""


def holds_file(project: Project) -> Path:
    return project.state_dir / f"holds{project.checkout_name and '.'}{project.checkout_name}.json"


def save_holds(
    project: Project, outcomes: Iterable[BatchOutcome], waiting: Set[str]
) -> dict[str, Hold]:
    """Each waiting block keeps its latest reason, in whatever order the flushes end."""
    stored, now = _stored(project), time.time()
    holds, times = dict(stored.holds), dict(stored.times)
    for outcome in outcomes:
        for identity, hold in outcome.held.items():
            if not outcome.at < times.get(identity, 0) <= now:  # A clock may have been set back.
                holds[identity], times[identity] = hold, outcome.at
    holds = {identity: hold for identity, hold in holds.items() if identity in waiting}
    with suppress(OSError):  # Only an explanation is lost, and the next flush gives it again.
        if holds:
            document = _Stored(holds=holds, times={each: times.get(each, 0) for each in holds})
            write_atomically(
                holds_file(project), document.model_dump_json().encode(), durable=False
            )
        else:
            holds_file(project).unlink(missing_ok=True)
    return holds


def _stored(project: Project) -> _Stored:
    try:
        return _Stored.model_validate_json(holds_file(project).read_bytes())
    except (OSError, ValidationError):
        return _Stored()
