"""Hooks fail in silence, so their failures go to a log that `knowq doctor` shows."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError, explained
from knowq.system.home import log_file
from knowq.text.credentials import redact

_ROTATE_BYTES = 256 * 1024
_MESSAGE_CHARACTERS = 600


class HookFailure(NamedTuple):
    time: datetime
    event: str
    message: str


def failure_log() -> Path:
    return log_file("hooks")


def record_failure(event: str, error: Exception) -> None:
    if isinstance(error, OSError):
        error = explained(error)
    message = str(error) if isinstance(error, KnowqError) else f"{type(error).__name__}: {error}"
    line = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "event": redact(event)[:40],
        "message": redact(message)[:_MESSAGE_CHARACTERS],
    }
    with suppress(OSError, RuntimeError):  # With no home to write to, nobody can be told.
        log = failure_log()
        if log.exists() and log.stat().st_size > _ROTATE_BYTES:
            log.replace(_previous(log))
        with log.open("a") as file:
            file.write(json.dumps(line) + "\n")


def recent_failures(limit: int = 5, within: timedelta = timedelta(days=1)) -> list[HookFailure]:
    """The latest failures, oldest first."""
    log, since = failure_log(), datetime.now(UTC) - within
    failures = []
    for path in filter(Path.is_file, (_previous(log), log)):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):  # A full disk can cut a line short.
                fields = json.loads(line)
                if (time := datetime.fromisoformat(fields["time"])) >= since:
                    failures.append(HookFailure(time, fields["event"], fields["message"]))
    return failures[-limit:]


def _previous(log: Path) -> Path:
    return log.with_suffix(".log.1")
