"""A kind of job is a registration, and a process leaves alone the kinds that it does not know."""

import os
from unittest import mock

import pytest

from knowq.client.jobs import JobClient
from knowq.jobs import keys
from knowq.jobs.record import Lease
from tests.support import counting_kind
from tests.support.cli import Knowq, isolated_environment
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    environment = isolated_environment(folder) | counting_kind.ENVIRONMENT
    yield environment
    Knowq(folder, environment)("down")


@pytest.fixture
def counting(project, environment):
    return Knowq(project, environment)


def write(project, **files):
    for name, text in files.items():
        (project / f"{name}.words").write_text(text)


def submit(knowq, **arguments):
    with mock.patch.dict(os.environ, knowq.env, clear=True):
        return JobClient(knowq.project).submit(counting_kind.request(knowq.project, **arguments))


def test_a_registered_kind_is_found_run_on_its_own_queue_and_reported(counting):
    running = [queue for worker in counting.json("up")["workers"] for queue in worker["queues"]]
    assert "digest.files" not in running, "its pool waits for work"
    write(counting.project, one="a b c", two="d e")
    assert counting("run").stdout == "Counted 5 words.\n"
    job = counting.json("jobs")["jobs"][0]
    steps = counting.json("jobs", "show", job["job_id"])["steps"]
    pools = {step["name"]: step["worker"].partition("-")[0] for step in steps}
    assert (job["kind"], pools["plan"], pools["one"]) == ("count", "capture+digest", "digest.files")
    assert counting.json("status")["queues"]["digest.files"] == 0


def test_a_finish_may_name_a_follow_up(counting):
    write(counting.project, one="a b")
    first = submit(counting, again=True)
    assert counting.json("jobs", "wait", first)["words"] == 2
    second = counting.json("jobs", "show", first)["follow_up"]
    assert counting.json("jobs", "wait", second)["words"] == 2
    assert counting.json("jobs", "show", second)["follow_up"] is None


def test_each_step_has_its_time_limit_and_its_retry_budget(counting):
    write(counting.project, hung="hang", brief="stumble a b", long="unavailable")
    job = submit(counting)
    total = counting.json("jobs", "wait", job)
    assert total["words"] == 2
    assert "no progress for 2 s" in total["failures"]["hung"]
    assert total["failures"]["long"] == "The counter is away."
    steps = {step["name"]: step for step in counting.json("jobs", "show", job)["steps"]}
    assert (steps["hung"]["attempts"], steps["brief"]["attempts"]) == (1, 2)
    assert steps["long"]["seconds"] < 1 < steps["long"]["attempts"]


def test_a_wait_can_time_out_while_its_job_goes_on(counting):
    write(counting.project, hung="hang")
    failure = counting.json("run", "--timeout", "0.2", status=1)
    assert f"knowq jobs wait {failure['job_id']}" in failure["fix"]
    assert counting.json("jobs", "wait", failure["job_id"])["failures"].keys() == {"hung"}
    assert "seconds" in counting("flush", "--timeout", "soon", status=2).stderr


def test_an_unknown_kind_is_listed_and_left_alone(deployment):
    knowq, store = deployment.knowq, deployment.store
    store.submit(counting_kind.request(knowq.project), "foreign")
    store.claim(Lease("foreign", "plan", "t"), "elsewhere", 0)  # Overdue, and first in line.
    deployment.redis.client.hset(keys.job("later"), "request", '{"version": 99}')
    deployment.redis.client.zadd(keys.DUE_STEPS, {"later/plan": 0})
    deployment.redis.client.zadd(keys.JOBS, {"later": 2e12})
    own = knowq.json("flush", "--no-wait")["job_id"]
    deployment.redis.client.delete("capture")
    deployment.start_worker("capture", "digest")
    wait_until(lambda: store.record(own).state == "done", "the reconciler to get past them")

    assert [job["kind"] for job in knowq.json("jobs")["jobs"]] == ["capture", "count"]
    assert knowq.json("jobs", "show", "foreign")["steps"][0]["attempts"] == 1
    assert (
        "does not know jobs of the kind 'count'"
        in knowq("jobs", "wait", "foreign", status=1).stderr
    )
    knowing = knowq.with_env(**counting_kind.ENVIRONMENT)
    assert "knows count jobs" in knowing("jobs", "wait", "foreign", "--timeout", 4, status=1).stderr
    assert "upkeep failed" not in deployment.log.read_text()
