"""Which current records a branch touches, and which have lost their files."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from knowq.aging.ages import WITH_CHANGES
from knowq.aging.bearing import in_order
from knowq.aging.branch import DEEPEN, Branch, branch_from
from knowq.git.changes import with_folders
from knowq.git.history import MOST_COMMITS
from knowq.search.found import Found
from knowq.search.reader import Recall


class Finding(NamedTuple):
    record: Found
    files: list[str]
    """All that it names, by today's names."""
    because_of: list[str]
    """Those that differ, or that are gone."""
    is_settled: bool
    """Touched, but verified on this branch. Or stale, but perhaps only renamed out of sight."""


class Report(NamedTuple):
    base: str | None
    touched: list[Finding]
    stale: list[Finding]
    problems: list[str]
    warnings: list[str]


def check(recall: Recall, base: str | None) -> Report:
    log = recall.places.log
    branch = branch_from(log, base)
    with ThreadPoolExecutor(1) as beside:  # In a fresh clone, git works while the files are read.
        is_whole = beside.submit(lambda: log.is_whole)
        ages = recall.ages
    changed = {name for path in branch.changed for name in with_folders(path)}
    report = Report(branch.base, [], [], recall.lineage.problems(), [*branch.warnings])
    for record in in_order(recall.lineage.current(recall.records.labelled("file"))):
        places = ages.places(record)
        files = list(dict.fromkeys(each.shown for each in places))
        # An earlier name counts only if it is not another file's now.
        hit = [
            each.shown
            for each in places
            if each.path in changed
            or any(name in changed and not recall.places.tree.has(name) for name in each.names)
        ]
        if hit:
            is_verified = _is_verified_on(branch, recall, record)
            report.touched.append(Finding(record, files, list(dict.fromkeys(hit)), is_verified))
        if ages.is_stale(record):
            is_unsure = not any(each.removal or each.shown in hit for each in places)
            report.stale.append(Finding(record, files, files, is_unsure and not is_whole.result()))
    report.warnings.extend(recall.lineage.unknown())
    if log.is_shallow:
        report.warnings.append(f"This clone is shallow, so older renames are not seen. {DEEPEN}")
    elif log.head and not is_whole.result():
        cause = log.problem or f"only the newest {MOST_COMMITS:,} commits are read"
        report.warnings.append(f"Older renames are not seen: {cause}.")
    return report


def _is_verified_on(branch: Branch, recall: Recall, record: Found) -> bool:
    """Whether someone has verified it on this branch, and seen its files as they are now."""
    ages, log = recall.ages, recall.places.log
    if not (notes := ages.verifications(record)) or ages.commits_since(record):
        return False
    if ages.has_uncommitted_changes(record):
        fresh = (each for each in notes if not ages.origins.of(each))
        return any(
            each.document.claims.verified_at == f"{log.head} {WITH_CHANGES}" for each in fresh
        )
    fork = log.graph.positions.get(branch.fork or "")
    origins = map(ages.origins.of, notes)
    return any(
        not each or (fork is not None and not log.graph.holds(fork, each.position))
        for each in origins
    )
