"""The embedded stack's processes, memory and Redis: right after its jobs, and 20 s later.

python -m benchmarks.footprint [--jobs N]
"""

import argparse
import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import harness
from knowq.capture.intake import Draft, flush_request, queue_create
from knowq.client.jobs import JobClient
from knowq.curate.intake import CurateOptions, curate_request
from knowq.digest.intake import digest_request
from knowq.digest.notes import Note, add_note
from knowq.jobs.connection import open_redis
from knowq.jobs.messages import JobResult
from knowq.project.root import Project
from knowq.setup.project import copy_example
from tests.support.cli import Knowq

_LANES = 3
_IDLE_SECONDS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=300)
    jobs = parser.parse_args().jobs
    with harness.private_knowq() as knowq, ThreadPoolExecutor(_LANES) as pool:
        os.environ.clear()
        os.environ.update(knowq.env)
        projects = [copy_example(knowq.project / str(lane)) for lane in range(_LANES)]
        print("   jobs  processes  PSS at once  idle PSS  of it Redis  Redis data   keys")
        for numbers in (range(1), range(1, jobs + 1)):
            list(pool.map(_run_jobs, projects, [numbers[lane::_LANES] for lane in range(_LANES)]))
            _report(knowq, numbers.stop)


def _run_jobs(project: Project, numbers: range) -> None:
    """Of a hundred jobs, 89 are saves, ten digests and one a curate."""
    client = JobClient(project.root)
    for number in numbers:
        if number % 100 == 0:
            options = CurateOptions(search=["folder:library"], here=Path(project.root))
            request = curate_request(project, client.settings, options)
        elif number % 10 == 1:
            add_note(project, Note("decision", f"Note {number}").text)
            request = digest_request(project, client.settings)
        else:
            queue_create(project, Draft(f"Title {number}", "Text"))
            request = flush_request(project)
        client.wait(client.submit(request), JobResult)


def _report(knowq: Knowq, jobs: int) -> None:
    busy = harness.pss(harness.stack_processes(knowq))
    time.sleep(_IDLE_SECONDS)
    processes = harness.stack_processes(knowq)
    status = knowq.json("status")["redis"]
    server = harness.pss([each for each in processes if each.pid == status["pid"]])
    redis = open_redis(status["url"])
    data = redis.info("memory")["used_memory"] / harness.MB
    kinds = Counter(re.sub(r"[0-9a-f-]{12,}.*", "*", key) for key in redis.scan_iter(count=5000))
    keys = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(3) if count > 1)
    memory = f"{busy:10.0f} MB{harness.pss(processes):7.0f} MB{server:10.0f} MB{data:9.1f} MB"
    print(f"{jobs:7,}{len(processes):11}{memory}   {keys}")


if __name__ == "__main__":
    main()
