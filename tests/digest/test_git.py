"""Staging, amending and branches, in real repositories."""

from pathlib import Path

import pytest

from knowq.client.jobs import JobClient
from knowq.digest.intake import digest_request, post_commit_request
from knowq.digest.messages import DigestResult
from knowq.git.repository import neutral_environment
from knowq.project.root import Project
from knowq.project.settings import Settings
from producers.install import git as hook
from tests.support.context import Context, entry, section
from tests.support.git import Git
from tests.support.waiting import wait_until


def own_files(context):
    return {f".ai-context/increments/{path.name}" for path in context.increments}


def reasons(result):
    return {each["reason"] for each in result["not_staged"]}


def diverge(git):
    git("checkout", "-b", "topic")
    git.commit("Theirs", {"README.md": "theirs\n"})
    git("checkout", "main")
    git.commit("Ours", {"README.md": "ours\n"})


def test_only_our_own_files_are_staged(knowq, git, context):
    git.write({".ai-context/increments/draft.txt": "mine", "README.md": "edited"})
    context.fill(entry("One"))
    head = git.head
    result = knowq.with_env(GIT_DIR="/nowhere").json("digest")
    assert git.staged == set(result["staged"]) == own_files(context)
    assert git("diff-files", "--name-only") == "README.md"
    assert git.head == head


def test_staging_can_be_turned_off(knowq, git, context):
    context.fill(entry("One"))
    knowq.with_env(KNOWQ_DIGEST_STAGE="false")("digest")
    git.write({"knowq.toml": "[digest]\nstage = false\n"})
    context.fill(entry("Two"))
    assert knowq.json("digest")["entries"] == 1
    assert git.staged == set()


def test_an_ignored_increment_is_reported_and_left(knowq, git, context):
    git.write({".gitignore": "increments/\n"})
    context.fill(entry("One"))
    assert "Not staged, because git ignores it: .ai-context/increments/" in knowq("digest").stdout
    assert git.staged == set()


@pytest.mark.parametrize("notes", ["", entry("One")])
def test_a_tracked_buffer_leaves_git_with_the_next_digest(knowq, git, context, notes):
    scratch = [".ai-context/buffer.md", ".ai-context/.last-flush-time"]
    git.commit("As it used to be", dict(zip(scratch, (notes, "1\n"), strict=True)))
    assert knowq.json("digest", "--amend")["untracked"] == scratch
    git("add", "--all")
    assert set(git("ls-files").split()) == {"README.md", *own_files(context)}
    assert (context.buffer.exists(), knowq("digest").stdout) == (True, "")


def test_a_buffer_that_the_team_chose_to_track_stays_in_git(knowq, git, context):
    git.commit("Ours", {".gitignore": "!buffer.md\n", ".ai-context/buffer.md": entry("One")})
    assert knowq.json("digest")["untracked"] == []


def test_what_index_lock_kept_out_is_staged_by_the_next_digest(knowq, git, context):
    lock = git.folder / ".git" / "index.lock"
    lock.touch()
    context.fill(entry("One"))
    assert reasons(knowq.json("digest")) == {"another git process holds index.lock"}
    lock.unlink()
    context.fill(entry("Two"))
    knowq.with_env(KNOWQ_AUTHOR="Somebody else")("digest")
    assert len(context.increments) == 2
    assert git.staged == own_files(context)


@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_during_an_operation_the_increment_is_unstaged_and_survives_an_abort(
    knowq, git, context, operation
):
    context.fill(entry("Before"))
    knowq("digest")
    git.commit("Notes")
    diverge(git)
    git(operation, "topic", check=False)
    head = git.head
    context.fill(entry("During"))
    assert post_commit_request(Project(git.folder), Settings(), head) is None
    result = knowq.json("digest", "--amend")
    assert reasons(result) == {result["not_amended"]} == {f"a {operation} is under way"}
    assert git.head == head
    git(operation, "--abort")
    assert context.count("- During") == 1


def test_a_rebase_continues_after_a_digest(knowq, git, context):
    context.fill("")
    context.last_flush.write_text("1\n")
    git.commit("Context")
    diverge(git)
    git("rebase", "topic", check=False)
    context.fill(entry("During"))
    knowq("digest")
    git.write({"README.md": "resolved\n"})
    git("add", "README.md")
    git("-c", "core.editor=true", "rebase", "--continue")
    assert (git("branch", "--show-current"), context.count("- During")) == ("main", 1)


@pytest.mark.parametrize("base_has_increment", [False, True])
def test_two_branches_digests_of_one_day_merge(knowq, git, context, base_has_increment):
    if base_has_increment:
        context.fill(entry("Base"))
        knowq("digest")
        git.commit("Base")
    git("branch", "topic")
    for n, branch in enumerate(["topic", "main"]):
        git("checkout", branch)
        Context(git.folder).fill(entry("Same start", f"Detail: on {branch}"))
        knowq("digest")
        context.last_flush.write_text(f"{n}\n")
        git.commit("Notes")
    git("merge", "topic")
    assert (context.count("on topic"), context.count("on main")) == (1, 1)
    assert context.count("- Base") == base_has_increment


def test_a_buffer_that_a_checkout_brings_back_is_not_digested_twice(knowq, git, context):
    before = git.commit("Buffer", {".ai-context/buffer.md": entry("Shared")})
    knowq("digest")
    git.commit("Notes")
    git("checkout", before, "--", ".ai-context/buffer.md")
    context.add(entry("Own"))
    assert "1 repeated note cleared" in knowq("digest").stdout
    assert (context.count("- Shared"), context.count("- Own")) == (1, 1)


