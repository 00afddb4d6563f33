import os
import signal
import sys
from contextlib import suppress

import psutil
import pytest

from knowq.jobs.connection import open_redis
from knowq.setup.project import copy_example
from tests.support.knowz import API_KEY, KnowzServer
from tests.support.queue import LOCAL, block, codes, enqueue, write_vaults
from tests.support.waiting import wait_until


def stack_processes(knowq):
    """Every live process of this home's stack, whoever its parent is."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(knowq.home / "stack") and process.status() != "zombie":
                found.append(process)
    return found


def test_ten_racing_commands_start_one_stack_that_mends_itself_and_leaves_no_orphan(
    own_knowq, tmp_path
):
    project = tmp_path / "项目 'one'"
    project.mkdir()
    passed = {"ALL_PROXY": "http://127.0.0.1:9", "HF_TOKEN": "for-a-mirror"}
    knowq = own_knowq.at(project).with_env(
        KNOWQ_HOME=tmp_path / ("很长 " * 20) / "home", GIT_DIR="/elsewhere", **passed
    )
    write_vaults(project, Team=LOCAL)
    try:
        for racer in [knowq.spawn("save", f"Racer {n}", "--body", "x") for n in range(10)]:
            knowq.finish(racer)
        assert len(knowq.json("list")["items"]) == 10
        first = knowq.json("up")
        size = 2 + sum(1 + worker["slots"] for worker in first["workers"])
        assert len(stack_processes(knowq)) == size
        inherited = psutil.Process(first["workers"][0]["pid"]).environ()
        assert "GIT_DIR" not in inherited
        assert passed.items() <= inherited.items()

        for pid in (first["redis"]["pid"], first["workers"][0]["pid"]):
            os.kill(pid, signal.SIGKILL)
        assert knowq.json("save", "After the children", "--body", "x")["created"] == 1
        assert knowq.json("up")["supervisor_pid"] == first["supervisor_pid"]

        os.kill(first["supervisor_pid"], signal.SIGKILL)
        assert knowq.json("save", "After the supervisor", "--body", "x")["created"] == 1
        knowq("up")
        wait_until(lambda: len(stack_processes(knowq)) == size)
        assert len(knowq.json("jobs")["jobs"]) >= 3, "the records survived"
    finally:
        knowq("down")
    wait_until(lambda: not stack_processes(knowq))
    assert knowq.json("status")["running"] is False


def test_new_settings_restart_the_stack_and_it_leaves_when_idle(own_knowq, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    first = own_knowq.with_env(TMPDIR=temporary).json("up")["supervisor_pid"]
    brief = own_knowq.with_env(KNOWQ_IDLE_SECONDS=1)
    brief("flush")
    assert first not in [process.pid for process in stack_processes(brief)]
    wait_until(lambda: not stack_processes(brief), "the idle stack to leave")
    assert list(temporary.iterdir()) == []


def test_a_plan_has_the_curators_load_ahead_but_starts_no_stack(own_knowq):
    def served():
        return [queue for each in own_knowq.json("status")["workers"] for queue in each["queues"]]

    own_knowq.process("plan", "Tides", "-q", "How high?")
    assert not stack_processes(own_knowq)
    own_knowq("flush")
    assert "curate.files" not in served()
    own_knowq.process("plan", "Ferries", "-q", "How often?")
    wait_until(lambda: "curate.files" in served(), "the curators' pool")


def test_stopping_a_stack_whose_pool_is_still_forking_leaves_no_orphan(own_knowq):
    own_knowq("jobs")
    wait_until(lambda: len(stack_processes(own_knowq)) > 4, "the first pool process")
    own_knowq("down")
    wait_until(lambda: not stack_processes(own_knowq), "every process to leave", timeout=20)


def test_a_capture_gets_through_while_curators_fill_every_slot(knowq, tmp_path):
    knowq("up")
    faults = [knowq.arm("curate.curator.claimed", signal.SIGSTOP) for _ in range(8)]
    copies = [knowq.at(copy_example(tmp_path / name).root) for name in "abc"]
    jobs = [
        each.json("curate", "--search", "folder:library", "--no-wait")["job_id"] for each in copies
    ]
    pids = {fault.wait() for fault in faults}
    try:
        write_vaults(knowq.project, Team=LOCAL)
        assert knowq.json("save", "Title", "--body", "Text")["created"] == 1
        assert len(pids) == 8
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
    assert all(knowq.json("jobs", "wait", job)["candidates"] for job in jobs)


def test_each_job_runs_under_its_callers_account_and_no_key_touches_the_disk(
    knowq, server, tmp_path
):
    other_server, other_key = KnowzServer(), "kz_" + "7" * 20
    other = knowq.at(tmp_path).with_env(KNOWZ_MCP_URL=other_server.url, KNOWZ_API_KEY=other_key)
    write_vaults(other.project, Team=other_server.vault)
    try:
        knowq.with_env(**server.environment)("save", "Ours", "--body", "x")
        other("save", "Theirs", "--body", "x")
        # A hook has no credentials, and gets those last used for its own project.
        assert knowq.json("save", "From a hook", "--body", "x")["created"] == 1
    finally:
        other_server.close()
    assert (server.keys_seen, other_server.keys_seen) == ({API_KEY}, {other_key})
    files = [path for top in (knowq.home, tmp_path) for path in top.rglob("*") if path.is_file()]
    assert [path for path in files if API_KEY.encode() in path.read_bytes()] == []


def test_a_deployed_worker_lends_its_account_but_never_stands_in_for_another(deployment, server):
    deployment.start_worker("capture", **server.environment)
    enqueue(deployment.knowq.project, block("a"))
    stranger = deployment.knowq.with_env(KNOWZ_MCP_URL=server.url, KNOWZ_API_KEY="kz_" + "9" * 20)
    assert codes(stranger.json("flush", status=3)) == ["OTHER_ACCOUNT"]
    assert deployment.knowq.json("flush")["created"] == 1


def test_an_idle_pool_that_has_grown_is_replaced_and_goes_on_working(knowq):
    knowq("init")
    (pid,) = (w["pid"] for w in knowq.json("up")["workers"] if "capture" in w["queues"])
    enqueue(knowq.project, *(block(f"n{n}", "x " * 500, vault="ecosystem") for n in range(3000)))
    worker = psutil.Process(pid)
    grown = set(worker.children())
    knowq("flush")

    def is_replaced():
        pool = set(worker.children())
        return len(pool) == 3 and pool.isdisjoint(grown)

    wait_until(is_replaced, "three new pool processes")
    assert knowq.json("save", "After", "--body", "x")["created"] == 1


def test_a_redis_with_damaged_data_is_explained_and_the_remedy_works(own_knowq):
    data = own_knowq.home / "stack" / "appendonlydir"
    data.mkdir(parents=True)
    (data / "appendonly.aof.manifest").write_text("junk\n")
    own_knowq("init")

    failed = own_knowq("save", "Kept", "--body", "Text", status=1)
    assert f"move {data} away" in failed.stderr
    own_knowq("down")
    data.rename(data.with_name("damaged"))
    assert own_knowq.json("flush")["created"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="the full disk needs prlimit")
def test_an_embedded_redis_that_cannot_write_is_named_as_the_cause(own_knowq):
    write_vaults(own_knowq.project, Team=LOCAL)
    status = own_knowq.json("up")
    # New ones inherit the supervisor's limit, and its log is far shorter than Redis's data.
    open_redis(status["redis"]["url"]).set("ballast", "x" * 2_000_000)
    for pid in (status["supervisor_pid"], status["redis"]["pid"]):
        psutil.Process(pid).rlimit(psutil.RLIMIT_FSIZE, (1_000_000, -1))
    failure = own_knowq("save", "Title", "--body", "Text", status=1).stderr
    assert "File size limit exceeded" in failure and "disk" in failure
    assert "KNOWQ_REDIS_URL" not in failure and "safe on disk" in failure
