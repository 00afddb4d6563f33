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
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from knowq.project.copies import Copies, Format, text_of
from knowq.project.gitignore import WITNESS, ignore_in_clone, keep_out_of_git
from knowq.project.late_writes import Bookmark, LateText, LiveText, ReplacedCopy
from knowq.project.root import Project
from knowq.system.errors import KnowqError, Outage
from knowq.system.files import (
    LockTimeout,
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
_COPY_WAIT_SECONDS = 0.5
_NO_LIMIT = sys.maxsize
_MOST_CARRIES = 3  # In a row. A writer that never pauses must not keep knowq from its work.


class _Rewritten(Exception):
    """Somebody replaced the file between our read and our rename."""


@dataclass(frozen=True)
class Outbox:
    project: Project
    path: Path
    limit: int
    record_start: re.Pattern[str]
    """Matches the first line of a record; compiled with `re.MULTILINE`."""
    format: Format

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other knowq processes and carry over late writes. Every change needs it."""
        with locked(self._lock_file):
            real = self._real_path()
            remove_drafts(real.parent, glob.escape(real.name[:60]))
            remove_drafts(self._bookmark.path.parent, glob.escape(self._bookmark.path.name))
            self._try_to_copy()
            self._carry_over()
            yield

    def copy(self) -> None:
        """Bring the file's copy up to date. Whoever holds the lock for longer does that too."""
        with suppress(LockTimeout), locked(self._lock_file, wait=_COPY_WAIT_SECONDS):
            self._copy()

    def read(self) -> TextFile:
        self._real_path()
        return self._read(self.limit)

    def _read(self, limit: int) -> TextFile:
        try:
            return decode(read_bytes(self.path, limit), self.path)
        except FileNotFoundError:
            return TextFile()

    def in_order(self, read: Callable[[], Value]) -> Value:
        """`read()`, and again if late text belongs above some of what it saw. Needs the lock."""
        for _ in range(_MOST_CARRIES):
            value = read()
            if not self._carry_over():
                break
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
        self._try_to_copy()

    def rewrite(self, edit: Callable[[TextFile], str]) -> bool:
        """Replace the text by `edit(file)`, keeping what is appended meanwhile.

        `edit` runs again if the file is rewritten under it. Returns whether anything changed.
        """
        if not self._replace(edit):
            return False
        deadline = time.monotonic() + _LINGER_SECONDS
        for newest in self._replaced()[-1:]:
            while newest.has_writer() and time.monotonic() < deadline:
                time.sleep(0.005)
        self._carry_over()
        self._erase_copies_of_credentials(not_before=deadline)
        return True

    def has_late_writes(self) -> bool:
        """Whether text waits to be carried over. Needs no lock."""
        return bool(self._changed_replaced())

    def has_late_writers(self) -> bool:
        """Whether somebody still writes, or has written, to a replaced copy."""
        return any(copy.has_writer() or copy.has_changed() for copy in self._replaced())

    def erase_replaced(self) -> None:
        """Drop the replaced files now, in all worktrees, but for those that are still written to.

        It takes their locks, so hold none.
        """
        with self.lock():
            self._erase_settled()
        state = self.project.state_dir
        for folder in state.glob(f"retired/{glob.escape(self.path.name)}.*"):
            with locked(state / f"{folder.name}.lock"):
                for copy in ReplacedCopy.all_in([folder]):
                    copy.erase_if_settled()

    def _erase_settled(self) -> None:
        for copy in self._replaced():
            copy.erase_if_settled()

    def _try_to_copy(self) -> None:
        with suppress(OSError, KnowqError):  # The text is in the file, and the next look copies it.
            self._copy()

    def _copy(self, data: bytes | None = None) -> None:
        copies = Copies(self.project)
        if data is None:
            data = read_bytes(self._real_path(), self.limit) if self.path.exists() else b""
        if data != (copies.read(self.name) or b""):
            copies.keep({self.name: data}, self.format, self._is_untouched_by_git)
            self._leave_witness(data)

    def _leave_witness(self, data: bytes) -> None:
        """An ignored file beside it, so that `git clean` cannot take the one without the other."""
        if not self.path.parent.resolve().is_relative_to(self.project.root.resolve()):
            return  # A link leads there, and the folder is not ours to write in.
        if (checkout := self.project.checkout) and self.record_start.search(text_of(data)):
            ignore_in_clone(self.project, checkout)
            self._witness.unlink(missing_ok=True)  # Never write through a link.
            self._witness.write_text(str(checkout.position))
        else:
            self._witness.unlink(missing_ok=True)

    def _is_untouched_by_git(self) -> bool:
        """Since the last copy was taken."""
        from knowq.git.contents import was_tracked_since

        if (checkout := self.project.checkout) is None:
            return True
        with suppress(OSError, ValueError, KnowqError):
            return not was_tracked_since(checkout, self.path, int(self._witness.read_text()))
        return False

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
        if not self.path.exists():
            with suppress(OSError, KnowqError):  # No rule is worth refusing the text for.
                keep_out_of_git(self.project)
        append_durably(self.path, data)
        self._mark_if_caught_up()

    def _replace(self, edit: Callable[[TextFile], str]) -> bool:
        """Carry over the late text and `edit` the result, in one rename.

        Appending that text instead could put it below a record that came just then.
        """
        for _ in range(5):
            try:
                status = self.path.stat()
                before = read_bytes(self.path, _NO_LIMIT)
                stored = decode(before, self.path)
                file, carried = self._with_late_text(stored)
            except FileNotFoundError:
                return False
            text = edit(file)
            if is_changed := text != stored.text:
                # A lone UTF-16 mark would spoil the UTF-8 that the next writer appends.
                after = file.encode(text) if text else b""
                if len(text) > len(file.text):
                    self._require_room(len(after))
                del stored, file, text  # Each may be as large as the file.
                try:
                    self._swap(status, before, after)
                except _Rewritten:
                    continue
            for copy, late in carried.items():
                copy.mark_carried(late)
            return is_changed
        raise Outage(f"{self.path} keeps being rewritten by another program.", "Try again.")

    def _swap(self, status: os.stat_result, before: bytes, after: bytes) -> None:
        with staged_write(self.path, after) as draft:
            self._copy(before)
            # First: after a crash, what was confirmed must not look as if git had taken it.
            Copies(self.project).replace(self.name, after)
            self._leave_witness(after)
            self._bookmark.move_to_end(draft.stat(), keeping=status)
            self._link_replaced(status, before)  # Last: nothing slow may follow its check.

    def _link_replaced(self, status: os.stat_result, before: bytes) -> None:
        name = ReplacedCopy.name_for(before, status.st_mtime_ns)
        with suppress(FileNotFoundError):
            linked = any(self._link(folder, name) for folder in self._replaced_folders)
            now = read_bytes(self.path, _NO_LIMIT)
            # Without a link nothing would catch an append, so even that must start us over.
            unchanged = now.startswith(before) if linked else now == before
            if unchanged and self.path.stat().st_ino == status.st_ino:
                return
        for folder in self._replaced_folders:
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

    def _carry_over(self) -> bool:
        """Returns whether that changed the live file."""
        for copy in self._replaced():
            if self._is_live(copy) or copy.is_abandoned():
                copy.path.unlink()
        has_carried = False
        for _ in range(_MOST_CARRIES):  # Each leaves one more copy, which may be written to.
            if self._mark_if_caught_up():
                break
            if not self.path.exists():
                self._append(b"")
            if not self._replace(lambda file: file.text):
                break
            has_carried = True
        if has_carried:
            self._erase_copies_of_credentials(not_before=time.monotonic() + _LINGER_SECONDS)
        return has_carried

    def _mark_if_caught_up(self) -> bool:
        """Whether no late text waits. Any that comes now is later than all of the live file."""
        try:
            live = self.path.stat()  # First, or it could hold what followed unseen late text.
        except FileNotFoundError:
            return not self.has_late_writes()
        if self.has_late_writes():
            return False
        if self._replaced():
            self._bookmark.move_to_end(live)
        return True

    def _with_late_text(self, file: TextFile) -> tuple[TextFile, dict[ReplacedCopy, LateText]]:
        """The copies are read after `file` was, so it holds nothing that overtook their text."""
        modified_ns = self.path.stat().st_mtime_ns
        texts = {copy: late for copy in self._changed_replaced() if (late := copy.late_text())}
        if texts:
            seen = self._bookmark.offset_in(self.path, file)
            live = LiveText(file.text, seen, modified_ns, self.record_start)
            file = file._replace(text=live.with_all(texts.values()))
        return file, texts

    def _erase_copies_of_credentials(self, not_before: float) -> None:
        if find_credential(self._read(_NO_LIMIT).text):
            time.sleep(max(0, not_before - time.monotonic()))
            self._erase_settled()

    def _is_live(self, copy: ReplacedCopy) -> bool:
        """True if a crash came between the link and the rename."""
        with suppress(FileNotFoundError):
            return copy.path.samefile(self.path)
        return False

    def _replaced(self) -> list[ReplacedCopy]:
        return ReplacedCopy.all_in(self._replaced_folders)

    def _changed_replaced(self) -> list[ReplacedCopy]:
        return [copy for copy in self._replaced() if copy.has_changed() and not self._is_live(copy)]

    @property
    def name(self) -> str:
        """From the project's root."""
        return self.path.relative_to(self.project.root).as_posix()

    @property
    def _witness(self) -> Path:
        return self.path.with_name(f".{self.path.name}{WITNESS}")

    @property
    def _lock_file(self) -> Path:
        return self.project.ensure_state_dir() / f"{self._name}.lock"

    @property
    def _bookmark(self) -> Bookmark:
        return Bookmark(self.project.state_dir / f"{self._name}.seen")

    @property
    def _replaced_folders(self) -> tuple[Path, Path]:
        # The second is for a file on another file system than the state folder.
        beside = self.path.resolve().parent / ".knowq-retired"
        return self.project.state_dir / "retired" / self._name, beside / self._name

    @property
    def _name(self) -> str:
        # Worktrees share a state folder, so the name tells their files apart.
        checkout = hashlib.sha256(os.fsencode(self.project.checkout_name)).hexdigest()[:8]
        return f"{self.path.name}.{checkout}"
