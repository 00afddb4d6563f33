"""A private Redis server on loopback, and `knowq worker` processes that serve it."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

from redis import RedisError

from knowq.jobs.connection import open_redis
from knowq.jobs.kinds import covered_by
from knowq.jobs.presence import served_queues
from knowq.jobs.store import JobStore
from tests.support.waiting import wait_until
from workers.supervisor.embedded import redis_program


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    password = "not-for-printing"

    def __init__(self, folder, options=""):
        self.folder = folder
        self._options = options
        self.port = free_port()
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.client = open_redis(self.url)
        self.store = JobStore(self.client)
        folder.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        options = f"--port {self.port} --bind 127.0.0.1 --requirepass {self.password}"
        options += f" --appendonly yes --appendfsync always {self._options}"
        self.process = subprocess.Popen(
            [redis_program(), *options.split()], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_until(self._answers, "Redis to answer")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(RedisError):
            return self.client.ping()


class Deployment:
    """`knowq` is the command, pointed at this Redis."""

    def __init__(self, knowq, folder):
        self.redis = RedisServer(folder / "redis")
        self.store = self.redis.store
        self.knowq = knowq.with_env(KNOWQ_REDIS_URL=self.redis.url)
        self.log = folder / "workers.log"
        self._workers = []

    def start_worker(self, *queues, slots=2, hidden=None, **variables):
        with self.log.open("a") as log:
            worker = self.knowq.with_env(**variables).spawn(
                "worker",
                *(f"--queue={queue}" for queue in queues),
                f"--concurrency={slots}",
                hidden=hidden,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._workers.append(worker)
        wanted = {queue.name for queue in covered_by(queues)}
        wait_until(lambda: served_queues(self.store) >= wanted, "a worker")
        return worker

    def kill_worker(self, worker):
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()
        self._workers.remove(worker)

    def close(self):
        for worker in list(self._workers):
            self.kill_worker(worker)
        self.redis.kill()
