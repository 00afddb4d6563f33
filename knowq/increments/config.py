"""What knowq reads from `.ai-context/config.yaml`. Every key is optional."""

from pathlib import Path
from typing import Any, NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB, read_text

_FIX = "Correct the file and run the command again."


class Thresholds(NamedTuple):
    entries: int
    minutes: int


def config_file(project: Project) -> Path:
    return project.context_dir / "config.yaml"


def read_thresholds(project: Project) -> Thresholds:
    path = config_file(project)
    table = _table(_table(_load(path).get("knowledge")).get("buffer"))

    def number(key: str, default: int) -> int:
        value = table.get(key, "")
        if value in ("", "~", "null"):
            return default
        if not (isinstance(value, str) and value.isdecimal() and len(value) < 10):
            raise KnowqError(f"{path}: knowledge.buffer.{key} must be a whole number.", _FIX)
        return int(value)

    soft = number("flush_threshold_soft", 5)
    entries = min(soft, number("flush_threshold_hard", soft))
    return Thresholds(entries, number("flush_age_minutes", 20))


def read_modules(project: Project) -> dict[str, str]:
    """Each module's name, by its folder."""
    listed = _load(config_file(project)).get("modules")
    modules = map(_table, listed if isinstance(listed, list) else [])
    return {
        module["path"].removeprefix("./").rstrip("/*"): module["name"]
        for module in modules
        if isinstance(module.get("path"), str) and isinstance(module.get("name"), str)
    }


def _load(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    import yaml  # Slow to import, and hooks come through here.

    text = read_text(path, MB).replace("\xa0", " ")  # Pasted from a web page, it hides a key.
    try:
        # This loader makes only strings, lists and tables, and expands no merge keys.
        return _table(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else str(path)
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise KnowqError(f"{where}: not valid YAML ({problem}).", _FIX) from None


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
