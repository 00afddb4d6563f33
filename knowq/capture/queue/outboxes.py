"""A quick look at the queue, for hooks: light imports, and no vault or Redis."""

import re

from knowq.project.copies import Accepted, Format
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB

_QUEUE_LIMIT = 200 * MB
_PARSE_BELOW = 1 * MB
_BLOCK_START = re.compile(r"^###[ \t]", re.MULTILINE)
_MAY_HOLD_BLOCKS = re.compile(r"###|payload|content|target vault|<{7}|\0", re.IGNORECASE)


class _Blocks(Format):
    def read(self, name: str, text: str) -> list[Accepted]:
        from knowq.capture.queue.edits import accepted_blocks

        return accepted_blocks(text)


BLOCKS = _Blocks()


def queue_outboxes(project: Project) -> tuple[Outbox, Outbox]:
    """The root queue and the legacy one."""
    return (
        Outbox(project, project.queue_file, _QUEUE_LIMIT, _BLOCK_START, BLOCKS),
        Outbox(project, project.legacy_queue_file, _QUEUE_LIMIT, _BLOCK_START, BLOCKS),
    )


def has_waiting_blocks(project: Project) -> bool:
    """Whether a flush would have anything to send or to report."""
    try:
        return any(map(_has_waiting_blocks, queue_outboxes(project)))
    except (OSError, KnowqError):
        return True


def _has_waiting_blocks(outbox: Outbox) -> bool:
    if not outbox.path.exists():
        return False
    if outbox.path.stat().st_size > _PARSE_BELOW or outbox.has_late_writes():
        return True
    text = outbox.read().text
    if not _MAY_HOLD_BLOCKS.search(text):
        return False
    from knowq.capture.mutation import is_superseded
    from knowq.capture.queue.blocks import parse_queue

    return not all(map(is_superseded, parse_queue(text).blocks))
