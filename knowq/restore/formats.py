"""Which of a project's files hold accepted text, and in what form."""

from pathlib import Path

from knowq.capture.queue.outboxes import BLOCKS, queue_outboxes
from knowq.increments.buffer import NOTES, outbox_of
from knowq.project.copies import Format
from knowq.project.outbox import Outbox
from knowq.project.root import Project

_OUTBOXES = {
    "knowz-pending.md": BLOCKS,
    "knowzcode/pending_captures.md": BLOCKS,
    ".ai-context/buffer.md": NOTES,
}


def outboxes_of(project: Project) -> dict[Path, Outbox]:
    return {outbox.path: outbox for outbox in (*queue_outboxes(project), outbox_of(project))}


def is_outbox(name: str) -> bool:
    return name in _OUTBOXES


def format_of(name: str) -> Format:
    """`name` is a file's path from the project's root."""
    if name in _OUTBOXES:
        return _OUTBOXES[name]
    from knowq.increments.increment import INCREMENTS
    from knowq.vaults.folder.copies import ITEMS

    is_increment = name.startswith(".ai-context/") and (
        "/increments/" in name or "/archive/" in name
    )
    return INCREMENTS if is_increment else ITEMS


def marks_in(name: str, text: str) -> set[str]:
    return format_of(name).marks_in(text)
