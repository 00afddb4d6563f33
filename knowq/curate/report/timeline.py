"""When each curator ran, as bars on its job's time axis."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from knowq.research.details import CuratorDetails

_THINNEST_PERCENT = 0.5


class Bar(NamedTuple):
    curator: CuratorDetails
    seconds: float
    left: float
    width: float
    """Like `left`, in percent of the axis."""


class Timeline(NamedTuple):
    job_id: str
    started: datetime
    seconds: float
    bars: list[Bar]


def timelines(curators: Iterable[CuratorDetails]) -> list[Timeline]:
    """One for each job, oldest first: on one axis, runs that are days apart would be specks."""
    by_job = defaultdict(list)
    for curator in curators:
        by_job[curator.job_id].append(curator)
    return sorted((_timeline(*each) for each in by_job.items()), key=lambda each: each.started)


def _timeline(job_id: str, curators: list[CuratorDetails]) -> Timeline:
    start = min(each.started_at.timestamp() for each in curators)
    span = max(max(each.ended_at.timestamp() for each in curators) - start, 0.001)

    def bar(curator: CuratorDetails) -> Bar:
        began = curator.started_at.timestamp()
        seconds = max(curator.ended_at.timestamp() - began, 0)
        width = max(100 * seconds / span, _THINNEST_PERCENT)
        return Bar(curator, seconds, min(100 * (began - start) / span, 100 - width), width)

    return Timeline(job_id, datetime.fromtimestamp(start, UTC), span, [*map(bar, curators)])
