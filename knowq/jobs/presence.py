"""Which workers are alive, from the heartbeats that they leave in Redis."""

from knowq.jobs import keys
from knowq.jobs.messages import Message
from knowq.jobs.store import JobStore

_SILENCE_SECONDS = 6  # Several missed heartbeats, so that a busy machine is no alarm.


class Heartbeat(Message):
    name: str
    queues: tuple[str, ...]
    standby: tuple[str, ...] = ()
    """The queues whose worker its supervisor starts when there is work."""
    kinds: tuple[str, ...] = ("capture", "digest", "curate")
    slots: int
    version: str
    services: tuple[str, ...] = ()
    """The services for which the worker has credentials of its own."""
    process: tuple[str, str, int, float] | None = None
    """Its `ProcessId`, by which its neighbours know when it has died."""
    seen: float = 0


def announce(store: JobStore, worker: Heartbeat) -> None:
    stamped = worker.model_copy(update={"seen": store.now()})
    store.redis.hset(keys.WORKERS, worker.name, stamped.model_dump_json())


def withdraw(store: JobStore, name: str) -> None:
    store.redis.hdel(keys.WORKERS, name)


def heartbeats(store: JobStore) -> list[Heartbeat]:
    """Each worker's last one, however old."""
    stored = sorted(store.redis.hgetall(keys.WORKERS).items())
    return [Heartbeat.model_validate_json(each) for _, each in stored]


def live_workers(store: JobStore) -> list[Heartbeat]:
    now = store.now()
    return [worker for worker in heartbeats(store) if now - worker.seen < _SILENCE_SECONDS]


def served_queues(store: JobStore) -> set[str]:
    """Those on standby included."""
    return {queue for worker in live_workers(store) for queue in (*worker.queues, *worker.standby)}


def mark_watched(store: JobStore) -> None:
    """Idle pools stay while Flower runs, because it forgets a worker's counts with the worker."""
    store.redis.set(keys.WATCHED, 1, ex=_SILENCE_SECONDS)


def is_watched(store: JobStore) -> bool:
    return bool(store.redis.exists(keys.WATCHED))
