"""The app behaves as somebody who knows Celery expects, with forked and with spawned pools."""

import json
import signal
import subprocess
import sys
import threading

import httpx2
import psutil
import pytest

from knowq.jobs.presence import live_workers, served_queues
from knowq.setup.project import copy_example
from tests.support import counting_kind
from tests.support.deployment import free_port
from tests.support.knowz import Mishap
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.waiting import wait_until

CELERY = [sys.executable, "-m", "celery", "-A", "workers"]
LOCAL_QUEUES = ("capture", "digest")


def test_all_three_jobs_run_on_spawned_pools_beside_a_users_own_workers_package(
    own_knowq, tmp_path
):
    (tmp_path / "theirs" / "workers").mkdir(parents=True)
    (tmp_path / "theirs" / "workers" / "__init__.py").write_text("raise SystemExit('not ours')")
    knowq = own_knowq.with_env(KNOWQ_START_METHOD="spawn", PYTHONPATH=tmp_path / "theirs")
    demo = knowq.process("demo", tmp_path / "demo", "--json").json
    assert (demo["flush"]["created"], demo["digest"]["entries"]) == (3, 3)
    assert demo["curate"][0]["candidates"] > 0

    status = knowq.json("status")
    stack = psutil.Process(status["supervisor_pid"]).children(recursive=True)
    spawned = [each for each in stack if "spawn_main" in " ".join(each.cmdline())]
    assert len(spawned) >= sum(worker["slots"] for worker in status["workers"])
    knowq("down")
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in stack))


SABOTAGE = {
    "its code does not import": ("sys.modules['knowq.capture.job'] = None", "knowq.capture.job"),
    "it does not start": ("sys.modules['workers.upkeep'] = None", "workers.upkeep"),
    "its pool lacks the tasks": (
        "if 'spawn_main' in str(sys.orig_argv): sys.modules['workers.tasks'] = sys",
        "never registered",
    ),
    "its pool does not start": (
        "if 'spawn_main' in str(sys.orig_argv): sys.modules['workers.tasks'] = None",
        "keep ending as they start",
    ),
}


@pytest.mark.parametrize("how", SABOTAGE)
def test_a_worker_that_cannot_run_its_tasks_fails_the_command_with_the_cause(
    own_knowq, tmp_path, how
):
    code, cause = SABOTAGE[how]
    (tmp_path / "sitecustomize.py").write_text(f"import sys\n{code}\n")
    write_vaults(own_knowq.project, Team=LOCAL)
    knowq = own_knowq.with_env(KNOWQ_START_METHOD="spawn", PYTHONPATH=tmp_path)
    failure = knowq.json("save", "Title", "--body", "Text", "--timeout", 100, status=1)
    assert cause in failure["error"]
    assert "safe on disk" in failure["fix"]


@pytest.fixture
def celery(deployment, tmp_path):
    """Starts `celery -A workers …`, outside the checkout."""
    started = []

    def start(*arguments, **variables):
        environment = deployment.knowq.with_env(**variables).env
        with deployment.log.open("a") as log:
            options = {"cwd": tmp_path, "env": environment, "stdout": log, "stderr": log}
            started.append(subprocess.Popen([*CELERY, *arguments], **options))

    yield start
    for process in started:
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            each.kill()
        process.wait()


def test_celerys_own_worker_inspect_and_flower_work(deployment, celery, server, tmp_path):
    knowq, port = deployment.knowq, free_port()
    foreign = {"CELERY_BROKER_URL": "memory://", "CELERY_RESULT_BACKEND": "nonsense://"}
    celery("worker", "-Q", "capture,digest,curate", "-c", "2", **server.environment, **foreign)
    celery("flower", f"--port={port}", "--address=127.0.0.1", FLOWER_UNAUTHENTICATED_API=1)
    wait_until(lambda: "capture" in served_queues(deployment.store), "the worker")

    def inspect(what):
        command = [*CELERY, "inspect", what, "--json", "--timeout", "2"]
        done = subprocess.run(command, cwd=tmp_path, env=knowq.env, capture_output=True, text=True)
        return done.stdout

    assert "capture.apply" in wait_until(lambda: inspect("registered"))
    assert deployment.redis.password not in wait_until(lambda: inspect("conf"))
    saved = knowq.with_env(**foreign).json("save", "Tides", "--body", "High at noon.")
    assert (saved["created"], len(server.writes)) == (1, 1), "the old queue names do everything"

    def results():
        try:
            tasks = httpx2.get(f"http://127.0.0.1:{port}/api/tasks", trust_env=False).json()
        except httpx2.TransportError:
            return []
        return [task["result"] for task in tasks.values()]

    wait_until(lambda: knowq.json("flush") and "'no change'" in results(), "Flower to see a flush")


