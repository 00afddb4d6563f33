"""Find where a queue file's blocks begin. Headings delimit them, because payloads hold rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from knowq.markdown import closes, is_rule, split_fence, split_field

BODY_LABELS = ("payload", "content")
ROUTING_LABELS = frozenset({"operation", "idempotencykey", "targetvault", "targetvaulttype"})
STEERING_LABELS = ROUTING_LABELS | {"knowledgeid", "queuestatus"}
KNOWN_LABELS = STEERING_LABELS | {
    *BODY_LABELS,
    *("category", "source", "intent", "semantickey"),
    *("vaultdeltaaction", "payloadencoding", "allowsecret", "sendanyway", "markeddone"),
}

_HEADING = re.compile(r"###[ \t\xa0]++(?P<stamp>[^\n]{1,70}?)\s(?:--|—|–|-)(?:\s++|$)")
_DATE = re.compile(r"\d{4}|\d{1,2}[./:-]\d{1,2}|\d{1,2}[ -][^\W\d]{3}|[^\W\d]{3}\.? \d")
_LANDMARK = re.compile(
    r"^(?:(?P<heading>###[ \t\xa0])"
    r"|(?P<conflict><{7}|>{7})(?=\s|\Z)"
    r"|[ \t]*+(?P<fence>```|~~~)"
    r"|[-*+•_ \t\xa0]{0,12}+(?i:(?P<body>payload|content)|(?P<target>target vault(?: type)?))"
    r"[*_ \xa0]{0,4}[:：])[^\n]*",
    re.MULTILINE,
)
_FENCE_LENGTHS = 16  # Longer runs count as this long, which bounds the search for a closing one.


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


class _Mark(NamedTuple):
    kind: str
    offset: int
    fence: tuple[str, str] = ("", "")


def split_heading(line: str) -> tuple[str, str] | None:
    """A block heading's timestamp, in any spelling, and its title."""
    found = _HEADING.match(line)
    if found and _DATE.search(found["stamp"]):
        return found["stamp"].strip(), line[found.end() :].strip()
    return None


def outline(text: str) -> Outline:
    """`text` has LF or CRLF line ends."""
    marks = list(_marks(text))
    last_closers = _last_closers(marks)
    found = Outline()
    expects_body, conflict_start, index = False, None, 0
    while index < len(marks):
        mark = marks[index]
        if mark.kind == "fence":
            index = _pass_fence(marks, index, last_closers, found)
        elif mark.kind == "block":
            found.starts.append(Start(mark.offset))
            expects_body = True
        elif mark.kind == "dated heading":
            if not found.starts or is_rule(_line_before(text, mark.offset)[1]):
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


def lines_from(text: str, offset: int, end: int) -> Iterator[tuple[int, str]]:
    """Each line's offset and its text without the line end."""
    while offset < end:
        stop = text.find("\n", offset, end)
        stop = end if stop < 0 else stop
        yield offset, text[offset:stop].removesuffix("\r")
        offset = stop + 1


def _marks(text: str) -> Iterator[_Mark]:
    for found in _LANDMARK.finditer(text):
        line, offset = found[0], found.start()
        if found["heading"]:
            if split_heading(line):
                yield _Mark(
                    "block" if _has_fields(text, found.end() + 1) else "dated heading", offset
                )
        elif found["conflict"]:
            yield _Mark(line[0], offset)
        elif found["target"]:
            if "**" in line:
                yield _Mark("target", offset)
        else:
            if found["body"]:
                yield _Mark("body", offset)
                line = (split_field(line) or ("", ""))[1]  # An inline body may open a fence.
            if fence := split_fence(line):
                yield _Mark("fence", offset, (fence[0][:_FENCE_LENGTHS], fence[1]))


def _has_fields(text: str, offset: int) -> bool:
    for _, line in lines_from(text, offset, len(text)):
        if line.strip():
            if not (found := split_field(line)):
                return False
            if found[0] in KNOWN_LABELS:
                return True
    return False


def _last_closers(marks: list[_Mark]) -> dict[str, int]:
    """For each opening run, the index of the last line that could close it."""
    last = {}
    for index, mark in enumerate(marks):
        run, info = mark.fence
        if not info:
            last.update({run[:length]: index for length in range(3, len(run) + 1)})
    return last


def _pass_fence(marks: list[_Mark], index: int, closers: dict[str, int], found: Outline) -> int:
    """The index of the line that closes this fence; its own index if it is left open.

    A fence left open would be closed by some later block's code, and swallow the blocks in
    between. That shows: the later code's own fences then no longer pair up.
    """
    opening = marks[index].fence[0]
    swallowed: list[int] = []
    for later in range(index + 1, closers.get(opening, 0) + 1):
        mark = marks[later]
        if mark.kind == "block":
            swallowed.append(mark.offset)
        elif mark.kind == "fence" and mark.fence[0].startswith(opening):
            if closes(opening, mark.fence) and (not swallowed or _pairs_up(marks, later + 1)):
                found.quoted_headings += swallowed
                return later
            if swallowed:
                break
    found.unclosed_fences.append(marks[index].offset)
    return index


def _pairs_up(marks: list[_Mark], index: int) -> bool:
    """Whether the rest of this block has no fence left open, unless one that quotes a block."""
    opening = ("", "")
    for later in range(index, len(marks)):
        mark = marks[later]
        if mark.kind == "block":
            break
        if mark.kind == "fence" and not opening[0]:
            opening = mark.fence
        elif mark.kind == "fence" and closes(opening[0], mark.fence):
            opening = ("", "")
    return not opening[0] or bool(opening[1])


def _stray_start(text: str, mark: _Mark, floor: int) -> int | None:
    """Where a run of block fields begins, after `floor`, that has no proper heading above it."""
    start, routed = mark.offset, mark.kind == "target"
    while start > 0:
        offset, line = _line_before(text, start)
        if not (found := split_field(line)):
            start = offset if line.lstrip().startswith(("#", "**")) else start
            break
        if found[0] in BODY_LABELS:
            break
        if mark.kind == "target" and found[0].startswith("targetvault"):
            return None  # That line has been judged; walking on would be quadratic.
        start, routed = offset, routed or found[0] in ROUTING_LABELS
    # Without a body, the fields may be a payload's own bullets, unless a rule sets them apart.
    is_apart = mark.kind == "body" or floor < 0 or is_rule(_line_before(text, start)[1])
    return start if routed and is_apart and start > floor else None


def _line_before(text: str, offset: int) -> tuple[int, str]:
    """The nearest line above `offset` that is not blank."""
    while offset > 0:
        start = text.rfind("\n", 0, offset - 1) + 1
        if line := text[start:offset].rstrip():
            return start, line
        offset = start
    return 0, ""
