"""`knowq doctor`: each fault is found, and comes with its fix."""

import json

import pytest

from knowq import __version__
from knowq.jobs import kinds
from knowq.jobs.presence import Heartbeat, announce
from tests.support.cli import Knowq, isolated_environment
from tests.support.deployment import RedisServer, free_port
from tests.support.git import Git
from tests.support.knowz import API_KEY
from tests.support.queue import LOCAL, block, enqueue, write_vaults
from tests.support.web import Reply, Web

AREAS = ["config", "redis", "workers", "vaults", "recall", "search", "files", "git", "hooks"]


@pytest.fixture
def idle(project, tmp_path):
    """The command with a home of its own, where no stack runs."""
    return Knowq(project, isolated_environment(tmp_path / "own"))


@pytest.fixture
def deployed(idle, redis, shared_redis):
    return idle.with_env(KNOWQ_REDIS_URL=shared_redis.url)


def found(knowq, area, status="failed"):
    """The words of an area's checks with this status. Any failure must set exit status 3."""
    outcome = knowq("doctor", "--json", status=None)
    checks = outcome.json["checks"]
    failures = [check for check in checks if check["status"] == "failed"]
    assert (outcome.status, outcome.json["ok"]) == ((3, False) if failures else (0, True))
    assert all(check["fix"] for check in failures)
    assert "hunter2" not in outcome.stdout + outcome.stderr
    wanted = [check for check in checks if (check["name"], check["status"]) == (area, status)]
    return "\n".join(f"{check['detail']} {check['fix']}" for check in wanted)


QUEUES = tuple(kinds.queues())


def beat(store, queues=QUEUES, version=__version__, services=()):
    name = f"{'+'.join(queues)}-1@test"
    announce(
        store, Heartbeat(name=name, queues=queues, slots=1, version=version, services=services)
    )


def test_a_new_project_passes_and_nothing_is_started(idle):
    idle("init")
    checks = idle.with_env(KNOWQ_SEARCH=None).json("doctor")["checks"]
    assert list(dict.fromkeys(check["name"] for check in checks)) == AREAS
    assert {check["status"] for check in checks} == {"ok", "skipped"}
    assert not (idle.home / "stack").exists()


def test_a_running_embedded_stack_passes(knowq):
    knowq("up")
    assert "Eviction is off" in found(knowq, "redis", "ok")
    assert __version__ in found(knowq, "workers", "ok")
    assert knowq("doctor").stdout.endswith("No check failed.\n")


def test_a_home_that_is_no_folder_fails(idle):
    idle.home.write_text("")
    assert "KNOWQ_HOME" in found(idle, "redis")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("home/config.toml", 'knowz_api_key = "hunter2', "not valid TOML"),
        ("home/config.toml", 'knowz_key = "hunter2"', "Did you mean 'knowz_api_key'"),
        ("knowq.toml", "routing = 3", "routing"),
        (".ai-context/config.yaml", "a: [", "not valid YAML"),
    ],
)
def test_a_broken_settings_file_is_named(idle, project, name, text, cause):
    path = (idle.home.parent if name.startswith("home/") else project) / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    said = found(idle, "config")
    assert path.name in said
    assert cause in said


def test_settings_without_effect_are_pointed_out(idle, project):
    (project / "knowq.toml").write_text('knowz_api_key = "hunter2"\n[digest]\nstaged = false')
    misspelt = idle.with_env(KNOWQ_REDIS_ULR="redis://:hunter2@x", KNOWZ_APIKEY="hunter2")
    said = found(misspelt, "config", "warning")
    assert "ignored: digest.staged, knowz_api_key" in said
    assert "Did you mean KNOWZ_API_KEY" in said
    assert "Did you mean KNOWQ_REDIS_URL" in said


def test_a_redis_that_is_away_or_refuses_us_fails(idle, shared_redis):
    for port, cause in ((free_port(), "Cannot reach"), (shared_redis.port, "refused the login")):
        url = f"redis://:hunter2@127.0.0.1:{port}/0"
        assert cause in found(idle.with_env(KNOWQ_REDIS_URL=url), "redis")


@pytest.mark.parametrize(
    ("setting", "value", "status", "fix"),
    [
        ("appendonly", "no", "failed", "appendonly yes"),
        ("appendfsync", "everysec", "warning", "appendfsync always"),
        ("maxmemory-policy", "allkeys-lru", "failed", "maxmemory-policy noeviction"),
    ],
)
def test_a_forgetful_redis_is_found(deployment, setting, value, status, fix):
    deployment.redis.client.config_set(setting, value)
    assert fix in found(deployment.knowq, "redis", status)


def test_missing_and_outdated_workers_fail(deployed, shared_redis):
    beat(shared_redis.store, ("capture", "digest"), version="0.0.1")
    said = found(deployed, "workers")
    assert "knowq worker --queue curate" in said
    assert "version 0.0.1" in said


def test_no_vault_fails_only_once_something_waits(idle, project):
    assert "knowq init" in found(idle, "vaults", "warning")
    enqueue(project, block("Walrus"))
    assert "knowq init" in found(idle, "vaults")


def test_a_damaged_local_vault_and_a_wrong_route_fail(idle, project):
    write_vaults(project, Team=LOCAL)
    (project / "knowq.toml").write_text('[routing]\ncode = "Nowhere"')
    (project / ".knowq" / "vaults").mkdir(parents=True)
    (project / ".knowq" / "vaults" / "team.db").write_text("not a database " * 100)
    said = found(idle, "vaults")
    assert "team.db" in said
    assert "'Nowhere'" in said


