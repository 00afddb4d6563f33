"""Single lines of the queue, the vault file and increments: fields, fences and rules.

Those files are edited in place, byte for byte, and may be cut off inside a fence, so a parser of
whole documents cannot serve them. That one is `knowq.documents.markdown`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)

# `- **Label**: x`, `* **Label:** x`, `__Label__ : x`, `1. Label: x`, with either kind of colon.
_FIELD = re.compile(
    r"[ \t\xa0]*+(?:(?:[-*+•–]|\d{1,2}[.)])[ \t\xa0]++)?"
    r"(?P<bold>\*\*|__)?(?P<label>[A-Za-z][\w \xa0/-]{0,40}?)[ \t\xa0]*+"
    r"(?(bold)(?:(?P=bold)[ \t\xa0]*+[:：]|[:：](?P=bold))|[:：])[ \t\xa0]*+"
)
_FENCE = re.compile(r"[ \t]*+(`{3,}+|~{3,}+)(.*)")
_COMMENT = re.compile(r"(?<!\S)(?:#|<!--)")
_RULE = re.compile(r" {0,3}(?:-{3,}+|\*{3,}+|_{3,}+|(?:[-*] ){2,9}[-*])\s*+")


def split_field(line: str) -> tuple[str, str, bool] | None:
    """A field line's label (lower case, letters only), its value, and whether it is bold."""
    if found := _FIELD.match(line):
        return _label_key(found["label"]), line[found.end() :], bool(found["bold"])
    return None


def split_fence(line: str) -> tuple[str, str] | None:
    """A fence line's run of backticks or tildes, and the text after it."""
    found = _FENCE.match(line)
    if not found or (found[1][0] == "`" and "`" in found[2]):
        return None
    return found[1], found[2].strip()


def closes(opening: str, line: str) -> bool:
    run, info = split_fence(line) or ("", "")
    return not info and run.startswith(opening)


def is_rule(line: str) -> bool:
    return _RULE.fullmatch(line) is not None


def bare(value: str) -> str:
    """A field's value without the backticks or quotes that people put around names and ids."""
    value = value.strip()
    if len(value) > 1 and value[0] + value[-1] in {"``", '""', "''", "“”"}:
        return value[1:-1].strip()
    return value


def without_comment(value: str) -> str:
    """An id without the `# …` that templates leave after it."""
    return bare(_COMMENT.split(value, 1)[0])


def lines_from(text: str, offset: int, end: int) -> Iterator[tuple[int, str]]:
    """Each line's offset and its text without the line end."""
    while offset < end:
        stop = text.find("\n", offset, end)
        stop = end if stop < 0 else stop
        yield offset, text[offset:stop].removesuffix("\r")
        offset = stop + 1


def line_before(text: str, offset: int) -> tuple[int, str]:
    """The nearest line above `offset` that is not blank."""
    while offset > 0:
        start = text.rfind("\n", 0, offset - 1) + 1
        if line := text[start:offset].rstrip():
            return start, line
        offset = start
    return 0, ""


def follows_a_rule(text: str, offset: int) -> bool:
    return is_rule(line_before(text, offset)[1])


@lru_cache(256)
def _label_key(label: str) -> str:
    return label.lower().translate(_SEPARATORS)


_SEPARATORS = str.maketrans("", "", " \xa0_/-")
