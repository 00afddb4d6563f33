import logging
import sys

from tests.support.waiting import wait_until
from workers.supervisor.children import Child, Relay

# As Celery ends: it logs the cause, and prints nothing else.
CRASH = """
import logging
from knowq.system import logs
logs.configure(logging.StreamHandler(), str)
logging.critical("Unrecoverable error: no room")
logging.warning("shutting down")
raise SystemExit(1)
"""


def test_a_worker_that_keeps_ending_is_explained_by_its_critical_log_line():
    child = Child("capture", [sys.executable, "-c", CRASH], Relay(logging.NullHandler()))

    def has_given_up():
        return not child.keep_running() and child.process is None and child.refusal

    wait_until(has_given_up, "its third end")

    assert child.refusal == "Unrecoverable error: no room"
