"""What a person may decide about a held block, as the fields to set on it."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from knowq.aging.intake import item_to_change
from knowq.capture.messages import Hold, place_handle
from knowq.capture.mutation import TITLE_LIMIT, Mutation, read_mutation, short_hash
from knowq.capture.queue.edits import TITLE
from knowq.capture.queue.fields import Block
from knowq.capture.triage import Group
from knowq.project.root import Project
from knowq.system import clock
from knowq.system.errors import KnowqError, UsageError
from knowq.vaults.library import Library

_MAY_BE_WRITTEN = ("OUTCOME_UNKNOWN", "AMEND_QUEUED")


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


def chosen(project: Project, choice: Choice) -> Decision:
    @cache
    def name_of(target: str) -> str:
        return Library(project).resolve(target).name

    ways = (
        choice.vault and retarget(name_of(choice.vault)),
        choice.update and as_update_of(item_to_change(project, choice.update)),
        choice.title and retitle(choice.title),
        choice.rekey and rekey(name_of),
        choice.send and send_anyway(),
        choice.done and mark_done,
        choice.supersede and supersede(choice.reason),
        choice.discard and discard,
    )
    if len(asked := [way for way in ways if way]) != 1:
        raise UsageError(
            "Choose one of --vault, --update, --title, --rekey, --send, --done, --supersede "
            "and --discard."
        )
    return asked[0]


def retarget(vault: str) -> Decision:
    def decide(selection: Selection, block: Block) -> dict[str, str]:
        _require_unwritten(selection)
        return {"Target Vault": vault}

    return decide


def as_update_of(item_id: str) -> Decision:
    """Let a create replace the text of an existing item instead."""
    return _as_another_change({"Operation": "update", "KnowledgeId": " ".join(item_id.split())})


def retitle(title: str) -> Decision:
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


def send_anyway() -> Decision:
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


def mark_done(selection: Selection, block: Block) -> dict[str, str] | None:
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
