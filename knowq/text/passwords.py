"""Passwords have no shape of their own. They are known by their place: a URL, or an assignment.

Documentation is full of both, so a value counts only if it is no placeholder, reference or prose.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_URL_LOGIN = re.compile(
    r"://(?P<user>[^\s/:@\"'`]{0,200}+):(?!\d+[?#])(?P<value>[^\s/\"`]{1,200})@[\w\[$<{]"
)
# The name ends in one of these. Each starts with a literal, which keeps the scan fast.
_NAMES = (
    *("pass(?:word|wd|phrase|(?<=_pass))", "pwd(?<=[_;]pwd)", "secret(?:[_-]?key)?"),
    *("api[_-]?key", "token(?<![a-z]token)", "密码"),
)
_VALUE = (
    r"(?P<closed>[\"'`*]{0,2}+)[^\S\n]{0,20}+(?P<sign>:=|=>|[=:：])"
    r"(?:\*\*(?= ))?+(?P<gap>[^\S\n]{0,20}+)"
    r"(?:(?P<quote>[\"'`“‘])(?P<quoted>[^\n\"'`”’]{1,200}+)[\"'`”’]"
    r"|(?P<bare>[!#-%(-+\--:<-_a-~]{1,200}+))"
)
_ASSIGNMENTS = {name: re.compile(name + _VALUE) for name in _NAMES}
_CHUNK = 1 << 20  # Names are sought in a lower-case copy, which must not be of a whole large file.
_OVERLAP = 500

_STAND_IN = re.compile(
    # A reference or a template; something left out; a path or an address.
    r"^[<{\[(=\\]|^[$%@!&*][a-z_:.]+\d?%?$|^\$\d|[$#][{(]|\{\{|<\w.*>|%[s(]|^(.)\1*$"
    r"|\.\.\.|…|\*\*\*|xxx|^[~.]{0,2}/|://|^arn:|^[a-z_-]*password[a-z_-]*$"
    r"|your|example|sample|placeholder|redacted|change.?(?:me|it|this)|replace|dummy|fake|insert"
    r"|(?:^|[_ -])(?:here|todo|tbd)$",
    re.IGNORECASE,
)
# Words that describe a password instead of being one, alone or joined: `my-db-password`.
_DESCRIPTION = re.compile(
    r"(?:[\W_]|pass(?:word|wd|phrase)?|pwd|(?<=.)pw|secret|token|key|api|access|auth|my|the"
    r"|user(?:name)?|some|new|old|db|test(?:ing)?|foo|bar|baz|str(?:ing)?|value|text|none|null|nil"
    r"|true|false|required|optional|hidden|masked|empty|unset|密码){1,8}+\d?",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"[A-Z]+\d?(?:_[A-Z]+\d?)+|(?:env|vault|ssm|op|file|secrets?):.*")
_CODE = re.compile(
    r"[A-Za-z_][\w:-]*+(?:(?:\.|->)[A-Za-z_]\w*+)*+[(\[].*|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+"
)
_WORDS = re.compile(r"[A-Za-z]+(?:[_/-][A-Za-z]+)*[!?]?")
_TERM = re.compile(
    r"(?i:argon|sha|md|pbkdf|base|utf|aes|oauth|[hr]s|u?int|bytes)-?\d+\w{0,2}|\d+[-+].*"
)


class Password(NamedTuple):
    start: int
    end: int
    kind: str


def passwords_in(text: str) -> Iterator[Password]:
    for found in _URL_LOGIN.finditer(text):
        value = found["value"]
        # `guest:guest` and `postgres:postgres` are well-known defaults.
        if value != found["user"] and not _is_stand_in(value):
            yield Password(*found.span("value"), "password in a URL")
    for offset in range(0, len(text), _CHUNK):
        # This capital alone has a longer lower case, which would shift the positions.
        chunk = text[offset : offset + _CHUNK + _OVERLAP].replace("İ", "I")
        lower = chunk.lower()
        for name, pattern in _ASSIGNMENTS.items():
            for found in pattern.finditer(lower):
                if found.start() < _CHUNK and (span := _assigned(found, chunk, name)):
                    kind = "password" if name.startswith(("p", "密")) else "secret"
                    yield Password(offset + span[0], offset + span[1], f"assigned {kind}")


def _assigned(found: re.Match[str], text: str, name: str) -> tuple[int, int] | None:
    start, end = found.span("quoted" if found["quote"] else "bare")
    value = text[start:end] if found["quote"] else text[start:end].rstrip(".:)]}")
    if len(value) < 4 or _is_stand_in(value):
        return None
    is_words = bool(_WORDS.fullmatch(value))
    if not name.startswith(("p", "密")):
        # Lexers have tokens too, and a cluster's secrets have names. Real ones look random.
        is_real = len(value) >= 12 and " " not in value and _looks_random(value)
    elif found["quote"] in ('"', "'", "“", "‘"):
        # After a colon, a phrase is a label or a message, as in a file of translations.
        is_phrase = " " in value or not value.isascii()
        is_real = value == value.strip() and not (is_phrase and found["sign"] in (":", "：", "=>"))
    else:
        # A bare word is prose or a variable, except in `DB_PASSWORD=word`.
        is_setting = found["sign"] == "=" and not found["gap"] and text[found.start()].isupper()
        is_real = (is_setting or not is_words) and " " not in value and not _TERM.fullmatch(value)
    is_code = found["quote"] in (None, "`") and _CODE.fullmatch(value)
    return (start, start + len(value)) if is_real and not is_code else None


def _is_stand_in(value: str) -> bool:
    return bool(
        _STAND_IN.search(value) or _DESCRIPTION.fullmatch(value) or _VARIABLE.fullmatch(value)
    )


def _looks_random(value: str) -> bool:
    return len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3
