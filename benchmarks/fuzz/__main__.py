"""python -m benchmarks.fuzz [--seed N] [--seconds N] [--only NAME…]"""

import argparse
import random
import resource
import signal
import sys
import time
import traceback
from collections.abc import Iterator

from benchmarks import harness
from benchmarks.fuzz.mutants import mutants
from benchmarks.fuzz.parsers import PARSERS, Parser

_MEMORY_CAP = 2048 * harness.MB
_TIME_CAP_SECONDS = 10
_SMALL, _GROWTH = 10_000, 8
_SUSPECT_RATIO = 3 * _GROWTH  # Linear growth gives 8, quadratic 64.
_GROWTH_SHARE = 0.7  # Of the time. One large input costs as much as hundreds of small ones.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=4, help="of CPU, for each parser")
    parser.add_argument("--only", nargs="+", choices=PARSERS, default=list(PARSERS))
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_CAP, _MEMORY_CAP))
    signal.signal(signal.SIGPROF, signal.default_int_handler)

    print(f"{'':22}  inputs  enlarged  failures  worst time for {_GROWTH}x the size")
    failures = [
        f"{name}: {failure}"
        for name in options.only
        for failure in fuzz(name, random.Random(options.seed), options.seconds)
    ]
    print(*failures, sep="\n")
    sys.exit(bool(failures))


def fuzz(name: str, rng: random.Random, seconds: float) -> Iterator[str]:
    """Prints the parser's row, and yields one failure for each place or cause."""
    parser, began = PARSERS[name], _cpu()
    tried, ratios, enlarging, failures = 0, [], 0.0, dict[str, str]()
    for head, middle, tail in mutants(parser.samples, rng):
        if (now := _cpu()) - began > seconds:
            break
        tried += 1
        signal.setitimer(signal.ITIMER_PROF, _TIME_CAP_SECONDS)
        try:
            parser.feed(head + middle + tail)
            if enlarging < _GROWTH_SHARE * (now - began):
                ratios.append(_growth(parser, head, middle, tail))
                enlarging += _cpu() - now
                if ratios[-1] > _SUSPECT_RATIO:
                    failures[repr(middle)] = (
                        f"{ratios[-1]:.0f}x for {middle!r} after {head[-60:]!r}"
                    )
        except (Exception, KeyboardInterrupt) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            said = f"{error!r:.200} at {place.filename}:{place.lineno}"
            failures.setdefault(f"{place}", f"{said} on {(head[-600:], middle, tail[:600])!r}")
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{name:22}{tried:8,}{len(ratios):10,}{len(failures):10}{max(ratios, default=0):6.0f}x")
    yield from failures.values()


def _growth(parser: Parser, head: bytes, middle: bytes, tail: bytes) -> float:
    # An even number, or a fence could be closed at one size and left open at the other.
    small = middle * 2 * max(1, _SMALL // (2 * len(middle)))

    def cost(times: int) -> float:
        began = time.process_time()
        parser.feed(head + small * times + tail)
        return time.process_time() - began

    def ratio() -> float:
        return cost(_GROWTH) / max(cost(1), 0.004)

    first = ratio()
    return first if first < _SUSPECT_RATIO else min(first, ratio(), ratio())


def _cpu() -> float:
    """With that of the gits that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    main()
