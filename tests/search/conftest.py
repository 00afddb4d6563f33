import pytest

from tests.support.recall import Knowledge


@pytest.fixture
def known(project, tmp_path, monkeypatch):
    """A project with a local vault, searched by words."""
    monkeypatch.setenv("KNOWQ_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("KNOWQ_EMBEDDINGS", "off")
    return Knowledge(project)
