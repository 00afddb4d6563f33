"""Strike working stacks with faults, and check what their users end up with. Linux only.

python -m benchmarks.campaign [--seeds 1 2 3 4] [--faults 1024] [--baseline]
"""

import argparse
import logging
import math
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.campaign.checker import KINDS
from benchmarks.campaign.run import Outcome, run_campaign

_SHOWN = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--faults", type=int, default=1024, help="for all seeds together")
    parser.add_argument("--at-once", type=int, default=2, help="seeds, each with its own stack")
    parser.add_argument("--baseline", action="store_true", help="plain Celery instead of knowq")
    parser.add_argument("--words", action="store_true", help="index without the model")
    parser.add_argument("--only", nargs="+", default=(), help="the faults with these words")
    parser.add_argument("--log", help="a file for each fault, story and command that is run again")
    options = parser.parse_args()
    if options.log:
        logging.basicConfig(filename=options.log, format="%(asctime)s %(message)s")
        logging.getLogger(__package__).setLevel(logging.DEBUG)
    run = partial(
        run_campaign,
        faults=math.ceil(options.faults / len(options.seeds)),
        baseline=options.baseline,
        only=options.only,
        model=not options.words,
    )
    began = time.monotonic()
    with ProcessPoolExecutor(options.at_once) as pool:
        outcomes = dict(zip(options.seeds, pool.map(run, options.seeds), strict=True))
    print_table(outcomes)
    print(f"\nIt took {(time.monotonic() - began) / 60:.1f} minutes.")
    for seed, outcome in outcomes.items():
        for kind, detail in outcome.problems[:_SHOWN]:
            print(f"{kind}: {detail[-900:]}")
        if outcome.evidence:
            print(f"The projects and the log of seed {seed} are in {outcome.evidence}.")
    sys.exit(any(outcome.problems for outcome in outcomes.values()))


def print_table(outcomes: dict[int, Outcome]) -> None:
    def rows(columns: list[Counter[str]], names: tuple[str, ...] = ()) -> None:
        for name in names or sorted(set().union(*columns)):
            cells = [each[name] for each in columns]
            print("".join(f"{n:9,}" for n in (*cells, sum(cells))), "", name)
        print()

    print("".join(f"{f'seed {seed}':>9}" for seed in outcomes) + f"{'all':>9}")
    rows([each.faults for each in outcomes.values()])
    rows([each.counts for each in outcomes.values()])
    verdicts = [
        Counter(kind for kind, _ in each.problems) + Counter(faults=each.faults.total())
        for each in outcomes.values()
    ]
    rows(verdicts, ("faults", *KINDS))


if __name__ == "__main__":
    main()
