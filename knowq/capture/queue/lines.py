"""Pick out, in one scan, the lines of a queue file that can shape its blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from knowq.capture.queue.labels import KNOWN_LABELS
from knowq.text.markdown import lines_from, split_fence, split_field

_HEADING = re.compile(r"###[ \t\xa0]++(?P<stamp>[^\n]{1,70}?)\s(?:--|—|–|-)(?:\s++|$)")
_MONTH = (
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
# Any spelling of a date or a time, but not a payload's own "Step 1" or "RFC 9309".
_DATE = re.compile(
    r"\d{4}[./-]\d\d?[./-]\d|\d[./-]\d\d?[./-]\d\d|\d:\d\d|\d{4} ?[年년]|^\W*\d{4}"
    rf"|\d\.?[ -][^\W\d]{{3,}}+\.?[ -]\d\d|{_MONTH}\.? \d|\d[ -]{_MONTH}",
    re.IGNORECASE,
)
_BEFORE_FENCE = (
    r"[ \t]*+(?:(?:[-*+]|\d\d?[.)]|\[[A-Z _]{1,20}\]:?)[ \t]*+)?(?=```|~~~)"
    r"|(?!>)[^\n`]*+(?=`{3,}+\w++[ \t\r]*+$)"
)
_OPENER = re.compile(_BEFORE_FENCE)
_STRUCTURAL_LINE = re.compile(
    r"^(?:(?P<heading>###[ \t\xa0])"
    r"|(?P<conflict><{7}|>{7})(?=\s|\Z)"
    r"|[-*+•_ \t\xa0]{0,12}+(?i:(?P<body>payload|content)|(?P<target>target vault(?: type)?))"
    rf"[*_ \xa0]{{0,4}}[:：]|{_BEFORE_FENCE})[^\n]*",
    re.MULTILINE,
)
_FENCE_LENGTHS = 16  # Longer runs count as this long, which bounds the search for a closing one.


class Mark(NamedTuple):
    kind: str
    offset: int
    fence: tuple[str, str] = ("", "")
    """Its run and its language, which is " " if it has none but cannot close a fence."""


def split_heading(line: str) -> tuple[str, str] | None:
    """A block heading's timestamp, in any spelling, and its title."""
    found = _HEADING.match(line)
    if found and _DATE.search(found["stamp"]):
        return found["stamp"].strip(), line[found.end() :].strip()
    return None


def marks_in(text: str) -> Iterator[Mark]:
    for found in _STRUCTURAL_LINE.finditer(text):
        line, offset = found[0], found.start()
        if found["heading"]:
            if split_heading(line):
                yield Mark(
                    "block" if _has_fields(text, found.end() + 1) else "dated heading", offset
                )
        elif found["conflict"]:
            yield Mark(line[0], offset)
        elif found["target"]:
            if "**" in line:
                yield Mark("target", offset)
        else:
            if found["body"]:
                yield Mark("body", offset)
                line = (split_field(line) or ("", ""))[1]
            if fence := _fence_in(line, is_whole_line=not found["body"]):
                yield Mark("fence", offset, fence)


def _fence_in(line: str, *, is_whole_line: bool) -> tuple[str, str] | None:
    """Agents also open one after a label, a bullet or `[EXAMPLE]`."""
    if (opener := _OPENER.match(line)) and (fence := split_fence(line[opener.end() :])):
        may_close = is_whole_line and not opener[0].strip()
        return fence[0][:_FENCE_LENGTHS], fence[1] or ("" if may_close else " ")
    return None


def _has_fields(text: str, offset: int) -> bool:
    for _, line in lines_from(text, offset, len(text)):
        if line.strip():
            if not (found := split_field(line)):
                return False
            if found[0] in KNOWN_LABELS:
                return True
    return False
