"""Flush 1,000, 10,000 and 100,000 captures.

python -m benchmarks.scale
"""

from functools import partial

from benchmarks import harness

_SIZES = (1_000, 10_000, 100_000)


def main() -> None:
    with harness.private_knowq() as knowq:
        stack = harness.stack_processes(knowq)
        print("captures   flush   per 1,000   stack peak")
        for size in _SIZES:
            here = knowq.at(harness.project_with_captures(knowq.project / str(size), size))
            seconds, peak = harness.with_peak(stack, partial(here.process, "flush"))
            flush = f"{seconds:7.1f} s{seconds / size * 1000:9.2f} s{peak:10.0f} MB"
            print(f"{size:8,}{flush}")


if __name__ == "__main__":
    main()
