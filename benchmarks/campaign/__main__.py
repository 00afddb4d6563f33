"""python -m benchmarks.campaign [--seed N] [--short] [--baseline]"""

import argparse
import sys

from benchmarks.campaign.run import FULL, SHORT, run_campaign

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--short", action="store_true", help="each kind of fault once")
parser.add_argument("--baseline", action="store_true", help="plain Celery instead of knowq")
options = parser.parse_args()

outcome = run_campaign(SHORT if options.short else FULL, options.seed, baseline=options.baseline)
found = outcome.findings
for name, times in sorted(outcome.faults.items()):
    print(f"{times:5}  {name}")
print(f"\n{outcome.commands} commands; {outcome.reruns} reported a failure and were run again\n")
print(f"{'':16}accepted   lost   twice   still waiting")
tallies = {"local captures": found.local, "Knowz captures": found.knowz, "notes": found.digest}
for name, each in tallies.items():
    print(f"{name:16}{each.accepted:8}{each.lost:7}{each.doubled:8}{each.waiting:16}")
for code, blocks in outcome.held.items():
    print(f"{blocks} held as {code}")
print(f"\n{found.curates} curates: {found.unmerged} not merged, {found.different} different")
print(f"{outcome.stranded} stranded jobs")
sys.exit(not outcome.kept_the_promise)
