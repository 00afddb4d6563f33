"""The tool hook: what the team knows about a file that the agent has just read or edited."""

from collections.abc import Iterator
from pathlib import Path

from knowq.project.root import Project
from producers.hooks.conversation import Conversation
from producers.hooks.file_cache import FileCache
from producers.hooks.payload import Payload
from producers.hooks.tool_files import files_of, is_shell

_MOST_RECORDS = 6


def answer(project: Project, payload: Payload) -> str | None:
    paths: dict[Project, list[str]] = {}
    for file in _files(project, payload):
        # In a monorepo, or a worktree inside its checkout, a file may have a nearer project.
        nearest = Project.find(file.parent)
        owner = nearest if nearest.root.is_relative_to(project.root) else project
        if owner.has_own_files:
            paths.setdefault(owner, []).append(file.relative_to(owner.root).as_posix())
    contexts = (_news(owner, each, payload) for owner, each in paths.items())
    return "\n".join(filter(None, contexts))


def _files(project: Project, payload: Payload) -> Iterator[Path]:
    """Only the project's own: what some other folder claims is not this team's knowledge."""
    for written in files_of(payload.tool, payload.arguments):
        path = next(iter(payload.folders), project.root) / written
        path = path.parent.resolve() / path.name
        is_file = path.name != ".." and (not is_shell(payload.tool) or path.is_file())
        if is_file and project.root in path.parents:
            yield path


def _news(project: Project, paths: list[str], payload: Payload) -> str | None:
    conversation, cache = Conversation(payload.conversation, project), FileCache.load(project)
    known = {path: cache.ids_on(path) if cache else None for path in paths}
    given = conversation.given() if any(ids != [] for ids in known.values()) else set()

    def is_new(record_id: str, path: str) -> bool:
        return record_id not in given and _counted(record_id, path) not in given

    if all(
        ids is not None and not any(is_new(each, path) for each in ids)
        for path, ids in known.items()
    ):
        return None

    from knowq.agents.context import context_on_files
    from producers.hooks.file_records import records_on

    new = {
        each.id: (path, each)
        for path, records in records_on(project, paths, cache).items()
        for each in records
        if is_new(each.id, path)
    }
    shown, rest = list(new)[:_MOST_RECORDS], list(new)[_MOST_RECORDS:]
    claimed = conversation.claim([*shown, *(_counted(each, new[each][0]) for each in rest)])
    return context_on_files([new[each] for each in shown if each in claimed], more=len(rest))


def _counted(record_id: str, path: str) -> str:
    """The key of a record that did not fit. It may still answer a question, or come elsewhere."""
    return f"{record_id} on {path}"
