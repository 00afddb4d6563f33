"""Turn what a caller gave as `supersedes`, or as an item to change, into whole ids."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    from knowq.search.reader import Recall

_GLANCE_SECONDS = 0.3
_SHORT_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]{0,27}")


class Older(NamedTuple):
    ids: list[str]
    successors: dict[str, tuple[str, ...]]
    """What stood in each one's place before."""

    def warnings(self, own_id: str | None) -> list[str]:
        return [
            f"{each} was already superseded by {' and '.join(newer)}, which stays current too. "
            "If it no longer holds, supersede it as well."
            for each, newer in self.successors.items()
            if newer and own_id not in newer and not set(newer) <= set(self.ids)
        ]


def older_records(project: Project, given: Sequence[str]) -> Older:
    """Raises for an id that names no record: a slip must not leave the old one standing."""
    if not given:
        return Older([], {})
    with _recall(project) as recall:
        successors = dict(_whole_id(recall, each.strip()) for each in given)
    return Older(sorted(successors), successors)


def item_to_change(project: Project, given: str) -> str:
    """The brief shortens ids. One that fits no item is queued as it is, and held with the cause."""
    if _SHORT_ID.fullmatch(given.strip()):
        with suppress(KnowqError, OSError), _recall(project) as recall:
            if (found := recall.with_id(given.strip())) and found.kind == "item":
                return found.id
    return given


def still_superseded(project: Project, item_id: str) -> list[str]:
    """A word for someone who saves a superseded item again, and takes it for current."""
    with suppress(KnowqError, OSError), _recall(project, _GLANCE_SECONDS) as recall:
        for found in recall.records.having("id", [item_id]):
            if newer := " and ".join(recall.lineage.applied(found).superseded_by):
                return [f"{newer} has superseded it. To go back, save it with --supersedes."]
    return []


def older_for_note(
    project: Project, summary: str, written: Callable[[Sequence[str]], str], given: Sequence[str]
) -> Older:
    from knowq.search.sources.notes import Notes

    older = older_records(project, given)
    # A vault file or an index that cannot be read must not keep a note from being taken.
    with suppress(KnowqError, OSError):
        if Notes(project).may_hold(" ".join(summary.split())):
            from knowq.aging.revival import to_supersede

            with _recall(project) as recall:
                return older._replace(ids=to_supersede(recall, written, older.ids))
    return older


def _whole_id(recall: "Recall", given: str) -> tuple[str, tuple[str, ...]]:
    """With its successors. A server that is down must not cost the caller their text."""
    from knowq.vaults.library import NoSuchItem
    from knowq.vaults.naming import UUID

    try:
        found = recall.record(given)
    except KnowqError as error:
        if UUID.fullmatch(given) and not isinstance(error, NoSuchItem):
            return given.lower(), ()
        raise KnowqError(f"Nothing was saved. {error.cause}", error.fix) from None
    return found.id, found.superseded_by


def _recall(project: Project, patience: float = math.inf) -> "Recall":
    from knowq.search.reader import Recall
    from knowq.vaults.library import Library

    return Recall(Library(project), patience=patience, skims=patience < math.inf)
