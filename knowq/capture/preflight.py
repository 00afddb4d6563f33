"""Has this mutation's effect already happened? Pure decisions, the same for every vault."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from knowq.capture.messages import PASSING, Done, Effect, Hold
from knowq.capture.mutation import Mutation
from knowq.vaults.base import AMENDED, Item, OwnVault, Receipt, content_digest, trimmed
from knowq.vaults.versions import unpacked

EFFECTS: dict[str, Effect] = {"create": "created", "amend": "amended", "update": "updated"}
ERASED = Done(
    "reconciled",
    None,
    "Its item was deleted since, and stays so. A new --key saves it again.",
)
_SHORTEST_SENTENCE = 20  # Shorter text turns up inside a paragraph by chance.

_FORGOTTEN = "A file's item was forgotten, and stays so until the file changes."
_OUTDATED = "A file is an earlier version of its item, which was left as it is."


def in_order(
    mutations: Sequence[Mutation], apply: Callable[[Mutation], Done | Hold]
) -> list[Done | Hold]:
    """Apply each in turn, but let no change overtake a held one to the same item."""
    verdicts: list[Done | Hold] = []
    blockers: dict[str, Hold] = {}
    for mutation in mutations:
        blocker = None if mutation.send_anyway else blockers.get(mutation.knowledge_id.lower())
        verdicts.append(verdict := blocker or apply(mutation))
        if (
            mutation.knowledge_id
            and isinstance(verdict, Hold)
            and verdict.reason != "missing_target"
        ):
            blockers.setdefault(mutation.subject, behind(mutation.key, verdict))
    return verdicts


def behind(key: str, hold: Hold) -> Hold:
    """The hold for a change that must not overtake the held one under `key`."""
    passing = hold.reason in PASSING
    detail = f"It waits for the earlier change {key} to the same item."
    return Hold(hold.reason if passing else "ambiguous_target", "BEHIND_HELD_BLOCK", detail)


def check_receipts(
    mutation: Mutation, receipts: Sequence[Receipt], job: str | None
) -> Done | Hold | None:
    """What the key's earlier uses, oldest first, mean for this one. None: it is new."""
    if not receipts:
        return None
    fingerprint = mutation.fingerprint
    # A derived key is reused. Going back to older content is a new change, unless this is that
    # very block again, which only its timestamp can tell. An update may be going back even to
    # its key's last use, since another key can have changed the item in between.
    may_go_back = mutation.goes_back or (
        mutation.has_derived_key and mutation.operation == "update"
    )
    for receipt in reversed(receipts):
        is_replay = mutation.shares_stamp(receipt.stamp) or (
            receipt is receipts[-1] and not may_go_back
        )
        if receipt.fingerprint == fingerprint and is_replay:
            own_work = receipt.job == job  # This step did it, and died before saying so.
            return Done(EFFECTS[mutation.operation] if own_work else "reconciled", receipt.item_id)
    if mutation.has_derived_key:
        return None
    return key_collision("Its key was already used for a different change.")


def check_again(mutation: Mutation, known: Done, item: Item | None) -> Done | Hold | None:
    """A change that was done once is asked for anew. It is still done only if its item says so."""
    if item is None:
        return None if mutation.operation == "create" else ERASED
    if mutation.operation == "create" and not _began_as(item, mutation.payload):
        detail = f"Item {item.id} was saved with this text, and says something else now."
        return Hold("ambiguous_target", "CHANGED_SINCE", detail)
    is_lost = trimmed(mutation.payload) not in trimmed(item.content)
    return None if mutation.operation == "amend" and is_lost else known


def has_history(mutation: Mutation, receipts: Sequence[Receipt]) -> bool:
    return isinstance(check_receipts(mutation, receipts, None), Done)


def key_collision(detail: str) -> Hold:
    return Hold("collision", "IDEMPOTENCY_KEY_COLLISION", detail)


def check(mutation: Mutation, vault: OwnVault) -> Done | Hold | None:
    if mutation.operation != "create":
        return check_change(mutation, vault.get(mutation.knowledge_id))
    return check_create(mutation, vault.titled(mutation.title))


def check_create(mutation: Mutation, same_title: Sequence[Item]) -> Done | Hold | None:
    references = mutation.references
    same_text = [item for item in same_title if _began_as(item, mutation.payload)]
    identical = {i.id for i in same_text if references.are_in(i)} - set(references.supersedes)
    if len(identical) == 1 or (identical and mutation.send_anyway):
        return Done("reconciled", min(identical))
    # A successor often has its predecessor's title.
    if not same_title or mutation.send_anyway or (references.supersedes and not identical):
        return None
    if identical:
        return Hold("ambiguous_target", "AMBIGUOUS_MATCH", "Several items already match it.")
    other = "files" if same_text else "content"
    detail = f"Item {(same_text or same_title)[0].id} has the same title, but other {other}."
    return Hold("ambiguous_target", "AMBIGUOUS_MATCH", detail)


