"""How soon work resumes after `kill -9`, with the default settings.

python -m benchmarks.recovery [--rounds N]
"""

import argparse
import os
import signal
import threading
from itertools import count

import psutil

from benchmarks import harness
from tests.support.cli import Knowq
from tests.support.web import Request, Web, article, hit

_VICTIMS = ("pool child", "worker", "supervisor")
_numbers = count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with Web() as web, harness.private_knowq(faults=True, **web.environment) as knowq:
        knowq("init")
        for job, run in {"save": _save, "curate": _curate}.items():
            for generations, victim in enumerate(_VICTIMS):
                delays = [run(knowq, web, generations) for _ in range(rounds)]
                print(f"{job:8}{victim:12}done {min(delays):.1f} to {max(delays):.1f} s later")


def _save(knowq: Knowq, _: Web, generations: int) -> float:
    frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
    command = knowq.spawn("save", f"Item {next(_numbers)}", "--body", "Text")
    _kill(frozen.wait(), generations)
    return harness.timed(lambda: knowq.finish(command))


def _curate(knowq: Knowq, web: Web, generations: int) -> float:
    """The curator dies while it waits for a page, and so holds its place at that host."""
    topic, asked, killed = f"topic{next(_numbers)}", threading.Event(), threading.Event()

    def page(_: Request) -> str:
        asked.set()
        killed.wait()
        return article(topic)

    web.results(topic, hit(web.page(f"/{topic}", page), topic))
    path = knowq.json("plan", topic, "-q", topic)["project_path"]
    claimed = knowq.arm("curate.curator.claimed", signal.SIGSTOP)
    command = knowq.spawn("curate", "--project-path", path)
    os.kill(curator := claimed.wait(), signal.SIGCONT)
    asked.wait()
    _kill(curator, generations)
    killed.set()
    return harness.timed(lambda: knowq.finish(command))


def _kill(pid: int, generations: int) -> None:
    process = psutil.Process(pid)
    [process, *process.parents()][generations].kill()


if __name__ == "__main__":
    main()
