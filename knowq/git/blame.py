"""The commits that gave some lines their meaning."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from knowq.git.commits import on_path
from knowq.git.repository import (
    NO_FETCH,
    GitError,
    Repository,
    as_lines,
    fetch_missing,
    promisor_of,
    run_git,
)

IGNORED_REVISIONS = ".git-blame-ignore-revs"

_ROUNDS_FOR_LINES, _ROUNDS_FOR_A_FILE = 4, 3
_CONTEXT_LINES = 15  # Git knows moved code only if it is asked about enough of it.
_FEW_LINES = 40
_ALIKE = 0.6
_COMPARED_CHARACTERS = 400
_LARGEST_COMPARED = 2_000_000
_PREFETCHED_COMMITS = 200
_HASH = re.compile(r"^[\ufeff \t]*+([0-9a-f]{7,64})\b", re.MULTILINE)
_BLOBS = re.compile(r"^:(?:000000|100\d+) (?:000000|100\d+) (\w+) (\w+)", re.MULTILINE)
_FULL_HASH = 40
_FORM = re.compile(rb"\s++|\\(?=\r?\n)|,(?=\s*+[)\]}])|;(?=\s*+(?:\n|}|\Z))")
# The brackets that a formatter puts around an expression, to break it into lines.
_WRAPPING = re.compile(rb"\([ \t\r]*+$|^[ \t]*+\)", re.MULTILINE)
_NEIGHBOURS = 2


class Blame(NamedTuple):
    commits: list[str]
    """Those behind today's lines come first, by their share of them. Then those before them."""
    has_uncommitted: bool
    is_cut_off: bool
    """Whether some lines are older than a shallow clone."""


class _Origin(NamedTuple):
    commit: str
    line: int
    file: str
    """As `COMMIT:PATH`, like `before`."""
    before: str
    is_first: bool


def blame(root: Path, path: str, lines: range | None) -> Blame:
    """For some lines, also the commits behind their earlier versions.

    Each round has git look past the commits that the rounds before it found.
    """
    repository = Repository.holding(root)
    _prefetch(root, path)
    listed, files = _listed(repository), _Files(repository)
    is_shallow = repository.ask("rev-parse", "--is-shallow-repository") == "true"
    skipped = {each for each in listed if len(each) >= _FULL_HASH}
    found: dict[str, None] = {}
    later: dict[int, _Origin | None] | None = None  # For each line that is still followed.
    passed: dict[str, None] = {}
    has_uncommitted = is_cut_off = False
    for _ in range(_ROUNDS_FOR_LINES if lines else _ROUNDS_FOR_A_FILE):
        origins = _origins(root, ["--", path], lines, skipped)
        later = dict.fromkeys(origins) if later is None else later
        if lines and len(later) <= _FEW_LINES:
            origins |= _past_moves(repository.top, {n: origins[n] for n in later}, skipped)
        shares, followed = Counter[str](), {}
        for number, newer in later.items():
            origin = origins[number]
            if not origin.commit.strip("0"):
                has_uncommitted = True
            elif origin.is_first and is_shallow:
                is_cut_off = True
            elif origin.commit in skipped:
                continue
            elif origin.commit.startswith(listed) or files.is_reformatted(origin):
                followed[number], passed[origin.commit] = newer, None
            elif newer is None or files.are_alike(origin, newer):
                shares[origin.commit] += 1
                followed |= {number: origin} if lines and origin.before else {}
        found |= dict.fromkeys(commit for commit, _ in shares.most_common())
        skipped |= {origins[number].commit for number in followed}
        if not (later := followed):
            break
    return Blame(list(found or passed), has_uncommitted, is_cut_off)


