"""Answer `search`, `list`, `show` and `why`, and say whether a record may be verified."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any, get_args

from knowq.aging.knowledge import Knowledge
from knowq.aging.links import JointKnowledge, labelled
from knowq.aging.messages import (
    Commit,
    Folder,
    FoundItem,
    ListedItem,
    ListResult,
    MissingVault,
    Related,
    SearchResult,
    ShownItem,
    Verification,
    Version,
    WhyResult,
)
from knowq.aging.standing import STATUSES, statuses_of
from knowq.aging.verdicts import is_alias
from knowq.git.changes import with_folders
from knowq.search.documents import EVERYTHING, Document, Filter, Kind
from knowq.search.evidence import may_answer
from knowq.search.results import Found
from knowq.search.snippets import day_of, opening
from knowq.system.errors import KnowqError, UsageError
from knowq.vaults.library import NoSuchItem


def filter_for(
    root: Path,
    here: Path,
    category: str | None,
    file: str | os.PathLike[str] | None,
    since: str | date | None,
    status: str | None,
) -> Filter:
    if status not in (None, *STATUSES):
        raise UsageError(f"There is no status {status!r}.", f"Choose from: {', '.join(STATUSES)}.")
    only = Filter(category, since=None if since is None else _day(str(since)), status=status)
    if file is None:
        return only
    from knowq.increments.mentions import without_place

    if "\0" in (written := without_place(os.fspath(file).replace("\\", "/"))):
        raise UsageError(f"{written!r} is no path.")
    return only._replace(file=_from_root(root, here, written))


def search(
    knowledge: JointKnowledge,
    query: str,
    limit: int,
    vault: str | None,
    kind: str | None,
    only: Filter,
    exact: bool,
) -> SearchResult:
    within, commits = knowledge.select(vault, sort := _kind_named(kind)), []
    has_commits = knowledge.has_own and not vault
    if query.strip() or only == EVERYTHING:
        found = knowledge.search(query, limit, within, only=only, exact=exact)
        if has_commits and sort in (None, "commit"):
            commits = knowledge.history.search(
                query, limit, only._replace(status=None), exact=exact
            )
    else:
        found = knowledge.about_file(within, only, limit)
        commits = knowledge.history.newest(only, limit) if has_commits and sort == "commit" else []
    awaits = bool(query.strip()) and not (found or exact) and knowledge.lacks_vectors()
    in_records = (
        may_answer(query, found, knowledge.documents_searched()) if query.strip() else found
    )
    in_commits = _any_answers(query, commits)
    return SearchResult(
        weak=not (in_records or in_commits),
        only_commits_answer=in_commits and not in_records,
        items=[*map(FoundItem.of, _passing(knowledge, found, only))],
        commits=[*map(FoundItem.of, _passing(knowledge, commits, only))],
        awaits_meanings=awaits,
        categories=sorted(knowledge.records.values_of("category")),
        **knowledge.warnings(),
    )


def _any_answers(query: str, commits: list[Found]) -> bool:
    """Commits are many and alike, so the judge decides for those that it has read."""
    from knowq.history.search import is_answer

    if not query.strip():
        return bool(commits)
    unjudged = [each for each in commits if each.evidence and each.evidence.judged is None]
    return may_answer(query, unjudged, sys.maxsize) or any(is_answer(query, e) for e in commits)


def why(knowledge: Knowledge, here: Path, given: str, limit: int) -> WhyResult:
    from knowq.history.why import commits_behind, split_lines

    root, (written, lines) = knowledge.library.project.root, split_lines(given, here)
    path = ".." if "\0" in written else _from_root(root, here, written)
    if not written.strip() or path.split("/")[0] == "..":
        raise UsageError(f"{written!r} is no path in {root}.", "Name a file of this project.")
    within = knowledge.select() if knowledge.library.project.has_own_files else []
    named = knowledge.about_file(within, Filter(file=path), limit + 1)
    records = [*map(knowledge.with_standing, named[:limit])]
    commits, remarks = commits_behind(knowledge.history, root, path, lines, limit)
    remarks += ["It has more records. A higher limit shows them."] * (len(named) > limit)
    if not (records or commits or os.path.lexists(root / path)):
        raise KnowqError(f"There is no file {path}, nor any word of one.", "Check the path.")
    knowledge.remarks += remarks
    found = {"records": [*map(FoundItem.of, records)], "commits": [*map(Commit.of, commits)]}
    return WhyResult.model_validate({"path": path, **found, **knowledge.warnings()})


def listing(
    knowledge: Knowledge, limit: int | None, vault: str | None, kind: str | None, only: Filter
) -> ListResult:
    is_plain = only.category is None and only.file is None
    within = knowledge.select(vault, _kind_named(kind) or ("item" if is_plain else None))
    listed = knowledge.newest(within, only, limit)
    listed += knowledge.history.newest(only, limit) if _kind_named(kind) == "commit" else []
    items = [*map(ListedItem.of, _passing(knowledge, listed, only))]
    return ListResult(items=items, **knowledge.warnings())


def show(
    knowledge: JointKnowledge, given: str, versions: bool, own_name: Callable[[], str]
) -> ShownItem:
    """`own_name` gives the author of what is not committed yet."""
    library = knowledge.library
    shown = library.find_own(given, versions=versions)
    found = None if shown else knowledge.with_id(given)
    if not (shown or found) and (commit := knowledge.history.with_id(given)):
        return _shown_commit(knowledge, commit)
    if not (shown or found) and (linked := knowledge.in_links(given)):
        return described(knowledge.linked[linked[0]], linked[1], linked[0])
    if not shown and (found is None or (versions and found.kind == "item")):
        try:
            shown = knowledge.shown(found.id if found else given, versions=versions)
        except NoSuchItem as error:
            error.fix = "\n".join([error.fix, *knowledge.remarks])
            if knowledge.absent:
                cause = f"There is no item {given} in this checkout."
                raise MissingVault(cause, "\n".join(knowledge.absent)) from None
            raise
    if found is None:
        assert shown is not None
        # The index ignores case, and two files' names may differ in nothing else.
        alike = knowledge.records.having("id", [shown.item.id])
        known = [each for each in alike if each.id == shown.item.id]
        found = known[0] if known else Found(Document.of(shown.item), "item", shown.vault.name)
    earlier = [Version(**each._asdict()) for each in shown.earlier_versions] if shown else []
    item = described(knowledge, found, own_name=own_name)
    return item.model_copy(update={"versions": earlier if versions else None})


def described(
    knowledge: Knowledge,
    found: Found,
    project: str | None = None,
    own_name: Callable[[], str | None] = lambda: None,
) -> ShownItem:
    """With its standing, its author, its files and its lineage. `project` is its link's name."""
    found = knowledge.with_standing(found)
    author, details = _author(knowledge, found, own_name), _details(knowledge, found, project)
    return ShownItem.of(labelled(found, project), author=author, **details)


