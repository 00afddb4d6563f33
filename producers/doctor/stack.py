"""Check Redis and the workers, if they run."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from redis import Redis, ResponseError

from knowq import __version__
from knowq.client.jobs import JobClient
from knowq.client.stack import require_startable
from knowq.jobs import kinds
from knowq.jobs.connection import connect, public_address, require_fit_for_workers
from knowq.jobs.embedded import Stack
from knowq.jobs.presence import Heartbeat, live_workers, served_queues
from knowq.jobs.store import JobStore
from knowq.system.home import home_dir, log_file
from knowq.text.decoding import counted
from producers.doctor.findings import Finding, failed, ok, skipped, warning

_WORKERS_START_SECONDS = 15.0  # An embedded stack may have been started a moment ago.
_NEARLY_FULL = 0.9


class StackProbe:
    """`check_redis` comes first: the others use what it found."""

    def __init__(self, client: JobClient) -> None:
        self._client, self._stack, self._url = client, client.stack, client.redis_url
        self._workers: list[Heartbeat] | None = None

    def check_redis(self) -> Iterator[Finding]:
        if self._stack and self._stack.ask("status") is None:
            yield _stopped_stack()
            return
        if self._stack:
            require_startable(self._stack)
        with self._client.reaching_redis(), connect(self._url) as redis:
            yield ok(f"{public_address(self._url)} answers.")
            require_fit_for_workers(redis, self._url)
            yield from _check_server(redis)
            self._workers = self._find_workers(JobStore(redis))

    def check_workers(self) -> Iterator[Finding]:
        if self._workers is None:
            yield skipped("There is no Redis to ask.")
            return
        restart = (
            f"Run `knowq down`, `knowq up` and see {log_file('stack')}." if self._stack else ""
        )
        for queue in kinds.queues():
            if serving := [worker for worker in self._workers if queue in worker.queues]:
                slots = counted(sum(worker.slots for worker in serving), "slot")
                yield ok(f"{queue} has {counted(len(serving), 'worker')} with {slots}.")
            elif any(queue in worker.standby for worker in self._workers):
                yield ok(f"{queue} gets its worker when there is work.")
            else:
                start = f"Start one with `knowq worker --queue {queue}`."
                yield failed(f"No worker serves {queue}.", restart or start)
        if others := [worker for worker in self._workers if worker.version != __version__]:
            for worker in others:
                yield failed(
                    f"{worker.name} runs version {worker.version}, and this is {__version__}.",
                    restart or "Install the same version on both, and restart the worker.",
                )
        elif self._workers:
            yield ok(f"All run version {__version__}, as this command does.")

    def accounts_on(self, queue: str) -> set[str] | None:
        """The services that every deployed worker of `queue` has a key for; None if none runs."""
        each = [set(worker.services) for worker in self._workers or () if queue in worker.queues]
        return set.intersection(*each) if each and not self._stack else None

    def _find_workers(self, store: JobStore) -> list[Heartbeat]:
        deadline = time.monotonic() + (_WORKERS_START_SECONDS if self._stack else 0)
        while time.monotonic() < deadline and not served_queues(store) >= set(kinds.queues()):
            require_startable(Stack.of_user(), kinds.queues())
            time.sleep(0.1)
        return live_workers(store)


def _stopped_stack() -> Finding:
    home = home_dir()
    nearest = next(folder for folder in (home, *home.parents) if os.path.lexists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        return failed(
            f"The embedded stack cannot keep its state in {home}.",
            f"Make {nearest} a folder that you can write to, or set KNOWQ_HOME.",
        )
    return skipped(
        "The embedded stack is not running. It starts with the next job.",
        "To check it too, run `knowq up` first.",
    )


def _check_server(redis: Redis) -> Iterator[Finding]:
    try:
        facts = dict(redis.info())
    except ResponseError:
        yield warning(
            "It refuses INFO, so persistence and eviction are unknown.",
            "See that it has `appendonly yes` and `maxmemory-policy noeviction`.",
        )
        return
    with suppress(ResponseError):  # Hosted servers often have no CONFIG.
        facts["appendfsync"] = redis.config_get("appendfsync").get("appendfsync")
    if facts.get("role") == "slave":
        yield failed("It is a replica, which takes no jobs.", "Put the primary in KNOWQ_REDIS_URL.")
    yield _persistence(facts)
    yield _eviction(facts)


def _persistence(facts: Mapping[str, Any]) -> Finding:
    if not facts.get("aof_enabled"):
        return failed(
            "Persistence is off: without an append-only file, a restart forgets jobs and keys.",
            "Set `appendonly yes` and `appendfsync always` in its configuration.",
        )
    if facts.get("aof_last_write_status", "ok") != "ok":
        return failed("It cannot write its append-only file.", "Free space on its disk.")
    if facts.get("appendfsync") not in (None, "always"):
        return warning(
            f"appendfsync is {facts['appendfsync']}: a power cut can lose the latest records.",
            "Set `appendfsync always` in its configuration.",
        )
    return ok("Persistence is on, with an append-only file.")


def _eviction(facts: Mapping[str, Any]) -> Finding:
    if (policy := facts.get("maxmemory_policy", "unknown")) != "noeviction":
        return failed(
            f"Its eviction policy is {policy}: it may drop jobs and keys to save memory.",
            "Set `maxmemory-policy noeviction` in its configuration.",
        )
    limit = facts.get("maxmemory")
    if limit and (used := facts["used_memory"] / limit) > _NEARLY_FULL:
        return warning(
            f"It uses {used:.0%} of its memory, and refuses jobs when full.", "Raise `maxmemory`."
        )
    return ok("Eviction is off.")