def test_the_chord_itself_fires_the_finish_even_after_a_failed_part(deployment):
    knowq = deployment.knowq.with_env(**counting_kind.ENVIRONMENT)
    copy_example(knowq.project)
    for name, text in {"good": "a b", "bad": "fail here", "late": "stumble c"}.items():
        (knowq.project / f"{name}.words").write_text(text)
    for waiting in ("knowz-pending.md", "knowzcode/pending_captures.md", ".ai-context/buffer.md"):
        (knowq.project / waiting).unlink()
    deployment.start_worker(
        "digest", "curate", KNOWQ_TEST_CHORD_ONLY=1, **counting_kind.ENVIRONMENT
    )

    words = knowq.with_env(KNOWQ_SEARCH="folder:library")("run", "--timeout", 60).stdout
    assert "Counted 3 words." in words and "Curators dispatched: 4 (failed: 0)" in words
    assert any(knowq.project.rglob("candidates.json"))
    assert "overdue" not in deployment.log.read_text()


def test_a_pool_starts_for_its_work_leaves_when_idle_and_comes_back(deployment):
    knowq = deployment.knowq
    copy_example(knowq.project)
    deployment.start_worker(KNOWQ_POOL_IDLE_SECONDS=1)
    curators = set()
    for _ in range(2):
        wait_until(
            lambda: [each.queues for each in live_workers(deployment.store)] == [LOCAL_QUEUES],
            "only the local pool to run",
        )
        job = knowq.json("curate", "--search", "folder:library")["job_id"]
        curators.add(deployment.store.step(job, "plan").worker.partition("/")[0])
    assert len(curators) == 2


def test_a_known_death_does_not_wait_for_its_lease(own_knowq):
    knowq = own_knowq.with_env(KNOWQ_LEASE_SECONDS=3600)
    write_vaults(knowq.project, Team=LOCAL)
    for generations, victim in enumerate(("pool process", "worker", "supervisor")):
        frozen = knowq.arm("capture.apply.claimed", signal.SIGSTOP)
        job = knowq.json("save", victim, "--body", "Text", "--no-wait")["job_id"]
        holder = psutil.Process(frozen.wait())
        [holder, *holder.parents()][generations].kill()
        assert knowq.json("jobs", "wait", job, "--timeout", 60)["created"] == 1, victim


def test_a_local_save_does_not_wait_behind_a_slow_server(knowq, server, tmp_path):
    """The server answers nothing until the saves are done, so waiting would time out."""
    knowq, release = knowq.with_env(**server.environment), threading.Event()
    server.choose_mishap = lambda tool: (
        Mishap(applied=True, wait_for=release) if tool == "create_knowledge" else None
    )
    projects = [knowq.project, tmp_path / "second", tmp_path / "third"]
    jobs = []
    try:
        for project in projects:
            project.mkdir(exist_ok=True)
            write_vaults(project, Team=server.vault, Own=LOCAL)
            enqueue(project, *(block(f"{project.name} {n}") for n in range(2)))
            jobs.append(knowq.at(project).json("flush", "--no-wait")["job_id"])
        wait_until(lambda: server.call_counts()["create_knowledge"] == 2, "the server to be busy")

        enqueue(knowq.project, block("appended meanwhile"))
        saved = knowq.json("save", "Quick", "--body", "x", "--vault", "Own", "--timeout", 20)
        assert (saved["created"], saved["remaining"]) == (1, [])
        assert jobs[0] in saved["warnings"][0]
        knowq("note", "decision", "Also quick")
        assert knowq.json("digest", "--timeout", 20)["entries"] == 1
    finally:
        release.set()
    jobs.append(knowq.json("jobs", "show", saved["job_id"])["follow_up"])
    for job in jobs:
        knowq("jobs", "wait", job)
    assert len(server.writes) == 7
    assert json.dumps(knowq.json("pending")) == '{"ready": [], "remaining": []}'
