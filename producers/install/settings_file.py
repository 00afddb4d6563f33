"""An agent's JSON or TOML settings, edited without disturbing what else they hold."""

import copy
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import MB, TextFile, decode, read_bytes, require_readable
from knowq.text.structured import json_fault, parse_toml, without_comments
from knowq.text.toml_edits import edited_toml

_LIMIT = 200 * MB  # Claude Code keeps its history in `~/.claude.json`.
UNTOUCHED = "Nothing was changed. Correct the file and run the command again."

_SPACE = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class SettingsFile:
    def __init__(self, path: Path, allows_comments: bool = False) -> None:
        self.path = path
        self._allows_comments = allows_comments
        try:
            self._file = decode(read_bytes(path, _LIMIT), path)
        except FileNotFoundError:
            self._file = TextFile()
        require_readable(self._file.text, path)
        self._as_read = self._parse()
        self.data = copy.deepcopy(self._as_read)

    def get(self, *keys: str) -> Any:
        """The value at a path of keys, or None."""
        value: Any = self.data
        for depth, key in enumerate(keys):
            value = self.expect(value, dict, *keys[:depth]).get(key)
        return value

    def put(self, *keys: str, value: object) -> None:
        """Set a value. An empty one removes the key, and the objects that this empties."""
        if (self.get(*keys) or None) == (value or None):
            return
        *parents, last = keys
        if not parents:
            self.data = _with(self.data, last, value)
        else:
            self.put(*parents, value=_with(self.get(*parents) or {}, last, value))

    def expect(self, value: object, kind: type[Any], *keys: str) -> Any:
        if value is None:
            return kind()
        if not isinstance(value, kind):
            where = f"`{'.'.join(keys)}`" if keys else "the top level"
            wanted = "an object" if kind is dict else "a list"
            raise KnowqError(f"{self.path}: {where} should be {wanted}.", UNTOUCHED)
        return value

    def new_text(self) -> str | None:
        """The file in its own layout, with the changes; None if there are none."""
        return None if self.data == self._as_read else self._new_text()

    def write(self, text: str, mode: int = 0o666) -> None:
        if self._is_empty(text) and not self.path.is_symlink():
            self.path.unlink()
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, self._file.encode(text), mode=mode)

    def _is_empty(self, text: str) -> bool:
        return text.strip() == "{}"

    def _new_text(self) -> str:
        old, newline, plain = self._file.text, self._file.newline, self._plain_text()
        indented = re.search(r'[\r\n]([ \t]+)"', plain)
        indent = indented[1] if indented else "  "
        start = old if plain.strip() else (old.rstrip() + newline).lstrip() + "{}" + newline
        document = _Document(start, indent, newline, has_comments=plain != old)
        document.patch(document.plain().index("{"), self.data, depth=1)
        return document.text

    def _plain_text(self) -> str:
        return without_comments(self._file.text) if self._allows_comments else self._file.text

    def _parse(self) -> dict[str, Any]:
        try:
            parsed = json.loads(self._plain_text().rstrip() or "{}", object_pairs_hook=self._unique)
        except json.JSONDecodeError as error:
            raise KnowqError(json_fault(self.path, error), UNTOUCHED) from None
        except (RecursionError, ValueError):
            cause = f"{self.path} is nested too deeply or holds a number that is too long."
            raise KnowqError(cause, UNTOUCHED) from None
        return dict(self.expect(parsed, dict))

    def _unique(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Writing the file back would silently drop one of two keys with the same name."""
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                raise KnowqError(f"{self.path}: `{key}` stands twice in one object.", UNTOUCHED)
            table[key] = value
        return table


class TomlFile(SettingsFile):
    """Codex's `config.toml`."""

    def _parse(self) -> dict[str, Any]:
        return parse_toml(self._file.text, self.path, UNTOUCHED)

    def _new_text(self) -> str:
        return edited_toml(self._file, self.data, self.path)

    def _is_empty(self, text: str) -> bool:
        return not text.strip()


def _with(table: dict[str, Any], key: str, value: object) -> dict[str, Any]:
    return table | {key: value} if value else {k: v for k, v in table.items() if k != key}


class _Member(NamedTuple):
    """Of an object or a list, with its offsets in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


class _Document:
    """JSON text, changed as little as it takes to read as is wanted."""

    def __init__(self, text: str, indent: str, newline: str, *, has_comments: bool) -> None:
        self.text, self._indent, self._newline = text, indent, newline
        self._has_comments = has_comments  # To look for them takes a second for each 5 MB.

    def plain(self) -> str:
        return without_comments(self.text) if self._has_comments else self.text

    def patch(self, at: int, wanted: dict[str, Any] | list[Any], depth: int) -> None:
        """Edit the object or list that opens at `at`, from its end, so that offsets hold."""
        members, _ = self._members(at)
        missing: list[tuple[str | None, Any]]
        if isinstance(wanted, dict):
            keys = [member.key for member in members]
            missing = [(key, value) for key, value in wanted.items() if key not in keys]
            kept = {member.start: wanted[member.key] for member in members if member.key in wanted}
        else:
            kept, rest = {}, list(wanted)
            for member in members:
                if rest and member.value == rest[0]:
                    kept[member.start] = rest.pop(0)
            missing = [(None, value) for value in rest]
        for member in reversed(members):
            if member.start in kept:
                self._change(member, kept[member.start], depth)
            elif member.key and self._holds_comment(member):
                emptied = type(member.value)()  # Removing it would remove the comment.
                self._change(member, emptied, depth)
            else:
                self._remove(at, member)
        for key, value in missing:
            self._append(at, key, value, depth)

    def _change(self, member: _Member, value: Any, depth: int) -> None:
        if value == member.value:
            return
        if isinstance(value, dict | list) and type(value) is type(member.value):
            self.patch(member.value_start, value, depth + 1)
        else:
            self._replace(member.value_start, member.end, self._written(value, depth))

    def _holds_comment(self, member: _Member) -> bool:
        written = self.text[member.value_start : member.end]
        return without_comments(written).replace(",", " ") != written.replace(",", " ")

    def _remove(self, at: int, member: _Member) -> None:
        members, close = self._members(at)
        earlier = [each for each in members if each.start < member.start]
        own_comma = self._comma_after(member.end)
        if own_comma is not None:
            self._replace(own_comma, own_comma + 1, "")
        start = len(self.text[: member.start].rstrip(" \t"))
        if self.text[member.end :].lstrip(" \t").startswith(("\r", "\n")):
            start = len(self.text[:start].removesuffix(self._newline))
        is_emptied = not (self.text[at + 1 : start] + self.text[member.end : close]).strip()
        self._replace(start, close if is_emptied else member.end, "")
        if own_comma is None and earlier and (comma := self._comma_after(earlier[-1].end)):
            self._replace(comma, comma + 1, "")

    def _append(self, at: int, key: str | None, value: Any, depth: int) -> None:
        members, close = self._members(at)
        has_last_comma = bool(members) and self._comma_after(members[-1].end) is not None
        end = len(self.text[:close].rstrip())  # After any comment on the last member's line.
        name = "" if key is None else f"{json.dumps(key)}: "
        line = self._margin(depth) + name + self._written(value, depth) + "," * has_last_comma
        is_on_own_line = bool(self.text[end:close].strip(" \t"))
        self._replace(end, end, line if is_on_own_line else line + self._margin(depth - 1))
        if members and not has_last_comma:
            self._replace(members[-1].end, members[-1].end, ",")

    def _members(self, at: int) -> tuple[list[_Member], int]:
        """And the offset of the closing bracket."""
        plain, members = self.plain(), []

        def skip(offset: int) -> int:
            return offset + len(_SPACE.match(plain, offset)[0])  # type: ignore[index]

        start = skip(at + 1)
        while plain[start] not in "]}":
            key, after_key = (
                _DECODER.raw_decode(plain, start) if plain[at] == "{" else (None, start)
            )
            value, end = _DECODER.raw_decode(plain, skip(after_key))
            members.append(_Member(key, value, start, skip(after_key), end))
            start = skip(end)
        return members, start

    def _comma_after(self, offset: int) -> int | None:
        rest = self.text[offset:]
        if self._has_comments:
            rest = without_comments(rest, keep_last_commas=True)
        rest = rest.lstrip()
        return len(self.text) - len(rest) if rest.startswith(",") else None

    def _written(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        text = re.sub("[\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)
        return text.replace("\n", self._margin(depth))

    def _margin(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
