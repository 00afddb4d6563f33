"""The campaign's work. Every capture and note carries a marker that the checker counts."""

import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path
from typing import NamedTuple

from knowq.project.root import Project
from knowq.vaults.local import LocalVault, vault_path
from tests.support.cli import Knowq
from tests.support.knowz import KnowzServer
from tests.support.queue import FOLDER, HEADER, LOCAL, block, write_vaults
from tests.support.web import Reply, Web, article, hit

_PROJECTS = 4
_NOTES = 5
_TOPICS = ("ferries", "glaciers", "orchards")


class Size(NamedTuple):
    local_flushes: int
    knowz_flushes: int
    digests: int
    curates: int
    captures: int
    """In each local flush; a Knowz flush has half as many."""
    faults: int


class Unit(NamedTuple):
    """One command, whose input has been written."""

    command: str
    project: Path


@dataclass
class Load:
    knowq: Knowq
    server: KnowzServer
    web: Web
    size: Size
    rng: random.Random
    own_vaults: tuple[str, ...]
    """The projects of the local flushes have these in turn."""
    markers: dict[str, set[str]] = field(default_factory=dict)
    """By kind: local, knowz, digest."""
    projects: dict[str, list[Path]] = field(default_factory=dict)

    def prepare(self) -> None:
        self._numbers = count()
        self.projects = {kind: [] for kind in ("local", "knowz", "digest", "curate")}
        self.markers = {kind: set() for kind in ("local", "knowz", "digest")}
        for vault in islice(cycle(self.own_vaults), _PROJECTS):
            write_vaults(self._new_project("local"), Team=vault)
            write_vaults(self._new_project("knowz"), Team=self.server.vault)
            repository = self._new_project("digest")
            subprocess.run(["git", "init", "-q"], cwd=repository, env=self.knowq.env, check=True)
            (repository / ".ai-context").mkdir()
        for project in (*self.projects["local"], *self.projects["knowz"]):
            (project / "knowz-pending.md").write_text(HEADER)
        self._publish()
        self.reference = self._curate().project
        self.projects["curate"].clear()
        self.knowq.at(self.reference).process("curate")

    def kinds(self) -> Iterator[str]:
        """The whole load, shuffled; then more of the same, should faults still be due."""
        kinds = [kind for kind, n in zip(self.projects, self.size, strict=False) for _ in range(n)]
        while True:
            yield from self.rng.sample(kinds, len(kinds))

    def write(self, kind: str) -> Unit:
        if kind == "curate":
            return self._curate()
        project = self.rng.choice(self.projects[kind])
        if kind == "digest":
            notes = (f"[round: 1] [DECISION] Note {self._marker(kind)}\n" for _ in range(_NOTES))
            _append(project / ".ai-context" / "buffer.md", "".join(notes))
            return Unit("digest", project)
        _append(project / "knowz-pending.md", "".join(self._blocks(kind, project)))
        return Unit("flush", project)

    def _blocks(self, kind: str, project: Path) -> Iterator[str]:
        """Mostly creates, some keyless, with amends and updates of items that exist."""
        targets = {operation: self._seed(kind, project) for operation in ("amend", "update")}
        for _ in range(self.size.captures // (1 if kind == "local" else 2)):
            operation = self.rng.choices(["create", "amend", "update"], [8, 1, 1])[0]
            marker = self._marker(kind)
            key = None if self.rng.random() < 0.2 else ...
            title = f"Capture {marker.strip('<>')}"
            yield block(
                title, f"Text {marker}", key=key, operation=operation, item=targets.get(operation)
            )

    def _seed(self, kind: str, project: Path) -> str:
        if kind == "knowz":
            return self.server.add_item("Seed", "Seed.")
        if FOLDER in (project / "knowz-vaults.md").read_text():
            name = f"knowledge/seed-{next(self._numbers)}.md"
            (project / "knowledge").mkdir(exist_ok=True)
            (project / name).write_text("# Seed\n")
            return name
        vault = LocalVault(vault_path(Project(project), LOCAL))
        with vault.transaction():
            item_id = vault.create("Seed", "Seed.", "", "", "")
        vault.close()
        return item_id

    def _curate(self) -> Unit:
        project = self._new_project("curate")
        questions = [word for topic in _TOPICS for word in ("-q", f"What is known about {topic}?")]
        self.knowq.at(project)("plan", "Survey", *questions)
        return Unit("curate", project)

    def _publish(self) -> None:
        def page(name: str, host: int) -> str:
            return self.web.page(f"/{name}", Reply(article(name), delay=0.05), host=host)

        shared = hit(page("survey", 0), f"What is known about {', '.join(_TOPICS)}")
        for host, topic in enumerate(_TOPICS, 1):
            own = [
                hit(page(f"{topic}-{n}", host), f"What is known about {topic}, {n}")
                for n in range(3)
            ]
            self.web.results(topic, *own, shared)

    def _marker(self, kind: str) -> str:
        marker = f"<m{next(self._numbers)}>"
        self.markers[kind].add(marker)
        return marker

    def _new_project(self, kind: str) -> Path:
        project = self.knowq.project / f"{kind}-{next(self._numbers)}"
        project.mkdir()
        self.projects[kind].append(project)
        return project


def _append(path: Path, text: str) -> None:
    """As an agent does it: without any lock, whatever knowq is doing to the file."""
    with path.open("ab", buffering=0) as file:
        file.write(text.encode())
