import pytest

from tests.support.web import Web


@pytest.fixture
def web():
    with Web() as served:
        yield served


@pytest.fixture
def online(knowq, web):
    """The command, searching the loopback web."""
    return knowq.with_env(**web.environment)
