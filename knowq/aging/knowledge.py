"""What a project knows: a searcher whose results have their status among the other records."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

from knowq.aging.lineage import Lineage
from knowq.aging.records import Records
from knowq.documents import Status
from knowq.documents.rules import read_rules, rule_files_above
from knowq.search.collections import (
    Collection,
    index_folder,
    record_collections,
)
from knowq.search.documents import BINDING_ROLES, EVERYTHING, Document, Filter
from knowq.search.results import Found
from knowq.search.searcher import Searcher
from knowq.search.snippets import opening
from knowq.system.errors import KnowqError
from knowq.vaults.library import NoSuchItem, Shown

if TYPE_CHECKING:
    from knowq.aging.ages import Ages
    from knowq.aging.conflicts import Conflicts
    from knowq.aging.places import Places
    from knowq.history.search import History

_MOST_SIMILAR, _MOST_RIVALS, _MOST_GIVEN = 3, 2, 6


class Knowledge(Searcher):
    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if "places" in self.__dict__:
            self.places.log.close()
        if "history" in self.__dict__:
            self.history.close()

    @cached_property
    def history(self) -> "History":
        from knowq.history.search import History

        return History(self)

    @cached_property
    def absent(self) -> list[str]:
        """The vaults and notes whose files this checkout lacks, and why."""
        return self.absences(self._with_records())

    @property
    def is_partial(self) -> bool:
        """Whether there are records, or commits that it asked for, which it has not read."""
        is_cut = "places" in self.__dict__ and self.places.log.was_cut_short
        return bool(self.unread or self.absent or is_cut or not self.is_caught_up)

    @cached_property
    def records(self) -> Records:
        """Every vault's and the notes, since any of them may supersede a record of another."""
        indexes, unread = {}, []
        for each in self._with_records():
            try:
                indexes[each] = self._index(each)
            except KnowqError as error:
                unread.append(f"{each.vault.name} was left out. {error}")
        return Records(self.library, indexes, unread, lambda: self.places)

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.records)

    @cached_property
    def places(self) -> "Places":
        from knowq.aging.places import Places
        from knowq.git.history import Log

        project = self.library.project
        return Places(Log(project.root, index_folder(project), self._deadline))

    @cached_property
    def ages(self) -> "Ages":
        from knowq.aging.ages import Ages

        return Ages(self.library.project, self.records, self.places)

    @cached_property
    def conflicts(self) -> "Conflicts":
        from knowq.aging.conflicts import Conflicts

        def files_of(found: Found) -> dict[str, str]:
            return {each.names[0]: each.path for each in self.ages.places(found)}

        return Conflicts(self.records, self.lineage, files_of)

    def with_standing(self, found: Found) -> Found:
        """With all that is known of whether it holds. `standing_of` puts that in words."""
        if found.kind not in ("item", "note"):
            return found
        found = self.lineage.applied(found)
        found = found._replace(contested_by=tuple(e.id for e in self.conflicts.rivals(found)))
        if not (found.document.files and self.ages.places(found)):
            return found
        return found._replace(
            stale=found.document.status == "current" and self.ages.is_stale(found),
            commits_since=self.ages.commits_since(found) if self.places.log.head else None,
        )

    def rivals(self, found: Found) -> list[Found]:
        return self.conflicts.rivals(found)

    def with_rivals(self, records: Iterable[Found]) -> Iterator[list[Found]]:
        """As many as an agent is given at once, each in a group with what contests it."""
        seen: set[str] = set()
        for first in (each for each in records if each.id not in seen):
            rivals = self.rivals(first)[:_MOST_RIVALS]
            sides = [first, *(each._replace(snippet=opening(each.document)) for each in rivals)]
            new = [each for each in sides if each.id not in seen]
            seen.update(each.id for each in new)
            if len(seen) > _MOST_GIVEN:
                return
            yield [*map(self.with_standing, new)]

    @property
    def unread(self) -> list[str]:
        """The vaults that `records` lacks, and why."""
        return self.records.unread

    def warnings(self, *, of_all: bool = False) -> dict[str, Any]:
        """The fields of `Warned`: on the vaults that were searched, or on all."""
        others = [*self.unread, *self.absent] if of_all else []
        missing = list(dict.fromkeys([*self.library.warnings, *others]))
        return {"warnings": [*missing, *self.remarks], "lacks_a_vault": bool(missing)}

    def search(
        self,
        query: str,
        limit: int,
        within: Sequence[Collection],
        *,
        only: Filter = EVERYTHING,
        exact: bool = False,
    ) -> list[Found]:
        best = super().search(query, limit, within, only=self._resolved(only), exact=exact)
        return self._with_successors(best, limit)

    def about_file(self, within: Sequence[Collection], only: Filter, limit: int) -> list[Found]:
        """What names a file: first what holds, with the constraints in front."""
        found = in_order(self.newest(within, only, None))
        found.sort(key=lambda each: each.document.status != "current")
        best = [each._replace(snippet=opening(each.document)) for each in found[:limit]]
        return self._with_successors(best, limit)

    def newest(self, within: Sequence[Collection], only: Filter, limit: int | None) -> list[Found]:
        found = super().newest(within, self._resolved(only), limit)
        return [self.lineage.applied(each) for each in found]

    def with_id(self, given: str) -> Found | None:
        """An item's file names it too."""
        if (found := super().with_id(given)) or "/" not in given:
            return found
        return next((e for e in self.records.having("path", [given]) if e.kind == "item"), None)

    def record(self, given: str) -> Found:
        """Any record by its id or the start of it, with its status. A server is asked last."""
        if (found := self.with_id(given)) is None or found.kind == "rule":
            from knowq.aging.foreign import refuse_foreign

            refuse_foreign(self.library.project, given)
            shown = self.shown(given)
            found = Found(Document.of(shown.item), "item", shown.vault.name)
        return self.lineage.applied(found)

    def shown(self, given: str, *, versions: bool = False) -> Shown:
        """From any vault. People call a document by its number or its file's name alone."""
        try:
            return self.library.show(given, versions=versions)
        except NoSuchItem as error:
            for meant in filter(None, self.records.named([(given, Document("", "", ""))])):
                error.cause += f" Did you mean {meant.id}?"
            raise

    def similar(self, title: str, text: str, own_id: str | None) -> list[Found]:
        """A few that nothing has superseded."""
        found = super().similar(title, text, own_id)
        standing = (each for each in found if not self.lineage.applied(each).superseded_by)
        return list(islice(standing, _MOST_SIMILAR))

    def _with_records(self) -> list[Collection]:
        return record_collections(self.library.table)

    def _resolved(self, only: Filter) -> Filter:
        if only.file is not None:
            only = only._replace(ids=self._ids_on(only.file))
        if only.status is not None:
            ids = self._ids_with(only.status)
            only = only._replace(ids=(*(ids if only.ids is None else ids.intersection(only.ids)),))
        return only

    def _ids_with(self, status: str) -> set[str]:
        if status == "contested":
            return {each.id for pair in self.conflicts.pairs() for each in pair}
        if status == "stale":
            naming = self.lineage.current(self.records.labelled("file"))
            return {each.id for each in naming if self.ages.is_stale(each)}
        every = map(self.lineage.applied, self.records.having("status", get_args(Status)))
        return {each.id for each in every if each.document.status == status}

    def _ids_on(self, file: str) -> tuple[str, ...]:
        root = self.library.project.root
        rules = read_rules(root, rule_files_above(root, [f"{file}/"]))
        ids = [each.path for each in rules if each.concerns(file) or each.concerns(f"{file}/")]
        return *(each.id for each in _on_path(self, file)), *ids

    def _with_successors(self, best: list[Found], limit: int) -> list[Found]:
        if not best or best[0].kind == "source":
            return best
        self.remarks += self.lineage.problems(best)
        return list(islice(self.lineage.with_successors(best), limit))


