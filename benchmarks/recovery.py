"""How soon work resumes after `kill -9`, with the default settings.

python -m benchmarks.recovery [--rounds N]
"""

import argparse
import os
import signal
import time

import psutil

from benchmarks import harness


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with harness.private_knowq(faults=True) as knowq:
        knowq("init")
        for generations, victim in enumerate(("pool child", "worker", "supervisor")):
            delays = []
            for number in range(rounds):
                frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
                command = knowq.spawn("save", f"{victim} {number}", "--body", "Text")
                child = psutil.Process(frozen.wait())
                os.kill([child, *child.parents()][generations].pid, signal.SIGKILL)
                killed = time.perf_counter()
                knowq.finish(command)
                delays.append(time.perf_counter() - killed)
            print(f"{victim:12} job done {min(delays):.1f} to {max(delays):.1f} s after the kill")


if __name__ == "__main__":
    main()