def test_a_damaged_dispatch_log_is_found(idle):
    (idle.project / ".knowq").mkdir()
    (idle.project / ".knowq/dispatches.db").write_text("junk" * 100)
    assert "dispatches.db: file is not a database" in found(idle, "files")


def test_knowz_is_asked_only_with_a_key(idle, project, server):
    assert "KNOWZ_API_KEY" in found(idle.with_env(KNOWZ_MCP_URL=server.url), "vaults")
    assert not server.keys_seen

    connected = idle.with_env(**server.environment)
    assert "Team is on" in found(connected, "vaults", "ok")
    assert API_KEY not in connected("doctor").stdout
    assert "KNOWZ_API_KEY" in found(connected.with_env(KNOWZ_API_KEY="hunter2"), "vaults")
    write_vaults(project, Team="no-such-vault")
    assert "no vault no-such-vault" in found(connected, "vaults")
    assert server.writes == []


def test_deployed_workers_need_a_knowz_key_of_their_own(deployed, shared_redis, server):
    knowq = deployed.with_env(KNOWZ_MCP_URL=server.url)
    beat(shared_redis.store)
    assert "worker has no Knowz key" in found(knowq, "vaults")
    beat(shared_redis.store, services=("knowz",))
    assert found(knowq, "vaults") == ""


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        ({"results": []}, "ok", "answers with JSON"),
        ({"results": [], "unresponsive_engines": [["a", "b"]]}, "warning", "engines"),
        (Reply("Forbidden", 403), "failed", "search.formats"),
        (Reply("Slow down", 429), "failed", "limiter"),
        ("<html>Another server</html>", "failed", "KNOWQ_SEARXNG_URL"),
    ],
)
def test_searxng_is_asked_for_json(idle, reply, status, words):
    with Web() as web:
        url = web.page("/search", reply).replace("://", "://user:hunter2@")
        knowq = idle.with_env(KNOWQ_SEARCH=None, KNOWQ_SEARXNG_URL=url)
        assert words in found(knowq, "search", status)


def test_a_paid_provider_is_not_asked(idle):
    with Web() as web:
        paid = {"TAVILY_API_KEY": "hunter2", "KNOWQ_TAVILY_URL": web.url("")}
        assert "tavily" in found(idle.with_env(KNOWQ_SEARCH=None, **paid), "search", "ok")
        assert web.requests == []


@pytest.mark.parametrize(
    ("search", "words"),
    [("brave", "BRAVE_API_KEY"), ("bing", "no search provider"), ("folder:gone", "not a folder")],
)
def test_a_provider_that_cannot_be_used_fails(idle, search, words):
    assert words in found(idle.with_env(KNOWQ_SEARCH=search), "search")


def test_a_repository_without_git_fails(idle, project):
    (project / ".git").mkdir()
    assert "git is not installed" in found(idle.with_env(PATH=project), "git")


def test_hooks_that_cannot_run_fail(idle, project):
    Git.init(idle)
    idle("install", "git")
    idle("install", "claude")
    assert found(idle, "hooks") == ""

    (project / ".git" / "hooks" / "post-commit").chmod(0o644)
    settings = project / ".claude" / "settings.local.json"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "/gone/knowq hook stop"}]}]}
    settings.write_text(json.dumps({"hooks": hooks}))

    said = found(idle, "hooks")
    assert "knowq install git" in said
    assert "knowq install claude" in said


def test_a_hooks_silent_failure_is_shown(idle):
    idle.process("hook", "prompt", stdin="not JSON")
    assert "The prompt hook failed" in found(idle, "hooks", "warning")


@pytest.mark.parametrize("damage", ["a page overwritten", "emptied"])
def test_a_damaged_vault_fails_with_the_way_back(knowq, damage):
    write_vaults(knowq.project, Team=LOCAL)
    enqueue(knowq.project, *(block(f"Item {n}", f"Text {n}. " * 100) for n in range(50)))
    knowq("flush")
    [vault] = knowq.project.glob(".knowq/vaults/*.db")
    data = vault.read_bytes()
    page = data.index(b"Text 20.") // 4096 * 4096
    vault.write_bytes(
        b"" if damage == "emptied" else data[:page] + b"x" * 4096 + data[page + 4096 :]
    )
    words = found(knowq, "vaults")
    assert str(vault) in words and "backup" in words
    if damage == "emptied":
        assert "0 bytes" in knowq("save", "Title", "--body", "Text", status=3).stdout
        assert vault.stat().st_size == 0, "a new vault would hide the loss"


def test_a_redis_user_without_channels_is_named_and_starts_no_worker(deployed, shared_redis):
    rules = ("on", ">hunter2", "~*", "resetchannels", "+@all")
    shared_redis.client.execute_command("ACL", "SETUSER", "mute", *rules)
    mute = deployed.with_env(KNOWQ_REDIS_URL=f"redis://mute:hunter2@127.0.0.1:{shared_redis.port}")
    assert "&*" in found(mute, "redis")
    assert "channel" in mute.process("worker", status=1).stderr


def test_a_cluster_is_named(idle, tmp_path):
    cluster = RedisServer(
        tmp_path / "cluster", f"--cluster-enabled yes --cluster-port {free_port()}"
    )
    try:
        for url in (cluster.url, cluster.url[:-1] + "1"):
            clustered = idle.with_env(KNOWQ_REDIS_URL=url)
            assert "cluster mode" in found(clustered, "redis")
            assert "cluster mode" in clustered("flush", status=1).stderr
    finally:
        cluster.kill()
