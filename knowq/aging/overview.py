"""Records at a glance: by their date, and by the folders that they are about."""

from collections import defaultdict
from collections.abc import Iterable

from knowq.aging.knowledge import Knowledge
from knowq.aging.messages import Folder, FolderEntry, FoundItem
from knowq.git.changes import with_folders
from knowq.search.documents import Filter
from knowq.search.results import Found
from knowq.search.snippets import day_of, opening
from knowq.system.errors import UsageError

_MOST_ENTRIES = 500


def by_date(records: Iterable[Found]) -> list[Found]:
    """The newest first. A verification is no news of its own."""
    news = (each for each in records if not each.document.claims.verifies)
    return sorted(news, key=lambda e: (day_of(e.document), e.document.updated, e.id), reverse=True)


def summary(found: Found) -> FoundItem:
    return FoundItem.of(found, snippet=opening(found.document))


def folder(knowledge: Knowledge, path: str, limit: int) -> Folder:
    """`path` is empty for the root. Each entry counts the current records on it or below it."""
    if "\0" in path or path.startswith("/") or ".." in path.split("/"):
        raise UsageError(f"{path!r} is no path in this project.")
    prefix, on = f"{path}/" * bool(path), defaultdict[str, set[str]](set)
    names = knowledge.places.tree.entries(path)
    naming = [*knowledge.lineage.current(knowledge.records.labelled("file"))] if names else []
    for record in naming:
        for place in knowledge.ages.places(record):
            for name in with_folders(place.path):
                on[name].add(record.id)
    entries = [
        FolderEntry(name=name, path=prefix + name, records=len(on[prefix + name.rstrip("/")]))
        for name in names
    ]
    entries.sort(key=lambda each: (not each.records, each.name[-1] != "/", each.name.casefold()))
    if path:
        records = knowledge.about_file(knowledge.records.collections, Filter(file=path), limit)
    else:
        records = by_date(naming)[:limit]
    return Folder(
        entries=entries[:_MOST_ENTRIES],
        more=max(len(entries) - _MOST_ENTRIES, 0),
        records=[summary(knowledge.with_standing(each)) for each in records],
        **knowledge.warnings(of_all=True),
    )
