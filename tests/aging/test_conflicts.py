import pytest

from knowq.aging.knowledge import Knowledge
from knowq.digest.notes import both_hold, choose
from knowq.project.root import Project
from knowq.vaults.library import Library
from tests.support.agents import context_of
from tests.support.queue import LOCAL, write_vaults


def pairs(team):
    conflicts = team.knowq.json("check")["conflicts"]
    return [{side["title"] for side in each["sides"]} for each in conflicts]


def settle(team, verdict, *ids):
    with Knowledge(Library(Project(team.git.folder))) as knowledge:
        return verdict(knowledge, *ids)


@pytest.fixture
def torn(team):
    """Two notes that disagree, and one on their file that does not."""
    team.add("fares.py", "other.py")
    team.cents = team.note("Fares are whole cents", "--file", "fares.py")
    team.floats = team.note("Fares are stored as floating point dollars", "--file", "fares.py")
    team.note("Children ride free", "--file", "fares.py")
    team.note("Fares are shown in bold", "--file", "other.py")
    return team


def test_every_front_end_gives_both_sides(torn):
    [conflict] = torn.knowq.json("check", "--strict", status=3)["conflicts"]
    assert set(conflict["records"]) == {torn.cents, torn.floats}
    for command in (["search", "whole cents"], ["list", "--kind", "note"]):
        contested = {e["id"]: e["contested_by"] for e in torn.knowq.json(*command)["items"]}
        assert contested[torn.cents] == [torn.floats]
    assert "Contested by: Fares are whole cents" in torn.knowq("show", torn.floats).stdout
    assert torn.brief().count("contested by") == 2
    read = {"tool_name": "Read", "tool_input": {"file_path": "fares.py"}}
    for event, fields in (("tool", read), ("prompt", {"prompt": "Why whole cents?"})):
        assert context_of(torn.knowq, event, **fields).count("contested by") == 2


def test_a_verdict_reaches_the_team_and_an_old_conflict_fails_no_branch(torn):
    base = torn.share()
    assert torn.knowq.json("check", "--base", base, "--strict")["conflicts"]

    settle(torn, both_hold, torn.cents, torn.floats)
    torn.share()

    clone = torn.clone()
    assert pairs(clone) == []
    assert len(clone.titles("search", "fares hold", "--kind", "note")) == 4


def test_the_chosen_record_supersedes_its_rivals(torn):
    assert settle(torn, choose, torn.cents[:6]) == [torn.floats]
    torn.share()

    clone = torn.clone()
    assert clone.show(torn.floats)["superseded_by"] == [torn.cents]
    assert (clone.show(torn.cents)["status"], pairs(clone)) == ("current", [])


def test_a_verdict_on_a_private_record_stays_private(team):
    team.add("fares.py")
    write_vaults(team.git.folder, Mine=LOCAL)
    shared = team.note("Fares are whole cents", "--file", "fares.py")
    team.knowq("save", "Fares are floats", "--body", "Simpler.", "--file", "fares.py")
    [private] = team.show(shared)["contested_by"]
    assert "contested" not in team.knowq("check", "--markdown").stdout.lower()

    settle(team, choose, private)
    team.share()

    assert team.show(shared)["superseded_by"] == [private]
    assert private not in team.git("log", "-p")
    assert team.clone().show(shared)["status"] == "current"


def test_rival_successors_and_one_title_with_two_texts_are_conflicts(team):
    team.knowq("init", "--shared")
    old = team.note("Retries stop after five attempts")
    team.share()
    other = team.clone()
    for each, title, text in ((team, "Give up at once", "Nine."), (other, "Try forever", "Ten.")):
        each.note(title, "--supersedes", old)
        each.knowq("save", "Opening hour", "--body", text)
    team.share()
    other.git("checkout", "-b", "theirs")
    other.knowq("digest")
    other.git("add", "-A")
    other.git("commit", "-m", "Theirs")
    team.git("pull", "--no-rebase", "--no-edit", other.git.folder, "theirs")

    assert sorted(pairs(team), key=len) == [{"Opening hour"}, {"Give up at once", "Try forever"}]


