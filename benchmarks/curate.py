"""Curate 7 questions of 12 real pages each, beside the network floor and gpt-researcher.

python -m benchmarks.curate DATA [--rounds N] [--no-peer] [--only ideal|model|slow] [--beside KNOWQ]

DATA is a copy of scrapinghub/article-extraction-benchmark, with `html/*.html.gz`. KNOWQ is the
command of another release, which takes turns with this one on the ideal SearXNG.
"""

import argparse
import gzip
import json
import math
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import count, cycle
from pathlib import Path

import psutil

from benchmarks import harness
from tests.support.cli import EXECUTABLE, Knowq
from tests.support.web import Reply, Request, Web, hit

_SEARCH_SECONDS, _PAGE_SECONDS = 0.8, 1.5
_SLOW_SEARCH_SECONDS, _SLOW_THREADS = 1.5, 4
_PAGES, _SEARCHES = 12, 7
_TOPICS = ("ferries", "beekeeping", "glaciers", "typography", "vaccines", "batteries", "orchards")
_QUESTIONS = [f"What is known about {topic}?" for topic in _TOPICS]
_FLOOR = "network floor"
_numbers = count()

Peer = Callable[[int], float]


class Searxng(Web):
    """Answers any number of searches at once, until it is given a few threads."""

    seconds, threads = _SEARCH_SECONDS, nullcontext()

    def answer(self, request: Request) -> Reply:
        if request.host == self.ENGINE:
            with self.threads:
                time.sleep(self.seconds)
        return super().answer(request)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--only", choices=("ideal", "model", "slow"))
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()

    with (
        Searxng() as web,
        harness.private_knowq(**web.environment | harness.with_model()) as knowq,
        nullcontext() if options.no_peer else _peer(knowq) as peer,
    ):
        _publish(web, options.data)
        if options.only in (None, "ideal"):
            _ideal(knowq, peer, options.rounds, options.beside)
        if options.only in (None, "slow"):
            _slow(knowq, peer, web)
        if options.only in (None, "model"):
            _with_model(knowq, options.rounds)


def _ideal(knowq: Knowq, peer: Peer | None, rounds: int, beside: Path | None) -> None:
    print(f"An ideal SearXNG: any number of searches at once, {_SEARCH_SECONDS} s each")
    knowq = knowq.with_env(KNOWQ_EMBEDDINGS="off", KNOWQ_SEARCH_CONCURRENCY="searxng=64")
    runs = {
        _FLOOR: lambda: _SEARCH_SECONDS + _PAGE_SECONDS,
        "knowq": lambda: _curate(knowq),
        "knowq, once its pool has left": lambda: _curate(knowq, is_cold=True),
    }
    if beside:
        runs["the other release"] = lambda: _on_other_release(knowq, beside)
    if peer:
        runs[f"gpt-researcher, {_SEARCHES} searches each"] = lambda: peer(_SEARCHES)
    harness.print_ratios(harness.in_turns(rounds, runs), _FLOOR)


def _slow(knowq: Knowq, peer: Peer | None, web: Searxng) -> None:
    """Once, since nearly all of it is waiting."""
    print(f"A slow SearXNG: {_SLOW_THREADS} threads, {_SLOW_SEARCH_SECONDS} s a search")
    web.seconds, web.threads = _SLOW_SEARCH_SECONDS, threading.Semaphore(_SLOW_THREADS)
    waves = math.ceil(len(_QUESTIONS) * _SEARCHES / _SLOW_THREADS)
    seconds = {_FLOOR: waves * _SLOW_SEARCH_SECONDS + _PAGE_SECONDS}
    seconds["knowq"] = _curate(knowq.with_env(KNOWQ_EMBEDDINGS="off"))
    if peer:
        seconds[f"gpt-researcher, {_SEARCHES} searches each"] = peer(_SEARCHES)
        seconds["gpt-researcher, 1 search each"] = peer(1)
    web.seconds, web.threads = _SEARCH_SECONDS, nullcontext()
    harness.print_ratios(seconds, _FLOOR)


def _with_model(knowq: Knowq, rounds: int) -> None:
    print("The ideal SearXNG, with both models")
    knowq = knowq.with_env(KNOWQ_SEARCH_CONCURRENCY="searxng=64")
    (empty := knowq.project.parent / "empty").mkdir()
    assert knowq.at(empty).json("index")["model"]

    # Each round runs beside the index job that follows the one before.
    cold = _curate(knowq)
    runs = {_FLOOR: lambda: _SEARCH_SECONDS + _PAGE_SECONDS, "knowq": lambda: _curate(knowq)}
    seconds = harness.in_turns(rounds, runs) | {"knowq, while the model loads": cold}
    harness.print_ratios(seconds, _FLOOR)


def _publish(web: Web, data: Path) -> None:
    """Every page has a host of its own, and so a robots.txt to be asked for."""
    pages = cycle(gzip.decompress(path.read_bytes()) for path in sorted(data.glob("html/*.gz")))
    headers = {"Content-Type": "text/html; charset=utf-8"}
    for index, topic in enumerate(_TOPICS):
        hits = []
        for number in range(_PAGES):
            reply = Reply(next(pages), headers=headers, delay=_PAGE_SECONDS)
            url = web.page(f"/{topic}/{number}", reply, host=index * _PAGES + number)
            hits.append(hit(url, f"What is known about {topic}, part {number}"))
        web.results(topic, *hits)


def _curate(knowq: Knowq, *, is_cold: bool = False) -> float:
    here = _planned(knowq)
    [pool] = (each["pid"] for each in knowq.json("up")["workers"] if "curate.web" in each["queues"])
    if is_cold:
        psutil.Process(pool).wait(60)
    return _timed_curate(here, EXECUTABLE)


def _on_other_release(knowq: Knowq, program: Path) -> float:
    here = _planned(knowq).with_env(KNOWQ_HOME=knowq.project / "other")
    _run(here, program, "up")
    try:
        return _timed_curate(here, program)
    finally:
        _run(here, program, "down")


def _planned(knowq: Knowq) -> Knowq:
    here = knowq.at(knowq.project / str(next(_numbers)))  # A new base has an empty cache.
    here.project.mkdir()
    asked = (word for question in _QUESTIONS for word in ("-q", question))
    here("plan", "Survey", "--market", "uk", *asked)
    return here


def _timed_curate(here: Knowq, program: Path) -> float:
    began = time.perf_counter()
    result = json.loads(_run(here, program, "curate", "--json"))
    seconds = time.perf_counter() - began
    assert (result["fetched"], result["cache_hits"]) == (len(_TOPICS) * _PAGES, 0), result
    assert result["queries_issued"] == len(_TOPICS) * _SEARCHES, result
    return seconds


def _run(here: Knowq, *command: object) -> bytes:
    return subprocess.check_output(command, cwd=here.project, env=here.env)


@contextmanager
def _peer(knowq: Knowq) -> Iterator[Peer]:
    python = harness.peer_python("researcher", "gpt-researcher==0.15.1")
    command = [python, "-P", harness.ROOT / "benchmarks" / "peers" / "researcher.py", *_QUESTIONS]
    environment = knowq.env | {"SEARX_URL": knowq.env["KNOWQ_SEARXNG_URL"]}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        answers = (line.split()[1:] for line in process.stdout if line.startswith("done "))
        next(answers)

        def run(searches: int) -> float:
            print(searches, file=process.stdin, flush=True)
            pages, seconds = next(answers)
            assert int(pages) > len(_TOPICS) * _PAGES * 0.9
            return float(seconds)

        yield run


if __name__ == "__main__":
    main()
