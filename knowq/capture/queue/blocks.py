"""Parse a queue file, of any generation, into blocks that know their exact place in it."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from knowq.capture.queue.labels import BODY_LABELS, KNOWN_LABELS, names_operation
from knowq.capture.queue.lines import split_heading
from knowq.capture.queue.outline import Outline, Start, outline
from knowq.text.decoding import first_unreadable
from knowq.text.markdown import is_rule, line_before, lines_from, split_field


class Flaw(NamedTuple):
    code: str
    detail: str


@dataclass(slots=True)
class Block:
    """`text[start:end]` runs from its heading to the next block, closing rules included."""

    start: int
    end: int
    line: int
    stamp: str = ""
    title: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    body: str | None = None
    closed: bool = False
    """Whether a rule ends it."""
    flaw: Flaw | None = None


class ParsedQueue(NamedTuple):
    blocks: list[Block]
    quoted_headings: list[int]
    """The lines of block headings that are no blocks, being inside a fence or a payload."""


def parse_queue(text: str) -> ParsedQueue:
    text = with_line_feeds(text)
    found = outline(text)
    starts = found.starts
    if found.conflicts and (not starts or found.conflicts[0][0] < starts[0].offset):
        starts = [Start(found.conflicts[0][0], "no heading"), *starts]
    offsets = [start.offset for start in starts]
    blocks = [
        _read_block(text, start, end, line)
        for start, end, line in zip(
            starts, [*offsets[1:], len(text)], _lines_at(text, offsets), strict=False
        )
    ]
    _flag_flaws(text, blocks, starts, found)
    return ParsedQueue(blocks, _lines_at(text, sorted(found.quoted_headings)))


def with_line_feeds(text: str) -> str:
    """Lone CRs as LFs, which moves no offset."""
    return re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text


def _read_block(text: str, start: Start, end: int, line: int) -> Block:
    end = _before_remarks(text, start.offset, end)
    block = Block(start.offset, end, line)
    lines = lines_from(text, start.offset, end)
    heading = next(lines)[1]
    block.stamp, block.title = split_heading(heading) or ("", heading.strip("# \t")[:100])
    label = ""
    for offset, written in lines:
        if not written.strip():
            continue
        found = split_field(written)
        if found is None:
            if not (label and written[0] in " \t"):
                break
            block.fields[label] += " " + written.strip()[:200]  # A wrapped value.
            label = label if len(block.fields[label]) < 2000 else ""
        elif found[0] in BODY_LABELS:
            rest = text[offset + len(written) - len(found[1]) : end]
            block.body, block.closed = _read_body(rest, padding=heading[len(heading.rstrip()) :])
            block.flaw = block.flaw or _field_below(block.body, block.fields)
            break
        else:
            label, value = found[0], found[1].strip()
            if block.fields.setdefault(label, value) != value and label in KNOWN_LABELS:
                block.flaw = Flaw(
                    "REPEATED_FIELD", "It gives one field twice, with different values."
                )
    return block


def _before_remarks(text: str, start: int, end: int) -> int:
    """A section's heading or a comment after the closing rule is the file's, not the block's."""
    # At the file's end, a heading may be as far as the block's writer has come.
    remarks = ("<!--",) if end == len(text) else ("<!--", "# ", "## ")
    cut = end
    while cut > start:
        offset, line = line_before(text, cut)
        if not line.startswith(remarks) or (line[0] == "<" and not line.endswith("-->")):
            return cut if cut < end and is_rule(line) else end
        cut = offset
    return end


def _read_body(rest: str, padding: str) -> tuple[str, bool]:
    """The body less outer blank lines and closing rules, and whether it had such a rule."""
    lines = rest.replace("\r\n", "\n").split("\n")
    closed = False
    while lines and (not lines[-1].strip() or (len(lines) > 1 and is_rule(lines[-1]))):
        closed = bool(lines.pop().strip()) or closed
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if padding:  # An editor has padded every line, the heading included.
        lines = [line.rstrip() for line in lines]
    return "\n".join(lines[first:]).rstrip(), closed


def _field_below(body: str, fields: dict[str, str]) -> Flaw | None:
    """People add a field at the end of the list. As text, these would cause a wrong write."""
    end = len(body)
    while (start := body.rfind("\n", 0, end)) >= 0:
        if not (found := split_field(body[start + 1 : end])) or not found[2]:
            break
        label, value = found[0], found[1].lower()
        withdraws = label == "queuestatus" and "superseded" in value
        steers = label == "knowledgeid" or names_operation(label, value)
        if withdraws or (steers and "operation" not in fields):
            return Flaw("FIELD_BELOW_PAYLOAD", "Its payload ends in a field; move that above it.")
        end = start
    return None


def _flag_flaws(text: str, blocks: list[Block], starts: list[Start], found: Outline) -> None:
    """Later checks overrule earlier ones, so that the root cause is the one reported."""
    ends = [block.end - 1 for block in blocks]

    for index, (block, start) in enumerate(zip(blocks, starts, strict=True)):
        if start.flaw == "no fields":
            block.flaw = Flaw(
                "NOT_A_BLOCK", "This heading is not followed by `- **Label**:` fields."
            )
        elif start.flaw == "no heading":
            block.flaw = Flaw(
                "NOT_A_BLOCK", "These fields have no `### <time> -- <title>` heading."
            )
            if index and not blocks[index - 1].closed and not blocks[index - 1].flaw:
                detail = f"It is unclear whether the fields on line {block.line} are part of it."
                blocks[index - 1].flaw = Flaw("UNCLEAR_END", detail)

    for offset, line in zip(
        found.unclosed_fences, _lines_at(text, found.unclosed_fences), strict=True
    ):
        if blocks and blocks[0].start <= offset <= ends[-1]:
            detail = f"The code fence on line {line} is never closed."
            blocks[bisect_left(ends, offset)].flaw = Flaw("UNCLOSED_FENCE", detail)

    if first_unreadable(text) is not None:
        for block in blocks:
            if (offset_in := first_unreadable(text[block.start : block.end])) is not None:
                line = block.line + text.count("\n", block.start, block.start + offset_in)
                block.flaw = Flaw(
                    "BAD_ENCODING", f"Line {line} is not UTF-8; save the file as UTF-8."
                )

    conflict_lines = _lines_at(text, [first for first, _ in found.conflicts])
    for (first, last), line in zip(found.conflicts, conflict_lines, strict=True):
        for block in blocks[bisect_left(ends, first) : bisect_left(ends, last) + 1]:
            block.flaw = Flaw("MERGE_CONFLICT", f"A git conflict begins on line {line}.")


def _lines_at(text: str, offsets: list[int]) -> list[int]:
    """Line numbers for ascending offsets, in one pass."""
    lines, line, previous = [], 1, 0
    for offset in offsets:
        line += text.count("\n", previous, offset)
        lines.append(line)
        previous = offset
    return lines
