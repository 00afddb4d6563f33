"""Flush 10,000 captures into the local vault, beside three queues that write them in batches.

python -m benchmarks.flush [--count N] [--rounds N] [--batch N] [--workers N]
"""

import argparse
import json
import subprocess
import time
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import harness
from knowq.vaults.local import LocalVault
from tests.support.deployment import Deployment
from tests.support.waiting import wait_until

_WORKERS = {
    "celery": "celery -A benchmarks.peers.on_celery worker -c {} --without-mingle --without-gossip",
    "dramatiq": "dramatiq benchmarks.peers.on_dramatiq -p {} -t 1",
    "huey": "huey.bin.huey_consumer benchmarks.peers.on_huey.huey -w {} -k process -q",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--batch", type=int, default=1000, help="the peers'; knowq's is 1,000")
    parser.add_argument("--workers", type=int, default=2, help="SQLite takes one writer at a time")
    options = parser.parse_args()
    peers = ("celery[redis]==5.7.0", "dramatiq==2.2.1", "huey==3.5.5")
    python = harness.peer_python("queues", *peers, "w3lib")  # They make knowq's own write.
    numbers = count()

    with harness.private_knowq() as own, closing(Deployment(own, own.project)) as deployed:
        folder = own.project
        environment = own.env | {"PEER_REDIS": deployed.redis.url, "PYTHONPATH": str(harness.ROOT)}
        for name, size in (("warm-up", 2 * options.batch), ("items", options.count)):
            (folder / name).write_text(json.dumps(list(harness.captures(size))))
        deployed.start_worker("capture", "index", slots=options.workers)

        def flush(size: int) -> float:
            project = harness.project_with_captures(folder / str(next(numbers)), size)
            command = deployed.knowq.at(project)
            seconds = harness.timed(lambda: command.process("flush"))
            wait_until(lambda: not deployed.store.open_jobs(), "the index job that follows", 600)
            _require(project / ".knowq/vaults/team.db", size)
            return seconds

        def knowq() -> float:
            flush(2)  # Its pool is then as warm as the peers' are.
            return flush(options.count)

        def produce(peer: str, items: Path) -> Path:
            database = folder / f"{next(numbers)}.db"
            script = ["-m", "benchmarks.peers.produce", f"benchmarks.peers.on_{peer}"]
            command = [python, *script, items, database, str(options.batch)]
            subprocess.run(command, env=environment, check=True)
            return database

        def peer_run(peer: str) -> float:
            worker = _WORKERS[peer].format(options.workers).split()
            with harness.background([python, "-m", *worker], environment):
                produce(peer, folder / "warm-up")
                began = time.perf_counter()
                database = produce(peer, folder / "items")
                seconds = time.perf_counter() - began
            _require(database, options.count)
            return seconds

        runs = {"knowq flush": knowq} | {peer: partial(peer_run, peer) for peer in _WORKERS}
        harness.print_ratios(harness.in_turns(options.rounds, runs), "knowq flush")


def _require(database: Path, items: int) -> None:
    with closing(LocalVault(database)) as vault:
        assert vault.count() == items, f"{database} has {vault.count()} items"


if __name__ == "__main__":
    main()
