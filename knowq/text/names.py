"""A list of paths or ids on one line, as people and agents type it."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_SEPARATORS = ",，、;；"
_BRACKETED = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]")
_MORE_LINES = re.compile(r"(?<=\d)(?:, ?\d{1,9}(?:-\d{1,9})?)+(?![\w./ -])")
_LINES = re.compile(r":\d")
_TOKEN = re.compile(
    r"`(?P<code>[^`]++)`|(?<!/)\[\[(?P<wiki>[^\[\]|]++)[^\[\]]*+\]\](?![\w./])"
    r"|\[(?P<label>[^\[\]]*+)\]\(<?(?P<link>(?:[^()<>]|\([^()]*+\))*+)>?\)"
    r"|(?<!\w)(?:[\"“](?P<double>[^\"“”]++)[\"”]|'(?P<single>[^']++)'(?!\w))"
    r"|(?<![\w/])\*\*(?P<bold>[^*`/][^*`]*+)\*\*"
    rf"|(?P<remark>(?:(?<!\S)\([^()]*+\)|（[^()（）]*+[)）])(?=[.。]?[\s{_SEPARATORS}]))"
    rf"|(?P<separator>[{_SEPARATORS}])"
)
# A word that no more of a name can follow: it has an extension or a closing slash, or is an id.
_WHOLE = re.compile(r"(?:\S*(?:\.[^\W\d]\w{0,9}(?:[:#]\S*)?|/)|[0-9a-f]{8}[0-9a-f-]*)[.:。]?")
_JOINERS = ("and", "&", "+", "-", "*", "|", "和")


def names_in(line: str) -> list[str]:
    """A name in quotes is taken as it is. What follows a name is a remark, and is left out."""
    line = line.strip()
    if listed := _BRACKETED.fullmatch(line):
        line = line if line.startswith("[[") else listed[1]
    elif line.startswith(("- ", "* ")):  # The lines of a nested list, joined.
        line = re.sub(r"(?:^| )[-*] ", ",", line)
    if _LINES.search(line):
        line = _MORE_LINES.sub("", line)
    return list(dict.fromkeys(filter(None, _names(f"{line},"))))


def quoted(name: str) -> str:
    """So that `names_in` reads it back."""
    return name if names_in(name) == [name] else f"`{name}`"


def _names(line: str) -> Iterator[str]:
    start, bare, is_quoted = 0, "", False
    for token in _TOKEN.finditer(line):
        bare, start = f"{bare}{line[start : token.start()]}", token.end()
        if token["separator"]:
            yield from _leading(bare.split(), only_whole=is_quoted)
            bare, is_quoted = "", False
        elif not token["remark"]:
            words = [each for each in bare.split() if each.strip("*")]
            # After "`a.py` calls", a quoted word belongs to the remark.
            is_name = all(each in _JOINERS for each in words) or _WHOLE.fullmatch(_inside(token))
            yield from _leading(words, only_whole=True)
            yield from _apart(_inside(token)) if is_name else ()
            bare, is_quoted = "", True


def _inside(token: re.Match[str]) -> str:
    if token["link"] is None:
        return token[token.lastgroup or 0].strip()
    return token["label"].strip("`") if "://" in token["link"] else unquote(token["link"])


def _apart(text: str) -> list[str]:
    """One pair of quotes may stand around a whole list."""
    parts = [each.strip() for each in text.split(",")]
    return parts if all(map(_WHOLE.fullmatch, parts)) else [text]


def _leading(words: list[str], *, only_whole: bool) -> Iterator[str]:
    words = words[1:] if words[1:] and words[0] in _JOINERS else words
    if words and not (only_whole or _WHOLE.fullmatch(words[0])):
        yield " ".join(words)  # One name with spaces in it.
        return
    for word in words:
        if _WHOLE.fullmatch(word):
            yield word.rstrip(".:。")
        elif word not in _JOINERS:
            return
