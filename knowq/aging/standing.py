"""A record's standing in words. Hooks, tools, commands and pages all say it so."""

from typing import get_args

from knowq.documents import Status, worded
from knowq.search.results import Found
from knowq.text.decoding import counted

CURRENT = "current"
STATUSES = (*get_args(Status), "stale", "contested")
"""What a filter may ask for."""
_NAMED = 3


def standing_of(found: Found) -> str:
    """Of a result that `Knowledge.with_standing` has seen."""
    status = worded(found.document.status, found.document.claims.status_word)
    if status != CURRENT:
        newer = found.superseded_by
        return f"no longer holds: {status} by {_listed(newer)}" if newer else status
    doubts = [f"contested by {_listed(found.contested_by)}"] if found.contested_by else []
    doubts += ["stale: its files are gone"] * found.stale
    words = doubts or [status]
    if found.commits_since and not found.stale:
        words.append(f"its files have changed in {counted(found.commits_since, 'commit')} since")
    return "; ".join(words)


def statuses_of(found: Found) -> list[str]:
    doubts = ["stale"] * found.stale + ["contested"] * bool(found.contested_by)
    return [found.document.status, *doubts]


def _listed(ids: tuple[str, ...]) -> str:
    return " and ".join(ids[:_NAMED]) + " and others" * (len(ids) > _NAMED)
