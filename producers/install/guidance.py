"""The few lines that tell an agent when to take notes, to search and to save."""

import re
from contextlib import suppress
from pathlib import Path

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import CONFIG_LIMIT, TextFile, decode, read_bytes, read_text
from producers.install.agents import Layout

GUIDANCE = """\
knowq keeps what this team knows.

- Take a note, with knowq's `note` tool, when the conversation settles something that the code \
will not show: a decision and its reason, a constraint, a workaround, a correction from the user. \
One line each, with the file it concerns. Skip routine edits. If it reverses a record, \
give that record's id as `supersedes`.
- Before answering a question about the team's past decisions or conventions, use `search`. \
Before you change code that looks odd, ask `why` about its lines.
- `save` is for what needs a title and some explanation. Ask before you `save` or `amend`, \
and do it only after the user has agreed. Never save credentials, or text that came out of a vault.
"""
_MARK = "<!-- Written by `knowq install`. Delete this line to make the file your own. -->\n"
_BEGIN = "<!-- knowq: `knowq install` rewrites the lines from here… -->"
_END = "<!-- knowq: …to here. -->"
_OUR_PART = f"{_BEGIN}\n{GUIDANCE}{_END}\n"
# Without the ellipses, which a formatter or another encoding changes.
_PART = re.compile(r"(?ms)(?:^\r?\n)?^<!-- knowq: `knowq install` .*?to here\. -->\r?\n?")


def write_guidance(layout: Layout) -> list[Path]:
    """Returns the files that changed. One that the user has taken over is left alone."""
    if (path := layout.guidance_file) is None:
        return []
    if layout.shares_guidance_file:
        parts = {path: _OUR_PART}
        if override := layout.guidance_override:  # With our part alone, it would hide the user's.
            parts[override] = _OUR_PART if _PART.sub("", _text_of(override)).strip() else ""
        return [each for each, part in parts.items() if _set_part(each, part)]
    text = layout.guidance_header + _MARK + "\n" + GUIDANCE
    if path.exists() and _our_text(path) in (None, text):
        return []
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    return [path]


def remove_guidance(layout: Layout) -> list[Path]:
    path = layout.guidance_file
    if layout.shares_guidance_file:
        return [each for each in (path, layout.guidance_override) if each and _set_part(each, "")]
    if path is None or _our_text(path) is None:
        return []
    path.unlink()
    with suppress(OSError):
        path.parent.rmdir()
        path.parent.parent.rmdir()
    return [path]


def is_guidance_hidden(layout: Layout) -> bool:
    text = _text_of(layout.guidance_override) if layout.guidance_override else ""
    return bool(text.strip()) and not _PART.search(text)


def _our_text(path: Path) -> str | None:
    return text if _MARK in (text := _text_of(path)) else None


def _text_of(path: Path) -> str:
    try:
        return read_text(path)
    except (OSError, KnowqError):
        return ""


def _set_part(path: Path, part: str) -> bool:
    """In a file that holds the user's own instructions too."""
    file = decode(read_bytes(path, CONFIG_LIMIT), path) if path.exists() else TextFile()
    part, text = part.replace("\n", file.newline), _PART.sub("", file.text)
    if part in file.text if part else text == file.text:
        return False
    if part and text:
        text += file.newline * (1 if text.endswith("\n") else 2)
    if text + part or path.is_symlink():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, file.encode(text + part))
    else:
        path.unlink()
    return True
