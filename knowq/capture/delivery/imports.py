"""What an imported file means for a vault. Each receipt names the content that was imported."""

from collections.abc import Sequence
from typing import NamedTuple

from knowq.capture.messages import Done, Hold
from knowq.capture.mutation import Mutation
from knowq.capture.preflight import is_same_text
from knowq.vaults.base import Item, OwnVault, Receipt
from knowq.vaults.names import content_digest
from knowq.vaults.versions import unpacked

_FORGOTTEN = "A file's item was forgotten, and stays so until the file changes."
_OUTDATED = "A file is an earlier version of its item, which was left as it is."


class Write(NamedTuple):
    item: Item | None
    """The one to update; None to create one."""
    versions: Sequence[Item] = ()

    @property
    def foreseen(self) -> Done:
        return Done("updated", self.item.id) if self.item else Done("created", None)


def decide(
    mutation: Mutation, vault: OwnVault, receipts: Sequence[Receipt], job: str | None
) -> Done | Hold | Write:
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
            return Write(None, versions)
        same = (i for i in vault.titled(mutation.title) if content_digest(i) == own)
        return next((Done("reconciled", each.id) for each in same), Write(None, versions))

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
        return Write(item)
    detail = f"The file and item {item.id} have both changed since they were last the same."
    return Hold("ambiguous_target", "BOTH_CHANGED", detail)


def updated(item: Item, mutation: Mutation, now: str) -> Item:
    new = mutation.as_item(now)
    return item._replace(
        title=new.title, content=new.content, category=new.category, front=new.front, updated=now
    )


def _is_among(item: Item, versions: Sequence[Item]) -> bool:
    return any(v.title == item.title and is_same_text(v.content, item.content) for v in versions)
