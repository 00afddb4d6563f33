"""Ask recall for the records on some files, and leave its answer in the file cache."""

import time
from contextlib import suppress

from knowq.aging.files import holding_on
from knowq.aging.knowledge import Knowledge
from knowq.project.root import Project
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.vaults.library import Library
from producers.hooks.file_cache import FileCache

_PATIENCE_SECONDS = 1.5


def records_on(
    project: Project, paths: list[str], cache: FileCache | None
) -> dict[str, list[Found]]:
    deadline, is_new = time.monotonic() + _PATIENCE_SECONDS, cache is None
    cache = cache or _empty_cache(project)
    with Knowledge(Library(project), patience=_PATIENCE_SECONDS, may_load_model=False) as recall:
        found = {path: holding_on(recall, path) for path in paths}
        if is_new:
            cache.named.extend(_named(recall, deadline))
    if time.monotonic() < deadline and not recall.unread:  # Else it has not seen everything.
        cache.ids.update({path: [each.id for each in found[path]] for path in paths})
        cache.save(project)
    return found


def _empty_cache(project: Project) -> FileCache:
    folders = []
    for vault in Library(project).table.usable:
        if vault.storage == "folder":
            from knowq.vaults.folder.place import Folder

            with suppress(KnowqError):
                folders.append(Folder.of(project, vault.id or "").path)
    return FileCache.watching(project, folders)


def _named(recall: Knowledge, deadline: float) -> set[str]:
    """The names that records give, and every name that git has given those since."""
    names: set[str] = set()
    new = recall.records.values_of("file")
    while new and time.monotonic() < deadline:
        names |= new
        renames = (each for name in new for each in recall.places.log.renames_of(name))
        new = {each.change.path for each in renames} - names
    return names
