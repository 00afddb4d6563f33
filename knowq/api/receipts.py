"""Tell whoever queued a block what became of it, even if another flush got there first."""

from knowq.capture.delivery.base import delivery_for
from knowq.capture.messages import Applied, Done, SaveResult
from knowq.capture.mutation import Mutation
from knowq.capture.preflight import check_receipts
from knowq.client.jobs import JobClient
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.vaults.library import Library


def with_own_outcome(mutation: Mutation, result: SaveResult, client: JobClient) -> SaveResult:
    """`result`, which does not mention `mutation`, with what its receipt says added."""
    try:
        library = Library(Project(client.project_root), client.settings)
        vault = library.resolve(mutation.target)
        delivery = delivery_for(library.project, client.settings, vault.id or "")
        with client.reaching_redis():
            [receipts] = delivery.receipts([mutation], None, client.store)
    except KnowqError:
        return result  # The flush itself went well; this was only to say more about it.
    known = check_receipts(mutation, receipts, result.job_id)
    if not isinstance(known, Done):
        return result
    own = Applied(key=mutation.key, effect=known.effect, id=known.item_id, vault=vault.name)
    reconciled = result.reconciled + (known.effect == "reconciled")
    return result.model_copy(update={"applied": [*result.applied, own], "reconciled": reconciled})
