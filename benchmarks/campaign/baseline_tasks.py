"""The same three jobs as plain Celery chords: late acks, but no ledger and no reconciler."""

import os
import shutil
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path

from celery import Celery, chord

from knowq.capture.batches import in_batches
from knowq.capture.delivery import knowz_writes
from knowq.capture.mutation import Mutation
from knowq.capture.queue.files import Queue
from knowq.increments.buffer import outbox_of
from knowq.project.root import Project
from knowq.project.settings import load_settings
from knowq.system import faults
from knowq.system.errors import KnowqError
from knowq.vaults.base import Item
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.vault import KnowzVault
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import load_vaults

app = Celery("baseline", broker=os.environ["PEER_REDIS"], backend=os.environ["PEER_REDIS"])
app.conf.update(
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    worker_prefetch_multiplier=1,
    broker_connection_max_retries=None,
    broker_transport_options={
        "visibility_timeout": 10,
        "unacked_restore_interval": 1,
        "unacked_restore_throttle": 1,
        "unacked_mutex_expire": 10,
    },
    result_backend_always_retry=True,
    result_backend_transport_options={"retry_policy": {"max_retries": 100}},
)


@app.task(name="flush")
def flush(root: str, receipt: str) -> None:
    faults.reach("capture.plan.claimed")
    mutations = [group.mutation for group in Queue(Project(Path(root))).read().triage.ready]
    parts = [apply.s(root, list(map(asdict, batch))) for batch in in_batches(mutations, 25)]
    chord(parts)(clean_up.si(root, [mutation.identity for mutation in mutations], receipt))
    faults.reach("capture.plan.recorded")


@app.task(name="apply", autoretry_for=(KnowqError,), default_retry_delay=1)
def apply(root: str, batch: list[dict[str, str]]) -> None:
    project, mutations = Project(Path(root)), [Mutation(**each) for each in batch]
    entry = load_vaults(project).default
    if entry.is_local:
        with closing(LocalVault(vault_path(project, entry.id))) as vault, vault.transaction():
            for mutation in mutations:
                _write_locally(vault, mutation)
            faults.reach("capture.sent")
    else:
        client = KnowzClient(Endpoint.configured(load_settings()))
        with closing(KnowzVault(client, entry.id)) as remote:
            for mutation in mutations:
                item = Item(mutation.knowledge_id, "", "") if mutation.knowledge_id else None
                client.require("create_knowledge")
                client.write(*knowz_writes.ways_to_write(remote, mutation, item)[-1], nullcontext)
                faults.reach("capture.answered")
    faults.reach("capture.confirmed")


@app.task(name="clean_up")
def clean_up(root: str, identities: list[str], receipt: str) -> None:
    faults.reach("capture.cleanup")
    queue = Queue(Project(Path(root)))
    with queue.lock():
        queue.remove(set(identities))
    Path(receipt).touch()


@app.task(name="digest")
def digest(root: str, receipt: str) -> None:
    project = Project(Path(root))
    buffer, increment = outbox_of(project), project.context_dir / "increments" / "today.md"
    increment.parent.mkdir(exist_ok=True)
    with buffer.lock():
        notes = buffer.read().text
        faults.reach("digest.drafted")
        with increment.open("a") as file:
            file.write(notes)
        faults.reach("digest.written")
        buffer.rewrite(lambda file: file.text.removeprefix(notes))
    faults.reach("digest.cleared")
    Path(receipt).touch()


@app.task(name="curate")
def curate(root: str, receipt: str) -> None:
    """Only the chord's shape: the curators do no work, and the merge copies the right answer."""
    chord([curator.s(number) for number in range(3)])(merge.si(root, receipt))


@app.task(name="curator")
def curator(number: int) -> int:
    faults.reach("curate.batch.written")
    return number


@app.task(name="merge")
def merge(root: str, receipt: str) -> None:
    shutil.copy(next(Path(os.environ["PEER_REFERENCE"]).rglob("candidates.json")), root)
    faults.reach("curate.merged")
    Path(receipt).touch()


def _write_locally(vault: LocalVault, mutation: Mutation) -> None:
    if item := vault.get(mutation.knowledge_id):
        kept = f"{item.content}\n" if mutation.operation == "amend" else ""
        vault.replace(item, item._replace(content=kept + mutation.payload))
    else:
        vault.create(mutation.title, mutation.payload, "", "", "")
