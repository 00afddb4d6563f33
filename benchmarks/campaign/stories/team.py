"""Two clones share a folder vault and notes, through all that git does to a checkout."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.campaign.checker import Problem, check_changes, check_notes
from benchmarks.campaign.stories.base import Story
from benchmarks.campaign.stories.bulk import add_change
from benchmarks.campaign.stories.notes import found_once
from benchmarks.campaign.stories.queues import histories_in, searched
from knowq.project.root import Project
from tests.capture.queue.careless import Case
from tests.support.careless import Note, items_of, similar_note
from tests.support.cli import Knowq
from tests.support.context import Context
from tests.support.git import Git
from tests.support.queue import FOLDER, enqueue, write_vaults

_ROUNDS = 5
_DESTRUCTIVE = (
    ["checkout HEAD -- .", "clean -fdx"],
    ["add --all", "reset --hard", "clean -fdx"],
    ["stash --all", "stash drop"],
    ["clean -fdx"],
)
_STALE_LOCK_SECONDS = 10


class Clone(NamedTuple):
    knowq: Knowq
    git: Git
    item: str
    """The one that it amends. Two amends of one item conflict, which is for a person to mend."""


class Team(Story):
    def play(self) -> None:
        self.case, self.notes = Case(), list[Note]()
        self.clones = self._set_up()
        for _ in range(_ROUNDS):
            clone = self.rng.choice(self.clones)
            usual = [self._on_main, self._on_a_branch, self._around_a_stash]
            self.rng.choice([*usual, self._destroyed, self._in_a_removed_worktree])(clone)
            self._share(clone)
            if self.world.faults_over.is_set():
                break
        for clone in self.clones:
            self._share(clone)
            self.system.run(clone.knowq, "digest")
        for clone in (*self.clones, self.clones[0]):
            self._share(clone)
        self.accepted.update(changes=len(self.case.changes), notes=len(self.notes))

    def check(self) -> Iterator[Problem]:
        for clone in self.clones:
            root = clone.knowq.project
            histories, queue = histories_in(Project(root), FOLDER), root / "knowz-pending.md"
            waiting = queue.read_text() if queue.exists() else ""
            yield from check_changes(self.case, self.before, histories, waiting)
            yield from check_notes(self.notes, Context(root), is_one_clone=False)
        yield from searched(self, clone.knowq, self.case, histories)
        entries = [text for _, text in items_of(Context(root))]
        repeated = [n for n in self.notes if sum(n.marker in text for text in entries) > 1]
        self.accepted["notes that two checkouts digested, to be shown once"] = len(repeated)
        yield from found_once(self, clone.knowq, [*repeated, self.notes[-1]])

    def _set_up(self) -> list[Clone]:
        top, ann, bob = Git(self.root, self.knowq.env), self.root / "ann", self.root / "bob"
        top("init", "--bare", "origin")
        top("clone", "origin", ann)
        self.system.run(self.knowq.at(ann), "init", "--shared")
        write_vaults(ann, Team=FOLDER)
        for name in (ann.name, bob.name):
            self.system.run(self.knowq.at(ann), "save", name, "--body", name)
        self.before = {item: t[-1] for item, t in histories_in(Project(ann), FOLDER).items()}
        ids = {text: item for item, text in self.before.items()}
        clones = [Clone(self.knowq.at(at), Git(at, top.env), ids[at.name]) for at in (ann, bob)]
        self._note(clones[0])
        self._commit(clones[0])
        self._git(clones[0], "push", "origin", "main")
        top("clone", "origin", bob)
        return clones

    # A round

    def _on_main(self, clone: Clone) -> None:
        self._work(clone)
        self._note(clone)
        with ThreadPoolExecutor(1) as pool:  # As a hook's digest runs beside the next commit.
            digest = pool.submit(self.system.run, clone.knowq, "digest")
            self.pause()
            self._commit(clone, waits=False)
        digest.result()

    def _on_a_branch(self, clone: Clone) -> None:
        self._git(clone, "checkout", "-B", "topic")
        self._work(clone)
        self._commit(clone)
        self._git(clone, "checkout", "main")
        self._work(clone, amends=False)
        self._commit(clone)
        if self.rng.random() < 0.5:
            self._git(clone, "rebase", "main", "topic")
            self._git(clone, "checkout", "main")
        self._git(clone, "merge", "--no-edit", "topic")

    def _around_a_stash(self, clone: Clone) -> None:
        self._work(clone)
        self._git(clone, "add", "--all")  # Git cannot merge a stash's untracked files.
        self._git(clone, "stash")
        self._work(clone, amends=False)
        self._commit(clone)
        self._git(clone, "stash", "pop")

    def _destroyed(self, clone: Clone) -> None:
        self._work(clone)
        self._leave_waiting(clone)
        for command in self.rng.choice(_DESTRUCTIVE):
            self._git(clone, *command.split())
        self._restore(clone)

    def _in_a_removed_worktree(self, clone: Clone) -> None:
        path = self.root / "worktree"
        self._git(clone, "worktree", "add", "--detach", str(path))
        beside = Clone(clone.knowq.at(path), Git(path, clone.git.env), clone.item)
        self._work(beside)
        self._leave_waiting(beside)
        self.system.await_jobs(path)
        self._git(clone, "worktree", "remove", "--force", str(path))
        self._restore(clone)

    def _leave_waiting(self, clone: Clone) -> None:
        """What is written by hand is covered from the first command that sees it."""
        enqueue(clone.knowq.project, add_change(self.case, self.name, "create", None))
        self._note(clone)
        self.system.run(clone.knowq, "restore")

    def _restore(self, clone: Clone) -> None:
        self.accepted["times that git destroyed accepted text"] += 1
        self.system.run(clone.knowq, "restore", "--all")
        self.system.run(clone.knowq, "flush")

    def _share(self, clone: Clone) -> None:
        self._commit(clone)
        how = self.rng.choice(["--rebase", "--no-rebase"])
        self._git(clone, "pull", how, "--no-edit", "origin", "main")
        self._git(clone, "push", "origin", "main")

    def _work(self, clone: Clone, *, amends: bool = True) -> None:
        changes = [("create", None), *([("amend", clone.item)] * 2 if amends else [])]
        enqueue(clone.knowq.project, *(add_change(self.case, self.name, *each) for each in changes))
        self.system.run(clone.knowq, "flush")
        for step in self.rng.choice(["n", "nn", "nd", "dn", "ndn"]):
            if step == "n":
                self._note(clone)
            else:
                self.system.run(clone.knowq, "digest")

    def _note(self, clone: Clone) -> None:
        self.notes.append(similar_note(self.rng, f"m{len(self.notes)}z"))
        Context(clone.knowq.project).add(self.notes[-1].text)

    # Git

    def _commit(self, clone: Clone, *, waits: bool = True) -> None:
        self._git(clone, "add", "--all", waits=waits)
        self._git(clone, "commit", "--allow-empty", "--message", "Work", waits=waits)

    def _git(self, clone: Clone, *arguments: str, waits: bool = True) -> None:
        """A person lets knowq's jobs end before git swaps the files, and heeds git's messages."""
        began = time.monotonic()
        self.accepted["git commands"] += 1
        while True:
            if waits:
                self.system.await_jobs(clone.knowq.project)
            try:
                clone.git(*arguments)
            except AssertionError as error:
                lock = re.search(r"Unable to create '(.*\.lock)'", str(error))
                is_late = time.monotonic() - began > _STALE_LOCK_SECONDS
                if is_late and not lock:
                    raise
                if is_late:
                    self.system.count("locks that a killed git left, removed by hand")
                    Path(lock[1]).unlink(missing_ok=True)
                    began = time.monotonic()
                time.sleep(0.2)
            else:
                return
