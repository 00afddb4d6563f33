"""A flush's plan: migrate, parse, group and route the queue, then cut it into batches."""

import math
from collections.abc import Iterator, Mapping

from knowq.capture import access, batches
from knowq.capture.batches import Batch, BatchOutcome
from knowq.capture.delivery import local as local_delivery
from knowq.capture.messages import APPLIED_LISTED, Done
from knowq.capture.mutation import Mutation
from knowq.capture.preflight import recall
from knowq.capture.queue.files import Queue, Reading
from knowq.capture.survey import routed
from knowq.capture.triage import Group
from knowq.jobs.messages import Message
from knowq.jobs.steps import Plan, Step
from knowq.vaults.base import Receipt
from knowq.vaults.knowz.endpoint import read_brand
from knowq.vaults.vault_file import VaultEntry


class Planned(Message):
    parts: dict[str, list[str]] = {}
    """The identities of the mutations in each part."""
    last_keys: dict[str, tuple[str, str]] = {}
    """Identity to key and vault name, for the newest mutations."""
    decided: BatchOutcome = BatchOutcome()
    """What needed no part."""
    ledger_scopes: list[str] = []
    migrated: int = 0
    queued: int = 0
    brand: str = "Knowz"
    warnings: list[str] = []


def plan(step: Step, _: Message) -> Plan[Planned, Batch]:
    queue = access.queue(step)
    if not queue.exists():
        return Plan(Planned())
    reading, migrated = _read_migrated(step, queue)
    brand, warnings = read_brand(step.project)
    decided, ready = _sort_out(step, routed(step.project, reading), brand)

    parts, identities = {}, {}
    for number, (batch, mutations) in enumerate(_batches(step, ready), 1):
        parts[f"batch-{number}"] = batch
        identities[f"batch-{number}"] = [mutation.identity for mutation in mutations]
    planned = Planned(
        parts=identities,
        last_keys={
            mutation.identity: (mutation.key, vault.name)
            for vault, mutations in ready.items()
            for mutation in mutations[-APPLIED_LISTED:]
        },
        decided=decided,
        ledger_scopes=[access.ledger(step, v.id or "").scope for v in ready if not v.is_local],
        migrated=migrated,
        queued=reading.triage.block_count,
        brand=brand,
        warnings=reading.warnings + warnings,
    )
    return Plan(planned, parts)


def _read_migrated(step: Step, queue: Queue) -> tuple[Reading, int]:
    with queue.lock():
        reading = queue.read()
        if not (migrated := reading.old_block_count):
            return reading, 0
        step.check_lease()
        queue.migrate(reading)
        return queue.read(), migrated


def _sort_out(
    step: Step, reading: Reading, brand: str
) -> tuple[BatchOutcome, dict[VaultEntry, list[Mutation]]]:
    """What is decided without a part, and what each vault is to be sent."""
    offline = access.why_offline(step, brand)
    decided = BatchOutcome()
    ready: dict[VaultEntry, list[Mutation]] = {}
    for group in reading.triage.groups:
        if group.is_marked_done:
            _give_receipt(step, group, is_offline=offline is not None)
            decided.done[group.identity] = Done("reconciled", None)
        elif group.hold and group.hold.code == "BEHIND_HELD_BLOCK":
            decided.held[group.identity] = group.hold  # By the finish, its blocker may have left.
        elif group.hold or not (group.vault and group.mutation) or not group.has_written_key:
            continue  # Held; or appended without a key since the migration, for the next flush.
        elif offline and not group.vault.is_local:
            decided.held[group.identity] = offline
        else:
            ready.setdefault(group.vault, []).append(group.mutation)
    return decided, ready


def _batches(
    step: Step, ready: Mapping[VaultEntry, list[Mutation]]
) -> Iterator[tuple[Batch, list[Mutation]]]:
    # Local vaults first, so that a slow server does not keep them waiting for a slot.
    for vault in sorted(ready, key=lambda vault: not vault.is_local):
        cut = _local_batches if vault.is_local else _knowz_batches
        yield from cut(step, vault.id or "", ready[vault])


def _local_batches(
    step: Step, vault_id: str, mutations: list[Mutation]
) -> Iterator[tuple[Batch, list[Mutation]]]:
    folder = batches.spool_folder(step.project) / step.lease.job
    for batch in batches.in_batches(mutations, batches.LOCAL_BATCH):
        spool = batches.write_spool(folder / f"{step.lease.token}-{batch[0].identity}.json", batch)
        yield Batch(vault_id=vault_id, spool=spool), batch


def _knowz_batches(
    step: Step, vault_id: str, mutations: list[Mutation]
) -> Iterator[tuple[Batch, list[Mutation]]]:
    with access.dispatch_log(step, access.ledger(step, vault_id)) as dispatches:
        dispatches.claim(mutations, step.store.now(), senders_log=step.is_embedded)
    # More parts than the server takes calls at once would only occupy slots.
    size = min(math.ceil(len(mutations) / step.settings.knowz_concurrency), batches.KNOWZ_BATCH)
    for batch in batches.in_batches(mutations, size):
        yield Batch(vault_id=vault_id, mutations=batch), batch


def _give_receipt(step: Step, group: Group, *, is_offline: bool) -> None:
    """So that a copy of a block that was marked done, in another checkout, is not sent either."""
    mutation, vault = group.mutation, group.vault
    if mutation is None or vault is None:
        return
    if vault.is_local:
        with access.local_vault(step, vault.id or "") as local:
            local_delivery.mark_done(local, mutation)
    elif not is_offline:  # Else it is unknown which server's ledger is meant.
        ledger = access.ledger(step, vault.id or "")
        with access.dispatch_log(step, ledger) as dispatches:
            dispatches.claim([mutation], step.store.now(), senders_log=True)
            record = ledger.open(mutation.key)
            if recall(mutation, record.entry.receipts, step.lease.job) is None:
                record.add_receipt(Receipt(mutation.fingerprint, mutation.stamp, None))
            dispatches.note(mutation.key, record.entry)
