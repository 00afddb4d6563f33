"""What the team knows about the files that an agent has just read or edited.

Every read and edit asks. A cache of the files that records name nearly always says "nothing new",
so the index is imported only when it does not.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from knowq.agents.conversation import Conversation
from knowq.agents.file_cache import FileCache
from knowq.project.root import Project

if TYPE_CHECKING:
    from knowq.aging.knowledge import Knowledge
    from knowq.search.results import Found

_PATIENCE_SECONDS = 1.5


def by_project(project: Project, files: Iterable[Path]) -> dict[Project, list[str]]:
    """Only the project's own: what some other folder claims is not this team's knowledge."""
    paths: dict[Project, list[str]] = {}
    for written in files:
        file = (project.root / written).parent.resolve() / written.name
        if file.name == ".." or project.root not in file.parents:
            continue
        # In a monorepo, or a worktree inside its checkout, a file may have a nearer project.
        nearest = Project.find(file.parent)
        owner = nearest if nearest.root.is_relative_to(project.root) else project
        if owner.has_own_files:
            paths.setdefault(owner, []).append(file.relative_to(owner.root).as_posix())
    return paths


def news_on(project: Project, paths: list[str], conversation_id: str) -> str | None:
    """The records on these files that the conversation has not been given."""
    conversation, cache = Conversation(conversation_id, project), FileCache.load(project)
    known = {path: cache.ids_on(path) if cache else None for path in paths}
    given = conversation.given() if any(ids != [] for ids in known.values()) else set()

    def is_new(record_id: str, path: str) -> bool:
        return record_id not in given and _counted(record_id, path) not in given

    in_doubt = [
        path
        for path, ids in known.items()
        if ids is None or any(is_new(each, path) for each in ids)
    ]
    if not in_doubt:
        return None

    from knowq.agents import context
    from knowq.aging.knowledge import Knowledge
    from knowq.vaults.library import Library

    with Knowledge(Library(project), patience=_PATIENCE_SECONDS, may_load_model=False) as knowledge:
        on_paths = _records_on(knowledge, in_doubt, cache).items()
        new = {e.id: (path, e) for path, records in on_paths for e in records if is_new(e.id, path)}
        groups = knowledge.with_rivals(each for _, each in new.values())
        shown = {each.id: (new[sides[0].id][0], each) for sides in groups for each in sides}
    rest = [_counted(each, path) for each, (path, _) in new.items() if each not in shown]
    claimed = conversation.claim([*shown, *rest])
    return context.on_files([shown[each] for each in shown if each in claimed], more=len(rest))


def _counted(record_id: str, path: str) -> str:
    """The key of a record that did not fit. It may still answer a question, or come elsewhere."""
    return f"{record_id} on {path}"


def _records_on(
    knowledge: "Knowledge", paths: list[str], cache: FileCache | None
) -> dict[str, list["Found"]]:
    """Ask the index, and leave its answer in the cache."""
    from knowq.aging.knowledge import holding_on
    from knowq.search.collections import collections_of

    project = knowledge.library.project
    if cache is None:
        folders = (each.folder(project) for each in collections_of(knowledge.library.table))
        cache = FileCache.watching(project, [project.root / each for each in folders if each])
        cache.named.extend(_named(knowledge))
    found = {path: holding_on(knowledge, path) for path in paths}
    if knowledge.seconds_left > 0 and not knowledge.unread:  # Else it has not seen everything.
        cache.ids.update({path: [each.id for each in found[path]] for path in paths})
        cache.save(project)
    return found


def _named(knowledge: "Knowledge") -> set[str]:
    """The names that records give, and every name that git has given those since."""
    names: set[str] = set()
    new = knowledge.records.values_of("file")
    while new and knowledge.seconds_left > 0:
        names |= new
        renames = (each for name in new for each in knowledge.places.log.renames_of(name))
        new = {each.change.path for each in renames} - names
    return names
