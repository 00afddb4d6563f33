"""Turn what a caller gave as `supersedes` into whole ids."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    from knowq.recall.reader import Recall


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
        try:
            found = [recall.record(each.strip()) for each in given]
        except KnowqError as error:
            raise KnowqError(f"Nothing was saved. {error.cause}", error.fix) from None
    successors = {each.id: each.superseded_by for each in found}
    return Older(sorted(successors), successors)


def older_for_note(
    project: Project, summary: str, written: Callable[[Sequence[str]], str], given: Sequence[str]
) -> Older:
    from knowq.recall.sources.notes import Notes

    older = older_records(project, given)
    # A vault file or an index that cannot be read must not keep a note from being taken.
    with suppress(KnowqError, OSError):
        if Notes(project).may_hold(" ".join(summary.split())):
            from knowq.recall.aging.revival import to_supersede

            with _recall(project) as recall:
                return older._replace(ids=to_supersede(recall, written, older.ids))
    return older


def _recall(project: Project) -> "Recall":
    from knowq.recall.reader import Recall
    from knowq.vaults.library import Library

    return Recall(Library(project), may_load_model=False)
