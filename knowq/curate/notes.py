"""What the steps of one job tell each other, and their own next attempts, through Redis."""

from typing import Any

from knowq.jobs import keys

DAY = 24 * 3600
"""For as long as the job can be retried."""


class JobNotes:
    def __init__(self, redis: Any, job_id: str) -> None:
        self._redis, self._key = redis, keys.notes(job_id)

    def recall(self, name: str) -> str | None:
        note: str | None = self._redis.hget(self._key, name)
        return note

    def remember(self, name: str, note: str, *, only: bool = False) -> None:
        """With `only`, the other notes go."""
        changes = self._redis.pipeline().delete(self._key) if only else self._redis.pipeline()
        changes.hset(self._key, name, note).expire(self._key, DAY).execute()

    def add(self, name: str, number: int) -> int:
        """Returns the sum so far."""
        changes = self._redis.pipeline().hincrby(self._key, name, number)
        return int(changes.expire(self._key, DAY).execute()[0])
