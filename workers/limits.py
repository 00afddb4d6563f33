"""End a step that hangs, which would otherwise renew its lease for ever.

Celery's own limits keep a timer for each finished task, and cannot start over on progress.
"""

import faulthandler
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_GRACE_SECONDS = 10.0


class TimeLimitReached(BaseException):
    """Not an `Exception`, so that no handler for one bad page or block can swallow it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[Callable[[], None]]:
    """Yields a call that starts the clock again.

    A step that cannot be interrupted, as in C code, ends with its process a little later.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: None  # In a pool of threads, nothing can end one step alone.
        return

    def interrupt(*_: object) -> None:
        raise TimeLimitReached

    def start() -> None:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        last_moment = seconds + min(seconds, _GRACE_SECONDS)
        faulthandler.dump_traceback_later(last_moment, exit=True, file=2)

    signal.signal(signal.SIGALRM, interrupt)
    start()
    try:
        yield start
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()
