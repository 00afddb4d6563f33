"""What git's commits and stashes hold at some paths, and where a folder has gone."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from knowq.git import changes
from knowq.git.checkout import Checkout
from knowq.git.repository import GitError, Repository, as_lines, ask_git

_LASTING = ("--branches", "--tags", "--remotes")
_LARGEST = 200_000_000
_MOST_MOVES = 10

Files = Iterator[tuple[Path, bytes]]
"""Each version of a file, with the place that it would have in this checkout."""


def in_commit(repository: Repository, commit: str | None, paths: Iterable[Path]) -> Files:
    """By listing their folders: for each `COMMIT:path`, git would unpack the whole folder anew."""
    names = {path.relative_to(repository.top).as_posix(): path for path in paths}
    folders = {f"{PurePosixPath(name).parent}/" for name in names}
    listed = repository.ask("ls-tree", "-z", commit, "--", *folders) if commit and names else ""
    entries = (entry.partition("\t") for entry in listed.split("\0"))
    return _read(repository, [(at.split()[2], names[n]) for at, _, n in entries if n in names])


def in_history(repository: Repository, places: Sequence[Path]) -> Files:
    """In any commit that a branch or a tag leads to."""
    return _reachable(repository, _LASTING, places)


def in_stashes(repository: Repository, places: Sequence[Path]) -> Files:
    stashes = repository.ask("rev-list", "--walk-reflogs", "--ignore-missing", "refs/stash", "--")
    if stashes:
        yield from _reachable(repository, [*stashes.split(), "--not", *_LASTING], places)


def was_tracked_since(checkout: Checkout, path: Path, position: int) -> bool:
    """Whether git has the file, or a commit had it that was checked out since that position."""
    moves = checkout.reflog.read_bytes()[position:] if checkout.position else b""
    commits = {word.decode() for line in moves.splitlines() for word in line.split()[:2]}
    name = path.relative_to(checkout.top).as_posix()
    return bool(Repository(*checkout).look_up(f"{at}:{name}" for at in ("", "HEAD", *commits)))


def deleted_since(root: Path, folder: str, moment: str) -> set[str]:
    """The files that a commit on this branch has removed, from `root`. Without git, none."""
    options = ("--diff-filter=D", "--no-renames", "--name-only", "--relative", "-z", "--format=")
    with suppress(GitError):
        log = ask_git(root, "log", f"--since={moment}", *options, "--", f":(literal){folder}")
        return {name.lstrip("\n") for name in log.split("\0")}
    return set()


def is_unmerged(root: Path, name: str) -> bool:
    with suppress(GitError):
        return bool(ask_git(root, "ls-files", "--unmerged", "--", f":(literal){name}"))
    return False


def later_names(checkout: Checkout, folder: str) -> Iterator[str]:
    """Each name that the folder has had since, by this branch's commits and by the index."""
    repository, top = Repository(*checkout), checkout.top
    for _ in range(_MOST_MOVES):
        if repository.look_up([f"HEAD:{folder}"]):
            found = changes.staged(top)
        else:
            options = ("-1", "--no-merges", "--ignore-missing", "HEAD", "--", f":(literal){folder}")
            last = changes.of_commits(top, repository.ask("rev-list", *options).split(), None)
            found = [change for commit in last for change in commit.changes]
        moves = (each.path for each in changes.folder_renames(found) if each.old == folder)
        if not (folder := next(moves, "")):
            return
        yield folder


def _reachable(repository: Repository, revisions: Sequence[str], places: Sequence[Path]) -> Files:
    paths = (f":(literal){place.relative_to(repository.top).as_posix()}" for place in places)
    options = ("--objects", "--full-history", "--missing=allow-any", "--stdin")
    listed = repository.run("rev-list", *options, *revisions, stdin=as_lines(["--", *paths]))
    objects = (line.partition(" ") for line in os.fsdecode(listed).split("\n"))
    return _read(repository, [(id, repository.top / name) for id, _, name in objects if name])


def _read(repository: Repository, versions: Sequence[tuple[str, Path]]) -> Files:
    paths = defaultdict(list)
    for object_id, path in versions:
        paths[object_id].append(path)
    found = repository.look_up(paths).values()
    blobs = (each for each in found if each.type == "blob" and each.size <= _LARGEST)
    for blob_id, data in repository.read(blobs):
        yield from ((path, data) for path in paths[blob_id])
