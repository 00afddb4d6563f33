"""A user's file that knowq drains while agents append to it without any lock.

Removing text means replacing the file, and an agent may still hold the old one open. So the
replaced file is *retired*, not deleted: a hard link keeps it, named after the length that we
had read. Whatever appears past that length is carried over to the live file on the next visit.
A crash can carry the same text twice; both formats drop such repeats by key or by hash.
"""

import errno
import fcntl
import hashlib
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from knowq import faults
from knowq.errors import KnowqError, Outage
from knowq.files import append_durably, locked, make_ignored_folder, staged_write, sync_folder
from knowq.project import Project
from knowq.text import MB, TextFile, decode, read_bytes

QUIET_SECONDS = 0.5  # A writer that pauses for longer than this is taken to have stopped.
_SETTLE_SECONDS = 3.0
_OPEN_IN_FLIGHT_SECONDS = 5.0  # An `open` that began before the rename may not show yet.
_UNKNOWN_WRITERS_SECONDS = 3600.0  # Where the system cannot tell who has a file open.
_NO_LIMIT = sys.maxsize


class _Rewritten(Exception):
    """Somebody replaced the file between our read and our rename."""


@dataclass(frozen=True)
class Outbox:
    project: Project
    path: Path
    limit: int
    record_start: re.Pattern[str]
    """Matches the first line of a record; compiled with `re.MULTILINE`."""

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other knowq processes and carry over late writes. Every change needs it."""
        with locked(self.project.ensure_state_dir() / f"{self._name}.lock"):
            self._carry_over()
            yield

    def read(self) -> TextFile:
        try:
            return decode(read_bytes(self.path, self.limit), self.path)
        except FileNotFoundError:
            return TextFile()

    def just_changed(self) -> bool:
        with suppress(FileNotFoundError):
            return abs(time.time() - self.path.stat().st_mtime) < QUIET_SECONDS
        return False

    def read_settled(self, may_be_unfinished: Callable[[str], bool]) -> TextFile:
        """Read, giving a writer who seems to be in mid-record a moment to finish."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while True:
            fresh = self.just_changed()
            file = self.read()
            if not (fresh or self.just_changed()) or time.monotonic() > deadline:
                return file
            if not may_be_unfinished(file.text):
                return file
            time.sleep(QUIET_SECONDS / 5)

    def append(self, text: str, *, header: str = "") -> None:
        """Durably add LF `text` on a line of its own; `header` opens a new or empty file."""
        file = self.read()
        if not file.text:
            text = header + text
        elif not file.text.endswith(("\n", "\r")):
            text = "\n" + text
        addition = file.encode_addition(text)
        if file.text and self.path.stat().st_size + len(addition) > self.limit:
            raise KnowqError(
                f"{self.path} would grow past its limit of {self.limit / MB:g} MB.",
                "Nothing was added. Drain it or move part of it away, then try again.",
            )
        self.path.parent.mkdir(parents=True, exist_ok=True)
        append_durably(self.path, addition)

    def rewrite(self, edit: Callable[[TextFile], str]) -> bool:
        """Replace the text by `edit(file)`, keeping what is appended meanwhile.

        `edit` runs again if the file is rewritten under it. Returns whether anything changed.
        """
        changed = self._replace(edit)
        if changed:
            self._carry_over()
        return changed

    def has_late_writes(self) -> bool:
        return any(_size(retired) > _length_read(retired) for retired in self._retired())

    def erase_retired(self) -> None:
        """Drop the replaced copies now, except those that somebody still writes to."""
        for retired in self._retired():
            if not _has_writer(retired) and _size(retired) <= _length_read(retired):
                retired.unlink()

    def _replace(self, edit: Callable[[TextFile], str]) -> bool:
        for _ in range(5):
            try:
                inode = self.path.stat().st_ino
                before = read_bytes(self.path, _NO_LIMIT)
            except FileNotFoundError:
                return False
            file = decode(before, self.path)
            text = edit(file)
            if text == file.text:
                return False
            with suppress(_Rewritten):
                with staged_write(self.path, file.encode(text)):
                    self._retire(inode, before)
                    faults.reach("outbox.retired")
                faults.reach("outbox.replaced")
                return True
        raise Outage(f"{self.path} keeps being rewritten by another program.", "Try again.")

    def _retire(self, inode: int, before: bytes) -> None:
        name = f"{time.time_ns()}.{len(before)}"
        linked = any(self._link(folder, name) for folder in self._retired_folders)
        now = read_bytes(self.path, _NO_LIMIT)
        # Without a link nothing would catch an append, so even that must start us over.
        unchanged = now.startswith(before) if linked else now == before
        if not unchanged or self.path.stat().st_ino != inode:
            for folder in self._retired_folders:
                (folder / name).unlink(missing_ok=True)
            raise _Rewritten

    def _link(self, folder: Path, name: str) -> bool:
        make_ignored_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        try:
            os.link(self.path.resolve(), folder / name)
        except OSError as error:
            if error.errno in (errno.EXDEV, errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS):
                return False
            raise
        sync_folder(folder)
        return True

    def _carry_over(self) -> None:
        for retired in self._retired():
            if self.path.exists() and retired.samefile(self.path):
                retired.unlink()  # A crash came between the link and the rename.
                continue
            has_writer = _has_writer(retired)  # Asked first: after "no", the size is final.
            if _size(retired) > _length_read(retired):
                self._carry_tail(retired)
            elif not has_writer and _age(retired) > (
                _UNKNOWN_WRITERS_SECONDS if has_writer is None else _OPEN_IN_FLIGHT_SECONDS
            ):
                retired.unlink()

    def _carry_tail(self, retired: Path) -> None:
        data = read_bytes(retired, _NO_LIMIT)
        whole = decode(data, self.path)
        seam = len(decode(data[: _length_read(retired)], self.path).text)
        first_new = self.record_start.search(whole.text, seam)
        spill = whole.text[seam : first_new.start() if first_new else None]
        begun = self._last_record(whole.text[:seam]) if spill.strip() else ""

        # A record that was half written at the rename gets its other half in place.
        if begun and self._replace(lambda live: _continued(live.text, begun, spill)):
            rest = whole.text[seam + len(spill) :]
        else:
            rest = (begun if spill.strip("-\r\n\t ") else "") + whole.text[seam:]
        if rest:
            live = (
                decode(read_bytes(self.path, _NO_LIMIT), self.path) if self.path.exists() else None
            )
            gap = "\n" if live and live.text and not live.text.endswith(("\n", "\r")) else ""
            append_durably(self.path, (live or TextFile())._replace(bom=b"").encode(gap + rest))
        retired.rename(retired.with_suffix(f".{len(data)}"))

    def _last_record(self, text: str) -> str:
        starts = [found.start() for found in self.record_start.finditer(text)]
        return text[starts[-1] if starts else text.rfind("\n") + 1 :]

    def _retired(self) -> list[Path]:
        found = (path for folder in self._retired_folders for path in folder.glob("[0-9]*.[0-9]*"))
        return sorted(found, key=lambda path: path.name)

    @property
    def _retired_folders(self) -> tuple[Path, Path]:
        # The second is for a file on another file system than the state folder.
        beside = self.path.resolve().parent / ".knowq-retired"
        return self.project.state_dir / "retired" / self._name, beside / self._name

    @property
    def _name(self) -> str:
        # Worktrees share a state folder, so the name tells their files apart.
        checkout = hashlib.sha256(os.fsencode(self.project.checkout_name)).hexdigest()[:8]
        return f"{self.path.name}.{checkout}"


def _continued(text: str, begun: str, spill: str) -> str:
    before, found, after = text.rpartition(begun)
    return before + found + spill + after if found else text


def _length_read(retired: Path) -> int:
    return int(retired.suffix[1:])


def _size(retired: Path) -> int:
    with suppress(FileNotFoundError):
        return retired.stat().st_size
    return 0


def _age(retired: Path) -> float:
    return time.time() - int(retired.stem) / 1e9


def _has_writer(path: Path) -> bool | None:
    """Whether any process has the file open for writing; None if that cannot be told."""
    if sys.platform != "linux":
        return None
    with path.open("rb") as file:
        try:
            # The kernel refuses a read lease while there is a writer. Breaking the lease
            # sends a signal, so choose one that is ignored by default.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return True if error.errno == errno.EAGAIN else None
    return False
