"""The commit that first held a record."""

import math
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from knowq.git.history import Event, Log
from knowq.git.repository import GitError, Repository
from knowq.project.root import Project
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB, decode, to_lf

_LARGEST_VERSION = 10 * MB
_BUFFER = "buffer.md"


class Origins:
    def __init__(self, project: Project, log: Log) -> None:
        self._project = project
        self._log = log

    def of(self, found: Found) -> Event | None:
        """None until it is committed."""
        if found.kind == "note":
            return self._notes.get(found.id)
        return self._adding(found.document.path) if found.document.path else None

    def _adding(self, path: str) -> Event | None:
        """The commit that added the file, under whichever name."""
        before = math.inf
        path = next((each.old for each in self._log.pending if each.path == path), path)
        while events := [each for each in self._log.at(path) if each.position < before]:
            made = next((e for e in reversed(events) if e.change.status in "AR"), events[0])
            if made.change.status != "R":
                return made
            path, before = made.change.old, made.position
        return None

    @cached_property
    def _notes(self) -> dict[str, Event]:
        """A note may be committed in the buffer first, and Lore moves increments about."""
        events = self._log.below(self._project.context_dir.name)
        written = [e for e in events if e.change.status != "D" and e.change.path.endswith(".md")]
        ids = self._ids({each.change.blob: each.change.path for each in written})
        first: dict[str, Event] = {}
        for event in reversed(written):
            first.update(dict.fromkeys(ids.get(event.change.blob, "").split(), event))
        return first

    def _ids(self, paths: dict[str, str]) -> dict[str, str]:
        """The notes in each version of a file, by its blob."""
        cache = self._log.cache
        known = {blob: ids for blob in paths if (ids := cache.fact(f"notes {blob}")) is not None}
        if unread := paths.keys() - known:
            new = {}
            with suppress(GitError):
                repository = Repository.holding(self._project.root)
                blobs = repository.look_up(sorted(unread)).values()
                for blob, data in repository.read(b for b in blobs if b.size < _LARGEST_VERSION):
                    if self._log.is_late:
                        break
                    new[blob] = " ".join(_ids_in(paths[blob], data))
            cache.keep((f"notes {blob}", ids) for blob, ids in new.items())
            known |= new
        return known


def _ids_in(path: str, data: bytes) -> list[str]:
    from knowq.increments.buffer import parse
    from knowq.search.sources.entries import ids_in

    try:
        text = to_lf(decode(data, Path(path)).text)
    except KnowqError:
        return []
    return [e.id for e in parse(text).entries] if Path(path).name == _BUFFER else list(ids_in(text))
