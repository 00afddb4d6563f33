"""Read JSON and TOML that people edit, with errors that name the file and the field."""

import json
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from knowq.system.errors import KnowqError
from knowq.text.decoding import CONFIG_LIMIT, read_text

Model = TypeVar("Model", bound=BaseModel)

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_REMARKS = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z)|```\w*)", re.DOTALL)
_LAST_COMMAS = re.compile(rf"{_STRING}|(,)(?=\s*+[]}}])", re.DOTALL)


def read_json(path: Path, limit: int = CONFIG_LIMIT) -> Any:
    try:
        return _parse_json(read_text(path, limit))
    except json.JSONDecodeError as error:
        cause = json_fault(path, error)
    except (RecursionError, ValueError):
        cause = f"{path} is nested too deeply or holds a number that is too long."
    raise KnowqError(cause, "Correct the file and run the command again.")


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables; none if there is no such file."""
    try:
        return parse_toml(read_text(path), path, "Correct the file and run the command again.")
    except (FileNotFoundError, NotADirectoryError):
        return {}


def parse_toml(text: str, path: Path, fix: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+), column (\d+)\)$", str(error))
        met = text.split("\n")[int(at[1]) - 1][int(at[2]) - 1 :] if at else ""
        raise KnowqError(f"{path} is not valid TOML: {error}.{_lookalike(met)}", fix) from None


def json_fault(path: Path, error: json.JSONDecodeError) -> str:
    where = f"{path}, line {error.lineno}, column {error.colno}"
    return f"{where}: not valid JSON ({error.msg}).{_lookalike(error.doc[error.pos :])}"


def validated(model: type[Model], data: object, source: Path | str) -> Model:
    """Validate `data`, naming the bad fields but never their values, which may be secret."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [
            f"{_field_path(problem['loc'])}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()[:3]
        ]
        raise KnowqError(
            f"{source}: {'; '.join(problems)}.", "Correct it and run the command again."
        ) from None


def without_comments(text: str, *, keep_last_commas: bool = False) -> str:
    """JSON with spaces for its comments and last commas, so that all else keeps its place."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(".", " ", found[0]) if found[1] else found[0]

    text = _REMARKS.sub(blank, text)
    return text if keep_last_commas else _LAST_COMMAS.sub(blank, text)


def _parse_json(text: str) -> Any:
    """Comments, last commas and a code fence are how people and models write it, and harmless."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return json.loads(without_comments(text))


def _lookalike(met: str) -> str:
    """Word processors and web pages put in spaces and quotes that look right in an editor."""
    first = met[:1]
    if first.isascii() or first.isalnum():
        return ""
    return f" The character there is U+{ord(first):04X} {unicodedata.name(first, '')}, not ASCII."


def _field_path(location: tuple[int | str, ...]) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return path.lstrip(".") or "the top level"
