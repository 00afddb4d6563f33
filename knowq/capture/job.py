"""The capture job: plan the queue into batches, apply each, then remove what was confirmed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from knowq.capture.batches import Batch, BatchOutcome, clear_spool, spool_folder
from knowq.capture.delivery import folder, local  # noqa: F401 - loaded before a pool forks.
from knowq.capture.delivery.base import Delivery, delivery_for
from knowq.capture.intake import flush_request
from knowq.capture.messages import APPLIED_LISTED, Applied, Done, FlushArguments, FlushResult, Hold
from knowq.capture.mutation import Mutation
from knowq.capture.queue.files import Queue, Reading, Remainder
from knowq.capture.survey import connection_warnings, holds_file, receipts_of, routed, save_holds
from knowq.capture.triage import Triage, any_behind_nothing
from knowq.jobs.messages import Message
from knowq.jobs.steps import Failed, Followed, Parts, Plan, Step, Steps
from knowq.search.follow_up import with_indexing
from knowq.system.errors import KnowqError, Outage, explained
from knowq.text.decoding import counted
from knowq.vaults.knowz.endpoint import read_brand
from knowq.vaults.vault_file import VaultEntry, load_vaults

_KEYS_NAMED = 5
_REMARKS_SHOWN = 20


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
    queue = _open_queue(step)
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
        delivery = _delivery_in(step, vault.id)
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
    obstacle_for = cache(lambda vault_id: _delivery_in(step, vault_id).obstacle(step))
    decided = BatchOutcome()
    ready: dict[VaultEntry, list[Mutation]] = {}
    for group in reading.triage.groups:
        if group.is_marked_done:
            if group.vault and group.mutation:  # So that no other checkout sends its copy.
                _delivery_in(step, group.vault.id).mark_done(step, group.mutation)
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
        if _delivery_in(step, vault.id).is_remote
        and all(mutation.target != arguments.saved_to for mutation in mutations)
    ]
    running = dict(step.store.plans_of("capture", step.project.root)) if others else {}
    plans = {job: Planned.model_validate_json(stored) for job, stored in running.items()}
    for vault in others:
        if sending := {job: each for job, each in plans.items() if vault.id in each.vault_ids}:
            parts = (part for each in sending.values() for part in each.parts.values())
            yield vault, min(sending), set(chain.from_iterable(parts))


def _open_queue(step: Step) -> Queue:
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


def _delivery_in(step: Step, vault_id: str | None) -> Delivery:
    return delivery_for(step.project, step.settings, vault_id or "")


def apply(step: Step, batch: Batch) -> BatchOutcome:
    return _delivery_in(step, batch.vault_id).apply(step, batch)


def finish(
    step: Step, _: Message, planned: Planned, outcomes: Mapping[str, BatchOutcome | Failed]
) -> FlushResult | Followed:
    queue = _open_queue(step)
    if not planned.queued and not queue.exists():
        return FlushResult()
    parts = [
        planned.decided,
        *(_as_outcome(planned.parts[n], each) for n, each in outcomes.items()),
    ]
    outcome = _combined(parts)
    with queue.lock():
        step.check_lease()
        for vault_id in planned.vault_ids:
            _delivery_in(step, vault_id).conclude(step)
        _remove(queue, outcome.done, planned)
        left = routed(step.project, queue.read()).triage
        if has_freed := queue.remove_drawn_in(outcome.done.keys(), left):
            left = routed(step.project, queue.read()).triage
        waiting = {group.identity for group in left.groups}
        holds = save_holds(step.project, parts, waiting)
    # Only after some block has left, or else each flush could call for another.
    if not waiting.issuperset(chain(outcome.done, outcome.held)):
        has_freed |= any_behind_nothing(left.groups, holds)
    clear_spool(step.project, step.lease.job)
    result = _result(planned, outcome, left)
    if planned.follows_up or has_freed:
        return Followed(result, flush_request(step.project))
    return with_indexing(step, result, written=planned.queued)


def _as_outcome(identities: list[str], outcome: BatchOutcome | Failed) -> BatchOutcome:
    if isinstance(outcome, Failed):
        hold = Hold("mcp_failure", "STEP_FAILED", outcome.reason)
        return BatchOutcome(held=dict.fromkeys(identities, hold))
    return outcome


def _combined(outcomes: list[BatchOutcome]) -> BatchOutcome:
    combined = BatchOutcome()
    for outcome in outcomes:
        combined.done.update(outcome.done)
        combined.held.update(outcome.held)
    return combined


def _remove(queue: Queue, done: Mapping[str, Done], planned: Planned) -> None:
    try:
        is_all_done = all(each in done for part in planned.parts.values() for each in part)
        queue.remove(done.keys(), planned.remainder if is_all_done else None)
    except Outage:
        raise
    except (OSError, KnowqError) as error:
        keys = [each.key for each in _applied(planned, done)][-_KEYS_NAMED:]
        more = f" and {len(done) - len(keys)} more" if len(done) > len(keys) else ""
        raise KnowqError(
            f"Written, but still in the queue: “{', '.join(keys)}”{more}. {explained(error)}",
            "The next flush removes them without writing them again.",
        ) from None


def _result(planned: Planned, outcome: BatchOutcome, left: Triage) -> FlushResult:
    # A block that was queued after the plan is the next flush's, and is not held.
    remaining = [
        group.remaining(hold)
        for group in left.groups
        if (hold := group.hold or outcome.held.get(group.identity))
    ]
    remarks = sorted({verdict.remark for verdict in outcome.done.values() if verdict.remark})
    if len(remarks) > _REMARKS_SHOWN:
        remarks[_REMARKS_SHOWN:] = [f"… and {len(remarks) - _REMARKS_SHOWN:,} more such remarks."]
    return FlushResult(
        migrated=planned.migrated,
        superseded=left.superseded,
        remaining=remaining,
        applied=_applied(planned, outcome.done),
        queued=planned.queued,
        warnings=[
            *planned.warnings,
            *remarks,
            *connection_warnings(remaining, planned.queued, planned.brand),
        ],
    ).counting(outcome.done.values())


def _applied(planned: Planned, done: Mapping[str, Done]) -> list[Applied]:
    return [
        Applied(
            key=key,
            effect=verdict.effect,
            id=verdict.item_id,
            vault=planned.vault_names.get(verdict.vault_id, vault),
        )
        for identity, (key, vault) in planned.last_keys.items()
        if (verdict := done.get(identity))
    ][-APPLIED_LISTED:]


STEPS = Steps(
    FlushArguments, Planned, plan, finish, Parts(Batch, BatchOutcome, apply), replans=True
)
