"""Any job's result in words, as its kind has registered them."""

from collections.abc import Iterable
from pkgutil import resolve_name

from knowq.jobs import kinds
from knowq.jobs.messages import JobResult


def describe(kind: str, result: JobResult) -> Iterable[str]:
    lines: Iterable[str] = resolve_name(kinds.named(kind).describe)(result)
    return lines
