"""Failures, classified by what happens next."""

import errno


class KnowqError(Exception):
    """A failure that a person can act on. It is shown without a traceback."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.fix = fix


class UsageError(KnowqError):
    """The command was called wrongly (exit status 2)."""


class Outage(KnowqError):
    """A passing failure. A step that raises it is tried again, with backoff."""


class JobFailed(KnowqError):
    """The job ran, or was cancelled, and has no result."""


def explained(error: KnowqError | OSError) -> KnowqError:
    """Word a full disk, a read-only folder and their like for a person."""
    if isinstance(error, KnowqError):
        return error
    where = error.filename2 or error.filename
    cause = error.strerror or str(error)
    return KnowqError(
        f"{where}: {cause}." if where else f"{cause}.",
        "Check the path, its permissions and the free disk space, then run the command again.",
    )


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
