"""Settle a held block the way its owner decides, by editing the queue file."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from knowq.capture.batches import clear_spool
from knowq.capture.decisions import Choice, Decision, Selection, chosen, discard
from knowq.capture.intake import flush_request
from knowq.capture.messages import ResolveResult, place_handle
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.queue.edits import replace_blocks, with_closing_rule, with_fields
from knowq.capture.queue.fields import Block
from knowq.capture.queue.files import Queue
from knowq.capture.survey import waiting_groups
from knowq.jobs.messages import JobRunner
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import TextFile

_RUNNING_FLUSH_SECONDS = 300  # A younger spool may belong to a flush that is under way.

_Changes = dict[tuple[object, ...], dict[int, dict[str, str] | None]]
"""By a block's content, then by the line of each selected copy."""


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
    decision, selections = chosen(project, choice), select(project, names)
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
            if not queue.edit(file, partial(_edited, wanted=wanted)):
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
