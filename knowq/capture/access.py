"""What a capture step opens: the queue and the vaults, within the worker's bounds."""

from knowq.capture.batches import spool_folder
from knowq.capture.delivery.base import Delivery, delivery_for
from knowq.capture.holds import holds_file
from knowq.capture.queue.files import Queue
from knowq.jobs.steps import Step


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


def delivery(step: Step, vault_id: str | None) -> Delivery:
    return delivery_for(step.project, step.settings, vault_id or "")
