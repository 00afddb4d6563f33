"""Settle a held block the way its owner decides, by editing the queue file."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from knowq.aging.intake import item_to_change, renamed_for
from knowq.capture.batches import clear_spool
from knowq.capture.intake import flush_request
from knowq.capture.messages import Hold, ResolveResult, place_handle
from knowq.capture.mutation import TITLE_LIMIT, Mutation, References, read_mutation
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.queue.edits import TITLE, replace_blocks, with_closing_rule, with_fields
from knowq.capture.queue.fields import Block
from knowq.capture.queue.files import Queue
from knowq.capture.survey import waiting_groups
from knowq.capture.triage import Group
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.system import clock
from knowq.system.errors import KnowqError, UsageError
from knowq.text.decoding import TextFile
from knowq.vaults.base import short_hash
from knowq.vaults.library import Library

_MAY_BE_WRITTEN = ("OUTCOME_UNKNOWN", "AMEND_QUEUED")

_RUNNING_FLUSH_SECONDS = 300  # A younger spool may belong to a flush that is under way.

_Changes = dict[tuple[object, ...], dict[int, dict[str, str] | None]]
"""By a block's content, then by the line of each selected copy."""


@dataclass(frozen=True)
class Selection:
    group: Group
    hold: Hold | None
    places: list[tuple[str, Block]]

    def is_held_as(self, *codes: str) -> bool:
        return self.hold is not None and self.hold.code in codes


Decision = Callable[[Selection, Block], dict[str, str] | None]
"""The fields to set on one of the selected blocks; None removes the block."""


class Choice(NamedTuple):
    """The options of `pending resolve`."""

    vault: str | None
    update: str | None
    title: str | None
    rekey: bool
    send: bool
    done: bool
    supersede: bool
    discard: bool
    reason: str


def _chosen(project: Project, choice: Choice) -> Decision:
    @cache
    def name_of(target: str) -> str:
        return Library(project).resolve(target).name

    ways = (
        choice.vault and _retarget(project, name_of(choice.vault)),
        choice.update and _as_update_of(item_to_change(project, choice.update)),
        choice.title and _retitle(choice.title),
        choice.rekey and rekey(name_of),
        choice.send and _send_anyway(),
        choice.done and _mark_done,
        choice.supersede and supersede(choice.reason),
        choice.discard and discard,
    )
    if len(asked := [way for way in ways if way]) != 1:
        raise UsageError(
            "Choose one of --vault, --update, --title, --rekey, --send, --done, --supersede "
            "and --discard."
        )
    return asked[0]


def _retarget(project: Project, vault: str) -> Decision:
    def decide(selection: Selection, block: Block) -> dict[str, str]:
        _require_unwritten(selection)
        older: Sequence[str] = ()
        with suppress(ValueError):  # The flush holds a block whose list is damaged.
            older = References.read(block.fields).supersedes
        renamed = renamed_for(project, vault, older)
        return {"Target Vault": vault, **References(supersedes=renamed).fields}

    return decide


def _as_update_of(item_id: str) -> Decision:
    """Let a create replace the text of an existing item instead."""
    return _as_another_change({"Operation": "update", "KnowledgeId": " ".join(item_id.split())})


def _retitle(title: str) -> Decision:
    if not 0 < len(title := " ".join(title.split())) <= TITLE_LIMIT:
        raise UsageError(f"A title has 1 to {TITLE_LIMIT} characters.")
    return _as_another_change({TITLE: title})


def _as_another_change(fields: dict[str, str]) -> Decision:
    def decide(selection: Selection, block: Block) -> dict[str, str]:
        _require_unwritten(selection)
        if (mutation := _runnable(block)).operation != "create":
            raise KnowqError(
                f"The block on line {block.line} changes an item; it does not create one.",
                "Correct it in the file, then flush.",
            )
        # Under its old key, a replay of the block as it was would be a collision.
        key = f"knowq:rekeyed:{short_hash(mutation.identity, *fields.values())}"
        return {**fields, "Idempotency Key": key}

    return decide


