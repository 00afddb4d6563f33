"""A flush's finish: remove the confirmed blocks, and report on the rest."""

from collections.abc import Mapping

from knowq.capture.batches import BatchOutcome, clear_spool
from knowq.capture.intake import flush_request
from knowq.capture.messages import APPLIED_LISTED, Applied, Done, FlushResult, Hold
from knowq.capture.plan import Planned, delivery_in, open_queue
from knowq.capture.queue.files import Queue
from knowq.capture.survey import connection_warnings, routed, save_holds
from knowq.capture.triage import Triage
from knowq.jobs.messages import Message
from knowq.jobs.steps import Failed, Followed, Step
from knowq.search.following import with_indexing
from knowq.system.errors import KnowqError, Outage, explained

_KEYS_NAMED = 5
_REMARKS_SHOWN = 20


def finish(
    step: Step, _: Message, planned: Planned, outcomes: Mapping[str, BatchOutcome | Failed]
) -> FlushResult | Followed:
    queue = open_queue(step)
    if not planned.queued and not queue.exists():
        return FlushResult()
    outcome = _combined(planned, outcomes)
    with queue.lock():
        step.check_lease()
        for vault_id in planned.vault_ids:
            delivery_in(step, vault_id).conclude(step)
        _remove(queue, outcome.done, planned)
        left = routed(step.project, queue.read()).triage
        if has_freed := queue.remove_drawn_in(outcome.done.keys(), left):
            left = routed(step.project, queue.read()).triage
        save_holds(step.project, outcome.held, (group.identity for group in left.groups))
    clear_spool(step.project, step.lease.job)
    result = _result(planned, outcome, left)
    if planned.follows_up or has_freed:
        return Followed(result, flush_request(step.project))
    return with_indexing(step, result, written=planned.queued)


def _combined(planned: Planned, outcomes: Mapping[str, BatchOutcome | Failed]) -> BatchOutcome:
    combined = planned.decided.model_copy(deep=True)
    for name, outcome in outcomes.items():
        if isinstance(outcome, Failed):
            hold = Hold("mcp_failure", "STEP_FAILED", outcome.reason)
            combined.held.update(dict.fromkeys(planned.parts[name], hold))
        else:
            combined.done.update(outcome.done)
            combined.held.update(outcome.held)
    return combined


def _remove(queue: Queue, done: Mapping[str, Done], planned: Planned) -> None:
    try:
        is_all_done = all(each in done for part in planned.parts.values() for each in part)
        queue.remove(done.keys(), planned.remainder if is_all_done else None)
    except Outage:
        raise
    except (OSError, KnowqError) as error:
        keys = [each.key for each in _applied(planned, done)][-_KEYS_NAMED:]
        more = f" and {len(done) - len(keys)} more" if len(done) > len(keys) else ""
        raise KnowqError(
            f"Written, but still in the queue: “{', '.join(keys)}”{more}. {explained(error)}",
            "The next flush removes them without writing them again.",
        ) from None


def _result(planned: Planned, outcome: BatchOutcome, left: Triage) -> FlushResult:
    # A block that was queued after the plan is the next flush's, and is not held.
    remaining = [
        group.remaining(hold)
        for group in left.groups
        if (hold := group.hold or outcome.held.get(group.identity))
    ]
    remarks = sorted({verdict.remark for verdict in outcome.done.values() if verdict.remark})
    if len(remarks) > _REMARKS_SHOWN:
        remarks[_REMARKS_SHOWN:] = [f"… and {len(remarks) - _REMARKS_SHOWN:,} more such remarks."]
    return FlushResult(
        migrated=planned.migrated,
        superseded=left.superseded,
        remaining=remaining,
        applied=_applied(planned, outcome.done),
        queued=planned.queued,
        warnings=[
            *planned.warnings,
            *remarks,
            *connection_warnings(remaining, planned.queued, planned.brand),
        ],
    ).counting(outcome.done.values())


def _applied(planned: Planned, done: Mapping[str, Done]) -> list[Applied]:
    return [
        Applied(
            key=key,
            effect=verdict.effect,
            id=verdict.item_id,
            vault=planned.vault_names.get(verdict.vault_id, vault),
        )
        for identity, (key, vault) in planned.last_keys.items()
        if (verdict := done.get(identity))
    ][-APPLIED_LISTED:]
