import pytest

from tests.support.aging import Team


@pytest.fixture
def team(knowq, git):
    return Team(knowq, git)
