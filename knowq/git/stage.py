"""Stage files, and fold them into the last commit where that is safe.

Both use plumbing: it leaves the user's other staged work alone, and moves HEAD only if HEAD is
still where it was.
"""

import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.git.repository import GitError, Repository, run_git

_INDEX_WAIT_SECONDS = 2.0


class Staging(NamedTuple):
    blobs: dict[str, str | None]
    """The object id for each of git's paths, or None if it is to leave git."""
    refused: dict[Path, str]
    removed: Sequence[Path] = ()


def create_repository(folder: Path, history: bytes) -> None:
    """From a stream for `git fast-import`, whose branch is `main`."""
    run_git(folder, "init", "--quiet", "--template=")
    repository = Repository(folder, folder / ".git")
    repository.run("symbolic-ref", "HEAD", "refs/heads/main")
    repository.run("fast-import", "--quiet", stdin=history)
    repository.run("reset", "--quiet", "--hard")


def tracked_though_ignored(repository: Repository, paths: Iterable[Path]) -> list[Path]:
    names = {name: path for path in paths if (name := repository.name_of(path))}
    options = ("-z", "--cached", "--ignored", "--exclude-standard", "--")
    with suppress(GitError):
        listed = repository.ask("ls-files", *options, *(f":(literal){name}" for name in names))
        return [path for name, path in names.items() if name in listed.split("\0")]
    return []


def stage(
    repository: Repository, contents: Mapping[Path, bytes], gone: Sequence[Path] = ()
) -> Staging:
    blobs: dict[str, str | None] = dict.fromkeys(filter(None, map(repository.name_of, gone)))
    refused = {}
    try:
        if obstacle := repository.obstacle():
            raise GitError(obstacle)
        for path, data in contents.items():
            if (name := repository.name_of(path)) is None:
                refused[path] = "it is a link out of the repository"
            elif repository.ignores(name):
                refused[path] = "git ignores it"
            else:
                blob = repository.run("hash-object", "-w", "--stdin", f"--path={name}", stdin=data)
                blobs[name] = blob.decode().strip()
        if blobs:
            _update_index_patiently(repository, blobs)
            with suppress(GitError):  # Until then, git's plumbing takes the files for modified.
                repository.run("update-index", "-q", "--unmerged", "--refresh")
    except GitError as error:
        return Staging({}, dict.fromkeys(contents, error.cause) | refused)
    return Staging(blobs, refused, gone)


def withdraw(repository: Repository, deleted: Iterable[Path]) -> None:
    """Stage the removal of those with a staged version, which the next commit would publish."""
    names = list(filter(None, map(repository.name_of, deleted)))
    found = repository.look_up(f"{at}:{name}" for name in names for at in ("", "HEAD"))
    if staged := [n for n in names if found.get(f":{n}") not in (None, found.get(f"HEAD:{n}"))]:
        _update_index_patiently(repository, dict.fromkeys(staged))


def prepare_amend(repository: Repository, commit: str, blobs: Mapping[str, str | None]) -> str:
    """A commit like `commit`, but with `blobs` in it. Raises GitError if amending is unsafe."""
    _require_amendable(repository, commit)
    _, _, rest = repository.run("cat-file", "commit", commit).partition(b"\n")
    if b"\ngpgsig" in rest.partition(b"\n\n")[0]:
        raise GitError("the commit is signed")
    with tempfile.TemporaryDirectory() as folder:
        index = Path(folder, "index")
        repository.run("read-tree", commit, index=index)
        _update_index(repository, blobs, index)
        tree = repository.run("write-tree", index=index)
    amended = b"tree " + tree + rest
    return repository.run("hash-object", "-w", "-tcommit", "--stdin", stdin=amended).decode()[:-1]


def amend(repository: Repository, commit: str, amended: str) -> None:
    _require_amendable(repository, commit)
    repository.run("update-ref", "-m", "knowq digest (amend)", "HEAD", amended, commit)


def _require_amendable(repository: Repository, commit: str) -> None:
    if obstacle := repository.obstacle():
        raise GitError(obstacle)
    if repository.head() != commit:
        raise GitError("HEAD has moved since the digest was asked for")
    holders = repository.ask("for-each-ref", "--contains", commit, "--format=%(refname)")
    for ref in sorted(set(holders.split("\n")) - {repository.branch(), "refs/stash", ""}):
        where = "already pushed to" if ref.startswith("refs/remotes/") else "also on"
        raise GitError(f"the commit is {where} {ref.split('/', 2)[-1]}")


def _update_index_patiently(repository: Repository, blobs: Mapping[str, str | None]) -> None:
    deadline = time.monotonic() + _INDEX_WAIT_SECONDS
    while True:
        try:
            return _update_index(repository, blobs)
        except GitError as error:
            if "index.lock': File exists" not in error.cause:
                raise
            if time.monotonic() > deadline:
                raise GitError("another git process holds index.lock") from None
        time.sleep(0.1)
        if obstacle := repository.obstacle():  # The lock's holder may have begun one.
            raise GitError(obstacle)


def _update_index(
    repository: Repository, blobs: Mapping[str, str | None], index: Path | None = None
) -> None:
    rows = [("--cacheinfo", f"100644,{blob},{name}") for name, blob in blobs.items() if blob]
    gone = [name for name, blob in blobs.items() if not blob]
    arguments = (word for row in rows for word in row)
    repository.run("update-index", "--add", *arguments, "--force-remove", "--", *gone, index=index)
