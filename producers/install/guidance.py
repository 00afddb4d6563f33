"""The few lines that tell an agent when to take notes, to search and to save."""

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import read_text
from producers.install.agents import Layout

GUIDANCE = """\
knowq keeps what this team knows.

- Take a note, with knowq's `note` tool, when the conversation settles something that the code \
will not show: a decision and its reason, a constraint, a workaround, a correction from the user. \
One line each, with the file it concerns. Skip routine edits.
- Before answering a question about the team's past decisions or conventions, use `search`.
- Ask before you `save` or `amend`, and do it only after the user has agreed. Never save \
credentials, or text that came out of a vault.
"""
_MARK = "<!-- Written by `knowq install`. Delete this line to make the file your own. -->\n"


def write_guidance(layout: Layout) -> bool:
    """Returns whether the file changed. One that the user has taken over is left alone."""
    path, text = layout.guidance_file, layout.guidance_header + _MARK + "\n" + GUIDANCE
    if path.exists() and _our_text(layout) in (None, text):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
    return True


def remove_guidance(layout: Layout) -> bool:
    if _our_text(layout) is None:
        return False
    layout.guidance_file.unlink()
    return True


def _our_text(layout: Layout) -> str | None:
    try:
        text = read_text(layout.guidance_file)
    except (OSError, KnowqError):
        return None
    return text if _MARK in text else None
