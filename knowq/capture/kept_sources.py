"""Queue curated sources for a vault, each at most once."""

from collections.abc import Sequence
from contextlib import suppress

from knowq.aging.knowledge import Knowledge
from knowq.capture.intake import append_blocks, checked_block, default_target, flush_request
from knowq.capture.messages import Applied, FlushResult
from knowq.capture.mutation import KEEP_PREFIX, Mutation
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.research.candidates import KeptSource, address_in
from knowq.search.collections import Collection
from knowq.search.documents import Filter
from knowq.search.results import Found
from knowq.system import clock
from knowq.system.errors import KnowqError, adding_to_errors
from knowq.vaults.base import short_hash
from knowq.vaults.library import Library

_CATEGORY = "Source"


def keep_sources(
    project: Project, sources: Sequence[KeptSource], vault: str | None, runner: JobRunner
) -> FlushResult:
    target = vault or default_target(project)
    already = _queue(project, sources, target)
    with adding_to_errors(f"They are queued in {project.queue_file}; `knowq flush` goes on."):
        result = runner.run(flush_request(project, target), FlushResult)
    if not result.ended:
        return result
    applied, reconciled = [*result.applied, *already], result.reconciled + len(already)
    return result.model_copy(update={"applied": applied, "reconciled": reconciled})


def _queue(project: Project, sources: Sequence[KeptSource], target: str) -> list[Applied]:
    """Returns those that the vault has already, whatever passage they were kept with."""
    kept = _kept_in(project, target)
    by_address = {address_in(each.document.text): each for each in kept}
    titles = {each.title.casefold() for each in kept}
    already, blocks = [], []
    for source in sources:
        title = source.distinct_title if source.title.casefold() in titles else source.title
        key = KEEP_PREFIX + short_hash(target.casefold(), source.body)
        if item := by_address.get(address_in(source.body)) or by_address.get(source.url):
            already.append(Applied(key=key, effect="reconciled", id=item.id, vault=item.vault))
            continue
        titles.add(title.casefold())
        mutation = Mutation(
            key,
            "create",
            target,
            title,
            source.body,
            category=_CATEGORY,
            source="knowq-keep",
            stamp=clock.block_stamp(),
        )
        blocks.append(checked_block(mutation, allow_secret=False))
    if blocks:
        append_blocks(project, "".join(blocks))
    return already


def _kept_in(project: Project, target: str) -> list[Found]:
    """A server is not asked: its flush looks for the item. It also explains a wrong vault."""
    with suppress(KnowqError, OSError), Knowledge(Library(project), may_load_model=False) as recall:
        if not (vault := recall.library.resolve(target)).is_remote:
            return recall.newest([Collection("item", vault)], Filter(_CATEGORY), None)
    return []
