"""The knowledge that bears on a file."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from knowq.search.results import Found
from knowq.search.snippets import opening

if TYPE_CHECKING:
    from knowq.aging.knowledge import Knowledge

_ROLES = ("constraint", "decision")


def holding_on(knowledge: "Knowledge", path: str) -> list[Found]:
    """What holds for this file today, constraints first. `path` counts from the project's root."""
    found = in_order(knowledge.lineage.current(on_file(knowledge, path)))
    return [each._replace(snippet=opening(each.document)) for each in found]


def on_file(knowledge: "Knowledge", path: str) -> list[Found]:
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


def on_path(knowledge: "Knowledge", path: str) -> list[Found]:
    """For a folder, also whatever names something in it."""
    if not (knowledge.library.project.root / path).is_dir():
        return on_file(knowledge, path)
    below = [
        each
        for each in knowledge.records.labelled("file")
        if any(place.path.startswith(f"{path}/") for place in knowledge.ages.places(each))
    ]
    return [*on_file(knowledge, path), *below]


def in_order(records: Iterable[Found]) -> list[Found]:
    """Constraints, then decisions, then the rest. Within each the sure, and then the new, lead."""

    def rank(found: Found) -> tuple[int, bool]:
        claims = found.document.claims
        role = _ROLES.index(claims.role) if claims.role in _ROLES else len(_ROLES)
        return role, claims.is_guess

    def age(found: Found) -> tuple[str, str]:
        # Of items with one date or none, a later name is likely the newer: ADRs are numbered.
        return found.document.updated, (found.document.path or "") if found.kind == "item" else ""

    newest_first = sorted(records, key=age)[::-1]
    return sorted(newest_first, key=rank)
