"""One digest: write the increment, clear the buffer, hand both to git.

Each stage may be repeated after a crash. An entry leaves the buffer only once an increment
carries its mark, and an entry whose mark is there is never written again.
"""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, NamedTuple

from knowq import faults
from knowq.digest import branches, staging
from knowq.digest.buffer import Buffer, Seam, outbox_of, parse
from knowq.digest.config import read_modules
from knowq.digest.entry import Entry
from knowq.digest.git import GitError, Repository
from knowq.digest.increment import Batch, Traced
from knowq.digest.journal import journal_file, read_journal, write_journal
from knowq.digest.messages import Claim, DigestArguments, DigestResult, Held, NotStaged
from knowq.digest.shelf import Draft, Shelf
from knowq.digest.status import last_flush_file
from knowq.errors import KnowqError
from knowq.files import write_atomically
from knowq.jobs.steps import Step
from knowq.outbox import remove_drafts
from knowq.text import TextFile

_MOST_CHANGED_FILES = 20  # A sweeping commit says little about what a note concerns.
_MOST_LISTED = 100  # Keeps the result, which lives in Redis, small.
_MOST_SEAMS = 4


class _Work(NamedTuple):
    taken: list[Entry]
    draft: Draft | None
    witness: str | None
    result: DigestResult


