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
        self._result = keys.merged(job_id)
        self._rows = keys.metrics_rows(job_id)

    def recall(self, name: str) -> str | None:
        note: str | None = self._redis.hget(self._fetched, name)
        return note

    def remember(self, name: str, note: str) -> None:
        pipeline = self._redis.pipeline()
        pipeline.hset(self._fetched, name, note).expire(self._fetched, _DAY).execute()

    def add(self, packed_bytes: int) -> int:
        """Returns the size of all the pages that the job has sent."""
        pipeline = self._redis.pipeline().hincrby(self._fetched, "bytes", packed_bytes)
        return int(pipeline.expire(self._fetched, _DAY).execute()[0])

    def forget(self) -> None:
        self._redis.delete(self._fetched)

    def keep_result(self, result: str) -> None:
        self._redis.set(self._result, result, ex=_DAY)

    def result(self) -> str | None:
        result: str | None = self._redis.get(self._result)
        return result

    def announce_row(self, row: Row) -> list[Row]:
        """Returns the rows that earlier attempts at the finish may have written."""
        pipeline = self._redis.pipeline().lrange(self._rows, 0, -1)
        earlier = (
            pipeline.rpush(self._rows, json.dumps(row)).expire(self._rows, _MONTH).execute()[0]
        )
        return [json.loads(each) for each in earlier]
