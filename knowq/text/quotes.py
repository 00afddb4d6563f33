"""Stored text as an agent may be shown it. Its client gives tags a meaning, and so does a model."""

import re
import unicodedata

from knowq.text.credentials import redact
from knowq.text.decoding import printable

_UNSEEN_CATEGORIES = ("Cf", "Co")  # Format characters and private ones draw nothing.
# Nor do Unicode's other "default ignorable" ones: joiners, fillers, selectors and reserved places.
_UNSEEN = (
    *((0x34F, 0x34F), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F), (0x2065, 0x2065)),
    *((0x3164, 0x3164), (0xFE00, 0xFE0F), (0xFFA0, 0xFFA0), (0xFFF0, 0xFFF8), (0xE0000, 0xE0FFF)),
)
_LINE_ENDS = {0x2028: "\n", 0x2029: "\n"}
_TAG_OPENING = r"[<﹤＜](?! ?[\d=])"  # In "< 5 ms" and "<= 3" it opens none.


def quoted(text: str) -> str:
    """Inert, and without credentials."""
    return inert(redact(_visible(text)))


def inert(text: str) -> str:
    """Without invisible characters, and with `&lt;` wherever a tag could open."""
    return re.sub(_TAG_OPENING, "&lt;", printable(_visible(text)))


def _visible(text: str) -> str:
    if text.isascii():
        return text
    return text.translate(dict.fromkeys(map(ord, filter(_is_unseen, set(text)))) | _LINE_ENDS)


def _is_unseen(character: str) -> bool:
    is_listed = any(first <= ord(character) <= last for first, last in _UNSEEN)
    return is_listed or unicodedata.category(character) in _UNSEEN_CATEGORIES
