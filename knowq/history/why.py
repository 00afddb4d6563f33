"""The commits that explain a file, or some of its lines."""

import re
from pathlib import Path

from knowq.git import commits
from knowq.git.blame import blame
from knowq.git.branch import DEEPEN
from knowq.git.repository import GitError
from knowq.history.search import History
from knowq.search.results import Found
from knowq.system.errors import KnowqError, UsageError
from knowq.text.decoding import counted

# Also as a compiler gives a line and a column, and as GitHub's addresses end.
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-,]L?(\d{1,9})|:\d{1,9})?:?", re.DOTALL)


def split_lines(given: str, here: Path) -> tuple[str, range | None]:
    """`a.py:10-20` is a path and its lines, unless a file has that very name."""
    found = _LINES.fullmatch(given)
    if (here / given).exists() or not (found or (here / given.split(":")[0]).is_file()):
        return given, None
    if found and 0 < (first := int(found[2])) <= (last := int(found[3] or found[2])):
        return found[1], range(first, last + 1)
    raise UsageError(f"{given} names no lines.", "Write PATH:LINE or PATH:FIRST-LAST, from 1.")


def commits_behind(
    history: History, root: Path, path: str, lines: range | None, limit: int
) -> tuple[list[Found], list[str]]:
    """The latest first, and what could not be told. A folder or a deleted file has its latest."""
    file, warnings = root / path, []
    if lines:
        _require_lines(file, path, lines)
    if not history.index.head:
        cause = history.index.problem or "history is off, or the project has no commit"
        return [], [f"No commits are shown: {cause}."]
    try:
        if not file.is_file():
            ids = commits.on_path(root, path)
        elif not commits.has_file(root, path):
            return [], [f"No commit has {path} yet."]
        else:
            ids, has_uncommitted, is_cut_off = blame(root, path, lines)
            warnings += ["Some of these lines are not committed yet."] * has_uncommitted
            warnings += [f"Some lines are older than this shallow clone. {DEEPEN}"] * is_cut_off
    except GitError as error:
        return [], [f"No commits are shown: {error.cause}."]
    if len(ids) > limit:
        warnings.append(f"This shows {limit} of {len(ids):,} commits. A higher limit shows more.")
    documents = history.index.from_git(history.index.latest_first(ids[:limit]))
    return [*map(history.found, documents)], warnings


def _require_lines(file: Path, path: str, lines: range) -> None:
    if not file.is_file():
        raise KnowqError(f"There is no file {path}.", "Name a file, or leave out the lines.")
    with file.open("rb") as rows:
        count = sum(1 for _ in rows)
    if lines[0] > count:
        raise KnowqError(f"{path} has only {counted(count, 'line')}.", "Name one that it has.")
