"""Flush 10,000 captures into the local vault, beside three queues that run a task for each.

python -m benchmarks.flush [--count N] [--rounds N]
"""

import argparse
import json
import subprocess
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import harness
from tests.support.deployment import Deployment

# Two processes each, as the machine has two cores; otherwise their defaults.
_WORKERS = {
    "celery": "celery -A benchmarks.peers.on_celery worker -c 2 --without-mingle --without-gossip",
    "dramatiq": "dramatiq benchmarks.peers.on_dramatiq -p 2",
    "huey": "huey.bin.huey_consumer benchmarks.peers.on_huey.huey -w 2 -k process -q",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    python = harness.peer_python("queues", "celery[redis]==5.7.0", "dramatiq==2.2.1", "huey==3.5.5")
    numbers = count()

    with harness.private_knowq() as own, closing(Deployment(own, own.project)) as deployed:
        folder = own.project
        environment = own.env | {"PEER_REDIS": deployed.redis.url, "PYTHONPATH": str(harness.ROOT)}
        for name, size in (("warm-up", 1), ("items", options.count)):
            (folder / name).write_text(json.dumps(list(harness.captures(size))))
        deployed.start_worker("capture", slots=2)

        def knowq() -> float:
            project = harness.project_with_captures(folder / str(next(numbers)), options.count)
            return harness.timed(lambda: deployed.knowq.at(project).process("flush"))

        def produce(peer: str, items: Path) -> None:
            database = folder / f"{next(numbers)}.db"
            script = ["-m", "benchmarks.peers.produce", f"benchmarks.peers.on_{peer}"]
            subprocess.run([python, *script, items, database], env=environment, check=True)

        def peer_run(peer: str) -> float:
            with harness.background([python, "-m", *_WORKERS[peer].split()], environment):
                produce(peer, folder / "warm-up")
                return harness.timed(lambda: produce(peer, folder / "items"))

        runs = {"knowq flush": knowq} | {peer: partial(peer_run, peer) for peer in _WORKERS}
        harness.print_ratios(harness.in_turns(options.rounds, runs), "knowq flush")


if __name__ == "__main__":
    main()
