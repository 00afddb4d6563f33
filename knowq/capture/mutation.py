"""What a block asks of a vault, and the keys that identify it."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Literal, cast

from pydantic import TypeAdapter

from knowq.capture.queue.fields import OPERATIONS, Block, Flaw, decode_payload
from knowq.text.decoding import MB
from knowq.text.front_matter import flow
from knowq.text.lines import bare, without_comment
from knowq.text.names import names_in
from knowq.vaults.base import Item, Receipt, content_digest, short_hash, trimmed, with_references
from knowq.vaults.vault_file import fold
from knowq.vaults.versions import Version

MOST_REFERENCES = 200


@dataclass(frozen=True, slots=True)
class References:
    files: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.files or self.supersedes)

    @classmethod
    def read(cls, fields: dict[str, str]) -> "References":
        """Raises ValueError. Other tools' `Files` and `Supersedes` fields are content."""
        if "knowqfiles" not in fields and "knowqsupersedes" not in fields:
            return NO_REFERENCES
        return cls(
            _listed(fields.get("knowqfiles", "")), _listed(fields.get("knowqsupersedes", ""))
        )

    @property
    def fields(self) -> dict[str, str]:
        listed = {"Knowq Files": self.files, "Knowq Supersedes": self.supersedes}
        return {label: flow(values) for label, values in listed.items() if values}

    @property
    def as_text(self) -> str:
        """What follows the payload in its fingerprint, and on a server that has no such fields."""
        if not self:
            return ""
        listed = {"Files": self.files, "Supersedes": self.supersedes}
        return "".join(f"\n\n{k}: {', '.join(sorted(v))}" for k, v in listed.items() if v)

    def are_in(self, item: Item) -> bool:
        older = set(self.supersedes) - {item.id}
        return set(self.files) <= set(item.files) and older <= set(item.supersedes)

    def added_to(self, item: Item) -> Item:
        return with_references(item, self.files, self.supersedes)


NO_REFERENCES = References()


def _listed(written: str) -> tuple[str, ...]:
    """A JSON list, or as a person types it."""
    if written.startswith("[") and written.count("[") != written.count("]") and '"]' not in written:
        raise ValueError("It is not closed.")
    values = names_in(written)
    try:
        with suppress(json.JSONDecodeError):
            values = json.loads(written) if written.startswith("[") else values
    except RecursionError:
        raise ValueError("It is nested.") from None
    if len(values) > MOST_REFERENCES or not all(isinstance(each, str) for each in values):
        raise ValueError("It is no short list of texts.")
    "".join(values).encode()  # An escaped half of a surrogate pair raises a ValueError too.
    return tuple(sorted({name for each in values if (name := each.strip().strip("`"))}))


@dataclass(frozen=True, slots=True)
class Imported:
    origin: str
    """A digest of what the file is known by."""
    id: str = ""
    created: str = ""
    updated: str = ""
    front: str = ""
    exported_as: str = ""
    """The item's content digest when it was exported."""
    versions: tuple[Version, ...] = ()
    earlier_digest: str = ""
    """The content digest that the same file had when its first heading was its title."""

    @property
    def line(self) -> str:
        return flow({name: value for name, value in asdict(self).items() if value})

    @staticmethod
    def parse(line: str) -> "Imported":
        return _adapter().validate_json(line)


@cache
def _adapter() -> TypeAdapter[Imported]:
    return TypeAdapter(Imported)


Operation = Literal["create", "amend", "update"]

PAYLOAD_LIMIT = 1 * MB
TITLE_LIMIT = 450  # What Knowz stores.
DERIVED_PREFIX = "knowq:derived:"
CREATE_PREFIX = "knowq:create:"
KEEP_PREFIX = "knowq:keep:"
IMPORT_PREFIX = "knowq:import:"

_ABSENT = frozenset({"", "-", "—", "n/a", "none", "null"})
_DECORATED = re.compile(r"^(?:amend|update)\s*:|\((?:amend|update)\)$", re.IGNORECASE)


