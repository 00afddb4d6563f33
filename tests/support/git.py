"""A real git repository for a test."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Git:
    """`git("status")` runs git in `folder` and returns its output."""

    folder: Path
    env: dict = field(repr=False)

    @classmethod
    def init(cls, knowq):
        """Make the command's project a repository with one commit."""
        git = cls(knowq.project, knowq.env)
        git("init")
        git.commit("Start", {"README.md": "A project\n"})
        return git

    def __call__(self, *arguments, check=True):
        done = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, message, files=None):
        """Commit `files`, or without them everything. Returns the commit's id."""
        self.write(files or {})
        self("add", "--", *(files or ["."]))
        self("commit", "--allow-empty", "-m", message)
        return self.head

    @property
    def head(self):
        return self("rev-parse", "HEAD")

    @property
    def staged(self):
        return set(self("diff", "--cached", "--name-only", "-z").split("\0")) - {""}

    def files_in(self, commit):
        return set(self("show", "--format=", "--name-only", "-z", commit).split("\0")) - {""}
