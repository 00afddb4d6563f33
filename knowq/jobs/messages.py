"""What travels through Redis. All of it is JSON, versioned, and free of credentials."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

FORMAT_VERSION = 1

Kind = Literal["capture", "digest", "curate"]
PLAN = "plan"
FINISH = "finish"
PART_TASKS = {"capture": "capture.apply", "curate": "curate.curator"}


class Message(BaseModel, frozen=True, defer_build=True):
    """Base of every job's arguments, parts and outcomes. Unknown fields are ignored."""


class PartOutcome(Message):
    @property
    def failure(self) -> str | None:
        """Why `jobs retry` should run this part again, if it should."""
        return None


class JobResult(Message):
    job_id: str | None = None

    @property
    def needs_attention(self) -> bool:
        """Whether something is held or a part failed (exit status 3)."""
        return False


class Caller(Message):
    """Whom a job runs for."""

    settings: dict[str, Any] = {}
    accounts: dict[str, str] = {}
    """Service to a fingerprint of the caller's credentials for it."""


class JobRequest(Message):
    version: int = FORMAT_VERSION
    kind: Kind
    project: Path
    arguments: dict[str, Any] = {}
    inputs: tuple[Path, ...] = ()
    """Files that the producer saw. A worker that cannot see them must say so."""
    caller: Caller = Caller()

    @classmethod
    def of(
        cls, kind: Kind, project: Path, arguments: Message, inputs: Iterable[Path]
    ) -> "JobRequest":
        return cls(
            kind=kind,
            project=project,
            arguments=arguments.model_dump(mode="json"),
            inputs=tuple(path for path in inputs if path.exists()),
        )

    def signature(self) -> str:
        """Equal for requests that ask for the same work."""
        return hashlib.sha256(self.model_dump_json(exclude={"inputs"}).encode()).hexdigest()[:32]

    def input_stamp(self) -> str:
        """Changes whenever an input does."""
        found = (path.stat() for path in self.inputs if path.exists())
        return ",".join(f"{file.st_ino}:{file.st_size}:{file.st_mtime_ns}" for file in found)


class WakeUp(Message):
    """A Celery message. It only says which step to look at; the job record has the rest."""

    version: int = FORMAT_VERSION
    kind: Kind
    job: str
    step: str

    @property
    def task_name(self) -> str:
        is_part = self.step not in (PLAN, FINISH)
        return PART_TASKS[self.kind] if is_part else f"{self.kind}.{self.step}"

    def task_options(self) -> dict[str, Any]:
        """The arguments of Celery's `send_task` or `signature`, after the name."""
        return {"kwargs": self.model_dump(), "queue": self.kind, "ignore_result": True}
