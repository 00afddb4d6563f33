"""The job record's state machine, on a real Redis with no worker."""

import json

import pytest

from knowq.jobs import keys
from knowq.jobs.messages import JobRequest, Message
from knowq.jobs.record import Lease
from knowq.jobs.store import JobStore
from knowq.system.errors import KnowqError
from tests.support.waiting import wait_until

EXPIRED, LONG = 0, 60


@pytest.fixture
def store(redis):
    return JobStore(redis)


@pytest.fixture
def request_(tmp_path):
    (tmp_path / "input").write_text("one")
    return JobRequest.of("curate", tmp_path, Message(), [tmp_path / "input"])


def claim(store, step, token="t", seconds=LONG):
    return store.claim(Lease("job", step, token), "worker", seconds)


def record(store, step, output="{}", failure=None, token="t"):
    return store.record_outcome(Lease("job", step, token), output, failure)


@pytest.fixture
def planned(store, request_):
    store.submit(request_, "job")
    claim(store, "plan")
    store.record_plan(Lease("job", "plan", "t"), "{}", {"a": "in a", "b": "in b"}, replans=False)
    return store


def test_an_equal_request_joins_unless_its_input_changed_after_being_read(store, request_):
    assert store.submit(request_, "job") == "job"
    request_.inputs[0].write_text("one, two")
    assert store.submit(request_, "second") == "job", "the plan has yet to read the file"
    claim(store, "plan")
    assert store.submit(request_, "third") == "third"
    store.claim(Lease("third", "plan", "t"), "worker", LONG)
    assert store.submit(request_, "fourth") == "third", "nothing has changed since"
    assert store.submit(request_.model_copy(update={"arguments": {"x": 1}}), "other") == "other"


def test_a_lost_job_is_recorded_again_once_and_takes_no_new_request_along(planned, redis, request_):
    redis.flushall()
    planned.resubmit(request_, "job")
    request_.inputs[0].write_text("one, two")

    later = planned.submit(request_, "later")
    claim(planned, "plan")
    planned.resubmit(request_, "job")

    assert later == "later", "the first plan, which has not read it, may yet come back"
    assert claim(planned, "plan", "twin") == "running elsewhere"


def test_the_finish_waits_for_every_part_and_each_outcome_is_recorded_once(planned):
    claim(planned, "a")
    assert claim(planned, "a", "twin") == "running elsewhere"
    assert record(planned, "a", "first") == "recorded"
    assert record(planned, "a", "again") == "lost"
    assert (claim(planned, "a"), claim(planned, "finish")) == ("already ended", "not ready")
    claim(planned, "b")
    assert record(planned, "b") == "last"
    assert (planned.output("job", "a"), claim(planned, "finish")) == ("first", "claimed")


def test_a_worker_that_outlived_its_lease_can_change_nothing(planned):
    claim(planned, "a", "frozen", EXPIRED)
    assert claim(planned, "a", "next") == "claimed"
    assert not planned.renew(Lease("job", "a", "frozen"), LONG)
    assert record(planned, "a", token="frozen") == "lost"


def test_three_crashes_without_progress_park_a_step(planned):
    for token in "123":
        claim(planned, "a", token, EXPIRED)
    planned.renew(Lease("job", "a", "3"), EXPIRED, progressed=True)
    assert [claim(planned, "a", token, EXPIRED) for token in "456"] == [
        "claimed",
        "claimed",
        "dead",
    ]


def test_only_one_reconciler_resends_and_only_to_a_served_queue(planned):
    claim(planned, "a", seconds=EXPIRED)
    assert list(planned.take_due({"capture"})) == []
    assert [each.step for each in planned.take_due({"curate.files"})] == ["a"]
    assert list(planned.take_due({"curate.files"})) == []


def test_a_postponed_step_backs_off_and_is_no_crash(planned):
    claim(planned, "a")
    planned.postpone(Lease("job", "a", "t"), 0.3, "Disk busy.")
    assert claim(planned, "a") == "backing off"
    wait_until(lambda: claim(planned, "a") == "claimed")
    step = planned.step("job", "a")
    assert (step.attempts, step.outages, step.crashes) == (2, 1, 0)


def test_a_retry_runs_only_what_failed_and_an_ended_job_keeps_little(planned, redis):
    for step, failure in (("a", None), ("b", "No."), ("finish", None)):
        claim(planned, step)
        record(planned, step, failure=failure)
    assert planned.retry("job") == ["b"]
    assert (planned.input("job", "b"), planned.record("job").generation) == ("in b", 2)
    assert redis.ttl(keys.job("job")) == -1
    for step in ("b", "finish"):
        claim(planned, step)
        record(planned, step)
    assert planned.retry("job") == []
    assert [name for name in redis.hkeys(keys.job("job")) if name[:3] in ("in:", "out")] == [
        "out:finish"
    ]
    assert set(redis.keys()) == {keys.job("job"), keys.JOBS}
    assert redis.ttl(keys.job("job")) > 0


def test_cancelling_takes_the_lease_away(planned):
    claim(planned, "a")
    assert planned.cancel("job")
    assert (record(planned, "a"), claim(planned, "b")) == ("lost", "already ended")
    assert planned.retry("job") == ["a", "b"]


def test_a_record_of_a_later_format_is_refused(planned, redis, request_):
    redis.hset(keys.job("job"), "request", json.dumps({"version": 2}))
    with pytest.raises(KnowqError, match="newer knowq"):
        planned.request("job")
