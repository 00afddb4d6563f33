"""A team whose earlier knowq tracked the buffer and installed merge drivers."""

import pytest

from tests.capture.support import titles
from tests.support.context import Context, entry
from tests.support.git import Git
from tests.upgrade.record import RELEASES
from tests.upgrade.record_team import DETAILS, copy_renaming

FIELDS = ("File: fares.py", "Detail: Same words", "Source: user dialogue")
WHOLE = "".join(f"\n  - {line}" for line in FIELDS)
ON_MAIN = ("Digested and committed", "Committed in the buffer", "Still in the buffer")


def recorded_clone(folder, env):
    copy_renaming(RELEASES / "851f6c1" / "team", folder, "_git", ".git")
    (folder / ".git/refs").mkdir(exist_ok=True)
    return Git(folder, env)


@pytest.fixture
def git(knowq):
    return recorded_clone(knowq.project, knowq.env)


@pytest.fixture
def upgraded(knowq, git):
    """The first digest of this release is committed."""
    result = knowq("digest")
    assert "Staged the removal of .ai-context/buffer.md" in result.stdout
    git.commit("Upgrade")
    assert "buffer.md" not in git("ls-files")
    return git


def assert_once_and_whole(knowq, *summaries):
    assert knowq.json("restore", "--all")["missing"] == []
    knowq("digest")
    context = Context(knowq.project)
    assert {each: context.count(f"- {each}{WHOLE}\n") for each in summaries} == dict.fromkeys(
        summaries, 1
    )
    assert (context.count("<!-- knowq:"), context.buffer.read_text()) == (len(summaries), "")


def test_all_that_it_stored_opens_and_git_can_destroy_none_of_it(knowq, git):
    assert [each["title"] for each in knowq.json("restore")["missing"]] == ["Cleaned away"]
    git("reset", "--hard")
    git("clean", "-fdx")
    assert_once_and_whole(knowq, *ON_MAIN)
    assert titles(knowq) == ["Cleaned away", "Fares are whole cents", "Not committed"]
    [fares] = knowq.json("search", "cents")["items"]
    assert knowq.json("show", fares["id"])["content"].endswith("At display.")
    for name in ("api", "web"):
        assert titles(knowq.at(git.folder / "services" / name)) == [f"Private to {name}"]


def test_the_drivers_leave_the_clone_and_init_takes_their_rules_out(knowq, git):
    knowq("list")
    assert "knowq" not in git("config", "--local", "--list")
    assert "knowq" not in (git.folder / ".git/info/attributes").read_text()
    assert len(knowq.json("init")["updated"]) == 2
    assert not (git.folder / ".gitattributes").exists()
    assert "/.ai-context/buffer.md\n" in (git.folder / ".gitignore").read_text()


@pytest.mark.parametrize("their_note", ["committed", "stashed"])
@pytest.mark.parametrize("has_run_knowq", [True, False])
def test_a_teammate_with_notes_pulls_the_upgrade(knowq, upgraded, their_note, has_run_knowq):
    theirs = recorded_clone(upgraded.folder.with_name("theirs"), knowq.env)
    for command in (("reset", "--hard"), ("clean", "-fd")):
        theirs(*command)
    Context(theirs.folder).add(entry("The teammate's", *FIELDS))
    if has_run_knowq:
        knowq.at(theirs.folder)("list")
    theirs.commit("Note") if their_note == "committed" else theirs("stash")
    theirs("pull", "--no-rebase", upgraded.folder, "main", check=False)
    if their_note == "stashed":
        theirs("stash", "pop", check=False)
    assert "buffer.md" in theirs("diff", "--name-only", "--diff-filter=U")
    assert_once_and_whole(knowq.at(theirs.folder), *ON_MAIN, "The teammate's")


def test_an_older_branch_overwrites_the_buffer_and_nothing_is_lost(knowq, upgraded):
    knowq("note", "decision", "New", *DETAILS)
    upgraded("switch", "older")
    assert "New" in [each["title"] for each in knowq.json("restore")["missing"]]
    upgraded("switch", "main")
    assert_once_and_whole(knowq, *ON_MAIN, "New")


def test_an_older_branch_is_merged_into_the_upgraded_one(knowq, upgraded):
    knowq("note", "decision", "New", *DETAILS)
    assert "CONFLICT" in upgraded("merge", "older", check=False)
    upgraded.commit("Merge")
    assert_once_and_whole(knowq, *ON_MAIN, "New", "Waits on older")
    assert ".ai-context/buffer.md" in upgraded.staged


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("has_run_knowq", [True, False])
def test_two_older_branches_are_merged(knowq, git, style, has_run_knowq):
    git("stash", "--include-untracked")
    git("switch", "older")
    if has_run_knowq:
        knowq("list")
    merged = git("-c", f"merge.conflictStyle={style}", "merge", "oldest", check=False)
    assert ("CONFLICT" in merged) == has_run_knowq
    assert_once_and_whole(knowq, ON_MAIN[0], "Waits on older", "Waits on oldest")
