"""Records at a glance, for the page: by their date, and by the folders that they are about."""

from collections import Counter
from collections.abc import Iterable

from knowq.aging.knowledge import Knowledge
from knowq.aging.links import JointKnowledge
from knowq.aging.lookup import kind_named, passing, why
from knowq.aging.messages import Folder, FoundItem, SearchResult, WhyResult
from knowq.git.changes import with_folders
from knowq.search.documents import Filter
from knowq.search.results import Found
from knowq.search.snippets import day_of, opening


def timeline(knowledge: JointKnowledge, limit: int, kind: str | None, only: Filter) -> SearchResult:
    """Rules have no date of their own, so they come only if they are asked for."""
    sort = kind_named(kind)
    within = [each for each in knowledge.select(None, sort) if sort or each.kind != "rule"]
    found = by_date(knowledge.newest(within, only, 2 * limit))[:limit]  # Some are no news.
    if sort == "commit" and knowledge.has_own:
        found = knowledge.history.newest(only, limit)
    return SearchResult(
        items=[
            FoundItem.of(e, snippet=opening(e.document)) for e in passing(knowledge, found, only)
        ],
        categories=sorted(knowledge.records.values_of("category")),
        **knowledge.warnings(),
    )


def by_date(records: Iterable[Found]) -> list[Found]:
    """The newest first. A verification is no news of its own."""
    news = (each for each in records if not each.document.claims.verifies)
    return sorted(news, key=lambda e: (day_of(e.document), e.document.updated, e.id), reverse=True)


def folder(knowledge: Knowledge, path: str, limit: int) -> Folder:
    """An empty `path` is the root, on which nothing is recorded."""
    root, nothing = knowledge.library.project.root, WhyResult(path="", records=[], commits=[])
    found = why(knowledge, root, path, limit) if path else nothing
    prefix, counts = f"{found.path}/" * bool(path), Counter[str]()
    names = knowledge.places.tree.entries(found.path)
    for record in knowledge.lineage.current(knowledge.records.labelled("file")) if names else ():
        places = knowledge.ages.places(record)
        counts.update({name for place in places for name in with_folders(place.path)})
    entries = {name: counts[prefix + name.rstrip("/")] for name in names}
    order = sorted(names, key=lambda name: (not entries[name], name[-1] != "/", name.casefold()))
    return Folder(**dict(found), entries={name: entries[name] for name in order})