def test_a_commits_files_are_listed_but_no_note_is_tied_to_them(knowq, git):
    git.commit("Work", {"应用 one/src/名字.py": "x", "other.py": "x"})
    inner = Context(git.folder / "应用 one")
    inner.fill(entry("No file named"))
    knowq.at(inner.folder.parent)("digest", "--trigger", "post-commit")
    assert section(inner.text, "Affected Files") == "- `general` → DECISION\n"
    assert knowq.at(inner.folder.parent).json("search", "--file", "src/名字.py")["items"] == []
    assert section(inner.text, "Changes") == "- `src/名字.py`: added in the commit\n"
    assert git.head[:12] in section(inner.text, "Evidence")
    assert git.staged == {f"应用 one/{name}" for name in own_files(inner)}


def test_amending_takes_no_other_work_and_runs_no_hook(knowq, git, context):
    before = git.commit("Work\n\nWhy.", {"a.py": "x"})
    described = git("log", "--format=%an %ad %P %B")
    for name in ("post-commit", "post-rewrite", "reference-transaction"):
        git.write({f".git/hooks/{name}": "#!/bin/sh\ntouch hook-ran\n"})
        (git.folder / ".git/hooks" / name).chmod(0o755)
    git.write({"staged.py": "x"})
    git("add", "staged.py")
    context.fill(entry("One"))
    assert knowq.json("digest", "--amend")["amended"] == git.head != before
    assert git.files_in("HEAD") == {"a.py", *own_files(context)}
    assert git("log", "--format=%an %ad %P %B") == described
    assert git.staged == {"staged.py"}
    assert not (git.folder / "hook-ran").exists()


def push(git):
    git("init", "--bare", "../remote.git")
    git("remote", "add", "origin", "../remote.git")
    git("push", "origin", "main")


def sign(git):
    signed = git("cat-file", "commit", "HEAD").replace("\n\n", "\ngpgsig made up\n\n", 1)
    git.write({"../signed": signed})
    git("update-ref", "HEAD", git("hash-object", "-w", "-tcommit", "../signed"))


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (push, "the commit is already pushed to origin/main"),
        (sign, "the commit is signed"),
        (lambda git: git("tag", "v1"), "the commit is also on v1"),
        (lambda git: git("checkout", "--detach"), "HEAD is detached"),
        (lambda git: git.write({".gitignore": ".ai-context/"}), "git ignores it"),
    ],
)
def test_an_unsafe_amend_is_refused(knowq, git, context, prepare, reason):
    prepare(git)
    head = git.head
    context.fill(entry("One"))
    assert f"Not amended: {reason}." in knowq("digest", "--amend").stdout
    assert (git.head, context.count("- One")) == (head, 1)


def test_a_late_job_leaves_a_newer_commit_alone(knowq, git, context, monkeypatch):
    for name, value in knowq.env.items():
        monkeypatch.setenv(name, value)
    context.fill(entry("One"))
    request = post_commit_request(Project(git.folder), Settings(digest_amend=True), git.head)
    newer = git.commit("Newer", {"b.py": "x"})
    client = JobClient(git.folder)
    result = client.wait(client.submit(request), DigestResult)
    assert "HEAD has moved" in result.not_amended
    assert (git.head, git.staged) == (newer, own_files(context))


@pytest.mark.parametrize(
    ("setting", "option", "trigger", "amends"),
    [
        (None, "amend = true", "post-commit", False),
        (True, "", "post-commit", True),
        (True, "amend = false", "post-commit", False),
        (True, "", "session-end", False),
    ],
)
def test_only_the_user_can_turn_amending_on(project, setting, option, trigger, amends):
    (project / "knowq.toml").write_text(f"[digest]\n{option}\n")
    request = digest_request(Project(project), Settings(digest_amend=setting), trigger=trigger)
    assert request.arguments["amend"] is amends


def test_a_real_commit_in_a_worktree_is_digested_and_amended_once(knowq, git, tmp_path):
    hook.install(Project(git.folder))
    git("worktree", "add", tmp_path / "tree")
    tree = Git(tmp_path / "tree", knowq.with_env(KNOWQ_DIGEST_AMEND="true").env)
    context = Context(tree.folder)
    context.fill(entry("From the hook"))
    tree.write({"a.py": "x"})
    tree("add", "a.py")
    tree("commit", "-m", "Work")
    wait_until(lambda: len(tree.files_in("HEAD")) > 1, "the amend")
    assert tree.files_in("HEAD") == {"a.py", *own_files(context)}
    assert "- trigger: post-commit" in context.text
    assert "`a.py`: added in the commit" in context.text
    assert tree("reflog", "--format=%gs").count("amend") == 1
    assert not Path(git.folder, ".ai-context").exists()


def test_a_lasting_process_inherits_none_of_gits_variables(monkeypatch):
    for name in ("GIT_DIR", "GIT_COMMITTER_NAME", "GIT_CONFIG_PARAMETERS", "GITHUB_KEPT"):
        monkeypatch.setenv(name, "x")
    kept = neutral_environment()
    assert [name for name in kept if name.startswith("GIT_")] == []
    assert "GITHUB_KEPT" in kept
