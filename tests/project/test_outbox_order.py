"""One writer's records keep their order, wherever its steps fall among knowq's, and knowq dies."""

import inspect
import random
import re
import sys
from contextlib import contextmanager, suppress

import pytest

from knowq.capture.queue.outboxes import BLOCKS
from knowq.project import late_writes
from knowq.project import outbox as outbox_module
from knowq.project.outbox import Outbox
from knowq.project.root import Project
from knowq.system import files

START = re.compile(r"^### ", re.MULTILINE)
TRACED = {module.__file__ for module in (outbox_module, late_writes, files)}
RECORDS = [f"### {name}\n" for name in "abcde"]


class Killed(BaseException):
    pass


def writer(path):
    for record in RECORDS[1:]:
        with path.open("ab", buffering=0) as file:
            yield True
            file.write(record.encode())
        yield True


@contextmanager
def disturbed(rng, steps):
    """Before any line of the outbox's code, the writer may take steps, or knowq may die."""

    def trace(frame, event, _):
        if frame.f_code.co_filename not in TRACED:
            return None
        if event == "line" and rng.random() < 0.01:
            for _ in range(rng.randint(1, 3)):
                next(steps, None)
        # Not in a generator, where an exception would run clean-ups that a kill does not.
        is_plain = not frame.f_code.co_flags & inspect.CO_GENERATOR
        if event == "line" and is_plain and rng.random() < 0.002:
            raise Killed
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(Killed):
            yield
    finally:
        sys.settrace(earlier)


def drain(outbox, taken):
    with outbox.lock():
        taken += outbox.in_order(outbox.read).text.splitlines(keepends=True)
    with outbox.lock():
        outbox.rewrite(
            lambda file: "".join(n for n in file.text.splitlines(keepends=True) if n not in taken)
        )


@pytest.mark.parametrize("seed", range(3))
def test_no_timing_and_no_kill_lets_a_record_overtake_another(project, monkeypatch, seed):
    monkeypatch.setattr(outbox_module, "_LINGER_SECONDS", 0)
    monkeypatch.setattr(files, "_sync", lambda _: None)  # No power is cut here.
    for case in range(seed * 100, seed * 100 + 100):
        rng, taken = random.Random(case), []
        outbox = Outbox(Project(project), project / f"{case}.md", 100_000, START, BLOCKS)
        outbox.path.write_text(RECORDS[0])
        steps = writer(outbox.path)
        while next(steps, None):
            with disturbed(rng, steps):
                drain(outbox, taken)
        drain(outbox, taken)
        assert list(dict.fromkeys(taken)) == RECORDS, case
