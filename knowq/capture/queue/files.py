"""A project's two queue files: read them, migrate old blocks, and remove confirmed ones."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from knowq.capture.messages import LEGACY_QUEUE, ROOT_QUEUE, Hold
from knowq.capture.mutation import Mutation, is_superseded, read_mutation, written_key
from knowq.capture.preflight import has_history
from knowq.capture.queue.blocks import BOUNDARY, ParsedQueue, parse_queue
from knowq.capture.queue.edits import replace_blocks, with_boundary, with_current_labels, with_key
from knowq.capture.queue.fields import Block, Flaw
from knowq.capture.queue.outboxes import BLOCKS, queue_outboxes
from knowq.capture.triage import Triage, group_blocks, hold_secrets
from knowq.project.copies import Copies, among
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.text.credentials import redact
from knowq.text.decoding import TextFile, to_lf
from knowq.text.lines import is_rule, split_field
from knowq.vaults.base import Receipt, short_hash

_BACKTICKS, _TILDES = re.compile("````*"), re.compile("~~~~*")

Receipts = Callable[[Sequence[Mutation]], Sequence[Sequence[Receipt]]]
"""For each mutation, the receipts of its key in its vault."""

_MOST_SPANS = 100


def _flushed_otherwise(text: str, parsed: ParsedQueue, receipts_of: Receipts) -> dict[int, Hold]:
    """By the offset at which each such block starts."""
    irregular, holds = list(_irregular(text, parsed)), dict[int, Hold]()
    histories = receipts_of([keyed for _, keyed, _ in irregular]) if irregular else ()
    for (block, keyed, may_run_on), receipts in zip(irregular, histories, strict=True):
        own = {each.fingerprint: each for each in receipts if keyed.shares_stamp(each.stamp)}
        today = read_mutation(block)
        is_replay = isinstance(today, Mutation) and today.fingerprint in own
        if not own or is_replay or block.start in holds:
            continue
        item = list(own.values())[-1].item_id or "(unknown)"
        detail = f"A flush has written it, or part of it, to item {item}, but read it otherwise."
        end = f"{text}{BOUNDARY}".find(BOUNDARY, block.start) if may_run_on else block.start
        for each in parsed.blocks:
            collides = each is block and not keyed.has_derived_key  # Which holds it anyway.
            if each.end > block.start and each.start <= end and not collides:
                holds[each.start] = Hold("ambiguous_target", "FLUSHED_OTHERWISE", detail)
    return holds


def _irregular(text: str, parsed: ParsedQueue) -> Iterator[tuple[Block, Mutation, bool]]:
    """Each with a mutation that has its key, and whether its payload could run on."""
    for block, below in pairwise([*parsed.blocks, Block(len(text))]):
        body = block.body or ""
        runs = _BACKTICKS.findall(body) + _TILDES.findall(body)
        is_unpaired = bool(runs) and any(count % 2 for count in Counter(runs).values())
        may_run_on = is_unpaired or block.leaves_fence_open or below.flaw is not None
        is_odd = block.flaw or block.other_fields or "###" in body or block.end < below.start
        if may_run_on or is_odd:
            yield from ((block, keyed, may_run_on) for keyed in _keyed(block))
    for block in parsed.quoted:
        yield from ((block, keyed, True) for keyed in _keyed(block))


def _keyed(block: Block) -> list[Mutation]:
    """A `Source` that is nested under another field may have counted towards a derived key."""
    nested = {found[0]: found[1].strip() for found in map(split_field, block.other_fields) if found}
    bare = Block(0, 0, 0, block.stamp, block.title, nested | block.fields, body="?", closed=True)
    return [keyed] if isinstance(keyed := read_mutation(bare), Mutation) else []


class Remainder(NamedTuple):
    """What is left of a queue without its blocks, so that a finish need not parse it again.

    It has offsets and no text, since it goes through Redis.
    """

    digest: str
    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, text: str, blocks: Sequence[Block]) -> "Remainder | None":
        starts, ends = [0, *(b.end for b in blocks)], [*(b.start for b in blocks), len(text)]
        spans = [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]
        return cls(short_hash(text), spans) if len(spans) <= _MOST_SPANS else None

    def cut_from(self, text: str) -> str | None:
        """None if the text has changed since."""
        if short_hash(text) != self.digest:
            return None
        return "".join(text[start:end] for start, end in self.spans)


_HEADER = "# Knowz Pending Captures\n\nWhat waits here has not reached a vault yet.\n\n---\n"
_MOVED_NOTICE = (
    "# Legacy Pending-Capture Location\n\n"
    "This location is deprecated: queue captures in `knowz-pending.md` at the project's root.\n"
)
_WARNINGS_SHOWN = 20
_STILL_WRITING = Flaw("UNFINISHED", "It has no closing `---` line, and may still be being written.")


@dataclass
class Reading:
    """Both files at one moment."""

    triage: Triage
    warnings: list[str]
    remainder: Remainder | None = None
    """Of the root file, if `triage` has all its blocks and no others."""

    def old_blocks(self, file: str) -> Iterator[tuple[Block, Mutation]]:
        """The runnable blocks of `file` that are keyless or in the legacy location."""
        for group in self.triage.ready:
            for place, block in group.places:
                if place == file and (file == LEGACY_QUEUE or not written_key(block)):
                    assert group.mutation is not None
                    yield block, group.mutation

    @property
    def old_block_count(self) -> int:
        return sum(1 for file in (ROOT_QUEUE, LEGACY_QUEUE) for _ in self.old_blocks(file))


class Queue:
    def __init__(self, project: Project) -> None:
        self._root, self._legacy = queue_outboxes(project)
        self.files = {ROOT_QUEUE: self._root, LEGACY_QUEUE: self._legacy}

    def exists(self) -> bool:
        return self._root.path.exists() or self._legacy.path.exists()

    @contextmanager
    def lock(self) -> Iterator[None]:
        with ExitStack() as locks:
            locks.enter_context(self._root.lock())
            if self._legacy.path.exists():
                locks.enter_context(self._legacy.lock())
            yield

    def append(self, blocks: str) -> None:
        """Durably add rendered blocks. Needs the lock."""
        text = self._root.read_settled(_lacks_closing_rule).text  # Not inside an agent's block.
        has_fences = "```" in text or "~~~" in text
        if has_fences and any(each.leaves_fence_open for each in parse_queue(text).blocks):
            blocks = blocks if text.rstrip().endswith(BOUNDARY) else f"{BOUNDARY}\n{blocks}"
        self._root.append(blocks, header=_HEADER)

    def read(self, receipts: Receipts | None = None) -> Reading:
        """Only with `receipts` does it hold the blocks that were flushed with other text."""
        files, warnings, holds, remainder = {}, [], {}, None
        for name, outbox in self.files.items():
            text = outbox.read_settled(_lacks_closing_rule).text
            blocks, notes, _ = parsed = parse_queue(text)
            if blocks and not blocks[-1].closed and outbox.just_changed():
                blocks[-1].flaw = blocks[-1].flaw or _STILL_WRITING
            warnings += [f"{name}, line {line}: {note}" for line, note in notes[:_WARNINGS_SHOWN]]
            if len(notes) > _WARNINGS_SHOWN:
                warnings.append(f"{name}: {len(notes) - _WARNINGS_SHOWN:,} more such lines.")
            files[name] = blocks
            holds[name] = _flushed_otherwise(text, parsed, receipts) if receipts else {}
            if blocks:
                remainder = Remainder.of(text, blocks) if name == ROOT_QUEUE else None
        triage = group_blocks(files)
        for group in triage.groups if any(holds.values()) else ():
            for name, block in () if group.has_flag("sendanyway") else group.places:
                group.hold = group.hold or holds[name].get(block.start)
        hold_secrets(triage)
        if receipts:
            _note_flushed_secrets(triage, receipts)
        return Reading(triage, [*map(redact, warnings)], None if triage.superseded else remainder)

    def read_in_order(self, receipts: Receipts | None = None) -> Reading:
        """No block is read without the late ones that were written before it. Needs the lock."""
        return self._root.in_order(partial(self.read, receipts))

    def migrate(self, reading: Reading) -> None:
        """Key the keyless blocks, and move the legacy ones. Needs the lock.

        Each move is append, confirm, remove. A crash in between leaves a block in both files
        under one key, which is one retry group.
        """
        keyless = {mutation.identity for _, mutation in reading.old_blocks(ROOT_QUEUE)}
        if keyless:
            self._root.rewrite(lambda file: _with_keys(file, keyless))
        if legacy := {mutation.identity for _, mutation in reading.old_blocks(LEGACY_QUEUE)}:
            self._copy_to_root(legacy - self._in_root(legacy))
            self._remove_from(self._legacy, self._in_root(legacy))

    def remove(self, identities: Collection[str], remainder: Remainder | None = None) -> None:
        """Take every block of these retry groups out of both files. Needs the lock.

        Pass a reading's `remainder` if they are all the groups that it had.
        """
        if identities:
            self._release_copies(identities)
            self._remove_from(self._root, identities, remainder)
            self._remove_from(self._legacy, identities)

    def remove_drawn_in(self, identities: Collection[str], left: Triage) -> bool:
        """The same for those that text appended since has put in doubt. `left` is what waits now.

        Each was whole when it was confirmed. Without it, its neighbours may be free to run.
        """
        if not identities or not any(_is_in_doubt(g.places[0][1]) for g in left.groups):
            return False

        def without_them(file: TextFile) -> str:
            blocks, gone = parse_queue(file.text).blocks, {}
            for block in filter(_is_in_doubt, blocks):
                alone = parse_queue(file.text[block.start : block.end]).blocks
                if len(alone) == 1 and any(_matching(alone, identities)):
                    gone[block.start] = ""
            return replace_blocks(file.text, blocks, gone)

        return self._root.rewrite(without_them)

    def _release_copies(self, identities: Collection[str]) -> None:
        """Git may have taken a block out of the file while it was on its way to the vault."""
        copies = Copies(self._root.project)
        displaced = [copy for copy in copies.displaced() if copy.name in self.files]
        copies.drop(displaced, BLOCKS, among(set(identities)))

    def _in_root(self, identities: Collection[str]) -> set[str]:
        blocks = parse_queue(self._root.read().text).blocks
        return {mutation.identity for _, mutation in _matching(blocks, identities)}

    def _copy_to_root(self, identities: Collection[str]) -> None:
        text = self._legacy.read().text
        copies = []
        for block, mutation in _matching(parse_queue(text).blocks, identities):
            keyed = with_key(to_lf(text[block.start : block.end]), block, mutation, "\n")
            copy = "\n" + with_current_labels(keyed).rstrip() + "\n"
            copies.append(with_boundary(copy, "\n") if block.leaves_fence_open else copy)
        if copies:
            self.append("".join(copies))

    def _remove_from(
        self, outbox: Outbox, identities: Collection[str], remainder: Remainder | None = None
    ) -> None:
        def without_them(file: TextFile) -> str:
            if remainder and (left := remainder.cut_from(file.text)) is not None:
                return left
            blocks = parse_queue(file.text).blocks
            gone = {block.start: "" for block, _ in _matching(blocks, identities)}
            text = replace_blocks(file.text, blocks, gone)
            if outbox is self._legacy and text != file.text and _needs_notice(text):
                return _MOVED_NOTICE.replace("\n", file.newline) + (text and file.newline + text)
            return text

        outbox.rewrite(without_them)


def _is_in_doubt(block: Block) -> bool:
    return block.flaw is not None and block.flaw.code in ("UNCLOSED_FENCE", "MERGE_CONFLICT")


def _matching(blocks: list[Block], identities: Collection[str]) -> Iterator[tuple[Block, Mutation]]:
    for block in blocks:
        mutation = read_mutation(block)
        if isinstance(mutation, Flaw) or is_superseded(block):
            continue
        if mutation.identity in identities:
            yield block, mutation


def _with_keys(file: TextFile, identities: Collection[str]) -> str:
    blocks = parse_queue(file.text).blocks
    keyed = {
        block.start: with_key(file.text[block.start : block.end], block, mutation, file.newline)
        for block, mutation in _matching(blocks, identities)
        if not written_key(block)
    }
    return replace_blocks(file.text, blocks, keyed)


def _lacks_closing_rule(text: str) -> bool:
    last_line = to_lf(text[-200:]).rstrip().rpartition("\n")[2]
    return "###" in text and not is_rule(last_line)


def _needs_notice(text: str) -> bool:
    return "knowz-pending.md" not in text and not parse_queue(text).blocks


def _note_flushed_secrets(triage: Triage, receipts: Receipts) -> None:
    """A block may look like a credential only by a rule that is newer than its flush."""
    held = {
        g.mutation: g for g in triage.groups if g.mutation and g.hold and g.hold.reason == "secret"
    }
    for mutation, history in zip(held, receipts(list(held)) if held else (), strict=True):
        held[mutation].has_receipt = has_history(mutation, history)