class SharedKnowledge(Knowledge):
    """For what others will read: its `records`, and so their lineage, have nothing private."""

    def _with_records(self) -> list[Collection]:
        project = self.library.project
        return [each for each in super()._with_records() if not each.is_private(project)]


def holding_on(knowledge: Knowledge, path: str) -> list[Found]:
    """What holds for this file today, constraints first. `path` counts from the project's root."""
    found = in_order(knowledge.lineage.current(_on_file(knowledge, path)))
    return [each._replace(snippet=opening(each.document)) for each in found]


def _on_file(knowledge: Knowledge, path: str) -> list[Found]:
    """Whatever names this file or a folder above it, by today's name or by an earlier one."""
    from knowq.git.changes import with_folders

    if not knowledge.records.has_label("file"):
        return []
    names, earlier = set(with_folders(path)), knowledge.places.log.former_names(path)
    found = knowledge.records.labelled("file", earlier)
    if earlier == names and not (found and knowledge.places.log.renames_of(path)):
        return found
    return [
        each
        for each in found
        if any(
            place.path in names or (path in place.names and not knowledge.places.tree.has(path))
            for place in knowledge.ages.places(each)
        )
    ]


def _on_path(knowledge: Knowledge, path: str) -> list[Found]:
    """For a folder, also whatever names something in it."""
    if not (knowledge.library.project.root / path).is_dir():
        return _on_file(knowledge, path)
    below = [
        each
        for each in knowledge.records.labelled("file")
        if any(place.path.startswith(f"{path}/") for place in knowledge.ages.places(each))
    ]
    return [*_on_file(knowledge, path), *below]


def in_order(records: Iterable[Found]) -> list[Found]:
    """Constraints, then decisions, then the rest. Within each the sure, and then the new, lead."""
    roles = {role: place for place, role in enumerate(BINDING_ROLES)}

    def rank(found: Found) -> tuple[int, bool]:
        claims = found.document.claims
        return roles.get(claims.role, len(roles)), claims.is_guess

    def age(found: Found) -> tuple[str, str]:
        # Of items with one date or none, a later name is likely the newer: ADRs are numbered.
        return found.document.updated, (found.document.path or "") if found.kind == "item" else ""

    newest_first = sorted(records, key=age)[::-1]
    return sorted(newest_first, key=rank)
