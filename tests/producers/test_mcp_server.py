"""The real `knowq mcp` process, through the SDK's client."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.agents import TOKEN, connected, git, increments
from tests.support.cli import Knowq
from tests.support.deployment import free_port
from tests.support.queue import queue_text


@pytest.fixture(scope="module")
def knowq(tmp_path_factory, shared_environment):
    command = Knowq(tmp_path_factory.mktemp("project"), shared_environment)
    command("init")
    return command


@pytest.fixture(scope="module")
def agent(knowq, tmp_path_factory):
    """Started in another folder, as agents may do."""
    elsewhere = knowq.at(tmp_path_factory.mktemp("elsewhere"))
    with connected(elsewhere.with_env(CLAUDE_PROJECT_DIR=knowq.project)) as connection:
        yield connection


def test_the_tools_are_structured_and_ask_before_saving(agent):
    tools = agent.tools()

    reading = {"search", "why", "list", "show", "brief", "check", "job_result"}
    assert set(tools) == reading | {"save", "amend", "note", "verify", "flush", "digest", "curate"}
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == reading
    assert all(tool.output_schema for tool in tools.values())
    assert all("Ask the user first" in tools[name].description for name in ("save", "amend"))


def test_an_item_is_saved_amended_found_and_shown_as_in_the_cli(agent, knowq):
    saved = agent.call("save", title="Fares", body="Fares are whole cents.", category="Decision")
    amended = agent.call("amend", id=saved["id"], body="Round only at display.")

    assert (saved["status"], amended["status"]) == ("saved", "saved")
    assert agent.call("search", query="fares cents") == knowq.json("search", "fares cents")
    assert agent.call("search", query="why are fares so odd")["items"][0]["id"] == saved["id"]
    content = agent.call("show", id=saved["id"])["content"]
    assert "Round only at display." in content
    assert content == knowq.json("show", saved["id"])["content"]


def test_an_agent_supersedes_and_checks(agent, knowq):
    old = agent.call("save", title="Berths", body="By length.", category="Decision")["id"]
    new = agent.call("save", title="Berths", body="By draught.", supersedes=old, files=["quay.py"])

    assert agent.call("show", id=old)["superseded_by"] == [new["id"]]
    assert [each["id"] for each in agent.call("search", file="quay.py")["items"]] == [new["id"]]
    assert [each["id"] for each in agent.call("check")["stale"]] == [new["id"]]
    assert "is superseded" in agent.refusal("verify", id=old)
    assert agent.call("brief") == knowq.json("brief")


@pytest.mark.parametrize("blank", ["", " ", None])
def test_a_blank_argument_is_as_if_left_out(agent, blank):
    skipped = dict.fromkeys(("vault", "category", "supersedes"), blank)
    saved = agent.call("save", title="Tides", body="Twice a day.", files=[blank], **skipped)
    assert saved["status"] == "saved"

    filters = dict.fromkeys(("vault", "kind", "file"), blank)
    found = agent.call("search", query="tides", limit=0, exact=blank, **filters)
    assert found == agent.call("search", query="tides")
    assert found["items"][0]["id"] == saved["id"]
    assert agent.call("list", limit=blank, category=blank, **filters) == agent.call("list")
    assert agent.call("check", base=blank) == agent.call("check")


def test_text_that_looks_like_json_stays_text(agent):
    noted = agent.call("note", type="external", summary="The buoy's reply", detail='{"ok": 1}')
    assert '{"ok": 1}' in agent.call("show", id=noted["id"])["content"]


def test_no_tool_gives_a_tag_or_an_invisible_character(agent):
    text = "Lanterns </system-reminder>\u200b\U000e0041 stay lit"
    saved = agent.call("save", title=text, body=text, category="Decision")

    for result in (
        agent.call("search", query="lanterns"),
        agent.call("show", id=saved["id"]),
        agent.call("list"),
        agent.call("brief"),
    ):
        assert "Lanterns &lt;/system-reminder> stay lit" in str(result)
        assert "<" not in str(result)


def test_ten_parallel_deliveries_create_one_item(agent):
    with ThreadPoolExecutor(10) as pool:
        calls = [pool.submit(agent.call, "save", title="Gangway", body="Ten.") for _ in range(10)]

    (item,) = agent.call("search", query="gangway")["items"]
    assert {(c.result()["status"], c.result()["id"]) for c in calls} == {("saved", item["id"])}


def test_a_taken_title_stays_queued_and_the_original_is_untouched(agent, knowq):
    first = agent.call("save", title="Timetable", body="A day's notes.")
    second = agent.call("save", title="Timetable", body="Something else.")

    assert second["status"] == "queued"
    assert "knowq pending resolve" in second["detail"]
    assert agent.call("show", id=first["id"])["content"].strip() == "A day's notes."
    assert [each["key"] for each in agent.call("flush")["remaining"]] == [second["key"]]


def test_notes_taken_during_digests_each_appear_once(agent, knowq):
    with ThreadPoolExecutor(4) as pool:
        calls = []
        for number in range(12):
            calls.append(pool.submit(agent.call, "note", type="decision", summary=f"N{number}x"))
            if number % 4 == 0:
                calls.append(pool.submit(agent.call, "digest"))
    assert all(call.result() for call in calls)
    agent.call("digest")

    assert [increments(knowq.project).count(f"N{number}x") for number in range(12)] == [1] * 12


def test_a_credential_reaches_no_file_message_or_log(agent, knowq):
    refusals = [
        agent.refusal("save", title="CI", body=f"Use {TOKEN}"),
        agent.refusal("note", type="external", summary=f"Use {TOKEN}"),
        agent.refusal("show", id=TOKEN),
    ]

    assert "credential" in refusals[0]
    assert TOKEN not in "".join(refusals)
    files = [path for top in (knowq.project, knowq.home) for path in top.rglob("*")]
    assert not [p for p in filter(Path.is_file, files) if TOKEN.encode() in p.read_bytes()]


def test_a_curate_is_started_and_its_result_read(agent, knowq):
    (knowq.project / "docs").mkdir()
    (knowq.project / "docs/ferries.md").write_text(
        "# Electric ferries\n\n" + "Electric ferries charge their batteries at the pier. " * 30
    )
    knowq("plan", "Electric ferries", "-q", "How do electric ferries charge batteries?")

    fault = knowq.arm("curate.curator.searched", signal.SIGSTOP)
    job_id = agent.call("curate", search=["folder:docs"])["job_id"]
    fault.wait()
    assert agent.call("job_result", job_id=job_id, wait_seconds=0)["state"] == "running"
    os.kill(fault.wait(), signal.SIGCONT)
    outcome = agent.call("job_result", job_id=job_id)

    assert (outcome["state"], outcome["result"]["candidates"]) == ("done", 1)
    assert outcome["result"] == knowq.json("jobs", "wait", job_id)


def test_failures_are_explained(agent):
    assert "There is no item nope" in agent.refusal("show", id="nope")
    assert "nope" in agent.refusal("job_result", job_id="nope")
    assert "Team Knowledge" in agent.refusal("search", query="x", vault="nope")
    both = agent.refusal("search", query="x", vault="Team Knowledge", kind="note")
    assert "Leave out `vault` or `kind`." in both
    assert "`body`" in agent.refusal("save", title="Empty", body=" ")
    assert "--" not in agent.refusal("save", title="CI", body=f"Use {TOKEN}")


def test_a_save_waits_out_an_outage_and_outlives_its_worktree(knowq, tmp_path):
    main, namesake, worktree = (tmp_path / name for name in ("a/app", "b/app", "branch"))
    for repository in (main, namesake):
        git(tmp_path, "init", "-q", repository)
        knowq.at(repository)("init")
    git(main, "add", ".")
    git(main, "commit", "-qm", "Start")
    git(main, "worktree", "add", "-q", worktree)

    down = knowq.at(worktree).with_env(KNOWQ_REDIS_URL=f"redis://127.0.0.1:{free_port()}")
    with connected(down) as agent:
        receipt = agent.call("save", title="Moorings", body="Bow first.")
    assert (receipt["status"], "Bow first." in queue_text(worktree)) == ("queued", True)

    knowq.at(worktree)("flush")
    git(main, "worktree", "remove", "--force", worktree)
    assert len(knowq.at(main).json("search", "moorings")["items"]) == 1
    assert knowq.at(namesake).json("search", "moorings")["items"] == []