class Digest:
    def __init__(self, step: Step, arguments: DigestArguments, claim: Claim) -> None:
        self._step = step
        self._project = step.project
        self._arguments = arguments
        self._claim = claim
        self._outbox = outbox_of(step.project)
        self._shelf = Shelf(step.project, step.confine)
        self._journal_file = step.confine(journal_file(step.project))
        self._journal = read_journal(self._journal_file)
        self._repository: Repository | None = None
        self._no_repository = ""
        try:
            repository = Repository.holding(step.project.root)
            step.confine(repository.git_dir)
            self._repository = repository
        except KnowqError as error:
            self._no_repository = error.cause.rstrip(".")

    def preview(self) -> DigestResult:
        """What a digest would do, or only what it holds if none is due. Changes nothing."""
        result = self._survey(self._shelf.entry_ids()).result if self._claim.is_due else None
        return (result or DigestResult()).model_copy(
            update={
                "held": _held(self._read()),
                "due": self._claim.is_due,
                "dry_run": self._arguments.dry_run,
            }
        )

    def run(self) -> DigestResult:
        with self._outbox.lock():
            self._step.check_lease()
            self._journal = journal = read_journal(self._journal_file)
            done = self._shelf.entry_ids()
            is_mine = journal.job == self._step.lease.job
            if is_mine and journal.finished:
                return journal.result
            if is_mine and journal.witness in done:
                result = journal.result
                done.update(self._elsewhere({entry.id for entry in self._read().entries} - done))
            else:
                work = self._survey(done)
                if not work.taken and journal.finished:
                    self._clear(done)  # At most a lock marker.
                    return DigestResult(held=_held(self._read()))
                result = self._write(work)
                done.update(entry.id for entry in work.taken)
            faults.reach("digest.written")
            self._clear(done)
            self._note_the_time()
            faults.reach("digest.cleared")
            result = result.model_copy(update={"held": _held(self._read()), **self._hand_to_git()})
            seams = self._journal.seams if self._outbox.has_late_writers() else ()
            unstaged = self._still_unstaged(result)
            self._record(finished=True, result=result, seams=seams, unstaged=unstaged)
            faults.reach("digest.finished")
            return result

    # Deciding

    def _read(self) -> Buffer:
        return parse(self._outbox.read().text, self._journal.seams)

    def _survey(self, done: set[str]) -> _Work:
        buffer = self._read()
        taken, _ = buffer.sorted_out()
        if taken and taken[-1] is buffer.entries[-1] and self._is_unfinished(taken[-1]):
            taken = taken[:-1]
        fresh: dict[str, Entry] = {}
        for entry in taken:
            if entry.id not in done:
                fresh.setdefault(entry.id, entry)
        elsewhere = self._elsewhere(set(fresh))
        new = [entry for entry in fresh.values() if entry.id not in elsewhere]
        result = DigestResult(
            repeats=len(taken) - len(new), on_other_branches=Counter(elsewhere.values())
        )
        if not new:
            return _Work(taken, None, None, result)
        batch = self._batch(new)
        draft = self._draft(batch)
        written = {
            "increment": draft.path,
            "entries": len(new),
            "appended": draft.before is not None,
            "types": dict(Counter(entry.type for entry in new).most_common(_MOST_LISTED)),
            "confidence": batch.confidence,
            "affected_files": tuple(batch.files[:_MOST_LISTED]),
        }
        return _Work(taken, draft, new[0].id, result.model_copy(update=written))

    def _is_unfinished(self, last: Entry) -> bool:
        is_claimed = last.id == self._claim.last_entry
        return not (is_claimed or last.is_closed) and self._outbox.just_changed()

    def _elsewhere(self, ids: set[str]) -> dict[str, str]:
        with suppress(GitError):
            if self._repository:
                return branches.digested_elsewhere(self._repository, self._project, ids)
        return {}

    def _batch(self, entries: Sequence[Entry]) -> Batch:
        arguments = self._arguments
        changes = self._changes()
        modules = {}
        with suppress(KnowqError, OSError):  # The domain is not worth keeping notes back for.
            modules = read_modules(self._project)
        changed = list(changes)
        return Batch(
            notes=[Traced.of(entry, changed) for entry in entries],
            author=arguments.author,
            time=datetime.now(timezone(timedelta(seconds=arguments.utc_offset))),
            trigger=arguments.trigger,
            commit=None if arguments.amend else arguments.commit,  # Amending changes its id.
            changes={path: f"{what} in the commit" for path, what in changes.items()},
            modules=modules,
        )

    def _changes(self) -> dict[str, str]:
        with suppress(GitError):
            if self._repository and self._arguments.commit:
                changes = self._repository.changes_in(self._arguments.commit, self._project.root)
                paths = [path for path in changes if not path.startswith(".ai-context/")]
                return {path: changes[path] for path in paths[:_MOST_CHANGED_FILES]}
        return {}

    def _draft(self, batch: Batch) -> Draft:
        repository = self._repository
        if repository and repository.obstacle():
            # Aborting a rebase or merge resets tracked files; a new one survives.
            return self._shelf.draft(batch, f"at {repository.head()}", adopt=False)
        return self._shelf.draft(batch, (repository and repository.branch()) or "", adopt=True)

    # Changing files

    def _record(self, **changes: object) -> None:
        self._step.check_lease()
        self._journal = self._journal.model_copy(update=changes)
        write_journal(self._journal_file, self._journal)

    def _write(self, work: _Work) -> DigestResult:
        seams = (*self._journal.seams, *(Seam.after(last.text) for last in work.taken[-1:]))
        names = (*self._journal.unstaged, *([work.draft.path.name] if work.draft else []))
        self._record(
            job=self._step.lease.job,
            finished=False,
            result=work.result,
            witness=work.witness,
            seams=seams[-_MOST_SEAMS:],
            unstaged=tuple(dict.fromkeys(names))[-_MOST_LISTED:],
            amended=None,
        )
        remove_drafts(self._shelf.folder, "????-??-??_*")
        remove_drafts(self._project.context_dir, last_flush_file(self._project).name)
        if work.draft:
            self._shelf.write(work.draft, self._before_rename)
        return work.result

    def _before_rename(self) -> None:
        faults.reach("digest.drafted")
        self._step.check_lease()

    def _clear(self, done: set[str]) -> None:
        def without_done(file: TextFile) -> str:
            buffer = parse(file.text, self._journal.seams)
            if not buffer.locked and not any(entry.id in done for entry in buffer.entries):
                return file.text
            left = buffer.without(done).replace("\n", file.newline)
            self._step.check_lease()
            return left

        self._outbox.rewrite(without_done)

    def _note_the_time(self) -> None:
        self._step.check_lease()
        path = last_flush_file(self._project)
        if path.is_symlink():  # Never write through a link that came with a clone.
            path.unlink()
        write_atomically(path, b"%d\n" % time.time())

    def _hand_to_git(self) -> dict[str, Any]:
        """The result's fields about staging and amending."""
        if self._repository:
            branches.ease_merges(self._repository, self._step.confine)
        if not self._arguments.stage:
            return {}
        increments = [self._shelf.folder / name for name in self._journal.unstaged]
        contents, withheld = staging.own_files(self._project, increments)
        self._step.check_lease()
        if self._repository:
            blobs, refused = staging.stage(self._repository, contents)
        else:
            blobs, refused = {}, dict.fromkeys(contents, self._no_repository)
        faults.reach("digest.staged")
        root = self._project.root
        return {
            "staged": tuple(str(p.relative_to(root)) for p in contents if p not in refused),
            "not_staged": tuple(
                NotStaged(path=str(path.relative_to(root)), reason=reason)
                for path, reason in (refused | withheld).items()
            ),
            **self._amend(blobs, next((refused[p] for p in increments if p in refused), None)),
        }

    def _amend(self, blobs: dict[str, str], unstaged_because: str | None) -> dict[str, str]:
        repository, commit = self._repository, self._arguments.commit
        if not self._arguments.amend:
            return {}
        if not self._journal.result.entries:
            return {"not_amended": "no increment was written"}
        if not repository or unstaged_because:
            return {"not_amended": unstaged_because or self._no_repository}
        if not commit:
            return {"not_amended": "there is no commit yet"}
        try:
            amended = self._journal.amended
            if not amended or repository.head() != amended:
                amended = staging.prepare_amend(repository, commit, blobs)
                self._record(amended=amended)
                staging.amend(repository, commit, amended)
        except GitError as error:
            return {"not_amended": error.cause}
        faults.reach("digest.amended")
        return {"amended": amended}

    def _still_unstaged(self, result: DigestResult) -> tuple[str, ...]:
        """The increments that a later digest should stage, once git is free again."""
        refused = {Path(each.path).name for each in result.not_staged} if self._repository else ()
        return tuple(name for name in self._journal.unstaged if name in refused)


def _held(buffer: Buffer) -> tuple[Held, ...]:
    return tuple(
        Held(line=entry.line, reason="secret", detail=credential)
        if credential
        else Held(line=entry.line, reason="unreadable", detail="not UTF-8 or UTF-16")
        for entry, credential in buffer.sorted_out()[1][:_MOST_LISTED]
    )
