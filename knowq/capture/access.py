"""What a capture step opens: the queue, vaults and ledgers, each within the worker's bounds."""

from contextlib import closing

from knowq.capture.batches import spool_folder
from knowq.capture.delivery.dispatch_log import DispatchLog, log_path
from knowq.capture.holds import holds_file
from knowq.capture.messages import Hold
from knowq.capture.queue.files import Queue
from knowq.capture.survey import why_not_connected
from knowq.jobs.steps import Step
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.ledger import Ledger
from knowq.vaults.local import LocalVault, vault_path


def queue(step: Step) -> Queue:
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


def local_vault(step: Step, vault_id: str) -> closing[LocalVault]:
    return closing(LocalVault(step.confine(vault_path(step.project, vault_id))))


def ledger(step: Step, vault_id: str) -> Ledger:
    return Ledger(step.store, Endpoint.configured(step.settings).scope(vault_id))


def dispatch_log(step: Step, ledger: Ledger) -> closing[DispatchLog]:
    return closing(DispatchLog(step.confine(log_path(step.project)), ledger, step.lease.job))


def why_offline(step: Step, brand: str = "Knowz") -> Hold | None:
    return why_not_connected(step.settings, brand, other_account="knowz" in step.missing_accounts)
