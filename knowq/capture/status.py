"""A quick look at the queue, for hooks: light imports, and no vault or Redis."""

import re
from contextlib import suppress

from knowq.errors import KnowqError
from knowq.project import Project
from knowq.text import MB, decode, read_bytes

QUEUE_LIMIT = 200 * MB
_PARSE_BELOW = 1 * MB


def has_waiting_blocks(project: Project) -> bool:
    """Whether a flush would find anything but superseded blocks."""
    for path in (project.queue_file, project.legacy_queue_file):
        with suppress(OSError, KnowqError):
            if path.stat().st_size > _PARSE_BELOW:
                return True
            text = decode(read_bytes(path, QUEUE_LIMIT), path).text
            if re.search(r"(?:^|[\r\n])###", text):
                from knowq.capture.blocks import parse_queue
                from knowq.capture.mutation import is_superseded

                if not all(map(is_superseded, parse_queue(text).blocks)):
                    return True
    return False
