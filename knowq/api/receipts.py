"""Tell whoever queued a block what became of it, even if another flush got there first."""

from collections.abc import Sequence
from contextlib import closing

from knowq.capture.messages import Applied, Done, FlushResult
from knowq.capture.mutation import Mutation
from knowq.capture.preflight import recall
from knowq.client.jobs import JobClient
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.vaults.base import Receipt
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.ledger import Ledger
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry


def with_own_outcome(mutation: Mutation, result: FlushResult, client: JobClient) -> FlushResult:
    """A flush's result, completed if a racing flush had drained `mutation` first."""
    if result.mentions(mutation.key):
        return result
    try:
        library = Library(Project(client.project_root), client.settings)
        vault = library.resolve(mutation.target)
        known = recall(mutation, _receipts(mutation.key, vault, library, client), result.job_id)
    except KnowqError:
        return result  # The flush itself went well; this was only to say more about it.
    if not isinstance(known, Done):
        return result
    own = Applied(key=mutation.key, effect=known.effect, id=known.item_id, vault=vault.name)
    reconciled = result.reconciled + (known.effect == "reconciled")
    return result.model_copy(update={"applied": [*result.applied, own], "reconciled": reconciled})


def _receipts(
    key: str, vault: VaultEntry, library: Library, client: JobClient
) -> Sequence[Receipt]:
    if not vault.is_local:
        scope = Endpoint.configured(client.settings).scope(vault.id or "")
        with client.reaching_redis():
            return Ledger(client.store, scope).open(key).entry.receipts
    if (local := library.open_local(vault)) is None:
        return []
    with closing(local):
        return local.receipts(key)
