"""Workers for somebody else's Redis. A worker can exit when that restarts, so it is supervised."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from redis import RedisError

from knowq.system import logs
from knowq.text.credentials import redact
from workers.context import job_store
from workers.supervisor.children import TICK_SECONDS, Demand, StopSignal, stop_all, worker_children

_GRACE_SECONDS = 50.0  # Inside the 60 s that docker/compose.yaml allows for stopping.


def supervise_workers(queues: Sequence[str], slots: int | None) -> None:
    logs.configure(logging.StreamHandler(), redact)
    stop = StopSignal()
    workers = worker_children(queues, slots)
    demand = Demand(workers, _any_exists)
    while not stop.received:
        for worker in workers:
            worker.keep_running()
        time.sleep(TICK_SECONDS)
        demand.follow()
    stop_all(workers, _GRACE_SECONDS)


def _any_exists(*names: str) -> bool:
    with suppress(RedisError):
        return bool(job_store().redis.exists(*names))
    return False
