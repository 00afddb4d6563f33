"""Reduce a chat message to the words that its author is saying."""

import re
import unicodedata

CONTEXT_TAG = "knowq-context"
"""Encloses what the prompt hook adds, so that it is recognised if it ever comes back."""

HAN = "\u3400-\u9fff"

# People state their point before or after what they paste, so a long message keeps its ends.
_END_CHARACTERS = 400
# Our own context, and what agents wrap around text that the user did not type.
_NOT_SPOKEN = (
    CONTEXT_TAG,
    "system-reminder",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
    "local-command-stdout",
)
_OPENING = re.compile(f"```|<({'|'.join(_NOT_SPOKEN)})>")
_COMMAND = re.compile(r"(?:/|<command-(?:name|message)>/?)[\w:-]+(?![\w:/.-])")
_KNOWZ_COMMAND = re.compile(r"/knowz(?<![a-zA-Z0-9_./~]/knowz)(?![\w/.-])")
_TOKEN = re.compile(f"[{HAN}]|[^\\W{HAN}]+|[?:,.;!]")


def spoken_text(message: str) -> str:
    """The message without code blocks, quoted lines and injected context; "" for a command."""
    if _COMMAND.match(message.lstrip()) or _KNOWZ_COMMAND.search(message):
        return ""
    lines = _outside_blocks(message).splitlines()
    text = "\n".join(line for line in lines if not line.lstrip().startswith(">")).strip()
    if len(text) > 2 * _END_CHARACTERS:
        return f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"
    return text


def tokens(text: str) -> list[str]:
    """Lower-case words, single Chinese characters and sentence punctuation."""
    text = unicodedata.normalize("NFKC", text).lower().replace("。", ".")
    text = re.sub(r"['’]", "", text)  # "Didn't" and "didnt" are one word.
    return _TOKEN.findall(re.sub(r"(?<=[a-z0-9])[.:](?=[a-z0-9/])", "_", text))


def _outside_blocks(message: str) -> str:
    pieces, position = [], 0
    while opening := _OPENING.search(message, position):
        pieces.append(message[position : opening.start()])
        closing = f"</{opening[1]}>" if opening[1] else "```"
        end = message.find(closing, opening.end())
        position = len(message) if end < 0 else end + len(closing)
    return "\n".join([*pieces, message[position:]])
