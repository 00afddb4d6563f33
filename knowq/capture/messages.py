"""The result of a flush, as `--json` and the MCP server give it."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from knowq.jobs.messages import JobResult, Message, tally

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
Effect = Literal["created", "amended", "updated", "reconciled"]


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
