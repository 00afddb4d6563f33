import pytest

from tests.digest.context import Context
from tests.support.git import Git


@pytest.fixture
def context(project):
    return Context(project)


@pytest.fixture
def git(knowq):
    return Git.init(knowq)
