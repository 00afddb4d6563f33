"""Where the files that a record names are now."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from knowq.git.changes import Change
from knowq.git.history import Event, Log
from knowq.git.tree import Tree
from knowq.increments.mentions import looks_like_file
from knowq.search.documents import Document

State = Literal["present", "gone", "unknown"]

_NO_PATH = re.compile(r"^(?:/|~|\.\./|[A-Za-z]:/)|://|[*?]")


class Place(NamedTuple):
    names: tuple[str, ...]
    """As the record has it, and then after each rename."""
    state: State
    """`unknown` if git cannot tell, as for an ignored file."""
    removal: Event | None = None
    slash: str = ""
    """If the record closes a folder's name with one."""

    @property
    def path(self) -> str:
        return self.names[-1]

    @property
    def shown(self) -> str:
        return self.path + self.slash


class Places:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.tree = Tree(log.root)
        self._followed: dict[str, Place] = {}

    def of(self, document: Document, is_later: Callable[[Event], bool]) -> list[Place]:
        """`is_later` tells whether something happened after the record was written."""
        places = []
        for written in document.files:
            path = written.rstrip("/")
            was_renamed = self.log.renames_of(path)
            place = self._trace(path, is_later) if was_renamed else self.follow(path)
            if path not in document.claims.mentions or self._is_meant(place, is_later):
                places.append(place._replace(slash=written[len(path) :]))
        return places

    def follow(self, path: str) -> Place:
        """For a name of no known time: it stays if it is in use."""
        if path not in self._followed:
            self._followed[path] = self._trace(path, lambda _: False)
        return self._followed[path]

    def _trace(self, path: str, is_later: Callable[[Event], bool]) -> Place:
        """A name may be used again after a rename. The record stays with the file that it knew."""
        names, last = [path], -1
        while True:
            is_there = self.tree.has_file(path) or self.tree.has(path)
            renames = [each for each in self.log.renames_of(path) if each.position > last]
            later = [each for each in renames if len(names) > 1 or is_later(each)]
            if is_there:  # A folder that is still there has only lost some of its files.
                steps = [each for each in later if each.change.status == "R"]
            else:
                steps = [each for each in later if each.change.status == "R"] or renames[-1:]
                if steps and steps[0].change.status == "F":  # It may have lived on after that.
                    moved = steps[0].position
                    steps *= all(each.position <= moved for each in self.log.below(path))
            if not steps:
                break
            path, last = steps[0].change.path, steps[0].position
            names.append(path)
        if is_there:
            return Place(tuple(names), "present")
        return self._missing(tuple(names))

    def _missing(self, names: tuple[str, ...]) -> Place:
        path = names[-1]
        if events := self.log.at(path) or self.log.below(path):
            last = events[-1]
            is_committed = last.change.status in "DR"
            return Place(names, "gone", last if is_committed else self.log.uncommitted(last.change))
        if path in self.log.lost:
            return Place(names, "gone", self.log.uncommitted(Change("D", path)))
        # Lore's notes give bare names, and a shallow clone hides most renames.
        namesakes = self.tree.named(path.rpartition("/")[2])
        may_be_one = "/" not in path or (len(namesakes) == 1 and not self.log.is_whole)
        is_unknown = (namesakes and may_be_one) or _NO_PATH.search(path)
        return Place(names, "unknown" if is_unknown else "gone")

    def is_gone(self, place: Place) -> bool:
        return place.state == "gone" and bool(place.removal or not self.tree.is_unseen(place.path))

    def _is_meant(self, place: Place, is_later: Callable[[Event], bool]) -> bool:
        """A word of the text names a file only if the project had that file."""
        if place.state == "present":
            return self.tree.has(place.path)
        if place.removal:
            return is_later(place.removal)
        # Cut off from its past, a clone can go only by the looks of a name.
        is_likely = "/" in place.path and looks_like_file(place.path)
        return is_likely and self.log.is_shallow and self.tree.has(place.path.partition("/")[0])
