"""Choose English labels for a project's increments."""

from pathlib import Path

from knowq.project.root import Project
from knowq.system.files import write_atomically
from knowq.text.decoding import CONFIG_LIMIT, decode, read_bytes
from knowq.text.structured import read_toml


def choose_english_labels(project: Project) -> Path | None:
    """The file, if it was written. A choice that it has made stands, as does all else in it."""
    path = project.options_file
    if path.is_symlink():  # Never write through a link that came with a clone.
        return None
    options = read_toml(path)
    digest = options.setdefault("digest", {})
    if not isinstance(digest, dict) or "labels" in digest:
        return None
    from knowq.text.toml_edits import edited_toml  # Slow to load, and only `init` needs it.

    digest["labels"] = "en"
    file = decode(read_bytes(path, CONFIG_LIMIT) if path.exists() else b"", path)
    write_atomically(path, file.encode(edited_toml(file, options, path)))
    return path
