"""Find where a queue file's blocks begin. Headings delimit them, because payloads hold rules."""

from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from knowq.capture.queue.fences import Fences
from knowq.capture.queue.labels import BODY_LABELS, KNOWN_LABELS, ROUTING_LABELS, names_operation
from knowq.capture.queue.lines import Mark, marks_in
from knowq.text.markdown import is_rule, line_before, lines_from, split_field

_LONGEST_RUN = 16  # Lines of fields that are looked at, around a stray one.


class Start(NamedTuple):
    offset: int
    flaw: Literal["", "no fields", "no heading"] = ""
    """A flawed start only looks like a block."""


@dataclass
class Outline:
    starts: list[Start] = field(default_factory=list)
    unclosed_fences: list[int] = field(default_factory=list)
    conflicts: list[tuple[int, int]] = field(default_factory=list)
    quoted_headings: list[int] = field(default_factory=list)
    """Block headings that are taken as part of a payload, or of the file's header."""


def outline(text: str) -> Outline:
    """`text` has LF or CRLF line ends."""
    marks = list(marks_in(text))
    fences = Fences(marks)
    found = Outline()
    expects_body, conflict_start, index = False, None, 0
    while index < len(marks):
        mark = marks[index]
        if mark.kind == "fence":
            if closing := fences.closing_of(index):
                index = closing.mark_index
                found.quoted_headings += closing.quoted_headings
            else:
                found.unclosed_fences.append(mark.offset)
        elif mark.kind == "block":
            found.starts.append(Start(mark.offset))
            expects_body = True
        elif mark.kind == "dated heading":
            if not found.starts or is_rule(line_before(text, mark.offset)[1]):
                found.starts.append(Start(mark.offset, "no fields"))
                expects_body = False
            else:
                found.quoted_headings.append(mark.offset)
        elif mark.kind in ("body", "target"):
            floor = found.starts[-1].offset if found.starts else -1
            if not expects_body and (stray := _stray_start(text, mark, floor)) is not None:
                found.starts.append(Start(stray, "no heading"))
            expects_body = expects_body and mark.kind == "target"
        elif mark.kind == "<":
            conflict_start = mark.offset if conflict_start is None else conflict_start
        elif mark.kind == ">":
            found.conflicts.append(
                (mark.offset if conflict_start is None else conflict_start, mark.offset)
            )
            conflict_start = None
        index += 1
    if conflict_start is not None:
        found.conflicts.append((conflict_start, len(text)))
    return found


def _stray_start(text: str, mark: Mark, floor: int) -> int | None:
    """Where a run of block fields begins, after `floor`, that has no proper heading above it."""
    start, run = mark.offset, []
    for _ in range(_LONGEST_RUN if start else 0):
        offset, line = line_before(text, start)
        if not (found := split_field(line)):
            start = offset if line.lstrip().startswith(("#", "**")) else start
            break
        if found[0] in BODY_LABELS:
            break
        run.append(found)
        if not (start := offset):
            break
    below = islice(
        lines_from(text, mark.offset, len(text)), 1 if mark.kind == "body" else _LONGEST_RUN
    )
    run += filter(None, takewhile(bool, (split_field(line) for _, line in below)))

    labels = {
        label for label, value, _ in run if label != "operation" or names_operation(label, value)
    }
    is_block = labels & ROUTING_LABELS and len(labels & KNOWN_LABELS) > 1
    # Without a body, the fields may be a payload's own bullets, unless a rule sets them apart.
    is_apart = mark.kind == "body" or floor < 0 or is_rule(line_before(text, start)[1])
    return start if is_block and is_apart and start > floor else None
