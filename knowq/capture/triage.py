"""Decide, before any vault is called, which blocks run and which are held."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any

from knowq.capture.messages import Hold, Remaining, place_handle
from knowq.capture.mutation import (
    Mutation,
    is_superseded,
    knowledge_id_of,
    read_mutation,
    written_key,
)
from knowq.capture.preflight import behind
from knowq.capture.queue.fields import Block, Flaw
from knowq.text.credentials import find_credential, redact
from knowq.text.decoding import encodable
from knowq.vaults.vault_file import VaultEntry, VaultTable, resolve_target

_STAMPS_KEPT = 50


@dataclass(slots=True)
class Group:
    """The blocks under one Idempotency Key, or one malformed block."""

    places: list[tuple[str, Block]]
    mutation: Mutation | None = None
    identity: str = ""
    hold: Hold | None = None
    vault: VaultEntry | None = None
    has_receipt: bool = False

    @property
    def key(self) -> str | None:
        return self.mutation.key if self.mutation else written_key(self.places[0][1]) or None

    @property
    def name(self) -> str:
        """For another block's hold, which is stored."""
        file, block = self.places[0]
        return _safe(self.key) if self.key else place_handle(file, block.line)

    @property
    def item_id(self) -> str:
        """The item that it changes or, if it is malformed, may be meant to."""
        return knowledge_id_of(self.places[0][1]).lower()

    @property
    def has_written_key(self) -> bool:
        return any(written_key(block) for _, block in self.places)

    @property
    def is_collision(self) -> bool:
        return self.hold is not None and self.hold.reason == "collision"

    @property
    def is_marked_done(self) -> bool:
        """Whether a person or a receipt says that its effect is already in the vault."""
        is_marked = self.has_receipt or self.has_flag("markeddone")
        return self.mutation is not None and not self.is_collision and is_marked

    def has_flag(self, label: str) -> bool:
        return any(
            block.fields.get(label, "no").lower() not in ("", "no", "false")
            for _, block in self.places
        )

    def summary(self) -> dict[str, Any]:
        """What a report may say about it."""
        file, block = self.places[0]
        key = self.key and _safe(self.key)
        return {"key": key, "title": self._title(block), "file": file, "line": block.line}

    def describe(self, file: str, block: Block) -> str:
        return f"{file}, line {block.line}: {self._title(block)}".rstrip(": ")

    def remaining(self, hold: Hold) -> Remaining:
        file, block = self.places[0]
        detail = _safe(f"{file}, line {block.line}: {hold.detail}")
        return Remaining(reason=hold.reason, code=hold.code, detail=detail, **self.summary())

    def _title(self, block: Block) -> str:
        is_secret = self.hold is not None and self.hold.reason == "secret"
        return "" if is_secret else _safe(block.title)[:200]


@dataclass
class Triage:
    groups: list[Group] = field(default_factory=list)
    """In the order of the files."""
    superseded: int = 0

    @property
    def ready(self) -> list[Group]:
        return [group for group in self.groups if group.hold is None]

    @property
    def block_count(self) -> int:
        return sum(len(group.places) for group in self.groups)


def group_blocks(files: Mapping[str, Iterable[Block]]) -> Triage:
    """Sort blocks into retry groups, collisions, and malformed and superseded ones."""
    triage = Triage()
    by_key: dict[str, Group] = {}
    withdrawn: dict[str, str] = {}
    history = _History()
    for file, blocks in files.items():
        for block in blocks:
            mutation = read_mutation(block)
            if is_superseded(block) and not (block.flaw and block.flaw.code == "MERGE_CONFLICT"):
                triage.superseded += 1
                if isinstance(mutation, Mutation):
                    withdrawn[mutation.identity] = f"line {block.line} of {file}"
            elif isinstance(mutation, Flaw):
                triage.groups.append(Group([(file, block)], hold=Hold("malformed", *mutation)))
            elif group := by_key.get(mutation.key):
                goes_back = history.goes_back(mutation)
                _join(group, file, block, mutation, goes_back=goes_back)
                if goes_back and not group.hold:
                    triage.groups.append(group)
            else:
                history.add(mutation)
                by_key[mutation.key] = Group([(file, block)], mutation, mutation.identity)
                triage.groups.append(by_key[mutation.key])
    # A change that was made again runs once, in its last place.
    triage.groups = list({id(group): group for group in reversed(triage.groups)}.values())[::-1]
    for group in triage.ready:
        if place := withdrawn.get(group.identity):
            detail = f"The same change, under the same key, is superseded on {place}."
            group.hold = Hold("collision", "SUPERSEDED_TWIN", detail)
    return triage


