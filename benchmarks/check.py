"""`knowq check` on 10,000 commits and 5,000 records, in a fresh clone and again.

`python -m benchmarks.check [COMMITS [RECORDS]]`. The yardstick is git's own reading of the same
history, which anything that follows renames has to pay once. It prints CPU time, git's included.
"""

import os
import random
import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from itertools import cycle

from benchmarks.harness import captures, in_turns, print_ratios, private_knowq
from tests.support.aging import Team, code
from tests.support.git import Git

_FILES, _BRANCH_COMMITS, _NOTES_IN_AN_INCREMENT = 3_000, 20, 5
_VAULTS = "## Vaults\n### Team\n- **ID**: folder:knowledge\n"


class History:
    """Commits for `git fast-import`. One in 30 renames a file, and one in 100 replaces one."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._texts = cycle([text[:220] for _, text in captures(10_000)])
        self._files = {f"src/m{n % 100}/f{n}.py": n for n in range(_FILES)}
        self._ids: list[str] = []

    def commits(self, count: int, records: int) -> Iterator[str]:
        first = [_put(path, code(n)) for path, n in self._files.items()]
        yield _commit("main", 0, [_put("knowz-vaults.md", _VAULTS), *first])
        for number in range(1, count):
            changes = list(self._change(number))
            if len(self._ids) * (count - 2 * _BRANCH_COMMITS) < records * number:
                changes += self._records(number) if len(self._ids) < records else []
            on_branch = count - number <= _BRANCH_COMMITS
            start = ["from refs/heads/main\n"] * (count - number == _BRANCH_COMMITS)
            yield _commit("work" if on_branch else "main", number, [*start, *changes])

    def _change(self, number: int) -> Iterator[str]:
        moved, *edited = self._random.sample(list(self._files), 3)
        yield from (_put(path, code(self._files[path], number)) for path in edited)
        new = f"src/m{number % 100}/n{number}.py"
        if number % 100 == 0:
            del self._files[moved]
            self._files[new] = _FILES + number
            yield f"D {moved}\n" + _put(new, f"{uuid.UUID(int=number)}\n")
        elif number % 30 == 0:
            self._files[new] = self._files.pop(moved)
            yield f"R {moved} {new}\n"

    def _records(self, number: int) -> Iterator[str]:
        """As many items as notes. One item in five supersedes an earlier record."""
        notes = []
        for n in range(_NOTES_IN_AN_INCREMENT):
            one, other = self._random.sample(list(self._files), 2)
            note, item = f"{number:08x}{n:08x}", uuid.UUID(int=self._random.getrandbits(128))
            older = f"supersedes: [{self._ids[-7]}]\n" if n == 0 and self._ids else ""
            said, noted = next(self._texts), next(self._texts)
            front = f"id: {item}\ntitle: {said[:30]}\ncategory: Constraint\nfiles: [{one}]\n"
            yield _put(f"knowledge/{item}.md", f"---\n{front}{older}---\n\n{said}\n")
            notes.append(
                f"- {noted[:30]} on {other}\n  - Detail: {noted}\n"
                f"  - Trace: Ana, 2026-01-01 10:00:00, manual <!-- knowq:{note} high -->\n"
            )
            self._ids += [note, str(item)]
        name = f".ai-context/increments/2026-01-01_{number}.md"
        yield _put(name, f"## Decisions\n{''.join(notes)}")


def _put(path: str, text: str) -> str:
    return f"M 644 inline {path}\ndata <<END\n{text}END\n"


def _commit(branch: str, number: int, changes: list[str]) -> str:
    author = f"Ana <ana@example.test> {1_700_000_000 + 600 * number} +0000"
    return f"commit refs/heads/{branch}\ncommitter {author}\ndata 0\n{''.join(changes)}"


def cpu_time(work: Callable[[], object]) -> float:
    before = os.times()
    work()
    return sum(os.times()[2:4]) - sum(before[2:4])


def main(commits: int = 10_000, records: int = 5_000) -> None:
    with private_knowq() as knowq:
        git = Git(knowq.project, knowq.env)
        git("init", "--initial-branch=work")
        stream = "".join(History().commits(commits, records)).encode()
        command = ["git", "fast-import", "--quiet"]
        subprocess.run(command, cwd=git.folder, env=git.env, input=stream, check=True)
        git("repack", "-adf")
        clone = Team(knowq, git).clone()

        def check() -> float:
            return cpu_time(lambda: clone.knowq.process("check", "--base", "main", "--markdown"))

        def fresh() -> float:
            shutil.rmtree(clone.git.folder / ".git" / "knowq", ignore_errors=True)
            return check()

        runs = {
            "git log --raw -M": lambda: cpu_time(lambda: clone.git("log", "--raw", "-M")),
            "knowq check, in a fresh clone": fresh,
            "knowq check, again": check,
            "knowq brief": lambda: cpu_time(lambda: clone.knowq.process("brief")),
        }
        print_ratios(in_turns(3, runs), "git log --raw -M")
        touched, stale = clone.check("--base", "main")
        print(f"{len(touched)} records are touched, and {len(stale)} are stale.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
