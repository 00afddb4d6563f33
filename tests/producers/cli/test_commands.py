"""`demo`, `init`, `run`, `status`, and what all commands share."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from producers.cli.app import command_names
from tests.support.queue import LOCAL, block, enqueue, write_vaults


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_runs_all_three_jobs_and_a_second_run_changes_nothing(knowq, tmp_path):
    result = knowq.with_env(KNOWQ_SEARCH="searxng").json("demo", tmp_path / "演示 copy")
    demo = knowq.at(Path(result["project"]))
    assert (result["flush"]["created"], result["flush"]["migrated"]) == (3, 1)
    [answer] = result["recall"]["items"]
    assert answer["title"] == "Decision: Reservations expire after five opening days"
    assert f"> {answer['title']} (ID {answer['id']}" in result["recall"]["context"]
    found = demo.json("search", "reservation")["items"]
    [note] = [each for each in found if each["kind"] == "note"]
    assert note["snippet"].startswith("A nightly job") and "Source" not in note["snippet"]
    assert sorted(each["kind"] for each in found) == ["item", "item", "note"]
    why = result["recall"]["why"]
    assert [each["title"] for each in (*why["records"], *why["commits"])] == [
        "Reminders go out three days before the due date",
        "Send reminders three days ahead",
        "Remind readers before a loan is due",
    ]
    assert "Reminders go out" in Path(result["digest"]["increment"]).read_text()
    [merged] = demo.project.rglob("candidates.json")
    candidates = json.loads(merged.read_text())["candidates"]
    assert any(len(each["sub_question_refs"]) > 1 for each in candidates)

    before = snapshot(demo.project)
    assert demo("run").stdout == "Nothing is waiting.\n"
    assert snapshot(demo.project) == before
    assert "not empty" in knowq("demo", demo.project, status=1).stderr


def test_run_only_lists_a_plan_that_would_search_the_web(knowq):
    knowq("init")
    knowq("plan", "Tides", "-q", "How high are spring tides?")
    enqueue(knowq.project, block("a", vault="Team Knowledge"))
    result = knowq.with_env(KNOWQ_SEARCH="searxng").json("run")
    assert (result["flush"]["created"], result["curate"], len(result["web_plans"])) == (1, [], 1)


def test_one_failed_job_does_not_hide_the_others(knowq):
    knowq("note", "decision", "Keep going")
    (knowq.project / "knowz-vaults.md").write_text("<<<<<<< HEAD\n")
    enqueue(knowq.project, block("a"))
    result = knowq.json("run", status=3)
    assert result["digest"]["entries"] == 1
    assert "knowz-vaults.md, line 1" in result["errors"][0]


def test_init_keeps_what_exists_and_the_project_is_found_from_below(knowq, tmp_path):
    assert len(knowq.json("init")["created"]) == 2
    write_vaults(knowq.project, Mine=LOCAL)
    assert knowq.json("init")["created"] == []
    knowq.at(knowq.project / ".ai-context")("save", "From below", "--body", "x")
    outside = knowq.at(tmp_path)
    for arguments in (["-C", knowq.project, "list"], ["list", "-C", knowq.project]):
        assert [item["vault"] for item in outside.json(*arguments)["items"]] == ["Mine"]


def test_worktrees_share_a_vault_that_git_clean_cannot_reach(knowq, tmp_path):
    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=knowq.project, env=knowq.env, check=True)

    git("init", "-q")
    knowq("init")
    git("add", ".")
    git("commit", "-qm", "Start")
    git("worktree", "add", "-q", tmp_path / "side")
    knowq.at(tmp_path / "side")("save", "From the side", "--body", "x")
    git("worktree", "remove", "--force", tmp_path / "side")
    git("clean", "-qxdff")
    assert len(knowq.json("list")["items"]) == 1


def test_status_names_the_oldest_waiting_item_and_why(knowq):
    write_vaults(knowq.project, Team=LOCAL)
    enqueue(
        knowq.project,
        block("newer"),
        block("older", operation="amend", item="x", stamp="2020-01-01 09:00:00 EDT"),
    )
    assert "No flush" in knowq.json("status")["oldest_waiting"]["why"]
    knowq("flush", status=3)
    assert all(
        part in knowq("status").stdout for part in ("older", "2020-01-01", "MISSING_AMEND_TARGET")
    )


def test_a_terminal_gets_live_progress_and_a_pipe_gets_none(knowq):
    write_vaults(knowq.project, Team=LOCAL)
    frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
    screen, terminal = pty.openpty()
    command = knowq.with_env(TERM="xterm").spawn("save", "Title", "--body", "Text", stderr=terminal)
    pid, shown = frozen.wait(), b""
    while b"0 of 1 batches done" not in shown:
        shown += os.read(screen, 4096)
    os.kill(pid, signal.SIGCONT)
    assert "Saved: created" in command.communicate()[0]
    assert knowq.process("flush").stderr == ""


@pytest.mark.parametrize("name", command_names())
def test_every_command_has_help_with_an_example(knowq, name):
    text = knowq(name, "--help").stdout
    assert f"knowq {name}" in text.partition("Examples:")[2] or "Commands" in text


def test_wrong_usage_exits_2_and_an_unknown_job_1(knowq):
    knowq("flush", "--no-such-flag", status=2)
    knowq("save", "Title", "--body", " ", status=2)
    assert "no job abc" in knowq.json("jobs", "wait", "abc", status=1)["error"]


def test_wrong_usage_is_json_when_that_was_asked_for(knowq):
    assert "--bogus" in knowq.json("flush", "--bogus", status=2)["error"]


def test_a_redis_address_with_an_unknown_parameter_is_refused(knowq):
    failed = knowq.with_env(KNOWQ_REDIS_URL="unix:///nowhere?colour=red")("flush", status=1)
    assert "not a Redis address" in failed.stderr


def test_the_shell_completes_commands(knowq):
    typing = knowq.with_env(
        _KNOWQ_COMPLETE="complete_bash", COMP_WORDS="knowq jobs re", COMP_CWORD=2
    )
    assert typing.process().stdout.split() == ["retry"]


def test_run_without_waiting_still_names_a_broken_plan(knowq):
    plan = Path(knowq.json("plan", "Topic", "-q", "Why?")["project_path"], ".metadata/plan.json")
    plan.write_text("{")
    assert "plan.json" in knowq("run", "--no-wait", status=3).stderr


def test_options_before_a_subcommand_are_carried_or_refused(knowq):
    assert knowq("pending", "--json", "list").json == {"ready": [], "remaining": []}
    assert "after" in knowq("jobs", "--limit", "1", "list", status=2).stderr


def test_save_keeps_its_text_whatever_is_wrong_with_the_vault_file(knowq):
    (knowq.project / "knowz-vaults.md").mkdir()
    knowq("save", "Title", stdin="Piped text", status=1)
    assert "Piped text" in (knowq.project / "knowz-pending.md").read_text()


def test_an_embedded_stack_cannot_serve_only_some_queues(knowq):
    assert "every queue" in knowq("worker", "--queue", "curate", status=2).stderr


def test_help_names_what_to_type_and_no_python_type(knowq):
    commands = [[], *([name] for name in command_names()), ["pending", "resolve"], ["jobs", "list"]]
    helps = {" ".join(words): knowq(*words, "--help").stdout for words in commands}
    assert [name for name, text in helps.items() if re.search(r"<[\w\[\]| ]+>|<=", text)] == []
    waiting = [name for name, text in helps.items() if "--no-wait" in text]
    assert len(waiting) > 7 and all("--timeout" in helps[name] for name in waiting)
