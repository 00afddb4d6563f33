"""Find what was meant as a block but is none, so that it never joins the payload above it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from knowq.capture.queue.fields import (
    BODY_LABELS,
    BOOKKEEPING_LABELS,
    Block,
    Flaw,
    read_fields,
    split_heading,
    steers,
)
from knowq.text.lines import follows_a_rule, is_rule, line_before, lines_from, split_field

_SUSPECT = re.compile(
    r"^(?:(?P<heading>###[^\n]{1,70} --(?!\S))"
    r"|[ \t\xa0]*+[-*+•_][-*+•_ \t\xa0]{0,12}+(?i:operation|idempotency key|target vault))[^\n]*",
    re.MULTILINE,
)
# A nested fence's opening line passes for the closing one of the outer fence.
_RULE_IN_FENCE = re.compile(r"```\r?\n *---\s*\Z")
_BODIES = {*BODY_LABELS, "body"}
_LABELS = BOOKKEEPING_LABELS | _BODIES | {"vault", "key"}
_NO_FIELDS = Flaw("NOT_A_BLOCK", "This heading is not followed by `- **Label**:` fields.")
_NO_HEADING = Flaw("NOT_A_BLOCK", "These fields have no `### <time> -- <title>` heading.")


class Lookalike(NamedTuple):
    block: Block
    may_be_payload: bool = False


def find_lookalikes(
    text: str, start: int, end: int, blocks: Sequence[Block], is_fenced: Callable[[int], bool]
) -> Iterator[Lookalike]:
    """Search the text above the first of `blocks`, and that below each one's fields."""
    floors = [start, *(block.body_start for block in blocks)]
    for floor, limit in zip(floors, [*(block.start for block in blocks), end], strict=True):
        offset = floor
        while found := _SUSPECT.search(text, offset, limit):
            offset = found.end()
            if is_fenced(found.start()):
                continue
            if not found["heading"]:
                offset, block = _fields_around(text, found.start(), floor, limit, floor == start)
                if block:
                    above = text[max(floor, block.start - 20) : block.start]
                    yield Lookalike(block, _RULE_IN_FENCE.search(above) is not None)
            elif (heading := split_heading(found[0])) and (
                floor == start or follows_a_rule(text, found.start())
            ):
                block = Block(found.start(), stamp=heading[0], title=heading[1], flaw=_NO_FIELDS)
                offset = read_fields(text, block, offset + 1, limit).body_start
                # Over prose it may be a payload's own section; over nothing, it was cut off.
                below = next(lines_from(text, offset, limit), (0, "-"))[1]
                yield Lookalike(block, not is_rule(below) and not re.match(r"-(?: \*|\s*$)", below))
            floor = max(floor, offset) if floor > start else floor


def _fields_around(
    text: str, offset: int, floor: int, limit: int, is_first: bool
) -> tuple[int, Block | None]:
    """Where this run of fields ends, and the block that it makes if it is a block's."""
    top = offset
    while (above := line_before(text, top))[0] >= floor and top and split_field(above[1]):
        top = above[0]
    run, end = {}, limit
    for start, line in lines_from(text, top, limit):
        if found := split_field(line):
            run[found[0]] = found[1]
        elif line.strip() and start > offset:
            end = start
            break
    if len(run.keys() & _LABELS) < 2 or not any(steers(*each) for each in run.items()):
        return end, None
    has_heading = floor <= above[0] < top and above[1].lstrip().startswith(("#", "**"))
    block = Block(above[0] if has_heading else top)
    # Without a body they may be a payload's own bullets, unless a rule sets them apart.
    if not (run.keys() & _BODIES or is_first or follows_a_rule(text, block.start)):
        return end, None
    read_fields(text, block, top, limit)
    block.title, block.flaw = above[1].strip("# \t")[:100] if has_heading else "", _NO_HEADING
    return max(end, block.body_start), block  # Past a wrapped value, the fields go on.
