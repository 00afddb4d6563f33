"""Deliver to a Knowz vault: its batches, its ledger, and the project's log of that ledger."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext

from knowq.capture.batches import Batch, BatchOutcome, in_batches
from knowq.capture.delivery.base import Delivery
from knowq.capture.delivery.dispatch_log import DispatchLog, log_path
from knowq.capture.delivery.knowz_sender import KnowzSender
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.capture.preflight import check_receipts
from knowq.jobs.semaphore import Semaphore
from knowq.jobs.steps import Step
from knowq.jobs.store import JobStore
from knowq.system.errors import KnowqError
from knowq.vaults.base import Receipt
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.endpoint import Endpoint, read_brand
from knowq.vaults.knowz.ledger import Ledger
from knowq.vaults.knowz.vault import KnowzVault

_BATCH = 200


class KnowzDelivery(Delivery):
    is_remote = True

    def foresee(self, mutations: Sequence[Mutation]) -> list[Done | Hold | None]:
        # A deployed worker may have a key that we lack.
        return [None if self.settings.redis_url else self._why_not_connected()] * len(mutations)

    def receipts(
        self, mutations: Sequence[Mutation], step: Step | None, store: JobStore | None = None
    ) -> list[Sequence[Receipt]]:
        store = step.store if step else store
        if store is None or (step and self.obstacle(step)):
            return [()] * len(mutations)
        if step:
            with self._log(step) as dispatches:
                dispatches.reconcile(mutations)
        entries = self._ledger(store).get_many([each.key for each in mutations])
        return [entries[each.key].receipts if each.key in entries else () for each in mutations]

    def obstacle(self, step: Step) -> Hold | None:
        if "knowz" in step.missing_accounts:
            account = f"the {read_brand(self.project)[0]} account"
            detail = f"No worker at hand has {account} that this flush was submitted for."
            return Hold("unavailable_tool", "OTHER_ACCOUNT", detail)
        return self._why_not_connected()

    def batches(
        self, step: Step, mutations: list[Mutation]
    ) -> Iterator[tuple[Batch, list[Mutation]]]:
        if not step.is_embedded:  # The worker that sends them may not see the project.
            with self._log(step) as dispatches:
                dispatches.hand_over(mutations, step.store.now())
        # More parts than the server takes calls at once would only occupy slots.
        size = min(math.ceil(len(mutations) / self.settings.knowz_concurrency), _BATCH)
        for batch in in_batches(mutations, size):
            yield Batch(vault_id=self.vault_id, mutations=batch), batch

    def mark_done(self, step: Step, mutation: Mutation) -> None:
        if self.obstacle(step):
            return  # It is unknown which server's ledger is meant.
        with self._log(step) as dispatches:
            dispatches.reconcile([mutation])
            record = self._ledger(step.store).open(mutation.key)
            if check_receipts(mutation, record.entry.receipts, step.lease.job) is None:
                record.add_receipt(Receipt(mutation.fingerprint, mutation.stamp, None))
            dispatches.copy(mutation.key, record.entry)

    def apply(self, step: Step, batch: Batch) -> BatchOutcome:
        identities = [each.identity for each in batch.mutations]
        if obstacle := self.obstacle(step):
            return BatchOutcome.of(identities, [obstacle] * len(identities))
        endpoint = Endpoint.configured(self.settings)
        semaphore = Semaphore(
            step.store.redis, f"knowz:{endpoint.scope()}", self.settings.knowz_concurrency
        )
        with (
            closing(KnowzVault(KnowzClient(endpoint, semaphore), self.vault_id)) as vault,
            self._log(step) if self._sees_the_log(step) else nullcontext() as dispatches,
        ):
            sender = KnowzSender(step, vault, self._ledger(step.store), dispatches)
            return BatchOutcome.of(identities, sender.deliver(batch.mutations))

    def conclude(self, step: Step) -> None:
        if not step.is_embedded and not self.obstacle(step):
            with self._log(step) as dispatches:
                dispatches.take_back()

    def _why_not_connected(self) -> Hold | None:
        try:
            endpoint = Endpoint.configured(self.settings)
        except KnowqError as error:
            return Hold("mcp_failure", "BAD_ENDPOINT", str(error))
        if endpoint.api_key:
            return None
        detail = f"{read_brand(self.project)[0]} MCP not connected."
        return Hold("unavailable_tool", "NOT_CONNECTED", detail)

    def _ledger(self, store: JobStore) -> Ledger:
        return Ledger(store, Endpoint.configured(self.settings).scope(self.vault_id))

    def _log(self, step: Step) -> closing[DispatchLog]:
        path = step.confine(log_path(self.project))
        return closing(DispatchLog(path, self._ledger(step.store), step.store, step.lease.job))

    def _sees_the_log(self, step: Step) -> bool:
        try:
            return step.is_embedded or step.confine(log_path(self.project)).exists()
        except (KnowqError, OSError):
            return False
