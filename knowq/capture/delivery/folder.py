"""Deliver to a folder vault. A batch is written under one lock, and synced in one go."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from knowq.capture import preflight
from knowq.capture.batches import Batch, BatchOutcome, in_batches, read_spool, spooled
from knowq.capture.delivery.base import Delivery
from knowq.capture.delivery.folder_writes import FolderWriter
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.system import logs
from knowq.vaults.base import Receipt, RefusedVault
from knowq.vaults.folder.editor import FolderEditor
from knowq.vaults.folder.ledger import Use
from knowq.vaults.folder.place import Folder
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import load_vaults

if TYPE_CHECKING:
    from knowq.jobs.steps import Step
    from knowq.jobs.store import JobStore

log = logging.getLogger(__name__)

_BATCH = 500  # Each lists the whole folder, and holds the lock for under a second.


class FolderDelivery(Delivery):
    def foresee(self, mutations: Sequence[Mutation]) -> list[Done | Hold | None]:
        if refusal := self._refusal():
            return [refusal] * len(mutations)
        with self._writer(None, mutations) as writer:
            return list(preflight.in_order(mutations, writer.apply))  # Nothing commits it.

    def receipts(
        self, mutations: Sequence[Mutation], step: "Step | None", store: "JobStore | None" = None
    ) -> list[Sequence[Receipt]]:
        if self._refusal():
            return [()] * len(mutations)
        with self._writer(step) as writer:
            return [writer.remembered(each.key) for each in mutations]

    def obstacle(self, step: "Step") -> Hold | None:
        return self._refusal()

    def batches(
        self, step: "Step", mutations: list[Mutation]
    ) -> Iterator[tuple[Batch, list[Mutation]]]:
        return spooled(step.project, step.lease, self.vault_id, in_batches(mutations, _BATCH))

    def mark_done(self, step: "Step", mutation: Mutation) -> None:
        if not self._refusal():
            with self._writer(step) as writer, writer.vault.editing():
                receipt = Receipt(mutation.fingerprint, mutation.stamp, None)
                writer.vault.note(Use(mutation.receipt_key, receipt))

    def apply(self, step: "Step", batch: Batch) -> BatchOutcome:
        mutations = read_spool(step, batch)
        with self._writer(step, mutations) as writer, writer.vault.editing(step.check_lease):
            verdicts = preflight.in_order(mutations, writer.apply)
        with logs.context(key=mutations[0].key):
            log.info("settled this key and %d more in %s", len(mutations) - 1, self.vault_id)
        return BatchOutcome.of(mutations, verdicts)

    def _refusal(self) -> Hold | None:
        try:
            Folder.of(self.project, self.vault_id)
        except RefusedVault as error:
            return Hold("ambiguous_target", "REFUSED_VAULT", error.cause)
        return None

    @contextmanager
    def _writer(
        self, step: "Step | None", mutations: Sequence[Mutation] = ()
    ) -> Iterator[FolderWriter]:
        with (
            closing(FolderEditor(self.project, self.vault_id, may_cache=bool(step))) as vault,
            self._former(step) as former,
        ):
            if step:
                step.confine(vault.folder.path)
                step.confine(vault.ledger.folder)
            yield FolderWriter(vault, former, mutations, step.lease.job if step else None)

    @contextmanager
    def _former(self, step: "Step | None") -> Iterator[LocalVault | None]:
        """The local vault that it has replaced. What went there must not be published now."""
        table = load_vaults(self.project)
        ids = (table.former_id(each) for each in table.usable if each.id == self.vault_id)
        path = next((vault_path(self.project, each) for each in ids if each), None)
        if path is None or not (step.confine(path) if step else path).exists():
            yield None
            return
        with closing(LocalVault(path)) as vault:
            yield vault
