"""Run git for a project, and ask it where the repository stands."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.git.checkout import Checkout, ReadOnlyPath
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact

_TIMEOUT_SECONDS = 30
NO_FETCH = {"GIT_NO_LAZY_FETCH": "1"}
"""With these variables, git reads only what a partial clone has already."""

_IGNORED_VARIABLES = (
    # A hook inherits these from git, and they would point every command at that hook's state.
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    # These change what a path matches, or what is printed.
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
)
# Whatever the user has set, git answers in one form. Their other settings must stay: they say
# who commits, which folders are safe, what is ignored and how files are filtered.
_SETTINGS = f"""
    color.ui=never color.diff=never color.status=never color.branch=never color.grep=never
    column.ui=never core.abbrev=40 core.quotePath=false i18n.logOutputEncoding=UTF-8
    format.pretty=medium log.abbrevCommit=false log.date=default log.decorate=false
    log.follow=false log.mailmap=true log.showRoot=true log.showSignature=false
    diff.algorithm=myers diff.autoRefreshIndex=true diff.context=3 diff.ignoreSubmodules=dirty
    diff.interHunkContext=0 diff.mnemonicPrefix=false diff.noprefix=false diff.srcPrefix=a/
    diff.dstPrefix=b/ diff.orderFile={os.devnull} diff.relative=false diff.renameLimit=2000
    diff.renames=true diff.submodule=short diff.suppressBlankEmpty=false
    status.branch=false status.relativePaths=true status.renames=true status.showStash=false
    status.showUntrackedFiles=normal submodule.recurse=false
"""
_GIT = ("git", *(word for setting in _SETTINGS.split() for word in ("-c", setting)))
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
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
    environment = {k: value for k, value in os.environ.items() if k not in _IGNORED_VARIABLES}
    environment |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **(variables or {})}
    if isinstance(folder, ReadOnlyPath):
        environment |= NO_FETCH
        arguments = ("-c", "diff.autoRefreshIndex=false", "-c", "core.fsmonitor=false", *arguments)
    if not _may_fetch(environment):
        environment["GIT_ALLOW_PROTOCOL"] = ""  # Before 2.45, git may not know the other variable.
    try:
        done = subprocess.run(
            [*_GIT, *arguments],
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
        lines = done.stderr.decode(errors="replace").strip().split("\n")
        said = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[0])
        if said.startswith("fatal: not a git repository"):
            raise NoRepository("the project is not in a git repository")
        raise GitError(f"git said: {redact(said.removeprefix('fatal: '))}")
    return done.stdout


def ask_git(folder: Path, *arguments: str) -> str:
    """A one-line answer, empty if git has none."""
    return os.fsdecode(run_git(folder, *arguments, may_find_nothing=True)).removesuffix("\n")


def user_name(root: Path) -> str:
    with suppress(GitError):
        return ask_git(root, "config", "user.name")
    return ""


def remove_settings(checkout: Checkout, section: str) -> None:
    with suppress(GitError):  # There was none.
        Repository(*checkout).run("config", "--local", "--remove-section", section)


def promisor_of(folder: Path) -> str | None:
    """The remote that has what a partial clone lacks. None in any other repository."""
    keys = r"^(remote\..*\.promisor|extensions\.partialclone)$"
    for entry in filter(None, ask_git(folder, "config", "-z", "--get-regexp", keys).split("\0")):
        key, _, value = entry.partition("\n")
        if value != "false":
            return key[len("remote.") : -len(".promisor")] if key.startswith("remote.") else value
    return None


def fetch_missing(folder: Path, remote: str, ids: Iterable[str]) -> set[str]:
    """Get a partial clone these blobs or trees at once, where git would fetch one at a time.

    Returns those that it still lacks, since it may not fetch or the remote did not answer.
    """
    missing = _missing(folder, set(ids))
    if not (missing and _may_fetch(os.environ)):
        return missing
    # The command that git itself uses, without the upkeep that follows a fetch.
    settings = ("-c", "fetch.negotiationAlgorithm=noop", "-c", "maintenance.auto=false")
    options = ("--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin")
    with suppress(GitError):
        command = (*settings, "fetch", *options, "--recurse-submodules=no", "--", remote)
        run_git(folder, *command, stdin=as_lines(missing), variables={"GIT_TERMINAL_PROMPT": "0"})
    return _missing(folder, missing)


def _missing(folder: Path, ids: set[str]) -> set[str]:
    options = ("--objects", "--filter=tree:0", "--missing=allow-any", "--ignore-missing", "--stdin")
    present = run_git(folder, "rev-list", *options, stdin=as_lines(ids)) if ids else b""
    return ids - set(present.decode(errors="replace").split())


def _may_fetch(environment: Mapping[str, str]) -> bool:
    return not NO_FETCH.items() <= environment.items()


class GitObject(NamedTuple):
    id: str
    type: str
    size: int


class Repository(NamedTuple):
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
        ids = [name for name in asked if _OBJECT_ID.fullmatch(name)]
        if ids and (remote := promisor_of(self.top)):
            missing = fetch_missing(self.top, remote, ids)
            asked = [name for name in asked if name not in missing]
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

    def files_matching(self, pattern: str) -> list[str]:
        """Those that git has, or would take."""
        names = self.ask("ls-files", "-zco", "--exclude-standard", "--", pattern)
        return list(filter(None, names.split("\0")))

    def ignores(self, name: str) -> bool:
        return bool(self.ask("check-ignore", "--", f"./{name}"))

    def head(self) -> str | None:
        return commit_named(self.top, "HEAD")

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


def commit_named(folder: Path, name: str) -> str | None:
    if name.startswith("-") or "\0" in name:
        return None
    return ask_git(folder, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}") or None


def head_of(folder: Path) -> str | None:
    """None also if git cannot be asked."""
    with suppress(GitError):
        return commit_named(folder, "HEAD")
    return None
