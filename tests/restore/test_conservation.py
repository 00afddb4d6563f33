"""Whatever git does, each accepted text ends up in the project once and whole."""

import random

import pytest

from tests.support.careless import problems, similar_note
from tests.support.context import Context

STEPS = 30


class Trial:
    def __init__(self, clone, seed):
        self.main, self.rng = clone, random.Random(seed)
        self.notes, self.items, self.amendments, self.held, self.log = [], {}, [], [], []
        self.stashes = 0

    def marker(self):
        return f"m{len(self.log)}z"

    # What is accepted

    def note(self, clone):
        self.notes.append(similar_note(self.rng, self.marker()))
        Context(clone.root).add(self.notes[-1].text + "\n")
        clone.knowq("pending")

    def digest(self, clone):
        clone.knowq("digest")

    def save(self, clone):
        saved = clone.knowq.json("save", self.marker(), "--body", "Text.", status=None)
        self.items[self.marker()] = saved["applied"][-1]["id"]

    def amend(self, clone):
        """On one branch only, since two amends of one item conflict."""
        if (
            clone is self.main
            and not self.stashes
            and clone.git("branch", "--show-current") == "main"
        ):
            self.amendments.append(f"Amended {self.marker()}.")
            clone.knowq("amend", self.base, "--body", self.amendments[-1], status=None)

    def hold(self, clone):
        self.held.append(self.marker())
        clone.knowq("save", self.marker(), "--body", "Held.", "--vault", "Nowhere", status=3)

    def restore(self, clone):
        if not self.stashes:
            clone.knowq("restore", "--all")

    # What git does

    def commit(self, clone):
        clone.git("add", "--all")
        clone.git("commit", "--allow-empty", "-m", "Work")

    def checkout(self, clone):
        clone.git("checkout", "--", ".")

    def reset(self, clone):
        clone.git("reset", "--hard")

    def clean(self, clone):
        clone.git("clean", self.rng.choice(["-fd", "-fdx"]))

    def stash(self, clone):
        if "No local changes" not in clone.git("stash", self.rng.choice(["-u", "--all"])):
            self.stashes += 1
            self.accept(clone)
            if self.rng.random() < 0.5:
                clone.git("stash", "pop", check=False)  # It refuses to overwrite a newer file.
            clone.git("stash", "clear")
            self.stashes -= 1

    def rebase(self, clone):
        self.commit(clone)
        clone.git("switch", "-C", "topic")
        self.accept(clone)
        self.commit(clone)
        clone.git("switch", "main")
        self.accept(clone)
        self.commit(clone)
        clone.git("rebase", "main", "topic")
        clone.git("switch", "main")
        clone.git("merge", "topic")

    def worktree(self, clone):
        clone.git("worktree", "add", "--detach", folder := clone.root.with_name("tree"))
        for _ in range(3):
            self.accept(clone.at(folder))
        clone.git("worktree", "remove", "--force", folder)

    def accept(self, clone):
        self.do(self.rng.choice(["note", "note", "digest", "save", "amend", "hold"]), clone)

    def do(self, name, clone):
        self.log.append(name)
        getattr(self, name)(clone)

    def play(self):
        self.base = self.main.save("Base")
        self.commit(self.main)
        by_git = ["commit", "checkout", "reset", "clean", "clean", "stash", "rebase", "worktree"]
        while len(self.log) < STEPS:
            self.accept(self.main)
            self.do(self.rng.choice([*by_git, "restore", "accept", "accept"]), self.main)


@pytest.mark.parametrize("seed", range(4))
def test_no_git_command_loses_or_doubles_what_was_accepted(ann, seed):
    (trial := Trial(ann, seed)).play()
    assert ann.knowq.json("restore", "--all")["missing"] == [], trial.log
    ann.knowq("digest")
    assert list(problems(trial.notes, Context(ann.root))) == [], trial.log
    assert (ann.titles, len(ann.files)) == (sorted(["Base", *trial.items]), len(trial.items) + 1)
    content = ann.content(trial.base)
    assert [each for each in trial.amendments if content.count(each) != 1] == [], trial.log
    queue = (ann.root / "knowz-pending.md").read_text()
    assert [each for each in trial.held if queue.count(f"-- {each}\n") != 1] == [], trial.log
