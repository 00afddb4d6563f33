"""Choose English labels for a project's increments."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

from knowq.project.root import Project
from knowq.system.files import write_atomically
from knowq.text.decoding import CONFIG_LIMIT, decode, read_bytes, to_lf

_SETTING = 'labels = "en"\n'
_TABLE = re.compile(r"^[ \t]*\[[ \t]*digest[ \t]*\].*(?:\n|\Z)", re.MULTILINE)


def choose_english_labels(project: Project) -> Path | None:
    """The file, if it was written. A choice that it has made stands, as do all its other bytes."""
    path = project.options_file
    if path.is_symlink():  # Never write through a link that came with a clone.
        return None
    file = decode(read_bytes(path, CONFIG_LIMIT) if path.exists() else b"", path)
    text = file.text
    table = _TABLE.search(text)
    at = table.end() if table else len(text)
    gap = "\n" * (bool(at) and not text[:at].endswith("\n"))
    header = "" if table else "\n" * bool(text.strip()) + "[digest]\n"
    places = [(at, gap + header + _SETTING), (0, f"digest.{_SETTING}")]  # If its keys are dotted.
    for at, lines in places:
        edited = text[:at] + lines.replace("\n", file.newline) + text[at:]
        with suppress(tomllib.TOMLDecodeError):  # As when the key is there already.
            tomllib.loads(to_lf(edited))
            write_atomically(path, file.encode(edited))
            return path
    return None
