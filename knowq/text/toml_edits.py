"""Change a TOML file that people also edit, with tomlkit, so that its comments and layout stay."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from knowq.system.errors import KnowqError
from knowq.text.decoding import TextFile, to_lf

Table = dict[str, Any]


def edited_toml(file: TextFile, data: Table, path: Path) -> str:
    """The file's text, changed only where it differs from `data`."""
    old = to_lf(file.text)
    with suppress(TOMLKitError, ValueError):
        document = tomlkit.parse(old)
        added = list(_edit(document, tomllib.loads(old), data))
        text = _with_comments_kept(old, tomlkit.dumps(document))
        if not old.endswith("\n\n") and text.endswith("\n\n"):  # The gap before a deleted table.
            text = text[:-1]
        for table in added:
            gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
            text += gap + tomlkit.dumps(table)
        if tomllib.loads(text) == data:
            return text.replace("\n", file.newline)
    raise KnowqError(
        f"{path} is written in a form that knowq cannot edit.",
        "Nothing was changed. Give each table a heading, as in [mcp_servers.NAME].",
    )


def _edit(table: Any, old: Table, new: Table) -> Iterator[Table]:
    """Yields the new tables, which go last. Among dotted keys, one would take in those after it."""
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            yield from ({key: each} for each in _edit(table[key], old[key], value))
        elif isinstance(value, dict) and not isinstance(table, InlineTable):
            yield {key: value}
        elif value != old.get(key):
            table[key] = value


def _with_comments_kept(old: str, new: str) -> str:
    """tomlkit deletes the comments below a table with it, but they are about the next one."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    start = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))))
    gone = before[start : start + max(len(before) - len(after), 0)]
    below = list(takewhile(lambda line: line.strip()[:1] in ("", "#"), reversed(gone)))[::-1]
    return "".join([*after[:start], *(below if "".join(below).strip() else ()), *after[start:]])
