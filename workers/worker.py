"""One prefork Celery worker. The supervisor starts it: `python -m workers.worker`."""

import argparse
import gc
import logging
import os
import socket
import sys
import threading
import time
import warnings
from functools import partial

from celery import signals
from celery.exceptions import SecurityWarning

from knowq import __version__
from knowq.jobs.accounts import accounts_in
from knowq.jobs.connection import open_redis
from knowq.jobs.embedded import Stack
from knowq.jobs.presence import Heartbeat
from knowq.jobs.store import JobStore
from knowq.project.settings import load_settings
from knowq.system import logs
from knowq.text.credentials import redact
from workers import upkeep
from workers.app import create_app
from workers.runner import Runner


def serve(queues: list[str], slots: int, *, embedded: bool) -> int:
    logs.configure(logging.StreamHandler(), redact)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps Celery off our handlers.
    warnings.simplefilter("ignore", SecurityWarning)  # About root and pickle; we take only JSON.
    settings = load_settings()
    stack = Stack.of_user() if embedded else None
    redis_url = stack.redis_url if stack else settings.redis_url
    assert redis_url is not None
    name = f"{'+'.join(queues)}-{os.getpid()}@{socket.gethostname()}"

    store = JobStore(open_redis(redis_url))
    app = create_app(redis_url, queues, Runner(store, name, settings.lease_seconds, stack))
    heartbeat = Heartbeat(
        name=name,
        queues=tuple(queues),
        slots=slots,
        version=__version__,
        services=tuple(accounts_in(settings)),
    )
    upkeep.install(app, store, heartbeat)
    worker = app.Worker(
        hostname=name,
        queues=queues,
        concurrency=slots,
        pool_cls="prefork",
        without_mingle=True,  # With gossip, a second of start-up that nothing here needs.
        without_gossip=True,
        quiet=True,
    )
    signals.worker_process_init.connect(partial(_leave_with, os.getpid()), weak=False)
    gc.freeze()  # Collections in the pool would otherwise copy every shared page.
    worker.start()
    return int(worker.exitcode or 0)


def _leave_with(worker_pid: int, **_: object) -> None:
    """Celery ties a pool process to its worker only on Linux, and not if that is already dead."""

    def watch() -> None:
        while os.getppid() == worker_pid:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("queues", nargs="+")
    parser.add_argument("--slots", type=int, required=True)
    parser.add_argument("--embedded", action="store_true")
    options = parser.parse_args()
    sys.exit(serve(options.queues, options.slots, embedded=options.embedded))
