"""Jobs finish correctly although workers, messages and Redis fail."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from knowq.jobs import keys
from knowq.setup.project import copy_example
from tests.support.deployment import free_port
from tests.support.queue import LOCAL, block, enqueue, queue_text, write_vaults
from tests.support.waiting import wait_until


def candidate_urls(project):
    [path] = project.rglob("candidates.json")
    found = json.loads(path.read_text())["candidates"]
    return [(each["url"].rpartition("/")[2], each["sub_question_refs"]) for each in found]


def attempts(knowq, job):
    return {step["name"]: step["attempts"] for step in knowq.json("jobs", "show", job)["steps"]}


@pytest.fixture
def example(project, knowq, tmp_path):
    """The example project, and the candidates that an undisturbed curate gives it."""
    reference = knowq.at(tmp_path / "reference")
    copy_example(reference.project)
    reference("curate", "--search", "folder:library")
    copy_example(project)
    return candidate_urls(reference.project)


def test_a_curate_survives_a_killed_worker_a_lost_message_and_a_double_delivery(
    deployment, example
):
    knowq, redis = deployment.knowq, deployment.redis.client
    job = knowq.json("curate", "--search", "folder:library", "--no-wait")["job_id"]
    assert redis.delete("curate.files"), "the plan's message is lost"
    frozen = knowq.arm("curate.curator.claimed", signal.SIGSTOP)
    worker = deployment.start_worker("curate", slots=1)
    frozen.wait()
    deployment.kill_worker(worker)

    queued = redis.lrange("curate.files", 0, -1)
    assert queued, "the other curators are still queued"
    redis.lpush("curate.files", *queued)
    deployment.start_worker("curate")
    assert knowq.json("jobs", "wait", job)["failed_sub_questions"] == []
    assert candidate_urls(knowq.project) == example
    *once, twice = sorted(attempts(knowq, job).values())
    assert (set(once), twice) == ({1}, 2)
    [metrics] = knowq.project.rglob("run-metrics.json")
    assert len(json.loads(metrics.read_text())["phases"]) == 1


@pytest.mark.parametrize("point", ["capture.plan.recorded", "capture.apply.recorded"])
def test_a_chord_stranded_between_steps_is_finished_by_the_reconciler(knowq, point):
    write_vaults(knowq.project, Team=LOCAL)
    fault = knowq.arm(point)
    result = knowq.json("save", "Title", "--body", "Text")
    fault.wait()
    assert result["created"] == 1
    assert set(attempts(knowq, result["job_id"]).values()) == {1}


def test_a_part_that_always_dies_is_parked_and_can_be_retried(knowq):
    write_vaults(knowq.project, Team=LOCAL)
    for _ in range(3):
        knowq.arm("capture.apply.claimed")
    result = knowq.json("save", "Title", "--body", "Text", status=3)
    assert "died or froze 3 times" in result["remaining"][0]["detail"]
    assert "dead" in knowq("jobs", "show", result["job_id"]).stdout
    assert knowq.json("jobs", "retry", result["job_id"])["created"] == 1


def test_a_step_that_hangs_is_killed_even_inside_c_code():
    script = (
        "from workers.runner import time_limit\n"
        "with time_limit(0.2): print('in time', flush=True); sum(range(10**15))"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (ended.stdout, ended.returncode) == (b"in time\n", 1)


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_flush_whose_batch_a_power_cut_has_harmed_is_planned_again(knowq, harm):
    write_vaults(knowq.project, Team=LOCAL)
    enqueue(knowq.project, block("a"), block("b"))
    frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
    job = knowq.json("flush", "--no-wait")["job_id"]
    pid = frozen.wait()
    [batch] = knowq.project.glob(".knowq/spool/*/*.json")

    harm(batch)
    os.kill(pid, signal.SIGCONT)

    assert knowq.json("jobs", "wait", job)["created"] == 2
    assert "###" not in queue_text(knowq.project)


def test_a_waiting_command_outlasts_a_redis_that_restarts_and_is_emptied(deployment):
    knowq = deployment.knowq
    write_vaults(knowq.project, Team=LOCAL)
    deployment.start_worker("capture")
    frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
    command = knowq.spawn("save", "Title", "--body", "Text", "--json")
    pid = frozen.wait()
    deployment.redis.kill()
    deployment.redis.start()
    deployment.redis.client.flushall()
    os.kill(pid, signal.SIGCONT)
    outcome = knowq.finish(command)
    assert outcome.json["created"] == 1
    assert "submitted again" in outcome.stderr


def test_a_worker_that_holds_a_message_outlasts_its_redis(deployment):
    knowq, redis = deployment.knowq, deployment.redis
    write_vaults(knowq.project, Team=LOCAL)
    deployment.start_worker("capture")
    frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
    job = knowq.json("save", "Title", "--body", "Text", "--no-wait")["job_id"]
    process = psutil.Process(frozen.wait())
    worker = process.parent()

    def is_fetching():
        worker.suspend()
        wait_until(lambda: worker.status() == psutil.STATUS_STOPPED, "the worker to stop")
        clients = redis.client.client_list()
        return any(c["cmd"] == "brpop" and "b" in c["flags"] for c in clients) or worker.resume()

    # It learns of the loss from its subscription, while its fetch is still open.
    wait_until(is_fetching, "the worker to ask for another message")
    redis.client.client_kill_filter(_type="pubsub")
    redis.kill()
    worker.resume()
    wait_until(lambda: "Connection to broker lost" in deployment.log.read_text(), "it to notice")
    redis.start()
    process.resume()

    assert knowq.json("jobs", "wait", job)["created"] == 1
    assert knowq.json("save", "Next", "--body", "Text")["created"] == 1
    assert worker.is_running() and "Unrecoverable" not in deployment.log.read_text()


def test_a_worker_whose_pool_was_replaced_outlasts_its_redis(deployment):
    knowq = deployment.knowq
    write_vaults(knowq.project, Team=LOCAL)
    [worker] = psutil.Process(deployment.start_worker("capture", slots=4).pid).children()
    pool = worker.children()
    worker.suspend()  # So that it hears of all their ends at once.
    for process in pool:
        process.kill()
    wait_until(lambda: all(each.status() == psutil.STATUS_ZOMBIE for each in pool), "their ends")
    worker.resume()
    knowq("save", "Before", "--body", "Text")

    deployment.redis.kill()
    deployment.redis.start()

    assert knowq.json("save", "After", "--body", "Text")["created"] == 1
    assert worker.is_running() and "Unrecoverable" not in deployment.log.read_text()


def test_without_a_worker_a_command_says_so_and_ctrl_c_leaves_the_job(deployment):
    knowq = deployment.knowq
    write_vaults(knowq.project, Team=LOCAL)
    command = knowq.spawn("save", "Title", "--body", "Text")
    assert "No worker is serving the capture queue" in command.stderr.readline()
    command.send_signal(signal.SIGINT)
    [job] = deployment.store.open_jobs()
    assert f"knowq jobs wait {job}" in knowq.finish(command, status=130).stderr

    enqueue(knowq.project, block("later"))
    assert knowq.json("flush", "--no-wait") == {"job_id": job}
    assert knowq.json("status")["queues"]["capture"] == 1
    knowq("jobs", "cancel", job)
    assert "cancelled" in knowq("jobs", "wait", job, status=1).stderr
    deployment.start_worker("capture")
    assert knowq.json("jobs", "retry", job)["created"] == 2
    assert {each["pid"] for each in knowq.json("status")["workers"]} == {None}
    wait_until(lambda: not deployment.redis.client.exists(keys.DUE_STEPS))

    lines = [json.loads(line) for line in deployment.log.read_text().splitlines()]
    assert {line["step"] for line in lines if line.get("job") == job} == {
        "plan",
        "batch-1",
        "finish",
    }
    assert deployment.redis.password not in deployment.log.read_text()


@pytest.mark.parametrize("listening", [False, True])
def test_an_unreachable_redis_is_named_without_its_password_and_the_text_is_kept(knowq, listening):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1] if listening else free_port()}"
        cut_off = knowq.with_env(KNOWQ_REDIS_URL=f"redis://:hunter2@{address}/0")
        outcome = cut_off("save", "Title", "--body", "Precious", "--json", status=1)
    assert address in outcome.json["error"]
    assert "hunter2" not in outcome.stdout + outcome.stderr
    assert "safe on disk" in outcome.stderr
    assert "Precious" in queue_text(knowq.project)
