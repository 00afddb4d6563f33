import pytest

from tests.support.queue import FOLDER, LOCAL, write_vaults


@pytest.fixture
def local(knowq):
    """The command, in a project with one local vault."""
    write_vaults(knowq.project, Team=LOCAL)
    return knowq


@pytest.fixture
def remote(knowq, server):
    """The command, connected to the stand-in server."""
    return knowq.with_env(**server.environment)


@pytest.fixture(params=[LOCAL, FOLDER])
def own(request, knowq):
    """The command, in a project with one vault of each type that a project keeps itself."""
    write_vaults(knowq.project, Team=request.param)
    return knowq
