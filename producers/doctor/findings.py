"""What a check reports."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from knowq.system.errors import KnowqError, explained

Status = Literal["ok", "skipped", "warning", "failed"]


class Finding(NamedTuple):
    status: Status
    detail: str
    fix: str = ""


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def skipped(detail: str, fix: str = "") -> Finding:
    return Finding("skipped", detail, fix)


def warning(detail: str, fix: str) -> Finding:
    return Finding("warning", detail, fix)


def failed(detail: str, fix: str) -> Finding:
    return Finding("failed", detail, fix)


def guarded(findings: Iterable[Finding]) -> Iterator[Finding]:
    """An error ends this check as a failure, and the other checks go on."""
    try:
        yield from findings
    except (KnowqError, OSError) as failure:
        error = explained(failure)
        yield failed(error.cause, error.fix or "Correct that, then run `knowq doctor` again.")
