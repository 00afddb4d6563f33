"""Redis's ledger and the project's log may disagree. The one that got further wins."""

import os
import signal
import threading

import pytest

from knowq.jobs.messages import JobRequest, Message
from knowq.jobs.record import Lease
from knowq.jobs.store import JobStore
from knowq.vaults.knowz.ledger import Attempt, Ledger, LedgerChanged
from tests.capture.support import amend
from tests.support.knowz import HOSTED_TOOLS, Mishap
from tests.support.queue import block, codes, enqueue
from tests.support.waiting import wait_until

LANDS_UNANSWERED = Mishap(applied=True, drop=True)


def test_a_redis_that_is_cut_back_to_before_the_send_resends_nothing(deployment, server):
    knowq, redis = deployment.knowq.with_env(**server.environment), deployment.redis
    worker = deployment.start_worker("capture", **server.environment)
    enqueue(knowq.project, amend(server.add_item("One", "old")))
    server.next_call("amend_knowledge", LANDS_UNANSWERED)
    planned = knowq.arm("capture.claimed", signal.SIGSTOP)
    job = knowq.json("flush", "--no-wait")["job_id"]
    sender = planned.wait()
    [append_only] = redis.folder.rglob("*.incr.aof")
    before_the_send = append_only.read_bytes()
    os.kill(sender, signal.SIGCONT)
    knowq("jobs", "wait", job, status=3)

    deployment.kill_worker(worker)
    redis.kill()
    append_only.write_bytes(before_the_send)
    redis.start()
    deployment.start_worker("capture", **server.environment)
    assert codes(knowq.json("jobs", "wait", job, status=3)) == ["OUTCOME_UNKNOWN"]
    assert codes(knowq.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    assert len(server.writes) == 1


def test_two_homes_that_flush_one_project_send_each_change_once(remote, own_knowq, server):
    other, item = own_knowq.with_env(**server.environment), server.add_item("One", "old")
    changes = [amend(item, "Done.", "done"), amend(item, "Doubtful.", "doubtful")]
    enqueue(remote.project, *changes)
    server.next_call("amend_knowledge", Mishap(http_status=403), None, LANDS_UNANSWERED)
    assert codes(other.json("flush", status=3)) == ["REJECTED", "BEHIND_HELD_BLOCK"]
    assert codes(remote.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]

    enqueue(remote.project, changes[0])
    result = other.json("flush", status=3)
    assert ("OUTCOME_UNKNOWN" in codes(result), len(server.writes)) == (True, 2)
    other("pending", "resolve", "key:doubtful", "--done", status=None)
    assert other.json("flush")["remaining"] == []

    # Both find the key unused, and one is held up between that and its send.
    enqueue(remote.project, amend(item, "At once.", "race"))
    server.next_call("get_knowledge_item", Mishap(True, wait_for=(release := threading.Event())))
    reads = server.call_counts()["get_knowledge_item"]
    slow = other.json("flush", "--no-wait")["job_id"]
    wait_until(lambda: server.call_counts()["get_knowledge_item"] > reads)
    assert remote.json("flush")["amended"] == 1
    release.set()
    other("jobs", "wait", slow)
    assert [text for _, _, text in server.writes] == ["Done.", "Doubtful.", "At once."]


def test_a_finished_change_is_not_repeated_under_another_address_of_its_server(remote, server):
    change = amend(server.add_item("One", "old"))
    enqueue(remote.project, change)
    remote("flush")
    enqueue(remote.project, change)
    renamed = remote.with_env(KNOWZ_MCP_URL=server.url.replace("127.0.0.1", "localhost"))
    assert (renamed.json("flush")["reconciled"], len(server.writes)) == (1, 1)


def test_a_sender_that_lost_its_item_while_frozen_cannot_send(redis, tmp_path):
    store = JobStore(redis)
    ledger, leases = Ledger(store, "scope"), [Lease(job, "plan", job) for job in ("frozen", "next")]
    for lease, seconds in zip(leases, (0, 60), strict=True):
        store.submit(JobRequest.of("capture", tmp_path / lease.job, Message(), ()), lease.job)
        store.claim(lease, "worker", seconds)
    attempt = Attempt(fingerprint="same text", sent=0)
    with (
        ledger.exclusive("item", "one key", leases[0]) as frozen,
        ledger.exclusive("item", "another key", leases[1]) as taken_over,
    ):
        assert store.renew(leases[0], 60), "nobody else has claimed its step"
        ledger.open("another key").set_attempt(attempt, fence=taken_over)
        with pytest.raises(LedgerChanged):
            ledger.open("one key").set_attempt(attempt, fence=frozen)


@pytest.mark.parametrize("reply_is_lost", [False, True])
def test_a_permit_does_not_resend_an_amend_that_the_server_has_queued(
    remote, server, reply_is_lost
):
    server.tools = set(HOSTED_TOOLS)
    enqueue(remote.project, amend(server.add_item("One", "old")))
    server.next_call("amend_knowledge_async", LANDS_UNANSWERED if reply_is_lost else None)
    silent = Mishap(http_status=403)  # As good as `queued`, without the ten seconds of asking.
    server.choose_mishap, usual = (
        lambda tool: silent if tool == "get_amend_request_status" else usual(tool),
        server.choose_mishap,
    )
    remote("flush", status=3)
    assert codes(remote.json("pending", "resolve", "key:change", "--send", status=3)) == [
        "AMEND_QUEUED"
    ]
    server.choose_mishap = usual
    assert remote.json("flush")["amended"] == 1
    assert (len(server.amend_requests), len(server.writes)) == (1, 1)


@pytest.mark.parametrize("title", ["file", "N/A", "unknown", "Media File", "Untitled content"])
def test_a_repeat_is_found_although_the_server_renamed_its_placeholder_title(remote, server, title):
    server.add_item("A better title", "The same text.")
    enqueue(remote.project, block(title, "The same text."))
    assert (remote.json("flush")["reconciled"], server.writes) == (1, [])
