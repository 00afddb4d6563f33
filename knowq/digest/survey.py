"""Work out what a digest has to do. Nothing here changes a file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from knowq.digest.messages import MOST_LISTED, Claim, DigestArguments, DigestResult, Held
from knowq.git.repository import GitError, Repository
from knowq.increments.buffer import Buffer, outbox_of
from knowq.increments.config import read_modules
from knowq.increments.entry import Entry
from knowq.increments.folder import Draft, IncrementFolder
from knowq.increments.increment import Batch
from knowq.system.errors import KnowqError

_MOST_CHANGED_FILES = 20  # An increment lists what its commit changed.


class Work(NamedTuple):
    taken: list[Entry]
    """The entries that leave the buffer, new ones and repeats."""
    result: DigestResult
    draft: Draft | None = None
    first_new: str | None = None


@dataclass(frozen=True)
class Survey:
    increments: IncrementFolder
    repository: Repository | None
    arguments: DigestArguments
    claim: Claim

    def work(self, buffer: Buffer, done: set[str]) -> Work:
        taken, _ = buffer.sorted_out()
        if taken and taken[-1] is buffer.entries[-1] and self._is_unfinished(taken[-1]):
            taken = taken[:-1]
        fresh: dict[str, Entry] = {}
        for entry in taken:
            if entry.id not in done:
                fresh.setdefault(entry.id, entry)
        new = list(fresh.values())
        result = DigestResult(repeats=len(taken) - len(new))
        if not new:
            return Work(taken, result)
        batch = self._batch(new)
        draft = self._draft(batch)
        written = {
            "increment": draft.path,
            "entries": len(new),
            "appended": draft.before is not None,
            "types": dict(batch.types.most_common(MOST_LISTED)),
            "confidence": batch.confidence,
            "affected_files": tuple(batch.files[:MOST_LISTED]),
        }
        return Work(taken, result.model_copy(update=written), draft, new[0].id)

    def _is_unfinished(self, last: Entry) -> bool:
        is_claimed = last.id == self.claim.last_entry
        return (
            not (is_claimed or last.is_closed) and outbox_of(self.increments.project).just_changed()
        )

    def _batch(self, entries: Sequence[Entry]) -> Batch:
        arguments, changes, modules = self.arguments, self._changes(), {}
        with suppress(KnowqError, OSError):  # The domain is not worth keeping notes back for.
            modules = read_modules(self.increments.project)
        batch = Batch(
            author=arguments.author,
            time=datetime.now(timezone(timedelta(seconds=arguments.utc_offset))),
            trigger=arguments.trigger,
            commit=None if arguments.amend else arguments.commit,  # Amending changes its id.
            changes=changes,
            modules=modules,
            labels=arguments.labels,
        )
        for entry in entries:
            batch.add(entry)
        return batch

    def _changes(self) -> dict[str, str]:
        with suppress(GitError):
            if self.repository and self.arguments.commit:
                changes = self.repository.changes_in(
                    self.arguments.commit, self.increments.project.root
                )
                paths = [path for path in changes if not path.startswith(".ai-context/")]
                return {path: changes[path] for path in paths[:_MOST_CHANGED_FILES]}
        return {}

    def _draft(self, batch: Batch) -> Draft:
        repository = self.repository
        if not repository:
            return self.increments.draft(batch, "")
        # Aborting a rebase or merge resets tracked files; a new one survives.
        branch = None if repository.obstacle() else repository.branch()
        # Two machines may well share a path, but hardly its inode too.
        clone = f"\n{repository.git_dir}\n{repository.git_dir.stat().st_ino}"
        return self.increments.draft(batch, branch, clone)


def held_in(buffer: Buffer) -> tuple[Held, ...]:
    return tuple(
        Held(line=entry.line, reason="secret", detail=credential)
        if credential
        else Held(line=entry.line, reason="unreadable", detail="not UTF-8 or UTF-16")
        for entry, credential in buffer.sorted_out()[1][:MOST_LISTED]
    )
