"""The graph of commits, and their messages."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.git.changes import fetch_trees
from knowq.git.repository import NO_FETCH, GitError, as_lines, ask_git, promisor_of, run_git

MOST_COMMITS = 500_000


class Node(NamedTuple):
    id: str
    parents: list[str]
    subject: str


class Message(NamedTuple):
    id: str
    date: str
    """Its author's, in their own time zone."""
    author: str
    text: str


def graph(root: Path, head: str, known: Iterable[str]) -> Iterator[Node]:
    """What `head` holds and no `known` commit does. Parents come first, and else the older."""
    options = ("--date-order", "--reverse", f"--max-count={MOST_COMMITS}")
    for ids, subject in _log(root, [head, *(f"^{each}" for each in known)], "%H %P%n%s", *options):
        commit, *parents = ids.split()
        yield Node(commit, parents, subject)


def messages(root: Path, ids: list[str], *, of_folder: bool = False) -> list[Message]:
    """In the order given. With `of_folder`, only those that changed something below `root`."""
    if of_folder and ids and (remote := promisor_of(root)):
        fetch_trees(root, ids, remote)
    options = ("--no-walk=unsorted", *(("--first-parent", "--", ".") if of_folder else ()))
    found = _log(root, ids, "%H %aI %aN%n%B", *options) if ids else ()
    return [Message._make([*head.split(" ", 2), text]) for head, text in found]


def on_path(root: Path, path: str) -> list[str]:
    """The commits that changed a file, under any of its names, or a folder. The latest first."""
    if remote := promisor_of(root):
        fetch_trees(root, ask_git(root, "rev-list", "HEAD", "--").split(), remote)
    follows = ["--follow"] * (not (root / path).is_dir())
    return ask_git(root, "log", "--format=%H", *follows, "--", f":(literal){path}").split()


def has_file(root: Path, path: str) -> bool:
    return bool(ask_git(root, "ls-tree", "HEAD", "--", f":(literal){path}"))


def files_of(root: Path, commit: str) -> list[str]:
    """Those below `root` that it changed. A merge has what it brought."""
    options = ("-1", "-z", "--format=", "--name-only", "--no-renames", "--relative", "-m")
    with suppress(GitError):
        return [*filter(None, ask_git(root, "log", *options, "--first-parent", commit).split("\0"))]
    return []


def _log(root: Path, revisions: list[str], fields: str, *options: str) -> Iterator[tuple[str, str]]:
    """Each commit's first line, and the rest."""
    command = ("log", "-z", f"--format={fields}", "--ignore-missing", "--stdin", *options)
    output = run_git(root, *command, stdin=as_lines(revisions), variables=NO_FETCH)
    for record in output.split(b"\0")[:-1]:
        first, _, rest = _decoded(record).partition("\n")
        yield first, rest


def _decoded(data: bytes) -> str:
    """Git converts a message that names its encoding. One that does not is likely Western."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
