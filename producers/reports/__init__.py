"""Each kind of job's result, in words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from knowq.jobs.messages import JobResult

Result = TypeVar("Result", bound=JobResult)


@dataclass(frozen=True)
class Report(Generic[Result]):
    result: type[Result]
    describe: Callable[[Result], Iterable[str]]


def for_kind(kind: str) -> Report[Any]:
    summary = import_module(f"knowq.{kind}.summary")
    return Report(summary.describe.__annotations__["result"], summary.describe)
