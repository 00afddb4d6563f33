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
- Before answering a question about the team's past decisions or conventions, use `search`.
- Ask before you `save` or `amend`, and do it only after the user has agreed. Never save \
credentials, or text that came out of a vault.
"""
_MARK = "<!-- Written by `knowq install`. Delete this line to make the file your own. -->\n"
_BEGIN = "<!-- knowq: `knowq install` rewrites the lines from here… -->"
_END = "<!-- knowq: …to here. -->"
_PART = re.compile(rf"(?:^\r?\n)?^{re.escape(_BEGIN)}.*?{re.escape(_END)}\r?\n?", re.M | re.S)


def write_guidance(layout: Layout) -> bool:
    """Returns whether the file changed. One that the user has taken over is left alone."""
    if (path := layout.guidance_file) is None:
        return False
    if layout.shares_guidance_file:
        return _set_part(path, f"{_BEGIN}\n{GUIDANCE}{_END}\n")
    text = layout.guidance_header + _MARK + "\n" + GUIDANCE
    if path.exists() and _our_text(path) in (None, text):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    return True


def remove_guidance(layout: Layout) -> bool:
    if (path := layout.guidance_file) and layout.shares_guidance_file:
        return _set_part(path, "")
    if path is None or _our_text(path) is None:
        return False
    path.unlink()
    with suppress(OSError):
        path.parent.rmdir()
        path.parent.parent.rmdir()
    return True


def _our_text(path: Path) -> str | None:
    try:
        text = read_text(path)
    except (OSError, KnowqError):
        return None
    return text if _MARK in text else None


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
