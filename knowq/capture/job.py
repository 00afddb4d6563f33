"""The capture job: plan the queue into batches, apply them, then remove what was confirmed."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing

from knowq import faults
from knowq.capture import batches, local_delivery
from knowq.capture.batches import Batch, BatchOutcome
from knowq.capture.dispatch_log import DispatchLog, log_path
from knowq.capture.holds import holds_file, save_holds
from knowq.capture.knowz_delivery import KnowzDelivery
from knowq.capture.messages import Applied, Done, FlushResult, Hold
from knowq.capture.mutation import Mutation
from knowq.capture.preflight import Receipt
from knowq.capture.queue import Queue
from knowq.capture.survey import connection_warnings, routed, why_not_connected
from knowq.capture.triage import Group
from knowq.capture.vault_file import VaultEntry
from knowq.errors import KnowqError, Outage, from_os_error
from knowq.jobs.gate import Gate
from knowq.jobs.ledger import Ledger
from knowq.jobs.messages import Message
from knowq.jobs.steps import Failed, JobKind, Parts, Plan, Step
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.endpoint import Endpoint, read_brand
from knowq.vaults.knowz.vault import KnowzVault
from knowq.vaults.local import LocalVault, vault_path

log = logging.getLogger(__name__)

_APPLIED_SHOWN = 100


class Planned(Message):
    parts: dict[str, list[str]] = {}
    """The identities in each part."""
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
    queue = _confined_queue(step)
    if not any(outbox.path.exists() for outbox in queue.files.values()):
        return Plan(Planned())
    with queue.lock():
        reading = queue.read()
        if migrated := reading.old_block_count:
            step.check_lease()
            queue.migrate(reading)
            reading = queue.read()
    groups = routed(step.project, reading).triage.groups
    brand, warnings = read_brand(step.project)
    offline = _why_not_connected(step, brand)

    decided = BatchOutcome()
    ready: dict[VaultEntry, list[Group]] = {}
    unkeyed = {id(block) for file in queue.files for block, _ in reading.old_blocks(file)}
    for group in groups:
        if group.is_marked_done:
            _mark_done(step, group)
            decided.done[group.identity] = Done("reconciled", None)
        elif (
            group.hold or not group.vault or all(id(block) in unkeyed for _, block in group.places)
        ):
            continue  # Held, or appended keyless since the migration: the next flush has it.
        elif offline and not group.vault.is_local:
            decided.held[group.identity] = offline
        else:
            ready.setdefault(group.vault, []).append(group)

    parts, identities = {}, {}
    for number, (batch, mutations) in enumerate(_batches(step, ready), 1):
        parts[f"batch-{number}"] = batch
        identities[f"batch-{number}"] = [mutation.identity for mutation in mutations]
    planned = Planned(
        parts=identities,
        last_keys={
            group.identity: (group.key or "", vault.name)
            for vault, members in ready.items()
            for group in members[-_APPLIED_SHOWN:]
        },
        decided=decided,
        ledger_scopes=[_ledger(step, v.id or "").scope for v in ready if not v.is_local],
        migrated=migrated,
        queued=reading.triage.block_count,
        brand=brand,
        warnings=reading.warnings + warnings,
    )
    return Plan(planned, parts)


def apply(step: Step, batch: Batch) -> BatchOutcome:
    if batch.spool:
        mutations = batches.read_spool(step.confine(batch.spool))
        with closing(_local_vault(step, batch.vault_id)) as vault:
            step.check_lease()
            verdicts = local_delivery.deliver(vault, mutations, step.lease.job)
        log.info("applied %d mutations to %s", len(mutations), batch.vault_id)
        return BatchOutcome.of(mutations, verdicts)

    if offline := _why_not_connected(step, "Knowz"):
        return BatchOutcome.of(batch.mutations, [offline] * len(batch.mutations))
    endpoint = Endpoint.configured(step.settings)
    gate = Gate(step.store.redis, f"knowz:{endpoint.scope()}", step.settings.knowz_concurrency)
    with closing(KnowzVault(KnowzClient(endpoint, gate), batch.vault_id)) as remote:
        delivery = KnowzDelivery(step, remote, _ledger(step, batch.vault_id))
        return BatchOutcome.of(batch.mutations, delivery.deliver(batch.mutations))


def finish(
    step: Step, _: Message, planned: Planned, outcomes: Mapping[str, BatchOutcome | Failed]
) -> FlushResult:
    if not planned.queued and not planned.warnings and not step.project.queue_file.exists():
        return FlushResult()
    done, held = dict(planned.decided.done), dict(planned.decided.held)
    for name, outcome in outcomes.items():
        if isinstance(outcome, Failed):
            held |= dict.fromkeys(
                planned.parts[name], Hold("mcp_failure", "STEP_FAILED", outcome.reason)
            )
        else:
            done |= outcome.done
            held |= outcome.held

    queue = _confined_queue(step)
    faults.reach("capture.cleanup")
    with queue.lock():
        step.check_lease()
        _settle_dispatches(step, planned)
        _remove(queue, done, planned)
        triage = routed(step.project, queue.read()).triage
        save_holds(step.project, held)
    batches.clear_spool(step.project, step.lease.job)

    # Blocks that were queued after the plan are the next flush's, and not held.
    holds = [(g, hold) for g in triage.groups if (hold := g.hold or held.get(g.identity))]
    remarks = {verdict.remark for verdict in done.values() if verdict.remark}
    return FlushResult(
        **Counter(verdict.effect for verdict in done.values()),  # type: ignore[arg-type]
        migrated=planned.migrated,
        superseded=triage.superseded,
        remaining=[group.remaining(hold) for group, hold in holds],
        applied=[
            Applied(key=key, effect=done[identity].effect, id=done[identity].item_id, vault=vault)
            for identity, (key, vault) in planned.last_keys.items()
            if identity in done
        ][-_APPLIED_SHOWN:],
        queued=planned.queued,
        warnings=[
            *planned.warnings,
            *sorted(remarks),
            *connection_warnings([hold for _, hold in holds], planned.queued, planned.brand),
        ],
    )


def _confined_queue(step: Step) -> Queue:
    project = step.project
    for path in (
        project.queue_file,
        project.legacy_queue_file,
        project.root / "enterprise.json",
        project.state_dir,
        batches.spool_folder(project),
        holds_file(project),
        log_path(project),
    ):
        step.confine(path)
    return Queue(project)


def _batches(
    step: Step, ready: Mapping[VaultEntry, list[Group]]
) -> Iterator[tuple[Batch, list[Mutation]]]:
    """Local vaults first, so that a slow server does not keep them waiting for a slot."""
    for vault in sorted(ready, key=lambda vault: not vault.is_local):
        vault_id = vault.id or ""
        mutations = [group.mutation for group in ready[vault] if group.mutation]
        if vault.is_local:
            for batch in batches.in_batches(mutations, batches.LOCAL_BATCH):
                name = f"{step.lease.token}-{batch[0].identity}.json"
                spool = batches.spool_folder(step.project) / step.lease.job / name
                yield Batch(vault_id=vault_id, spool=batches.write_spool(spool, batch)), batch
            continue
        with closing(DispatchLog(log_path(step.project))) as dispatches:
            dispatches.claim(_ledger(step, vault_id), mutations, step.lease.job, step.store.now())
        size = min(math.ceil(len(mutations) / step.settings.knowz_concurrency), batches.KNOWZ_BATCH)
        for batch in batches.in_batches(mutations, size):
            yield Batch(vault_id=vault_id, mutations=batch), batch


def _mark_done(step: Step, group: Group) -> None:
    """Give the key a receipt, so that a copy of the block elsewhere is not sent either."""
    mutation, vault = group.mutation, group.vault
    if mutation is None or vault is None:
        return
    if vault.is_local:
        with closing(_local_vault(step, vault.id or "")) as local:
            local_delivery.mark_done(local, mutation)
    elif (
        not (record := _ledger(step, vault.id or "").open(mutation.key)).entry.receipts
        or mutation.has_derived_key
    ):
        record.add_receipt(Receipt(mutation.fingerprint, mutation.stamp, None))


def _settle_dispatches(step: Step, planned: Planned) -> None:
    for scope in planned.ledger_scopes:
        with closing(DispatchLog(log_path(step.project))) as dispatches:
            dispatches.settle(Ledger(step.store, scope), step.lease.job, step.store.open_jobs())


def _remove(queue: Queue, done: Mapping[str, Done], planned: Planned) -> None:
    try:
        queue.remove(done.keys())
    except Outage:
        raise
    except (OSError, KnowqError) as error:
        cause = from_os_error(error) if isinstance(error, OSError) else error
        keys = [key for identity, (key, _) in planned.last_keys.items() if identity in done]
        more = f" and {len(done) - len(keys[-5:])} more" if len(done) > len(keys[-5:]) else ""
        raise KnowqError(
            f"Written, but still in the queue: {', '.join(keys[-5:])}{more}. {cause}",
            "The next flush removes them without writing them again.",
        ) from None


def _why_not_connected(step: Step, brand: str) -> Hold | None:
    return why_not_connected(step.settings, brand, other_account="knowz" in step.missing_accounts)


def _local_vault(step: Step, vault_id: str) -> LocalVault:
    return LocalVault(step.confine(vault_path(step.project, vault_id)))


def _ledger(step: Step, vault_id: str) -> Ledger:
    return Ledger(step.store, Endpoint.configured(step.settings).scope(vault_id))


JOB = JobKind(Message, Planned, plan, finish, Parts(Batch, BatchOutcome, apply), replans=True)
