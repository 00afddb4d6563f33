"""Keep fetched text, and whatever came from a folder outside the repository, out of git.

Plans and `candidates.json` are for the team. But the later phases need every source in that one
file, so once a project has a source from outside, all of its results stay on this machine.
"""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from knowq.git.repository import GitError, Repository
from knowq.project.root import Project
from knowq.project.settings import load_options
from knowq.research.layout import Confine, KnowledgeBase, ResearchProject, research_projects
from knowq.research.urls import path_of
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically
from knowq.text.decoding import counted

_FIRST_LINE = "# Written by knowq. To share these, see [curate] in knowq.toml.\n"
_LAST_LINE = "# The end of knowq's rules.\n"
_OWN_RULES = re.compile(rf"(?s){re.escape(_FIRST_LINE)}.*?{re.escape(_LAST_LINE)}")
_ORIGIN = '"(url|provider)": "(file://|folder:)(/[^"]*)"'  # For Python and for git.


@dataclass(frozen=True)
class _Rules:
    """What git ignores in one folder, as patterns from there."""

    own: str
    """Where knowq's lock and its list of outside folders are."""
    text: tuple[str, ...]
    outside: tuple[str, ...]


_BASE = _Rules("", text=("fetch-cache/*",), outside=("fetch-cache/*",))
_PROJECT = _Rules(
    ".metadata/",
    text=(".metadata/.candidates.details.*", "*.htm*"),
    outside=(".metadata/candidates*", ".metadata/.candidates.*", "*.htm*"),
)


def keep_private(
    project: Project,
    base: KnowledgeBase | None,
    research: ResearchProject,
    origins: Iterable[Path] = (),
) -> list[str]:
    """Call it before writing what came from `origins`. Returns what the user should be told.

    It covers the whole knowledge base, whose other projects an earlier release may have written.
    """
    origins = list(origins)
    try:
        policy = _Policy(project, Repository.around(research.path), research.confine)
        untracked = policy.apply(research.path, _PROJECT, origins)
        if base:
            untracked += policy.apply(base.binding.parent, _BASE, origins)
            for other in {*research_projects(base.root)} - {research.path}:
                with suppress(OSError):  # It may be another user's.
                    untracked += policy.apply(other, _PROJECT, [])
    except GitError as error:
        raise KnowqError(
            f"Fetched text cannot be kept out of git, so none was written: {error.cause}.",
            "Correct that, and run the command again.",
        ) from None
    notice = (
        f"Staged the removal from git of {counted(untracked, 'file')} with fetched text or private "
        "sources; they stay on your disk. To share them, see [curate] in knowq.toml."
    )
    return [notice] if untracked else []


class _Policy:
    def __init__(self, project: Project, repository: Repository | None, confine: Confine) -> None:
        options = load_options(project).curate
        self._shares_text = options.share_text
        self._shared = [(project.root / each).resolve() for each in options.share_folders]
        self._top = repository.top if repository else project.root
        self._repository = repository
        self._confine = confine

    def apply(self, folder: Path, rules: _Rules, origins: Sequence[Path]) -> int:
        """Returns how many files git had to let go of."""
        # Listed before a job has written anything, so that no other job lifts the rules meanwhile.
        listing = self._confine(folder / f"{rules.own}.knowq-outside")
        listing.parent.mkdir(exist_ok=True)
        with locked(self._confine(listing.with_suffix(".lock"))):
            listed = set(listing.read_text("ascii", "replace").split() if listing.exists() else ())
            new = {each.as_uri() for each in origins if self._is_private(each)} - listed
            patterns = [".gitignore", f"{rules.own}.knowq-*", f"{rules.own}.*.tmp"]
            patterns += () if self._shares_text else rules.text
            if more := [each for each in rules.outside if each not in patterns]:
                known = any(map(self._is_private, filter(None, map(path_of, listed))))
                patterns += more if new or known or self._has_private(folder, rules) else ()
            _ignore(self._confine(folder / ".gitignore"), patterns)
            if new:
                write_atomically(listing, "\n".join([*sorted(listed | new), ""]).encode())
            return self._untrack(folder, patterns[1:])

    def _is_private(self, origin: Path) -> bool:
        if any(map(origin.is_relative_to, self._shared)):
            return False
        if not origin.is_relative_to(self._top):
            return True
        name = origin.relative_to(self._top).as_posix()
        return bool(self._repository and origin != self._top and self._repository.ignores(name))

    def _has_private(self, folder: Path, rules: _Rules) -> bool:
        """What is committed does not count: a teammate's own clone lies outside ours too."""
        files = (each for pattern in rules.outside for each in folder.glob(pattern))
        stored = (self._confine(each).read_bytes() for each in files if each.is_file())
        found = {origin for data in stored for origin in _origins_in(data)}
        outside = {each for each in found if not each.is_relative_to(self._top)}
        if outside and (git := self._repository) and (name := git.name_of(folder)) and git.head():
            committed = git.ask("grep", "-hoE", _ORIGIN, "HEAD", "--", f":(literal){name}")
            outside -= _origins_in(os.fsencode(committed))
        return any(map(self._is_private, outside))

    def _untrack(self, folder: Path, patterns: Sequence[str]) -> int:
        """No rule keeps git from a file that it tracks already."""
        if not (git := self._repository) or not (name := git.name_of(folder)):
            return 0
        tracked = filter(None, git.ask("ls-files", "-z", "--", f":(literal){name}").split("\0"))
        inner = {each: Path(each).relative_to(name).as_posix() for each in tracked}
        names = [
            each
            for each, path in inner.items()
            if any(fnmatchcase(path, p) and path.count("/") == p.count("/") for p in patterns)
        ]
        if names:
            listed = os.fsencode("\0".join([*names, ""]))
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=listed)
        return len(names)


def _origins_in(data: bytes) -> set[Path]:
    found = re.findall(_ORIGIN, os.fsdecode(data))
    return {path_of(kind + place) or Path(place) for _, kind, place in found}


def _ignore(path: Path, patterns: Sequence[str]) -> None:
    """The user's own lines stay, before ours."""
    before = os.fsdecode(path.read_bytes()) if path.exists() else ""
    theirs = _OWN_RULES.sub("", before).rstrip("\n")
    ours = "".join(f"/{pattern}\n" for pattern in patterns)
    if (after := f"{theirs}\n{_FIRST_LINE}{ours}{_LAST_LINE}".lstrip("\n")) != before:
        write_atomically(path, os.fsencode(after))
