"""A flush's plan: migrate, parse, group and route the queue, then cut it into batches."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from knowq.capture.batches import Batch, BatchOutcome, spool_folder
from knowq.capture.delivery.base import Delivery, delivery_for
from knowq.capture.messages import APPLIED_LISTED, Done, FlushArguments
from knowq.capture.mutation import Mutation
from knowq.capture.queue.files import Queue, Reading, Remainder
from knowq.capture.survey import holds_file, receipts_of, routed
from knowq.jobs.messages import Message
from knowq.jobs.steps import Plan, Step
from knowq.text.decoding import counted
from knowq.vaults.knowz.endpoint import read_brand
from knowq.vaults.vault_file import VaultEntry, load_vaults


class Planned(Message):
    parts: dict[str, list[str]] = {}
    """The identities of the mutations in each part."""
    last_keys: dict[str, tuple[str, str]] = {}
    """Identity to key and vault name, for the newest mutations."""
    decided: BatchOutcome = BatchOutcome()
    """What needed no part."""
    remainder: Remainder | None = None
    """Set if the parts carry the whole queue."""
    vault_ids: list[str] = []
    vault_names: dict[str, str] = {}
    """By ID, in lower case."""
    follows_up: bool = False
    """Whether it left blocks that no running flush carries."""
    migrated: int = 0
    queued: int = 0
    brand: str = "Knowz"
    warnings: list[str] = []


def plan(step: Step, arguments: FlushArguments) -> Plan[Planned, Batch]:
    queue = open_queue(step)
    if not queue.exists():
        return Plan(Planned())
    reading, migrated = _read_migrated(step, queue)
    brand, warnings = read_brand(step.project)
    too_new = _too_new(routed(step.project, reading))
    decided, ready = _sort_out(step, reading, too_new)
    follows_up = bool(too_new)
    for vault, job, carried in list(_busy_servers(step, arguments, ready)):
        left = ready.pop(vault)
        follows_up |= any(mutation.identity not in carried for mutation in left)
        blocks = counted(len(left), "block")
        warnings.append(f"Job {job} is sending to {vault.name}, so {blocks} did not hold this up.")
    parts: dict[str, Batch] = {}
    identities, remote = {}, set()
    for vault, mutations in ready.items():
        delivery = delivery_in(step, vault.id)
        for batch, carried_mutations in delivery.batches(step, mutations):
            name = f"batch-{len(parts) + 1}"
            parts[name], identities[name] = batch, [each.identity for each in carried_mutations]
            if delivery.is_remote:
                remote.add(name)
    is_whole_queue = sum(map(len, identities.values())) == len(reading.triage.groups)
    known_vaults = load_vaults(step.project).usable if ready else []
    planned = Planned(
        parts=identities,
        last_keys={
            mutation.identity: (mutation.key, vault.name)
            for vault, mutations in ready.items()
            for mutation in mutations[-APPLIED_LISTED:]
        },
        decided=decided,
        remainder=reading.remainder if is_whole_queue else None,
        vault_ids=[vault.id or "" for vault in ready],
        vault_names={(vault.id or "").lower(): vault.name for vault in known_vaults},
        follows_up=follows_up,
        migrated=migrated,
        queued=reading.triage.block_count,
        brand=brand,
        warnings=reading.warnings + warnings,
    )
    return Plan(planned, parts, remote)


def _read_migrated(step: Step, queue: Queue) -> tuple[Reading, int]:
    with queue.lock():
        receipts = partial(receipts_of, step.project, step.settings, step)
        reading = queue.read_in_order(receipts)
        if not reading.old_block_count:
            return reading, 0
        step.check_lease()
        queue.migrate(reading)
        now = replace(queue.read_in_order(receipts), warnings=reading.warnings)
        return now, reading.old_block_count


def _too_new(reading: Reading) -> set[str]:
    """Blocks that came without a key since the migration, and later changes to their items."""
    identities, items = set[str](), set[str]()
    for group in reading.triage.ready:
        if not group.has_written_key or (items and group.item_id in items):
            identities.add(group.identity)
            items |= {group.item_id} - {""}
    return identities


def _sort_out(
    step: Step, reading: Reading, too_new: set[str]
) -> tuple[BatchOutcome, dict[VaultEntry, list[Mutation]]]:
    """What is decided without a part, and what each vault is to be sent."""
    obstacle_for = cache(lambda vault_id: delivery_in(step, vault_id).obstacle(step))
    decided = BatchOutcome()
    ready: dict[VaultEntry, list[Mutation]] = {}
    for group in reading.triage.groups:
        if group.is_marked_done:
            if group.vault and group.mutation:  # So that no other checkout sends its copy.
                delivery_in(step, group.vault.id).mark_done(step, group.mutation)
            decided.done[group.identity] = Done("reconciled", None)
        elif group.hold and group.hold.code in ("BEHIND_HELD_BLOCK", "FLUSHED_OTHERWISE"):
            decided.held[group.identity] = group.hold  # The finish cannot see these by itself.
        elif group.hold or not (group.vault and group.mutation) or group.identity in too_new:
            continue
        elif obstacle := obstacle_for(group.vault.id):
            decided.held[group.identity] = obstacle
        else:
            ready.setdefault(group.vault, []).append(group.mutation)
    return decided, ready


def _busy_servers(
    step: Step, arguments: FlushArguments, ready: Mapping[VaultEntry, list[Mutation]]
) -> Iterator[tuple[VaultEntry, str, set[str]]]:
    """A save does not wait behind a flush that is sending to some other, remote vault.

    Yields each such vault, that flush's id, and the identities of the mutations that it carries.
    """
    if arguments.saved_to is None:
        return
    others = [
        vault
        for vault, mutations in ready.items()
        if delivery_in(step, vault.id).is_remote
        and all(mutation.target != arguments.saved_to for mutation in mutations)
    ]
    running = dict(step.store.plans_of("capture", step.project.root)) if others else {}
    plans = {job: Planned.model_validate_json(stored) for job, stored in running.items()}
    for vault in others:
        if sending := {job: each for job, each in plans.items() if vault.id in each.vault_ids}:
            parts = (part for each in sending.values() for part in each.parts.values())
            yield vault, min(sending), set(chain.from_iterable(parts))


def open_queue(step: Step) -> Queue:
    """Within the bounds of the worker."""
    project = step.project
    for path in (
        project.queue_file,
        project.legacy_queue_file,
        project.root / "enterprise.json",
        project.state_dir,
        project.state_dir / "retired",
        spool_folder(project),
        holds_file(project),
    ):
        step.confine(path)
    return Queue(project)


def delivery_in(step: Step, vault_id: str | None) -> Delivery:
    return delivery_for(step.project, step.settings, vault_id or "")
