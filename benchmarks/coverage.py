"""How the time to score wiki coverage grows from 1,000 to 10,000 pages.

    python -m benchmarks.coverage DATA

DATA is the Cranfield folder: its words fill the pages, about 90 scored words each, and seven of
its questions make the plan. The time is that of a whole `knowq curate --dry-run` process.
"""

import json
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.support.cli import Knowq, isolated_environment

SIZES = (0, 1_000, 10_000)
RUNS = 9  # The ratio divides by a small difference, which one slow run would distort.


def page(words: list[str], chance: random.Random) -> str:
    def phrase(length: int) -> str:
        return json.dumps(" ".join(chance.choices(words, k=length)))

    claims = "".join(f"  - id: c-{n}\n    text: {phrase(10)}\n" for n in range(8))
    return f"---\ntitle: {phrase(10)}\npre_extracted_claims:\n{claims}---\n\n{phrase(300)}\n"


def seconds(knowq: Knowq) -> tuple[float, float]:
    """Wall and CPU."""
    before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    knowq.process("curate", "--dry-run")
    after = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return after[0] - before[0], after[1] - before[1]


def main(data: Path) -> None:
    def texts(name: str) -> list[str]:
        return [json.loads(line)["text"] for line in (data / name).read_text().splitlines()]

    words, chance = " ".join(texts("docs.jsonl")).split(), random.Random(1)
    cpu = {}
    with tempfile.TemporaryDirectory() as scratch:
        knowq = Knowq(Path(scratch), isolated_environment(Path(scratch)))
        asked = [f"--question={text}" for text in texts("queries.jsonl")[:7]]
        sources = Path(knowq.json("plan", "Flight", *asked)["knowledge_root"], "wiki", "sources")
        for written, size in zip((0, *SIZES), SIZES, strict=False):
            for number in range(written, size):
                (sources / f"page-{number}.md").write_text(page(words, chance))
            wall, cpu[size] = min(seconds(knowq) for _ in range(RUNS))
            print(f"{size:>6,} pages: {wall:.2f} s wall, {cpu[size]:.2f} s CPU (best of {RUNS})")
    empty, small, large = cpu.values()
    print(f"Ten times the pages take {(large - empty) / (small - empty):.1f} times the CPU.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
