"""Move a state folder into git's own folder. It may be killed at any point, and run again."""

import errno
import os
import shutil
import time
from pathlib import Path

from knowq.project.state import ARRIVALS
from knowq.system.files import locked, make_ignored_folder, sync_folder, sync_together
from knowq.system.home import home_dir

_LINKS_TO_USERS_FILES = "retired"


def relocate(source: Path, folder: Path, git_dir: Path) -> bool:
    """False if it must stay, as on a read-only disk. A state at `folder` is never overwritten."""
    if source.resolve() == home_dir():
        return False
    if source.is_symlink() and not (source / "vaults").is_dir():
        return True  # It may have come with a clone, and leads to no state.
    try:
        with locked(git_dir / "knowq-move.lock"):
            if source.is_dir():
                target = folder / ARRIVALS / str(time.time_ns()) if folder.exists() else folder
                if not target.parent.exists():
                    make_ignored_folder(target.parent)
                _move(source, target)
                make_private(target)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            return False
        raise
    return True


def make_private(folder: Path) -> None:
    """The folder itself comes last, so that an interrupted run is taken up again."""
    for parent, _, names in os.walk(folder, topdown=False):
        is_ours = _LINKS_TO_USERS_FILES not in Path(parent).relative_to(folder).parts
        for path in (Path(parent, name) for name in names if is_ours):
            if not path.is_symlink():
                path.chmod(0o600)
        Path(parent).chmod(0o700)


def _move(source: Path, target: Path) -> None:
    if source.is_symlink():
        _copy(source, target)
        source.unlink()
    else:
        try:
            source.rename(target)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.EBUSY):
                raise
            _copy(source, target)
            _remove(source)
    for each in (target.parent, source.parent):
        sync_folder(each)


def _copy(source: Path, target: Path) -> None:
    """If the source outlives this, it arrives a second time, and merging it changes nothing."""
    draft = target.with_name(".arriving")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(source, draft, symlinks=True)
    sync_together([path for path in draft.rglob("*") if path.is_file()])
    draft.rename(target)
    sync_folder(target.parent)


def _remove(folder: Path) -> None:
    """Git ignores it to the end."""
    for each in sorted(folder.iterdir(), key=lambda path: path.name == ".gitignore"):
        if each.is_dir() and not each.is_symlink():
            shutil.rmtree(each)
        else:
            each.unlink()
    folder.rmdir()
