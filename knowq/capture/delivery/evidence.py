"""Find out what became of a Knowz write whose reply we never saw."""

import re
from itertools import islice
from typing import Literal, NamedTuple

from knowq.capture import preflight
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation, short_hash
from knowq.vaults.base import Item
from knowq.vaults.knowz.ledger import Attempt
from knowq.vaults.knowz.vault import KnowzVault
from knowq.vaults.vault_file import fold

_RECENT_ITEMS = 50  # Each costs a request, and the server allows a hundred a minute.
_CLOCK_SKEW_SECONDS = 300
_PLACEHOLDER_TITLE = re.compile(
    r"(?:untitled(?: \w+)?|(?:new )?(?:note|document)|(?:media )?file|n/a|unknown)\W*\d*"
)


class Evidence(NamedTuple):
    state: Literal["visible", "absent", "unclear"]
    item_id: str | None = None
    detail: str = ""


def look_for_effect(vault: KnowzVault, mutation: Mutation, attempt: Attempt) -> Evidence:
    if mutation.operation == "create":
        return _look_for_item(vault, mutation, attempt)
    item = vault.get(mutation.knowledge_id)
    if isinstance(preflight.check_change(mutation, item), Done):
        return Evidence("visible", mutation.knowledge_id)
    if item is None:
        return Evidence("unclear", detail="The item no longer exists.")
    if attempt.content_before in ("", short_hash(item.content)):
        return Evidence("absent")
    return Evidence("unclear", detail="The item has changed since, by this write or by another.")


def why_in_flight(attempt: Attempt, now: float, server_timeout: float) -> str | None:
    """Why the write could still land; None once it cannot."""
    if attempt.sender is None:
        return "Its sender is unknown: Redis was emptied, or the server's address or vault changed."
    if attempt.ended is None:
        sender = attempt.sender
        return (
            f"Its sender (pid {sender.pid} on {sender.host}) may only be frozen, and yet send it."
        )
    if (left := attempt.ended + server_timeout - now) > 0:
        return f"The server may be working on it for another {left:.0f} s; flush again after that."
    return None


def decide(found: Evidence, in_flight: str | None, *, is_hosted: bool) -> Done | Hold | None:
    """None means that the write provably never happened, and may be sent again."""
    if found.state == "visible":
        return Done("reconciled", found.item_id)
    if found.state == "unclear":
        return outcome_unknown(found.detail)
    if in_flight:
        return outcome_unknown(in_flight)
    if is_hosted:
        return outcome_unknown("The hosted service does not promise to show a write at once.")
    return None


def outcome_unknown(why: str) -> Hold:
    return Hold("mcp_failure", "OUTCOME_UNKNOWN", f"The write may or may not have landed. {why}")


def namesakes(vault: KnowzVault, mutation: Mutation) -> list[Item]:
    """The items that this create may already have made, or would clash with."""
    items = vault.titled(mutation.title)
    if not items and _may_be_retitled(mutation) and "list_knowledge_items" in vault.client.tools:
        recent = islice(vault.created_since(0), _RECENT_ITEMS)
        items = list(
            islice((i for i in recent if preflight.is_same_text(i.content, mutation.payload)), 1)
        )
    return items


def _look_for_item(vault: KnowzVault, mutation: Mutation, attempt: Attempt) -> Evidence:
    same_title = vault.titled(mutation.title)
    for item in same_title:
        if preflight.is_same_text(item.content, mutation.payload):
            return Evidence("visible", item.id)

    # The server rewrites some titles in the background, so compare new items by content too.
    saw_all = False
    if "list_knowledge_items" in vault.client.tools:
        recent = vault.created_since(attempt.sent - _CLOCK_SKEW_SECONDS)
        for item in islice(recent, _RECENT_ITEMS):
            if preflight.is_same_text(item.content, mutation.payload):
                return Evidence("visible", item.id)
        saw_all = next(recent, None) is None
    if same_title and not mutation.send_anyway:
        return Evidence(
            "unclear", detail=f"Item {same_title[0].id} has its title, but other content."
        )
    if _may_be_retitled(mutation) and not saw_all:
        return Evidence("unclear", detail="The server may have given it another title.")
    return Evidence("absent")


def _may_be_retitled(mutation: Mutation) -> bool:
    title = fold(mutation.title).rstrip(".…")
    opening = fold(mutation.payload[: 2 * len(title) + 100]).lstrip("# ")
    return bool(_PLACEHOLDER_TITLE.fullmatch(title)) or opening.startswith(title)
