"""What git does to a committed buffer, and what a digest makes of it."""

import os
import signal
from contextlib import ExitStack

import pytest

from tests.support.context import Context, entry
from tests.support.git import Git

SHARED = ("File: a.py", "Detail: Same words", "Source: user dialogue", "Confidence: high")
WHOLE = "".join(f"\n  - {line}" for line in SHARED)
OLD_RULES = "*.png binary\n" + "".join(
    f"**/.ai-context/{name} merge=union\n"
    for name in (".last-flush-time", "buffer.md", "increments/*.md")
)


def merge_two_notes(git, context, check=True):
    context.fill("")
    git.commit("Base")
    git("branch", "topic")
    for branch in ("topic", "main"):
        git("checkout", branch)
        context.fill(entry(f"On {branch}", *SHARED))
        git.commit("Note")
    git("merge", "topic", check=check)


def clone(git, name):
    git("clone", ".", git.folder.parent / name)
    return Git(git.folder.parent / name, git.env)


def test_the_union_rules_of_an_earlier_release_are_replaced(knowq, git, context):
    git.write({".git/info/attributes": OLD_RULES})
    knowq("digest")
    merge_two_notes(git, context)
    assert context.buffer.read_text() == entry("On main", *SHARED) + entry("On topic", *SHARED)
    assert (git.folder / ".git/info/attributes").read_text().startswith("*.png binary\n")


@pytest.mark.parametrize("rules", [OLD_RULES, ""], ids=["union", "conflict"])
def test_a_note_that_a_merge_has_torn_is_restored(knowq, git, context, rules):
    git.write({".git/info/attributes": rules})
    merge_two_notes(git, context, check=bool(rules))
    assert context.buffer.read_text().count("Same words") == 1
    fault = knowq.arm("digest.written") if rules else None
    assert "1 note torn by a merge, restored" in knowq("digest").stdout
    assert [context.count(f"- On {branch}{WHOLE}") for branch in ("main", "topic")] == [1, 1]
    assert (context.count("<!-- knowq:"), context.buffer.read_text()) == (2, "")
    assert not fault or fault.wait()


def test_a_note_that_two_merges_have_torn_is_restored(knowq, git, context):
    whole, head = entry("First", *SHARED), entry("First").rstrip("\n") + "\n"
    second, second_head = entry("Second", *SHARED), entry("Second").rstrip("\n") + "\n"
    third = entry("Third", *SHARED)
    for text in (whole, second, third, head + second, head + second_head + third):
        context.fill(text)
        git.commit("Notes")
    assert knowq.json("digest")["mended"] == 2
    assert [context.count(f"- {each}{WHOLE}") for each in ("First", "Second", "Third")] == [1] * 3


@pytest.mark.parametrize("command", [["index"], ["save", "Title", "--body", "Text"]])
def test_a_teammates_first_job_readies_their_clone(knowq, git, context, command):
    knowq("init")
    git.commit("Set up")
    other = clone(git, "other")
    knowq.at(other.folder)(*command)
    merge_two_notes(other, theirs := Context(other.folder))
    assert theirs.buffer.read_text() == entry("On main", *SHARED) + entry("On topic", *SHARED)


def test_a_job_leaves_git_alone_where_the_team_has_no_rules(knowq, git):
    before = (git.folder / ".git/config").read_bytes()
    knowq("index")
    assert (git.folder / ".git/config").read_bytes() == before


def test_a_line_that_a_person_took_out_or_added_stays_so(knowq, git, context):
    other = entry("Other", "Source: a guess")
    for text in (
        entry("Cut", "Source: a guess") + entry("Grown") + other,
        entry("Cut") + entry("Grown", "Why: later") + other,
    ):
        context.fill(text)
        git.commit("Notes")
    context.add(entry("New", "Source: a guess"))
    result = knowq.json("digest")
    assert (result["entries"], result["mended"], context.count("a guess")) == (4, 0, 2)


def test_a_line_that_a_person_moved_to_another_note_stays_there(knowq, git, context):
    context.fill(entry("One", "File: a.py") + entry("Two"))
    git.commit("Notes")
    context.fill(entry("One") + entry("Two", "File: a.py"))
    assert knowq.json("digest")["mended"] == 0
    assert context.count("- Two\n  - File: a.py") == 1


def test_a_merge_works_when_knowq_has_moved(knowq, git, context):
    knowq("digest")
    command = git("config", "merge.knowq-notes.driver")
    git("config", "merge.knowq-notes.driver", f"/gone/{command}")
    merge_two_notes(git, context)
    assert context.buffer.read_text().count(WHOLE) == 2


def test_init_readies_a_clone_that_never_runs_knowq(knowq, git, context):
    git.write({".gitignore": "build/\r\n*.log", ".gitattributes": "*.png binary"})
    assert len(knowq.json("init")["updated"]) == 2
    assert knowq.json("init")["updated"] == []
    assert (git.folder / ".gitignore").read_bytes() == b"build/\r\n*.log\r\n/knowz-pending.md\r\n"
    assert (git.folder / ".gitattributes").read_text().startswith("*.png binary\n")
    git.write({"knowz-pending.md": "mine"})
    git.commit("Set up")
    assert "knowz-pending.md" not in git.files_in("HEAD")
    other = clone(git, "other")
    other("branch", "topic")
    for time, branch in enumerate(["topic", "main"]):
        other("checkout", branch)
        other.commit("Digest", {".ai-context/.last-flush-time": f"{time}\n"})
    other("merge", "topic")


def test_init_keeps_what_the_user_decided(knowq, git):
    git.write(
        {".gitignore": "!knowz-pending.md\n", ".gitattributes": ".ai-context/buffer.md -merge\n"}
    )
    knowq("init")
    assert (git.folder / ".gitignore").read_text() == "!knowz-pending.md\n"
    assert (git.folder / ".gitattributes").read_text().count("buffer.md") == 1


def test_one_authors_two_clones_never_meet_in_one_increment(knowq, git, context):
    context.fill(entry("Base"))
    knowq("digest")
    git.commit("Base")
    second = clone(git, "second")
    for each in (git, second):
        Context(each.folder).fill(entry(f"In {each.folder.name}", *SHARED))
        knowq.at(each.folder)("digest")
        each.commit("Notes")
    assert git.files_in("HEAD") & second.files_in("HEAD") <= {".ai-context/.last-flush-time"}


@pytest.mark.parametrize("place", ["stash", "worktree"])
@pytest.mark.parametrize("is_kept", [True, False])
def test_a_note_waits_while_its_increment_elsewhere_is_uncommitted(
    knowq, git, context, tmp_path, place, is_kept
):
    context.fill(entry("Shared"))
    git.commit("Buffer")
    tree = Git(tmp_path / "tree", git.env)
    if place == "worktree":
        git("worktree", "add", tree.folder)
        knowq.at(tree.folder)("digest")
    else:
        knowq("digest")
        git("stash")
    assert "1 note left in the buffer: already in an uncommitted" in knowq("digest").stdout
    assert (context.increments, context.buffer.read_text()) == ([], entry("Shared"))
    if place == "stash":
        git("stash", "pop" if is_kept else "drop")
    elif is_kept:
        tree.commit("Notes")
        git("merge", "tree")
    else:
        git("worktree", "remove", "--force", tree.folder)
    knowq("digest")
    assert (context.count("- Shared"), context.buffer.read_text()) == (1, "")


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
