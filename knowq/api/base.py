"""What every part of `Knowq` has: the project, its settings, and a way to run a job."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar, cast

from knowq.client.observer import Observer
from knowq.jobs.messages import JobRequest, JobResult
from knowq.project.root import Project
from knowq.restore.watch import watch
from knowq.system.errors import explained

if TYPE_CHECKING:
    from knowq.client.jobs import JobClient
    from knowq.project.settings import Settings

PathLike = str | os.PathLike[str]
Result = TypeVar("Result", bound=JobResult)
Value = TypeVar("Value")
Parameters = ParamSpec("Parameters")


def operation(method: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """Marks a public method. Each first copies the text that the project has gained.

    A full disk and its like leave it as a `KnowqError`.
    """

    @wraps(method)
    def call(*arguments: Parameters.args, **options: Parameters.kwargs) -> Value:
        try:
            if not options.get("dry_run"):
                watch(cast("Base", arguments[0])._project)
            return method(*arguments, **options)
        except OSError as error:
            raise explained(error) from None

    return call


class Base:
    def __init__(
        self, project: PathLike | None = None, *, observer: Observer | None = None
    ) -> None:
        """`project` is the project's folder, as `-C` names it. Default: the nearest one upwards.

        Relative paths count from that folder or, by default, from the working one.
        """
        self._project = Project.find() if project is None else Project.at(Path(project))
        self._here = Path.cwd() if project is None else self._project.root
        self._observer = observer or Observer()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.root)!r})"

    @property
    def root(self) -> Path:
        """The project's folder."""
        return self._project.root

    def _settings(self) -> "Settings":
        from knowq.project.settings import load_settings  # A search needs none.

        return load_settings(self.root)

    def _from_root(self, files: str | Iterable[str]) -> tuple[str, ...]:
        """A full path means nothing in a teammate's clone, nor does one from a subfolder."""

        def name(written: str) -> str:
            with suppress(ValueError, OSError):  # Outside the project, or no path at all.
                path = self._here / written
                if Path(written).is_absolute() or (self._here != self.root and path.exists()):
                    real = os.path.normpath(Path(os.path.realpath(path.parent), path.name))
                    return str(Path(real).relative_to(self.root))
            return written

        return tuple(name(path) for each in as_tuple(files) if (path := each.strip().strip("`")))

    def _record_id(self, given: str) -> str:
        """A document's id is its path, which a shell completes from wherever the user stands."""
        if not os.path.isfile(self._here / given) or "." not in given:  # noqa: PTH113
            return given
        return os.path.normpath(self._from_root(given)[0])

    def _client(self) -> "JobClient":
        from knowq.client.jobs import JobClient  # What needs no Redis skips its import.

        return JobClient(self.root, observer=self._observer)

    def _run(
        self, request: JobRequest, result: type[Result], no_wait: bool, timeout: float | None
    ) -> Result:
        client = self._client()
        job_id = client.submit(request)
        return not_waited_for(result, job_id) if no_wait else client.wait(job_id, result, timeout)


def not_waited_for(result: type[Result], job_id: str) -> Result:
    return cast(Result, result.model_construct(job_id=job_id, ended=False))


def optional_path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def as_tuple(given: str | Iterable[str]) -> tuple[str, ...]:
    """One string is one value, not a sequence of letters."""
    return (given,) if isinstance(given, str) else tuple(given)