class _History:
    """Tells a keyless block that is a retry from one that takes its item back to earlier text."""

    def __init__(self) -> None:
        self._turns = count()
        self._of_key: dict[str, int] = {}
        self._last_change: dict[str, int] = {}
        self._last_update: dict[str, int] = {}

    def add(self, mutation: Mutation) -> None:
        if item := mutation.knowledge_id.lower():
            self._of_key[mutation.key] = self._last_change[item] = next(self._turns)
            if mutation.operation == "update":
                self._last_update[item] = self._last_change[item]

    def goes_back(self, repeat: Mutation) -> bool:
        """Any change undoes an update, but only an update undoes an amend."""
        undone = self._last_change if repeat.operation == "update" else self._last_update
        is_undone = undone.get(repeat.knowledge_id.lower(), -1) > self._of_key.get(repeat.key, -1)
        if goes_back := repeat.has_derived_key and is_undone:
            self.add(repeat)
        return goes_back


def hold_secrets(triage: Triage) -> None:
    texts = [
        (group, _text_of(group)) for group in triage.ready if not group.has_flag("allowsecret")
    ]
    # Credentials are rare, and one long scan is much faster than many short ones.
    for first in range(0, len(texts), 200):
        chunk = texts[first : first + 200]
        if find_credential("\n".join(text for _, text in chunk)):
            for group, text in chunk:
                if kind := find_credential(text):
                    detail = f"It seems to hold a credential ({kind})."
                    group.hold = Hold("secret", "LIKELY_CREDENTIAL", detail)


def route(triage: Triage, table: VaultTable, mapping: Mapping[str, str]) -> None:
    """Give each ready group its vault. A held change also stops later ones to the same item."""
    resolved = cache(lambda target: resolve_target(target, table, mapping))
    for group in triage.groups:
        if group.mutation is not None:
            vault = resolved(group.mutation.target)
            if not isinstance(vault, str):
                group.vault = vault
            elif group.hold is None:
                group.hold = Hold("ambiguous_target", "UNRESOLVED_VAULT", vault)
    _keep_in_order(triage.groups)


def _keep_in_order(groups: Iterable[Group]) -> None:
    """Let no change overtake one to the same item that is held, or goes to another vault."""
    blockers: dict[str, Hold] = {}
    latest: dict[str, Group] = {}
    for group in groups:
        if not (item := group.item_id) or group.is_marked_done:
            continue
        if group.hold:
            blockers.setdefault(item, behind(group.name, group.hold))
            continue
        earlier = latest.get(item, group)
        if earlier.vault and group.vault and earlier.vault.id != group.vault.id:
            detail = f"It waits until {earlier.name}, which names another vault, has left."
            blockers.setdefault(item, Hold("ambiguous_target", "BEHIND_HELD_BLOCK", detail))
        if item in blockers and not (group.mutation and group.mutation.send_anyway):
            group.hold = blockers[item]
        latest[item] = group


def any_behind_nothing(groups: Iterable[Group], holds: Mapping[str, Hold]) -> bool:
    """Whether a flush has left a change waiting its turn, and no held one stands before it now."""
    first_held: dict[str, Group] = {}
    for group in groups:
        if group.item_id and (group.hold or group.identity in holds):
            first_held.setdefault(group.item_id, group)
    return any(
        not each.hold and holds[each.identity].code == "BEHIND_HELD_BLOCK"
        for each in first_held.values()
    )


def _join(group: Group, file: str, block: Block, mutation: Mutation, *, goes_back: bool) -> None:
    group.places.append((file, block))
    if group.mutation and (goes_back or len(group.places) <= _STAMPS_KEPT):
        earlier = group.mutation.stamp[-_STAMPS_KEPT * 72 :]  # Any of the copies may come back.
        gap = "\n\n" if goes_back else "\n"
        group.mutation = replace(group.mutation, stamp=earlier + gap + block.stamp)
    if mutation.identity != group.identity and group.hold is None:
        detail = f"The block on line {block.line} of {file} uses its key for a different change."
        group.hold = Hold("collision", "IDEMPOTENCY_KEY_COLLISION", detail)


def _text_of(group: Group) -> str:
    assert group.mutation is not None
    fields = (value for _, block in group.places for value in block.fields.values())
    return "\n".join([group.mutation.title, group.mutation.payload, *fields])


def _safe(text: str) -> str:
    """Fit for a report: no credential, and no undecodable byte."""
    return encodable(redact(text))
