"""`--since` and `--status`."""

from datetime import date, timedelta

import pytest

from tests.support.aging import Team
from tests.support.queue import LOCAL, write_vaults

RECENTLY = date.today() - timedelta(10)


@pytest.fixture
def team(knowq, git):
    team = Team(knowq, git)
    team.adrs(
        {
            "1-old.md": "# Old queue\n\nDate: 2020-03-01\n\nStatus: Superseded by [2](2-new.md)\n",
            "2-new.md": "# New queue\n\nDate: 2020-03-02\n\nStatus: Accepted\n",
            "3-next.md": f"# Next queue\n\nDate: {RECENTLY}\n\nStatus: Proposed\n",
        }
    )
    return team


def test_since_takes_dates_as_people_write_them_and_includes_that_day(team):
    two, one = ["Next queue", "New queue"], ["Next queue"]
    spellings = {"2020-03-02": two, "2 March 2020": two, "2020-03-02T09:00:00Z": two}
    spellings |= {"2020-04": one, "2021": one, "2w": one, "10 days ago": one, "yesterday": []}
    for since, titles in spellings.items():
        assert team.titles("list", "--since", since) == titles, since
    assert {*team.titles("search", "queue", "--since", "2020-03-02")} == {*two}
    for unclear in ("3/2/2020", "2020-02-30", "soon", ""):
        assert "2026-03-02" in team.knowq.json("list", "--since", unclear, status=2)["fix"]


def test_since_holds_for_commits_notes_and_a_local_vault(team):
    team.git("commit", "--allow-empty", "-m", "Drop the queue", "--date", "2019-01-01T12:00:00Z")
    team.git.commit("Mend the queue")
    write_vaults(team.git.folder, Own=LOCAL)
    team.knowq("save", "A saved queue", "--body", "Today.")
    team.note("A noted queue")
    result = team.knowq.json("search", "queue", "--since", "2020")
    assert [each["title"] for each in result["commits"]] == ["Mend the queue"]
    assert len(result["items"]) == 2
    assert team.titles("list", "--since", "2020") == ["A saved queue"]
    assert team.titles("list", "--since", "2999") == []


def test_status_brings_no_record_of_another_status(team):
    for status, title in {"superseded": "Old", "current": "New", "proposed": "Next"}.items():
        assert team.titles("search", "queue", "--status", status) == [f"{title} queue"]
        assert team.titles("list", "--status", status, "--limit", "1") == [f"{title} queue"]
    team.knowq("list", "--status", "fine", status=2)


@pytest.mark.parametrize("command", [["show"], ["verify"], ["forget"], ["list", "--category"]])
def test_an_argument_in_another_encoding_is_explained(team, command):
    team.adrs({"0001.md": "# Fares\n"})

    assert "not UTF-8" in team.knowq(*command, "caf\udce9.md", status=2).stderr
