"""An agent's JSON settings, edited without disturbing what else they hold."""

import copy
import json
import re
from pathlib import Path
from typing import Any

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import MB, TextFile, decode, read_bytes, require_readable

_LIMIT = 200 * MB  # Claude Code keeps its history in `~/.claude.json`.
_UNTOUCHED = "Nothing was changed. Correct the file and run the command again."


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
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
            raise KnowqError(f"{self.path}: {where} should be {wanted}.", _UNTOUCHED)
        return value

    def save(self, mode: int = 0o666) -> bool:
        """Write the file back in its own layout. Returns whether anything had changed."""
        if self.data == self._as_read:
            return False
        if not self.data and not self.path.is_symlink():
            self.path.unlink()
            return True
        indented = re.search(r"[\r\n]([ \t]+)\S", self._file.text)
        text = json.dumps(self.data, indent=indented[1] if indented else 2, ensure_ascii=False)
        text = re.sub("[\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", text)
        ending = "" if self._file.text.endswith("}") else "\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        data = self._file.bom + self._file.encode_addition(text + ending)
        write_atomically(self.path, data, mode=mode)
        return True

    def _parse(self) -> dict[str, Any]:
        try:
            parsed = json.loads(self._file.text.rstrip() or "{}", object_pairs_hook=self._unique)
        except json.JSONDecodeError as error:
            where = f"{self.path}, line {error.lineno}, column {error.colno}"
            raise KnowqError(f"{where}: not valid JSON ({error.msg}).", _UNTOUCHED) from None
        except (RecursionError, ValueError):
            cause = f"{self.path} is nested too deeply or holds a number that is too long."
            raise KnowqError(cause, _UNTOUCHED) from None
        return dict(self.expect(parsed, dict))

    def _unique(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """Writing the file back would silently drop one of two keys with the same name."""
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                raise KnowqError(f"{self.path}: `{key}` stands twice in one object.", _UNTOUCHED)
            table[key] = value
        return table


def _with(table: dict[str, Any], key: str, value: object) -> dict[str, Any]:
    return table | {key: value} if value else {k: v for k, v in table.items() if k != key}
