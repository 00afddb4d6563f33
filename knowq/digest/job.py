"""The digest job. The plan claims the buffer; the finish writes, clears and stages."""

from collections.abc import Mapping
from functools import lru_cache

from knowq.digest.messages import Claim, DigestArguments, DigestResult
from knowq.digest.run import Digest
from knowq.digest.status import buffer_status
from knowq.increments.buffer import outbox_of, parse
from knowq.increments.config import config_file
from knowq.jobs.messages import Message, PartOutcome
from knowq.jobs.steps import Failed, Followed, Plan, Step, Steps
from knowq.search.following import with_indexing


def plan(step: Step, arguments: DigestArguments) -> Plan[Claim, Message]:
    _confine(step)
    if not step.project.context_dir.is_dir():
        return Plan(Claim())
    outbox = outbox_of(step.project)
    if not arguments.dry_run and outbox.has_late_writes():
        with outbox.lock():
            step.check_lease()
    parsed = lru_cache(1)(parse)
    seen = len(parsed(outbox.read().text).entries) if outbox.just_changed() else 0

    def is_being_written(text: str) -> bool:
        # Entries that come later are the next digest's: a busy writer cannot keep us waiting.
        entries = parsed(text).entries
        return 0 < len(entries) <= seen and not entries[-1].is_closed

    entries = parsed(outbox.read_settled(is_being_written).text).entries
    last = entries[-1].id if entries and not outbox.just_changed() else None
    is_due = not arguments.if_due or buffer_status(step.project).is_due
    return Plan(Claim(is_due=is_due, last_entry=last))


def finish(
    step: Step,
    arguments: DigestArguments,
    claim: Claim,
    outcomes: Mapping[str, PartOutcome | Failed],
) -> DigestResult | Followed:
    _confine(step)
    if not step.project.context_dir.is_dir():
        return DigestResult(due=not arguments.if_due, dry_run=arguments.dry_run)
    digest = Digest(step, arguments, claim)
    if arguments.dry_run or not claim.is_due:
        return digest.preview()
    result = digest.run()
    return with_indexing(step, result, written=result.entries)


def _confine(step: Step) -> None:
    project = step.project
    for path in (
        project.state_dir,
        project.buffer_file,
        config_file(project),
        project.last_flush_file,
    ):
        step.confine(path)


STEPS: Steps[DigestArguments, Claim, Message, PartOutcome] = Steps(
    DigestArguments, Claim, plan, finish, replans=True
)
