from dataclasses import dataclass

import pytest

from tests.capture.support import content, save, titles
from tests.support.cli import Knowq
from tests.support.git import Git


@dataclass
class Clone:
    knowq: Knowq
    git: Git

    @property
    def root(self):
        return self.knowq.project

    @property
    def files(self):
        return sorted(self.root.glob("knowledge/*.md"))

    @property
    def titles(self):
        return titles(self.knowq)

    def save(self, title, body="Text.", *options):
        return save(self.knowq, title, body, *options)

    def content(self, item_id):
        return content(self.knowq, item_id)

    def commit(self):
        self.git.commit("Work")

    def at(self, folder):
        return Clone(self.knowq.at(folder), Git(folder, self.knowq.env))

    def clone(self, name="teammate"):
        self.git("clone", self.root, self.root.parent / name)
        return self.at(self.root.parent / name)

    def pull(self, other, *, check=True):
        return self.git("pull", "--no-rebase", "--no-edit", other.root, "main", check=check)

    def holding(self, word):
        """The files, git's own aside, that have this word in their name or their bytes."""
        places = (self.root / "knowledge", self.root / ".git/knowq", self.knowq.home)
        files = (path for place in places for path in place.rglob("*") if path.is_file())
        return [path for path in files if word in path.name or word.encode() in path.read_bytes()]


@pytest.fixture
def private(knowq, git):
    """A repository with a local vault."""
    knowq("init")
    git.commit("Set up")
    return Clone(knowq, git)


@pytest.fixture
def ann(knowq, git):
    """A repository whose vault is shared."""
    knowq("init", "--shared")
    git.commit("Set up")
    return Clone(knowq, git)
