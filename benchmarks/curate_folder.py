"""40 questions over a `folder:` of 5,000 files: the first curate, and one after an edit.

    python -m benchmarks.curate_folder CRANFIELD [--model] [--beside KNOWQ]

Each file is one of Cranfield's abstracts with the last sentences of another. KNOWQ is the command
of another release, which is timed on the same folder; one without an index takes minutes.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path

from benchmarks import harness
from tests.support.cli import EXECUTABLE

FILES, QUESTIONS = 5_000, 40


def times(command: Path, data: Path, with_model: bool, runs: int) -> list[float]:
    documents, questions = (
        [json.loads(line) for line in (data / name).read_text().splitlines()]
        for name in ("docs.jsonl", "queries.jsonl")
    )
    rng = random.Random(1)
    with harness.private_knowq(**harness.with_model() if with_model else {}) as knowq:

        def run(*arguments: str) -> None:
            place = {"cwd": knowq.project, "env": knowq.env}
            subprocess.run([command, *arguments], capture_output=True, check=True, **place)

        (folder := knowq.project / "docs").mkdir()
        for number in range(FILES):
            own, other = documents[number % len(documents)], rng.choice(documents)
            ending = " . ".join(other["text"].split(" . ")[-2:])
            (folder / f"{number}.md").write_text(f"# {own['title']}\n\n{own['text']}\n\n{ending}\n")
        run("plan", "Aeronautics", *(f"--question={q['text']}" for q in questions[:QUESTIONS]))
        try:
            run("index" if with_model else "up")
            seconds = []
            for number in range(runs):
                (folder / "new.md").write_text(f"# Edited {number} times\n")
                seconds.append(harness.timed(lambda: run("curate", "--search", "folder:docs")))
            return seconds
        finally:
            run("down")


def main(data: Path, model: bool, beside: Path | None) -> None:
    first, second = times(Path(EXECUTABLE), data, model, runs=2)
    seconds = {"first curate": first, "second curate": second}
    if beside:
        [seconds["the other release"]] = times(beside, data, with_model=False, runs=1)
    harness.print_ratios(seconds, "second curate")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", action="store_true")
    parser.add_argument("--beside", type=Path)
    main(**vars(parser.parse_args()))
