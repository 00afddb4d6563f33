"""The files in which the working tree differs from a base."""

from typing import NamedTuple

from knowq.git import changes
from knowq.git.history import Log
from knowq.git.repository import ask_git, commit_named
from knowq.system.errors import KnowqError

_USUAL_BASES = ("origin/HEAD", "main", "master", "HEAD")
DEEPEN = "Fetch the whole history: `git fetch --unshallow`, or `fetch-depth: 0` on GitHub."


class NoSuchBase(KnowqError):
    def __init__(self, base: str) -> None:
        super().__init__(
            f"There is no branch, tag or commit {base!r}.", "Fetch it, or name another with --base."
        )
        self.base = base


class Branch(NamedTuple):
    base: str | None = None
    """None if there was nothing to compare with."""
    fork: str | None = None
    """The commit that it was compared with."""
    changed: frozenset[str] = frozenset()
    """With both names of a renamed file."""
    warnings: tuple[str, ...] = ()


def branch_from(log: Log, base: str | None) -> Branch:
    """From where it left the base, so that the base's own later commits do not count."""
    if not log.head:
        cause = log.problem or "the project has no git repository, or no commit yet"
        if base or log.problem:
            raise KnowqError(f"There is nothing to compare with: {cause}.", "Run it in a checkout.")
        return Branch(warnings=(f"No files were compared: {cause}.",))
    # A checkout in CI has the remote's branches, but no local ones.
    names = (base, f"origin/{base}") if base else _USUAL_BASES
    found = ((name, commit_named(log.root, name)) for name in names)
    name, commit = next(((name, commit) for name, commit in found if commit), (None, None))
    if commit is None and log.is_shallow:
        return Branch(warnings=(f"No files were compared: this shallow clone lacks {base}.",))
    if commit is None:
        raise NoSuchBase(base or names[0])
    fork = ask_git(log.root, "merge-base", commit, log.head)
    differences = changes.since(log.root, fork or commit)
    new = changes.listed(log.root, "--others", "--exclude-standard")
    if log.is_shallow:
        log.assume(differences)
    paths = {path for each in differences for path in (each.path, each.old) if path}
    apart = f"No commit here is shared with {name}, so its own changes are counted too."
    return Branch(name, fork or commit, frozenset([*paths, *new]), () if fork else (apart,))
