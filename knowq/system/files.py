"""The one atomic write and the one file lock."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from knowq.system.errors import Outage

# Longer than any healthy holder needs; a frozen one must not stall everybody for good.
LOCK_WAIT_SECONDS = 20.0


class LockTimeout(Outage):
    """Another process kept the lock for the whole wait."""


@contextmanager
def locked(path: Path, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    """Hold an exclusive `flock` on `path`, which is created if needed and never deleted."""
    with path.open("ab") as file:
        deadline = time.monotonic() + wait
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise LockTimeout(
                        f"Another process has held {path} for {wait:g} s.",
                        "Let it finish, or end it if it is stuck, then try again.",
                    ) from None
                time.sleep(0.01)
        yield


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, durable: bool = True) -> None:
    """Readers see the old file or the new one, never a part. `mode` applies to a new file."""
    with staged_write(path, data, mode=mode, durable=durable):
        pass


@contextmanager
def staged_write(
    path: Path, data: bytes, *, mode: int = 0o666, durable: bool = True
) -> Iterator[None]:
    """Write beside `path`, run the body for last checks, then rename into place.

    An existing file keeps its permissions and owner, and a symlink stays a symlink.
    """
    path = path.resolve()
    draft = path.with_name(f".{path.name[:60]}.{os.urandom(6).hex()}.tmp")
    try:
        with naming(path), open(draft, "xb", opener=lambda n, f: os.open(n, f, mode)) as file:
            _copy_access(path, file.fileno())
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        yield
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
    if durable:
        sync_folder(path.parent)


def remove_drafts(folder: Path, name_pattern: str) -> None:
    """Delete what a killed atomic write left behind. Call it under the writers' lock."""
    for draft in folder.glob(f".{name_pattern}.{'[0-9a-f]' * 12}.tmp"):
        draft.unlink(missing_ok=True)


def append_durably(path: Path, data: bytes) -> None:
    """Append in one write, so that other appenders cannot land inside it, and fsync."""
    is_new = not path.exists()
    with naming(path), path.open("ab", buffering=0) as file:
        written = file.write(data)
        try:
            while written < len(data):  # A short write: the next one says why.
                written += file.write(data[written:])
        except OSError:
            if os.fstat(file.fileno()).st_size == file.tell():
                file.truncate(file.tell() - written)
            raise
        os.fsync(file.fileno())
    if is_new:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network and container mounts cannot sync a folder.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_ignored_folder(folder: Path) -> Path:
    """Create a folder that git ignores without an entry in the user's `.gitignore`."""
    marker = folder / ".gitignore"
    if not marker.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(marker, b"*\n")
    return folder


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Make an OSError name the file that the user knows: a failed write names none."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


def _copy_access(source: Path, descriptor: int) -> None:
    with suppress(FileNotFoundError, PermissionError):
        old = source.stat()
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
        os.fchown(descriptor, old.st_uid, old.st_gid)
