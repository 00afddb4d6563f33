"""What a kind of job must provide, and what each of its steps is given."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from knowq.jobs.messages import JobRequest, JobResult, Message, PartOutcome
from knowq.jobs.record import Lease
from knowq.jobs.store import JobStore
from knowq.jobs.workspaces import confine, require_visible
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError

Arguments = TypeVar("Arguments", bound=Message)
Shared = TypeVar("Shared", bound=Message)
Part = TypeVar("Part", bound=Message)
Outcome = TypeVar("Outcome", bound=PartOutcome)


class LeaseLost(BaseException):
    """The step was cancelled or given to another worker.

    Not an `Exception`, so that no handler for one bad page or block can swallow it.
    """


class PlanLost(KnowqError):
    """What the plan left for this step cannot be read. The job is planned again, once."""


@dataclass(frozen=True)
class Step:
    """One attempt at one step of a job."""

    store: JobStore
    lease: Lease
    project: Project
    settings: Settings
    missing_accounts: frozenset[str] = frozenset()
    """Services for which the job names an account that this worker does not have."""
    is_embedded: bool = False
    """Then every worker of this Redis sees the project."""
    restart_clock: Callable[[], None] = lambda: None
    """Gives the step its whole time limit again, as when it turns to its next item."""

    def check_lease(self) -> None:
        """Call under the file lock, before each change to a user's file."""
        if not self.store.renew(self.lease, self.settings.lease_seconds):
            raise LeaseLost

    def progressed(self) -> None:
        """As `check_lease`; also, earlier crashes no longer count towards parking the step."""
        if not self.store.renew(self.lease, self.settings.lease_seconds, progressed=True):
            raise LeaseLost
        self.restart_clock()

    def confine(self, path: Path) -> Path:
        """Call on every path that a step reads or writes. Returns it with symlinks resolved."""
        return confine(path, self.settings.workspaces)

    def require_visible(self, path: Path) -> None:
        require_visible(self.confine(path), is_embedded=self.is_embedded)


@dataclass(frozen=True)
class Plan(Generic[Shared, Part]):
    shared: Shared
    """Handed to the finish."""
    parts: Mapping[str, Part] = field(default_factory=dict)
    """By step name, in plan order. `plan` and `finish` are taken."""
    remote: Collection[str] = ()
    """The names of the parts that wait on a server."""


class Followed(NamedTuple):
    """A finish's result, and a job that is recorded with it. That job runs for the same caller."""

    result: JobResult
    follow_up: JobRequest


@dataclass(frozen=True)
class Failed:
    """Stands for the outcome of a part that raised an error or was parked as dead."""

    reason: str


@dataclass(frozen=True)
class Parts(Generic[Part, Outcome]):
    input: type[Part]
    outcome: type[Outcome]
    run: Callable[[Step, Part], Outcome]


@dataclass(frozen=True)
class Steps(Generic[Arguments, Shared, Part, Outcome]):
    """What a kind of job does. Any step may run more than once, so each must be idempotent.

    A step that raises `Outage` is tried again with backoff. Any other error fails a part
    alone, or, from the plan or the finish, the job.
    """

    arguments: type[Arguments]
    shared: type[Shared]
    plan: Callable[[Step, Arguments], Plan[Shared, Part]]
    finish: Callable[
        [Step, Arguments, Shared, Mapping[str, Outcome | Failed]], JobResult | Followed
    ]
    parts: Parts[Part, Outcome] | None = None
    replans: bool = False
    """Whether `jobs retry` starts from the plan, because old parts may have gone stale."""
