"""A user's file that knowq drains while agents append to it without any lock.

Removing text means replacing the file, and an agent may still hold the old one open. So the
replaced file is kept, not deleted, and whatever is written to it afterwards is carried
over to the live file on the next visit, above what was appended there after it. A crash can carry
the same record twice; both formats drop such repeats by key or by hash.
"""

import errno
import glob
import hashlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from knowq.project.replaced import Bookmark, LateText, ReplacedCopy
from knowq.project.root import Project
from knowq.system import faults
from knowq.system.errors import KnowqError, Outage
from knowq.system.files import (
    append_durably,
    locked,
    make_ignored_folder,
    remove_drafts,
    staged_write,
    sync_folder,
)
from knowq.text.credentials import find_credential
from knowq.text.decoding import MB, TextFile, decode, read_bytes

Value = TypeVar("Value")

QUIET_SECONDS = 0.5  # A writer that pauses for longer than this is taken to have stopped.
_SETTLE_SECONDS = 3.0
_LINGER_SECONDS = 0.2  # For a writer that had opened the file just before it was replaced.
_NO_LIMIT = sys.maxsize
_BETWEEN_RECORDS = re.compile(r"(?:[-\t ]*+(?:\r\n?|\n))*+")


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
            real = self._real_path()
            remove_drafts(real.parent, glob.escape(real.name[:60]))
            self._carry_over()
            yield

    def read(self) -> TextFile:
        self._real_path()
        try:
            return decode(read_bytes(self.path, self.limit), self.path)
        except FileNotFoundError:
            return TextFile()

    def in_order(self, read: Callable[[], Value]) -> Value:
        """`read()`, and again if late text belongs above some of what it saw. Needs the lock."""
        for _ in range(3):
            value = read()
            if not self.has_late_writes():
                break
            self._carry_over()
        return value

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
        self._require_room((self.path.stat().st_size if file.text else 0) + len(addition))
        self._append(addition)

    def rewrite(self, edit: Callable[[TextFile], str]) -> bool:
        """Replace the text by `edit(file)`, keeping what is appended meanwhile.

        `edit` runs again if the file is rewritten under it. Returns whether anything changed.
        """
        if not self._replace(edit, keep_to_limit=True):
            return False
        deadline = time.monotonic() + _LINGER_SECONDS
        for newest in self._copies()[-1:]:
            while newest.has_writer() and time.monotonic() < deadline:
                time.sleep(0.005)
        self._carry_over()
        if find_credential(self._read_unlimited().text):  # No copy of that may lie around.
            time.sleep(max(0, deadline - time.monotonic()))
            self.erase_replaced_copies()
        return True

    def has_late_writes(self) -> bool:
        """Whether text waits to be carried over. Needs no lock."""
        return any(copy.has_changed() for copy in self._copies() if not self._is_live(copy))

    def has_late_writers(self) -> bool:
        """Whether somebody still writes, or has written, to a replaced copy."""
        return any(copy.has_writer() or copy.has_changed() for copy in self._copies())

    def erase_replaced_copies(self) -> None:
        """Drop the replaced copies now, except those that somebody still writes to."""
        for copy in self._copies():
            copy.erase_if_settled()

    def erase_copies_of_all_worktrees(self) -> None:
        """The same for each that shares the state folder. It takes their locks, so hold none."""
        state = self.project.state_dir
        for folder in state.glob(f"retired/{glob.escape(self.path.name)}.*"):
            with locked(state / f"{folder.name}.lock"):
                for copy in ReplacedCopy.all_in([folder]):
                    copy.erase_if_settled()

    def _require_room(self, size: int) -> None:
        if size > self.limit:
            raise KnowqError(
                f"{self.path} would grow past its limit of {self.limit / MB:g} MB.",
                "Nothing was added. Drain it or move part of it away, then try again.",
            )

    def _real_path(self) -> Path:
        # A cloned repository could otherwise have a private file read, added to or emptied.
        if (real := self.path.resolve()).suffix != ".md":
            raise KnowqError(
                f"{self.path} is a link to {real}, which is not a Markdown file.",
                "Remove the link, or point it at a file whose name ends in .md.",
            )
        return real

    def _append(self, data: bytes) -> None:
        folder = self.path.parent
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            sync_folder(folder.parent)
        append_durably(self.path, data)
        if self._copies():
            self._bookmark.move_to_end(self.path.stat())

    def _replace(self, edit: Callable[[TextFile], str], *, keep_to_limit: bool = False) -> bool:
        for _ in range(5):
            try:
                status = self.path.stat()
                before = read_bytes(self.path, _NO_LIMIT)
            except FileNotFoundError:
                return False
            file = decode(before, self.path)
            text = edit(file)
            if text == file.text:
                return False
            # A lone UTF-16 mark would spoil the UTF-8 that the next writer appends.
            after = file.encode(text) if text else b""
            if keep_to_limit and len(after) > len(before):
                self._require_room(len(after))
            del file, text  # Each may be as large as the file.
            with suppress(_Rewritten):
                with staged_write(self.path, after) as draft:
                    self._keep_copy(status, before)
                    self._bookmark.move_to_end(draft.stat())
                    faults.reach("outbox.retired")
                faults.reach("outbox.replaced")
                return True
        raise Outage(f"{self.path} keeps being rewritten by another program.", "Try again.")

    def _keep_copy(self, status: os.stat_result, before: bytes) -> None:
        name = ReplacedCopy.name_for(before, status.st_mtime_ns)
        with suppress(FileNotFoundError):
            linked = any(self._link(folder, name) for folder in self._copy_folders)
            now = read_bytes(self.path, _NO_LIMIT)
            # Without a link nothing would catch an append, so even that must start us over.
            unchanged = now.startswith(before) if linked else now == before
            if unchanged and self.path.stat().st_ino == status.st_ino:
                return
        for folder in self._copy_folders:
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
        for _ in range(2):  # Carrying may replace the file, which leaves one more copy.
            try:
                live = self.path.stat()
            except FileNotFoundError:
                live = None
            kept = []
            for copy in self._copies():
                if self._is_live(copy) or copy.is_abandoned():
                    copy.path.unlink()
                else:
                    kept.append(copy)
            if not (changed := [copy for copy in kept if copy.has_changed()]):
                if kept and live:
                    self._bookmark.move_to_end(live)
                return
            self._carry({copy: late for copy in changed if (late := copy.late_text())}, live)

    def _carry(self, texts: dict[ReplacedCopy, LateText], live: os.stat_result | None) -> None:
        in_time = sorted(texts.values(), key=lambda late: late.modified_ns)
        rests = [(late.modified_ns, self._rest_of(late)) for late in in_time]
        appended = live.st_mtime_ns if live else 0
        self._add("".join(_on_lines(r for time, r in rests if time <= appended)), is_earlier=True)
        self._add("".join(_on_lines(r for time, r in rests if time > appended)), is_earlier=False)
        for copy, late in texts.items():
            faults.reach("outbox.carried")
            copy.mark_carried(late)

    def _rest_of(self, late: LateText) -> str:
        """A record that was half written at the rename gets its other half in place."""
        whole, known = late.known + late.added, len(late.known)
        starts = [found.start() for found in self.record_start.finditer(whole)]
        begin = max((at for at in starts if at < known), default=late.known.rfind("\n") + 1)
        end = min((at for at in starts if at >= known), default=len(whole))
        begun, spill, rest = whole[begin:known], whole[known:end], whole[end:]
        if not (begun and spill and self._complete(begun, spill)):
            rest = (begun + spill if spill.strip("-\r\n\t ") or not begun else "") + rest
        return rest

    def _add(self, text: str, *, is_earlier: bool) -> None:
        """At the end or, if it is earlier, above what others have appended since our last visit."""
        live = self._read_unlimited()
        if not text or self._end_of(text, live.text) is not None:
            return  # A crash came after it was carried.

        def inserted(file: TextFile) -> str:
            at = self._bookmark.offset_in(self.path, file)
            gap = _BETWEEN_RECORDS.match(file.text, at)
            if not (gap and self.record_start.match(file.text, gap.end())):
                return file.text
            return "".join(_on_lines([file.text[:at], text, file.text[at:]]))

        if not (is_earlier and self._replace(inserted)):
            gap = "\n" if live.text and not live.text.endswith(("\n", "\r")) else ""
            self._append(live._replace(bom=b"").encode(gap + text))

    def _complete(self, begun: str, spill: str) -> bool:
        """Add `spill` to the live record that reads `begun`. False if there is none."""
        if self._end_of(begun + spill, self._read_unlimited().text) is not None:
            return True  # A crash came after this was done.

        def completed(live: TextFile) -> str:
            end = self._end_of(begun, live.text)
            return live.text if end is None else live.text[:end] + spill + live.text[end:]

        return self._replace(completed)

    def _end_of(self, record: str, text: str) -> int | None:
        """Where the last copy of `record` ends that has nothing more added to it."""
        limit = len(text)
        while (start := text.rfind(record, 0, limit)) >= 0:
            end = start + len(record)
            following = end + (2 if text.startswith("\r\n", end) else text.startswith("\n", end))
            is_whole = following == len(text) or self.record_start.match(text, following)
            if is_whole and (start == 0 or text[start - 1] in "\r\n"):
                return end
            limit = start
        return None

    def _read_unlimited(self) -> TextFile:
        try:
            return decode(read_bytes(self.path, _NO_LIMIT), self.path)
        except FileNotFoundError:
            return TextFile()

    def _is_live(self, copy: ReplacedCopy) -> bool:
        """True if a crash came between the link and the rename."""
        with suppress(FileNotFoundError):
            return copy.path.samefile(self.path)
        return False

    def _copies(self) -> list[ReplacedCopy]:
        return ReplacedCopy.all_in(self._copy_folders)

    @property
    def _bookmark(self) -> Bookmark:
        return Bookmark(self.project.state_dir / f"{self._name}.seen")

    @property
    def _copy_folders(self) -> tuple[Path, Path]:
        # The second is for a file on another file system than the state folder.
        beside = self.path.resolve().parent / ".knowq-retired"
        return self.project.state_dir / "retired" / self._name, beside / self._name

    @property
    def _name(self) -> str:
        # Worktrees share a state folder, so the name tells their files apart.
        checkout = hashlib.sha256(os.fsencode(self.project.checkout_name)).hexdigest()[:8]
        return f"{self.path.name}.{checkout}"


def _on_lines(texts: Iterable[str]) -> Iterator[str]:
    """Each text starts on a line of its own."""
    is_open = False
    for text in filter(None, texts):
        yield "\n" + text if is_open else text
        is_open = not text.endswith(("\n", "\r"))
