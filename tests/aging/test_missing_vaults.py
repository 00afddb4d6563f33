"""A vault whose files are not in this checkout is never taken for an empty one."""

import shutil

import pytest

from tests.support.queue import write_vaults

COMMANDS = ("search fares", "list", "show {}", "brief", "check", "vaults", "doctor")
COMMANDS += ("export backup", "review list")


@pytest.fixture
def item(team):
    team.add("src/a.py")
    write_vaults(team.git.folder, Team="folder:knowledge")
    team.git.commit("Share", {"knowledge/old/fares.md": "# Fares are whole cents\n"})
    team.git.commit("Set up")
    return "knowledge/old/fares.md"


def said_by(team, command):
    outcome = team.knowq(*command.split(), status=3)
    return outcome.stdout + outcome.stderr


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("sparse-checkout set src", "sparse checkout leaves out 1 file of knowledge"),
        ("mv knowledge moved", "there is no folder knowledge. Commit"),
        (None, "`git restore knowledge`"),
    ],
)
def test_every_command_says_which_and_why(team, item, command, why):
    team.git(*command.split()) if command else shutil.rmtree(team.git.folder / "knowledge")

    for each in COMMANDS:
        said = said_by(team, each.format(item))
        assert "Team is missing" in said and why in said, each
    assert "is partial" in said_by(team, "brief")


def test_what_is_there_is_still_given(team, item):
    team.git.commit("More", {"knowledge/new/tips.md": "# Tips are whole cents\n"})
    team.git("sparse-checkout", "set", "knowledge/new")

    for command in ("search cents", "show knowledge/new/tips.md"):
        said = said_by(team, command)
        assert "Tips are whole" in said and "Team is incomplete" in said

    team.git("sparse-checkout", "add", "knowledge")
    assert len(team.titles("search", "cents")) == 2


def test_a_save_waits_until_it_can_see_the_whole_vault(team, item):
    team.git("sparse-checkout", "set", "src")
    held = team.knowq.json("save", "Fares are whole cents", "--body", "Floats.", status=3)
    assert [each["code"] for each in held["remaining"]] == ["NOT_CHECKED_OUT"]

    team.git("sparse-checkout", "add", "knowledge")
    held = team.knowq.json("flush", status=3)
    assert [each["code"] for each in held["remaining"]] == ["AMBIGUOUS_MATCH"]


def test_notes_that_are_not_checked_out_are_missing_too(team, item):
    team.git.commit("Note", {".ai-context/increments/2026-01-01_a.md": "- Tabs are wide\n"})
    team.git("sparse-checkout", "set", "knowledge")

    for command in ("search tabs", "brief", "check", "doctor"):
        assert "git sparse-checkout add .ai-context" in said_by(team, command)
    assert team.titles("list") == ["Fares are whole cents"]


def test_a_shared_vault_with_no_item_yet_is_no_failure(team):
    team.knowq("init", "--shared")
    team.git.commit("Share")
    clone = team.clone()

    for command in ("search fares", "list", "brief", "check", "vaults"):
        assert clone.knowq(*command.split()).stderr == ""
    assert "is missing" not in clone.knowq("doctor", status=None).stdout
