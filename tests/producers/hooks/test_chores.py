"""Hooks never fail or block, and hand what is waiting to the workers."""

import json
import os
import socket
import subprocess
from datetime import UTC, datetime
from unittest import mock

import pytest

from knowq.system.errors import KnowqError
from producers.hooks.failures import failure_log, recent_failures, record_failure
from tests.support.agents import (
    QUESTION,
    TOKEN,
    event,
    failures,
    git,
    increments,
    submitters,
    wait_for_submitters,
)
from tests.support.deployment import free_port
from tests.support.queue import block, enqueue, queue_text
from tests.support.waiting import wait_until

VAULT = "Team Knowledge"


@pytest.fixture
def knowq(knowq):
    git(knowq.project, "init", "-q")
    knowq("init")
    return knowq


@pytest.fixture
def silent_port():
    """Accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def fire(knowq, *arguments, stdin="{}"):
    output = knowq.process("hook", *arguments, stdin=stdin)
    assert (output.stdout, output.stderr) == ("", "")


def titles(knowq):
    return [item["title"] for item in knowq.json("list")["items"]]


def jobs(knowq):
    listed = knowq.json("jobs", "list")["jobs"]
    return [job["kind"] for job in listed if job["project"] == str(knowq.project)]


@pytest.mark.parametrize("arguments", ["", "renamed-event", "prompt --gone", "stop -C /no/where"])
def test_bad_arguments_are_silent(knowq, arguments):
    fire(knowq, *arguments.split())


@pytest.mark.parametrize(
    "stdin",
    ["", "{", "[]", "\0\1", "[" * 100_000, '{"prompt": 7, "cwd": "\\u0000", "workspace_roots": 1}'],
    ids=range(6),
)
def test_bad_input_is_silent(knowq, stdin):
    for name in ("prompt", "stop", "session-end"):
        fire(knowq, name, stdin=stdin)


def test_a_broken_configuration_is_silent_and_logged(knowq, project, tmp_path):
    knowq = knowq.with_env(KNOWQ_HOME=tmp_path / "home", KNOWQ_IDLE_SECONDS="soon")
    (project / "knowz-vaults.md").write_text("<<<<<<< HEAD\n")
    enqueue(project, block("Kept", vault=VAULT))

    fire(knowq, "prompt", stdin=event(prompt=QUESTION))
    fire(knowq, "stop")
    wait_for_submitters(project)

    assert "unresolved git conflict" in failures(knowq)
    assert "KNOWQ_IDLE_SECONDS" in failures(knowq)


def test_a_home_that_cannot_be_written_is_silent(knowq, project):
    fire(knowq.with_env(KNOWQ_HOME=project / "knowz-vaults.md"), "prompt", stdin="{")


def test_hooks_give_up_at_their_deadline(knowq, tmp_path, silent_port):
    path = knowq.project / "knowz-vaults.md"
    path.write_text(path.read_text().replace("local:", ""))
    knowq = knowq.with_env(
        KNOWQ_HOME=tmp_path / "home",
        TEST_HOOK_STRETCH=2,
        KNOWZ_MCP_URL=f"http://127.0.0.1:{silent_port}/mcp",
        KNOWZ_API_KEY="ksh_" + "0" * 20,
    )
    stuck_on_vault, stuck_on_stdin = (
        knowq.spawn("hook", "prompt"),
        knowq.spawn("hook", "session-end"),
    )

    assert knowq.finish(stuck_on_vault, stdin=event(prompt=QUESTION)).stdout == ""
    assert stuck_on_stdin.wait(timeout=30) == 0
    assert knowq.finish(stuck_on_stdin).stdout == ""
    logged = {
        line["event"]: line["message"] for line in map(json.loads, failures(knowq).splitlines())
    }
    assert "after 2.7 s" in logged["prompt"]
    assert "after 0.7 s" in logged["session-end"]


def test_with_redis_down_the_text_stays_and_the_failure_is_logged(knowq, project):
    port = free_port()
    enqueue(project, block("Kept", vault=VAULT))

    fire(knowq.with_env(KNOWQ_REDIS_URL=f"redis://:hunter2@127.0.0.1:{port}"), "session-end")
    wait_for_submitters(project)

    assert f"127.0.0.1:{port}" in failures(knowq)
    assert "hunter2" not in failures(knowq)
    assert "Kept" in queue_text(project)


def test_submitters_do_not_pile_up_behind_a_hung_redis(knowq, project):
    enqueue(project, block("Kept", vault=VAULT))
    with socket.create_server(("127.0.0.1", 0)) as redis:
        hung = knowq.with_env(KNOWQ_REDIS_URL=f"redis://127.0.0.1:{redis.getsockname()[1]}")
        fire(hung, "stop")
        with redis.accept()[0]:
            for _ in range(6):
                fire(hung, "stop")
            wait_until(lambda: len(submitters(project)) <= 2, "all but two to leave", timeout=4)
            redis.close()
    wait_for_submitters(project)


@pytest.mark.parametrize("is_active", [True, False])
def test_stop_prints_nothing_and_digests_only_when_due(knowq, project, is_active):
    notes = 5 if is_active else 1
    for number in range(notes):
        knowq("note", "decision", f"Choice {number}")

    fire(knowq, "stop", stdin=event(stop_hook_active=is_active))
    wait_for_submitters(project)

    assert jobs(knowq) == (["digest"] if notes == 5 else [])
    if notes == 5:
        wait_until(lambda: "Choice 4" in increments(project), "the increment")


def test_work_completes_after_the_terminal_is_closed(knowq, project):
    knowq("note", "decision", "One lone note")
    enqueue(project, block("Queued earlier", vault=VAULT))

    hook = knowq.spawn("hook", "session-end", start_new_session=True)
    knowq.finish(hook, stdin=event(reason="other"))
    with pytest.raises(ProcessLookupError):  # A hang-up would find nobody in the hook's group.
        os.killpg(hook.pid, 0)

    wait_until(lambda: "One lone note" in increments(project), "the increment")
    wait_until(lambda: titles(knowq) == ["Queued earlier"], "the item")


def test_a_queue_that_git_tracks_is_not_replayed(knowq, project):
    git(project, "add", "--force", enqueue(project, block("A teammate's", vault=VAULT)))
    knowq("note", "decision", "Still digested")

    fire(knowq, "session-end")
    wait_for_submitters(project)

    assert jobs(knowq) == ["digest"]


def test_ten_hooks_at_once_save_one_item_and_set_a_bad_block_aside(knowq, project):
    enqueue(project, block("Bad", operation="explode", vault=VAULT), block("Good", vault=VAULT))

    for hook in [knowq.spawn("hook", "stop", stdin=subprocess.DEVNULL) for _ in range(10)]:
        knowq.finish(hook, stdin=None)
    wait_for_submitters(project)
    wait_until(lambda: "Good" not in queue_text(project), "the flush")

    assert titles(knowq) == ["Good"]
    assert [each["reason"] for each in knowq.json("flush", status=3)["remaining"]] == ["malformed"]


def test_a_hooks_job_survives_the_death_of_its_worker(knowq, project):
    enqueue(project, block("Once", vault=VAULT))
    fault = knowq.arm("capture.confirmed")

    fire(knowq, "stop")
    fault.wait()
    wait_until(lambda: "Once" not in queue_text(project), "the flush")

    assert titles(knowq) == ["Once"]


def test_the_failure_log_is_bounded_masked_and_readable(tmp_path):
    with mock.patch.dict(os.environ, KNOWQ_HOME=str(tmp_path)):
        old = {"time": str(datetime(2020, 1, 1, tzinfo=UTC)), "event": "stop", "message": "Old"}
        failure_log().write_text(json.dumps(old) + '\n{"time": "cut sh\n')
        assert recent_failures() == []

        for _ in range(1500):
            record_failure("stop", KnowqError("x" * 1000))
        record_failure("prompt", ValueError(f"saw {TOKEN}"))

        assert recent_failures()[-1][1:] == ("prompt", "ValueError: saw ***")
        assert sum(path.stat().st_size for path in failure_log().parent.iterdir()) < 600_000


def test_post_commit_digests_even_where_git_names_no_commit(knowq, project):
    knowq("note", "decision", "Before any commit")

    fire(knowq, "post-commit")

    wait_until(lambda: "Before any commit" in increments(project), "the increment")


def test_a_note_written_through_an_old_descriptor_is_handed_over(knowq, project):
    knowq("note", "decision", "Early")
    with (project / ".ai-context" / "buffer.md").open("a") as replaced:
        knowq("digest")
        replaced.write("[round: 2] [DECISION] Written late\n\n")

    fire(knowq, "session-end")

    wait_until(lambda: "Written late" in increments(project), "the increment")
