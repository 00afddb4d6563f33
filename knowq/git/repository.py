"""Run git for a project, and ask it where the repository stands."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError
from knowq.text.credentials import redact

_TIMEOUT_SECONDS = 30
# A hook inherits these from git, and they would point every command at that hook's state.
_LOCATING = frozenset(
    [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_PREFIX",
        "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_NAMESPACE",
        "GIT_LITERAL_PATHSPECS",
    ]
)
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
_BYTES_AT_ONCE = 8_000_000
_CHANGES = {"A": "added", "D": "deleted"}


class GitError(KnowqError):
    """Git is missing, or refused a command."""


class NoRepository(GitError):
    """There is no repository, or no git to read one with."""


def neutral_environment() -> dict[str, str]:
    """For a process that outlives its caller: git's variables are about one commit."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    may_find_nothing: bool = False,
) -> bytes:
    """Git's output. With `may_find_nothing`, exit status 1 is an answer, not a failure."""
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATING}
    environment |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(variables or {})}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError:
        raise NoRepository("git is not installed") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not answer within {_TIMEOUT_SECONDS} s") from None
    if done.returncode and not (may_find_nothing and done.returncode == 1):
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        if said.startswith("fatal: not a git repository"):
            raise NoRepository("the project is not in a git repository")
        raise GitError(f"git said: {redact(said.removeprefix('fatal: '))}")
    return done.stdout


def ask_git(folder: Path, *arguments: str) -> str:
    """A one-line answer, empty if git has none."""
    return os.fsdecode(run_git(folder, *arguments, may_find_nothing=True)).removesuffix("\n")


class GitObject(NamedTuple):
    id: str
    type: str
    size: int


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path

    @classmethod
    def holding(cls, folder: Path) -> "Repository":
        top = ask_git(folder, "rev-parse", "--show-toplevel")
        return cls(Path(top), Path(ask_git(folder, "rev-parse", "--absolute-git-dir")))

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """None without a repository. One that git refuses to read still raises GitError."""
        try:
            return cls.holding(folder)
        except NoRepository:
            return None

    def run(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        """No hook runs, so nothing that a digest does can trigger another."""
        variables = {"GIT_INDEX_FILE": str(index)} if index else None
        command = ("-c", f"core.hooksPath={os.devnull}", *arguments)
        return run_git(self.top, *command, stdin=stdin, variables=variables)

    def ask(self, *arguments: str) -> str:
        return ask_git(self.top, *arguments)

    def look_up(self, names: Iterable[str]) -> dict[str, GitObject]:
        """The objects for names such as `HEAD:README.md`, leaving out those that have none."""
        asked = [name for name in names if "\n" not in name]
        lines = self.run("cat-file", "--batch-check", stdin=as_lines(asked)) if asked else b""
        answers = zip(asked, map(bytes.split, lines.split(b"\n")), strict=False)
        return {
            name: GitObject(words[0].decode(), words[1].decode(), int(words[2]))
            for name, words in answers
            if len(words) == 3 and words[2].isdigit()
        }

    def read(self, objects: Iterable[GitObject]) -> Iterator[tuple[str, bytes]]:
        """Each one's id and content, fetched a few megabytes at a time."""
        waiting = list(dict.fromkeys(objects))[::-1]
        while waiting:
            group, size = [], 0
            while waiting and size < _BYTES_AT_ONCE:
                group.append(waiting.pop())
                size += group[-1].size
            output = self.run("cat-file", "--batch", stdin=as_lines(each.id for each in group))
            end = -1
            for each in group:
                start = output.index(b"\n", end + 1) + 1
                end = start + each.size
                yield each.id, output[start:end]

    def worktrees(self) -> list[Path]:
        lines = self.ask("worktree", "list", "--porcelain").split("\n")
        return [Path(line[9:]) for line in lines if line.startswith("worktree ")]

    def own_path(self, name: str) -> Path:
        """Where git keeps `name`, given worktrees and `core.hooksPath`."""
        return self.top / self.ask("rev-parse", "--git-path", name)

    def name_of(self, path: Path) -> str | None:
        """The path as git knows it; None if it leads out of the repository."""
        real = path.resolve()
        return real.relative_to(self.top).as_posix() if real.is_relative_to(self.top) else None

    def tracks(self, path: Path) -> bool:
        name = self.name_of(path)
        return bool(name and self.ask("ls-files", "--", f":(literal){name}"))

    def ignores(self, name: str) -> bool:
        return bool(self.ask("check-ignore", "--", f"./{name}"))

    def head(self) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD^{commit}") or None

    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "HEAD") or None

    def operation(self) -> str | None:
        """The rebase, merge or the like that is under way."""
        return next((name for m, name in _OPERATIONS.items() if (self.git_dir / m).exists()), None)

    def obstacle(self) -> str | None:
        """Why the index and HEAD are best left alone just now."""
        if operation := self.operation():
            return f"a {operation} is under way"
        return None if self.branch() else "HEAD is detached"

    def changes_in(self, commit: str, folder: Path) -> dict[str, str]:
        """What the commit did to each file under `folder`, by its path from there."""
        options = ("--root", "-r", "-z", "--no-commit-id", "--name-status", "--relative")
        fields = ask_git(folder, "diff-tree", *options, commit).split("\0")
        return {
            path: _CHANGES.get(status, "modified")
            for status, path in zip(fields[0::2], fields[1::2], strict=False)
        }


def as_lines(names: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{name}\n" for name in names))


def head_of(folder: Path) -> str | None:
    """The commit that is checked out in `folder`, if git can name one."""
    with suppress(GitError):
        return ask_git(folder, "rev-parse", "--quiet", "--verify", "HEAD^{commit}") or None
    return None
