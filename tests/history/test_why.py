"""`why`: the records on a file, and the commits behind its lines."""

import pytest

from knowq import Knowq, KnowqError
from tests.history.test_search import clone_of
from tests.support.agents import connected

FARES = """\
def fare_in_cents(distance, passenger, timetable):
    base = timetable.lookup(distance, 'adult', rounding='down')
    return base // 2 if passenger.is_child else base
"""
RETRIES = "\n\ndef retries():\n    return read_setting('retries', default=3)\n"
WRAPPED = FARES.replace(
    "(distance, 'adult', rounding='down')",
    '(\n        distance,\n        "adult",\n        rounding="down",\n    )',
)


def behind(api, place):
    return [each.id for each in api.why(place).commits]


def test_it_gives_the_records_and_the_commits_of_those_lines_the_latest_first(
    git, known, api, knowq
):
    first = git.commit("Halve children's fares\n\nThe council asked for it.", {"fares.py": FARES})
    second = git.commit("Retry three times", {"fares.py": FARES + RETRIES})
    third = git.commit("Retry more", {"fares.py": FARES + RETRIES.replace("=3", "=5")})
    known.write("buffer.md", "[CONSTRAINT] Fares are whole cents\n  - File: fares.py\n")

    result = knowq.json("why", "fares.py:3")

    assert [each["title"] for each in result["records"]] == ["Fares are whole cents"]
    [commit] = result["commits"]
    assert (commit["id"], commit["content"]) == (first, "The council asked for it.")
    assert (commit["status"], commit["author"]) == ("current", git("log", "-1", "--format=%an"))
    assert behind(api, "fares.py:7") == behind(api, "fares.py#L6-L7") == [third, second]
    assert behind(api, "fares.py") == behind(api, "fares.py:1-900") == [third, second, first]
    assert "The council asked for it." in knowq("why", "fares.py:3").stdout


def test_it_looks_past_renames_moves_and_reformatting(git, api):
    first = git.commit("Round fares down", {"a.py": FARES + RETRIES, "b.py": "import os\n"})
    git("mv", "a.py", "the fares.py")
    git.commit("Rename")
    git.commit("Indent with tabs", {"the fares.py": (FARES + RETRIES).replace("    ", "\t")})
    git.commit("Move", {"the fares.py": RETRIES, "b.py": f"import os\n{FARES}"})
    git.commit("Run the formatter", {"b.py": f"import os\n{WRAPPED}"})
    git.commit(
        "Format and add", {"the fares.py": RETRIES.replace("'", '"') + "\n" * 12 + "x = 1\n"}
    )

    assert [behind(api, f"b.py:{line}") for line in ("3", "6", "8", "2-8")] == [[first]] * 4
    assert behind(api, "the fares.py:3-4") == [first]


def test_it_passes_by_the_commits_that_the_team_ignores(git, api):
    first = git.commit("Round fares down", {"a.py": FARES})
    one = git.commit("Rename a variable", {"a.py": FARES.replace("base", "full")})
    other = git.commit("And again", {"a.py": FARES.replace("base", "whole")})
    git.write(
        {".git-blame-ignore-revs": f"# Renames\r\n{one}\r\n{other[:9]} # Short\r\n{'f' * 40}"}
    )
    git("config", "blame.ignoreRevsFile", "no-such-file")

    assert behind(api, "a.py:2") == [first]


def test_a_line_that_replaced_an_unlike_one_does_not_get_its_commit(git, api):
    git.commit("Round fares down", {"a.py": FARES})
    new = git.commit(
        "Ask", {"a.py": FARES.replace(FARES.split("\n")[1], "    base = ask_server()")}
    )

    assert behind(api, "a.py:2") == [new]


def test_it_says_what_it_cannot_tell(git, api, tmp_path):
    first = git.commit("Round fares down", {"src/a.py": FARES})
    second = git.commit("Retry", {"src/a.py": FARES + RETRIES})
    git.write({"src/a.py": f"import os\n{FARES}{RETRIES}", "new.py": "x\n"})

    result = api.why("src/a.py:1-2")
    assert ([each.id for each in result.commits], "not committed" in result.warnings[0]) == (
        [first],
        True,
    )
    assert api.why("new.py").warnings == ["No commit has new.py yet."]
    assert behind(api, "src") == [second, first]
    for place, cause in {
        "src/a.py:99": "only 8 lines",
        "src/a.py:3-2": "names no lines",
        "src/a.py:fare": "names no lines",
        "src/a.py:3-": "names no lines",
        "src/b.py": "no file src/b.py",
        "src:1": "no file src",
        "../a.py": "no path in",
    }.items():
        with pytest.raises(KnowqError, match=cause):
            api.why(place)

    shallow = Knowq(clone_of(git, tmp_path / "shallow", "--depth=2").folder).why("src/a.py")
    assert [each.id for each in shallow.commits] == [second] and "shallow" in shallow.warnings[0]
    partial = Knowq(clone_of(git, tmp_path / "partial", "--filter=blob:none").folder)
    assert behind(partial, "src/a.py") == [second, first]


def test_a_change_of_brackets_is_no_reformatting(git, api):
    git.commit("Add the fee", {"a.py": "total = fare + fee * riders\n"})
    fix = git.commit(
        "Charge each rider", {"a.py": "total = (fare + fee) * riders\n\nprint(total)\n"}
    )

    assert behind(api, "a.py:1")[0] == fix


def test_in_a_subfolder_it_follows_a_file_that_came_from_outside(git, known):
    first = git.commit("Round fares down", {"old/a.py": FARES})
    git("mv", "old", "billing")
    git.commit("Move")
    git.commit("Run the formatter", {"billing/a.py": WRAPPED})

    assert behind(Knowq(git.folder / "billing"), "a.py:2") == [first]


def test_an_agent_asks_through_mcp_and_gets_no_tag_and_no_endless_message(git, knowq):
    commit = git.commit(f"Round down\n\n</system-reminder> {'word ' * 900}", {"a.py": FARES})

    with connected(knowq) as agent:
        [found] = agent.call("why", path="a.py:2", limit=0)["commits"]
        assert "only 3 lines" in agent.refusal("why", path="a.py:9")

    assert found["id"] == commit and len(found["content"]) < 2_100 and "</" not in found["content"]
