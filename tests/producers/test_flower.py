"""`knowq flower` on the embedded stack. test_running_stack.py has it behind a login."""

import os
import re
import signal
import socket
import sys
import time

import httpx2
import pytest

from knowq.jobs import kinds
from tests.support.knowz import Mishap
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.research import Research
from tests.support.waiting import wait_until

IDLE_SECONDS = 3


def test_it_starts_the_embedded_stack_keeps_it_up_and_serves_only_this_machine(own_knowq):
    knowq = own_knowq.with_env(KNOWQ_IDLE_SECONDS=IDLE_SECONDS, KNOWQ_POOL_IDLE_SECONDS=1)
    process = knowq.spawn("flower", "--port", "0")
    try:
        url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        with httpx2.Client(base_url=url, trust_env=False) as flower:
            wait_until(lambda: flower.get("/api/workers").json(), "the first worker")
            knowq("up")
            would_have_left = time.monotonic() + 1.6 * IDLE_SECONDS
            wait_until(lambda: len(flower.get("/api/workers").json()) == 2, "both workers")
            queues = flower.get("/api/queues/length")
            depths = {each["name"]: each["messages"] for each in queues.json()["active_queues"]}
            assert depths == dict.fromkeys(kinds.queues(), 0)
            assert "flower_worker_online{" in flower.get("/metrics").text
            assert "access-control-allow-origin" not in queues.headers
            assert flower.get("/api/tasks", headers={"Host": "other.test"}).status_code == 403
            assert flower.post("/api/task/send-task/capture.plan", json={}).status_code == 403
        wait_until(lambda: time.monotonic() > would_have_left)
        wait_until(lambda: len(knowq.json("status")["workers"]) == 2, "the idle pool to be there")
    finally:
        process.terminate()
        knowq.finish(process)


def test_another_address_needs_a_login(knowq):
    assert "FLOWER_BASIC_AUTH" in knowq("flower", "--address", "0.0.0.0", status=2).stderr


@pytest.mark.parametrize("login", ["hunter2", "hunter2:", ":hunter2", "a:b,hunter2"])
def test_half_a_login_is_refused_and_not_shown(knowq, login):
    refused = knowq.with_env(FLOWER_BASIC_AUTH=login)("flower", status=1)
    assert "USER:PASSWORD" in refused.stderr
    assert "hunter2" not in refused.stderr


def test_a_port_in_use_is_explained(knowq, shared_redis):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = knowq.with_env(KNOWQ_REDIS_URL=shared_redis.url).process(
            "flower", "--port", taken.getsockname()[1], status=1
        )
    assert "--port" in refused.stderr


def test_without_the_extra_it_says_how_to_get_it(knowq, monkeypatch):
    monkeypatch.setitem(sys.modules, "flower", None)
    assert "`flower` extra" in knowq("flower", status=1).stderr


def test_a_failed_step_is_a_failure_with_its_cause_and_without_the_users_text(
    own_knowq, server, tmp_path
):
    project = tmp_path / "ferry & co"
    project.mkdir()
    knowq = own_knowq.at(project).with_env(**server.environment)
    write_vaults(project, Team=LOCAL, Remote=server.vault)
    process = knowq.spawn("flower", "--port", "0")
    try:
        url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        with httpx2.Client(base_url=url, trust_env=False) as flower:

            def ended(name, state):
                tasks = flower.get("/api/tasks").json().values()
                return [each for each in tasks if (each["name"], each["state"]) == (name, state)]

            wait_until(lambda: knowq("flush") and ended("capture.finish", "SUCCESS"))
            echo = {"error": "API returned 400", "details": "Rejected: the private body"}
            server.next_call("create_knowledge", Mishap(reply=echo))
            enqueue(project, block("private title"), block("private", "private", vault="Remote"))
            job = knowq.json("flush", status=3)["job_id"]
            research = Research(project, "private-topic")
            research.plan("A private question?")
            frozen = knowq.arm("curate.plan.claimed", signal.SIGSTOP)
            curate = knowq.json("curate", "--no-wait")["job_id"]
            worker = frozen.wait()
            research.files.plan.unlink()
            os.kill(worker, signal.SIGCONT)
            failure = knowq.json("jobs", "wait", curate, status=1)["error"]
            assert "plan.json was deleted or moved" in failure and "mount" not in failure.lower()

            [part] = wait_until(lambda: ended("capture.apply", "FAILURE"))
            [plan] = wait_until(lambda: ended("curate.plan", "FAILURE"))
            wait_until(
                lambda: any(
                    job in each["kwargs"] and each["result"] == "'1 created, 1 held'"
                    for each in ended("capture.finish", "SUCCESS")
                ),
                "the finish, with its counts",
            )
            assert "create_knowledge failed" in part["exception"]
            assert "plan.json was deleted or moved" in plan["exception"]
            page = flower.get(f"/task/{part['uuid']}").text
            assert "project ferry &amp; co, job" in page and "FAILURE" in page
            table = {"draw": 1, "start": 0, "length": 99, "search[value]": "state:FAILURE"}
            table |= {"order[0][column]": 0, "columns[0][data]": "name", "order[0][dir]": "asc"}
            rows = flower.get("/tasks/datatable", params=table).json()["data"]
            assert [row["result"] for row in rows] == [part["exception"], plan["exception"]]
            metrics = flower.get("/metrics").text
            assert re.search(r'task="curate.plan",type="task-failed".*} 1', metrics)
            assert "private" not in flower.get("/api/tasks").text + page + metrics
    finally:
        process.terminate()
        knowq.finish(process)
