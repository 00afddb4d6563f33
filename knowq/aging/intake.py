"""What a new record names: whole ids for those that it supersedes or changes, and its files."""

import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from knowq.project.root import Project
from knowq.search.collections import NOTES
from knowq.search.documents import Document
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.vaults.base import UUID

if TYPE_CHECKING:
    from knowq.aging.knowledge import Knowledge

_GLANCE_SECONDS = 0.3
_TITLE_CHARACTERS = 300
_SHORT_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]{0,27}")


class Older(NamedTuple):
    names: dict[str, str]
    """What the successor calls each one, by its id."""
    successors: dict[str, tuple[str, ...]]
    """What stood in each one's place before."""
    files: Sequence[str] = ()
    """A successor takes these, and the category, unless it is given its own."""
    category: str | None = None

    def warnings(self, own_id: str | None) -> list[str]:
        return [
            f"{each} was already superseded by {' and '.join(newer)}, which stays current too. "
            "If it no longer holds, supersede it as well."
            for each, newer in self.successors.items()
            if newer and own_id not in newer and not set(newer) <= self.names.keys()
        ]


def older_records(project: Project, given: Sequence[str], target: str | None = None) -> Older:
    """For a successor in the vault `target`, or for a note.

    Raises for an id that names no record: a slip must not leave the old one standing.
    """
    if not given:
        return Older({}, {})
    with _knowledge(project) as knowledge:
        older = sorted((_record(knowledge, each.strip()) for each in given), key=lambda e: e.id)
        places = (place for each in older for place in knowledge.ages.places(each))
        files = {each.shown for each in places if not (each.removal and each.state == "gone")}
        vault = "" if target else NOTES.vault.name
        with suppress(KnowqError):  # The flush explains a vault that does not exist.
            vault = vault or knowledge.library.resolve(target or "").name
        names = {each.id: knowledge.records.name_in(vault, each) for each in older}
    successors = {each.id: each.superseded_by for each in older}
    categories = (e.document.category or e.document.claims.role.capitalize() for e in older)
    return Older(names, successors, sorted(files), next(filter(None, categories), None))


def renamed_for(project: Project, vault: str, names: Sequence[str]) -> tuple[str, ...]:
    """What a successor calls these records once it goes to `vault` instead."""
    if not names:
        return ()
    with _knowledge(project) as knowledge:
        records = knowledge.records
        renamed = {e.id.lower(): records.name_in(vault, e) for e in records.having("id", names)}
    return tuple(renamed.get(name.lower(), name) for name in names)


def item_to_change(project: Project, given: str) -> str:
    """The brief shortens ids. One that fits no record is passed on, and explained later."""
    if _SHORT_ID.fullmatch(given.strip()):
        with suppress(KnowqError, OSError), _knowledge(project) as knowledge:
            if found := knowledge.with_id(given.strip()):
                return found.id
    return given


def still_superseded(project: Project, item_id: str) -> list[str]:
    """A word for someone who saves a superseded item again, and takes it for current."""
    with suppress(KnowqError, OSError), _knowledge(project, _GLANCE_SECONDS) as knowledge:
        for found in knowledge.records.having("id", [item_id]):
            if newer := " and ".join(knowledge.lineage.applied(found).superseded_by):
                return [f"{newer} has superseded it. To go back, save it with --supersedes."]
    return []


def missing_files(root: Path, paths: Iterable[str]) -> list[str]:
    """A warning while a slip can be mended. It is no error: the file may be still to come."""
    if not (paths := list(paths)):
        return []
    from knowq.search.sources.claims import tidy

    missing = [
        path
        for path in tidy(paths)
        if path.startswith(("/", "../")) or not os.path.lexists(root / path)
    ]
    advice = "Name each file or folder in full, from the project's root."
    return [f"The project has no {' and no '.join(missing)}. {advice}"] if missing else []


def with_revival(
    project: Project, summary: str, written: Callable[[Iterable[str]], str], given: dict[str, str]
) -> dict[str, str]:
    """What a new note must supersede, as in `Older.names`. `written` gives its text for any names.

    A note that repeats a superseded one word for word takes the decision back. The names are part
    of its identity, so it is a new record, whereas old text that git brings back is a repeat.
    """
    from knowq.increments.entry import Entry
    from knowq.search.sources.notes import Notes

    def id_with(names: Iterable[str]) -> str:
        return Entry.of(written(names), 0, has_head=True).id

    summary = " ".join(summary.split())
    # A vault file or an index that cannot be read must not keep a note from being taken.
    with suppress(KnowqError, OSError):
        if not Notes(project).may_hold(summary):
            return given
        with _knowledge(project) as knowledge:
            records, lineage = knowledge.records, knowledge.lineage
            namesakes = records.having("title", [summary[:_TITLE_CHARACTERS]])
            same = [e for e in namesakes if e.id == id_with(e.document.claims.supersedes)]
            for each in lineage.current(same):
                names = each.document.claims.supersedes
                meant = records.named((name, each.document) for name in names)
                named = {e.id if e else name: name for e, name in zip(meant, names, strict=True)}
                if given.keys() <= named.keys():
                    return named  # It stands already, so this is only a repeat.
            outdated = (each for each in same if not lineage.is_current(each))
            successors = (newer for each in outdated for newer in lineage.latest(each) or [each])
            return given | {e.id: records.name_in(NOTES.vault.name, e) for e in successors}
    return given


def _record(knowledge: "Knowledge", given: str) -> Found:
    """A server that is down must not cost the caller their text."""
    from knowq.vaults.library import NoSuchItem

    try:
        return knowledge.record(given)
    except KnowqError as error:
        if UUID.fullmatch(given) and not isinstance(error, NoSuchItem):
            return Found(Document(given.lower(), "", ""), "item", "")
        raise KnowqError(f"Nothing was saved. {error.cause}", error.fix) from None


def _knowledge(project: Project, patience: float = math.inf) -> "Knowledge":
    from knowq.aging.knowledge import Knowledge
    from knowq.vaults.library import Library

    return Knowledge(Library(project), patience=patience)
