"""Where a flush's CPU time goes. Its real steps run in this process, without Redis.

python -m benchmarks.flush_stages [--count N] [--folder]
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest import mock

from benchmarks import harness
from knowq.capture.job import STEPS, apply
from knowq.capture.messages import FlushArguments
from knowq.jobs.record import Lease
from knowq.jobs.steps import Step
from knowq.project.root import Project
from knowq.project.settings import Settings
from tests.support.queue import FOLDER, write_vaults

# A stage's time leaves out that of the stages that it calls. None may run for each block, since
# reading the clock so often would itself cost a tenth.
_STAGES = {
    "knowq.capture.queue.files:Queue.read": "parse the Markdown and sort out the keys",
    "knowq.capture.queue.files:hold_secrets": "scan for credentials",
    "knowq.capture.delivery.local:LocalDelivery.apply": "check the keys and write",
    "knowq.capture.delivery.folder:FolderDelivery.apply": "check the keys and write",
    "knowq.capture.queue.files:Queue.remove": "take the confirmed blocks out of the file",
}
_REST = "route, cut into batches and report"


def flush(root: Path) -> None:
    step = Step(
        mock.Mock(), Lease("job", "step", "token"), Project(root), Settings(embeddings="off")
    )
    plan = STEPS.plan(step, FlushArguments())
    outcomes = {name: apply(step, batch) for name, batch in plan.parts.items()}
    STEPS.finish(step, FlushArguments(), plan.shared, outcomes)


def by_stage(root: Path) -> Counter[str]:
    seconds, running = Counter[str](), [_REST]
    last = time.process_time()

    def charge() -> None:
        nonlocal last
        seconds[running[-1]] += (now := time.process_time()) - last
        last = now

    def measured(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: object) -> object:
            charge()
            running.append(stage)
            try:
                return function(*arguments)
            finally:
                charge()
                running.pop()

        return call

    with ExitStack() as patches:
        for name, stage in _STAGES.items():
            replacement = measured(stage, resolve_name(name))
            patches.enter_context(mock.patch(name.replace(":", "."), replacement))
        last = time.process_time()
        flush(root)
    charge()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--folder", action="store_true", help="a folder vault, not a local one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = harness.project_with_captures(Path(name).resolve() / "project", options.count)
        if options.folder:
            write_vaults(root, Team=FOLDER)
        seconds = by_stage(root)
    for stage, spent in [*seconds.most_common(), ("in all", seconds.total())]:
        print(f"{stage:44}{spent:6.2f} s{spent / seconds.total():6.0%}")


if __name__ == "__main__":
    main()