def test_decision_records_pair_by_subject_alone_unless_written_together(team):
    def adr(title, day, text):
        return f"# {title}\n\nDate: {day}\n\n## Status\n\nAccepted\n\n## Decision\n\n{text}\n"

    team.adrs(
        {
            "0001-a.md": adr("1. Cluster login", "2020-01-01", "Admins log in with GitHub."),
            "0002-b.md": adr("2. Cluster login audit", "2020-01-02", "Keep a trail for a year."),
            "0003-c.md": adr("3. Mail", "2021-01-01", "We send mail with SES."),
            "0004-d.md": adr("4. Mail provider", "2022-05-01", "We send mail with Postmark."),
        }
    )
    assert pairs(team) == [{"3. Mail", "4. Mail provider"}]


def test_hooks_say_that_files_are_gone_or_have_changed(team):
    team.add("ferry.py", "bus.py")
    team.note("Ferries wait for trains", "--file", "ferry.py")
    team.note("Buses never wait", "--file", "bus.py")
    base = team.share()
    team.remove("ferry.py")
    team.change("bus.py")
    team.change("bus.py")

    asked = context_of(team.knowq, "prompt", prompt="Why do ferries wait for trains?")
    read = context_of(team.knowq, "tool", tool_name="Read", tool_input={"file_path": "bus.py"})

    assert "stale: its files are gone)" in asked
    assert "current; its files have changed in 2 commits since)" in read
    assert team.knowq.json("search", "ferries")["items"][0]["stale"]
    team.knowq("check", "--base", base, "--strict", status=3)
    assert team.knowq.json("check", "--base", "HEAD", "--strict")["stale"]


def test_a_record_that_the_branch_deletes_is_listed_and_one_that_it_moves_is_not(team):
    team.add("a.py")
    rule = "---\nfiles: [a.py]\n---\n# Keep it pure\n"
    team.adrs({"0001-pure.md": rule, "0002-mail.md": "# Mail\n\nWe send it with SES.\n"})
    team.note("Stay small", "--file", "a.py")
    base = team.share()
    team.move("adr/0002-mail.md", "adr/0002-email.md")
    team.knowq("check", "--base", base, "--strict")
    team.remove("adr/0001-pure.md")
    team.remove(".ai-context/increments")
    team.change("a.py")

    result = team.knowq.json("check", "--base", base, "--strict", status=3)

    assert {each["title"] for each in result["removed"]} == {"Keep it pure", "Stay small"}


def test_a_successor_takes_its_predecessors_files_and_category(team):
    team.add("old.py", "b.py")
    team.knowq("init")
    team.knowq("save", "Cents", "--body", "Whole.", "--file", "old.py", "--category", "Constraint")
    team.move("old.py", "new.py")
    [first] = team.knowq.json("list")["items"]

    team.knowq("save", "Mills", "--body", "Finer.", "--supersedes", first["id"])

    [second] = team.knowq.json("list", "--file", "new.py", "--limit", "1")["items"]
    shown = team.show(second["id"])
    assert (shown["title"], shown["category"], shown["files"]) == (
        "Mills",
        "Constraint",
        ["new.py"],
    )
    third = team.note("Floats", "--supersedes", second["id"])
    assert team.show(third)["files"] == ["new.py"]
    assert team.show(team.note("Own", "--supersedes", third, "--file", "b.py"))["files"] == ["b.py"]


def test_why_says_when_it_leaves_records_out(torn):
    cut, whole = (torn.knowq.json("why", "fares.py", "--limit", limit) for limit in "23")

    assert (len(cut["records"]), len(whole["records"]), whole["warnings"]) == (2, 3, [])
    assert "more records" in cut["warnings"][0]


def test_a_private_record_is_verified_without_being_named(team):
    team.add("fares.py")
    write_vaults(team.git.folder, Mine=LOCAL)
    team.knowq("save", "Fares are floats", "--body", "Simpler.", "--file", "fares.py")
    team.git("rm", "fares.py")
    team.git("commit", "-m", "Drop the fares")
    [stale] = team.knowq.json("review")["entries"]

    team.knowq("review", "dismiss", stale["id"])
    team.share()

    assert not team.show(stale["id"])["stale"]
    assert stale["id"][:8] not in team.git("log", "-p")
