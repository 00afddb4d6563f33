"""Reduce a chat message to the words that its author is saying."""

import re
from typing import NamedTuple

from knowq.agents.pastes import without_paste

CONTEXT_TAG = "knowq-context"
"""Encloses what the prompt hook adds, so that it is recognised if it ever comes back."""

HAN = "\u3400-\u9fff"

# People state their point before or after what they paste, so a long message keeps its ends.
_END_CHARACTERS = 400
_SCANNED_CHARACTERS = 3_000
# Our own context, and what agents wrap around text that the user did not type.
_NOT_SPOKEN = (
    CONTEXT_TAG,
    "hook_context",
    "system-reminder",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
    "local-command-stdout",
)
_OPENING = f"```|<({'|'.join(_NOT_SPOKEN)})>|\\[{CONTEXT_TAG}]"
_COMMAND = r"(?:/|<command-(?:name|message)>/?)[\w:-]+(?![\w:/.-])"
_KNOWZ_COMMAND = r"/knowz(?<![a-zA-Z0-9_./~]/knowz)(?![\w/.-])"
# A range of Chinese characters takes milliseconds to compile, so ASCII text goes without.
_TOKEN, _ASCII_TOKEN = f"[{HAN}]|[^\\W{HAN}]+|[?:,.;!]", r"\w+|[?:,.;!]"


class Speech(NamedTuple):
    text: str
    """Without code blocks, output, quoted lines and injected context; empty for a command."""
    has_paste: bool = False
    is_cut: bool = False
    """Whether it was too long to be read whole."""


def speech_in(message: str) -> Speech:
    if _is_command(message.lstrip()):
        return Speech("")
    outside = _outside_blocks(message)
    lines = _ends(outside, _SCANNED_CHARACTERS).splitlines()
    own = without_paste([line for line in lines if not line.lstrip().startswith(">")])
    text = "\n".join(own).strip()
    has_paste = len(own) < len(lines) or "```" in message
    return Speech(_ends(text, _END_CHARACTERS), has_paste, len(text) > 2 * _END_CHARACTERS)


def tokens(text: str) -> list[str]:
    """Lower-case words, single Chinese characters and sentence punctuation."""
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFKC", text).replace("。", ".")
    text = text.lower().replace("'", "").replace("’", "")  # "Didn't" and "didnt" are one word.
    text = re.sub(r"(?<=[a-z0-9])[.:](?=[a-z0-9/])", "_", text)
    return re.findall(_ASCII_TOKEN if text.isascii() else _TOKEN, text)


def _is_command(message: str) -> bool:
    """Here and below, a pattern is compiled only if it may match: every prompt pays for that."""
    is_typed = message.startswith(("/", "<")) and re.match(_COMMAND, message)
    return bool(is_typed or ("/knowz" in message and re.search(_KNOWZ_COMMAND, message)))


def _outside_blocks(message: str) -> str:
    if not any(mark in message for mark in ("```", "<", CONTEXT_TAG)):
        return message
    pieces, position = [], 0
    while opening := re.compile(_OPENING).search(message, position):
        pieces.append(message[position : opening.start()])
        closing = f"</{opening[1]}>" if opening[1] else opening[0].replace("[", "[/")
        end = message.find(closing, opening.end())
        position = len(message) if end < 0 else end + len(closing)
    return "\n".join([*pieces, message[position:]])


def _ends(text: str, characters: int) -> str:
    return f"{text[:characters]}\n{text[-characters:]}" if len(text) > 2 * characters else text
