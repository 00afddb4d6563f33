"""A local save, alone and behind three flushes to a Knowz that takes 2 s a write.

python -m benchmarks.starving [--rounds N]
"""

import argparse
import statistics
import threading
from itertools import count

from benchmarks import harness
from tests.support.knowz import KnowzServer, Mishap
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.waiting import wait_until

_WRITE_SECONDS = 2


class _TakesAWhile(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        return super().wait(_WRITE_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds, numbers, server = parser.parse_args().rounds, count(), KnowzServer()
    slow = Mishap(applied=True, wait_for=_TakesAWhile())
    server.choose_mishap = lambda tool: slow if tool == "create_knowledge" else None
    with harness.private_knowq(**server.environment) as knowq:
        quiet, *flushing = (knowq.at(knowq.project / str(number)) for number in range(4))
        for each in (quiet, *flushing):
            each.project.mkdir()
            write_vaults(each.project, Own=LOCAL, Team=server.vault)

        def saving(command) -> float:
            def save() -> None:
                command.process("save", f"Item {next(numbers)}", "--body", "Text")

            return statistics.median(harness.timed(save) for _ in range(rounds))

        knowq.process("up")
        seconds = {"alone": saving(quiet)}
        for each in flushing:
            enqueue(each.project, *(block(f"{each.project.name} {n}") for n in range(50)))
            each.process("flush", "--no-wait")
        wait_until(lambda: len(server.writes) >= 2, "the first slow writes")
        seconds["behind them, in another project"] = saving(quiet)
        seconds["behind them, in one of theirs"] = saving(flushing[0])
        assert len(server.writes) < 150, "the flushes ended too soon"
    server.close()
    harness.print_ratios(seconds, "alone")


if __name__ == "__main__":
    main()
