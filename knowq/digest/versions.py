"""The buffer as recent commits have it."""

from collections.abc import Iterator
from contextlib import suppress

from knowq.git.repository import GitError, Repository
from knowq.increments.buffer import parse
from knowq.increments.entry import Entry
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import MB, decode

_NEWEST_COMMITS = 200
_MOST_BYTES = 2 * MB  # Of all versions together. A real buffer has a few kilobytes.


def earlier_buffers(repository: Repository, project: Project) -> list[list[Entry]]:
    with suppress(GitError, FileNotFoundError):
        name = repository.name_of(project.buffer_file)
        if name and project.buffer_file.stat().st_size <= _MOST_BYTES:
            return list(_versions(repository, project, name))
    return []


def _versions(repository: Repository, project: Project, name: str) -> Iterator[list[Entry]]:
    # What was rebased or picked is no ancestor of HEAD; a branch or the reflog still has it.
    commits = [
        commit
        for tips in (["HEAD"], ["--all", "--reflog"])
        for commit in repository.ask("rev-list", f"-{_NEWEST_COMMITS}", *tips, "--").split()
    ]
    blobs, room = [], _MOST_BYTES
    for blob in dict.fromkeys(repository.look_up(f"{each}:{name}" for each in commits).values()):
        if 0 < blob.size <= room:
            blobs.append(blob)
            room -= blob.size
    for _, data in repository.read(blobs):
        with suppress(KnowqError):
            yield parse(decode(data, project.buffer_file).text).entries
