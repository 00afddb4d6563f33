"""Notes in several branches and clones, and in a buffer that git tracks."""

import os
import signal
from contextlib import ExitStack

import pytest

from tests.support.context import Context, entry
from tests.support.git import Git

SHARED = ("File: a.py", "Detail: Same words", "Source: user dialogue", "Confidence: high")
WHOLE = "".join(f"\n  - {line}" for line in SHARED)


def clone(git, name):
    git("clone", ".", git.folder.parent / name)
    return Git(git.folder.parent / name, git.env)


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_conflict_in_a_tracked_buffer_tears_no_note(knowq, git, context, style, newline):
    base = {".ai-context/buffer.md": entry("Base").replace("\n", newline)}
    git.commit("Base", base | {".gitattributes": ".ai-context/buffer.md merge=union\n"})
    knowq("search", "anything")
    git("branch", "topic")
    for branch in ("topic", "main"):
        git("checkout", branch)
        context.add(entry(f"On {branch}", *SHARED, f"Why: {branch}").replace("\n", newline))
        git.commit("Note")
    assert "CONFLICT" in git("-c", f"merge.conflictStyle={style}", "merge", "topic", check=False)
    assert knowq.json("digest")["entries"] == 3
    whole = [f"- On {branch}{WHOLE}\n  - Why: {branch}\n" for branch in ("main", "topic")]
    assert ([context.count(each) for each in whole], context.buffer.read_text()) == ([1, 1], "")


def test_init_keeps_scratch_files_out_of_a_clone_that_never_runs_knowq(knowq, git, context):
    git.write({".gitignore": "build/\r\n*.log"})
    assert len(knowq.json("init")["updated"]) == 1
    assert knowq.json("init")["updated"] == []
    ignored = (git.folder / ".gitignore").read_bytes()
    assert ignored.startswith(b"build/\r\n*.log\r\n/knowz-pending.md\r\n")
    git.commit("Set up")
    other = clone(git, "other")
    names = ("knowz-pending.md", ".ai-context/buffer.md", ".ai-context/.last-flush-time")
    other.write(dict.fromkeys(names, "mine"))
    assert other("status", "--porcelain") == ""


def test_init_keeps_what_the_user_decided(knowq, git):
    rules = {
        ".gitignore": "!knowz-pending.md\n",
        ".gitattributes": ".ai-context/buffer.md -merge\n",
    }
    git.write(rules | {"knowz-pending.md": ""})
    knowq("init")
    assert "knowz-pending.md" in git("status", "--porcelain")
    assert (git.folder / ".gitattributes").read_text() == rules[".gitattributes"]


def test_one_authors_two_clones_never_meet_in_one_increment(knowq, git, context):
    context.fill(entry("Base"))
    knowq("digest")
    git.commit("Base")
    second = clone(git, "second")
    for each in (git, second):
        Context(each.folder).fill(entry(f"In {each.folder.name}", *SHARED))
        knowq.at(each.folder)("digest")
        each.commit("Notes")
    assert git.files_in("HEAD") & second.files_in("HEAD") == set()


def test_note_does_not_wait_for_a_digest_and_overlapping_digests_lose_nothing(knowq, git, context):
    context.fill(entry("One"))
    fault = knowq.arm("digest.drafted", signal.SIGSTOP)
    jobs = [knowq.json("digest", "--no-wait")["job_id"]]
    with ExitStack() as frozen:
        frozen.callback(os.kill, fault.wait(), signal.SIGCONT)
        knowq("note", "decision", "Two")
        jobs.append(knowq.json("digest", "--no-wait")["job_id"])
    for job in jobs:
        knowq("jobs", "wait", job)
    assert (context.count("- One"), context.count("- Two")) == (1, 1)
