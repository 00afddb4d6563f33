"""What the steps of one job tell each other, and their own next attempts, through Redis."""

import json
from typing import Any

from knowq.jobs import keys
from knowq.research.metrics import Row

_DAY = 24 * 3600
_MONTH = 30 * _DAY  # For as long as the job might be retried.


class JobNotes:
    def __init__(self, redis: Any, job_id: str) -> None:
        self._redis = redis
        self._fetched = keys.fetched(job_id)
        self._rows = keys.metrics_rows(job_id)

    def recall(self, name: str) -> str | None:
        note: str | None = self._redis.hget(self._fetched, name)
        return note

    def remember(self, name: str, note: str) -> None:
        pipeline = self._redis.pipeline()
        pipeline.hset(self._fetched, name, note).expire(self._fetched, _DAY).execute()

    def forget_fetches(self) -> None:
        self._redis.delete(self._fetched)

    def has_merged(self) -> bool:
        """Whether an earlier attempt at the finish got as far as its row."""
        return bool(self._redis.exists(self._rows))

    def announce_row(self, row: Row) -> list[Row]:
        """Returns the rows that earlier attempts at the finish may have written."""
        pipeline = self._redis.pipeline().lrange(self._rows, 0, -1)
        earlier = (
            pipeline.rpush(self._rows, json.dumps(row)).expire(self._rows, _MONTH).execute()[0]
        )
        return [json.loads(each) for each in earlier]
