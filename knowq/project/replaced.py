"""A replaced copy of an outbox's file, kept by a hard link while somebody may still write to it.

Its name says what we had read of it: `<replaced at>.<modified at>.<checksum>.<length>`.
"""

import errno
import fcntl
import os
import re
import signal
import sys
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically
from knowq.text.decoding import TextFile, decode, sniff

_OPEN_IN_FLIGHT_SECONDS = 5.0  # An `open` that began before the rename may not show yet.
_UNKNOWN_WRITERS_SECONDS = 3600.0  # Where the system cannot tell who has a file open.
_NAME = re.compile(r"(\d+)\.(-?\d+)\.(\d+)\.(\d+)")
_MARK = re.compile(rb"(\d{1,20}) (\d{1,20})\n")


class LateText(NamedTuple):
    known: str
    added: str
    data: bytes
    modified_ns: int


class Bookmark(NamedTuple):
    """How long the live file was when no late text waited. Losing it costs only the order."""

    path: Path

    def move_to_end(self, file: os.stat_result, keeping: os.stat_result | None = None) -> None:
        """`keeping` is the one that `file` is to replace. A crash could leave it live."""
        before = self._lengths()
        lengths = {each: n for each, n in before.items() if keeping and each == keeping.st_ino}
        lengths[file.st_ino] = file.st_size
        if lengths != before:
            lines = b"".join(b"%d %d\n" % each for each in lengths.items())
            with suppress(OSError):
                write_atomically(self.path, lines, durable=False)

    def offset_in(self, live: Path, file: TextFile) -> int:
        """In characters; the end, if the bookmark is of another file."""
        with suppress(OSError, KnowqError):
            if (length := self._lengths().get(live.stat().st_ino)) is not None:
                return len(decode(file.encode(file.text)[:length], live).text)
        return len(file.text)

    def _lengths(self) -> dict[int, int]:
        """By inode."""
        with suppress(OSError):
            return {int(inode): int(n) for inode, n in _MARK.findall(self.path.read_bytes())}
        return {}


class ReplacedCopy(NamedTuple):
    replaced_ns: int
    modified_ns: int
    checksum: int
    length: int
    path: Path

    @staticmethod
    def name_for(data: bytes, modified_ns: int, replaced_ns: int | None = None) -> str:
        return f"{replaced_ns or time.time_ns()}.{modified_ns}.{zlib.crc32(data)}.{len(data)}"

    @classmethod
    def all_in(cls, folders: Iterable[Path]) -> list["ReplacedCopy"]:
        """Oldest first."""
        names = ((_NAME.fullmatch(p.name), p) for folder in folders for p in folder.glob("*"))
        return sorted(cls(int(n[1]), int(n[2]), int(n[3]), int(n[4]), p) for n, p in names if n)

    def has_changed(self) -> bool:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return (status.st_size, status.st_mtime_ns) != (self.length, self.modified_ns)
        return False

    def has_writer(self) -> bool | None:
        """Whether any process has the file open for writing; None if that cannot be told."""
        if sys.platform != "linux":
            return None
        try:
            with self.path.open("rb") as file:
                # The kernel refuses a read lease while there is a writer. Breaking the lease
                # sends a signal, so choose one that is ignored by default.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return True if error.errno == errno.EAGAIN else None
        return False

    def is_abandoned(self) -> bool:
        age = time.time() - self.replaced_ns / 1e9
        if age <= _OPEN_IN_FLIGHT_SECONDS:
            return False
        has_writer = self.has_writer()  # Asked first: after "no", the content is final.
        may_be_written = age <= _UNKNOWN_WRITERS_SECONDS if has_writer is None else has_writer
        return not may_be_written and not self.has_changed()

    def erase_if_settled(self) -> None:
        if not self.has_writer() and not self.has_changed():
            self.path.unlink()

    def late_text(self) -> LateText | None:
        """What we had read and what came after it. None while a UTF-16 letter is half written."""
        has_writer = self.has_writer()
        modified_ns = self.path.stat().st_mtime_ns
        data = self.path.read_bytes()
        # A writer that started over, instead of appending, may have changed any part.
        known_length = self.length if zlib.crc32(data[: self.length]) == self.checksum else 0
        if has_writer and sniff(data)[1] == "utf-8":  # Half a line may yet become a heading.
            data = data[: max(known_length, data.rfind(b"\n") + 1)]
        known, tail = decode(data[:known_length], self.path), data[known_length:]
        if known_length and known.codec == "utf-8":  # Apart, since the cut may split a letter.
            added = tail.decode(errors="surrogateescape")
        else:
            try:
                added = decode(data, self.path).text[len(known.text) :]
            except KnowqError:
                if b"\0" in tail:
                    return None
                added = tail.decode(errors="surrogateescape")
        return LateText(known.text, added, data, modified_ns)

    def mark_carried(self, late: LateText) -> None:
        name = self.name_for(late.data, late.modified_ns, self.replaced_ns)
        self.path.rename(self.path.with_name(name))
