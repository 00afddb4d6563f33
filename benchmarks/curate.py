"""Curate 7 questions of 12 real pages each, beside the network floor and gpt-researcher.

python -m benchmarks.curate DATA [--rounds N] [--no-peer]

DATA is a copy of scrapinghub/article-extraction-benchmark, with `html/*.html.gz`.
"""

import argparse
import gzip
import subprocess
from itertools import count, cycle
from pathlib import Path

from benchmarks import harness
from tests.support.cli import Knowq
from tests.support.web import Reply, Web, hit

_SEARCH_SECONDS, _PAGE_SECONDS = 0.8, 1.5
_PAGES = 12
_TOPICS = ("ferries", "beekeeping", "glaciers", "typography", "vaccines", "batteries", "orchards")
_QUESTIONS = [f"What is known about {topic}?" for topic in _TOPICS]
_numbers = count()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()

    with Web(_SEARCH_SECONDS) as web, harness.private_knowq(**web.environment) as knowq:
        _publish(web, options.data)
        knowq("up")
        runs = {"network floor": lambda: _SEARCH_SECONDS + _PAGE_SECONDS}
        runs["knowq curate"] = lambda: _curate(knowq)
        if not options.no_peer:
            python = harness.peer_python("researcher", "gpt-researcher==0.15.1")
            runs["gpt-researcher"] = lambda: _peer(python, knowq)
        harness.print_ratios(harness.in_turns(options.rounds, runs), "network floor")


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


def _curate(knowq: Knowq) -> float:
    here = knowq.at(knowq.project / str(next(_numbers)))  # A new base has an empty cache.
    here.project.mkdir()
    here("plan", "Survey", *(word for question in _QUESTIONS for word in ("-q", question)))
    outcomes = []
    seconds = harness.timed(lambda: outcomes.append(here.process("curate", "--json")))
    result = outcomes[0].json
    assert (result["fetched"], result["cache_hits"]) == (len(_TOPICS) * _PAGES, 0), result
    return seconds


def _peer(python: Path, knowq: Knowq) -> float:
    script = harness.ROOT / "benchmarks" / "peers" / "researcher.py"
    environment = knowq.env | {"SEARX_URL": knowq.env["KNOWQ_SEARXNG_URL"]}
    output = subprocess.check_output(
        [python, "-P", script, *_QUESTIONS], env=environment, text=True
    )
    pages, seconds = output.split()[-2:]
    assert int(pages) > len(_TOPICS) * _PAGES * 0.9, output
    return float(seconds)


if __name__ == "__main__":
    main()
