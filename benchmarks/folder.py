"""Save into a folder vault of 10,000 items and search it, beside a save into an empty one.

python -m benchmarks.folder [--count N] [--rounds N]
"""

import argparse
from itertools import count

from benchmarks import harness
from tests.support.git import Git
from tests.support.queue import FOLDER, write_vaults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    numbers = count()

    with harness.private_knowq() as knowq:
        top = knowq.project
        knowq.process("up")

        def run(git: Git, *arguments: object) -> float:
            return harness.timed(lambda: knowq.at(git.folder).process(*arguments))

        def save(git: Git) -> float:
            return run(git, "save", f"New {next(numbers)}", "--body", "Fares are whole cents.")

        def repository(name: str, size: int) -> Git:
            git = Git(harness.project_with_captures(top / name, size), knowq.env)
            write_vaults(git.folder, Team=FOLDER)
            git.write({".gitignore": "knowz-pending.md\n"})
            git("init")
            git("config", "gc.auto", "0")
            return git

        def clone() -> Git:
            large("clone", "--config", "gc.auto=0", ".", folder := top / str(next(numbers)))
            return Git(folder, knowq.env)

        def after_a_pull() -> float:
            save(large)
            large.commit("More")
            teammate("pull")
            return save(teammate)

        empty, large = repository("empty", 0), repository("large", options.count)
        save(empty)
        print(f"Flushing {options.count:,} captures took {run(large, 'flush'):.1f} s.")
        large.commit("Items")
        print(f"The first save after their commit took {save(large):.1f} s.")
        teammate = clone()
        runs = {
            "into an empty vault": lambda: save(empty),
            f"into {options.count:,} items": lambda: save(large),
            "the same, after a pull": after_a_pull,
            "the same, in a fresh clone": lambda: save(clone()),
            "a first search in a fresh clone": lambda: run(clone(), "search", "w1300x"),
        }
        harness.print_ratios(harness.in_turns(options.rounds, runs), "into an empty vault")

        (notes := top / "notes").mkdir()
        for title, body in harness.captures(1000):
            (notes / f"{title}.md").write_text(f"# {title}\n\n{body}\n")
        print(f"Importing 1,000 files took {run(empty, 'import', notes):.1f} s.")


if __name__ == "__main__":
    main()