@dataclass(frozen=True)
class Mutation:
    key: str
    operation: Operation
    target: str
    title: str
    payload: str
    knowledge_id: str = ""
    semantic_key: str = ""
    category: str = ""
    source: str = ""
    stamp: str = ""
    """The heading's timestamp; for a retry group, one on each line. No part of the identity.

    Those above a blank line belong to copies that another change has overtaken.
    """
    send_anyway: str = ""
    """Set by `pending resolve --send`. Each value permits one send."""
    previous_key: str = ""
    """Set by `pending resolve --rekey`. This very change may have a history under it."""
    imported: Imported | None = None
    """Set by `import`. Such a create updates the item that its file made before."""
    references: References = NO_REFERENCES

    @cached_property
    def fingerprint(self) -> str:
        """Equal for mutations with the same effect on one vault."""
        if self.imported:
            return content_digest(self.as_item(""))
        text = trimmed(self.payload + self.references.as_text)
        item = self.knowledge_id.lower() or self.semantic_key
        return short_hash(self.operation, item, self.new_title or "", text)

    @cached_property
    def identity(self) -> str:
        """Equal for the blocks of one retry group."""
        return short_hash(self.key, self.fingerprint, fold(self.target))

    @property
    def subject(self) -> str:
        """Mutations with one subject run one at a time, in the order of the file."""
        if self.imported:
            return self.imported.id.lower() or self.imported.origin
        return self.knowledge_id.lower() or f"title:{short_hash(fold(self.title))}"

    @property
    def receipt_key(self) -> str:
        """Every import of one file leaves its receipt under one key."""
        return IMPORT_PREFIX + self.imported.origin if self.imported else self.key

    def as_item(self, now: str) -> Item:
        """What a create makes."""
        item = Item("", self.title, self.payload, self.category, self.source, now, now)
        if file := self.imported:
            created = file.created or now
            return item._replace(
                id=file.id, created=created, updated=file.updated or created, front=file.front
            )
        return self.references.added_to(item)

    def as_plain_text(self) -> "Mutation":
        """For a vault that has no place for references. The fingerprint stays the same."""
        payload = self.payload + self.references.as_text
        return replace(self, payload=payload, references=NO_REFERENCES)

    def under_previous_key(self) -> "Mutation | None":
        return replace(self, key=self.previous_key) if self.previous_key else None

    def shares_stamp(self, stamp: str) -> bool:
        own = self.stamp.rpartition("\n\n")[2]
        return not set(own.split("\n")).isdisjoint(stamp.split("\n"))

    def is_replay(self, receipts: Iterable[Receipt]) -> bool:
        return any(self.shares_stamp(each.stamp) for each in receipts)

    def is_anew(self, receipts: Iterable[Receipt]) -> bool:
        """Whether somebody asks for it again, under a key that only its content gave it.

        A key that a writer chose says that the two are one change, whenever it comes.
        """
        is_unchosen = self.key.startswith((DERIVED_PREFIX, CREATE_PREFIX, KEEP_PREFIX))
        return is_unchosen and not self.is_replay(receipts)

    @property
    def goes_back(self) -> bool:
        """Whether the queue makes this change again, after another one has undone it."""
        return "\n\n" in self.stamp

    @property
    def has_derived_key(self) -> bool:
        return self.key.startswith(DERIVED_PREFIX)

    @property
    def new_title(self) -> str | None:
        """The title that the item has afterwards; None keeps its own."""
        keeps = self.operation == "amend" or (
            self.operation == "update" and (not self.title or _DECORATED.search(self.title))
        )
        return None if keeps else self.title

    @property
    def tags(self) -> list[str]:
        listed = re.search(r"^\[TAGS\]\s*(.*)", self.payload, re.MULTILINE)
        names = (name.strip() for name in listed[1].split(",")) if listed else ()
        # The server's unique index would fail the whole create on a repeated tag.
        unique: dict[str, str] = {}
        for name in filter(None, names):
            unique.setdefault(name.casefold(), name)
        return list(unique.values())


def written_key(block: Block) -> str:
    key = bare(block.fields.get("idempotencykey", ""))
    return "" if key.lower() in _ABSENT else key


def knowledge_id_of(block: Block) -> str:
    written = without_comment(block.fields["knowledgeid"]) if "knowledgeid" in block.fields else ""
    return "" if written.lower() in _ABSENT else written


def is_superseded(block: Block) -> bool:
    return _word(block, "queuestatus") == "superseded"


