import pytest

from knowq import Knowq
from tests.search.conftest import known  # noqa: F401


@pytest.fixture
def api(git, known):  # noqa: F811
    """In this process, and with no stack."""
    return Knowq(git.folder)
