"""Apply mutations to a local vault. A batch and its receipts commit together, or not at all."""

from collections.abc import Sequence

from knowq.capture import preflight
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.system import clock, faults
from knowq.vaults.base import Receipt
from knowq.vaults.local import LocalVault


def deliver(vault: LocalVault, mutations: Sequence[Mutation], job: str) -> list[Done | Hold]:
    now = clock.timestamp(clock.now())
    with vault.transaction():
        verdicts = preflight.in_order(mutations, lambda each: _apply(vault, each, job, now))
        faults.reach("capture.sent")
    faults.reach("capture.confirmed")
    return verdicts


def check(vault: LocalVault, mutation: Mutation) -> Done | Hold | None:
    """What would become of the mutation; None if it would be written."""
    return _recall(vault, mutation, None) or _preflight(vault, mutation)


def mark_done(vault: LocalVault, mutation: Mutation) -> None:
    with vault.transaction():
        if _recall(vault, mutation, None) is None:
            vault.add_receipt(mutation.key, Receipt(mutation.fingerprint, mutation.stamp, None))


def _apply(vault: LocalVault, mutation: Mutation, job: str, now: str) -> Done | Hold:
    if known := _recall(vault, mutation, job):
        return known
    verdict = _preflight(vault, mutation) or _write(vault, mutation, now)
    if isinstance(verdict, Done):
        writer = "" if verdict.effect == "reconciled" else job
        vault.add_receipt(
            mutation.key, Receipt(mutation.fingerprint, mutation.stamp, verdict.item_id, writer)
        )
    return verdict


def _recall(vault: LocalVault, mutation: Mutation, job: str | None) -> Done | Hold | None:
    earlier = mutation.under_previous_key()
    if earlier and preflight.has_history(earlier, vault.receipts(earlier.key)):
        mutation = earlier
    known = preflight.recall(mutation, vault.receipts(mutation.key), job)
    if isinstance(known, Done) and known.item_id and not vault.get(known.item_id):
        return preflight.ERASED
    return known


def _preflight(vault: LocalVault, mutation: Mutation) -> Done | Hold | None:
    if mutation.operation != "create":
        return preflight.check_change(mutation, vault.get(mutation.knowledge_id))
    # An item that has been amended since is still the one that this capture made.
    items = vault.titled(mutation.title)
    versions = (version for item in items for version in vault.earlier_versions(item))
    made_by_it = [
        each for each in versions if preflight.is_same_text(each.content, mutation.payload)
    ]
    return preflight.check_create(mutation, [*items, *made_by_it])


def _write(vault: LocalVault, mutation: Mutation, now: str) -> Done:
    if mutation.operation == "create":
        item_id = vault.create(
            mutation.title, mutation.payload, mutation.category, mutation.source, now
        )
        return Done("created", item_id)
    item = vault.get(mutation.knowledge_id)
    assert item is not None
    content = mutation.payload
    if mutation.operation == "amend":
        content = preflight.amended(item.content, mutation.payload, day=now[:10])
    vault.replace(item, mutation.new_title or item.title, content, now)
    return Done(preflight.EFFECTS[mutation.operation], item.id)