def rekey(name_of: Callable[[str], str]) -> Decision:
    """A key for each distinct change. Equal blocks get equal keys, and stay one retry group.

    `name_of` gives a target's vault, so that two spellings of one vault count as equal.
    """

    def decide(selection: Selection, block: Block) -> dict[str, str]:
        _require_unwritten(selection)
        mutation = _runnable(block)
        with suppress(KnowqError):
            mutation = replace(mutation, target=name_of(mutation.target))
        return {
            "Idempotency Key": f"knowq:rekeyed:{short_hash(mutation.identity)}",
            "Previous Key": mutation.key,
            "Target Vault": mutation.target,
        }

    return decide


def _send_anyway() -> Decision:
    permit = f"{clock.timestamp(clock.now())}-{os.urandom(2).hex()}"

    def decide(selection: Selection, block: Block) -> dict[str, str] | None:
        _runnable(block)
        if selection.group.is_collision:
            raise KnowqError("Several changes share this key.", "Give each its own with --rekey.")
        if selection.is_held_as("CHANGED_SINCE"):  # Its key belongs to the first item.
            return _as_another_change({"Send Anyway": permit})(selection, block)
        is_secret = selection.is_held_as("LIKELY_CREDENTIAL")
        return {"Allow Secret": "yes"} if is_secret else {"Send Anyway": permit}

    return decide


def _mark_done(selection: Selection, block: Block) -> dict[str, str] | None:
    """The flush gives the key its receipt. A malformed or colliding block has no key to itself."""
    group = selection.group
    if group.is_collision and len(selection.places) > 1:
        lines = ", ".join(place_handle(file, each.line) for file, each in selection.places)
        raise KnowqError(
            "Several changes share this key.", f"Name the ones that are in the vault: {lines}."
        )
    return None if group.mutation is None or group.is_collision else {"Marked Done": "yes"}


def supersede(reason: str) -> Decision:
    fields = {"Queue Status": "superseded", "Supersession Reason": " ".join(reason.split())}

    def decide(selection: Selection, block: Block) -> dict[str, str]:
        if selection.is_held_as("NOT_A_BLOCK") or not block.stamp:
            raise KnowqError(
                f"The text on line {block.line} is no block, so it cannot carry a status.",
                "Correct it in the file, or use --discard.",
            )
        return {label: value for label, value in fields.items() if value}

    return decide


def discard(selection: Selection, block: Block) -> None:
    return None


def _runnable(block: Block) -> Mutation:
    mutation = read_mutation(block)
    if not isinstance(mutation, Mutation):
        raise KnowqError(
            f"The block on line {block.line} is malformed. {mutation.detail}",
            "Correct it in the file, then flush.",
        )
    return mutation


def _require_unwritten(selection: Selection) -> None:
    """A new key or vault settles nothing about an attempt whose outcome is open."""
    if selection.is_held_as(*_MAY_BE_WRITTEN):
        raise KnowqError(
            "The block may have been written already.",
            "Check the vault, then settle it with --done or --send.",
        )


class Settled(NamedTuple):
    blocks: int
    removed: list[str]
    """Where each deleted block stood, and its title."""


def resolve(
    project: Project,
    names: Sequence[str],
    choice: Choice,
    confirm: Callable[[list[str]], bool] | None,
    runner: JobRunner,
) -> ResolveResult:
    decision, selections = _chosen(project, choice), select(project, names)
    places = [each.group.describe(*place) for each in selections for place in each.places]
    if choice.discard and confirm and not confirm(places):
        raise KnowqError("Nothing was discarded.")
    blocks, removed = settle(project, selections, decision)
    for place in removed:
        runner.notice(f"Removed {place}")
    if any(name.startswith(("line:", "legacy:")) for name in names):
        runner.notice("Later blocks have new line numbers; `knowq pending` lists them.")
    if choice.supersede:
        return ResolveResult(superseded=blocks)
    if choice.discard:
        return ResolveResult(discarded=blocks)
    return runner.run(flush_request(project), ResolveResult)


