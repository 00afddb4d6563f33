import pytest

from tests.curate.research import Research
from tests.support.web import Web


@pytest.fixture
def web():
    with Web() as served:
        yield served


@pytest.fixture
def research(project):
    return Research(project)


@pytest.fixture
def online(knowq, web):
    """The command, searching the loopback web."""
    return knowq.with_env(**web.environment)
