"""Keep workers running, and for the embedded stack Redis too: `python -m workers.supervisor`."""

import argparse
import logging
import os
import sys
import time
from collections.abc import Sequence

from knowq.jobs import kinds
from knowq.system import logs
from knowq.system.errors import KnowqError, explained
from knowq.text.credentials import redact
from workers.supervisor.children import TICK_SECONDS, StopSignal, stop_all, worker_children
from workers.supervisor.embedded import run_stack

_GRACE_SECONDS = 50.0  # Inside the 60 s that docker/compose.yaml allows for stopping.


def supervise_workers(queues: Sequence[str], slots: int | None) -> None:
    """Serve somebody else's Redis. A worker can exit when that restarts, so it is supervised."""
    logs.configure(logging.StreamHandler(), redact)
    stop = StopSignal()
    workers = worker_children(queues, slots)
    while not stop.received:
        for worker in workers:
            worker.keep_running()
        time.sleep(TICK_SECONDS)
    stop_all(workers, _GRACE_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--queue", action="append", choices=kinds.queues())
    parser.add_argument("--slots", type=int)
    parser.add_argument("--embedded", metavar="SIGNATURE", help="run the embedded stack")
    parser.add_argument("--idle-seconds", type=float, help="detach, and leave when idle")
    options = parser.parse_args()
    queues = options.queue or list(kinds.queues())
    if options.embedded is None:
        supervise_workers(queues, options.slots)
        return

    if options.idle_seconds and os.fork():
        os._exit(0)  # Our starter may live long, and should not be left with a zombie.
    try:
        run_stack(options.embedded, queues, options.slots, options.idle_seconds)
    except (KnowqError, OSError) as error:
        sys.exit(str(explained(error)))


if __name__ == "__main__":
    main()