def check_change(mutation: Mutation, item: Item | None) -> Done | Hold | None:
    if item is None:
        code = f"MISSING_{mutation.operation.upper()}_TARGET"
        return Hold("missing_target", code, f"There is no item {mutation.knowledge_id}.")
    if mutation.operation == "amend":
        is_done = _is_reflected(mutation.payload, item.content)
    else:
        is_done = item.content == mutation.payload and mutation.new_title in (None, item.title)
    return Done("reconciled", item.id) if is_done and mutation.references.are_in(item) else None


def is_same_text(one: str, other: str) -> bool:
    return trimmed(one) == trimmed(other)


def _began_as(item: Item, text: str) -> bool:
    """An item that has only been amended is still the one that its text made."""
    content, text = trimmed(item.content), trimmed(text)
    added = content.removeprefix(text).lstrip()
    return content.startswith(text) and (not added or added.startswith(AMENDED.lstrip()))


def _is_reflected(delta: str, content: str) -> bool:
    """Whether the delta stands in the content as whole lines or whole sentences.

    Text from before the last amendment does not count: that amendment may have overruled it.
    """
    delta = trimmed(delta)
    latest = f"\n{trimmed(content.rpartition(AMENDED)[2])}\n"
    if f"\n{delta}\n" in latest:
        return True
    is_sentence = len(delta) >= _SHORTEST_SENTENCE and delta[-1] in ".!?。"
    return is_sentence and any(
        f"{before}{delta}{after}" in latest
        for before in ("\n", ". ", "! ", "? ", "] ", "。")
        for after in (" ", "\n")
    )


def amended(content: str, delta: str, day: str) -> str:
    """An amend of an item that knowq keeps: the delta becomes a dated note."""
    return f"{content}{AMENDED}{day}:**\n{delta}"


def changed(item: Item, mutation: Mutation, now: str) -> Item:
    """The item after an amend or an update."""
    content = mutation.payload
    if mutation.operation == "amend":
        content = amended(item.content, mutation.payload, day=now[:10])
    item = item._replace(title=mutation.new_title or item.title, content=content, updated=now)
    return mutation.references.added_to(item)


class ImportWrite(NamedTuple):
    item: Item | None
    """The one to update; None to create one."""
    versions: Sequence[Item] = ()

    @property
    def foreseen(self) -> Done:
        return Done("updated", self.item.id) if self.item else Done("created", None)


def check_import(
    mutation: Mutation, vault: OwnVault, receipts: Sequence[Receipt], job: str | None
) -> Done | Hold | ImportWrite:
    """`receipts` are those of the file's earlier imports, oldest first."""
    file = mutation.imported
    assert file is not None
    own = mutation.fingerprint
    for number, receipt in enumerate(receipts):
        if own.startswith(receipt.fingerprint) and mutation.shares_stamp(receipt.stamp):
            if receipt.job != job:
                return Done("reconciled", receipt.item_id)
            return Done("updated" if number else "created", receipt.item_id)

    digests = (own, file.earlier_digest)
    is_unchanged = any(d.startswith(last.fingerprint) for last in receipts[-1:] for d in digests)
    item_id = file.id or next((each.item_id for each in reversed(receipts) if each.item_id), None)
    versions = unpacked(file.versions, mutation.payload)
    if not (item := vault.get(item_id) if item_id else None):
        if is_unchanged and item_id and vault.is_forgotten(item_id):
            return Done("reconciled", item_id, _FORGOTTEN)
        if file.id:
            return ImportWrite(None, versions)
        same = (i for i in vault.titled(mutation.title) if content_digest(i) == own)
        return next((Done("reconciled", each.id) for each in same), ImportWrite(None, versions))

    current = content_digest(item)
    if current == own or (is_unchanged and not mutation.send_anyway):
        return Done("reconciled", item.id)
    earlier = list(vault.earlier_versions(item))
    bases = [file.exported_as, *(each.fingerprint for each in receipts)]
    is_newer = len(versions) > len(earlier) and _is_among(item, versions)
    is_older = file.exported_as in ("", own) and _is_among(mutation.as_item(""), earlier)
    if is_older and file.id and not (is_newer or mutation.send_anyway):
        return Done("reconciled", item.id, _OUTDATED)
    if is_newer or mutation.send_anyway or current.startswith(tuple(filter(None, bases))):
        return ImportWrite(item)
    detail = f"The file and item {item.id} have both changed since they were last the same."
    return Hold("ambiguous_target", "BOTH_CHANGED", detail)


def reimported(item: Item, mutation: Mutation, now: str) -> Item:
    new = mutation.as_item(now)
    return item._replace(
        title=new.title, content=new.content, category=new.category, front=new.front, updated=now
    )


def _is_among(item: Item, versions: Sequence[Item]) -> bool:
    return any(v.title == item.title and is_same_text(v.content, item.content) for v in versions)