def to_verify(knowledge: Knowledge, given: str) -> tuple[Found, str]:
    """The record, and the state of the code that its verifier sees."""
    from knowq.aging.ages import WITH_CHANGES

    found = knowledge.record(given)
    if (status := found.document.status) != "current":
        later, word = " or ".join(found.superseded_by), found.document.claims.status_word
        raise KnowqError(
            f"{found.id} is {status}, so it cannot be verified."
            if status != "unknown"
            else f'{found.id} has the status "{word}", so it cannot be verified.',
            f"Verify {later}, or supersede that." if later else "Record it anew instead.",
        )
    head = knowledge.places.log.head or ""
    has_changes = head and knowledge.ages.has_uncommitted_changes(found)
    return found, f"{head} {WITH_CHANGES}" if has_changes else head


def _passing(knowledge: Knowledge, results: list[Found], only: Filter) -> list[Found]:
    """With their standing. A search also brings successors and reverts, which have another."""
    found = map(knowledge.with_standing, results)
    return [each for each in found if only.status in (None, *statuses_of(each))]


def _day(given: str) -> str:
    """A date as people write it, or a time before today, as in `2w` or `3 months ago`."""
    from knowq.text.dates import dates_in

    words = given.strip().lower()
    words = {"today": "0d", "yesterday": "1d"}.get(words, words)
    with suppress(ValueError, OverflowError):
        if span := re.fullmatch(r"(\d{1,4}) ?(d|w|m|y)(?:ay|eek|onth|ear)?s?(?: ago)?", words):
            days = int(span[1]) * {"d": 1, "w": 7, "m": 30, "y": 365}[span[2]]
            return (date.today() - timedelta(days)).isoformat()
        if re.fullmatch(r"\d{4}(-\d\d){0,2}|\d{4}-\d\d-\d\d[t ].+", words):
            return date.fromisoformat(f"{words[:10]}-01-01"[:10]).isoformat()
        [(_, day)] = dates_in(given[:100])
        if day:
            return day
    raise UsageError(
        f"{given!r} is no date, or could be two.", "Write it as 2026-03-02, or as 10d, 2w or 6m."
    )


def _from_root(root: Path, here: Path, written: str) -> str:
    """A file counts from where the caller stands if it is there, else from the root."""
    path = here / written if os.path.lexists(here / written) else root / written
    return os.path.relpath(path.parent.resolve() / path.name, root)


def _shown_commit(knowledge: Knowledge, commit: Found) -> ShownItem:
    from knowq.git.commits import files_of

    history, document = knowledge.history, commit.document
    reverts = [Related.of(each) for each in map(history.with_id, commit.superseded_by) if each]
    return ShownItem.of(
        commit,
        content=document.text or document.title,
        author=document.claims.author,
        files=files_of(knowledge.library.project.root, commit.id),
        related=reverts,
        warnings=["This checkout lacks this commit."] * (not history.is_in_head(commit.id)),
    )


