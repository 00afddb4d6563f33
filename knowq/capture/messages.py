"""The result of a flush: its fields for `--json` and the MCP server, and its words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from knowq.jobs.messages import JobResult, Message, tally
from knowq.text.decoding import counted

ROOT_QUEUE = "knowz-pending.md"
LEGACY_QUEUE = "knowzcode/pending_captures.md"
APPLIED_LISTED = 100  # A result lives in Redis, so it stays small.

Reason = Literal[
    "collision",
    "malformed",
    "ambiguous_target",
    "missing_target",
    "unavailable_tool",
    "mcp_failure",
    "secret",
]
PASSING = ("mcp_failure", "unavailable_tool")
"""The reasons that a later flush may find gone."""
Effect = Literal["created", "amended", "updated", "reconciled"]

_SHOWN = 10
_OWN_EFFECTS = {
    "created": "Saved: created",
    "amended": "Saved: amended",
    "updated": "Saved: updated",
    "reconciled": "Already applied:",
}

_HEADINGS = {
    "collision": "Key collision",
    "malformed": "Malformed",
    "ambiguous_target": "Ambiguous target",
    "missing_target": "Missing target",
    "unavailable_tool": "Unavailable tool",
    "mcp_failure": "Vault failure",
    "secret": "Likely credential",
}
# By code, else by reason.
_REMEDIES = {
    "collision": "`knowq pending resolve KEY --rekey` gives each change a key of its own.",
    "malformed": "Correct the block in the file, then `knowq flush`.",
    "ambiguous_target": "`knowq pending resolve KEY` with --send, --done or --discard.",
    "missing_target": (
        "Correct its KnowledgeId, or `knowq pending resolve KEY` with --vault NAME if the item is "
        "in another vault, or with --discard."
    ),
    "unavailable_tool": "Enable the tool on the server, then `knowq flush`.",
    "mcp_failure": "Once the cause is gone, `knowq flush` again.",
    "secret": "Take it out of the file or, if it is harmless, `knowq pending resolve KEY --send`.",
    "AMBIGUOUS_MATCH": (
        "`knowq pending resolve KEY` with --update ID to replace that item's text, --title NEW "
        "to save it under another title, --send to make a second item of this title, or --discard."
    ),
    "CHANGED_SINCE": (
        "`knowq pending resolve KEY` with --update ID to take that item back to this text, "
        "--send to make a second item, or --discard."
    ),
    "FLUSHED_OTHERWISE": (
        "Compare it with that item. `knowq pending resolve code:FLUSHED_OTHERWISE --done` drops "
        "all such blocks; `knowq save` adds what the item lacks."
    ),
    "AMEND_QUEUED": "The server has it. A later `knowq flush` asks how it went.",
    "UNRESOLVED_VAULT": "`knowq pending resolve KEY --vault NAME`, or [routing] in knowq.toml.",
    "UNKNOWN_VAULT": "Correct the vault's ID, or `knowq pending resolve KEY --vault NAME`.",
    "NOT_CONNECTED": "Set KNOWZ_API_KEY, then `knowq flush`.",
    "OTHER_ACCOUNT": "Flush again; with deployed workers, give them that account or unset yours.",
    "OUTCOME_UNKNOWN": (
        "Flush again later, or check the vault and "
        "`knowq pending resolve KEY` with --done or --send."
    ),
    "AMEND_FAILED": "`knowq pending resolve KEY --send` asks the server anew.",
    "BEHIND_HELD_BLOCK": "Settle the earlier block if it is held, then `knowq flush`.",
    "SUPERSEDED_TWIN": "`knowq pending resolve KEY` with --supersede, or with --rekey to send it.",
    "UNREADABLE_FILE": "Mend that file, then `knowq flush`.",
    "READ_ONLY_DOCUMENT": "Edit the file yourself, then `knowq pending resolve KEY --discard`.",
    "REPEATED_ID": "Delete the copy, or its `id` line, then `knowq flush`.",
    "NOT_CHECKED_OUT": "Check the folder out, then `knowq flush`.",
    "REFUSED_VAULT": "Correct the vault's ID, or `knowq pending resolve KEY --vault NAME`.",
    "ITEM_TOO_LARGE": "Save the text as a new item, then `knowq pending resolve KEY --discard`.",
    "BOTH_CHANGED": "`knowq pending resolve KEY --send` takes the file; --done keeps the item.",
    "MERGE_CONFLICT": "Resolve the conflict in the file, then `knowq flush`.",
}


def place_handle(file: str, line: int) -> str:
    return f"{'line' if file == ROOT_QUEUE else 'legacy'}:{line}"


class Hold(NamedTuple):
    """Why a mutation was not applied."""

    reason: Reason
    code: str
    detail: str


class Done(NamedTuple):
    effect: Effect
    item_id: str | None
    remark: str = ""
    vault_id: str = ""
    """Where the item is, if that is not the vault that the block names."""


class FlushArguments(Message):
    saved_to: str | None = None
    """The target of the save that asks for this flush."""


class Remaining(Message):
    key: str | None
    """None for a malformed block that has no key; `file` and `line` name it."""
    reason: Reason
    code: str
    detail: str
    title: str = ""
    file: str
    line: int

    @property
    def handle(self) -> str:
        """What `pending resolve` calls it."""
        return self.key or place_handle(self.file, self.line)


class Applied(Message):
    key: str
    effect: Effect
    id: str | None
    vault: str


class FlushResult(JobResult):
    created: int = 0
    amended: int = 0
    updated: int = 0
    reconciled: int = 0
    migrated: int = 0
    superseded: int = 0
    remaining: list[Remaining] = []
    applied: list[Applied] = []
    """The last mutations that reached a vault."""
    queued: int = 0
    """The blocks that the flush found, superseded ones aside."""
    warnings: list[str] = []
    dry_run: bool = False

    def counting(self, done: Iterable[Done]) -> "FlushResult":
        return self.model_copy(update=Counter(str(each.effect) for each in done))

    def mentions(self, key: str) -> bool:
        return key in {each.key for each in self.applied} | {each.key for each in self.remaining}

    @property
    def tally(self) -> str:
        counts = self.model_dump(include=set(get_args(Effect)))
        return tally({**counts, "held": len(self.remaining)})

    @property
    def needs_attention(self) -> bool:
        return bool(self.remaining)

    @property
    def cause(self) -> str:
        return "".join(f"{held.code}: {held.detail}" for held in self.remaining[:1])


class Similar(Message):
    id: str
    title: str
    vault: str


class SaveResult(FlushResult):
    """The flush that a `save`, `amend` or `update` has asked for."""

    key: str = ""
    """That of its own block, which `applied` or `remaining` has."""
    similar: list[Similar] = []
    """After a `save`, other items that say much the same."""

    @property
    def own_id(self) -> str | None:
        return next((each.id for each in self.applied if each.key == self.key), None)


class Skipped(Message):
    path: str
    cause: str


class ImportResult(FlushResult):
    skipped: list[Skipped] = []
    """The files that were not queued."""

    @property
    def needs_attention(self) -> bool:
        return bool(self.remaining or self.skipped)


class ResolveResult(FlushResult):
    discarded: int = 0


class Ready(Message):
    key: str | None
    title: str
    file: str
    line: int


class HeldBlock(Remaining):
    fix: str


class Pending(Message):
    ready: list[Ready]
    remaining: list[HeldBlock]
    warnings: list[str] = Field(exclude=True)


def describe(result: FlushResult) -> Iterator[str]:
    if not (summary := _in_words(_counts(result))):
        yield "Nothing to flush."
    else:
        yield f"{'Dry run, nothing changed' if result.dry_run else 'Flush'}: {summary}."
    if len(result.applied) <= _SHOWN:
        for each in result.applied:
            if each.id:
                yield f"  {each.effect} {each.id} in {each.vault}"
    if result.migrated:
        blocks = counted(result.migrated, "block")
        yield f"  {blocks} in an older format {'would be ' * result.dry_run}migrated first."
    yield from describe_remaining(result.remaining, _SHOWN)
    yield from (f"\n{warning}" for warning in result.warnings)


def describe_save(result: SaveResult) -> Iterator[str]:
    """First what became of this very text, then the rest of the flush."""
    own = next((each for each in result.applied if each.key == result.key), None)
    own_hold = [each for each in result.remaining if each.key == result.key]
    if own:
        where = f"{own.id or 'this change'} in {own.vault}"
        yield f"{_OWN_EFFECTS[own.effect]} {where}"
    elif own_hold:
        yield f"Not saved yet. Your text is safe in {own_hold[0].file}, where it is held."
        yield from describe_remaining(own_hold)
    else:
        yield "Your text is safe on disk, and another flush has taken it up."
    if result.similar:
        yield "\nThe vaults already say something like it:"
        yield from (f"  {each.id}  {each.title}" for each in result.similar)
        undo = f"`knowq forget {result.own_id}` and " if result.created and result.own_id else ""
        undo = "discard the held block and " if own_hold else undo
        yield f"If this replaces one, {undo}save it again with `--supersedes ID`."
        yield f"If it only adds to one, {undo}`knowq amend ID`."
    counts = _counts(result)
    counts[own.effect if own else "held"] -= bool(own or own_hold)
    if others := _in_words(counts):
        yield f"\nOther blocks in the queue: {others}."
    if counts["held"]:
        yield "`knowq pending` says why those are held, and how to settle them."
    yield from (f"\n{warning}" for warning in result.warnings)


def _counts(result: FlushResult) -> dict[str, int]:
    counts = result.model_dump(include={*_OWN_EFFECTS, "superseded"})
    return {**counts, "held": len(result.remaining)}


def _in_words(counts: Mapping[str, int]) -> str:
    labels = {"reconciled": "already applied"}
    return ", ".join(f"{n:,} {labels.get(name, name)}" for name, n in counts.items() if n)


def describe_remaining(remaining: Sequence[Remaining], limit: int | None = None) -> Iterator[str]:
    for reason, heading in _HEADINGS.items():
        if not (held := [each for each in remaining if each.reason == reason]):
            continue
        yield f"\n{heading} ({len(held):,}):"
        for each in held[:limit]:
            yield f"  {each.handle}  {each.title}".rstrip()
            yield f"    {each.code}: {each.detail}"
        if limit and len(held) > limit:
            yield f"  … and {counted(len(held) - limit, 'other')}; `knowq pending` lists them all."
        for remedy in dict.fromkeys(map(remedy_for, held)):
            yield f"  Fix: {remedy}"


def remedy_for(held: Remaining) -> str:
    return _REMEDIES.get(held.code) or _REMEDIES[held.reason]
