"""YAML front matter, key by key: a broken entry hides no other, and an edit touches one entry.

A parser of the whole block fails on most Cursor rules, and one bad line would hide the receipts.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from knowq.text.lines import bare

_KEY = re.compile(r"""["']?([^\W\d][\w .-]{0,60}?)["']?[ \t]*+[:：]""")
_OPENING = re.compile(r"\s*+---[ \t]*+\n")
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[ \t]*+(?:\n|\Z)", re.MULTILINE)
_FIRST_KEY = re.compile(rf"(?:[ \t]*+(?:#.*+)?\n)*+{_KEY.pattern}")
_ENTRY_START = re.compile(r"^(?=[^\s\]}-])(?![*+] )", re.MULTILINE)
_BULLET = re.compile(r"^[^\S\n]*+[-*+•][^\S\n]", re.MULTILINE)
_PLAIN = re.compile(r"[^\W\d_](?:[\w,./()'+?!-]| (?=[\w(]))*")
_NOT_STRINGS = frozenset(["true", "false", "yes", "no", "on", "off", "y", "n", "null"])
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")
_SIMPLE = re.compile(r'"([^\n"\\]+)"|\w[^\n#]*')
# JSON writers escape an emoji as two halves, which YAML does not allow.
_SURROGATES = re.compile(r"\\\\|((?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})+)")
_LONGEST_YAML = 100_000
_DEEPEST_LIST = 3  # As in `[[[A link]], [[Another]]]`.


class FrontMatter(NamedTuple):
    entries: tuple[tuple[str, str], ...] = ()
    """Each top-level key in lower case, with its lines as written. A comment has no key."""

    @classmethod
    def parse(cls, lines: str) -> "FrontMatter":
        chunks = filter(None, _ENTRY_START.split(lines))
        return cls(tuple((_key_of(chunk), chunk) for chunk in chunks))

    @property
    def lines(self) -> str:
        return "".join(lines for _, lines in self.entries)

    def raw(self, key: str) -> str:
        for name, lines in self.entries:
            if name == key:
                return lines
        return ""

    def written(self, key: str) -> str:
        """All that follows the key's colon."""
        found = _KEY.match(self.raw(key))
        return found.string[found.end() :] if found else ""

    def text(self, *keys: str) -> str:
        """The first of these keys that has a value of one string."""
        for value in self._values(keys):
            if value and isinstance(value, str):
                return value
        return ""

    def texts(self, *keys: str) -> tuple[str, ...]:
        """The strings that these keys list. A string is a list of one, unless it names files."""
        texts: list[str] = []
        for value in self._values(keys):
            if isinstance(value, str) and keys == ("files",):
                from knowq.text.names import names_in  # knowq itself writes a list.

                value = names_in(value)
            texts += [value] if isinstance(value, str) else value
        return tuple(filter(None, texts))

    def _values(self, keys: Sequence[str]) -> list[str | list[str]]:
        """Each file of a vault is asked for dozens of keys, and has few of them."""
        for name, _ in self.entries:
            if name in keys:
                return [_value(self.written(key)) for key in keys if self.raw(key)]
        return []

    def without(self, keys: Collection[str]) -> "FrontMatter":
        return FrontMatter(tuple(entry for entry in self.entries if entry[0] not in keys))

    def replacing(self, changes: Mapping[str, str]) -> "FrontMatter":
        """Each key's new lines take the place of its old ones, or go last."""
        left = dict(changes)
        kept = [(key, left.pop(key, "") if key in changes else old) for key, old in self.entries]
        return FrontMatter(tuple(entry for entry in [*kept, *left.items()] if entry[1]))


def split_front_matter(text: str) -> tuple[FrontMatter | None, str]:
    """The front matter of LF text, and all that follows its closing rule."""
    opening = _OPENING.match(text)
    if not opening or not _FIRST_KEY.match(text, opening.end()):
        return None, text
    start = opening.end()
    closing = _CLOSING.search(text, start)
    # Without its closing rule, it ends at the first blank line that prose follows.
    gap = text.find("\n\n", start, closing.start() if closing else len(text))
    if closing and (gap < 0 or _is_all_entries(text[gap : closing.start()])):
        return FrontMatter.parse(text[start : closing.start()]), text[closing.end() :]
    if gap < 0:
        return None, text
    return FrontMatter.parse(text[start : gap + 1]), text[gap + 1 :]


def entry(key: str, value: str | Iterable[str]) -> str:
    """Lines that every YAML reader takes as this text, or this list of texts. None if empty."""
    if isinstance(value, str):
        return f"{key}: {scalar(value)}\n" if value else ""
    listed = "".join(f"  - {scalar(each)}\n" for each in value)
    return f"{key}:\n{listed}" if listed else ""


def scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) and text.lower() not in _NOT_STRINGS else flow(text)


def flow(value: object) -> str:
    """One line that is both JSON and YAML."""
    line = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def _storable(text: str) -> str:
    """An escape can name half of a surrogate pair, which no file or database takes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _key_of(lines: str) -> str:
    found = _KEY.match(lines)
    return found[1].lower() if found else ""


def _is_all_entries(lines: str) -> bool:
    return all(key or chunk[0] in "#\n" for key, chunk in FrontMatter.parse(lines).entries)


def _value(written: str) -> str | list[str]:
    """Every scalar is a string. What is not YAML is taken as typed, as in `title: a: b`."""
    if (typed := written.strip()) in ("", "null", "~"):
        return ""
    if simple := _SIMPLE.fullmatch(typed):
        return _storable(simple[1] or simple[0])
    if len(written) <= _LONGEST_YAML:
        import yaml  # Most items need none, and a hook must start quickly.

        whole = _SURROGATES.sub(lambda e: json.loads(f'"{e[1]}"') if e[1] else e[0], written)
        whole = _storable(whole).lstrip(" \t\xa0")
        with suppress(yaml.YAMLError):
            return _strings(yaml.parse(f"key: {whole}", yaml.CBaseLoader))
    above, *items = (_storable(" ".join(each.split())) for each in _BULLET.split(written))
    if items and not above:
        return [*map(bare, items)]
    return _storable(" ".join(typed.split()).strip("\"'"))


def _strings(events: Iterable[object]) -> str | list[str]:
    """From the parser's events, since building the value would recurse and expand aliases."""
    import yaml

    opened: list[object] = []
    found, is_list = [], False
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(event)
            is_list = len(opened) > 1
            if len(opened) > 1 + _DEEPEST_LIST:
                return []
        elif isinstance(event, yaml.CollectionEndEvent):
            opened.pop()
        elif isinstance(event, yaml.ScalarEvent) and not any(
            isinstance(each, yaml.MappingStartEvent) for each in opened[1:]
        ):
            found.append(event.value)
    return found[1:] if is_list else "".join(found[1:2])
