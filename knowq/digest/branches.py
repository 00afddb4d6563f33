"""Find the notes that git has brought back, though another branch or worktree digested them."""

import os
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from knowq.git.repository import Repository, as_lines
from knowq.increments.buffer import LIMIT, parse
from knowq.increments.folder import IncrementFolder, marks_in
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import decode

_NEWEST = 100  # Of the branches, and of the stashes.


class Elsewhere(NamedTuple):
    """Where an increment has each entry, by the entry's id."""

    committed: dict[str, str]
    uncommitted: dict[str, str]
    """These may yet be thrown away, so the buffer must keep its copy."""


def digested_elsewhere(
    repository: Repository, increments: IncrementFolder, ids: Set[str]
) -> Elsewhere:
    found = Elsewhere({}, {})
    folder = repository.name_of(increments.project.context_dir)
    if not ids or not folder:
        return found
    branches, stashes = _branches(repository), _stashes(repository)
    worktrees = [top for top in repository.worktrees() if top != repository.top]
    if not (branches or stashes or worktrees):
        return found
    # A note that was typed again is new here; only a committed buffer comes back by itself.
    wanted = _committed_among(ids, repository, increments.project)
    found.committed.update(_in_commits(repository, branches, folder, wanted))
    found.uncommitted.update(_in_commits(repository, stashes, folder, wanted))
    for top in worktrees:
        with suppress(KnowqError, OSError):  # Gone, or hidden from this worker: write it again.
            theirs = replace(increments, project=Project((top / folder).parent))
            there = wanted & theirs.entry_ids() if wanted else set()
            found.uncommitted.update(dict.fromkeys(there, f"the worktree {top}"))
            wanted -= there
    return found


def _branches(repository: Repository) -> dict[str, str]:
    newest = ("--sort=-committerdate", f"--count={_NEWEST}", "--format=%(refname)")
    refs = repository.ask("for-each-ref", *newest, "refs/heads", "refs/remotes").split("\n")
    return {ref: ref.split("/", 2)[-1] for ref in sorted(set(refs) - {repository.branch(), ""})}


def _stashes(repository: Repository) -> dict[str, str]:
    listed = ("rev-list", "--walk-reflogs", "--ignore-missing", f"-{_NEWEST}", "refs/stash", "--")
    return {
        f"{commit}{part}": f"stash@{{{number}}}"
        for number, commit in enumerate(repository.ask(*listed).split())
        for part in ("", "^3")  # The third parent has the untracked files.
    }


def _committed_among(ids: Set[str], repository: Repository, project: Project) -> set[str]:
    blobs = repository.look_up([f"HEAD:{repository.name_of(project.buffer_file)}"]).values()
    for _, data in repository.read(blob for blob in blobs if blob.size <= LIMIT):
        with suppress(KnowqError):
            entries = parse(decode(data, project.buffer_file).text).entries
            return {entry.id for entry in entries if entry.id in ids}
    return set()


def _in_commits(
    repository: Repository, places: Mapping[str, str], folder: str, wanted: set[str]
) -> Iterator[tuple[str, str]]:
    """The place that has each entry, which then leaves `wanted`."""
    if not wanted or not places:
        return
    blobs = _unseen_files(repository, places, folder)
    for blob, data in repository.read(repository.look_up(blobs).values()):
        with suppress(KnowqError):
            for entry in wanted.intersection(marks_in(data, Path(folder))):
                wanted.remove(entry)
                yield entry, blobs[blob]
        if not wanted:
            return


def _unseen_files(repository: Repository, places: Mapping[str, str], folder: str) -> dict[str, str]:
    """Branches share most increments. Git lists each once, and none that HEAD has."""
    trees = repository.look_up(f"{commit}:{folder}" for commit in ("HEAD", *places))
    seen = [f"^{own.id}"] if (own := trees.pop(f"HEAD:{folder}", None)) else []
    by_tree = {tree.id: places[name.partition(":")[0]] for name, tree in reversed(trees.items())}
    command = ("rev-list", "--objects", "--missing=allow-any", "--stdin")
    listed = repository.run(*command, stdin=as_lines([*seen, *reversed(by_tree)]))
    files, place = {}, ""
    for line in os.fsdecode(listed).split("\n"):
        object_id, _, path = line.partition(" ")
        place = by_tree.get(object_id, place)
        if path.endswith(".md") and path != "buffer.md":
            files[object_id] = place
    return files
