"""Recognise blocks that knowq 0.1 has flushed under another reading of the file.

It dropped unknown fields, cut some payloads short, and let others run on through later blocks.
Whatever it took for a payload began where the block's payload begins, and ended above a heading
or at a block's end. So trying those ends against the key's receipts finds it, without its parser.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from knowq.capture.mutation import PAYLOAD_LIMIT, Mutation, is_superseded, read_mutation
from knowq.capture.queue.fields import Block, split_heading
from knowq.text.markdown import is_rule
from knowq.vaults.base import Receipt

Receipts = Callable[[Sequence[Mutation]], Sequence[Sequence[Receipt]]]
"""For each mutation, the receipts of its key in its vault."""


def flushed_before(
    text: str, blocks: Sequence[Block], receipts_of: Receipts
) -> Iterator[tuple[Block, Receipt]]:
    """Each block that such a flush took, as far as it took it, and the receipt of that write."""
    if not (suspects := list(_suspects(text, blocks))):
        return
    ends = {len(text), *(offset for block in blocks for offset in (block.start, block.end))}
    histories, end = receipts_of([plain for _, plain, _ in suspects]), 0
    for (index, plain, limit), receipts in zip(suspects, histories, strict=True):
        block = blocks[index]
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
            while index < len(blocks) and (block := blocks[index]).start < end:
                index += 1
                if not is_superseded(block):
                    yield replace(block, end=min(block.end, end)), receipt


def _suspects(text: str, blocks: Sequence[Block]) -> Iterator[tuple[int, Mutation, int]]:
    """The blocks that may have been read otherwise, their payloads alone, and how far to look."""
    for index, block in enumerate(blocks):
        following = blocks[index + 1] if index + 1 < len(blocks) else None
        limit, body = following.start if following else len(text), block.body or ""
        may_run_on = "```" in body or "~~~" in body or bool(following and following.flaw)
        is_odd = block.flaw or block.other_fields or "###" in body or block.end < limit
        is_damaged = block.flaw and block.flaw.code in ("MERGE_CONFLICT", "BAD_ENCODING")
        if (may_run_on or is_odd) and not (is_damaged or is_superseded(block)):
            plain = read_mutation(replace(block, flaw=None, other_fields=[], closed=True))
            if isinstance(plain, Mutation):
                yield index, plain, block.body_start + 2 * PAYLOAD_LIMIT if may_run_on else limit


def _fingerprints(
    plain: Mutation, text: str, start: int, limit: int, ends: set[int]
) -> Iterator[tuple[int, str]]:
    """Each place where the payload could have ended, with the fingerprint that it had then."""
    digest = hashlib.sha256("\0".join([*plain.effect_parts, ""]).encode(errors="surrogatepass"))
    offset, gap = start, ""  # Blank lines and rules count only once text follows them.
    for written in [*text[start:limit].splitlines(keepends=True), ""]:
        line = written.rstrip()
        if offset in ends or split_heading(line):
            yield offset, digest.hexdigest()[:32]
        offset += len(written)
        if not gap:
            line = line.lstrip()
        if gap and (not line or is_rule(line)):
            gap += line + "\n"
        elif line:
            digest.update((gap + line).encode(errors="surrogatepass"))
            gap = "\n"
