"""What `show` says of a record's standing: who wrote it, what replaced it, and its age."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from knowq.jobs.messages import Message
from knowq.system.errors import KnowqError

if TYPE_CHECKING:
    from knowq.search.found import Found
    from knowq.search.reader import Recall


class Related(Message):
    id: str
    title: str
    status: str

    @classmethod
    def of(cls, found: "Found") -> Self:
        return cls(id=found.id, title=found.title, status=found.document.status)


class Verification(Message):
    by: str
    at: str


class Standing(Message):
    files: list[str]
    """By today's names."""
    renamed: dict[str, str] = {}
    """Today's name, by the one that the record has."""
    gone: list[str] = []
    author: str | None = None
    commits_since: int | None = None
    """That changed its files, since it was written or last verified. None without either."""
    verified: Verification | None = None
    supersedes: list[str] = []
    related: list[Related] = []
    """What it supersedes, what superseded it, and what stands in its place today."""
    warnings: list[str] = []


def standing_of(recall: "Recall", found: "Found") -> dict[str, Any]:
    """The fields of `Standing`."""
    from knowq.aging.branch import DEEPEN

    ages, lineage, log = recall.ages, recall.lineage, recall.places.log
    places = ages.places(found)
    named = {each.names[0] for each in places}
    # No file here bears such a name, but it may be on another branch, or still to come.
    unmet = [p for p in found.document.files if p not in named and _may_be_ours(p)]
    older, named_older = lineage.predecessors(found), found.document.claims.supersedes
    related = (*older, *lineage.successors(found), *lineage.latest(found))
    notes = [each.document for each in ages.verifications(found)]
    is_cut = bool(places) and log.is_shallow
    return {
        "files": list(dict.fromkeys([*(each.shown for each in places), *unmet])),
        "renamed": {p.names[0] + p.slash: p.shown for p in places if p.names[0] != p.path},
        "gone": [each.shown for each in places if recall.places.is_gone(each)],
        "author": _author(recall, found),
        "commits_since": ages.commits_since(found) if places and log.head else None,
        "verified": next((Verification(by=n.claims.author, at=n.created) for n in notes), None),
        "supersedes": [each.id for each in older] or [e for e in named_older if "://" not in e],
        "related": list({e.id: Related.of(lineage.applied(e)) for e in related}.values()),
        "warnings": [
            *lineage.problems([found]),
            *[f"This clone is shallow, so older commits are not counted. {DEEPEN}"] * is_cut,
        ],
    }


def _may_be_ours(path: str) -> bool:
    from knowq.increments.mentions import looks_like_file

    is_plain = path[0] not in "/@" and " " not in path  # Else it is a command, or from elsewhere.
    return is_plain and "/" in path and looks_like_file(path)


def _author(recall: "Recall", found: "Found") -> str | None:
    """As the record says; else who committed it. What is not committed was written here."""
    from knowq.digest.intake import author_of
    from knowq.project.settings import load_settings

    log, project = recall.places.log, recall.library.project
    stated = found.document.claims.author or None
    if (stated and found.kind != "note") or not recall.records.having("id", [found.id]):
        return stated
    origin = recall.ages.origins.of(found)
    committer = origin.author if origin and not log.is_edge(origin.position) else None
    # An increment names whoever digested it, and a committed buffer may have been another's.
    if origin and origin.change.path.endswith(project.buffer_file.name):
        return committer or stated
    if stated or origin or log.problem:
        return stated or committer
    with suppress(KnowqError):
        return author_of(project, load_settings(project.root))
    return None
