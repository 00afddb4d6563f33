"""Flush 1,000, 10,000 and 100,000 captures, then search a vault of each size.

python -m benchmarks.scale
"""

import threading
from collections.abc import Callable
from functools import partial

import psutil

from benchmarks import harness
from knowq.project.root import Project
from knowq.vaults.library import Library
from tests.support.cli import Knowq

_SIZES = (1_000, 10_000, 100_000)
# The words' ranks put them in about 0.5% and 99% of the items.
_QUERIES = {"rare": "w1300x", "common": "w0x"}


def main() -> None:
    with harness.private_knowq() as knowq:
        stack = harness.stack_processes(knowq)
        print("captures   flush   per 1,000   stack peak   search (query): rare, common")
        for size in _SIZES:
            here = knowq.at(harness.project_with_captures(knowq.project / str(size), size))
            seconds, peak = _with_peak(stack, partial(here.process, "flush"))
            searches = ", ".join(_search_times(here, query) for query in _QUERIES.values())
            flush = f"{seconds:7.1f} s{seconds / size * 1000:9.2f} s{peak:10.0f} MB"
            print(f"{size:8,}{flush}   {searches}")


def _with_peak(stack: list[psutil.Process], work: Callable[[], object]) -> tuple[float, float]:
    ended, samples = threading.Event(), [harness.pss(stack)]

    def sample() -> None:
        while not ended.wait(0.25):
            samples.append(harness.pss([stack[0], *stack[0].children(recursive=True)]))

    threading.Thread(target=sample).start()
    try:
        return harness.timed(work), max(samples)
    finally:
        ended.set()


def _search_times(knowq: Knowq, query: str) -> str:
    library = Library(Project(knowq.project))
    runs = {
        "command": partial(harness.timed, partial(knowq.process, "search", query)),
        "query": partial(harness.timed, partial(library.search, query, 10)),
    }
    seconds = harness.in_turns(7, runs)
    return f"{seconds['command'] * 1000:.0f} ms ({seconds['query'] * 1000:.1f})"


if __name__ == "__main__":
    main()
