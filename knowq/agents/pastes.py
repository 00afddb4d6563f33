"""Tell what a program printed, or code, from what a person wrote around it."""

import re

_OPENINGS = (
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


def without_paste(lines: list[str]) -> list[str]:
    """All from the first pasted line to the last goes, since output holds sentences too."""
    first = next((n for n, line in enumerate(lines) if _is_pasted(line)), None)
    if first is None:
        return lines
    last = next(n for n in reversed(range(len(lines))) if _is_pasted(lines[n]))
    return [*lines[:first], *lines[last + 1 :]]


def _is_pasted(line: str) -> bool:
    start = line[:_READ_CHARACTERS].lstrip()
    is_frame = start.startswith("at ") and start.rpartition(":")[2].rstrip(") ").isdigit()
    if is_frame or start.startswith(_OPENINGS) or line.rstrip().endswith(_CODE_ENDINGS):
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
