"""A repository with notes and ADRs, driven through the command."""

from dataclasses import dataclass

from tests.support.cli import Knowq
from tests.support.git import Git
from tests.support.queue import write_vaults


def code(name, version=0):
    """Long enough, and unlike enough to other files, for git to see it renamed."""
    return "".join(f"{name} line {n}\n" for n in range(20)) + f"version {version}\n"


@dataclass
class Team:
    knowq: Knowq
    git: Git

    def note(self, summary, *options, type="decision"):
        return self.knowq.json("note", type, summary, *options)["id"]

    def share(self, message="Decide"):
        """Commit everything, with the notes that wait."""
        self.knowq("digest")
        return self.git.commit(message)

    def add(self, *paths):
        self.git.commit("Add", {path: code(path) for path in paths})

    def change(self, path):
        """Commits this file alone."""
        text = (self.git.folder / path).read_text()
        self.git.commit("Change", {path: f"{text}more\n"})

    def move(self, old, new):
        (self.git.folder / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)
        self.git("commit", "-m", "Move")

    def remove(self, path):
        self.git("rm", "-r", path)
        self.git("commit", "-m", "Remove")

    def adrs(self, texts):
        write_vaults(self.git.folder, ADRs="folder:adr")
        self.git.write({f"adr/{name}": text for name, text in texts.items()})

    def show(self, record_id):
        return self.knowq.json("show", record_id)

    def titles(self, *arguments):
        return [each["title"] for each in self.knowq.json(*arguments)["items"]]

    def on(self, path):
        return self.titles("search", "--file", path)

    def check(self, *options):
        """The titles of what is touched, and of what is stale."""
        result = self.knowq.json("check", *options)
        return tuple([each["title"] for each in result[name]] for name in ("touched", "stale"))

    def brief(self):
        return self.knowq.json("brief")["text"]

    def clone(self, *options):
        folder = self.git.folder.with_name(f"clone{len(list(self.git.folder.parent.iterdir()))}")
        self.git("clone", *options, self.git.folder.as_uri(), folder)
        return Team(self.knowq.at(folder), Git(folder, self.git.env))