def read_mutation(block: Block) -> Mutation | Flaw:
    """The block's mutation, with a derived key if it has none, or why it is malformed."""
    if block.flaw:
        return block.flaw
    fields = block.fields
    knowledge_id = knowledge_id_of(block)
    target = bare(fields.get("targetvault", "")) or bare(fields.get("targetvaulttype", ""))
    key = written_key(block)

    operation = _operation(block, knowledge_id)
    if isinstance(operation, Flaw):
        return operation
    if flaw := _incompleteness(block, operation, knowledge_id, target, keyed=bool(key)):
        return flaw
    payload = _payload(block)
    if isinstance(payload, Flaw):
        return payload

    try:
        # `pending resolve --update` makes an ordinary update of it.
        is_import = "knowqimport" in fields and operation == "create"
        imported = Imported.parse(fields["knowqimport"]) if is_import else None
    except ValueError:
        return Flaw("BAD_IMPORT", "Its Knowq Import line is damaged. Import the file again.")

    try:
        references = References.read(fields)
    except ValueError:
        return Flaw("BAD_REFERENCES", "Its Knowq Files or Knowq Supersedes line is no list.")

    semantic_key, source = bare(fields.get("semantickey", "")), fields.get("source", "")
    # No time, no attempt number and, as other tools derive it, no payload.
    key = key or DERIVED_PREFIX + short_hash(
        operation,
        knowledge_id or semantic_key,
        target,
        fields.get("intent", ""),
        source,
        block.title,
    )
    return Mutation(
        key=key,
        operation=operation,
        target=target,
        title=block.title,
        payload=payload,
        knowledge_id=knowledge_id,
        semantic_key=semantic_key,
        category=fields.get("category", ""),
        source=source,
        stamp=block.stamp,
        send_anyway=fields.get("sendanyway", ""),
        previous_key=fields.get("previouskey", ""),
        imported=imported,
        references=references,
    )


def _word(block: Block, label: str) -> str:
    return without_comment(block.fields[label]).lower() if label in block.fields else ""


def _operation(block: Block, knowledge_id: str) -> Operation | Flaw:
    stated = _word(block, "operation")
    is_change = _word(block, "vaultdeltaaction") in ("amend", "update")
    if stated not in ("", *OPERATIONS):
        return Flaw("UNKNOWN_OPERATION", "Its Operation is not one of create, amend and update.")
    if not stated and (knowledge_id or is_change or _DECORATED.search(block.title)):
        return Flaw("MISSING_OPERATION", "It seems to change an item, but has no Operation.")
    if stated == "create" and is_change:
        return Flaw("CONFLICTING_OPERATION", "It is a create, but its action changes an item.")
    return cast(Operation, stated or "create")


def _incompleteness(
    block: Block, operation: Operation, knowledge_id: str, target: str, *, keyed: bool
) -> Flaw | None:
    if _word(block, "queuestatus") not in ("", "pending", "superseded"):
        return Flaw("UNKNOWN_STATUS", "Its Queue Status is neither pending nor superseded.")
    if not block.body:
        return Flaw("MISSING_PAYLOAD", "It has no Payload or Content right after its fields.")
    if keyed and not block.closed:
        return Flaw(
            "UNFINISHED", "It does not end in a `---` line, so it may be cut off. If not, add one."
        )
    if not target:
        return Flaw("MISSING_TARGET_VAULT", "It has no Target Vault.")
    if operation != "create" and not knowledge_id:
        return Flaw("MISSING_KNOWLEDGE_ID", f"An {operation} needs a KnowledgeId.")
    if operation == "create" and knowledge_id:
        return Flaw("CREATE_WITH_KNOWLEDGE_ID", "It is a create, but names an existing item.")
    if operation == "create" and not block.title:
        return Flaw("MISSING_TITLE", "Its heading has no title.")
    return None


def _payload(block: Block) -> str | Flaw:
    try:
        payload = decode_payload(_word(block, "payloadencoding"), block.body or "")
    except ValueError:
        return Flaw("BAD_PAYLOAD_ENCODING", "Its Payload does not match its Payload Encoding.")
    if block.other_fields:
        payload = "\n".join([*block.other_fields, "", payload])
    if len(payload) * 4 > PAYLOAD_LIMIT and len(payload.encode()) > PAYLOAD_LIMIT:
        return Flaw("PAYLOAD_TOO_LARGE", "Its Payload is over the limit of 1 MB; split it.")
    return payload