def _kind_named(given: str | None) -> Kind | None:
    kinds: dict[str | None, Kind | None] = {each: each for each in (None, *get_args(Kind))}
    if (name := given and given.lower().removesuffix("s")) not in kinds:
        raise UsageError(
            f"There is no kind {given!r}.", f"Choose from: {', '.join(get_args(Kind))}."
        )
    return kinds[name]


def _details(knowledge: Knowledge, found: Found, project: str | None) -> dict[str, Any]:
    """What replaced it, where its files are, and its age."""
    from knowq.git.branch import DEEPEN

    ages, lineage, log = knowledge.ages, knowledge.lineage, knowledge.places.log
    places = ages.places(found)
    named = {each.names[0] for each in places}
    # No file here bears such a name, but it may be on another branch, or still to come.
    unmet = [p for p in found.document.files if p not in named and _may_be_ours(p)]
    older = lineage.predecessors(found)
    named_older = [e for e in found.document.claims.supersedes if not ("://" in e or is_alias(e))]
    related = (*older, *lineage.successors(found), *lineage.latest(found))
    related += (*knowledge.conflicts.rivals(found),)
    notes = [each.document for each in ages.verifications(found)]
    is_cut = bool(places) and log.is_shallow

    def brief(other: Found) -> Related:
        return Related.of(labelled(lineage.applied(other), project))

    return {
        "files": list(dict.fromkeys([*(each.shown for each in places), *unmet])),
        "renamed": {p.names[0] + p.slash: p.shown for p in places if p.names[0] != p.path},
        "gone": [each.shown for each in places if knowledge.places.is_gone(each)],
        "verified": next((Verification(by=n.claims.author, at=n.created) for n in notes), None),
        "supersedes": [brief(e).id for e in older] or named_older,
        "related": list({each.id: brief(each) for each in related}.values()),
        "lineage": [[*map(brief, each)] for each in lineage.generations(found)],
        "lacks_a_vault": bool(knowledge.absent),  # It may hold a successor.
        "warnings": [
            *knowledge.absent,
            *lineage.problems([found]),
            *[f"This clone is shallow, so older commits are not counted. {DEEPEN}"] * is_cut,
        ],
    }


def _may_be_ours(path: str) -> bool:
    from knowq.increments.mentions import looks_like_file

    is_plain = path[0] not in "/@" and " " not in path  # Else it is a command, or from elsewhere.
    return is_plain and "/" in path and looks_like_file(path)


def _author(knowledge: Knowledge, found: Found, own_name: Callable[[], str | None]) -> str | None:
    """As the record says; else who committed it. What is not committed was written here."""
    log, project = knowledge.places.log, knowledge.library.project
    stated = found.document.claims.author or None
    if (stated and found.kind != "note") or not knowledge.records.having("id", [found.id]):
        return stated
    origin = knowledge.ages.origins.of(found)
    committer = origin.author if origin and not log.is_edge(origin.position) else None
    # An increment names whoever digested it, and a committed buffer may have been another's.
    if origin and origin.change.path.endswith(project.buffer_file.name):
        return committer or stated
    if stated or origin or log.problem:
        return stated or committer
    with suppress(KnowqError):
        return own_name()
    return None


def timeline(knowledge: JointKnowledge, limit: int, kind: str | None, only: Filter) -> SearchResult:
    """Rules have no date of their own, so they come only if they are asked for."""
    sort = _kind_named(kind)
    within = [each for each in knowledge.select(None, sort) if sort or each.kind != "rule"]
    found = by_date(knowledge.newest(within, only, 2 * limit))[:limit]  # Some are no news.
    if sort == "commit" and knowledge.has_own:
        found = knowledge.history.newest(only, limit)
    return SearchResult(
        items=[
            FoundItem.of(e, snippet=opening(e.document)) for e in _passing(knowledge, found, only)
        ],
        categories=sorted(knowledge.records.values_of("category")),
        **knowledge.warnings(),
    )


def by_date(records: Iterable[Found]) -> list[Found]:
    """The newest first. A verification is no news of its own."""
    news = (each for each in records if not each.document.claims.verifies)
    return sorted(news, key=lambda e: (day_of(e.document), e.document.updated, e.id), reverse=True)


def folder(knowledge: Knowledge, path: str, limit: int) -> Folder:
    """An empty `path` is the root, on which nothing is recorded."""
    root, nothing = knowledge.library.project.root, WhyResult(path="", records=[], commits=[])
    found = why(knowledge, root, path, limit) if path else nothing
    prefix, counts = f"{found.path}/" * bool(path), Counter[str]()
    names = knowledge.places.tree.entries(found.path)
    for record in knowledge.lineage.current(knowledge.records.labelled("file")) if names else ():
        places = knowledge.ages.places(record)
        counts.update({name for place in places for name in with_folders(place.path)})
    entries = {name: counts[prefix + name.rstrip("/")] for name in names}
    order = sorted(names, key=lambda name: (not entries[name], name[-1] != "/", name.casefold()))
    return Folder(**dict(found), entries={name: entries[name] for name in order})
