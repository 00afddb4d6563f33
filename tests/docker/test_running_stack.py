"""The services of docker/compose.yaml at work: the jobs, their confinement, and Flower."""

import json
from urllib.parse import quote

import pytest
from redis import AuthenticationError

from knowq.jobs import kinds
from knowq.jobs.connection import open_redis, public_address
from knowq.setup.project import copy_example
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.waiting import wait_until
from tests.support.web import article, hit

OUTSIDE = "outside this worker's KNOWQ_WORKSPACES"


@pytest.fixture(scope="module")
def demo(compose):
    return compose.knowq.json("demo", compose.stack.workspace / "demo", status=None)


@pytest.fixture
def inside(compose, tmp_path):
    """The command in a new copy of the example project, in the workspace."""
    return compose.knowq.at(copy_example(compose.stack.workspace / tmp_path.name).root)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_all_three_jobs_run_from_the_host(demo):
    assert demo["errors"] == []
    assert demo["flush"]["created"] > 0
    assert demo["digest"]["entries"] > 0
    assert demo["curate"][0]["fetched"] > 0


def test_the_cli_service_curates_through_the_workers_searxng(compose, inside):
    title = "Fair reservation queues in libraries"
    compose.searxng.results("", hit(compose.searxng.page("/queues", article(title)), title))
    (inside.project / "knowq.toml").unlink()
    in_container = inside.with_env(**compose.stack.environment("cli")).with_env(KNOWQ_SEARCH=None)

    result = in_container.json("curate", "--search", "searxng")

    assert compose.searxng.queries
    assert (result["fetched"], result["failed_sub_questions"]) == (1, [])


def test_redis_needs_its_password_and_satisfies_the_doctor(compose, inside):
    with pytest.raises(AuthenticationError):
        open_redis(public_address(compose.knowq.env["KNOWQ_REDIS_URL"])).ping()
    checks = inside.json("doctor")["checks"]
    assert {each["status"] for each in checks if each["name"] in ("redis", "workers")} == {"ok"}


def test_the_health_checks_tell_up_from_down(compose):
    assert compose.stack.is_healthy("capture")
    assert compose.stack.is_healthy("flower")
    compose.stack.checkout.add_program("uname", "echo a-container-without-a-worker")
    assert not compose.stack.is_healthy("capture")


# Confinement


@pytest.mark.parametrize("command", ["flush", "digest", "curate"])
def test_a_project_outside_the_workspace_is_refused(compose, project, command):
    compose.knowq.at(copy_example(project).root)("pending")  # The command takes its own copies.
    before = contents(project)
    refused = compose.knowq.at(project).with_env(KNOWQ_SEARCH=None)(command, status=1)
    assert OUTSIDE in refused.stderr
    assert contents(project) == before


@pytest.mark.parametrize(
    ("command", "link"),
    [
        ("flush", "knowz-pending.md"),
        ("flush", "knowzcode"),
        ("flush", "knowz-vaults.md"),
        ("flush", "knowq.toml"),
        ("digest", ".ai-context/buffer.md"),
        ("digest", ".ai-context"),
        ("curate", "cogni-knowledge/shelfwise/.cogni-knowledge"),
        ("curate", "cogni-knowledge/shelfwise/fair-reservations-2026-03-02/.metadata"),
    ],
)
def test_a_symlink_out_of_the_workspace_is_refused(inside, project, command, link):
    path = inside.project / link
    path.symlink_to(path.rename(project / path.name))
    before = contents(project)
    refused = inside.with_env(KNOWQ_SEARCH=None)(command, status=1)
    assert OUTSIDE in refused.stderr
    assert contents(project) == before


def test_a_wiki_path_outside_the_workspace_is_not_read(inside, project):
    base = inside.project / "cogni-knowledge" / "shelfwise"
    (base / "wiki").rename(project / "wiki")
    binding = base / ".cogni-knowledge" / "binding.json"
    binding.write_text(json.dumps(json.loads(binding.read_text()) | {"wiki_path": str(project)}))

    outcome = inside.with_env(KNOWQ_SEARCH=None)("curate", status=1)

    assert OUTSIDE in outcome.stderr
    assert list(base.rglob("wiki-coverage.json")) == []


@pytest.mark.parametrize("left_behind", ["nothing", "an empty mount point"])
def test_a_project_that_the_worker_cannot_see_is_no_empty_queue(compose, tmp_path, left_behind):
    folder = compose.stack.workspace / tmp_path.name
    folder.mkdir()
    write_vaults(folder, Team=LOCAL)
    enqueue(folder, block("Walrus"))
    with compose.stack.paused("capture"):
        job = compose.knowq.at(folder).json("flush", "--no-wait")["job_id"]
        folder.rename(tmp_path / "unmounted")
        if left_behind != "nothing":
            folder.mkdir()
    assert f"cannot see {folder}" in compose.knowq("jobs", "wait", job, status=1).stderr


# Flower


def test_flower_shows_workers_queues_tasks_and_metrics(compose, demo):
    flower = compose.flower
    pools = len(compose.knowq.json("status")["workers"])
    wait_until(lambda: len(flower.get("/api/workers").json()) == pools >= 3, "every worker")
    queues = flower.get("/api/queues/length").json()["active_queues"]
    assert [queue["name"] for queue in queues] == list(kinds.queues())

    def names_of(job):
        tasks = flower.get("/api/tasks").json().values()
        return {task["name"] for task in tasks if job in (task["kwargs"] or "")}

    expected = {"curate.plan", "curate.curator", "curate.finish"}
    wait_until(lambda: names_of(demo["curate"][0]["job_id"]) == expected, "the curate's tasks")
    job = demo["flush"]["job_id"]
    task = next(k for k, v in flower.get("/api/tasks").json().items() if job in (v["kwargs"] or ""))
    assert f"job {job}, step " in flower.get(f"/task/{task}").text
    assert 'task="capture.apply"' in flower.get("/metrics").text


def test_flower_shows_no_password_and_no_payload(compose, demo):
    flower = compose.flower
    worker = wait_until(lambda: next(iter(flower.get("/api/workers").json()), None))
    task = wait_until(lambda: next(iter(flower.get("/api/tasks").json()), None))
    pages = ["/", "/workers?json=1", f"/worker/{quote(worker)}", "/broker", "/tasks"]
    pages += [f"/task/{task}", "/api/workers", "/api/tasks", f"/api/task/info/{task}", "/metrics"]
    shown = "".join(flower.get(page).raise_for_status().text for page in pages)

    assert "capture.apply" in shown
    for name in ("REDIS_PASSWORD", "FLOWER_PASSWORD"):
        assert compose.stack.checkout.variables[name] not in shown
    assert "reservation" not in shown.lower()  # The example's notes and plan are about these.


@pytest.mark.parametrize("page", ["/", "/tasks", "/broker", "/api/workers", "/api/tasks"])
def test_flower_needs_its_login(compose, page):
    assert compose.flower.get(page, auth=None).status_code == 401
    assert compose.flower.get(page, auth=("knowq", "wrong")).status_code == 401


def test_flower_runs_no_task_even_for_those_who_may_look(compose):
    assert compose.flower.post("/api/task/send-task/capture.plan", json={}).status_code == 403
