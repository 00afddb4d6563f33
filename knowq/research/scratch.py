"""A job's own folder, where its folder curators leave their sources for its finish.

So jobs that overlap on one plan never see each other's. Change it under `project.lock`.
"""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from knowq.research.formats import DATA_LIMIT, write_json
from knowq.research.layout import ResearchProject
from knowq.research.merge import Candidate
from knowq.system.files import write_atomically
from knowq.text.structured import read_json

_STALE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Scratch:
    project: ResearchProject
    job_id: str

    def write(self, question: str, sources: object) -> None:
        self._create()
        write_json(self._own(f"sources.{question}"), sources)

    def read(self, question: str) -> object:
        return read_json(self._own(f"sources.{question}"), DATA_LIMIT)

    def watch_merges(self) -> None:
        """From now on, get a copy of whatever is merged into `candidates.json`."""
        self._create()
        self.inbox.mkdir(exist_ok=True)

    def merged_meanwhile(self) -> list[Path]:
        return sorted(self.inbox.glob("*.json"))

    def is_stale(self) -> bool:
        return time.time() - self._folder.stat().st_mtime > _STALE_SECONDS

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @property
    def inbox(self) -> Path:
        return self._own("merged")

    @property
    def _folder(self) -> Path:
        return self.project.scratch(self.job_id)

    def _own(self, name: str) -> Path:
        return self.project.confine(self._folder / name)

    def _create(self) -> None:
        self._folder.mkdir(exist_ok=True)
        if not (marker := self._own(".gitignore")).exists():
            write_atomically(marker, b"*\n", durable=False)


def pass_on(project: ResearchProject, entries: list[Candidate]) -> None:
    """Copy what is being merged to each running job that will set `candidates.json` aside."""
    for job in project.jobs_with_scratch():
        if (scratch := Scratch(project, job)).inbox.is_dir():
            write_json(scratch.inbox / f"{len(scratch.merged_meanwhile()):06}.json", entries)
