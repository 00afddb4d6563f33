"""Which current records a branch touches, and which have lost their files."""

from concurrent.futures import ThreadPoolExecutor

from knowq.aging.ages import WITH_CHANGES
from knowq.aging.files import in_order
from knowq.aging.knowledge import Knowledge
from knowq.aging.messages import CheckResult, Stale, Touched
from knowq.aging.places import Place
from knowq.git.branch import DEEPEN, Branch, branch_from
from knowq.git.changes import with_folders
from knowq.git.history import MOST_COMMITS, Log
from knowq.search.results import Found
from knowq.search.snippets import opening


def check(knowledge: Knowledge, base: str | None) -> CheckResult:
    log = knowledge.places.log
    branch = branch_from(log, base)
    with ThreadPoolExecutor(1) as beside:  # In a fresh clone, git works while the files are read.
        reading = beside.submit(lambda: log.is_whole)
        ages = knowledge.ages
    is_whole = reading.result()
    changed = {name for path in branch.changed for name in with_folders(path)}
    touched, stale = list[Touched](), list[Stale]()
    for record in in_order(knowledge.lineage.current(knowledge.records.labelled("file"))):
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
            facts = _facts(record, places)
            touched.append(Touched.of(record, changed=[*hit], verified=verified, **facts))
        if ages.is_stale(record):
            unsure = not (is_whole or any(each.removal or each.shown in hit for each in places))
            stale.append(Stale.of(record, unsure=unsure, **_facts(record, places)))
    problems, said = knowledge.lineage.problems(), knowledge.warnings(of_all=True)
    said["warnings"] += [*branch.warnings, *knowledge.lineage.unknown(), *_unseen_history(log)]
    is_open = not (all(each.verified for each in touched) and all(each.unsure for each in stale))
    is_blind = said["lacks_a_vault"] or bool(base and not branch.base)
    return CheckResult(
        base=branch.base,
        touched=touched,
        stale=stale,
        problems=problems,
        needs_attention=is_open or is_blind or bool(problems),
        **said,
    )


def _facts(record: Found, places: list[Place]) -> dict[str, object]:
    document = record.document
    return {
        "category": document.category or document.claims.role.capitalize(),
        "snippet": opening(document),
        "files": list(dict.fromkeys(each.shown for each in places)),
    }


def _unseen_history(log: Log) -> list[str]:
    if log.is_shallow:
        return [f"This clone is shallow, so older renames are not seen. {DEEPEN}"]
    cause = log.problem or f"only the newest {MOST_COMMITS:,} commits are read"
    return [f"Older renames are not seen: {cause}."] if log.head and not log.is_whole else []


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
    fork = log.graph.positions.get(branch.fork or "")
    origins = map(ages.origins.of, notes)
    return any(
        not each or (fork is not None and not log.graph.holds(fork, each.position))
        for each in origins
    )
