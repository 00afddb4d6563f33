"""Reduce a chat message to the words that its author is saying."""

import re
from typing import NamedTuple

CONTEXT_TAG = "knowq-context"
"""Encloses what the prompt hook adds, so that it is recognised if it ever comes back."""

# People state their point before or after what they paste, so a long message keeps its ends.
_END_CHARACTERS = 400
_SCANNED_CHARACTERS = 3_000
# Our own context, and what agents wrap around text that the user did not type.
_NOT_SPOKEN = (
    CONTEXT_TAG,
    "hook_context",
    "system-reminder",
    "system_note",
    "task-notification",
    "ide_selection",
    "ide_opened_file",
    "local-command-stdout",
)
# Gemini CLI puts the files that a prompt mentions after it. Codex's editor puts its context first.
_BEFORE_ATTACHMENTS = "\n--- Content from referenced "
_PREAMBLES = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_AFTER_PREAMBLE = r"(?m)^## My request(?: for Codex)?:"
_OPENING = f"```|<({'|'.join(_NOT_SPOKEN)})>|\\[{CONTEXT_TAG}]"
_COMMAND = r"(?:/|<command-(?:name|message)>/?)[\w:-]+(?![\w:/.-])"
_KNOWZ_COMMAND = r"/knowz(?<![a-zA-Z0-9_./~]/knowz)(?![\w/.-])"
# A range of Chinese characters takes milliseconds to compile, so ASCII text goes without.
_HAN = "\u3400-\u9fff"
_TOKEN, _ASCII_TOKEN = f"[{_HAN}]|[^\\W{_HAN}]+|[?:,.;!]", r"\w+|[?:,.;!]"

# How a line looks that a program printed, or that is code.
_PASTED_OPENINGS = (
    *('File "', "Traceback (", "Caused by:", "Uncaught ", "Error:", "error:", "error[", "error TS"),
    *("ERROR", "WARN ", "INFO ", "DEBUG ", "FAIL", "npm ERR", "$ ", "{", "}", "]", "|"),
)
_OUTPUT = (
    r"[\w.]+(?:Error|Exception)(?::| at |$)"
    r"|\[(?:(?i:error|warn|info|debug)|\d|\w+:\w)|\d{4}-\d\d-\d\d.\d\d:"  # A log
    r'|PS \w:|\S+@\S+[: ].{0,80}?[$%#] |"[^"]+":'  # A shell, JSON
)
_SIGNS = (":", "[", "@", "Error", "Exception")  # Plain prose is spared the pattern's compilation.
_PUNCTUATION = str.maketrans("", "", "'’/-")
_CODE_ENDINGS = ("{", "}", ");", "};", "/>", "(", "[")
_FEWEST_JUDGED = 20  # A shorter line of figures and signs is as likely an answer, such as "1. b".
_READ_CHARACTERS = 200


class Speech(NamedTuple):
    text: str
    """Without code blocks, output, quoted lines and injected context; empty for a command."""
    has_paste: bool = False
    is_cut: bool = False
    """Whether it was too long to be read whole."""


def typed_in(message: str) -> str:
    """Without the files and the editor's state that a client has joined to it."""
    if message[:100].lstrip().startswith(_PREAMBLES):
        message = re.split(_AFTER_PREAMBLE, message)[-1]
    return message.partition(_BEFORE_ATTACHMENTS)[0]


def speech_in(message: str) -> Speech:
    message = typed_in(message)
    if _is_command(message.lstrip()):
        return Speech("")
    outside = _outside_blocks(message)
    lines = _ends(outside, _SCANNED_CHARACTERS).splitlines()
    own = _without_paste([line for line in lines if not line.lstrip().startswith(">")])
    text = "\n".join(own).strip()
    has_paste = len(own) < len(lines) or "```" in message
    return Speech(_ends(text, _END_CHARACTERS), has_paste, len(text) > 2 * _END_CHARACTERS)


def tokens(text: str) -> list[str]:
    """What the classifier was trained on: words, Chinese characters and sentence punctuation."""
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


def _without_paste(lines: list[str]) -> list[str]:
    """All from the first pasted line to the last goes, since output holds sentences too."""
    first = next((n for n, line in enumerate(lines) if _is_pasted(line)), None)
    if first is None:
        return lines
    last = next(n for n in reversed(range(len(lines))) if _is_pasted(lines[n]))
    return [*lines[:first], *lines[last + 1 :]]


def _is_pasted(line: str) -> bool:
    start = line[:_READ_CHARACTERS].lstrip()
    is_frame = start.startswith("at ") and start.rpartition(":")[2].rstrip(") ").isdigit()
    if is_frame or start.startswith(_PASTED_OPENINGS) or line.rstrip().endswith(_CODE_ENDINGS):
        return True
    if any(sign in start for sign in _SIGNS) and re.match(_OUTPUT, start):
        return True
    # A file that the user mentions, or quotes as code, is part of their sentence.
    pieces = [each for each in start.split() if each[0] not in "@#`"]
    words = sum(map(_is_word, pieces))
    return len(start.strip()) >= _FEWEST_JUDGED and words < 3 and 2 * words < len(pieces)


def _is_word(piece: str) -> bool:
    """Or a whole Chinese sentence, which has no spaces."""
    letters = piece.strip('"“”‘*_()[]<>.,;:!?…').translate(_PUNCTUATION)
    return letters.isalpha() or sum("\u3400" <= each <= "\u9fff" for each in piece) >= 4
