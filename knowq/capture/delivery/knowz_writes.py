"""The Knowz calls that carry out a mutation, and how to tell whether one has had its effect."""

import re
import time
import uuid
from itertools import islice
from typing import Any, Literal, NamedTuple

from knowq.capture import preflight
from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import TITLE_LIMIT, Mutation
from knowq.capture.preflight import EFFECTS
from knowq.vaults.base import Item, short_hash
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.ledger import Attempt
from knowq.vaults.knowz.replies import KnowzError, Rejected, Uncertain
from knowq.vaults.knowz.vault import KnowzVault
from knowq.vaults.vault_file import fold

AMEND = "amend_knowledge"
ASYNC_AMEND = "amend_knowledge_async"
AMEND_STATUS = "get_amend_request_status"

_WRITE_SECONDS = 30.0
_REWRITE_SECONDS = 120.0  # A self-hosted amend waits for a language model.
_POLL_SECONDS = 10.0
_SAFE_AMEND_TOKENS = 3000  # That model's output may be cut at 4,000, and nothing checks.

_RECENT_ITEMS = 50  # Each costs a request, and the server allows a hundred a minute.
_CLOCK_SKEW_SECONDS = 300
_PLACEHOLDER_TITLE = re.compile(
    r"(?:untitled(?: \w+)?|(?:new )?(?:note|document)|(?:media )?file|n/a|unknown)\W*\d*"
)


class Write(NamedTuple):
    tool: str
    arguments: dict[str, object]
    wait: float = _WRITE_SECONDS


class Queued(NamedTuple):
    request_id: str


def is_hosted(client: KnowzClient) -> bool:
    return ASYNC_AMEND in client.tools


def require_tools(client: KnowzClient, mutation: Mutation) -> None:
    if mutation.operation == "create":
        client.require("create_knowledge", "get_knowledge_item", "list_vaults")
    elif mutation.operation == "update":
        client.require("get_knowledge_item", "update_knowledge")
    else:
        client.require("get_knowledge_item", *([] if _amends_later(client) else [AMEND]))


def ways_to_write(
    vault: KnowzVault, mutation: Mutation, item: Item | None, repeats: int = 0
) -> list[Write | Hold]:
    """Best first. A later way is for a server that rejects the one before as unknown.

    `repeats` counts the earlier times that a derived key has made this very change.
    """
    if len(mutation.new_title or "") > TITLE_LIMIT:
        return [Hold("malformed", "TITLE_TOO_LONG", f"Its title is over {TITLE_LIMIT} characters.")]
    if item is None:
        arguments: dict[str, object] = {
            "title": mutation.title,
            "content": mutation.payload,
            "knowledgeType": "Note",
            "vaultId": vault.id,
        }
        optional = {"tags": mutation.tags, "source": mutation.source}
        return [Write("create_knowledge", arguments | {k: v for k, v in optional.items() if v})]
    if mutation.operation == "update":
        # No vaultId, which would move the item, and no tags, which would replace them all.
        title = {"title": mutation.new_title} if mutation.new_title else {}
        return [Write("update_knowledge", {"id": item.id, "content": mutation.payload, **title})]

    amend: dict[str, object] = {"id": item.id, "instruction": mutation.payload}
    ways: list[Write | Hold] = []
    if _amends_later(vault.client):
        request_id = _request_id(vault, mutation, repeats)
        ways.append(Write(ASYNC_AMEND, amend | {"amendRequestId": request_id}))
    if AMEND in vault.client.tools:
        ways.append(_truncation_risk(mutation, item) or Write(AMEND, amend, _REWRITE_SECONDS))
    return ways


def read_answer(tool: str, mutation: Mutation, reply: Any) -> Done | Queued:
    match mutation.operation, reply:
        case "amend", {"amendRequestId": str(request_id)} if request_id:
            return Queued(request_id)
        case (
            ("create", {"id": str(item_id)})
            | ("update", {"id": str(item_id)})
            | ("amend", {"status": "amended", "id": str(item_id)})
        ) if item_id and reply.get(EFFECTS[mutation.operation]) is not False:
            return Done(EFFECTS[mutation.operation], item_id)
    raise Uncertain(f"{tool} answered without confirming the write.")


def await_amend(client: KnowzClient, mutation: Mutation, request_id: str) -> Done | Hold:
    """`queued` is not done: the block stays until the server says `completed`."""
    deadline, pause = time.monotonic() + _POLL_SECONDS, 0.1
    while True:
        try:
            reply = client.read(
                AMEND_STATUS, amendRequestId=request_id, knowledgeId=mutation.knowledge_id
            )
        except KnowzError as error:
            if isinstance(error, Rejected) and error.status == 404:
                detail = "The server had taken the amend, but no longer knows of it."
                return Hold("mcp_failure", "OUTCOME_UNKNOWN", detail)
            detail = f"The server has taken the amend, but does not say how it went. {error.cause}"
            return Hold("mcp_failure", "AMEND_QUEUED", detail)
        status = str(reply.get("status") if isinstance(reply, dict) else None).lower()
        if status == "completed":
            return Done("amended", mutation.knowledge_id)
        if status in ("failed", "stalebase", "cancelled"):
            return Hold(
                "mcp_failure", "AMEND_FAILED", f"The server ended the amend as {reply['status']}."
            )
        if status not in ("queued", "processing"):
            raise Uncertain(f"{AMEND_STATUS} answered with a status that is not known.")
        if time.monotonic() + pause > deadline:
            return Hold("mcp_failure", "AMEND_QUEUED", "The server has not finished the amend yet.")
        time.sleep(pause)
        pause = min(pause * 2, 2.0)


def _amends_later(client: KnowzClient) -> bool:
    return {ASYNC_AMEND, AMEND_STATUS} <= client.tools


def _request_id(vault: KnowzVault, mutation: Mutation, repeats: int) -> str:
    """The same from every checkout and attempt, so that the server can drop repeats."""
    parts = [
        vault.id.lower(),
        mutation.key,
        mutation.fingerprint,
        mutation.send_anyway,
        str(repeats),
    ]
    return str(uuid.uuid5(uuid.NAMESPACE_URL, "knowq:" + "\n".join(parts)))


def _truncation_risk(mutation: Mutation, item: Item) -> Hold | None:
    # About four bytes a token holds for English, and errs on the safe side for Chinese.
    tokens = len((item.content + mutation.payload).encode(errors="replace")) / 4
    if tokens <= _SAFE_AMEND_TOKENS or mutation.send_anyway:
        return None
    detail = "The item is so long that the server's rewrite could cut it off. Use an update."
    return Hold("ambiguous_target", "AMEND_TARGET_TOO_LONG", detail)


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


def weigh_evidence(
    found: Evidence, in_flight: str | None, *, is_hosted: bool
) -> Done | Hold | None:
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
