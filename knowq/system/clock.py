"""The time, as every file that knowq writes spells it."""

from datetime import UTC, datetime

TIMESTAMP = "%Y-%m-%dT%H:%M:%SZ"


def now() -> datetime:
    return datetime.now(UTC)


def block_stamp() -> str:
    """Only its time tells a new block from a replayed one, so two in one second must differ."""
    return now().isoformat(timespec="milliseconds").replace("+00:00", "Z")


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime(TIMESTAMP)
