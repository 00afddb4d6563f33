"""Linked projects' shared records, ranked in one list with this project's own.

Each record gets its standing in its own project, among that one's records and files.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from knowq.aging.knowledge import Knowledge
from knowq.project.links import OWN, Link, links_of
from knowq.search.collections import Collection, shared_collections
from knowq.search.documents import Filter, Kind
from knowq.search.index import Index
from knowq.search.results import Found
from knowq.system.errors import KnowqError, UsageError, explained
from knowq.vaults.library import Library


class LinkedKnowledge(Knowledge):
    """Of a project that is seen from outside."""

    @classmethod
    def of(cls, link: Link, patience: float = float("inf")) -> "LinkedKnowledge":
        if not link.project.has_own_files:
            raise KnowqError(
                f"{link.project.root} has moved, or holds no knowq project any more.",
                f"Link it again where it is now, or run `knowq vaults unlink {link.name}`.",
            )
        return cls(Library(link.project), patience=patience)

    def _with_records(self) -> list[Collection]:
        return shared_collections(self.library.table)


class JointKnowledge(Knowledge):
    """What cannot be read of a linked project is a remark, and hides nothing else."""

    _project: str | None = None

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        for other in self.__dict__.get("linked", {}).values():
            other.__exit__()

    @cached_property
    def links(self) -> list[Link]:
        return links_of(self.library.project)

    def narrow(self, project: str | None, only: Filter) -> None:
        """To one project. A file is one of this project's, unless another is named."""
        if project not in (None, OWN, *(names := [each.name for each in self.links])):
            choices = ", ".join([f"{OWN} for this one", *names])
            raise UsageError(f"No linked project is called {project!r}.", f"Choose {choices}.")
        self._project = project or (None if only.file is None else OWN)

    @property
    def has_own(self) -> bool:
        """Whether this project's own records and commits are asked for."""
        return self._project in (None, OWN)

    @cached_property
    def linked(self) -> dict[str, LinkedKnowledge]:
        """Those that are asked for, and can be read."""
        found = {}
        for link in (each for each in self.links if self._project in (None, each.name)):
            try:
                other = LinkedKnowledge.of(link, self.seconds_left)
                found[link.name] = other
                problems = [*other.unread, *other.absent]
            except (KnowqError, OSError) as error:
                problems = [str(explained(error))]
            self.remarks += (f"In the linked project {link.name}: {each}" for each in problems)
        return found

    def of_links(self, kind: Kind | None = None) -> list[Collection]:
        return [
            each._replace(project=name)
            for name, other in self.linked.items()
            for each in other.records.collections
            if kind in (None, each.kind)
        ]

    def select(self, vault: str | None = None, kind: Kind | None = None) -> list[Collection]:
        """A `vault` is one of this project's."""
        linked = [] if vault else self.of_links(kind)
        if not self.has_own:
            return linked
        if self.links and not (vault or self.library.project.has_own_files):
            return [*self.rules * (kind in (None, "rule")), *linked]
        return [*super().select(vault, kind), *linked]

    def documents_searched(self) -> int:
        others = (each.documents_searched() for each in self.linked.values())
        return super().documents_searched() + sum(others)

    def newest(self, within: Sequence[Collection], only: Filter, limit: int | None) -> list[Found]:
        found = []
        for project, group in groupby(within, lambda each: each.project):
            theirs = [each._replace(project=None) for each in group]
            listed = Knowledge.newest(self._home(project), theirs, only, limit)
            found += [labelled(each, project) for each in listed]
        return sorted(found, key=lambda each: each.document.updated, reverse=True)[:limit]

    def with_standing(self, found: Found) -> Found:
        known = Knowledge.with_standing(self._home(found.project), _at_home(found))
        return labelled(known, found.project)

    def rivals(self, found: Found) -> list[Found]:
        rivals = Knowledge.rivals(self._home(found.project), _at_home(found))
        return [labelled(each, found.project) for each in rivals]

    def in_links(self, given: str) -> tuple[str, Found] | None:
        """By the id that a result shows, or the start of it."""
        named, _, rest = given.partition(":")
        for name in [named] if named in self.linked else self.linked:
            if found := self.linked[name].with_id(rest if name == named else given):
                return name, found
        return None

    def _home(self, project: str | None) -> Knowledge:
        return self.linked[project] if project else self

    def _index(self, collection: Collection) -> Index:
        return Knowledge._index(self._home(collection.project), collection._replace(project=None))

    def _resolved(self, only: Filter) -> Filter:
        own = super()._resolved(only)
        if own.ids is None:
            return own
        theirs = (id for each in self.linked.values() for id in each._resolved(only).ids or ())
        return own._replace(ids=(*own.ids * self.has_own, *theirs))

    def _with_successors(self, best: list[Found], limit: int) -> list[Found]:
        found: dict[tuple[str, str], Found] = {}
        for project, run in groupby(best, lambda each: each.project):
            for each in Knowledge._with_successors(self._home(project), [*run], limit):
                each = labelled(each, project)
                found.setdefault((each.id, each.document.text), each)
        return [*found.values()][:limit]


def qualified(project: str | None, id: str) -> str:
    """A document's id is its path, which two projects may have in common."""
    return f"{project}:{id}" if project and "/" in id else id


def labelled(found: Found, project: str | None) -> Found:
    if not project:
        return found
    return found._replace(
        project=project,
        document=found.document._replace(id=qualified(project, found.id)),
        superseded_by=tuple(qualified(project, each) for each in found.superseded_by),
        contested_by=tuple(qualified(project, each) for each in found.contested_by),
    )


def _at_home(found: Found) -> Found:
    if not found.project:
        return found
    document = found.document._replace(id=found.id.removeprefix(f"{found.project}:"))
    return found._replace(document=document, project=None, superseded_by=(), contested_by=())
