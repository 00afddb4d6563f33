"""An agent's JSON or TOML settings, edited without disturbing what else they hold."""

import copy
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import MB, TextFile, decode, read_bytes, require_readable
from knowq.text.structured import without_comments
from knowq.text.toml_edits import edited_toml
from producers.install.commented_json import patched

_LIMIT = 200 * MB  # Claude Code keeps its history in `~/.claude.json`.
UNTOUCHED = "Nothing was changed. Correct the file and run the command again."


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
        if plain != old:
            start = old if plain.strip() else old.rstrip() + newline + "{}" + newline
            return patched(start, self.data, indent, newline)
        text = json.dumps(self.data, indent=indent, ensure_ascii=False)
        text = re.sub("[\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)
        return (text if old.endswith("}") else text + "\n").replace("\n", newline)

    def _plain_text(self) -> str:
        return without_comments(self._file.text) if self._allows_comments else self._file.text

    def _parse(self) -> dict[str, Any]:
        try:
            parsed = json.loads(self._plain_text().rstrip() or "{}", object_pairs_hook=self._unique)
        except json.JSONDecodeError as error:
            where = f"{self.path}, line {error.lineno}, column {error.colno}"
            raise KnowqError(f"{where}: not valid JSON ({error.msg}).", UNTOUCHED) from None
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
        try:
            return tomllib.loads(self._file.text)
        except (ValueError, RecursionError) as error:
            raise KnowqError(f"{self.path} is not valid TOML: {error}.", UNTOUCHED) from None

    def _new_text(self) -> str:
        return edited_toml(self._file, self.data, self.path)

    def _is_empty(self, text: str) -> bool:
        return not text.strip()


def _with(table: dict[str, Any], key: str, value: object) -> dict[str, Any]:
    return table | {key: value} if value else {k: v for k, v in table.items() if k != key}
