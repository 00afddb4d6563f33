"""What travels through Redis. All of it is JSON, versioned, and free of credentials."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pydantic import BaseModel, Field

from knowq.jobs import kinds
from knowq.system.files import status_stamp

if TYPE_CHECKING:
    from knowq.jobs.store import JobStore

FORMAT_VERSION = 1


class Message(BaseModel, frozen=True, defer_build=True):
    """Base of every job's arguments, parts and outcomes. Unknown fields are ignored."""


def tally(counts: Mapping[str, int]) -> str:
    """Such as "1 created, 1 held"."""
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count) or "no change"


class PartOutcome(Message):
    @property
    def tally(self) -> str:
        """The outcome in counts, for Flower. It holds none of the user's text."""
        return "done"

    @property
    def failure(self) -> str | None:
        """Why `jobs retry` should run this part again, if it should."""
        return None


class JobResult(Message):
    job_id: str | None = None
    ended: bool = Field(True, exclude=True)
    """False if nobody waited for the job. Then only `job_id` is known."""

    @property
    def tally(self) -> str:
        """The outcome in counts, for Flower. It holds none of the user's text."""
        return "done"

    @property
    def needs_attention(self) -> bool:
        """Whether something is held or a part failed (exit status 3)."""
        return False

    @property
    def cause(self) -> str:
        """Why it needs attention. Flower shows it without what is quoted, and without paths."""
        return ""


class Caller(Message):
    """Whom a job runs for."""

    settings: dict[str, Any] = {}
    accounts: dict[str, str] = {}
    """Service to a fingerprint of the caller's credentials for it."""


class JobRequest(Message):
    version: int = FORMAT_VERSION
    kind: str
    project: Path
    arguments: dict[str, Any] = {}
    inputs: tuple[Path, ...] = ()
    """Files that the producer saw. A worker that cannot see them must say so."""
    reads_more: bool = False
    """Whether it reads more than `inputs`, so that an equal job which has begun cannot cover it."""
    caller: Caller = Caller()

    @classmethod
    def of(
        cls,
        kind: str,
        project: Path,
        arguments: Message,
        inputs: Iterable[Path],
        *,
        reads_more: bool = False,
    ) -> "JobRequest":
        return cls(
            kind=kind,
            project=project,
            arguments=arguments.model_dump(mode="json"),
            inputs=tuple(path for path in inputs if path.exists()),
            reads_more=reads_more,
        )

    @property
    def folders(self) -> list[str]:
        """The project, and the other places that the arguments name."""
        paths = (each for each in self.arguments.values() if str(each).startswith("/"))
        return [str(self.project), *paths]

    def signature(self) -> str:
        """Equal for requests that ask for the same work."""
        return hashlib.sha256(self.model_dump_json(exclude={"inputs"}).encode()).hexdigest()[:32]

    def input_stamp(self) -> str:
        """Changes whenever an input does."""
        if self.reads_more:
            return os.urandom(8).hex()
        found = (path.stat() for path in self.inputs if path.exists())
        # Two requests for a file that was just written must agree, so the clock has no say.
        return ",".join(status_stamp(file, now=0) for file in found)


Result = TypeVar("Result", bound=JobResult)


class JobRunner(Protocol):
    """How a feature has its job run, without knowing the client."""

    @property
    def store(self) -> "JobStore": ...
    def run(self, request: JobRequest, result: type[Result]) -> Result: ...
    def notice(self, text: str) -> None: ...


class RunOptions(Message):
    """What `knowq run` tells each kind, when it asks for the jobs that are due."""

    web: bool = False
    search: tuple[str, ...] = ()


class WakeUp(Message):
    """A Celery message. It only says which step to look at; the job record has the rest."""

    version: int = FORMAT_VERSION
    kind: str
    job: str
    step: str
    remote: bool = False
    project: str = ""
    """The name of the project's folder, for Flower."""
    place: str = ""
    """A short hash of its path, which tells projects of one name apart."""

    @classmethod
    def for_job(cls, job_id: str, request: JobRequest) -> "WakeUp":
        name, place = request.project.name, hashlib.sha256(bytes(request.project)).hexdigest()[:6]
        return cls(kind=request.kind, job=job_id, step=kinds.PLAN, project=name, place=place)

    def of_step(self, step: str, *, remote: bool = False) -> "WakeUp":
        return self.model_copy(update={"step": step, "remote": remote})

    @property
    def task_name(self) -> str:
        return kinds.named(self.kind).task_name(self.step)

    @property
    def rule(self) -> kinds.StepRule:
        return kinds.named(self.kind).rule(self.step, remote=self.remote)

    def task_options(self) -> dict[str, Any]:
        """The arguments of Celery's `send_task` or `signature`, after the name."""
        return {"kwargs": self.model_dump(), "queue": self.rule.queue.name, "ignore_result": True}


def describe_result(kind: str, result: JobResult) -> Iterable[str]:
    """In the words that its kind has registered."""
    lines: Iterable[str] = resolve_name(kinds.named(kind).describe)(result)
    return lines
