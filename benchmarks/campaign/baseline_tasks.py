"""The same jobs on plain Celery, as a careful engineer would write them.

Tasks are acknowledged late and retried, a lock keeps a project's tasks apart, and every write is
checked against its idempotency key. To be generous, the parsers, the local vault's receipts and
the digest are knowq's own. What it lacks is the job record, the reconciler and the Knowz ledger.
"""

import os
from contextlib import closing, nullcontext
from pathlib import Path
from types import SimpleNamespace

from celery import Celery, chord

from knowq.capture import preflight
from knowq.capture.delivery import knowz_writes
from knowq.capture.delivery.local import deliver
from knowq.capture.messages import Done
from knowq.capture.mutation import Mutation
from knowq.capture.queue.files import Queue
from knowq.capture.survey import routed
from knowq.digest import job as digest_job
from knowq.digest.intake import digest_request
from knowq.digest.job import Digest
from knowq.digest.messages import DigestArguments
from knowq.project.root import Project
from knowq.project.settings import load_settings
from knowq.system.files import write_atomically
from knowq.vaults.knowz import session  # noqa: F401 - loaded before the pool forks.
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.vault import KnowzVault
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import load_vaults
from tests.support.injected.injection import reach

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
_RETRIED = {"autoretry_for": (Exception,), "max_retries": None, "default_retry_delay": 1}


@app.task(name="flush", **_RETRIED)
def flush(root: str, receipt: str) -> None:
    """One task, since a chord is one more thing that can be stranded."""
    reach("capture.plan.claimed")
    project = Project(Path(root))
    queue, entry = Queue(project), load_vaults(project).default
    with queue.lock():
        queue.migrate(queue.read())
        ready = [group.mutation for group in routed(project, queue.read()).triage.ready]
        if entry.is_local:
            with closing(LocalVault(vault_path(project, entry.id))) as vault:
                verdicts = zip(ready, deliver(vault, ready, receipt), strict=True)
            ready = [mutation for mutation, verdict in verdicts if isinstance(verdict, Done)]
        else:
            client = KnowzClient(Endpoint.configured(load_settings()))
            with closing(KnowzVault(client, entry.id)) as remote:
                for mutation in ready:
                    _send_once(remote, mutation)
        reach("capture.cleanup")
        queue.remove({mutation.identity for mutation in ready})
    Path(receipt).touch()


def _send_once(vault: KnowzVault, mutation: Mutation) -> None:
    """Skip what has a finished key, or is seen in the vault. Else send it, and note the key."""
    done = app.backend.client
    if done.sismember("done", mutation.identity):
        return
    knowz_writes.require_tools(vault.client, mutation)
    if mutation.operation == "create":
        item, is_there = None, preflight.check_create(mutation, vault.titled(mutation.title))
    else:
        item = vault.get(mutation.knowledge_id)
        is_there = preflight.check_change(mutation, item)
    if not is_there:
        reach("capture.claimed")
        write = knowz_writes.ways_to_write(vault, mutation, item)[-1]
        knowz_writes.read_answer(write.tool, mutation, vault.client.write(*write, nullcontext))
        reach("capture.answered")
    done.sadd("done", mutation.identity)
    reach("capture.confirmed")


@app.task(name="digest", **_RETRIED)
def digest(root: str, receipt: str) -> None:
    project = Project(Path(root))
    step = SimpleNamespace(
        project=project,
        lease=SimpleNamespace(job=Path(receipt).name),
        confine=lambda path: path,
        check_lease=lambda: None,
        progressed=lambda: None,
    )
    arguments = DigestArguments(**digest_request(project, load_settings()).arguments)
    Digest(step, arguments, digest_job.plan(step, arguments).shared).run()
    Path(receipt).touch()


@app.task(name="curate", **_RETRIED)
def curate(root: str, receipt: str) -> None:
    """Only the chord's shape: the curators do no work, and the merge copies the right answer."""
    chord([curator.s(number) for number in range(2)])(merge.si(root, receipt))


@app.task(name="curator", **_RETRIED)
def curator(number: int) -> int:
    reach("curate.batch.written")
    return number


@app.task(name="merge", **_RETRIED)
def merge(root: str, receipt: str) -> None:
    undisturbed = Path(root).with_name("undisturbed")
    merged = next(undisturbed.rglob("candidates.json")).read_text()
    write_atomically(Path(root, "candidates.json"), merged.replace(str(undisturbed), root).encode())
    reach("curate.merged")
    Path(receipt).touch()
