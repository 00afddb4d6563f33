"""Recognise blocks that knowq 0.1 has flushed under another reading of the file.

It dropped unknown fields, cut some payloads short, and let others run on through later blocks.
Whatever it took for a payload began where the block's payload begins, and ended above a heading
or at a block's end. So trying those ends against the key's receipts finds it, without its parser.
"""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from knowq.capture.mutation import (
    DERIVED_PREFIX,
    PAYLOAD_LIMIT,
    Mutation,
    is_superseded,
    read_mutation,
)
from knowq.capture.queue.blocks import BOUNDARY, ParsedQueue
from knowq.capture.queue.fields import Block, split_heading
from knowq.text.markdown import is_rule, split_field
from knowq.vaults.base import Receipt

_FARTHEST = 2 * PAYLOAD_LIMIT  # In characters of a file with CRLF line ends.
_ADDED_KEY = f"- **Idempotency Key**: {DERIVED_PREFIX}"
_BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"  # Those of `str.splitlines`.
_LINE = re.compile(rf"[^{_BREAKS}]*+(?:\r\n|[{_BREAKS}]|\Z)")

Receipts = Callable[[Sequence[Mutation]], Sequence[Sequence[Receipt]]]
"""For each mutation, the receipts of its key in its vault."""


def flushed_before(
    text: str, parsed: ParsedQueue, receipts_of: Receipts
) -> Iterator[tuple[Block, Receipt]]:
    """Each block that such a flush took, as far as it took it, and the receipt of that write."""
    if not (suspects := sorted(_suspects(text, parsed), key=lambda each: each[0].start)):
        return
    starts = [block.start for block in parsed.blocks]
    ends = {len(text), *starts, *(block.end for block in parsed.blocks)}
    histories, end = receipts_of([plain for _, plain, _ in suspects]), 0
    for (block, plain, limit), receipts in zip(suspects, histories, strict=True):
        own = {each.fingerprint: each for each in receipts if plain.shares_stamp(each.stamp)}
        if not own or block.start < end:
            continue
        if isinstance(today := read_mutation(block), Mutation) and today.fingerprint in own:
            continue
        readings = chain(
            [(block.end, plain.fingerprint)],
            _fingerprints(plain, text, block.body_start, limit, ends),
        )
        if match := next(((at, own[each]) for at, each in readings if each in own), None):
            end, receipt = match
            for taken in parsed.blocks[bisect_left(starts, block.start) : bisect_left(starts, end)]:
                if not is_superseded(taken):
                    yield replace(taken, end=min(taken.end, end)), receipt


def _suspects(text: str, parsed: ParsedQueue) -> Iterator[tuple[Block, Mutation, int]]:
    """The blocks that may have been read otherwise, their payloads alone, and how far to look."""
    for block, below in pairwise([*parsed.blocks, Block(len(text))]):
        body = block.body or ""
        may_run_on = "```" in body or "~~~" in body or below.flaw
        is_odd = block.flaw or block.other_fields or "###" in body or block.end < below.start
        is_damaged = block.flaw and block.flaw.code in ("MERGE_CONFLICT", "BAD_ENCODING")
        if (may_run_on or is_odd) and not is_damaged and (plain := _plain(block, body)):
            yield block, plain, block.body_start + _FARTHEST if may_run_on else below.start
    for block in parsed.quoted:  # It took some examples for blocks, and they could run on too.
        if plain := _plain(block, "unknown"):
            yield block, plain, block.body_start + _FARTHEST


def _plain(block: Block, body: str) -> Mutation | None:
    """Without the other fields. But a `Source` nested under one counted towards a derived key."""
    nested, label = {"": ""}, ""
    for line in block.other_fields:
        if found := split_field(line):
            nested[label := found[0]] = found[1].strip()
        elif len(nested[label]) < 2000:
            nested[label] += " " + line.strip()[:200]
    fields = nested | block.fields
    plain = read_mutation(Block(0, 0, 0, block.stamp, block.title, fields, body=body, closed=True))
    return plain if isinstance(plain, Mutation) and not is_superseded(block) else None


def _fingerprints(
    plain: Mutation, text: str, start: int, limit: int, ends: set[int]
) -> Iterator[tuple[int, str]]:
    """Each place where the payload could have ended, with the fingerprint that it had then."""
    digest = hashlib.sha256("\0".join([*plain.effect_parts, ""]).encode(errors="surrogatepass"))
    gap = ""  # Blank lines and rules count only once text follows them.
    for found in _LINE.finditer(text, start, limit):
        offset, line = found.start(), found[0].rstrip()
        if offset in ends or split_heading(line):
            yield offset, digest.hexdigest()[:32]
        if line == BOUNDARY or line.startswith(_ADDED_KEY):
            continue  # A flush that could not see the ledger has added it.
        if not gap:
            line = line.lstrip()
        if gap and (not line or is_rule(line)):
            gap += line + "\n"
        elif line:
            digest.update((gap + line).encode(errors="surrogatepass"))
            gap = "\n"
