"""The one atomic write and the one file lock."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from knowq.system.errors import KnowqError, Outage

# Longer than any healthy holder needs; a frozen one must not stall everybody for good.
LOCK_WAIT_SECONDS = 20.0

# A file that is written again within one tick of the file system's clock keeps its times.
_FINE_TICK, _COARSE_TICK, _SECOND = 20_000_000, 2_000_000_000, 1_000_000_000
_FEW_FILES = 16
# A stamp is a modification time that no real write has. The content stays empty, since git may
# track a lock file. They are even, for file systems that keep no odd seconds.
_STAMPS = range(1_000_000_000, 1_500_000_000, 2)
_USE_A_LOCAL_DISK = (
    "Keep the folder on a local disk. With Docker Desktop, use a named volume instead of a "
    "bind mount, or run knowq outside the container."
)
_held: dict[int, tuple[Path, int]] = {}
"""The path and inode of each lock that this process holds, by the stamp that it left there."""
os.register_at_fork(after_in_child=_held.clear)


class LockTimeout(Outage):
    """Another process kept the lock for the whole wait."""


@contextmanager
def locked(path: Path, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    """Hold an exclusive `flock` on `path`, which is created if needed and never deleted.

    Some mounts grant it twice. One that always does is refused. For one that does so now and
    then, each holder stamps the file, and an atomic write stops if its stamp is gone.
    """
    with path.open("ab") as file:
        deadline = time.monotonic() + wait
        while not _try_lock(file.fileno(), path):
            if time.monotonic() >= deadline:
                raise LockTimeout(
                    f"Another process has held {path} for {wait:g} s.",
                    "Let it finish, or end it if it is stuck, then try again.",
                )
            time.sleep(0.01)
        status = os.fstat(file.fileno())
        with suppress(FileNotFoundError), path.open("r+b") as rival:
            if os.fstat(rival.fileno()).st_ino == status.st_ino and _try_lock(rival.fileno(), path):
                raise _no_locks(path)
        stamp = _STAMPS[int.from_bytes(os.urandom(4)) % len(_STAMPS)]
        with suppress(OSError):  # Only the file's owner may set it.
            os.utime(file.fileno(), (stamp, stamp))
            _held[stamp] = path, status.st_ino
        try:
            yield
        finally:
            _held.pop(stamp, None)


def _try_lock(descriptor: int, path: Path) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno in (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS):
            raise _no_locks(path) from None
        raise
    return True


def _no_locks(path: Path) -> KnowqError:
    return KnowqError(
        f"The file system of {path} has no exclusive locks, so two writers could lose text.",
        _USE_A_LOCAL_DISK,
    )


def _require_sole_holder() -> None:
    for stamp, (path, inode) in _held.copy().items():
        with suppress(OSError), path.open("rb") as file:
            status = os.fstat(file.fileno())
            is_taken = int(status.st_mtime) in _STAMPS and int(status.st_mtime) != stamp
            if is_taken and stamp in _held and status.st_ino == inode:
                raise Outage(
                    f"The file system gave the lock {path} to a second process, so this one "
                    "stopped before its next write.",
                    f"Try again. {_USE_A_LOCAL_DISK}",
                )


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666, durable: bool = True) -> None:
    """Readers see the old file or the new one, never a part. `mode` applies to a new file."""
    with staged_write(path, data, mode=mode, durable=durable):
        pass


@contextmanager
def staged_write(
    path: Path, data: bytes | Iterable[bytes], *, mode: int = 0o666, durable: bool = True
) -> Iterator[Path]:
    """Write a draft beside `path`, run the body for last checks, then rename it into place.

    An existing file keeps its permissions and owner, and a symlink stays a symlink.
    """
    path = path.resolve()
    draft = _draft_of(path)
    try:
        _write_draft(draft, path, data, mode, durable=durable)
        yield draft
        _require_sole_holder()
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
    if durable:
        sync_folder(path.parent)


def write_together(
    files: Mapping[Path, bytes], check: Callable[[Path], None] = lambda _: None, mode: int = 0o666
) -> None:
    """As `write_atomically`, for many files on one file system, which are synced in one go.

    `check` runs before each is drafted and right before it is renamed. No link is resolved.
    """
    folders, drafts = {path.parent for path in files}, dict[Path, Path]()
    try:
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        for path, data in files.items():
            check(path)
            drafts[path] = _draft_of(path)
            _write_draft(drafts[path], path, data, mode, durable=False)
        sync_together(list(drafts.values()))
        _require_sole_holder()
        for path in files:
            check(path)
            drafts[path].replace(path)
            del drafts[path]
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
    for folder in folders:
        sync_folder(folder)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name[:60]}.{os.urandom(6).hex()}.tmp")


def _write_draft(
    draft: Path, path: Path, data: bytes | Iterable[bytes], mode: int, *, durable: bool
) -> None:
    with naming(path), open(draft, "xb", opener=lambda n, f: os.open(n, f, mode)) as file:
        _copy_access(path, file.fileno())
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        if durable:
            _sync(file.fileno())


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
        _sync(file.fileno())
    if is_new:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network and container mounts cannot sync a folder.
            _sync(descriptor)
    finally:
        os.close(descriptor)


def sync_together(paths: Sequence[Path]) -> None:
    """Make files on one file system durable. Where it can, one call does for many."""
    if len(paths) > _FEW_FILES and _sync_file_system(paths[0]):
        return
    for path in paths:
        with naming(path), path.open("rb") as file:
            # Emptying the drive's cache once, after the last file, serves them all.
            (_sync if path is paths[-1] else os.fsync)(file.fileno())


def _sync_file_system(member: Path) -> bool:
    import ctypes

    syncfs = getattr(ctypes.CDLL(None), "syncfs", None)
    with member.open("rb") as file:
        return syncfs is not None and syncfs(file.fileno()) == 0


def status_stamp(status: os.stat_result, now: int) -> str:
    """Differs whenever the file's content does. `now` is in nanoseconds."""
    changed = status.st_ctime_ns
    stamp = f"{status.st_size} {status.st_mtime_ns} {changed} {status.st_ino}"
    is_settled = abs(now - changed) > (_FINE_TICK if changed % _SECOND else _COARSE_TICK)
    return stamp if is_settled else f"{stamp} {now}"


def _sync(descriptor: int) -> None:
    # On macOS, fsync leaves the data in the drive's cache. Not every file system can do better.
    if (full_sync := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
                raise
    os.fsync(descriptor)


def create_private(path: Path) -> None:
    """For SQLite, which would let anyone read a new file. If this fails, so does the database."""
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)


def make_ignored_folder(folder: Path) -> Path:
    """Create a folder of the owner's alone, which git ignores without the user's `.gitignore`."""
    marker = folder / ".gitignore"
    if not marker.exists():
        for each in [each for each in (folder, *folder.parents) if not each.exists()][::-1]:
            each.mkdir(mode=0o700, exist_ok=True)
        write_atomically(marker, b"*\n", mode=0o600)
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
