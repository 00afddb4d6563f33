"""Cut a flush into parts, and keep local vaults' text out of Redis."""

import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, TypeAdapter

from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.jobs.messages import Message, PartOutcome, tally
from knowq.jobs.record import Lease
from knowq.project.root import Project
from knowq.system.files import naming
from knowq.text.decoding import MB

if TYPE_CHECKING:
    from knowq.jobs.steps import Step

_BATCH_CHARACTERS = 4 * MB
_STALE_SPOOL_SECONDS = 24 * 3600

_Mutations = TypeAdapter(list[Mutation])


class Batch(Message):
    vault_id: str
    mutations: list[Mutation] = []
    """A Knowz batch carries its own, so that it can run on a worker without the project."""
    spool: Path | None = None
    """A local batch needs the project anyway, and reads them from there."""


class BatchOutcome(PartOutcome):
    done: dict[str, Done] = {}
    held: dict[str, Hold] = {}
    """Both by the mutation's identity."""
    at: float = Field(default_factory=time.time)

    @classmethod
    def of(cls, identities: Sequence[str], verdicts: Sequence[Done | Hold]) -> "BatchOutcome":
        pairs = list(zip(identities, verdicts, strict=True))
        return cls(
            done={identity: verdict for identity, verdict in pairs if isinstance(verdict, Done)},
            held={identity: verdict for identity, verdict in pairs if isinstance(verdict, Hold)},
        )

    @property
    def tally(self) -> str:
        return tally(
            {**Counter(each.effect for each in self.done.values()), "held": len(self.held)}
        )

    @property
    def failure(self) -> str | None:
        return next(
            (hold.detail for hold in self.held.values() if hold.reason == "mcp_failure"), None
        )


def in_batches(mutations: Sequence[Mutation], size: int) -> Iterator[list[Mutation]]:
    """The mutations of one subject stay together and in order, even if that overfills a batch."""
    by_subject: dict[str, list[Mutation]] = {}
    for mutation in mutations:
        by_subject.setdefault(mutation.subject, []).append(mutation)
    batch: list[Mutation] = []
    characters = 0
    for together in by_subject.values():
        batch += together
        characters += sum(len(mutation.payload) for mutation in together)
        if len(batch) >= size or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def spool_folder(project: Project) -> Path:
    return project.state_dir / "spool"


def spooled(
    project: Project, lease: Lease, vault_id: str, batches: Iterable[list[Mutation]]
) -> Iterator[tuple[Batch, list[Mutation]]]:
    """Give each batch a file. Not fsynced: the queue still has every block, should it be lost."""
    folder = spool_folder(project) / lease.job
    folder.mkdir(parents=True, exist_ok=True)
    for batch in batches:
        path = folder / f"{lease.token}-{batch[0].identity}.json"
        with naming(path):
            path.write_bytes(_Mutations.dump_json(batch))
        yield Batch(vault_id=vault_id, spool=path), batch


def read_spool(step: "Step", batch: Batch) -> list[Mutation]:
    """The state folder may have moved since the plan."""
    from knowq.jobs.steps import PlanLost  # It loads Redis, which `pending` does without.

    assert batch.spool is not None
    path = step.confine(spool_folder(step.project).joinpath(*batch.spool.parts[-2:]))
    try:
        return _Mutations.validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise PlanLost(
            f"{path} is gone or cut short, as after a power cut.",
            "The queue still has its blocks, so flush again.",
        ) from None


def clear_spool(project: Project, job: str = "", stale_after: float = _STALE_SPOOL_SECONDS) -> None:
    """Remove this job's files, and those that a failed or cancelled job left behind."""
    for folder in spool_folder(project).glob("*"):
        try:
            if folder.name == job or time.time() - folder.stat().st_mtime > stale_after:
                shutil.rmtree(folder)
        except FileNotFoundError:
            continue
