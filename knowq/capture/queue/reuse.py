"""Hold a block whose key and timestamp have been flushed with other text.

An irregular block can be read in several ways, and releases have differed. What was written then
may have been cut short, or have run on through the blocks below. Only a person can tell.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from knowq.capture.messages import Hold
from knowq.capture.mutation import Mutation, read_mutation
from knowq.capture.queue.blocks import BOUNDARY, ParsedQueue
from knowq.capture.queue.fields import Block
from knowq.text.lines import split_field
from knowq.vaults.base import Receipt

_FENCE = re.compile(r"```+|~~~+")

Receipts = Callable[[Sequence[Mutation]], Sequence[Sequence[Receipt]]]
"""For each mutation, the receipts of its key in its vault."""


def flushed_otherwise(text: str, parsed: ParsedQueue, receipts_of: Receipts) -> dict[int, Hold]:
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
        is_unpaired = any(count % 2 for count in Counter(_FENCE.findall(body)).values())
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
