"""Each note reaches an increment once and whole, or stays in the buffer with a reason."""

import os
import random
import time
from pathlib import Path

import pytest

from knowq.text.decoding import decode
from tests.support.careless import problems, similar_note, sloppy_buffer
from tests.support.context import Context
from tests.support.git import Git

OPERATIONS = ("merge", "rebase", "cherry-pick", "stash", "worktree")


def digest(knowq, folder):
    if (buffer := Context(folder).buffer).exists():
        os.utime(buffer, (time.time() - 5,) * 2)  # Spares the wait for its writer.
    return knowq.at(folder).json("digest", status=None)


def sloppy_trial(knowq, seed):
    context = Context(knowq.project)
    data, notes = sloppy_buffer(random.Random(seed), seed)
    found = []
    for _ in range(1 + (seed % 3 == 0)):  # As when an editor saves its stale copy.
        context.fill(data)
        result = digest(knowq, knowq.project)
        left = decode(context.buffer.read_bytes(), Path()).text
        found += problems(notes, context, left)
        reasons = [each["reason"] for each in result["held"]]
        if reasons != ["secret"] * sum(left.count(note.marker) for note in notes):
            found.append(("no reason", left))
    return found


def git_trial(knowq, seed, operation, has_run_knowq):
    """Two lines of work add similar notes, and maybe digest them. Then git joins the two."""
    rng, notes, git = random.Random(seed), [], Git.init(knowq)

    def work(git, *, may_digest=True):
        for step in rng.choice(["n", "n", "nn", "nd", "dn", "ndn"]):
            if step == "n":
                notes.append(similar_note(rng, f"m{len(notes)}z"))
                Context(git.folder).add(notes[-1].text)
            elif may_digest:
                digest(knowq, git.folder)

    knowq("init")
    notes.append(similar_note(rng, "firstz"))
    Context(git.folder).fill(notes[0].text)
    digest(knowq, git.folder)
    work(git, may_digest=False) if rng.random() < 0.5 else None
    git.commit("Base")
    side = git
    if operation == "worktree":
        side = Git(git.folder.with_name(f"{git.folder.name}-tree"), git.env)
        git("worktree", "add", "-b", "topic", side.folder)
    elif operation != "stash":
        git("checkout", "-b", "topic")
    work(side)
    if operation == "stash":
        git("stash", "--include-untracked")
    elif operation == "worktree":
        digest(knowq, side.folder)
    else:
        git.commit("Topic")
        git("checkout", "main")
    work(git)
    git.commit("Main")
    if operation == "worktree":
        side.commit("Topic")
    if not has_run_knowq and operation != "stash":
        digest(knowq, git.folder)
        git.commit("The rest")
        git = clone_of(git)
        git("branch", "topic", "origin/topic")
    joining = {
        "stash": ("stash", "pop"),
        "rebase": ("rebase", "main", "topic"),
        "cherry-pick": ("cherry-pick", "topic"),
    }
    git(*joining.get(operation, ("merge", "topic")))
    digest(knowq, git.folder)
    context = Context(git.folder)
    left = context.buffer.read_text() if context.buffer.exists() else ""
    return [*problems(notes, context), *(("left", w) for w in left.split())]


def clone_of(git):
    git("clone", ".", folder := git.folder.with_name(f"{git.folder.name}-clone"))
    return Git(folder, git.env)


def test_a_careless_agents_notes_arrive_once_and_whole_or_stay_with_a_reason(knowq, project):
    for seed in range(25):
        (project / str(seed)).mkdir()
        assert sloppy_trial(knowq.at(project / str(seed)), seed) == [], seed


@pytest.mark.parametrize("has_run_knowq", [True, False])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_similar_notes_come_through_git_once_and_whole(knowq, operation, has_run_knowq):
    assert git_trial(knowq, OPERATIONS.index(operation), operation, has_run_knowq) == []
