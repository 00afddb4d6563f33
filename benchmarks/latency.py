"""Time a warm `knowq save` and a cold `knowq demo`, each beside one trivial Celery task.

python -m benchmarks.latency [--rounds N]
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from benchmarks import harness
from tests.support.cli import Knowq
from tests.support.deployment import RedisServer

_WORKER = "-m celery -A benchmarks.peers.on_celery worker -c 2 --without-mingle --without-gossip"
_numbers = count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds

    with harness.private_knowq() as knowq:
        knowq("init")
        knowq("up")
        with _plain_celery(knowq) as environment:
            _send_one_task(environment)
            runs = {
                "one Celery task, warm": lambda: harness.timed(lambda: _send_one_task(environment)),
                "knowq save, warm": lambda: harness.timed(
                    lambda: knowq.process("save", f"Title {next(_numbers)}", "--body", "Text")
                ),
            }
            harness.print_ratios(harness.in_turns(rounds, runs), "one Celery task, warm")

    runs = {"one Celery task, cold": _cold_celery, "knowq demo, cold": _cold_demo}
    harness.print_ratios(harness.in_turns(max(3, rounds // 3), runs), "one Celery task, cold")


@contextmanager
def _plain_celery(knowq: Knowq) -> Iterator[dict[str, str]]:
    redis = RedisServer(knowq.project / "redis")
    environment = knowq.env | {"PEER_REDIS": redis.url}
    try:
        with harness.background([sys.executable, *_WORKER.split()], environment):
            yield environment
    finally:
        redis.kill()


def _send_one_task(environment: dict[str, str]) -> None:
    command = [sys.executable, "-m", "benchmarks.peers.on_celery"]
    subprocess.run(command, cwd=harness.ROOT, env=environment, check=True)


def _cold_celery() -> float:
    with harness.private_knowq() as knowq:

        def start_and_send() -> None:
            with _plain_celery(knowq) as environment:
                _send_one_task(environment)

        return harness.timed(start_and_send)


def _cold_demo() -> float:
    with harness.private_knowq() as knowq:
        return harness.timed(lambda: knowq.process("demo", knowq.project / "demo"))


if __name__ == "__main__":
    main()
