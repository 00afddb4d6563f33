"""Queue curated sources for a vault, each at most once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from knowq.aging.knowledge import Knowledge
from knowq.capture.delivery.base import delivery_for
from knowq.capture.intake import append_blocks, as_new, checked_block
from knowq.capture.messages import Applied
from knowq.capture.mutation import Mutation, short_hash
from knowq.curate.review.keeping import KeptSource, address_in
from knowq.curate.review.project import Review, review
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.research.discovery import research_projects
from knowq.research.layout import ResearchProject
from knowq.search.collections import Collection, is_indexed
from knowq.search.documents import Filter
from knowq.search.results import Found
from knowq.system import clock
from knowq.system.errors import KnowqError, UsageError
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry

_CATEGORY = "Source"


def reviews_to_keep_from(project: Project, meant: Callable[[], ResearchProject]) -> list[Review]:
    """An address says well enough which of several research projects is meant."""
    try:
        return [review(meant())]
    except UsageError:
        every = map(ResearchProject, research_projects(project.root))
        if curated := [review(each) for each in every if each.candidates.exists()]:
            return curated
        raise


def queue_sources(
    project: Project, settings: Settings, sources: Sequence[KeptSource], target: str
) -> list[Applied]:
    """Returns those that the vault has already, whatever passage they were kept with."""
    vault, kept = _kept_in(project, target)
    by_address = {address_in(each.document.text): each for each in kept}
    titles = {each.title.casefold() for each in kept}
    already, blocks = [], []
    for source in sources:
        title = source.distinct_title if source.title.casefold() in titles else source.title
        key = f"knowq:keep:{short_hash(target.casefold(), source.body)}"
        if item := by_address.get(address_in(source.body)):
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
            stamp=clock.timestamp(clock.now()),
        )
        if vault and vault.is_local:
            mutation = _under_unused_key(mutation, project, settings, vault)
        blocks.append(checked_block(as_new(project, mutation), allow_secret=False))
    if blocks:
        append_blocks(project, "".join(blocks))
    return already


def _kept_in(project: Project, target: str) -> tuple[VaultEntry | None, list[Found]]:
    """A server is not asked: its flush looks for the item. It also explains a wrong vault."""
    with suppress(KnowqError, OSError), Knowledge(Library(project), may_load_model=False) as recall:
        if is_indexed(vault := recall.library.resolve(target)):
            return vault, recall.newest([Collection("item", vault)], Filter(_CATEGORY), None)
    return None, []


def _under_unused_key(
    mutation: Mutation, project: Project, settings: Settings, vault: VaultEntry
) -> Mutation:
    """A local vault never saves twice under one key, even if the item was forgotten since."""
    delivery = delivery_for(project, settings, vault.id or "")
    while delivery.receipts([mutation], None)[0]:
        mutation = replace(mutation, key=f"knowq:keep:{short_hash(mutation.key)}")
    return mutation
