"""What git knows of a vault's files. Without git, or without a commit, it knows nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from knowq.git.repository import GitError, Repository, ask_git
from knowq.vaults.folder.ledger import Copy
from knowq.vaults.folder.place import Folder
from knowq.vaults.folder.reading import parse_file, read_marks

_FEW_PATHS = 50


def deleted_since(folder: Folder, moment: str) -> set[str]:
    """The files that a commit on this branch has removed, from the project's root."""
    options = ("--diff-filter=D", "--no-renames", "--name-only", "--relative", "-z", "--format=")
    with suppress(GitError):
        log = ask_git(folder.root, "log", f"--since={moment}", *options, "--", _only(folder.name))
        return {name.lstrip("\n") for name in log.split("\0")}
    return set()


def committed(folder: Folder, commit: str, copies: Sequence[Copy]) -> Iterator[Copy]:
    """The copies whose change is in this commit, at the path that each names."""
    paths = [copy.path for copy in copies] if len(copies) <= _FEW_PATHS else [folder.name]
    listing = ask_git(folder.root, "ls-tree", "-r", "-z", commit, "--", *map(_only, paths))
    entries = (line.partition("\t") for line in listing.split("\0") if line)
    blobs = {path: details.split()[2] for details, _, path in entries}
    by_blob: dict[str, list[Copy]] = {}
    for copy in copies:
        if copy.path in blobs:
            by_blob.setdefault(blobs[copy.path], []).append(copy)
    if not by_blob:
        return
    repository = Repository.holding(folder.root)
    for blob, data in repository.read(repository.look_up(by_blob).values()):
        for copy in by_blob[blob]:
            [mark] = read_marks(copy.mark)
            if copy.mark.encode() in data or any(
                each[:2] == mark[:2] for each in parse_file(copy.path, data).marks
            ):
                yield copy


def _only(path: str) -> str:
    return f":(literal){path}"