def select(project: Project, names: Sequence[str]) -> list[Selection]:
    """The blocks that `names` mean: each is a key, `line:N`, `legacy:N` or `code:CODE`."""
    known: dict[str | None, list[Selection]] = {}
    for group, hold in waiting_groups(project):
        for name in (group.key, hold and f"code:{hold.code}"):
            known.setdefault(name, []).append(Selection(group, hold, group.places))
        for file, block in group.places:
            known[place_handle(file, block.line)] = [Selection(group, hold, [(file, block)])]
    if unknown := [name for name in names if name not in known]:
        raise KnowqError(
            f"No waiting block is called {unknown[0]!r}.", "`knowq pending` lists them."
        )
    return [selection for name in dict.fromkeys(names) for selection in known[name]]


def settle(project: Project, selections: list[Selection], decision: Decision) -> Settled:
    """Apply `decision` to the selected blocks, if they are still there."""
    changes: dict[str, _Changes] = {}
    removed = []
    for selection in selections:
        for file, block in selection.places:
            if selection.is_held_as("MERGE_CONFLICT"):  # An edit could take one marker with it.
                raise KnowqError(
                    f"{file}, line {block.line}: the block is part of a git conflict.",
                    "Resolve the conflict in the file first.",
                )
            fields = decision(selection, block)
            changes.setdefault(file, {}).setdefault(_content(block), {})[block.line] = fields
            if fields is None:
                removed.append(selection.group.describe(file, block))
    queue = Queue(project)
    with queue.lock():
        for file, wanted in changes.items():
            if not queue.files[file].rewrite(partial(_edited, wanted=wanted)):
                raise KnowqError(
                    f"Nothing changed in {file}: the block is gone, or already says so.",
                    "`knowq pending` shows what waits now.",
                )
    if decision is discard:
        erase_drained(project)
    return Settled(sum(len(selection.places) for selection in selections), removed)


def erase_drained(project: Project) -> None:
    """Erase text that has left the queue from its replaced files and a failed flush's batches."""
    for outbox in Queue(project).files.values():
        outbox.erase_replaced()
    clear_spool(project, stale_after=_RUNNING_FLUSH_SECONDS)


def _edited(file: TextFile, wanted: _Changes) -> str:
    def replacement(block: Block, fields: dict[str, str] | None) -> str:
        written = file.text[block.start : block.end]
        if fields is None:
            return ""
        written = with_fields(written, fields, file.newline)
        is_newly_keyed = "Idempotency Key" in fields and not block.closed
        return with_closing_rule(written, file.newline) if is_newly_keyed else written

    left = {content: list(copies.values()) for content, copies in wanted.items()}
    blocks = parse_queue(file.text).blocks
    replacements = {
        block.start: replacement(block, left[content].pop())
        for block in blocks
        if left.get(content := _content(block))  # Of equal blocks, only as many as were selected.
    }
    _require_whole_doubts(blocks, {start for start, text in replacements.items() if not text})
    return replace_blocks(file.text, blocks, replacements)


def _require_whole_doubts(blocks: list[Block], removed: set[int]) -> None:
    """Blocks that may be one payload go together: the rest would be flushed as if it were whole."""
    unclear = [block for block in blocks if block.flaw and block.flaw.code == "UNCLOSED_FENCE"]
    for _, run in groupby(unclear, key=lambda block: block.flaw):
        concerned = list(run)
        if len({block.start in removed for block in concerned}) > 1:
            lines = ", ".join(str(block.line) for block in concerned)
            raise KnowqError(
                f"The blocks on lines {lines} may be one payload, so none can go alone.",
                "Name them all, or first correct the fence as `knowq pending` describes.",
            )


def _content(block: Block) -> tuple[object, ...]:
    """Finds a block again after the lines above it have changed."""
    return block.stamp, block.title, tuple(block.fields.items()), *block.other_fields, block.body
