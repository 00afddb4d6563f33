"""Keep workers running, and for the embedded stack Redis too: `python -m workers.supervisor`."""

import argparse
import os
import sys

from knowq.jobs import kinds
from knowq.system.errors import KnowqError, explained
from workers.supervisor.embedded import run_stack


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--queue", action="append", choices=kinds.queue_names())
    parser.add_argument("--slots", type=int)
    parser.add_argument("--embedded", metavar="SIGNATURE", help="run the embedded stack")
    parser.add_argument("--idle-seconds", type=float, help="detach, and leave when idle")
    options = parser.parse_args()
    queues = options.queue or []
    if options.embedded is None:
        # Not above: a Redis client would double the embedded supervisor's memory.
        from workers.supervisor.deployed import supervise_workers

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
