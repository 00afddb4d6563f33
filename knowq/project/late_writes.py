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


_BETWEEN_RECORDS = re.compile(r"(?:[-\t ]*+(?:\r\n?|\n))*+")


class LiveText(NamedTuple):
    text: str
    seen: int
    """How long it was when no late text waited."""
    modified_ns: int
    record_start: re.Pattern[str]

    def with_all(self, texts: Iterable[LateText]) -> str:
        live = self
        for late in sorted(texts, key=lambda late: late.modified_ns):
            live = live._with(late)
        return live.text

    def _with(self, late: LateText) -> "LiveText":
        """A record that was half written at the rename gets its other half in place."""
        whole, known = late.known + late.added, len(late.known)
        starts = [found.start() for found in self.record_start.finditer(whole)]
        begin = max((at for at in starts if at < known), default=late.known.rfind("\n") + 1)
        end = min((at for at in starts if at >= known), default=len(whole))
        begun, spill, rest = whole[begin:known], whole[known:end], whole[end:]
        completed = self._completed(begun, spill) if begun and spill else None
        if not completed and (spill.strip("-\r\n\t ") or not begun):
            rest = begun + spill + rest
        return (completed or self)._added(rest, is_earlier=late.modified_ns <= self.modified_ns)

    def _completed(self, begun: str, spill: str) -> "LiveText | None":
        """With `spill` added to the record that reads `begun`, if there is one."""
        if self._end_of(begun + spill) is not None:
            return self  # A crash came after this was done.
        end = self._end_of(begun)
        return None if end is None else self._spliced(end, self.text[:end] + spill)

    def _added(self, records: str, *, is_earlier: bool) -> "LiveText":
        """At the end or, if they are earlier, above what others have appended since."""
        if not records or self._end_of(records) is not None:
            return self  # A crash came after they were carried.
        gap = _BETWEEN_RECORDS.match(self.text, self.seen)
        if is_earlier and gap and self.record_start.match(self.text, gap.end()):
            above = self.text[: self.seen]
            return self._spliced(self.seen, _ended(_ended(above) + records))
        return self._spliced(len(self.text), _ended(self.text) + records)

    def _spliced(self, at: int, above: str) -> "LiveText":
        """With `above`, which is longer, in place of the text up to `at`."""
        seen = self.seen + len(above) - at if at <= self.seen else self.seen
        return self._replace(text=above + self.text[at:], seen=seen)

    def _end_of(self, record: str) -> int | None:
        """Where the last copy of `record` ends that has nothing more added to it."""
        text, limit = self.text, len(self.text)
        while (start := text.rfind(record, 0, limit)) >= 0:
            end = start + len(record)
            following = end + (2 if text.startswith("\r\n", end) else text.startswith("\n", end))
            is_whole = following == len(text) or self.record_start.match(text, following)
            if is_whole and (start == 0 or text[start - 1] in "\r\n"):
                return end
            limit = start
        return None


def _ended(text: str) -> str:
    """So that what follows it starts a line."""
    return text + "\n" if text and not text.endswith(("\n", "\r")) else text
