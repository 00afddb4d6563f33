"""Keep digests on different branches from repeating or contradicting each other."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from knowq.increments.buffer import parse
from knowq.increments.increment import ENTRY_MARK
from knowq.project.git import GitError, Repository
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import append_durably
from knowq.text.decoding import decode

_NEWEST_BRANCHES = 100
_MERGE_RULES = tuple(
    f"**/.ai-context/{name} merge=union"
    for name in (".last-flush-time", "buffer.md", "increments/*.md")
)


def digested_elsewhere(repository: Repository, project: Project, ids: set[str]) -> dict[str, str]:
    """The branch whose increments have each entry, for those that a checkout brought back."""
    suspects = ids & _committed_entries(repository, project) if ids else set()
    if not suspects:
        return {}
    newest = ("--sort=-committerdate", f"--count={_NEWEST_BRANCHES}", "--format=%(refname)")
    refs = repository.ask("for-each-ref", *newest, "refs/heads", "refs/remotes").split("\n")
    others = sorted(set(refs) - {repository.branch(), ""})
    folder = repository.name_of(project.context_dir)
    if not others or not folder:
        return {}
    search = ("grep", "--no-color", "-z", "-F", "-e", "<!-- knowq:")
    scope = (f":(literal){folder}", f":(literal,exclude){folder}/buffer.md")
    found: dict[str, str] = {}
    for line in repository.ask(*search, *others, "--", *scope).split("\n"):
        if (mark := ENTRY_MARK.search(line)) and mark[1] in suspects:
            found.setdefault(mark[1], line.partition(":")[0].split("/", 2)[-1])
    return found


def ease_merges(repository: Repository, confine: Callable[[Path], Path]) -> None:
    """Every digest changes the same lines of two files. Have git keep both sides."""
    with suppress(OSError, KnowqError):  # A convenience: without it the digest is still right.
        path = confine(repository.own_path("info/attributes"))
        text = os.fsdecode(path.read_bytes()) if path.exists() else ""
        if missing := [rule for rule in _MERGE_RULES if rule not in text]:
            gap = "\n" if text and not text.endswith("\n") else ""
            path.parent.mkdir(exist_ok=True)
            append_durably(path, (gap + "\n".join(missing) + "\n").encode())


def _committed_entries(repository: Repository, project: Project) -> set[str]:
    name = repository.name_of(project.buffer_file)
    try:
        data = repository.run("cat-file", "blob", f"HEAD:{name}") if name else b""
    except GitError:  # The buffer is not tracked.
        return set()
    with suppress(KnowqError):
        return {entry.id for entry in parse(decode(data, project.buffer_file).text).entries}
    return set()
