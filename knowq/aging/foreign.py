"""What a search shows, but no command of this project may change."""

from collections.abc import Container
from contextlib import suppress

from knowq.aging.links import JointKnowledge
from knowq.project.root import Project
from knowq.search.documents import Kind
from knowq.system.errors import KnowqError
from knowq.vaults.library import Library, NoSuchItem

_KINDS: dict[Kind, tuple[str, str]] = {
    "rule": ("a rule file, which knowq only reads", "Edit or delete that file."),
    "commit": (
        "a commit, which says what was true on its day",
        "Record what holds now with `knowq save` or `knowq note`.",
    ),
    "source": (
        "a curated source, and no record",
        "`knowq candidates keep URL` saves it as an item.",
    ),
    "note": (
        "a note, and a note is never edited",
        "Replace it with `knowq note TYPE SUMMARY --supersedes ID`.",
    ),
}


class ForeignId(NoSuchItem):
    """The id is that of something else."""


def refuse_foreign(project: Project, given: str, allowed: Container[Kind] = ("note",)) -> None:
    """Says what the id names, unless that is an item of this project, or nothing known."""
    error = None
    with suppress(KnowqError, OSError), JointKnowledge(Library(project)) as knowledge:
        if found := knowledge.with_id(given) or knowledge.history.with_id(given):
            if found.kind in _KINDS and found.kind not in allowed:
                what, fix = _KINDS[found.kind]
                error = ForeignId(f"{given} is {what}.", fix)
        elif linked := knowledge.in_links(given):
            name, found = linked
            root = knowledge.linked[name].library.project.root
            error = ForeignId(
                f"{given} belongs to the linked project {name}, which knowq only reads from here.",
                f"Run the command in {root}, with the id {found.id}.",
            )
    if error:
        raise error
