"""The one interface for writing to a vault."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

from knowq.capture.batches import Batch, BatchOutcome, in_batches, read_spool, spooled
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system import logs
from knowq.vaults.base import Receipt
from knowq.vaults.vault_file import Storage, storage_of

if TYPE_CHECKING:
    from knowq.jobs.steps import Step
    from knowq.jobs.store import JobStore

log = logging.getLogger(__name__)

# By name, so that a command which meets only one type of vault does not import the others.
_DELIVERIES: dict[Storage, str] = {
    "local": "knowq.capture.delivery.local:LocalDelivery",
    "folder": "knowq.capture.delivery.folder:FolderDelivery",
    "knowz": "knowq.capture.delivery.knowz:KnowzDelivery",
}


@dataclass(frozen=True)
class Delivery(ABC):
    """How mutations reach one vault, each at most once however often its step is run."""

    project: Project
    settings: Settings
    vault_id: str

    is_remote: ClassVar[bool] = False
    """Whether its parts wait on a server, and so run in slots of their own."""

    # Before or after a job

    @abstractmethod
    def foresee(self, mutations: Sequence[Mutation]) -> list[Done | Hold | None]:
        """For a dry run, which changes nothing and calls no server. None: it would be written."""

    @abstractmethod
    def receipts(
        self, mutations: Sequence[Mutation], step: "Step | None", store: "JobStore | None" = None
    ) -> list[Sequence[Receipt]]:
        """The finished uses of each one's key, oldest first.

        A server's are in Redis, so without a step they can be read only with a `store`.
        """

    # The plan

    def obstacle(self, step: "Step") -> Hold | None:
        """Why nothing can be written to this vault just now."""
        return None

    @abstractmethod
    def batches(
        self, step: "Step", mutations: list[Mutation]
    ) -> Iterator[tuple[Batch, list[Mutation]]]:
        """Cut the mutations into parts. Each comes with the mutations that it carries."""

    @abstractmethod
    def mark_done(self, step: "Step", mutation: Mutation) -> None:
        """Give the key a receipt without writing, since a person says that the effect is there."""

    # A part

    @abstractmethod
    def apply(self, step: "Step", batch: Batch) -> BatchOutcome: ...

    # The finish

    def conclude(self, step: "Step") -> None:  # noqa: B027 - most vaults have nothing to do.
        """Runs before the confirmed blocks leave the queue."""


class OwnDelivery(Delivery):
    """To a vault that the project keeps itself. Its batches go through the spool."""

    batch_size: ClassVar[int]

    def batches(
        self, step: "Step", mutations: list[Mutation]
    ) -> Iterator[tuple[Batch, list[Mutation]]]:
        batches = in_batches(mutations, self.batch_size)
        return spooled(step.project, step.lease, self.vault_id, batches)

    def apply(self, step: "Step", batch: Batch) -> BatchOutcome:
        mutations = read_spool(step, batch)
        # Hashed now, since the other parts wait while this one writes.
        identities = [each.identity for each in mutations]
        verdicts = self.write(step, mutations)
        with logs.context(key=mutations[0].key):
            log.info("settled this key and %d more in %s", len(mutations) - 1, self.vault_id)
        return BatchOutcome.of(identities, verdicts)

    @abstractmethod
    def write(self, step: "Step", mutations: Sequence[Mutation]) -> list[Done | Hold]: ...


def delivery_for(project: Project, settings: Settings, vault_id: str) -> Delivery:
    delivery: type[Delivery] = resolve_name(_DELIVERIES[storage_of(vault_id)])
    return delivery(project, settings, vault_id)
