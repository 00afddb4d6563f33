import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.cli import Knowq, isolated_environment
from tests.support.context import Context
from tests.support.deployment import Deployment, RedisServer
from tests.support.git import Git
from tests.support.queue import write_vaults
from tests.support.research import Research
from tests.support.tools import require_tool

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SLOW = (
    "workers/",
    "promise",
    "classifier",
    "two_records",
    "knowz_faults",
    "flower",
    "index/",
    "docs",
)


def pytest_collection_modifyitems(items):
    """Slow files start first, so that no core waits for one of them at the end."""
    items.sort(key=lambda item: not any(word in item.nodeid.partition("::")[0] for word in SLOW))


@pytest.fixture(scope="session")
def shared_environment(tmp_path_factory):
    """One embedded stack serves all the tests of a pytest process. It starts on demand."""
    folder = tmp_path_factory.mktemp("stack")
    environment = isolated_environment(folder)
    yield environment
    Knowq(folder, environment)("down")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    return folder


@pytest.fixture
def knowq(project, shared_environment):
    """The command, in an empty project, on the shared embedded stack."""
    yield (command := Knowq(project, shared_environment))
    for leftover in command.faults.iterdir():
        leftover.unlink()


@pytest.fixture
def own_knowq(project, tmp_path):
    """The command with a home and a stack of its own, for tests that disturb either."""
    command = Knowq(project, isolated_environment(tmp_path / "own"))
    yield command
    command("down")


@pytest.fixture
def deployment(own_knowq, tmp_path):
    """A Redis over TCP, with no worker until the test starts one."""
    deployed = Deployment(own_knowq, tmp_path / "deployment")
    yield deployed
    deployed.close()


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture
def redis(shared_redis):
    """An empty private Redis that no worker serves."""
    shared_redis.client.flushall()
    return shared_redis.client


@pytest.fixture(scope="session")
def shared_knowz():
    from tests.support.knowz import KnowzServer

    server = KnowzServer()
    yield server
    server.close()


@pytest.fixture
def server(shared_knowz, project):
    """An empty stand-in Knowz server, whose vault is the project's `Team`."""
    shared_knowz.reset()
    write_vaults(project, Team=shared_knowz.vault)
    return shared_knowz


@pytest.fixture
def context(project):
    return Context(project)


@pytest.fixture
def git(knowq):
    return Git.init(knowq)


@pytest.fixture
def research(project):
    return Research(project)


@pytest.fixture(scope="session")
def judge_folder(tmp_path_factory):
    """The real default model, with the judge. The hub's client keeps them for later runs."""
    from knowq.search.embeddings import download, model

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KNOWQ_HOME", str(tmp_path_factory.mktemp("model")))
        default = model.named_model(None, Path())
        download.fetch(default)
    assert not model.why_unusable(default) and default.judge.is_here
    return default.folder


@pytest.fixture(scope="session")
def model_folder(judge_folder, tmp_path_factory):
    """The default model without the judge."""
    folder = tmp_path_factory.mktemp("model") / judge_folder.name
    return shutil.copytree(judge_folder, folder, ignore=shutil.ignore_patterns("judge"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = require_tool("chromium")
    with sync_playwright() as playwright:
        # No name resolves, so the browser's own background calls go nowhere.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[rules])
