"""What a branch touches or deletes, and which records are stale or in conflict."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from knowq.aging.ages import WITH_CHANGES
from knowq.aging.knowledge import Knowledge, in_order
from knowq.aging.messages import Checked, CheckResult, Conflict, Stale, Touched
from knowq.git.branch import DEEPEN, Branch, branch_from
from knowq.git.changes import with_folders
from knowq.git.contents import in_commit
from knowq.git.history import MOST_COMMITS, Log
from knowq.git.repository import Repository
from knowq.search.results import Found
from knowq.search.snippets import opening
from knowq.search.sources import entries
from knowq.search.sources.claims import document_of
from knowq.search.sources.notes import holds_notes
from knowq.vaults.folder.parser import SUFFIXES, parse_file

Entry = TypeVar("Entry", bound=Checked)


def check(knowledge: Knowledge, base: str | None) -> CheckResult:
    log = knowledge.places.log
    branch = branch_from(log, base)
    with ThreadPoolExecutor(1) as beside:  # In a fresh clone, git works while the files are read.
        reading = beside.submit(lambda: log.is_whole)
        ages, lineage = knowledge.ages, knowledge.lineage
    is_whole = reading.result()
    changed = {name for path in branch.changed for name in with_folders(path)}
    touched, stale = list[Touched](), list[Stale]()
    for record in in_order(lineage.current(knowledge.records.labelled("file"))):
        places = ages.places(record)
        # An earlier name counts only if it is not another file's now.
        hit = {
            each.shown: None
            for each in places
            if each.path in changed
            or any(name in changed and not knowledge.places.tree.has(name) for name in each.names)
        }
        if hit:
            verified = _is_verified_on(branch, knowledge, record)
            touched.append(_checked(Touched, knowledge, record, changed=[*hit], verified=verified))
        if ages.is_stale(record):
            unsure = not (is_whole or any(each.removal or each.shown in hit for each in places))
            stale.append(_checked(Stale, knowledge, record, unsure=unsure))
    pairs, removed = (
        knowledge.conflicts.pairs(),
        [*map(lineage.applied, _removed(knowledge, branch))],
    )
    said = knowledge.warnings(of_all=True)
    said["warnings"] += [*branch.warnings, *lineage.unknown(), *unseen_history(log)]
    disputed = [*(each for pair in pairs for each in pair), *lineage.in_cycles()]
    return CheckResult(
        base=branch.base,
        touched=touched,
        stale=stale,
        conflicts=[_conflict(knowledge, pair) for pair in pairs],
        removed=[Checked.of(each, snippet=opening(each.document)) for each in removed],
        problems=lineage.problems(),
        needs_attention=said["lacks_a_vault"]
        or bool(base and not branch.base)
        or not all(each.verified for each in touched)
        or any(_is_new_on(branch, knowledge, each) for each in disputed)
        or any(e.document.claims.role or e.document.stated_files for e in lineage.current(removed)),
        **said,
    )


def _conflict(knowledge: Knowledge, pair: tuple[Found, Found]) -> Conflict:
    ids = [each.id for each in pair]
    digest = hashlib.sha256("\n".join(sorted(ids)).encode(errors="replace")).hexdigest()
    return Conflict(
        id=digest[:12], records=ids, sides=[_checked(Checked, knowledge, e) for e in pair]
    )


def _checked(kind: type[Entry], knowledge: Knowledge, record: Found, **more: object) -> Entry:
    files = list(dict.fromkeys(each.shown for each in knowledge.ages.places(record)))
    record = knowledge.with_standing(record)
    return kind.of(record, snippet=opening(record.document), files=files, **more)


def _removed(knowledge: Knowledge, branch: Branch) -> Iterator[Found]:
    """One that the branch has only moved, or reworded under its title, is not removed."""
    records, root = knowledge.records, knowledge.library.project.root
    paths = (path for path in sorted(branch.changed) if path.lower().endswith(SUFFIXES))
    places = {path: place for path in paths if (place := records.folder_holding(path))}
    now = records.having("path", places)
    if not (places and branch.fork):
        return
    for file, data in in_commit(Repository.holding(root), branch.fork, map(root.joinpath, places)):
        place = places[path := file.relative_to(root).as_posix()]
        if place.kind == "note":
            before = [*entries.in_version(root, path, data)] if holds_notes(path) else []
        elif records.having("path", [knowledge.places.follow(path).path]):
            continue
        else:
            before = [document_of(parse_file(path, data).item)]
        standing = (*now, *records.having("id", (each.id for each in before)))
        kept = {name for each in standing for name in (each.id, each.title)}
        for each in before:
            if each.title and kept.isdisjoint((each.id, each.title)) and not each.claims.verifies:
                yield Found(each, place.kind, place.vault.name)


def unseen_history(log: Log) -> list[str]:
    if log.is_shallow:
        return [f"This clone is shallow, so older renames are not seen. {DEEPEN}"]
    cause = log.problem or f"only the newest {MOST_COMMITS:,} commits are read"
    return [f"Older renames are not seen: {cause}."] if log.head and not log.is_whole else []


def _is_new_on(branch: Branch, knowledge: Knowledge, record: Found) -> bool:
    """Whether the branch brings it, or has edited it. A file of notes holds older ones too."""
    if record.kind == "item" and record.document.path in branch.changed:
        return True
    graph, origin = knowledge.places.log.graph, knowledge.ages.origins.of(record)
    fork = graph.positions.get(branch.fork or "")
    return not origin or (fork is not None and not graph.holds(fork, origin.position))


def _is_verified_on(branch: Branch, knowledge: Knowledge, record: Found) -> bool:
    """Whether someone has verified it on this branch, and seen its files as they are now."""
    ages, log = knowledge.ages, knowledge.places.log
    if not (notes := ages.verifications(record)) or ages.commits_since(record):
        return False
    if ages.has_uncommitted_changes(record):
        fresh = (each for each in notes if not ages.origins.of(each))
        return any(
            each.document.claims.verified_at == f"{log.head} {WITH_CHANGES}" for each in fresh
        )
    return any(_is_new_on(branch, knowledge, each) for each in notes)
