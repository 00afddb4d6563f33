"""The digest job. The plan claims the buffer; the finish writes, clears and stages.

Each stage may be repeated after a crash. An entry leaves the buffer only once an increment
carries its mark, and an entry whose mark is there is never written again.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from knowq.digest.journal import journal_file, read_journal, write_journal
from knowq.digest.messages import MOST_LISTED, Claim, DigestArguments, DigestResult, Held, NotStaged
from knowq.digest.status import buffer_status
from knowq.git import stage
from knowq.git.repository import GitError, Repository
from knowq.increments.buffer import Buffer, EntryEnd, outbox_of, parse
from knowq.increments.config import config_file, read_modules
from knowq.increments.entry import Entry
from knowq.increments.folder import Draft, IncrementFolder
from knowq.increments.increment import Batch
from knowq.jobs.messages import Message, PartOutcome
from knowq.jobs.steps import Failed, Followed, Plan, Step, Steps
from knowq.project.gitignore import keep_out_of_git
from knowq.search.follow_up import with_indexing
from knowq.system.errors import KnowqError
from knowq.system.files import locked, remove_drafts, write_atomically
from knowq.text.decoding import TextFile

_MOST_CHANGED_FILES = 20  # An increment lists what its commit changed.

_MOST_ENDS = 4


class Work(NamedTuple):
    taken: list[Entry]
    """The entries that leave the buffer, new ones and repeats."""
    result: DigestResult
    draft: Draft | None = None
    first_new: str | None = None


def _held_in(buffer: Buffer) -> tuple[Held, ...]:
    return tuple(
        Held(line=entry.line, reason="secret", detail=credential)
        if credential
        else Held(line=entry.line, reason="unreadable", detail="not UTF-8 or UTF-16")
        for entry, credential in buffer.sorted_out()[1][:MOST_LISTED]
    )


def plan(step: Step, arguments: DigestArguments) -> Plan[Claim, Message]:
    _confine(step)
    if not step.project.context_dir.is_dir():
        return Plan(Claim())
    outbox = outbox_of(step.project)
    if not arguments.dry_run and outbox.has_late_writes():
        with outbox.lock():
            step.check_lease()
    parsed = lru_cache(1)(parse)
    seen = len(parsed(outbox.read().text).entries) if outbox.just_changed() else 0

    def is_being_written(text: str) -> bool:
        # Entries that come later are the next digest's: a busy writer cannot keep us waiting.
        entries = parsed(text).entries
        return 0 < len(entries) <= seen and not entries[-1].is_closed

    entries = parsed(outbox.read_settled(is_being_written).text).entries
    last = entries[-1].id if entries and not outbox.just_changed() else None
    is_due = not arguments.if_due or buffer_status(step.project).is_due
    return Plan(Claim(is_due=is_due, last_entry=last))


def finish(
    step: Step,
    arguments: DigestArguments,
    claim: Claim,
    outcomes: Mapping[str, PartOutcome | Failed],
) -> DigestResult | Followed:
    _confine(step)
    if not step.project.context_dir.is_dir():
        return DigestResult(due=not arguments.if_due, dry_run=arguments.dry_run)
    digest = Digest(step, arguments, claim)
    if arguments.dry_run or not claim.is_due:
        return digest.preview()
    result = digest.run()
    return with_indexing(step, result, written=result.entries)


def _confine(step: Step) -> None:
    project = step.project
    for path in (
        project.state_dir,
        project.buffer_file,
        config_file(project),
        project.last_flush_file,
    ):
        step.confine(path)


class Digest:
    def __init__(self, step: Step, arguments: DigestArguments, claim: Claim) -> None:
        self._step = step
        self._project = step.project
        self._arguments = arguments
        self._claim = claim
        self._outbox = outbox_of(step.project)
        self._increments = IncrementFolder(step.project, step.confine)
        self._journal_file = step.confine(journal_file(step.project))
        self._journal = read_journal(self._journal_file)
        self._done: set[str] = set()
        self._parse = lru_cache(1)(parse)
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
        result, is_due = DigestResult(), self._claim.is_due
        if is_due:
            self._done = self._increments.entry_ids()
            result = self._work(self._read()).result
        held = _held_in(self._read())
        return result.model_copy(
            update={"held": held, "due": is_due, "dry_run": self._arguments.dry_run}
        )

    def run(self) -> DigestResult:
        # One digest at a time in all worktrees, so that each sees what the others wrote. The
        # buffer's own lock, which `note` needs, is never held while git runs.
        with locked(self._project.ensure_state_dir() / "digest.lock"):
            self._step.check_lease()
            self._journal = journal = read_journal(self._journal_file)
            is_mine = journal.job == self._step.lease.job
            if is_mine and journal.finished:
                return journal.result
            if self._repository:
                with suppress(OSError, KnowqError):  # Without the rules, it is still right.
                    keep_out_of_git(self._project)
            with self._outbox.lock():  # Taking it carries late writes over.
                self._step.check_lease()
            self._done = self._increments.entry_ids()
            if not (is_mine and journal.first_entry in self._done):
                with self._outbox.lock():
                    file = self._outbox.in_order(self._outbox.read)
                work = self._work(self._buffer_in(file))
                del file
                if not work.taken and journal.finished:
                    self._clear()  # At most a lock marker.
                    fields = self._hand_to_git() | {"held": _held_in(self._read())}
                    return work.result.model_copy(update=fields)
                self._write(work)
                self._done.update(entry.id for entry in work.taken)
                del work  # It is as large as the buffer.
            self._clear()
            self._note_the_time()
            return self._conclude()

    def _conclude(self) -> DigestResult:
        fields, left = self._hand_to_git(self._journal.unstaged, may_amend=True), self._read()
        result = self._journal.result.model_copy(update={"held": _held_in(left), **fields})
        may_grow = left.entries or self._outbox.has_late_writers()
        self._record(
            finished=True,
            result=result,
            entry_ends=self._journal.entry_ends if may_grow else (),
            unstaged=self._still_unstaged(result),
        )
        return result

    def _read(self) -> Buffer:
        return self._buffer_in(self._outbox.read())

    def _buffer_in(self, file: TextFile) -> Buffer:
        buffer = self._parse(file.text).as_digested(self._done)
        return buffer.parted_at(self._journal.entry_ends, self._done)

    def _record(self, **changes: object) -> None:
        self._step.check_lease()
        self._journal = self._journal.model_copy(update=changes)
        write_journal(self._journal_file, self._journal)

    def _work(self, buffer: Buffer) -> Work:
        taken, _ = buffer.sorted_out()
        if taken and taken[-1] is buffer.entries[-1] and self._is_unfinished(taken[-1]):
            taken = taken[:-1]
        fresh: dict[str, Entry] = {}
        for entry in taken:
            if entry.id not in self._done:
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
        is_claimed = last.id == self._claim.last_entry
        return not (is_claimed or last.is_closed) and self._outbox.just_changed()

    def _batch(self, entries: Sequence[Entry]) -> Batch:
        arguments, changes, modules = self._arguments, self._changes(), {}
        with suppress(KnowqError, OSError):  # The domain is not worth keeping notes back for.
            modules = read_modules(self._project)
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
            if self._repository and self._arguments.commit:
                changes = self._repository.changes_in(self._arguments.commit, self._project.root)
                paths = [path for path in changes if not path.startswith(".ai-context/")]
                return {path: changes[path] for path in paths[:_MOST_CHANGED_FILES]}
        return {}

    def _draft(self, batch: Batch) -> Draft:
        repository = self._repository
        if not repository:
            return self._increments.draft(batch, "")
        # Aborting a rebase or merge resets tracked files; a new one survives.
        branch = None if repository.obstacle() else repository.branch()
        # Two machines may well share a path, but hardly its inode too.
        clone = f"\n{repository.git_dir}\n{repository.git_dir.stat().st_ino}"
        return self._increments.draft(batch, branch, clone)

    def _write(self, work: Work) -> None:
        entry_ends = (
            *self._journal.entry_ends,
            *(EntryEnd.after(last.text) for last in work.taken[-1:]),
        )
        names = (*self._journal.unstaged, *([work.draft.path.name] if work.draft else []))
        self._record(
            job=self._step.lease.job,
            finished=False,
            flushed_at=int(time.time()),
            result=work.result,
            first_entry=work.first_new,
            entry_ends=entry_ends[-_MOST_ENDS:],
            unstaged=tuple(dict.fromkeys(names))[-MOST_LISTED:],
            amended=None,
        )
        remove_drafts(self._increments.path, "????-??-??_*")
        remove_drafts(self._project.context_dir, self._project.last_flush_file.name)
        if work.draft:
            self._increments.write(work.draft, self._step.check_lease)
            self._step.progressed()

    def _clear(self) -> None:
        def without_done(file: TextFile) -> str:
            buffer = self._buffer_in(file)
            if not buffer.locked and not any(entry.id in self._done for entry in buffer.entries):
                return file.text
            left = buffer.without(self._done).replace("\n", file.newline)
            self._step.check_lease()
            return left

        with self._outbox.lock():
            self._outbox.rewrite(without_done)

    def _note_the_time(self) -> None:
        if self._repository and self._repository.operation():
            return  # An unstaged change to a tracked file would stop `git rebase --continue`.
        self._step.check_lease()
        path = self._project.last_flush_file
        if path.is_symlink():  # Never write through a link that came with a clone.
            path.unlink()
        write_atomically(path, b"%d\n" % self._journal.flushed_at)

    def _hand_to_git(self, names: Sequence[str] = (), may_amend: bool = False) -> dict[str, Any]:
        """The result's fields about staging these increments, and about amending."""
        if not self._arguments.stage:
            return {}
        paths = (self._increments.path / name for name in names)
        contents = {p: p.read_bytes() for p in paths if p.is_file() and not p.is_symlink()}
        self._step.check_lease()
        if self._repository:
            scratch = (self._project.buffer_file, self._project.last_flush_file)
            gone = stage.tracked_though_ignored(self._repository, scratch)
            staged = stage.stage(self._repository, contents, gone)
        else:
            staged = stage.Staging({}, dict.fromkeys(contents, self._no_repository))
        name_of, refused = self._increments.name_of, staged.refused
        return {
            "staged": tuple(name_of(path) for path in contents if path not in refused),
            "untracked": tuple(map(name_of, staged.removed)),
            "not_staged": tuple(NotStaged(path=name_of(p), reason=r) for p, r in refused.items()),
            **(self._amend(staged) if may_amend else {}),
        }

    def _amend(self, staged: stage.Staging) -> dict[str, str]:
        repository, commit = self._repository, self._arguments.commit
        if not self._arguments.amend:
            return {}
        if not self._journal.result.entries:
            return {"not_amended": "no increment was written"}
        if not repository or staged.refused:
            return {"not_amended": next(iter(staged.refused.values()), self._no_repository)}
        if not commit:
            return {"not_amended": "there is no commit yet"}
        try:
            amended = self._journal.amended
            if not amended or repository.head() != amended:
                amended = stage.prepare_amend(repository, commit, staged.blobs)
                self._record(amended=amended)
                stage.amend(repository, commit, amended)
        except GitError as error:
            return {"not_amended": error.cause}
        return {"amended": amended}

    def _still_unstaged(self, result: DigestResult) -> tuple[str, ...]:
        """The increments that a later digest should stage, once git is free again."""
        refused = {Path(each.path).name for each in result.not_staged} if self._repository else ()
        return tuple(name for name in self._journal.unstaged if name in refused)


STEPS: Steps[DigestArguments, Claim, Message, PartOutcome] = Steps(
    DigestArguments, Claim, plan, finish, replans=True
)
