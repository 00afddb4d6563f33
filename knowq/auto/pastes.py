"""Tell what a program printed, or code, from what a person wrote around it."""

import re

_OUTPUT = re.compile(
    r"""\s*(?:
        at\ \S+.*[(:]\d | at\ \S+\ \( | File\ " | Traceback\ \( | Caused\ by:   # A stack
      | (?:Uncaught\ )?[\w.]*(?:Error|Exception)(?::|\ at\ |$) | error(?:\[\w+\]|\ TS\d+)?:
      | (?:ERROR|WARN|WARNING(?!:)|INFO|DEBUG|FAILED|FAIL|npm\ ERR)\b           # A log
      | \[(?i:error|warn|warning|info|debug|\d[^]]*)\] | \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:
      | \$\ \w | PS\ \w:\\ | \S+@\S+[: ].{0,80}?[$%\#]\                         # A shell
      | \|.*\| | [{}\]] | "[^"]+":                                              # A table, JSON
    )""",
    re.VERBOSE,
)
_CODE_ENDINGS = ("{", "}", ");", "};", "/>", "(", "[")
_WORD = re.compile(r"[\W_]{0,2}[^\W\d_]+(?:['’/-][^\W\d_]+)*[\W_]{0,3}|.*[\u3400-\u9fff]{4}.*")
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
    start = line[:_READ_CHARACTERS]
    if _OUTPUT.match(start) or line.rstrip().endswith(_CODE_ENDINGS):
        return True
    # A file that the user mentions, or quotes as code, is part of their sentence.
    pieces = [each for each in start.split() if each[0] not in "@#`"]
    words = sum(_WORD.fullmatch(each) is not None for each in pieces)
    return len(start.strip()) >= _FEWEST_JUDGED and words < 3 and 2 * words < len(pieces)
