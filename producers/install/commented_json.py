"""Change JSON that holds comments, in place, so that they and the layout stay."""

import json
import re
from typing import Any, NamedTuple

from knowq.text.structured import without_comments

_SPACE = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """Of an object or a list, with its offsets in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def patched(text: str, wanted: dict[str, Any], indent: str, newline: str) -> str:
    """The text, changed as little as it takes to read as `wanted`."""
    document = _Document(text, indent, newline)
    document.patch(without_comments(text).index("{"), wanted, depth=1)
    return document.text


class _Document:
    def __init__(self, text: str, indent: str, newline: str) -> None:
        self.text, self._indent, self._newline = text, indent, newline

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
        is_on_own_line = "\n" in self.text[end:close]
        self._replace(end, end, line if is_on_own_line else line + self._margin(depth - 1))
        if members and not has_last_comma:
            self._replace(members[-1].end, members[-1].end, ",")

    def _members(self, at: int) -> tuple[list[_Member], int]:
        """And the offset of the closing bracket."""
        plain, members = without_comments(self.text), []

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
        rest = without_comments(self.text, keep_last_commas=True)[offset:].lstrip()
        return len(self.text) - len(rest) if rest.startswith(",") else None

    def _written(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._margin(depth))

    def _margin(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _replace(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
