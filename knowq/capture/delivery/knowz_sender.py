"""Apply mutations to a Knowz vault, whose server cannot tell a repeated write from a new one.

So *sent* goes into the ledger before each call, only positive evidence counts as success, and
a write with an unknown outcome is looked for, never blindly sent again.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from knowq.capture import preflight
from knowq.capture.delivery import knowz_writes
from knowq.capture.delivery.dispatch_log import DispatchLog
from knowq.capture.delivery.knowz_writes import Evidence, Queued, Write
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.jobs.steps import Step
from knowq.system import logs
from knowq.system.errors import KnowqError
from knowq.system.processes import ProcessId
from knowq.vaults.base import Item, Receipt, short_hash
from knowq.vaults.knowz.ledger import Attempt, Ledger, LedgerChanged, LedgerEntry, OpenEntry, Turn
from knowq.vaults.knowz.replies import KnowzError, MissingTool, Rejected, Uncertain, Unreachable
from knowq.vaults.knowz.vault import KnowzVault

log = logging.getLogger(__name__)

_FAILURES_IN_A_ROW = 3  # Then the server is taken to be down, and the rest of the batch waits.
_SERVER_DOWN = ("UNREACHABLE", "UNAUTHORIZED", "THROTTLED")
_ONLY_TEXT = (
    "Knowz has no fields for an item's files or for what it supersedes, so they were added to its "
    "text, where knowq does not act on them. `knowq note` with --file or --supersedes does."
)


class KnowzSender:
    def __init__(
        self, step: Step, vault: KnowzVault, ledger: Ledger, dispatches: DispatchLog | None
    ) -> None:
        self._step = step
        self._vault = vault
        self._client = vault.client
        self._ledger = ledger
        self._dispatches = dispatches
        self._failures: list[Hold] = []
        self._elsewhere: dict[str, str] = {}
        """For the items that are in another vault of the server, that vault's id."""

    def deliver(self, mutations: Sequence[Mutation]) -> list[Done | Hold]:
        return preflight.in_order(mutations, self._deliver_as_text)

    def _deliver_as_text(self, mutation: Mutation) -> Done | Hold:
        verdict = self._deliver_one(mutation.as_plain_text())
        if mutation.references and isinstance(verdict, Done):
            return verdict._replace(remark=verdict.remark or _ONLY_TEXT)
        return verdict

    def _deliver_one(self, mutation: Mutation) -> Done | Hold:
        with logs.context(key=mutation.key):
            self._step.check_lease()
            self._step.restart_clock()
            if self._dispatches:
                self._dispatches.reconcile([mutation])
            mutation = self._where_it_has_history(mutation)
            try:
                with self._ledger.exclusive(
                    mutation.subject, mutation.key, self._step.lease
                ) as turn:
                    record = self._ledger.open(mutation.key)
                    try:
                        verdict = self._settle(mutation, record, turn)
                    finally:
                        if self._dispatches:
                            self._dispatches.copy(mutation.key, record.entry)
            except LedgerChanged as error:
                verdict = Hold("mcp_failure", "BUSY", error.cause)
            except KnowzError as error:
                verdict = _hold_for(error)
                self._failures += (
                    [verdict] if verdict.code in (*_SERVER_DOWN, "SERVER_ERROR") else []
                )
            log.info(verdict.effect if isinstance(verdict, Done) else f"held: {verdict.code}")
            return verdict

    def _where_it_has_history(self, mutation: Mutation) -> Mutation:
        """A new key must not hide that the change was done, or tried, under the old one."""
        if (earlier := mutation.under_previous_key()) is None:
            return mutation
        entry = self._ledger.open(earlier.key).entry
        was_tried = entry.attempt is not None and entry.attempt.fingerprint == earlier.fingerprint
        return earlier if was_tried or preflight.has_history(earlier, entry.receipts) else mutation

    def _settle(self, mutation: Mutation, record: OpenEntry, turn: Turn) -> Done | Hold:
        job = self._step.lease.job
        known = preflight.check_receipts(mutation, record.entry.receipts, job)
        if known and not self._is_saved_again(mutation, known, record.entry):
            return known
        if self._failures and (
            self._failures[-1].code in _SERVER_DOWN or len(self._failures) >= _FAILURES_IN_A_ROW
        ):
            return self._failures[-1]

        if isinstance(known, Done):
            item = self._vault.get(known.item_id or "")
            if not mutation.is_anew(record.entry.receipts):
                return known if item else preflight.ERASED
            known = preflight.check_again(mutation, known, item)
        verdict = (
            known or self._resume(mutation, record) or self._first_send(mutation, record, turn)
        )
        if isinstance(verdict, Done):
            writer = "" if verdict.effect == "reconciled" else job
            record.add_receipt(
                Receipt(mutation.fingerprint, mutation.stamp, verdict.item_id, writer)
            )
            self._failures.clear()
            self._step.progressed()
            return verdict._replace(vault_id=self._elsewhere.get(mutation.subject, ""))
        return verdict

    def _is_saved_again(self, mutation: Mutation, known: Done | Hold, entry: LedgerEntry) -> bool:
        """Only then is its item looked at: a replayed queue costs no calls."""
        has_item = isinstance(known, Done) and known.item_id is not None
        return (
            has_item and mutation.operation == "create" and not mutation.is_replay(entry.receipts)
        )

    # An earlier attempt

    def _resume(self, mutation: Mutation, record: OpenEntry) -> Done | Hold | None:
        """Decide about an attempt that is on record. None: the mutation may be sent."""
        if (attempt := record.entry.attempt) is None:
            return None
        if attempt.fingerprint != mutation.fingerprint:
            return preflight.key_collision(
                "A different change under its key may have been written."
            )
        may_send = mutation.send_anyway not in ("", attempt.send_anyway)
        if attempt.request_id:  # The server has taken it, so first hear what became of it.
            verdict = knowz_writes.await_amend(self._client, mutation, attempt.request_id)
            is_over = isinstance(verdict, Hold) and verdict.code != "AMEND_QUEUED"
            return None if may_send and is_over else verdict
        if may_send or attempt.tool == knowz_writes.ASYNC_AMEND:
            return None  # That tool knows a repeat by its request id, and answers with its state.
        if attempt.ended is None and attempt.sender and attempt.sender.is_known_dead():
            attempt = attempt.model_copy(update={"ended": self._step.store.now()})
            record.set_attempt(attempt)
        # Asked before looking: a write that lands during the look must not pass for absent.
        in_flight = self._why_in_flight(attempt)
        found = knowz_writes.look_for_effect(self._vault, mutation, attempt)
        return knowz_writes.weigh_evidence(
            found, in_flight, is_hosted=knowz_writes.is_hosted(self._client)
        )

    def _why_in_flight(self, attempt: Attempt) -> str | None:
        return knowz_writes.why_in_flight(
            attempt, self._step.store.now(), self._client.endpoint.timeout
        )

    # A new attempt

    def _first_send(self, mutation: Mutation, record: OpenEntry, turn: Turn) -> Done | Hold:
        knowz_writes.require_tools(self._client, mutation)
        permit, unanswered = mutation.send_anyway, record.entry.attempt
        may_be_queued = False
        if unanswered and unanswered.tool == knowz_writes.ASYNC_AMEND and not unanswered.request_id:
            # So ask under the same request id, even if a send is permitted.
            may_be_queued, mutation = True, replace(mutation, send_anyway=unanswered.send_anyway)
        item = None
        if mutation.operation != "create":
            item, holders = self._vault.fetch(mutation.knowledge_id)
            if holders and self._vault.id.lower() not in holders:
                self._elsewhere[mutation.subject] = min(holders)
            verdict = preflight.check_change(mutation, item)
        elif not self._vault_exists:
            detail = f"The server has no vault {self._vault.id} for this account."
            verdict = Hold("ambiguous_target", "UNKNOWN_VAULT", detail)
        else:
            verdict = preflight.check_create(
                mutation, knowz_writes.namesakes(self._vault, mutation)
            )
        if verdict:
            return verdict
        if not mutation.send_anyway and any(map(self._why_in_flight, self._rivals(turn))):
            detail = "A write to the same item or title, under another key, may still land."
            return Hold("mcp_failure", "BEHIND_HELD_BLOCK", detail)

        repeats = sum(each.fingerprint == mutation.fingerprint for each in record.entry.receipts)
        *preferred, last_resort = knowz_writes.ways_to_write(self._vault, mutation, item, repeats)
        for write in preferred:
            try:
                return self._send(mutation, record, turn, write, item)
            except Rejected as refusal:
                if refusal.status != 404:  # Some servers advertise a tool that they lack.
                    raise
        is_plain_amend = isinstance(last_resort, Write) and last_resort.tool == knowz_writes.AMEND
        if may_be_queued and is_plain_amend:  # Which knows no repeats, so it needs a new permit.
            if permit in ("", mutation.send_anyway):
                return knowz_writes.outcome_unknown(
                    "The server may have queued it, and does not say."
                )
            mutation = replace(mutation, send_anyway=permit)
        return self._send(mutation, record, turn, last_resort, item)

    def _rivals(self, turn: Turn) -> Iterable[Attempt]:
        """Asked within our turn: until then, its last holder could still record an attempt."""
        if self._dispatches:
            self._dispatches.catch_up(turn.earlier_keys)
        return self._ledger.undecided(turn.earlier_keys).values()

    def _send(
        self,
        mutation: Mutation,
        record: OpenEntry,
        turn: Turn,
        write: Write | Hold,
        item: Item | None,
    ) -> Done | Hold:
        if isinstance(write, Hold):
            return write
        before = short_hash(item.content) if item else ""
        try:
            reply = self._client.write(
                write.tool,
                write.arguments,
                write.wait,
                guard=lambda: self._on_record(mutation, record, turn, write.tool, before),
            )
            answer = knowz_writes.read_answer(write.tool, mutation, reply)
        except Uncertain as error:
            return self._look_at_once(mutation, record, error)
        if isinstance(answer, Queued):
            assert record.entry.attempt is not None
            record.set_attempt(
                record.entry.attempt.model_copy(update={"request_id": answer.request_id})
            )
            return knowz_writes.await_amend(self._client, mutation, answer.request_id)
        return answer

    @contextmanager
    def _on_record(
        self, mutation: Mutation, record: OpenEntry, turn: Turn, tool: str, before: str
    ) -> Iterator[None]:
        """Around one call: *sent* first, and afterwards whatever has become certain."""
        earlier = record.entry
        attempt = Attempt(
            fingerprint=mutation.fingerprint,
            sent=self._step.store.now(),
            tool=tool,
            sender=ProcessId.current(),
            content_before=before,
            send_anyway=mutation.send_anyway,
        )
        record.set_attempt(attempt, fence=turn)
        self._announce(mutation, record, earlier)
        try:
            yield
        except Rejected:
            record.set_attempt(earlier.attempt)
            raise
        except Uncertain:
            record.set_attempt(attempt.model_copy(update={"ended": self._step.store.now()}))
            raise
        record.set_attempt(attempt.model_copy(update={"ended": self._step.store.now()}))

    def _announce(self, mutation: Mutation, record: OpenEntry, earlier: LedgerEntry) -> None:
        """Nothing is sent unless the project's log says so first."""
        try:
            dispatches = self._dispatches
            ahead = dispatches and dispatches.announce(mutation.key, earlier, record.entry)
        except KnowqError:
            record.set_attempt(earlier.attempt)
            raise
        if ahead:
            record.adopt(ahead)
            raise LedgerChanged("Another stack's flush is working on the same key.")

    def _look_at_once(self, mutation: Mutation, record: OpenEntry, error: Uncertain) -> Done | Hold:
        assert record.entry.attempt is not None
        found = Evidence("unclear")
        with suppress(KnowzError):
            found = knowz_writes.look_for_effect(self._vault, mutation, record.entry.attempt)
        if found.state == "visible":
            return Done(preflight.EFFECTS[mutation.operation], found.item_id)
        hold = knowz_writes.outcome_unknown(
            f"{error.cause} A later flush looks for its effect again."
        )
        self._failures.append(hold._replace(code="SERVER_ERROR", detail=f"Not sent: {error.cause}"))
        return hold

    @cached_property
    def _vault_exists(self) -> bool:
        return self._vault.exists()


def _hold_for(error: KnowzError) -> Hold:
    if isinstance(error, MissingTool):
        return Hold("unavailable_tool", "MISSING_TOOL", error.cause)
    if isinstance(error, Unreachable):
        return Hold("mcp_failure", "UNREACHABLE", error.cause)
    if not isinstance(error, Rejected):
        return Hold("mcp_failure", "SERVER_ERROR", error.cause)
    if error.status == 404:
        return Hold("unavailable_tool", "MISSING_TOOL", error.cause)
    codes = {401: "UNAUTHORIZED", 429: "THROTTLED"}
    return Hold("mcp_failure", codes.get(error.status or 0, "REJECTED"), error.cause)
