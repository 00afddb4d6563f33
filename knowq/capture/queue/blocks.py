"""Parse a queue file, of any generation, into blocks that know their exact place in it.

A dated heading with a block's fields starts a block, unless a fence plainly quotes it. All else
is payload, down to the closing rule. Where the text reads two ways, the blocks get a flaw.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from knowq.capture.queue.fences import Fence, Fences
from knowq.capture.queue.fields import (
    BODY_LABELS,
    BOOKKEEPING_LABELS,
    Block,
    Flaw,
    field_below,
    read_fields,
    split_heading,
    steers,
)
from knowq.text.decoding import first_unreadable
from knowq.text.lines import follows_a_rule, is_rule, line_before, lines_from, split_field

BOUNDARY = "<!-- knowq: the block above ends here -->"
"""Written where a loose block would otherwise take in the text that comes to stand below it."""

_BOUNDARY = re.compile(rf"{BOUNDARY}(?:[ \t\r]*+(?:\n|\Z))++")
_HEADING = re.compile(r"###[^\n]*+")
_DASHES = re.compile(r"\n(?:[ \t\r]*+\n {0,3}-{3,}+| {0,3}---)[ \t\r]*+(?=\n)")
_CONFLICTS = (re.compile(r"<<<<<<<(?!\S)"), re.compile(r">>>>>>>(?!\S)"))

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


class ParsedQueue(NamedTuple):
    blocks: list[Block]
    warnings: list[tuple[int, str]]
    """By line: text that is taken as payload, but that its writer may have meant otherwise."""
    quoted: list[Block]
    """The tops of the blocks that fences quote."""


class Lookalike(NamedTuple):
    block: Block
    may_be_payload: bool = False


def parse_queue(text: str) -> ParsedQueue:
    parser = _Parser(with_line_feeds(text))
    boundaries = (found.end() for found in _at_line_start(_BOUNDARY, parser.text, 0, len(text)))
    for start, end in pairwise([0, *boundaries, len(text)]):
        parser.read_section(start, end)
    if first_unreadable(text) is not None:
        parser.flag_unreadable(text)
    return ParsedQueue(parser.blocks, sorted(parser.warnings), parser.quoted)


def with_line_feeds(text: str) -> str:
    """Lone CRs as LFs, and NULs as spaces, which moves no offset."""
    return (re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text).replace("\0", " ")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.blocks: list[Block] = []
        self.quoted: list[Block] = []
        self.warnings: list[tuple[int, str]] = []
        self._fenced: list[int] = []
        """Where the closed fences start and end, in turn."""
        self._counted = (0, 1)

    def read_section(self, start: int, end: int) -> None:
        headed = list(self._headed(start, end))
        fences = list(Fences(self.text, start, end, headed))
        self._fenced = [at for each in fences if each.verdict == "closed" for at in each[1:]]
        blocks = []
        for block in headed:
            if self._is_fenced(block.start):
                self._warn(block.start, "this block heading is in a code fence, so it is text.")
                self.quoted.append(block)
            else:
                blocks.append(block)

        conflicts = list(self._conflicts(start, end))
        lookalikes = list(_find_lookalikes(self.text, start, end, blocks, self._is_fenced))
        blocks = sorted([*blocks, *(each.block for each in lookalikes)], key=_start)
        if conflicts and not (blocks and blocks[0].start < conflicts[0][0]):
            blocks.insert(0, Block(conflicts[0][0]))
        for block, limit in zip(blocks, [*map(_start, blocks[1:]), end], strict=False):
            self._read_body(block, limit)
        self._flag(blocks, lookalikes, fences, conflicts)
        self.blocks += blocks

    def flag_unreadable(self, text: str) -> None:
        header = text[: self.blocks[0].start] if self.blocks else text
        if (offset := header.find("\0")) >= 0:  # UTF-16 that was added hides its headings.
            start = header.rfind("\n", 0, offset) + 1
            self.blocks.insert(0, Block(start, len(header), self._line(start)))
        for block in self.blocks:
            if (offset_in := first_unreadable(text[block.start : block.end])) is not None:
                offset = block.start + offset_in
                cause = "has a NUL byte" if text[offset] == "\0" else "is not UTF-8"
                detail = f"Line {self._line(offset)} {cause}; save the file as plain UTF-8 text."
                block.flaw = Flaw("BAD_ENCODING", detail)

    def _headed(self, start: int, end: int) -> Iterator[Block]:
        for found in _at_line_start(_HEADING, self.text, start, end):
            if heading := split_heading(found[0]):
                block = Block(found.start(), stamp=heading[0], title=heading[1])
                read_fields(self.text, block, found.end() + 1, end)
                if block.body is not None or block.is_steered:
                    yield block

    def _conflicts(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """From marker to marker. A lone one concerns only the block that it is in."""
        found = (m for each in _CONFLICTS for m in _at_line_start(each, self.text, start, end))
        markers = sorted(each.start() for each in found if not self._is_fenced(each.start()))
        for first, last in pairwise([*markers, *markers[-1:]]):
            yield first, last if self.text[first] + self.text[last] == "<>" else first

    def _read_body(self, block: Block, limit: int) -> None:
        text = self.text
        block.line = self._line(block.start)
        body_end, block.end, block.closed = _ending(text, block.body_start, limit)
        if block.body is None:
            return
        lines = text[block.body_start : body_end].replace("\r\n", "\n").split("\n")
        if text[block.start : text.find("\n", block.start)].rstrip("\r")[-1:].isspace():
            lines = [line.rstrip() for line in lines]  # An editor has padded every line.
        first = next((index for index, line in enumerate(lines) if line.strip()), 0)
        block.body = "\n".join(lines[first:]).rstrip()
        block.flaw = block.flaw or field_below(block)

        if "---" not in block.body:
            return
        rules = (found.end() for found in _DASHES.finditer(text, block.body_start, body_end))
        if rule := next((offset for offset in rules if not self._is_fenced(offset)), None):
            if block.closed:
                self._warn(rule, f"the text below this `---` is taken as part of {block.title!r}.")
            elif not block.flaw:
                detail = (
                    f"Text follows the `---` on line {self._line(rule)}, and no `---` ends it. "
                    "Add one if that text is all payload; otherwise move it out of the file."
                )
                is_keyed = "idempotencykey" in block.fields
                block.flaw = Flaw("UNFINISHED" if is_keyed else "UNCLEAR_END", detail)

    def _flag(
        self,
        blocks: list[Block],
        lookalikes: list[Lookalike],
        fences: list[Fence],
        conflicts: list[tuple[int, int]],
    ) -> None:
        """Later checks overrule earlier ones, so that the root cause is the one reported."""
        starts = list(map(_start, blocks))

        def between(first: int, last: int) -> list[Block]:
            return blocks[max(bisect(starts, first) - 1, 0) : bisect(starts, last)]

        maybe_payload = {each.block.start for each in lookalikes if each.may_be_payload}
        for above, block in pairwise(blocks):
            is_loose = block.body is None or not block.is_steered
            if block.start in maybe_payload or (is_loose and not above.closed):
                detail = (
                    f"The text on line {block.line} may be part of it. If so, put that text in a "
                    "code fence; if not, make it a whole block below a `---`."
                )
                above.flaw = above.flaw or Flaw("UNCLEAR_END", detail)

        for verdict, first, last in fences:
            if verdict == "closed" or not (concerned := between(first, last)):
                continue
            concerned[-1].leaves_fence_open = True
            if verdict == "unclear":
                top, bottom = concerned[concerned[0].start < first].line, concerned[-1].line
                span = f"line {top}" + (f" and those down to line {bottom}" if bottom > top else "")
                detail = (
                    f"The code fence on line {self._line(first)} is left open, or else it quotes "
                    f"the block heading on {span}. Close the fence where its code ends; if "
                    "it is a quotation, also indent each quoted heading."
                )
                for block in concerned:
                    block.flaw = Flaw("UNCLOSED_FENCE", detail)
                    block.leaves_fence_open = block is concerned[-1]

        for first, last in reversed(conflicts):
            flaw = Flaw("MERGE_CONFLICT", f"A git conflict begins on line {self._line(first)}.")
            for block in between(first, last):
                block.flaw = flaw

    def _is_fenced(self, offset: int) -> bool:
        return bisect(self._fenced, offset) % 2 == 1

    def _warn(self, offset: int, warning: str) -> None:
        self.warnings.append((self._line(offset), warning))

    def _line(self, offset: int) -> int:
        """Counts from the offset that was last asked for, which keeps a pass linear."""
        last, line = self._counted
        line += self.text.count("\n", last, offset) - self.text.count("\n", offset, last)
        self._counted = (offset, line)
        return line


def _ending(text: str, start: int, limit: int) -> tuple[int, int, bool]:
    """Where the payload ends, where the block does, and whether it has a closing rule.

    A section's heading or a comment after the closing rule is the file's, not the block's.
    """
    ending, cut, end, remarks = (limit, limit, False), limit, limit, 0
    while cut > start and (above := line_before(text, cut))[0] >= start:
        cut, line = above
        # At the file's end, a heading may be as far as the block's writer has come.
        is_heading = line.startswith(("# ", "## ")) and (ending[2] or limit < len(text))
        if line == BOUNDARY or is_rule(line):
            if ending[2] and remarks > 1:  # So many between two rules are a payload's outline.
                break
            ending, remarks = (cut, end, line != BOUNDARY), 0
        elif is_heading or (line.startswith("<!--") and line.endswith("-->")):
            end, remarks = cut, remarks + 1
        else:
            break
    return ending


def _at_line_start(
    pattern: re.Pattern[str], text: str, start: int, end: int
) -> Iterator[re.Match[str]]:
    # Many times faster than `^`, which keeps the engine from searching for the literal prefix.
    for found in pattern.finditer(text, start, end):
        if not found.start() or text[found.start() - 1] == "\n":
            yield found


def _start(block: Block) -> int:
    return block.start


def _find_lookalikes(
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
