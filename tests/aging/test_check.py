from dataclasses import replace
from functools import partial

import pytest

from tests.support.queue import LOCAL, write_vaults


@pytest.fixture
def branched(team):
    """On a branch that renamed one file and removed another, while `main` changed a third."""
    team.git("branch", "-M", "main")
    team.add("a.py", "b.py", "c.py", "d.py")
    team.note("About a", "--file", "a.py")
    team.note("Keep b.py pure", type="constraint")
    team.note("About c", "--file", "c.py")
    team.note("About b and d", "--file", "b.py", "--file", "d.py")
    team.share()
    team.git("branch", "work")
    team.change("c.py")
    team.git("switch", "work")
    team.move("a.py", "src/alpha.py")
    team.remove("b.py")
    return team


TOUCHED = ["Keep b.py pure", "About b and d", "About a"]


def test_it_lists_what_the_branch_touches_in_a_fresh_checkout_without_redis(branched):
    clone = branched.clone()
    clone.knowq = clone.knowq.with_env(KNOWQ_REDIS_URL="unix:///no/such/socket")

    result = clone.knowq.json("check", "--base", "main")

    assert [each["title"] for each in result["touched"]] == TOUCHED
    assert result["touched"][2]["files"] == ["src/alpha.py"]
    assert [(each["title"], each["files"]) for each in result["stale"]] == [(TOUCHED[0], ["b.py"])]
    assert clone.git("status", "--short") == ""
    clone.knowq("check", "--base", "main", "--strict", status=3)
    assert "no branch, tag or commit" in clone.knowq("check", "--base=-p", status=1).stderr


def test_a_shallow_clone_says_what_it_cannot_see(branched):
    both = branched.clone("--depth=1", "--no-single-branch")
    touched, stale = both.check("--base", "main")
    assert (set(touched), stale) == ({*TOUCHED, "About c"}, [TOUCHED[0]])

    alone = branched.clone("--depth=1")
    result = alone.knowq.json("check", "--base", "main")
    assert (result["base"], result["touched"]) == (None, [])
    assert [(each["title"], each["unsure"]) for each in result["stale"]] == [("About a", True)]
    assert "lacks main" in alone.knowq("check", "--base", "main", "--markdown").stdout

    alone.git("fetch", "--unshallow")
    assert alone.check("--base", "HEAD") == ([], [TOUCHED[0]])


def test_verifying_on_the_branch_satisfies_strict_until_the_next_change(team):
    team.add("a.py", "b.py")
    notes = [team.note(name, "--file", name) for name in ("a.py", "b.py")]
    base = team.git.commit("Decide")
    team.remove("b.py")
    team.git.write({"a.py": "changed\n"})
    team.knowq("check", "--base", base, "--strict", status=3)

    for note in notes:
        team.knowq("verify", note)
    team.knowq("check", "--base", base, "--strict")
    team.git.commit("Change and verify")
    assert team.clone().knowq.json("check", "--base", base, "--strict")["stale"] == []

    team.change("a.py")
    team.knowq("check", "--base", base, "--strict", status=3)


def test_a_verification_outlives_a_squash_in_a_project_below_the_repositorys_top(team):
    team.add("app/a.py", "a.py")
    (team.git.folder / "app" / ".ai-context").mkdir()
    app = replace(team, knowq=team.knowq.at(team.git.folder / "app"))
    note = app.note("A", "--file", "a.py")
    base = app.share()
    team.move("app/a.py", "app/b.py")
    assert app.check("--base", base) == (["A"], [])
    app.knowq("verify", note)
    team.git("reset", "--soft", base)
    app.share("Squashed")
    team.change("a.py")
    assert app.show(note)["commits_since"] == 0

    team.change("app/b.py")
    assert app.show(note)["commits_since"] == 1


def test_what_git_cannot_see_is_not_gone(team):
    team.add("lib/util.py", "old/tool.py")
    team.git.commit("Ignore", {".gitignore": "build/\n.env\n*.pyc\n"})
    for path in (".env", "build/app.js", "util.py", "/etc/hosts", "old"):
        team.note(path, "--file", path)
    team.git.commit("Decide")
    team.git.write({"old/tool.pyc": ""})
    team.remove("old/tool.py")

    assert team.check("--base", "HEAD") == ([], ["old"])


def test_a_records_text_stays_text_in_a_pull_request(team):
    team.note("Ask @ana <img src=x> [see](http://x.test) #12 `a|b`", "--file", "README.md")
    team.git.write({"README.md": "changed\n"})

    printed = team.knowq("check", "--markdown").stdout

    assert (
        r"Ask @&#8203;ana &lt;img src=x&gt; \[see\](http:&#8203;//x.test) #&#8203;12 \`a\|b\`"
    ) in printed
    assert "`README.md`" in printed


def test_without_git_it_still_finds_what_is_gone(knowq):
    knowq("note", "decision", "Gone", "--file", "src/gone.py")

    assert [each["title"] for each in knowq.json("check")["stale"]] == ["Gone"]
    assert "no git repository" in knowq("check", "--base", "main", status=1).stderr


def test_a_pull_request_is_told_nothing_of_private_records(team):
    write_vaults(team.git.folder, Mine=LOCAL, Drafts="folder:drafts")
    ignored = "---\nfiles: [README.md]\n---\n# Secret draft\n"
    team.git.write({"drafts/a.md": ignored, ".gitignore": "drafts/\n"})
    old = team.note("Shared rule", "--file", "README.md")
    team.note("Shared successor", "--file", "README.md", "--supersedes", old)
    save = partial(team.knowq.json, "save", "--vault", "Mine", "--file", "README.md", "--body", "X")
    save("Secret rival", "--supersedes", old)
    save("Secret forerunner")
    ids = {e["title"]: e["id"] for e in team.knowq.json("list", "--vault", "Mine")["items"]}
    for name in ("one", "two"):
        team.note(f"Shared {name}", "--supersedes", ids["Secret forerunner"])
    team.git.write({"README.md": "changed\n"})

    own, shared = (team.knowq("check", *flags) for flags in ([], ["--markdown"]))

    assert all(f"Secret {word}" in own.stdout for word in ("draft", "rival", "forerunner"))
    assert "Shared successor" in shared.stdout
    assert not [each for each in ("Secret", *ids.values()) if each in shared.stdout + shared.stderr]
