"""`knowq flower` on the embedded stack. test_running_stack.py has it behind a login."""

import os
import re
import signal
import socket
import sys
import time

import httpx2
import pytest
from playwright.sync_api import expect

from knowq.jobs import kinds
from tests.support.knowz import Mishap
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.research import Research, save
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
                    job in each["kwargs"] and "1 created, 1 held" in each["exception"]
                    for each in ended("capture.finish", "FAILURE")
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
            causes = [row["result"] for row in rows if row["name"] != "capture.finish"]
            assert [f"StepFailed({cause!r})" for cause in causes] == [
                part["exception"],
                plan["exception"],
            ]
            metrics = flower.get("/metrics").text
            assert re.search(r'task="curate.plan",type="task-failed".*} 1', metrics)
            assert "private" not in flower.get("/api/tasks").text + page + metrics
    finally:
        process.terminate()
        knowq.finish(process)


def test_in_a_browser_it_has_the_jobs_that_it_missed_and_their_whole_causes(
    own_knowq, browser, tmp_path
):
    for parent in ("one", "two"):
        (project := tmp_path / parent / "Bob's café").mkdir(parents=True)
        Research(project)
        save(project / "private/notes.odt", "Of a kind that is not read.")
        own_knowq.at(project)("curate", "--search", "folder:private", status=3)
    own_knowq("down")
    process, page = own_knowq.spawn("flower", "--port", "0"), browser.new_page()
    try:
        url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        write_vaults(own_knowq.project, Team=LOCAL)
        enqueue(own_knowq.project, block("private", vault="No such vault"))
        own_knowq("flush", status=3)
        wait_until(lambda: "1 held" in httpx2.get(f"{url}/api/tasks", trust_env=False).text)

        page.goto(f"{url}/tasks")

        finishes = page.locator("#tasks-table tbody tr", has_text=".finish", has_not_text="IGNORED")
        expect(finishes).to_contain_text(["FAILURE"] * 3)
        held, *curates = finishes.all_inner_texts()
        assert "1 held. " in held and "vault" in held
        assert all("no curator succeeded" in each and "1 .odt" in each for each in curates)
        assert len({re.search(r"project Bob's café \(\w+\)", each)[0] for each in curates}) == 2
        assert "private" not in page.inner_text("body")
        cells = page.locator("#tasks-table td")
        assert cells.evaluate_all("cells => cells.every(c => c.scrollWidth <= c.clientWidth + 1)")
    finally:
        page.close()
        process.terminate()
        own_knowq.finish(process)
