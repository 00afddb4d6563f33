"""Codex's `config.toml`, in which only our own table is ever rewritten."""

import json
import re
import tomllib
from typing import Any

from knowq.system.errors import KnowqError
from producers.install.command import NAME
from producers.install.settings_file import UNTOUCHED, SettingsFile

_SERVERS = "mcp_servers"
_OUR_HEADER = rf"""[ \t]*\[\s*{_SERVERS}\s*\.\s*["']?{NAME}["']?\s*"""
# Up to its last setting: comments that follow belong to the next table.
_BODY = r"[^\n]*(?:\n|\Z)(?:(?:[ \t]*(?:#[^\n]*|\r)?\n)*[ \t]*[^\s#\[][^\n]*(?:\n|\Z))*"
_OUR_TABLES = re.compile(rf"(?:^\r?\n)?^{_OUR_HEADER}[.\]]{_BODY}", re.MULTILINE)
_OUR_COMMAND = re.compile(
    rf"""(^{_OUR_HEADER}\].*?^[ \t]*command\s*=\s*)(?:"(?:[^"\\]|\\.)*"|'[^']*')""",
    re.MULTILINE | re.DOTALL,
)


class TomlFile(SettingsFile):
    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._file.text)
        except (ValueError, RecursionError) as error:
            raise KnowqError(f"{self.path} is not valid TOML: {error}.", UNTOUCHED) from None

    def _new_text(self) -> str:
        text, newline, entry = self._file.text, self._file.newline, self.get(_SERVERS, NAME)
        if not entry:
            text = _OUR_TABLES.sub("", text)
        elif NAME in self._as_read.get(_SERVERS, {}):
            text = _OUR_COMMAND.sub(lambda found: found[1] + _written(entry["command"]), text, 1)
        else:
            lines = [f"[{_SERVERS}.{NAME}]", *(f"{k} = {_written(v)}" for k, v in entry.items())]
            gap = [""] * (0 if not text else 1 if text.endswith("\n") else 2)
            text += newline.join([*gap, *lines, ""])
        if not self._reads_as_wanted(text):
            raise KnowqError(
                f"{self.path} writes `{_SERVERS}` in a form that knowq cannot edit.",
                f"Nothing was changed. Give each server a table, as in [{_SERVERS}.NAME].",
            )
        return text

    def _is_empty(self, text: str) -> bool:
        return not text.strip()

    def _reads_as_wanted(self, text: str) -> bool:
        try:
            return {_SERVERS: {}} | tomllib.loads(text) == {_SERVERS: {}} | self.data
        except ValueError:
            return False


def _written(value: object) -> str:
    """JSON's strings and lists of them are TOML's too."""
    is_long = isinstance(value, list) and len(value) > 1
    return json.dumps(value, ensure_ascii=False, indent=2 if is_long else None)
