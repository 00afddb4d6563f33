"""Failures, classified by what happens next."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class KnowqError(Exception):
    """A failure that a person can act on. It is shown without a traceback."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.details: dict[str, str] = {}
        """What a program needs to carry on, such as `job_id`."""

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()


class UsageError(KnowqError):
    """The command was called wrongly (exit status 2)."""


class Outage(KnowqError):
    """A passing failure. A step that raises it is tried again, with backoff."""


class RedisUnreachable(Outage):
    """Redis did not answer, or refused us."""


class JobFailed(KnowqError):
    """The job ran, or was cancelled, and has no result."""


class StillRunning(KnowqError):
    """The wait has timed out. The job goes on."""

    def __init__(self, job_id: str) -> None:
        super().__init__(
            f"Job {job_id} is still running.", f"`knowq jobs wait {job_id}` gives its result."
        )
        self.job_id = self.details["job_id"] = job_id


@contextmanager
def adding_to_errors(remark: str, **details: str) -> Iterator[None]:
    """If the block fails, end the error with `remark`, such as where the user's text is safe."""
    try:
        yield
    except (KnowqError, OSError) as failure:
        error = explained(failure)
        error.fix = f"{error.fix}\n{remark}".strip()
        error.details |= details
        raise error from None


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
