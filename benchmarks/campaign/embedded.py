"""knowq under test: its embedded stack, used through real commands."""

import os
import signal
import subprocess
import time
from contextlib import suppress

from redis import RedisError

from benchmarks.campaign.load import Unit
from knowq.jobs import kinds
from knowq.jobs.connection import open_redis
from knowq.jobs.store import JobStore
from knowq.system.errors import KnowqError
from tests.support.cli import Knowq

UNDECIDABLE = ("OUTCOME_UNKNOWN", "BEHIND_HELD_BLOCK")
_PATIENCE_SECONDS = 120


class EmbeddedKnowq:
    queues = tuple(kinds.queues())
    skipped_faults = ()

    def __init__(self, knowq: Knowq) -> None:
        self._knowq = knowq
        self.redis = open_redis(knowq.json("up")["redis"]["url"])
        self._store = JobStore(self.redis)
        self._waiting: dict[subprocess.Popen, Unit] = {}
        self._orphaned: dict[subprocess.Popen, str] = {}
        self._hung = 0

    def run(self, unit: Unit) -> bool:
        """False if the user was told to run the command again."""
        here = self._knowq.at(unit.project)
        command = here.spawn(unit.command, "--json")
        self._waiting[command] = unit
        try:
            outcome = here.finish(command, status=None)
            if job := self._orphaned.pop(command, None):
                outcome = here.finish(
                    command := here.spawn("jobs", "wait", job, "--json"), status=None
                )
        except subprocess.TimeoutExpired:
            command.kill()
            self._hung += 1
            return True
        finally:
            self._waiting.pop(command, None)
        held = outcome.json.get("remaining", ()) if outcome.status == 3 else ()
        is_undecidable = held and all(each["code"] in UNDECIDABLE for each in held)
        return outcome.status == 0 or bool(is_undecidable)

    def kill_redis(self) -> None:
        os.kill(self.redis.info("server")["process_id"], signal.SIGKILL)

    def kill_waiting_command(self) -> bool:
        with suppress(KnowqError):
            jobs = {self._store.request(job).project: job for job in self._store.open_jobs()}
            for command, unit in self._waiting.copy().items():
                # A curate has its project to itself, so the open job there is this command's.
                if unit.command == "curate" and unit.project in jobs and command.poll() is None:
                    self._orphaned[command] = jobs[unit.project]
                    command.kill()
                    return True
        return False

    def stranded(self) -> int:
        """Commands that hung, and jobs that do not end now that the faults have."""
        self._knowq.process("up")
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(RedisError):
                if not self._store.open_jobs():
                    break
            time.sleep(0.2)
        return self._hung + len(self._store.open_jobs())

    def close(self) -> None:
        self._knowq.process("down")
