"""What a commit, a branch or the working tree did to the files under the project's root."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from knowq.git.repository import NO_FETCH, GitError, as_lines, fetch_missing, run_git

_RAW = ("--raw", "-z", "--no-abbrev", "--relative", "--no-ext-diff", "-M", "-l2000")
_SUBMODULE = "160000"
_HEAD = "--format=%H %at %aN"


class Change(NamedTuple):
    status: str
    """Git's letter: Added, Modified, Deleted or Renamed."""
    path: str
    old: str = ""
    """The path before a rename."""
    blob: str = ""
    """Its content afterwards or, if it was deleted, before."""


class Commit(NamedTuple):
    id: str
    time: int
    """When its author made it, which a rebase keeps."""
    author: str
    changes: list[Change]
    is_complete: bool = True
    """False if a partial clone lacked the contents that would show its other renames."""


def of_commits(root: Path, ids: list[str], promisor: str | None) -> list[Commit]:
    """A merge changes nothing itself, and the first commit of a shallow clone adds every file.

    A partial clone gets from its `promisor`, in two fetches at most, what tells the renames.
    """
    if promisor is None:
        return _read(root, ids)
    fetch_trees(root, ids, promisor)
    commits = _read(root, ids, "-M100%")  # Equal contents are known by their ids.
    compared = {each.id: blobs for each in commits if (blobs := _compared_blobs(each))}
    missing = fetch_missing(root, promisor, set().union(*compared.values()))
    ready = [commit for commit, blobs in compared.items() if missing.isdisjoint(blobs)]
    again = {each.id: each for each in _read(root, ready)} if ready else {}
    return [again.get(e.id) or e._replace(is_complete=e.id not in compared) for e in commits]


def fetch_trees(root: Path, ids: list[str], promisor: str) -> None:
    """Of these commits and their parents, in one fetch."""

    def listed(field: str, commits: list[str]) -> list[str]:
        options = ("--no-walk", "--stdin", f"--format={field}")
        return run_git(root, "log", *options, stdin=as_lines(commits)).decode().split()

    if fetch_missing(root, promisor, listed("%T", [*ids, *listed("%P", ids)])):
        raise GitError("this partial clone lacks the folders of older commits")


def _compared_blobs(commit: Commit) -> set[str]:
    """A file may have been renamed with changes only if one was added and another deleted."""
    ends = [each for each in commit.changes if each.status in "AD" and each.blob]
    return {each.blob for each in ends} if len({each.status for each in ends}) == 2 else set()


def _read(root: Path, ids: list[str], *more: str) -> list[Commit]:
    options = ("--stdin", "--root", "--always", "-r", _HEAD, *_RAW, *more)
    fields = _fields(run_git(root, "diff-tree", *options, stdin=as_lines(ids), variables=NO_FETCH))
    commits: list[Commit] = []
    for field in fields:
        if field.startswith(":"):
            commits[-1].changes.append(_change(field, fields))
        elif field:
            commit_id, time, author = field.split(" ", 2)
            commits.append(Commit(commit_id, int(time or 0), author, []))
    return commits


def since(root: Path, commit: str) -> list[Change]:
    """From that commit to the working tree, without the files that git does not track."""
    fields = _fields(run_git(root, "diff", *_RAW, "--ignore-submodules=dirty", commit, "--"))
    return [_change(field, fields) for field in fields if field]


def uncommitted(root: Path) -> set[str]:
    """The files that differ from HEAD, under either name, or that git does not track yet."""
    paths = {path for each in since(root, "HEAD") for path in (each.path, each.old) if path}
    return paths | set(listed(root, "--others", "--exclude-standard"))


def staged(root: Path) -> list[Change]:
    fields = _fields(run_git(root, "diff", "--cached", *_RAW))
    return [_change(field, fields) for field in fields if field]


def listed(root: Path, *options: str) -> list[str]:
    return list(filter(None, _fields(run_git(root, "ls-files", "-z", *options))))


def folder_renames(changes: Iterable[Change]) -> Iterator[Change]:
    """Where most of each folder's renamed files went, as changes with the status `F`."""
    votes: dict[str, dict[str, int]] = {}
    deleted: Counter[str] = Counter()
    for change in changes:
        deleted.update(with_folders(change.path) if change.status == "D" else ())
        old, new = change.old.rpartition("/"), change.path.rpartition("/")
        while old[0] and new[0] and old[0] != new[0] and old[2] == new[2]:
            targets = votes.setdefault(old[0], {})
            targets[new[0]] = targets.get(new[0], 0) + 1
            old, new = old[0].rpartition("/"), new[0].rpartition("/")
    for folder, targets in votes.items():
        if max(targets.values()) >= deleted[folder]:
            yield Change("F", max(targets, key=targets.__getitem__), folder)


def with_folders(path: str) -> Iterator[str]:
    """The path, and each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _fields(output: bytes) -> Iterator[str]:
    """Records hold text, so a name that is not UTF-8 cannot be one that they name."""
    return (each.removeprefix("\n") for each in output.decode(errors="replace").split("\0"))


def _change(head: str, fields: Iterator[str]) -> Change:
    old_mode, mode, old_blob, blob, status = head[1:].split(" ")
    blob = "" if _SUBMODULE in (old_mode, mode) else old_blob if status == "D" else blob
    old = next(fields) if status[0] == "R" else ""
    return Change(status[0] if status[0] in "ADR" else "M", next(fields), old, blob)
