"""Knowz writes while flushes race, workers die or freeze, and Redis is emptied."""

import os
import shutil
import signal
import threading

import pytest

from knowq.jobs.connection import open_redis
from tests.capture.support import amend, flush_when_the_timeout_has_passed
from tests.support.knowz import Mishap
from tests.support.queue import LOCAL, block, codes, enqueue, queue_text, write_vaults
from tests.support.waiting import wait_until


def test_marking_done_outlives_the_ledger_and_needs_no_server(remote, server):
    queued = amend(server.add_item("One", "old"))
    enqueue(remote.project, queued)
    remote("pending", "resolve", "key:change", "--done")
    redis = open_redis(remote.json("status")["redis"]["url"])
    redis.delete(*redis.keys("knowq:ledger:*"))
    enqueue(remote.project, queued)
    assert (remote.json("flush")["reconciled"], server.writes) == (1, [])

    enqueue(remote.project, block("b"))
    misaddressed = remote.with_env(KNOWZ_MCP_URL="ftp://127.0.0.1/mcp")
    assert misaddressed.json("pending", "resolve", "key:b", "--done")["remaining"] == []
    remote("flush")  # Leaves the stack with a usable account.


def test_flushes_racing_on_two_checkouts_write_each_mutation_once(remote, server, tmp_path):
    server.latency = 0.005
    item = server.add_item("Log", "start")
    enqueue(
        remote.project,
        *(block(f"c{n}") for n in range(12)),
        *(amend(item, f"<{n}>", f"a{n}") for n in range(6)),
    )
    checkouts = [remote, remote.at(shutil.copytree(remote.project, tmp_path / "second"))]
    jobs = [each.json("flush", "--no-wait")["job_id"] for each in checkouts]
    results = [remote.json("jobs", "wait", job) for job in jobs]
    assert sum(each["created"] + each["amended"] for each in results) == len(server.writes) == 18
    assert [text for kind, _, text in server.writes if kind == "amend"] == [
        f"<{n}>" for n in range(6)
    ]
    assert server.most_running <= 2
    assert not any("###" in queue_text(each.project) for each in checkouts)


@pytest.mark.parametrize(
    ("point", "writes"),
    [
        ("capture.claimed", 1),
        ("capture.sent", 0),
        ("capture.answered", 1),
        ("capture.confirmed", 1),
        ("capture.cleanup", 1),
    ],
)
def test_a_worker_killed_at_any_step_leaves_one_write_or_a_held_block(
    remote, server, point, writes
):
    enqueue(remote.project, block("a"))
    fault = remote.arm(point)
    result = remote.json("flush", status=None)
    fault.wait()
    assert (len(server.writes), codes(result)) == (writes, [] if writes else ["OUTCOME_UNKNOWN"])
    assert flush_when_the_timeout_has_passed(remote)["remaining"] == []
    assert len(server.writes) == 1


def test_a_frozen_sender_may_still_write_so_nobody_else_does(remote, server):
    enqueue(remote.project, block("a"))
    fault = remote.arm("capture.sent", signal.SIGSTOP)
    try:
        remote("flush", status=3)
        assert "frozen" in remote.with_env(KNOWZ_TIMEOUT=0.001)("flush", status=3).stdout
    finally:
        os.kill(fault.wait(), signal.SIGCONT)
    wait_until(lambda: server.writes)
    wait_until(lambda: not remote.json("flush", status=None)["remaining"])
    assert len(server.writes) == 1


def test_an_emptied_redis_forgets_no_write(deployment, server):
    knowq = deployment.knowq.with_env(**server.environment)
    deployment.start_worker("capture", **server.environment)
    item = server.add_item("One", "old")
    server.next_call("create_knowledge", Mishap(http_status=403))
    enqueue(knowq.project, amend(item), block("refused"))
    knowq("flush", status=3)

    # After finished jobs, the project's own log restores the ledger exactly.
    deployment.redis.client.flushall()
    enqueue(knowq.project, amend(item))
    result = knowq.json("flush")
    assert (result["created"], result["reconciled"]) == (1, 1)

    # In the middle of a job, all that is known is that the key was dispatched.
    enqueue(knowq.project, amend(item, "Second.", "second"))
    fault = knowq.arm("capture.answered")
    knowq("flush", "--no-wait")
    fault.wait()
    deployment.redis.client.flushall()
    assert codes(knowq.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    assert len(server.writes) == 3


def test_emptying_the_embedded_redis_in_mid_flush_holds_only_the_write_on_its_way(remote, server):
    item = server.add_item("One", "old")
    enqueue(remote.project, *(amend(item, text, text) for text in ("done", "on its way")))
    enqueue(remote.project, *(block(f"unsent {n}") for n in range(3)))
    server.next_call(
        "amend_knowledge", None, Mishap(wait_for=(release := threading.Event()), drop=True)
    )
    server.next_call("list_vaults", Mishap(wait_for=release, drop=True))
    remote("flush", "--no-wait")
    wait_until(lambda: server.call_counts()["amend_knowledge"] == 2)
    open_redis(remote.json("status")["redis"]["url"]).flushall()
    release.set()
    result = remote.json("flush", status=3)
    assert [each["key"] for each in result["remaining"]] == ["key:on its way"]
    assert len(server.writes) == 4


@pytest.mark.parametrize("vault", ["Team", "Own"])
def test_a_save_that_another_flush_drained_still_gets_its_id(remote, server, vault):
    write_vaults(remote.project, Team=server.vault, Own=LOCAL)
    frozen = remote.arm("capture.plan.claimed", signal.SIGSTOP)
    slow = remote.spawn("save", "Slow", "--body", "x", "--vault", vault, "--key", "k", "--json")
    worker = frozen.wait()
    quick = remote.json("save", "Quick", "--body", "y", "--vault", vault)
    os.kill(worker, signal.SIGCONT)

    result = remote.finish(slow).json
    (item,) = (each for each in remote.json("list")["items"] if each["title"] == "Slow")
    assert ("k", item["id"]) in [(each["key"], each["id"]) for each in result["applied"]]
    assert result["created"] + result["reconciled"] == len(result["applied"])
    assert quick["remaining"] == []
