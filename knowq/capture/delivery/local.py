"""Apply mutations to a local vault. A batch and its receipts commit together, or not at all."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from knowq.capture import preflight
from knowq.capture.delivery.base import OwnDelivery
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.system import clock
from knowq.vaults.base import Receipt
from knowq.vaults.local import LocalVault, vault_path

if TYPE_CHECKING:
    from knowq.jobs.steps import Step
    from knowq.jobs.store import JobStore


class LocalDelivery(OwnDelivery):
    batch_size = 1000  # One transaction and one fsync each.

    def foresee(self, mutations: Sequence[Mutation]) -> list[Done | Hold | None]:
        if not self._path.exists():
            return [preflight.check_change(m, None) if m.knowledge_id else None for m in mutations]
        with closing(LocalVault(self._path)) as vault:
            return [_foresee(vault, each) for each in mutations]

    def receipts(
        self, mutations: Sequence[Mutation], step: "Step | None", store: "JobStore | None" = None
    ) -> list[Sequence[Receipt]]:
        if not (step.confine(self._path) if step else self._path).exists():
            return [()] * len(mutations)
        with closing(LocalVault(self._path)) as vault:
            return [vault.receipts(each.key) for each in mutations]

    def mark_done(self, step: "Step", mutation: Mutation) -> None:
        with self._opened(step) as vault, vault.transaction():
            receipts = vault.receipts(mutation.key)
            if mutation.imported or _check_receipts(vault, mutation, receipts, None) is None:
                receipt = Receipt(mutation.fingerprint, mutation.stamp, None)
                vault.add_receipt(mutation.receipt_key, receipt)

    def write(self, step: "Step", mutations: Sequence[Mutation]) -> list[Done | Hold]:
        with self._opened(step) as vault:
            step.check_lease()
            return deliver(vault, mutations, step.lease.job)

    @property
    def _path(self) -> Path:
        return vault_path(self.project, self.vault_id)

    def _opened(self, step: "Step") -> closing[LocalVault]:
        return closing(LocalVault(step.confine(self._path)))


def deliver(vault: LocalVault, mutations: Sequence[Mutation], job: str) -> list[Done | Hold]:
    now = clock.timestamp(clock.now())
    with vault.transaction():
        return preflight.in_order(mutations, lambda each: _apply(vault, each, job, now))


def _foresee(vault: LocalVault, mutation: Mutation) -> Done | Hold | None:
    receipts = vault.receipts(mutation.receipt_key)
    if not mutation.imported:
        return _check_receipts(vault, mutation, receipts, None) or preflight.check(mutation, vault)
    step = preflight.check_import(mutation, vault, receipts, None)
    return step.foreseen if isinstance(step, preflight.ImportWrite) else step


def _apply(vault: LocalVault, mutation: Mutation, job: str, now: str) -> Done | Hold:
    receipts = vault.receipts(mutation.receipt_key)
    if mutation.imported:
        verdict = _import(
            vault, mutation, preflight.check_import(mutation, vault, receipts, job), now
        )
    elif known := _check_receipts(vault, mutation, receipts, job):
        if not mutation.is_anew(receipts):
            return known
        verdict = known  # With a receipt of its own, its replay cannot pass for yet another wish.
    else:
        verdict = preflight.check(mutation, vault) or _write(vault, mutation, now)
    if isinstance(verdict, Done):
        writer = "" if verdict.effect == "reconciled" else job
        receipt = Receipt(mutation.fingerprint, mutation.stamp, verdict.item_id, writer)
        if not any(each[:2] == receipt[:2] for each in receipts):
            vault.add_receipt(mutation.receipt_key, receipt)
    return verdict


def _import(
    vault: LocalVault, mutation: Mutation, step: Done | Hold | preflight.ImportWrite, now: str
) -> Done | Hold:
    if not isinstance(step, preflight.ImportWrite):
        return step
    if step.item is None:
        return Done("created", vault.add(mutation.as_item(now), step.versions))
    vault.replace(step.item, preflight.reimported(step.item, mutation, now))
    return Done("updated", step.item.id)


def _check_receipts(
    vault: LocalVault, mutation: Mutation, receipts: Sequence[Receipt], job: str | None
) -> Done | Hold | None:
    earlier = mutation.under_previous_key()
    if earlier and preflight.has_history(earlier, before := vault.receipts(earlier.key)):
        mutation, receipts = earlier, before
    known = preflight.check_receipts(mutation, receipts, job)
    if not isinstance(known, Done) or not known.item_id:
        return known
    item = vault.get(known.item_id)
    if mutation.is_anew(receipts):
        return preflight.check_again(mutation, known, item)
    return known if item else preflight.ERASED


def _write(vault: LocalVault, mutation: Mutation, now: str) -> Done:
    if mutation.operation == "create":
        return Done("created", vault.add(mutation.as_item(now)))
    item = vault.get(mutation.knowledge_id)
    assert item is not None
    vault.replace(item, preflight.changed(item, mutation, now))
    return Done(preflight.EFFECTS[mutation.operation], item.id)