class _Files:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._contents: dict[str, list[bytes]] = {}
        self._bare: dict[str, bytes] = {}

    def is_reformatted(self, origin: _Origin) -> bool:
        """Whether it had the same text and neighbours before, but for breaks, quotes and commas."""
        old, new = self._read(origin.before, origin.file)
        if origin.before not in self._bare:
            self._bare[origin.before] = _without_form(b"\n".join(old))
        before = [*filter(bytes.strip, new[max(origin.line - 9, 0) : origin.line - 1])][
            -_NEIGHBOURS:
        ]
        after = [*filter(bytes.strip, new[origin.line - 1 : origin.line + 9])][: _NEIGHBOURS + 1]
        text = b"\n".join([*before, *after, b""])
        forms = (_without_form(each).rstrip(b",") for each in (text, _WRAPPING.sub(b"", text)))
        return any(each and each in self._bare[origin.before] for each in forms)

    def are_alike(self, *origins: _Origin) -> bool:
        """Git pairs a line with almost any that its commit replaced."""
        texts = self._read(*(each.file for each in origins))
        one, other = (
            b"".join(text[each.line - 1 : each.line]).strip()[:_COMPARED_CHARACTERS]
            for each, text in zip(origins, texts, strict=True)
        )
        return bool(one) and SequenceMatcher(None, one, other, autojunk=False).ratio() >= _ALIKE

    def _read(self, *names: str) -> list[list[bytes]]:
        """The lines of each. One that is missing or too large has none."""
        new = [name for name in names if name and name not in self._contents]
        found = self._repository.look_up(new)
        small = {name: each for name, each in found.items() if each.size <= _LARGEST_COMPARED}
        contents = dict(self._repository.read(small.values()))
        self._contents |= {n: contents[small[n].id].split(b"\n") if n in small else [] for n in new}
        return [self._contents.get(name, []) for name in names]


def _without_form(text: bytes) -> bytes:
    return _FORM.sub(b"", text).replace(b"'", b'"')


def _past_moves(top: Path, origins: dict[int, _Origin], skipped: set[str]) -> dict[int, _Origin]:
    """Ask again in each one's commit, since later edits cut moved code too small to be known."""
    found: dict[int, _Origin] = {}
    for file in {each.file for each in origins.values() if each.commit.strip("0")}:
        own = {number: each.line for number, each in origins.items() if each.file == file}
        (commit, _, name), lines = (
            file.partition(":"),
            range(min(own.values()), max(own.values()) + 1),
        )
        with suppress(GitError):  # Git has put an odd name in quotes.
            alone = _origins(top, [f"{commit}^!", "--", name], lines, ())  # This is quick.
            if any(alone[line].commit != commit for line in own.values()):
                again = _origins(top, [commit, "--", name], lines, skipped)
                found |= {number: again[line] for number, line in own.items()}
    return found


def _origins(
    root: Path, file: list[str], lines: range | None, skipped: Iterable[str]
) -> dict[int, _Origin]:
    """By the line's number in that file."""
    span = [f"-L{max(lines[0] - _CONTEXT_LINES, 1)},{lines[-1] + _CONTEXT_LINES}"] if lines else []
    # The user's own list is read by `_listed`, since git stops if it is missing.
    ignoring = ("--no-ignore-revs-file", "--ignore-revs-file=/dev/stdin")
    options = ("--incremental", "-w", "-M", "-C", "--no-textconv", *ignoring, *span)
    command = ("-c", "blame.showRoot=false", "blame", *options, *file)
    rows = run_git(root, *command, stdin=as_lines(skipped)).split(b"\n")
    return {n: each for n, each in _parsed(iter(rows[:-1])) if lines is None or n in lines}


def _parsed(rows: Iterator[bytes]) -> Iterator[tuple[int, _Origin]]:
    firsts = set()
    for head in rows:
        commit, then, now, count = head.decode().split()
        before = ""
        for row in rows:
            name, _, value = row.decode(errors="surrogateescape").partition(" ")
            if name == "boundary":
                firsts.add(commit)
            elif name == "previous":
                before = value.replace(" ", ":", 1)
            elif name == "filename":
                break
        for step in range(int(count)):
            origin = _Origin(
                commit, int(then) + step, f"{commit}:{value}", before, commit in firsts
            )
            yield int(now) + step, origin


def _listed(repository: Repository) -> tuple[str, ...]:
    """The commits that the team, or this user, has told blame to ignore."""
    named = repository.ask("config", "--type=path", "--get-all", "blame.ignoreRevsFile")
    hashes = []
    for name in filter(None, [IGNORED_REVISIONS, *named.split("\n")]):
        with suppress(OSError):
            if (path := repository.top / name).is_file():
                hashes += _HASH.findall(path.read_text("utf-8", "replace").lower())
    return tuple(hashes)


def _prefetch(root: Path, path: str) -> None:
    """A partial clone would fetch what blame compares one file at a time."""
    if remote := promisor_of(root):
        commits = on_path(root, path)[:_PREFETCHED_COMMITS]
        options = ("--stdin", "-r", "--root", "--no-renames", "--no-commit-id")
        rows = run_git(root, "diff-tree", *options, stdin=as_lines(commits), variables=NO_FETCH)
        files = _BLOBS.findall(rows.decode(errors="replace"))
        fetch_missing(root, remote, {blob for both in files for blob in both if blob.strip("0")})
