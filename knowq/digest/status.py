"""What waits in the buffer, and whether a digest is due. Hooks import this: it stays light."""

import re
import time
from contextlib import suppress
from typing import NamedTuple

from knowq.increments.buffer import outbox_of, parse
from knowq.increments.config import read_thresholds
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import read_text


class BufferStatus(NamedTuple):
    project: Project
    entries: int
    """Distinct entries that a digest would take."""
    held: int
    """Entries that stay, for a likely credential or an unknown encoding."""
    locked: bool
    """Whether another tool's hook left a lock marker, which asks for a digest."""
    waiting_since: float | None
    """Epoch seconds of the last digest, else of the buffer's last change; None if empty."""

    @property
    def is_due(self) -> bool:
        """Reads the thresholds, so a broken `config.yaml` raises KnowqError here."""
        if not self.entries or self.waiting_since is None:
            return False
        thresholds = read_thresholds(self.project)
        is_old = time.time() - self.waiting_since >= thresholds.minutes * 60
        return self.locked or is_old or self.entries >= thresholds.entries


def buffer_status(project: Project) -> BufferStatus:
    """Changes nothing and takes no lock."""
    outbox = outbox_of(project)
    buffer = parse(outbox.read().text)
    ready, held = buffer.sorted_out()
    entries = len({entry.id for entry in ready}) or int(outbox.has_late_writes())
    since = _waiting_since(project) if entries or held else None
    return BufferStatus(project, entries, len(held), buffer.locked, since)


def _waiting_since(project: Project) -> float:
    with suppress(OSError, KnowqError):
        # A merge of two branches leaves both their times.
        times = re.findall(r"^\s*?(\d{1,11})\b", read_text(project.last_flush_file, 4096), re.M)
        if times:
            return min(max(map(int, times)), time.time())
    with suppress(FileNotFoundError):
        return project.buffer_file.stat().st_mtime
    return time.time()
