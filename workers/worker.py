"""One pool's Celery worker, as the supervisor starts it: `python -m workers.worker`."""

import argparse
import os
import socket
import sys
import tempfile
import warnings
from importlib import import_module
from multiprocessing import current_process

from knowq.jobs import kinds
from knowq.jobs.embedded import MEMBER_VARIABLE
from knowq.system.errors import KnowqError


def import_without(library: str, extra: str) -> None:
    """Only that library sees the extra as missing, and only if neither was loaded before."""
    if extra in sys.modules:
        return
    sys.modules[extra] = None  # type: ignore[assignment]
    try:
        import_module(library)
    finally:
        del sys.modules[extra]


def serve(queues: list[str], slots: int, standby: list[str], *, on_demand: bool) -> int:
    # With cffi, every process of the pool would load a C parser to make one system call.
    import_without("billiard.util", "cffi")
    from celery.exceptions import SecurityWarning

    from workers.celery import app  # Reads the settings, which may be wrong.

    app.conf.update(knowq_standby=standby, knowq_on_demand=on_demand)
    warnings.simplefilter("ignore", SecurityWarning)  # About root and pickle; we take only JSON.
    # The pool unlinks its files at once, but a killed worker would leave a folder of its own.
    current_process()._config["tempdir"] = tempfile.gettempdir()  # type: ignore[attr-defined]
    worker = app.Worker(
        hostname=f"{'+'.join(queues)}-{os.getpid()}@{socket.gethostname()}",
        queues=queues,
        exclude_queues=[name for name in kinds.queues() if name not in queues],
        concurrency=slots,
        pool_cls="prefork",
        without_mingle=True,  # With gossip, a second of start-up that nothing here needs.
        without_gossip=True,
        quiet=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("queues", nargs="+")
    parser.add_argument("--slots", type=int, required=True)
    parser.add_argument("--standby", action="append", default=[])
    parser.add_argument("--on-demand", action="store_true", help="leave when idle")
    parser.add_argument("--embedded", action="store_true")
    parser.add_argument("--niceness", type=int, default=0)
    options = parser.parse_args()
    os.nice(options.niceness)
    if options.embedded:
        os.environ[MEMBER_VARIABLE] = "1"
    try:
        sys.exit(serve(options.queues, options.slots, options.standby, on_demand=options.on_demand))
    except KnowqError as error:
        sys.exit(str(error))
