"""The capture job: plan the queue into batches, apply each, then remove what was confirmed."""

from knowq.capture.batches import Batch, BatchOutcome
from knowq.capture.delivery import folder, local  # noqa: F401 - loaded before a pool forks.
from knowq.capture.finish import finish
from knowq.capture.messages import FlushArguments
from knowq.capture.plan import Planned, delivery_in, plan
from knowq.jobs.steps import Parts, Step, Steps


def apply(step: Step, batch: Batch) -> BatchOutcome:
    return delivery_in(step, batch.vault_id).apply(step, batch)


STEPS = Steps(
    FlushArguments, Planned, plan, finish, Parts(Batch, BatchOutcome, apply), replans=True
)
