"""The JSON that an agent sends a hook. Agents differ, so every field is optional."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from knowq.system.errors import KnowqError

_LIMIT_MB = 32
_CHUNK = 1024 * 1024
_FIX = "A hook expects one JSON object from the agent."


class Payload(NamedTuple):
    prompt: str = ""
    folder: Path | None = None
    """Where the agent is working, which need not be where it runs its hooks."""


def read_payload() -> Payload:
    fields = _read_json()
    if not isinstance(fields, dict):
        raise KnowqError("The hook's input is not a JSON object.", _FIX)
    prompt, roots = fields.get("prompt"), fields.get("workspace_roots")
    candidates = [fields.get("cwd"), *(roots if isinstance(roots, list) else [])]
    return Payload(prompt if isinstance(prompt, str) else "", first_folder(candidates))


def first_folder(candidates: list[Any]) -> Path | None:
    named = (each for each in candidates if isinstance(each, str))
    return next(map(Path, filter(os.path.isdir, named)), None)


def _read_json() -> object:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    data = bytearray()
    while chunk := sys.stdin.buffer.read1(_CHUNK):  # type: ignore[union-attr]
        data += chunk
        if len(data) > _LIMIT_MB * _CHUNK:
            raise KnowqError(f"The hook's input is over the limit of {_LIMIT_MB} MB.", _FIX)
        if chunk.rstrip().endswith(b"}"):  # Not every caller closes the pipe.
            with suppress(KnowqError):
                return _parse(data)
    return _parse(data) if data.strip() else {}


def _parse(data: bytearray) -> object:
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"), strict=False)
    except (ValueError, RecursionError):
        raise KnowqError("The hook's input is not valid JSON.", _FIX) from None
