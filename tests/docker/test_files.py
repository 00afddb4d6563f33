"""What compose.yaml promises, and the script that starts it."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from knowq.project.settings import Settings, variable_for
from tests.docker.compose import DOCKER, Checkout, read_services, read_variables
from tests.support.tools import require_tool

SECRETS = ("REDIS_PASSWORD", "FLOWER_PASSWORD", "SEARXNG_SECRET")
EXAMPLE = read_variables(DOCKER / ".env.example")
SERVICES = read_services(EXAMPLE)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize("name", sorted(SERVICES.keys() - {"cli"}))
def test_a_service_is_pinned_watched_and_on_loopback_only(name):
    service = SERVICES[name]
    assert "build" in service or re.search(r":\d+\.\d+\.\d+", service["image"])
    assert service["restart"] == "unless-stopped"
    assert service["healthcheck"]["test"]
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))


@pytest.mark.parametrize("name", ["capture", "digest", "curate", "index"])
def test_a_worker_scales_and_sees_only_the_workspace(name):
    worker = SERVICES[name]
    assert not worker.keys() & {"container_name", "ports", "hostname"}
    [mount] = [each for each in worker["volumes"] if each["type"] == "bind"]
    assert mount["source"] == mount["target"] == worker["environment"]["KNOWQ_WORKSPACES"]


def test_the_worker_for_the_web_has_the_search_keys_and_no_workspace():
    assert [n for n in SERVICES if "BRAVE_API_KEY" in SERVICES[n]["environment"]] == ["curate-web"]
    [volume] = SERVICES["curate-web"]["volumes"]
    assert (volume["source"], volume["read_only"]) == ("model", True)


def test_every_limit_on_searches_and_fetches_reaches_the_curators():
    limits = [variable_for(n) for n in Settings.model_fields if n.startswith(("search", "fetch"))]
    environment = read_services(EXAMPLE | dict.fromkeys(limits, "set"))["curate-web"]["environment"]
    assert {name: environment.get(name) for name in limits} == dict.fromkeys(limits, "set")


def test_the_proxy_and_the_hubs_settings_reach_the_services_that_go_out():
    given = {"CURATE_PROXY": "http://proxy.test", "HF_ENDPOINT": "http://hub.test", "HF_TOKEN": "t"}
    services = read_services(EXAMPLE | given)

    def having(name, value):
        return {n for n, each in services.items() if each["environment"].get(name) == value}

    assert having("ALL_PROXY", given["CURATE_PROXY"]) == {"capture", "curate-web", "index", "cli"}
    for name in ("HF_ENDPOINT", "HF_TOKEN"):
        assert having(name, given[name]) == {"index", "cli"}


def test_searxng_answers_in_json():
    settings = yaml.safe_load(
        (DOCKER / SERVICES["searxng"]["volumes"][0].split(":")[0]).read_text()
    )
    assert "json" in settings["search"]["formats"]


def test_redis_will_not_start_on_the_examples_password():
    redis = SERVICES["redis"]
    shell, *arguments = redis["command"]
    environment = redis["environment"] | {"PATH": os.devnull}
    done = subprocess.run([shutil.which(shell), *arguments], env=environment, capture_output=True)
    assert done.returncode == 1
    assert b"docker/stack up" in done.stderr


def test_up_makes_private_passwords_once_and_starts_the_stack(checkout, project):
    started = checkout.stack("up", project, "--scale", "curate=3")
    made = checkout.variables

    assert len({made[name] for name in SECRETS if re.fullmatch("[0-9a-f]{48}", made[name])}) == 3
    assert not any(made[name] in started.stdout + started.stderr for name in SECRETS)
    assert checkout.env_file.stat().st_mode & 0o777 == 0o600
    assert made["WORKSPACE_OWNER"] == f"{project.stat().st_uid}:{project.stat().st_gid}"
    assert checkout.docker_calls[-1].endswith("up --detach --wait --scale curate=3")
    assert checkout.stack("up").returncode == 0
    assert checkout.variables == made


def test_a_hand_edited_env_file_keeps_its_values(checkout, project):
    checkout.env_file.write_bytes(
        b'REDIS_PASSWORD = "mine1" # ours\r\nexport REDIS_PORT=7000 # free\r\nFLOWER_PASSWORD='
    )
    assert checkout.stack("up", project).returncode == 0
    assert checkout.stack("url").stdout == "redis://:mine1@127.0.0.1:7000/0\n"
    assert re.search("FLOWER_PASSWORD='[0-9a-f]{48}'\n", checkout.env_file.read_text())


@pytest.mark.parametrize("arguments", [["up"], ["up", "missing"], ["up", "/"], ["url"], ["ps"]])
def test_nothing_starts_without_a_workspace(checkout, arguments):
    refused = checkout.stack(*arguments)
    assert (refused.returncode, checkout.docker_calls) == (1, [])
    assert refused.stderr.startswith("docker/stack: ")


def test_the_containers_cli_runs_in_the_current_folder_of_the_workspace(checkout, project):
    checkout.stack("up", project)
    checkout.stack("knowq", "flush", "--json", cwd=project)
    assert checkout.docker_calls[-1].endswith(f"-T --workdir {project.resolve()} cli flush --json")
    assert "see only" in checkout.stack("knowq", "flush", cwd=project.parent).stderr


def test_compose_itself_reads_the_files_as_these_tests_do(checkout, tmp_path):
    program = require_tool("docker-compose")
    workspace = tmp_path / "my $projects #1"
    workspace.mkdir()
    checkout.stack("up", workspace)
    checkout.add_program("docker", f'shift; exec "{program}" "$@"')

    # It prints a compose file, in which a dollar sign is doubled.
    printed = checkout.stack("--profile", "cli", "config").stdout.replace("$$", "$")

    theirs = yaml.safe_load(printed)["services"]
    for name, ours in read_services(checkout.variables).items():
        assert theirs[name]["environment"] == ours["environment"]
        assert theirs[name].get("command") == ours.get("command")
