"""The capture job: plan the queue into batches, apply each, then remove what was confirmed."""

import logging
from contextlib import closing, nullcontext
from pathlib import Path

from knowq.capture import access
from knowq.capture.batches import Batch, BatchOutcome, read_spool
from knowq.capture.delivery import local as local_delivery
from knowq.capture.delivery.knowz_sender import KnowzDelivery
from knowq.capture.finishing import finish
from knowq.capture.planning import Planned, plan
from knowq.jobs.gate import Gate
from knowq.jobs.messages import Message
from knowq.jobs.steps import JobKind, Parts, Step
from knowq.system import logs
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.vault import KnowzVault

log = logging.getLogger(__name__)


def apply(step: Step, batch: Batch) -> BatchOutcome:
    if batch.spool:
        return _apply_locally(step, batch.vault_id, batch.spool)
    if offline := access.why_offline(step):
        return BatchOutcome.of(batch.mutations, [offline] * len(batch.mutations))
    return _apply_to_knowz(step, batch)


def _apply_locally(step: Step, vault_id: str, spool: Path) -> BatchOutcome:
    mutations = read_spool(step.confine(spool))
    with access.local_vault(step, vault_id) as vault:
        step.check_lease()
        verdicts = local_delivery.deliver(vault, mutations, step.lease.job)
    with logs.context(key=mutations[0].key):
        log.info("settled this key and %d more in %s", len(mutations) - 1, vault_id)
    return BatchOutcome.of(mutations, verdicts)


def _apply_to_knowz(step: Step, batch: Batch) -> BatchOutcome:
    endpoint, ledger = Endpoint.configured(step.settings), access.ledger(step, batch.vault_id)
    gate = Gate(step.store.redis, f"knowz:{endpoint.scope()}", step.settings.knowz_concurrency)
    with (
        closing(KnowzVault(KnowzClient(endpoint, gate), batch.vault_id)) as vault,
        access.dispatch_log(step, ledger) if step.is_embedded else nullcontext() as dispatches,
    ):
        verdicts = KnowzDelivery(step, vault, ledger, dispatches).deliver(batch.mutations)
    return BatchOutcome.of(batch.mutations, verdicts)


JOB = JobKind(Message, Planned, plan, finish, Parts(Batch, BatchOutcome, apply), replans=True)
